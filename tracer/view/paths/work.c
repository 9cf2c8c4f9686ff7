#include "tracer/view/paths/work.h"

#include <string.h>

#include "tracer/view/text/notice.h"

struct site_work {
	const struct heap_site *site;
	uint64_t allocations;
	uint64_t bytes;
};

void work_init(struct work *work, struct call_paths *paths)
{
	*work = (struct work){ paths, g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
			       .sites = g_array_new(false, true, sizeof(struct site_work)) };
}

void work_clear(struct work *work)
{
	g_clear_pointer(&work->functions, g_hash_table_unref);
	g_clear_pointer(&work->sites, g_array_unref);
}

const char *work_keep(struct work *work, const char *text)
{
	return text ? g_string_chunk_insert_const(work->paths->names, text) : NULL;
}

struct function_work *work_function(struct work *work, const char *name)
{
	struct function_work *function = g_hash_table_lookup(work->functions, name);

	if (function)
		return function;
	function = g_new0(struct function_work, 1);
	function->name = work_keep(work, name);
	g_hash_table_insert(work->functions, (char *)function->name, function);
	return function;
}

struct function_work work_find(const struct work *work, const char *name)
{
	const struct function_work *function = g_hash_table_lookup(work->functions, name);

	if (function)
		return *function;
	return (struct function_work){ name, .origin = g_str_has_prefix(name, WORK_SYSCALL)
							       ? ORIGIN_IMPORT
							       : ORIGIN_USER };
}

void work_on_heap(struct work *work, const struct heap_event *event)
{
	guint index = event->site ? event->site->index + 1 : 0;

	if (event->kind != HEAP_ALLOCATE)
		return;
	if (index >= work->sites->len)
		g_array_set_size(work->sites, index + 1);
	struct site_work *site = &g_array_index(work->sites, struct site_work, index);

	*site = (struct site_work){ event->site, site->allocations + 1, site->bytes + event->size };
}

/* A pipeline's processes may or may not get SIGPIPE, so of the others only a crash counts. */
void work_on_notice(struct work *work, const struct task *task, const struct notice *notice)
{
	work->pid = work->pid ?: task->pid;
	if (notice->kind != NOTICE_EXIT)
		return;
	if (task->pid == work->pid && !notice->signal)
		work->status = notice->status;
	if (!notice->signal || work->signal || (task->pid != work->pid && !notice_is_crash(notice)))
		return;
	g_autofree char *signal = notice_signal_name(notice->signal);
	const struct stack_frame *frame = notice->stack_len ? notice->stack : NULL;

	work->signal = work_keep(work, signal);
	/* The innermost may be the C library's abort. */
	for (size_t i = notice->stack_len; i-- > 0;)
		if (notice->stack[i].function && notice->stack[i].module &&
		    !g_str_has_prefix(notice->stack[i].module, "lib"))
			frame = &notice->stack[i];
	work->died_in = frame ? work_keep(work, frame->function) : NULL;
}

void work_on_task_end(struct work *work, const struct task *task)
{
	work->is_threaded |= task->tid != task->pid;
}

/* With no folder, so that a baseline is the same in every checkout. */
static const char *keep_place(struct work *work, const char *file, uint32_t line)
{
	g_autofree char *base = file ? g_path_get_basename(file) : NULL;
	g_autofree char *place = file ? g_strdup_printf("%s:%u", base, line) : NULL;

	return work_keep(work, place);
}

void work_on_tally(struct work *work, const struct tally *tally)
{
	g_autofree char *name = call_paths_stable_name(tally->function->name);

	if (!tally->iterations)
		return;
	struct function_work *function = work_function(work, name);

	function->iterations += tally->iterations;
	if (tally->iterations <= function->busiest)
		return;
	function->busiest = tally->iterations;
	function->loop_place = keep_place(work, tally->file, tally->line);
	function->inlined = work_keep(work, tally->inlined);
}

/* A stack also has direct callers that were not traced, and those are passed over. */
static struct call_path *path_of(const struct call_paths *paths, const struct heap_site *site)
{
	return site ? call_paths_retrace(paths, path_of(paths, site->caller), site->function)
		    : paths->root;
}

static void add_allocations(struct work *work)
{
	struct call_paths *paths = work->paths;

	for (guint i = 0; i < work->sites->len; i++) {
		const struct site_work *site = &g_array_index(work->sites, struct site_work, i);
		struct call_path *path = path_of(paths, site->site);

		if (site->allocations && path == paths->root)
			path = call_paths_child(paths, path, "(outside any call)", NULL);
		path->allocations += site->allocations;
		path->bytes += site->bytes;
	}
}

static void describe(struct work *work, const struct call_path *path)
{
	const struct function *known = path->function;
	struct function_work *function = work_function(work, path->name);
	const char *place =
		known->owner == AUTHOR_USER ? keep_place(work, known->file, known->line) : NULL;

	if (known->owner != AUTHOR_USER)
		function->origin = known->in_library ? ORIGIN_IMPORT : ORIGIN_LIBRARY;
	/* Functions of one name are one here, and which ran first may vary. */
	if (place && (!function->place || strcmp(place, function->place) < 0))
		function->place = place;
}

void work_on_finish(struct work *work, const struct stats *stats, unsigned wanted)
{
	GHashTableIter iter;
	gpointer function;

	work->stats = *stats;
	work->stats.omissions = NULL;
	work->stats.counted &= wanted;
	for (guint i = 1; i < work->paths->all->len; i++) {
		struct call_path *path = work->paths->all->pdata[i];

		if (!path->function->is_syscall)
			describe(work, path);
		else if (stats->counted & ~wanted & COUNTED_SYSCALLS)
			path->calls = 0;
	}
	if (work->stats.counted & COUNTED_ALLOCATIONS)
		add_allocations(work);
	for (g_hash_table_iter_init(&iter, work->functions);
	     !(work->stats.counted & COUNTED_LOOPS) &&
	     g_hash_table_iter_next(&iter, NULL, &function);)
		((struct function_work *)function)->iterations = 0;
}
