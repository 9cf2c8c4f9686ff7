#include "tracer/view/diff/side.h"

#include <fnmatch.h>
#include <string.h>

#include "tracer/view/diff/chance.h"

enum part {
	PART_WORKS = 1,
	PART_ALLOCATES, /* what an allocator does inside depends on the heap's history */
	PART_WAITS,
	PART_IS_LEFT_OUT,
};

#define SYSCALL_OR_NOT "?(" WORK_SYSCALL ")"

static const struct {
	const char *glob;
	enum part part;
} parts[] = {
	{ SYSCALL_OR_NOT "@(?(clock_)nanosleep|?(u)sleep|sched_yield|pause|?(rt_)sigsuspend)",
	  PART_WAITS },
	{ SYSCALL_OR_NOT "@(?(p)poll|?(p)select?(6)|epoll_?(p)wait?(2)|wait@(|4|id|pid))",
	  PART_WAITS },
	{ "@(pthread_cond|pthread_barrier|sem|cnd)_*wait", PART_WAITS },
	{ "*std::@(condition_variable*::*wait|this_thread::@(sleep|yield))*", PART_WAITS },
	{ "std::@(sync::condvar::Condvar::wait|thread::@(sleep|park|yield_now))*", PART_WAITS },
	{ "std::sys*::*@(condvar::Condvar::wait|futex_wait)*", PART_WAITS },
	{ WORK_SYSCALL "@(futex*|restart_syscall|rt_sigreturn)", PART_IS_LEFT_OUT },
	{ "?(<)std::sys*::*@(mutex|condvar|rwlock|futex|thread_park)*", PART_IS_LEFT_OUT },
	{ "?(<)@(std::sync::mp[ms]c|parking_lot*|crossbeam_channel)::*", PART_IS_LEFT_OUT },
	{ "*std::*@(__atomic_wait|__atomic_futex|__atomic_spin)*", PART_IS_LEFT_OUT },
	{ "@(gomp|GOMP|__kmp)*@(barrier|wait)*", PART_IS_LEFT_OUT },
	{ "runtime.main", PART_WORKS },
	/* Go's scheduler and collector run by the clock. */
	{ "@(runtime[./]*|gogo|sync.runtime_*)", PART_IS_LEFT_OUT },
	{ "?(__libc_|mi_|tc_|je_|_rjem_)@([mc]alloc|realloc|free|?(posix_)memalign|aligned_alloc)",
	  PART_ALLOCATES },
	{ "@(operator new|operator delete)*", PART_ALLOCATES },
};

static enum part part_of(GHashTable *known, const struct limits *limits, const char *name)
{
	enum part part = GPOINTER_TO_UINT(g_hash_table_lookup(known, name));

	if (part)
		return part;
	part = compare_ignores(limits, name) ? PART_IS_LEFT_OUT : 0;
	for (size_t i = 0; i < G_N_ELEMENTS(parts) && !part; i++)
		if (!fnmatch(parts[i].glob, name, FNM_EXTMATCH))
			part = parts[i].part;
	part = part ?: PART_WORKS;
	g_hash_table_insert(known, (char *)name, GUINT_TO_POINTER(part));
	return part;
}

/* Lambdas are numbered as they come in the source, so a new one renames those after it. */
static char *key_of(const char *name)
{
	GString *key = g_string_new(NULL);

	for (const char *at = name; *at;) {
		g_string_append_c(key, *at++);
		if (at[-1] == '#' || g_str_has_suffix(key->str, "$_") ||
		    g_str_has_suffix(key->str, ".func") || g_str_has_suffix(key->str, "'lambda"))
			at += strspn(at, "0123456789");
	}
	return g_string_free(key, false);
}

static struct member *add_member(struct side *side, char *key, const struct call_path *path)
{
	struct member *member = g_new0(struct member, 1);

	*member = (struct member){ key, .first = path, .callees = g_hash_table_new(NULL, NULL) };
	g_hash_table_insert(side->by_key, key, member);
	g_ptr_array_add(side->members, member);
	return member;
}

static struct member *member_of(struct side *side, GHashTable *by_name,
				const struct call_path *path)
{
	struct member *member = g_hash_table_lookup(by_name, path->name);

	if (member)
		return member;
	struct function_work work = work_find(side->work, path->name);
	g_autofree char *key = key_of(path->name);

	member = g_hash_table_lookup(side->by_key, key)
			 ?: add_member(side, g_steal_pointer(&key), path);
	uint64_t iterations = member->work.iterations + work.iterations;

	if (!member->work.name || work.iterations > member->work.iterations)
		member->work = work;
	member->work.iterations = iterations;
	g_hash_table_insert(by_name, (char *)path->name, member);
	return member;
}

static void free_member(void *data)
{
	struct member *member = data;

	g_hash_table_unref(member->callees);
	g_free((char *)member->key);
	g_free(member);
}

static void mark_ignored(struct side *side, GHashTable *by_name, const struct limits *limits)
{
	const GPtrArray *all = side->work->paths->all;
	g_autofree bool *is_ignored = g_new0(bool, all->len);

	for (guint i = 1; i < all->len; i++) {
		const struct call_path *path = all->pdata[i];
		struct member *member = g_hash_table_lookup(by_name, path->name);

		is_ignored[i] =
			is_ignored[path->parent->index] || compare_ignores(limits, path->name);
		if (!is_ignored[i] || !member)
			continue;
		member->is_under_ignored = true;
		side->has_ignored_loops |= member->work.iterations > 0;
	}
}

/* The last by name, so that the order of a file's lines does not decide. */
static void note_random_source(void *name, G_GNUC_UNUSED void *part, void *data)
{
	struct side *side = data;

	if (chance_is_source(name) &&
	    (!side->random_source || strcmp(name, side->random_source) > 0))
		side->random_source = name;
}

void side_init(struct side *side, const struct work *work, const struct limits *limits)
{
	const GPtrArray *all = work->paths->all;
	g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
	g_autofree bool *is_closed = g_new0(bool, all->len);

	*side = (struct side){ work, g_new0(struct member *, all->len),
			       g_ptr_array_new_with_free_func(free_member),
			       .by_key = g_hash_table_new(g_str_hash, g_str_equal) };
	side->at[0] = add_member(side, g_strdup(""), work->paths->root);
	for (guint i = 1; i < all->len; i++) {
		const struct call_path *path = all->pdata[i];
		enum part part = is_closed[path->parent->index]
					 ? PART_IS_LEFT_OUT
					 : part_of(known, limits, path->name);

		is_closed[i] = part != PART_WORKS;
		side->waits += part == PART_WAITS ? path->calls : 0;
		if (part > PART_ALLOCATES)
			continue;
		side->at[i] = member_of(side, by_name, path);
		side->at[i]->calls += path->calls;
		g_hash_table_add(side->at[path->parent->index]->callees, side->at[i]);
	}
	mark_ignored(side, by_name, limits);
	g_hash_table_foreach(known, note_random_source, side);
}

void side_clear(struct side *side)
{
	g_hash_table_unref(side->by_key);
	g_ptr_array_unref(side->members);
	g_free(side->at);
}

bool side_has_no_symbols(const struct side *side)
{
	for (guint i = 1; i < side->members->len; i++) {
		const struct member *member = side->members->pdata[i];

		if (member->work.origin == ORIGIN_USER && member->calls &&
		    !g_str_equal(member->key, "main"))
			return false;
	}
	return side->work->paths->stripped;
}

bool sides_differ_in_compiler(const struct side sides[2])
{
	const char *before = sides[0].work->stats.compilers,
		   *after = sides[1].work->stats.compilers;

	return *before && *after && !g_str_equal(before, after);
}
