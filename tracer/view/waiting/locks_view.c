/* --format=locks: adds up the waits for each lock, by the stacks of the waiters and the holders. */
#include "tracer/trace/detail.h"
#include "tracer/view/end_report.h"
#include "tracer/view/waiting/locks_table.h"

/* A futex word that someone has waited on. */
struct word {
	struct lock_key key;
	struct lock *lock;
	uint64_t waiters;
	uint64_t counted_ns; /* the time up to which theirs is in `owed_ns` */
	uint64_t owed_ns; /* to be put down to whoever wakes it next */
};

struct wait {
	struct lock *lock;
	struct word *word;
	bool is_first; /* of those that one taking of the lock needs */
};

struct locks_view {
	struct end_report report;
	GHashTable *stacks;
	GHashTable *locks;
	GHashTable *words;
	GHashTable *waits; /* by the call's id */
};

static guint hash_stack(gconstpointer data)
{
	const struct lock_stack *stack = data;

	return g_direct_hash(stack->caller) * 31 + stack->function->index;
}

static gboolean are_stacks_equal(gconstpointer a, gconstpointer b)
{
	const struct lock_stack *left = a, *right = b;

	return left->caller == right->caller && left->function == right->function;
}

static guint hash_key(gconstpointer key)
{
	return g_int64_hash(&((const struct lock_key *)key)->address);
}

static gboolean are_keys_equal(gconstpointer a, gconstpointer b)
{
	const struct lock_key *left = a, *right = b;

	return left->address == right->address && left->pid == right->pid;
}

/* Adds a copy of `wanted`, unless the set has its like. */
static void *intern(GHashTable *set, const void *wanted, size_t size)
{
	void *found = g_hash_table_lookup(set, wanted);

	if (!found)
		g_hash_table_add(set, found = g_memdup2(wanted, size));
	return found;
}

static uint64_t number_in(const char *pairs, const char *key)
{
	const char *value = detail_find(pairs, key);

	return value ? g_ascii_strtoull(value + 1, NULL, 0) : 0;
}

static void count_waiters(struct word *word, uint64_t now_ns, int change)
{
	word->owed_ns += word->waiters * (now_ns - MIN(now_ns, word->counted_ns));
	word->counted_ns = MAX(word->counted_ns, now_ns);
	word->waiters += change;
}

static void begin_wait(struct locks_view *view, const struct task *task, const struct call *call,
		       const char *pairs)
{
	const char *name = detail_find(pairs, "name");
	struct wait wait = {
		intern(view->locks,
		       &(struct lock){ .key = { number_in(pairs, "address"), task->pid } },
		       sizeof(struct lock)),
		intern(view->words,
		       &(struct word){ .key = { number_in(pairs, "word"), task->pid } },
		       sizeof(struct word)),
		number_in(pairs, "first"),
	};

	wait.word->lock = wait.lock;
	count_waiters(wait.word, call->start_ns, 1);
	if (name && !wait.lock->name)
		wait.lock->name = g_strdup(name + 1);
	g_hash_table_insert(view->waits, GSIZE_TO_POINTER(call->id),
			    g_memdup2(&wait, sizeof(wait)));
}

static void locks_enter(struct sink *sink, struct task *task, struct call *call,
			const struct call *parent)
{
	struct locks_view *view = (struct locks_view *)sink;
	struct lock_stack stack = { call->function,
				    parent ? (const struct lock_stack *)parent->view : NULL };
	const char *lock = detail_find(task->detail, "lock");
	struct lock_key woken = { number_in(task->detail, "wakes"), task->pid };
	struct word *word = woken.address ? g_hash_table_lookup(view->words, &woken) : NULL;

	call->view = (uintptr_t)intern(view->stacks, &stack, sizeof(stack));
	if (word) {
		count_waiters(word, call->start_ns, 0);
		locks_table_blame(word->lock, stack.caller, word->owed_ns);
		word->owed_ns = 0;
	}
	if (lock && *lock == TOKEN_RECORD)
		begin_wait(view, task, call, detail_next(lock));
}

static void locks_leave(struct sink *sink, struct task *task, const struct call *call,
			uint64_t end_ns, enum how how G_GNUC_UNUSED)
{
	struct locks_view *view = (struct locks_view *)sink;
	struct wait *wait = call->function->is_syscall
				    ? g_hash_table_lookup(view->waits, GSIZE_TO_POINTER(call->id))
				    : NULL;

	if (!wait)
		return;
	const char *code = detail_find(task->detail, "errno");

	count_waiters(wait->word, end_ns, -1);
	if (!wait->word->waiters)
		wait->word->owed_ns = 0;
	/* It may have been freed before the thread could sleep. */
	if (!code || !g_str_equal(code + 1, "EAGAIN") || wait->is_first)
		locks_table_add(wait->lock, ((const struct lock_stack *)call->view)->caller,
				call_duration(call, end_ns), wait->is_first);
	g_hash_table_remove(view->waits, GSIZE_TO_POINTER(call->id));
}

static void locks_finish(struct sink *sink, const struct stats *stats)
{
	struct locks_view *view = (struct locks_view *)sink;
	g_autoptr(GList) locks = g_hash_table_get_keys(view->locks);

	locks_table_print(view->report.output, &view->report.options, locks);
	end_report_finish(&view->report, stats);
}

static void locks_free(struct sink *sink)
{
	struct locks_view *view = (struct locks_view *)sink;

	g_hash_table_unref(view->stacks);
	g_hash_table_unref(view->locks);
	g_hash_table_unref(view->words);
	g_hash_table_unref(view->waits);
	end_report_clear(&view->report);
	g_free(view);
}

struct sink *locks_view_new(struct output *output, const struct view_options *options)
{
	struct locks_view *view = g_new0(struct locks_view, 1);
	struct sink *sink = &view->report.sink;

	end_report_init(&view->report, output, options, false);
	sink->enter = locks_enter;
	sink->leave = locks_leave;
	sink->finish = locks_finish;
	sink->free = locks_free;
	sink->ignores_recursion = true;
	view->stacks = g_hash_table_new_full(hash_stack, are_stacks_equal, g_free, NULL);
	view->locks = g_hash_table_new_full(hash_key, are_keys_equal,
					    (GDestroyNotify)locks_table_free, NULL);
	view->words = g_hash_table_new_full(hash_key, are_keys_equal, g_free, NULL);
	view->waits = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return sink;
}
