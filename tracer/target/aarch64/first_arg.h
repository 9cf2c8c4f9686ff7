/* A system call's result replaces its first argument, and no register set holds that. */
#pragma once

#include "tracer/target/regs.h"

/* Of the last call that the stopped thread made. */
uint64_t first_arg_recover(const struct regs *regs);
