/* The instructions that samples and return addresses point to. Every process shares them. */
#pragma once

#include "tracer/base/frame_rule.h"
#include "tracer/state/address_space.h"

/* Equal places have one address, and live until the trace ends. */
struct place {
	struct module *module; /* NULL for generated code */
	uint64_t vaddr;
	const struct function *method; /* for all the generated code of one that is selected */
	uint32_t space; /* for generated code with no name yet: one more than its number */
	bool is_generated;
	bool is_return_address;
	struct routine *routine; /* or NULL */
	struct frame_rule *rule; /* NULL until it is needed */
};

GHashTable *places_new(void);
struct place *places_find(GHashTable *places, struct address_space *space, uint64_t addr,
			  bool is_return_address);
struct place *places_in_module(GHashTable *places, struct module *module, uint64_t vaddr,
			       bool is_return_address);
/* The place that takes over from one with no name, if the perf map has come to have that. */
const struct place *places_name(GHashTable *places, struct address_space *space,
				const struct place *place);
const struct frame_rule *places_rule(struct place *place);

/* For tables whose keys start with a few pointers. */
static inline guint places_hash_words(const void *key, size_t count)
{
	uint64_t hash = 0, word;

	for (size_t i = 0; i < count; i++) {
		memcpy(&word, (const uint64_t *)key + i, sizeof(word));
		hash = (hash + word) * UINT64_C(0x9e3779b97f4a7c15);
	}
	return hash >> 32;
}
