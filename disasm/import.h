/* Recognises a PLT entry. */
#pragma once

#include "disasm/code.h"

/* The GOT slot that the code at `vaddr` jumps straight through, or 0. */
uint64_t import_slot(const struct code *code, uint64_t vaddr);
