/* The file that an exec will really run, by a path that ctrace can use. The caller frees it. */
#pragma once

#include "tracer/target/regs.h"

/* For a thread that is about to call execve or execveat. NULL if its arguments cannot be read. */
char *exec_path_of_call(int memory, const struct regs *regs);
/* As the thread `tid` would find `name`. For a script, that is its interpreter. */
char *exec_path_of_name(int tid, const char *name);
/* The name by which the process ran its program or script, unless it has written over it. */
char *exec_path_as_given(int tid);
/* The base name of a mapped file; or if the process ran it through a link, that of the link. */
char *exec_path_name_of(int tid, const char *path);
