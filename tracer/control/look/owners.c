#include "tracer/control/look/owners.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include "tracer/stack/data_names.h"
#include "tracer/target/proc/memory.h"
#include "tracer/target/proc/proc.h"

/* In glibc's locks, on both architectures. */
enum {
	MUTEX_OWNER = 8,
	RWLOCK_PHASE_WORD = 8,
	RWLOCK_WRITERS_WORD = 12,
	RWLOCK_WRITER = 24,
	CONTENDED = 2,
	NEAR_FRAMES = 10,
	CONFIRMING_US = 20000,
};

struct owner {
	uint64_t lock; /* 0 for a join */
	int id; /* as the process's own namespace has it */
};

static bool is_in(const struct thread_report *report, const char *part)
{
	for (guint i = 0; i < MIN(report->stack->len, NEAR_FRAMES); i++)
		if (strstr(g_array_index(report->stack, struct stack_frame, i).function, part))
			return true;
	return false;
}

static bool takes_lock(const struct thread_report *report)
{
	return is_in(report, "pthread_mutex") || is_in(report, "pthread_rwlock") ||
	       is_in(report, "_contended");
}

static int read_int(int memory, uint64_t addr)
{
	int number = 0;

	memory_read(memory, addr, &number, sizeof(number));
	return number;
}

static struct owner find_owner(int memory, const struct thread_report *report,
			       const struct syscall *call)
{
	int operation = (int)call->args[1] & FUTEX_CMD_MASK;
	uint32_t expected = call->args[2];
	uint64_t word = call->args[0];

	if (call->number != SYS_futex)
		return (struct owner){ 0 };
	if (operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2 ||
	    (operation == FUTEX_WAIT && expected & FUTEX_WAITERS && is_in(report, "pthread_mutex")))
		return (struct owner){ word, read_int(memory, word) & FUTEX_TID_MASK };
	if (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET)
		return (struct owner){ 0 };
	if (is_in(report, "pthread_rwlock")) {
		uint64_t lock = word - (word % 8 ? RWLOCK_WRITERS_WORD : RWLOCK_PHASE_WORD);

		return (struct owner){ lock, read_int(memory, lock + RWLOCK_WRITER) };
	}
	/* With no symbols to go by, it is enough that a thread's id is in the owner's place. */
	if (expected == CONTENDED && operation == FUTEX_WAIT && !is_in(report, "_contended"))
		return (struct owner){ word, read_int(memory, word + MUTEX_OWNER) };
	/* The kernel wakes a joiner by a shared futex that holds the id of the other thread. */
	return (struct owner){ .id = call->args[1] & FUTEX_PRIVATE_FLAG ||
						     read_int(memory, word) != (int)expected
					     ? 0
					     : (int)expected };
}

static bool is_in_cycle(const int *next, size_t count, size_t start)
{
	int at = next[start];

	for (size_t steps = 0; at >= 0 && (size_t)at != start && steps < count; steps++)
		at = next[at];
	return at >= 0 && (size_t)at == start;
}

/* The threads were seen in turn, so a cycle counts only if it stands still, and has no timeout. */
static void find_deadlocks(int memory, struct thread_report *reports, const struct syscall *calls,
			   const struct owner *owners, int *next, size_t count)
{
	uint64_t *used_ns = g_new0(uint64_t, count);
	bool has_cycle = false;

	for (size_t i = 0; i < count; i++)
		has_cycle |= reports[i].is_deadlocked = is_in_cycle(next, count, i);
	for (int round = 0; round < 2 && has_cycle; round++) {
		g_usleep(CONFIRMING_US);
		for (size_t i = 0; i < count; i++) {
			uint64_t before_ns = used_ns[i];

			used_ns[i] = reports[i].is_deadlocked
					     ? proc_thread_cpu_ns(reports[i].task.tid)
					     : 0;
			if (round &&
			    (used_ns[i] != before_ns || calls[i].args[3] ||
			     find_owner(memory, &reports[i], &calls[i]).id != owners[i].id))
				next[i] = -1;
		}
	}
	for (size_t i = 0; i < count && has_cycle; i++)
		reports[i].is_deadlocked = is_in_cycle(next, count, i);
	g_free(used_ns);
}

void owners_find(const struct injected *injected, struct thread_report *reports,
		 const struct syscall *calls, size_t count)
{
	g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
	struct owner *owners = g_new0(struct owner, count);
	int *next = g_new0(int, count);
	struct proc_status status;

	for (size_t i = 0; i < count; i++)
		if (proc_read_status(reports[i].task.tid, &status))
			g_hash_table_insert(places,
					    GINT_TO_POINTER(status.own_tid ?: reports[i].task.tid),
					    GSIZE_TO_POINTER(i + 1));
	for (size_t i = 0; i < count; i++) {
		owners[i] = find_owner(injected->memory, &reports[i], &calls[i]);
		next[i] = GPOINTER_TO_INT(
				  g_hash_table_lookup(places, GINT_TO_POINTER(owners[i].id))) -
			  1;
		reports[i].waits_for = next[i] < 0 ? 0 : reports[next[i]].task.tid;
		reports[i].lock =
			owners[i].lock ? data_names_find(injected->modules, owners[i].lock) : NULL;
		if (next[i] < 0 && calls[i].number == SYS_futex && takes_lock(&reports[i]))
			omissions_add(
				injected->modules->catalog->omissions,
				"some threads wait for locks that do not say who holds them, so a deadlock may be missed");
	}
	find_deadlocks(injected->memory, reports, calls, owners, next, count);
	g_free(owners);
	g_free(next);
}
