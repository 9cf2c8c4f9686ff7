/* The sites that record system calls: one before the instruction, and one after it. */
#pragma once

#include "disasm/decode/inspect.h"
#include "disasm/plan/body.h"
#include "disasm/plan/plan.h"

void syscall_sites_find(struct body *body, struct inspector *inspector);
/* How many instructions have lost either site, once the probes have been placed. */
uint32_t syscall_sites_count_missed(const struct body *body);
