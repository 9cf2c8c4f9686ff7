/* Which files and functions belong to the language, and not to the program. */
#pragma once

#include <stdbool.h>

bool system_libraries_include(const char *name);
bool system_libraries_is_start_up(const char *symbol);
/* Whether a library lies where packages put theirs, and is not in a folder of one program's own. */
bool system_libraries_is_installed(const char *path);
