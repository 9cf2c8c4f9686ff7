#include "tracer/patch/undo/undo_log.h"

#include <string.h>

#include "tracer/base/error.h"
#include "tracer/patch/pages/edit.h"
#include "tracer/target/proc/maps.h"
#include "tracer/target/proc/memory.h"

enum {
	BATCH_ALIGNMENT = 16,
	ENTRIES_TRIED = 64,
};

/* The entries that share a base. */
struct patched_module {
	uint64_t base;
	uint64_t size;
	bool is_generated;
	GArray *entries;
};

struct undo_log {
	int memory;
	GHashTable *modules; /* by base */
};

uint64_t undo_log_size(uint64_t count)
{
	uint64_t size = sizeof(struct undo_batch) + count * sizeof(struct undo_entry);

	return (size + BATCH_ALIGNMENT - 1) & -(uint64_t)BATCH_ALIGNMENT;
}

struct undo_entry undo_log_entry(const struct patch *patch, const uint8_t *original, uint64_t base)
{
	/* A longer patch is a branch with prefixes, and only its displacement has changed. */
	unsigned skipped = patch->len - MIN(patch->len, UNDO_BYTES);
	struct undo_entry entry = { .offset = patch->vaddr + skipped - base,
				    .len = patch->len - skipped };

	memcpy(entry.original, original + skipped, entry.len);
	memcpy(entry.written, patch->bytes + skipped, entry.len);
	return entry;
}

static void free_module(void *module)
{
	g_array_unref(((struct patched_module *)module)->entries);
	g_free(module);
}

struct undo_log *undo_log_new(int memory)
{
	struct undo_log log = { memory, g_hash_table_new_full(NULL, NULL, NULL, free_module) };

	return g_memdup2(&log, sizeof(log));
}

void undo_log_free(struct undo_log *log)
{
	if (log)
		g_hash_table_unref(log->modules);
	g_free(log);
}

static struct patched_module *module_of(struct undo_log *log, const struct undo_batch *batch)
{
	struct patched_module *module =
		g_hash_table_lookup(log->modules, GSIZE_TO_POINTER(batch->base));

	if (!module) {
		module = g_new(struct patched_module, 1);
		*module = (struct patched_module){ batch->base, 0, batch->is_generated,
						   g_array_new(false, false,
							       sizeof(struct undo_entry)) };
		g_hash_table_insert(log->modules, GSIZE_TO_POINTER(batch->base), module);
	}
	return module;
}

/* The program may have unloaded the file since, and mapped something else in its place. */
static bool is_same_code(const struct undo_batch *batch, const struct mapping *mapping,
			 bool is_copy)
{
	return mapping && mapping->is_executable && !mapping->is_shared &&
	       (!mapping->inode || batch->is_generated || mapping->inode == batch->inode ||
		is_copy);
}

/* A jump to one of our stubs shows that the code is the same, whichever file it is in by now. */
static bool has_standing_jump(int memory, const struct undo_batch *batch,
			      const struct undo_entry *entries)
{
	uint8_t bytes[UNDO_BYTES];

	for (const struct undo_entry *entry = entries;
	     entry < entries + MIN(batch->count, ENTRIES_TRIED); entry++)
		if (entry->len >= insn_abi.jump_len && entry->len <= UNDO_BYTES &&
		    memory_read(memory, batch->base + entry->offset, bytes, entry->len) &&
		    !memcmp(bytes, entry->written, entry->len))
			return true;
	return false;
}

static void read_entries(struct undo_log *log, const struct undo_batch *batch, const GArray *maps)
{
	g_autofree struct undo_entry *entries = g_new(struct undo_entry, batch->count);
	struct patched_module *module = module_of(log, batch);

	if (!memory_read(log->memory, batch->self + sizeof(*batch), entries,
			 batch->count * sizeof(*entries)))
		return;
	bool is_copy = has_standing_jump(log->memory, batch, entries);

	for (const struct undo_entry *entry = entries; entry < entries + batch->count; entry++) {
		if (!entry->len || entry->len > UNDO_BYTES ||
		    !is_same_code(batch, maps_find(maps, batch->base + entry->offset), is_copy))
			continue;
		g_array_append_vals(module->entries, entry, 1);
		module->size = MAX(module->size, (uint64_t)entry->offset + entry->len);
	}
}

void undo_log_read(struct undo_log *log, uint64_t last, uint64_t start, uint64_t end,
		   const GArray *maps)
{
	struct undo_batch batch;

	for (uint64_t at = last; at >= start && at < end; end = at, at = batch.previous) {
		if (!memory_read(log->memory, at, &batch, sizeof(batch)) || batch.self != at ||
		    undo_log_size(batch.count) > end - at)
			return;
		read_entries(log, &batch, maps);
	}
}

/*
 * The log also holds patches that were replaced, and a short one of those may by chance equal a
 * part of a longer one that stands. So the longest are undone first.
 */
static bool undo_module(struct edit *edit, const struct patched_module *module, GError **error)
{
	for (unsigned len = UNDO_BYTES; len; len--) {
		for (guint i = 0; i < module->entries->len; i++) {
			const struct undo_entry *entry =
				&g_array_index(module->entries, struct undo_entry, i);
			uint64_t addr = module->base + entry->offset;

			if (entry->len != len || !edit_matches(edit, addr, entry->written, len))
				continue;
			/* Its runtime may have put other code there, and one byte proves nothing.
			 */
			if (module->is_generated && len < insn_abi.jump_len)
				return error_set(
					error,
					"a killed ctrace left breakpoints in its compiled methods; restart it");
			edit_write(edit, addr, entry->original, len);
		}
	}
	return edit_commit(edit, error);
}

bool undo_log_apply(const struct undo_log *log, GError **error)
{
	g_autoptr(GList) modules = g_hash_table_get_values(log->modules);
	bool is_undone = true;

	for (const GList *at = modules; at && is_undone; at = at->next) {
		const struct patched_module *module = at->data;
		struct edit *edit = edit_new(log->memory, module->base, module->size);

		is_undone = undo_module(edit, module, error);
		edit_free(edit);
	}
	return is_undone;
}
