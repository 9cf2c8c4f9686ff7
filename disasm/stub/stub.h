/* Turns a plan into bytes: the stub, and the patches that lead to it. */
#pragma once

#include "disasm/plan/plan.h"
#include "disasm/stub/placement.h"

struct patch {
	uint64_t vaddr;
	uint8_t len;
	uint8_t bytes[15];
};

/* Fills in the plan's offsets and size, which are the same at any address and for any number. */
void stub_lay_out(struct plan *plan);
/* Writes plan->stub_size bytes. False if something that the stub refers to is out of reach. */
bool stub_write(const struct plan *plan, const struct code *code, const struct placement *placement,
		uint8_t *bytes);
/* Appends a struct patch for each window. */
void stub_patches(const struct plan *plan, const struct code *code,
		  const struct placement *placement, GArray *patches);
/* The state of a thread at this offset, or NULL if it is outside the stub. */
const struct stub_mark *stub_find_mark(const struct plan *plan, uint32_t offset);
