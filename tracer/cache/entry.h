/* What the cache keeps of one file: its tables, its survey, and the plans that have been made. */
#pragma once

#include <stdio.h>

#include "disasm/plan/plan.h"
#include "disasm/survey/survey.h"
#include "tracer/image/image.h"

/* Each function has one for each coverage. */
#define ENTRY_PLANS (COVER_CALLS + 1)

struct entry {
	struct image *image;
	struct survey *survey;
	GBytes *marks; /* the survey's, packed */
	GBytes *contents; /* NULL unless it was read; the image and the plans then point into it */
	const uint32_t *plans_at; /* 0 for none */
};

/* The image has only its headers, and the survey is empty. Takes over `contents`. */
void entry_read(struct entry *entry, GBytes *contents);
/* `plans` has ENTRY_PLANS for each range. Where one is NULL, the one that was read is kept. */
void entry_write(struct entry *entry, const struct plan *const *plans, FILE *file);
/* Whether a plan depends on nothing that an entry does not hold. */
bool entry_can_keep(const struct plan_request *request);
/* NULL if there is none for this request. Free it with plan_free(). */
struct plan *entry_find_plan(const struct entry *entry, const struct plan_request *request);
void entry_clear(struct entry *entry);
