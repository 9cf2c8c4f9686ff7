#include "tracer/feature/syscalls/copies.h"

#include "tracer/target/proc/memory.h"

enum {
	MOST_BYTES = 4 << 20 /* a target could send any number of copies */
};

/* It follows its bytes, so that the newest is found first. */
struct label {
	uint64_t addr;
	uint64_t size;
};

void copies_add(struct copies *copies, const struct ring_bytes *copy)
{
	struct label label = { copy->addr, copy->size };

	copies->all = copies->all ?: g_byte_array_new();
	if (copies->all->len > MOST_BYTES)
		copies_empty(copies);
	g_byte_array_append(copies->all, copy->bytes, copy->size);
	g_byte_array_append(copies->all, (const guint8 *)&label, sizeof(label));
}

void copies_empty(struct copies *copies)
{
	if (copies->all)
		g_byte_array_set_size(copies->all, 0);
}

void copies_clear(struct copies *copies)
{
	g_clear_pointer(&copies->all, g_byte_array_unref);
}

size_t copies_peek(void *context, uint64_t addr, void *bytes, size_t size)
{
	struct copies *copies = context;
	struct label label;
	size_t best = 0;

	if (copies->stopped_tid) {
		size = memory_peek(copies->stopped_tid, addr, bytes, size);
		copies_add(copies, &(struct ring_bytes){ addr, bytes, size });
		return size;
	}
	for (size_t at = copies->all ? copies->all->len : 0; at && best < size;) {
		memcpy(&label, copies->all->data + at - sizeof(label), sizeof(label));
		at -= sizeof(label) + label.size;
		uint64_t offset = addr - label.addr;

		if (offset < label.size && label.size - offset > best) {
			best = MIN(size, label.size - offset);
			memcpy(bytes, copies->all->data + at + offset, best);
		}
	}
	return best;
}
