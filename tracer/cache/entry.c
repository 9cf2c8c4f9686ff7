#include "tracer/cache/entry.h"

#include "tracer/cache/archive.h"

static void move_slots(struct archive *archive, GHashTable *slots)
{
	guint count = g_hash_table_size(slots);
	GHashTableIter iter;

	ARCHIVE_VALUE(archive, count);
	g_hash_table_iter_init(&iter, slots);
	while (count--) {
		struct slot *slot = archive->file ? NULL : g_new0(struct slot, 1);
		gpointer vaddr = NULL;

		if (archive->file)
			g_hash_table_iter_next(&iter, &vaddr, (gpointer *)&slot);
		ARCHIVE_VALUE(archive, vaddr);
		ARCHIVE_VALUE(archive, *slot);
		archive_string(archive, &slot->name);
		if (!archive->file)
			g_hash_table_insert(slots, vaddr, slot);
	}
}

/* What only the survey or the reading of the tables needs is left out. */
static void move_image(struct archive *archive, struct image *image)
{
	struct code *code = &image->code;

	archive_array(archive, image->symbols);
	for (guint i = 0; i < image->symbols->len; i++)
		archive_string(archive, &g_array_index(image->symbols, struct symbol, i).name);
	archive_strings(archive, image->imports);
	archive_strings(archive, image->needed);
	archive_string(archive, &image->soname);
	move_slots(archive, image->slots);
	archive_array(archive, image->pointers);
	archive_array(archive, image->unwind_entries);
	archive_array(archive, code->protected_spans);
	archive_array(archive, code->starts);
	ARCHIVE_VALUE(archive, image->is_program);
	ARCHIVE_VALUE(archive, image->has_text_relocations);
	ARCHIVE_VALUE(archive, code->lazy_plt);
	ARCHIVE_VALUE(archive, code->lacks_unwind);
	ARCHIVE_VALUE(archive, code->is_stripped);
	ARCHIVE_VALUE(archive, code->is_go);
	ARCHIVE_VALUE(archive, code->main);
}

static void move_tables(struct archive *archive, struct entry *entry)
{
	gsize size = 0;
	const void *marks = archive->file ? g_bytes_get_data(entry->marks, &size) : NULL;

	move_image(archive, entry->image);
	archive_array(archive, entry->survey->ranges);
	archive_array(archive, entry->survey->ranks);
	ARCHIVE_VALUE(archive, size);
	marks = archive_lend(archive, marks, size);
	if (!archive->file)
		entry->marks = g_bytes_new_static(marks, size);
}

static void move_plan(struct archive *archive, struct plan *plan)
{
	ARCHIVE_VALUE(archive, *plan);
	plan->moved = (struct moved *)archive_lend(archive, plan->moved,
						   plan->moved_count * sizeof(*plan->moved));
	plan->tail_callees = (uint32_t *)archive_lend(
		archive, plan->tail_callees, plan->tail_callee_count * sizeof(*plan->tail_callees));
	plan->tail_slots = (uint64_t *)archive_lend(
		archive, plan->tail_slots, plan->tail_slot_count * sizeof(*plan->tail_slots));
}

static size_t index_size(const struct entry *entry)
{
	return (size_t)entry->survey->ranges->len * ENTRY_PLANS * sizeof(*entry->plans_at);
}

void entry_read(struct entry *entry, GBytes *contents)
{
	gsize size;
	struct archive archive = { .contents = g_bytes_get_data(contents, &size) };

	entry->contents = contents;
	move_tables(&archive, entry);
	for (uint32_t i = 0; i < entry->survey->ranges->len; i++)
		survey_range(entry->survey, i)->is_retired = false;
	archive.at = size - index_size(entry) - -index_size(entry) % sizeof(uint64_t);
	entry->plans_at = archive_lend(&archive, NULL, index_size(entry));
}

static bool read_plan(const struct entry *entry, size_t index, struct plan *plan)
{
	if (!entry->contents || !entry->plans_at[index])
		return false;
	move_plan(&(struct archive){ NULL, g_bytes_get_data(entry->contents, NULL),
				     entry->plans_at[index] },
		  plan);
	return true;
}

void entry_write(struct entry *entry, const struct plan *const *plans, FILE *file)
{
	uint32_t *plans_at = g_malloc0(index_size(entry));
	struct archive archive = { .file = file };
	struct plan plan;

	move_tables(&archive, entry);
	for (size_t i = 0; i < index_size(entry) / sizeof(*plans_at); i++) {
		if (plans[i])
			plan = *plans[i];
		else if (!read_plan(entry, i, &plan))
			continue;
		/* That depends on what is selected. */
		if (plan.refusal == REFUSE_TAIL_CALLEE)
			plan.refusal = REFUSE_NONE;
		plans_at[i] = archive.at;
		move_plan(&archive, &plan);
	}
	archive_copy(&archive, plans_at, index_size(entry));
	g_free(plans_at);
}

bool entry_can_keep(const struct plan_request *request)
{
	const struct capture *capture = &request->capture;

	return !request->markers && !capture->at_entry && !capture->at_return &&
	       !capture->entry_recipe && !capture->return_recipe && !capture->stops_at_entry &&
	       !capture->stops_at_return && !capture->has_out_pointer;
}

struct plan *entry_find_plan(const struct entry *entry, const struct plan_request *request)
{
	struct plan plan;

	if (!entry_can_keep(request) ||
	    !read_plan(entry, (size_t)request->function * ENTRY_PLANS + request->coverage, &plan) ||
	    plan.request.probe_mode != request->probe_mode ||
	    plan.request.only_counts != request->only_counts ||
	    plan.request.counts_loops != request->counts_loops ||
	    plan.request.watches != request->watches)
		return NULL;
	plan.request = *request;
	plan.code = &entry->image->code;
	plan.marks = NULL;
	plan.is_borrowed = true;
	plan.is_worth_keeping = false;
	return g_memdup2(&plan, sizeof(plan));
}

void entry_clear(struct entry *entry)
{
	survey_free(entry->survey);
	image_free(entry->image);
	g_bytes_unref(entry->marks);
	g_bytes_unref(entry->contents);
	*entry = (struct entry){ 0 };
}
