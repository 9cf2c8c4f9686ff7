#include "tracer/value/copies.h"

#include <string.h>

enum {
	MOST_BYTES = 8 << 20 /* a target could send any number of copies */
};

/* It follows its bytes, so that the newest is found first. */
struct label {
	uint64_t addr;
	uint64_t size;
};

void copies_add(struct copies *copies, const struct ring_bytes *copy)
{
	struct label label = { copy->addr, copy->size };
	size_t at = copies->size > MOST_BYTES ? 0 : copies->size;

	copies->size = at + copy->size + sizeof(label);
	if (copies->size > copies->room)
		copies->all = g_realloc(copies->all, copies->room = 2 * copies->size);
	memcpy(copies->all + at, copy->bytes, copy->size);
	memcpy(copies->all + at + copy->size, &label, sizeof(label));
}

void copies_clear(struct copies *copies)
{
	g_free(copies->all);
	*copies = (struct copies){ 0 };
}

const uint8_t *copies_find(const struct copies *copies, uint64_t addr, size_t *size)
{
	const uint8_t *best = NULL;
	struct label label;

	*size = 0;
	for (size_t at = copies->size; at;) {
		memcpy(&label, copies->all + at - sizeof(label), sizeof(label));
		at -= sizeof(label) + label.size;
		uint64_t offset = addr - label.addr;

		if (offset < label.size && label.size - offset > *size) {
			*size = label.size - offset;
			best = copies->all + at + offset;
		}
	}
	return best;
}
