/*
 * Changes to a target's code, worked out in the background. The stubs are written and the pages
 * copied, but nothing that the target runs is changed, so it may be running.
 */
#pragma once

#include "tracer/patch/patch_jobs.h"

enum draft_kind {
	DRAFT_PLANTING,
	DRAFT_UNPLANTING,
};

struct draft;

struct draft *draft_new(enum draft_kind kind, int memory);
/* Takes over the work. Its pages are touched only if it is sure to stay mapped meanwhile. */
void draft_add(struct draft *draft, struct patch_work *work, bool stays_mapped);
void draft_start(struct draft *draft);

/* The rest take NULL for no draft, and all but the first wait for its end. */
bool draft_is_done(const struct draft *draft);
/* Gives up a module's work. NULL if it has none of this kind, or its code has changed since. */
struct patch_work *draft_take(struct draft *draft, enum draft_kind kind,
			      const struct loaded_module *loaded, int memory);
void draft_forget(struct draft *draft, const struct loaded_module *loaded);
void draft_free(struct draft *draft);
