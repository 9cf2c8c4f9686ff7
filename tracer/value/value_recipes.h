/* Works out what a probe must copy for a value to be spelled, from its type alone. */
#pragma once

#include "tracer/catalog/recipes.h"
#include "tracer/value/value_tokens.h"

struct wants {
	GArray *recipe;
	uint32_t registers; /* to be recorded, by insn_register_bit() */
	uint32_t max_string;
	bool needs_raw; /* the value is spelled that way too */
};

/* The bytes of a value from `start` to `end`, which lie at `origin`. */
struct held {
	struct origin origin;
	uint64_t start;
	uint64_t end;
};

void value_recipes_add(struct wants *wants, const struct parameter *parameter,
		       enum wording wording);
/* For a value whose first bytes are held. */
void value_recipes_add_held(struct wants *wants, const struct type *type, struct held held,
			    uint64_t at, enum wording wording, unsigned hops);
/* Has a piece recorded or copied. It holds nothing if a probe cannot follow a pointer in it. */
struct held value_recipes_hold(struct wants *wants, const struct piece *piece);
/* False if the word at `at` is not held. */
bool value_recipes_find_word(struct held held, uint64_t at, struct origin *word);
