/* What probes copy from memory, as the recorder follows it; see RECIPES_AT. Like ones are shared.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "disasm/shared.h"

#define RECIPES_MOST_BYTES (4 << 20) /* after that, a new recipe is a stop */
#define RECIPE_MOST_STEPS 96 /* and so is a longer one, since a stop is then about as quick */

/* These are always there. */
enum {
	RECIPE_END = STEP_BYTES,
	RECIPE_STOP = 2 * STEP_BYTES,
	RECIPE_RETURN = 3 * STEP_BYTES, /* follows what was deferred to a function's return */
	RECIPE_RESULT = 5 * STEP_BYTES, /* likewise, for the end of a system call */
};

/* A system call can have its function's stack pointer, and must seem deeper. */
#define RECIPE_RESULT_LEVEL (-1)

struct recipes {
	GArray *steps; /* struct recipe_step */
	GHashTable *known;
};

/* Where a word lies: among the thread's own at depth 0, or else in the latest copy at that depth.
 */
struct origin {
	unsigned depth;
	uint64_t offset;
};

struct recipes *recipes_new(void);
void recipes_free(struct recipes *recipes);
/* Takes over a recipe in the making. `next` follows it, and is returned if it is empty. */
uint32_t recipes_add(struct recipes *recipes, GArray *recipe, uint32_t next);
/* Follows the one of `choices` that the word numbers, or else the last. */
uint32_t recipes_add_choice(struct recipes *recipes, struct origin word, const uint32_t *choices,
			    uint32_t count);

GArray *recipe_new(void);
/* From `displacement` past the address at `from`. */
void recipe_copy(GArray *recipe, struct origin from, int64_t displacement, uint64_t size);
void recipe_copy_stack(GArray *recipe);
/* `later` finds the word as WORD_KEPT. It must lead on to `end`: RECIPE_RETURN or RECIPE_RESULT. */
void recipe_defer(GArray *recipe, struct origin word, uint32_t later, uint32_t end);
void recipe_stop(GArray *recipe);
/* These three compare a word's low half. */
void recipe_stop_if(GArray *recipe, struct origin word, int32_t value);
void recipe_stop_unless(GArray *recipe, struct origin word, int32_t value);
void recipe_leave_unless(GArray *recipe, struct origin word, int32_t value, uint32_t next);

static inline struct origin recipe_word(unsigned number)
{
	return (struct origin){ 0, number * sizeof(uint64_t) };
}

/* By its DWARF number. The site must record it. */
struct origin recipe_register(uint64_t number);

/* A word in the copy that was made through `from`. */
static inline struct origin recipe_within(struct origin from, uint64_t offset)
{
	return (struct origin){ from.depth + 1, offset };
}
