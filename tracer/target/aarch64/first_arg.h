/* A system call's result replaces its first argument, and ptrace has no way to ask for that. */
#pragma once

#include "tracer/target/regs.h"

/* Of the last call that the stopped thread made. */
uint64_t first_arg_recover(const struct regs *regs);
