/* Which files and functions belong to the language, and not to the program. */
#pragma once

#include <stdbool.h>

bool runtime_is_library(const char *name);
bool runtime_is_start_up(const char *symbol);
