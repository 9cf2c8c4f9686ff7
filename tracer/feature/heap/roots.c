#include "tracer/feature/heap/roots.h"

#include <string.h>

#include "tracer/ring/pool.h"
#include "tracer/target/proc/maps.h"

/* Reading a device could have effects, and ctrace's rings hold every address that they have seen.
 */
static bool may_hold_pointers(const struct mapping *mapping)
{
	const char *path = mapping->path;
	bool may_have_been_written =
		mapping->is_readable && !mapping->is_executable && !mapping->is_shared;

	return (mapping->is_writable || may_have_been_written) && !g_str_has_prefix(path, "[v") &&
	       !g_str_equal(path, "/memfd:" POOL_NAME) &&
	       (!g_str_has_prefix(path, "/dev/") || g_str_equal(path, "/dev/zero") ||
		g_str_has_prefix(path, "/dev/shm/"));
}

/*
 * What lies under a stack pointer is stale. Only a mapping that is surely a stack is cut: the
 * first, or one that the C library has made, with a guard under it and the thread's data on top.
 */
static uint64_t find_live_start(const struct holdings *holdings, const struct mapping *mapping,
				bool is_guarded)
{
	uint64_t lowest[2] = { 0 };

	for (const struct interval_of *at = intervals_next(holdings->stack_ends, mapping->start);
	     at && at->start < mapping->end; at = intervals_next(holdings->stack_ends, at->end)) {
		const struct stack_end *end = at->value;

		if (!g_str_equal(mapping->path, "[stack]") &&
		    !(is_guarded && end->thread_pointer > end->sp &&
		      end->thread_pointer < mapping->end))
			return mapping->start;
		lowest[end->is_live] = lowest[end->is_live] ?: end->sp;
	}
	return lowest[true] ?: lowest[false] ?: mapping->start;
}

static bool is_c_library(const struct mapping *mapping)
{
	return strstr(mapping->path, "/libc.") || strstr(mapping->path, "/libc-");
}

static void leave_out_arenas(GTree *roots, const struct holdings *holdings,
			     const struct mapping *mapping)
{
	if (g_str_equal(mapping->path, "[heap]") && holdings->lowest >= mapping->start)
		intervals_remove(roots, holdings->lowest, mapping->end);
	for (const struct interval_of *at = intervals_next(holdings->arenas, mapping->start);
	     !mapping->inode && at && at->start < mapping->end;
	     at = intervals_next(holdings->arenas, at->end))
		intervals_remove(roots, MAX(at->start, mapping->start), MIN(at->end, mapping->end));
}

GTree *roots_find(const struct holdings *holdings, const GArray *maps)
{
	const struct mapping *all = (const struct mapping *)maps->data;
	GTree *roots = intervals_new();
	bool is_static = true;

	for (guint i = 0; i < maps->len; i++)
		is_static &= !is_c_library(&all[i]);
	for (const struct mapping *at = all; at < all + maps->len; at++) {
		bool is_guarded =
			at > all && at[-1].end == at->start && !at[-1].is_writable && !at[-1].inode;
		uint64_t start = find_live_start(holdings, at, is_guarded);
		bool is_allocators =
			start == at->start && (is_static || is_c_library(at) ||
					       (holdings->has_unknown_blocks && !at->inode));

		if (!may_hold_pointers(at))
			continue;
		intervals_add(roots, (struct interval_of){
					     start, at->end,
					     GUINT_TO_POINTER(is_allocators ? ROOT_OF_ALLOCATOR
									    : ROOT_OF_PROGRAM) });
		if (!holdings->has_unknown_blocks)
			leave_out_arenas(roots, holdings, at);
	}
	return roots;
}
