#include "tracer/live/guards.h"

#include "tracer/target/memory.h"

enum {
	CHECKED_BYTES = 8,
	LONGEST_WAIT_US = 2000000,
};

struct guard {
	uint8_t original[CHECKED_BYTES];
	int tid; /* that compiled it */
	int64_t posted_us;
};

struct guards {
	GHashTable *results; /* a compilation's stack pointer to where its result goes */
	GHashTable *posted; /* by address */
	GHashTable *ever; /* a thread may hit one just before it goes */
};

static struct guards *guards_of(struct domain *domain)
{
	if (!domain->guards) {
		struct guards guards = { g_hash_table_new(NULL, NULL),
					 g_hash_table_new_full(NULL, NULL, NULL, g_free),
					 g_hash_table_new(NULL, NULL) };

		domain->guards = g_memdup2(&guards, sizeof(guards));
	}
	return domain->guards;
}

void guards_free(struct guards *guards)
{
	if (!guards)
		return;
	g_hash_table_unref(guards->results);
	g_hash_table_unref(guards->posted);
	g_hash_table_unref(guards->ever);
	g_free(guards);
}

static const struct guard *find(const struct domain *domain, uint64_t addr)
{
	return domain->guards ? g_hash_table_lookup(domain->guards->posted, GSIZE_TO_POINTER(addr))
			      : NULL;
}

void guards_expect(struct thread *thread, uint64_t sp, uint64_t result)
{
	g_hash_table_insert(guards_of(thread->domain)->results, GSIZE_TO_POINTER(sp),
			    GSIZE_TO_POINTER(result));
}

void guards_post(struct thread *thread, uint64_t sp)
{
	struct domain *domain = thread->domain;
	struct guards *guards = guards_of(domain);
	struct guard guard = { .tid = thread->task.tid, .posted_us = g_get_monotonic_time() };
	int memory = domain->space->memory;
	uint64_t addr;
	void *result;

	if (!g_hash_table_steal_extended(guards->results, GSIZE_TO_POINTER(sp), NULL, &result) ||
	    domain->is_leaving ||
	    !memory_read(memory, GPOINTER_TO_SIZE(result), &addr, sizeof(addr)) ||
	    !memory_read(memory, addr, guard.original, CHECKED_BYTES) ||
	    !memory_write(memory, addr, insn_abi.trap, insn_abi.trap_len))
		return;
	g_hash_table_insert(guards->posted, GSIZE_TO_POINTER(addr),
			    g_memdup2(&guard, sizeof(guard)));
	g_hash_table_add(guards->ever, GSIZE_TO_POINTER(addr));
}

bool guards_see_through(const struct domain *domain, uint64_t addr, uint8_t *bytes)
{
	const struct guard *guard = find(domain, addr);

	if (guard)
		memcpy(bytes, guard->original, insn_abi.trap_len);
	return guard;
}

/* Probes may have replaced it, or the engine may have thrown the code away. */
static void restore(int memory, uint64_t addr, const struct guard *guard)
{
	uint8_t expected[CHECKED_BYTES], now[CHECKED_BYTES];

	memcpy(expected, guard->original, CHECKED_BYTES);
	memcpy(expected, insn_abi.trap, insn_abi.trap_len);
	if (memory_read(memory, addr, now, CHECKED_BYTES) && !memcmp(now, expected, CHECKED_BYTES))
		memory_write(memory, addr, guard->original, insn_abi.trap_len);
}

void guards_lift(struct domain *domain, uint64_t addr)
{
	if (find(domain, addr))
		restore(domain->space->memory, addr, find(domain, addr));
	guards_forget(domain, addr);
}

void guards_forget(struct domain *domain, uint64_t addr)
{
	if (domain->guards)
		g_hash_table_remove(domain->guards->posted, GSIZE_TO_POINTER(addr));
}

void guards_lift_all(struct domain *domain, bool only_if_known)
{
	g_autoptr(GList) all =
		domain->guards ? g_hash_table_get_keys(domain->guards->posted) : NULL;

	for (const GList *at = all; at; at = at->next) {
		const struct load *load =
			layout_find(domain->space->layout, GPOINTER_TO_SIZE(at->data));

		if (!only_if_known || (load && load->changed->len))
			guards_lift(domain, GPOINTER_TO_SIZE(at->data));
	}
}

bool guards_turn_back(struct thread *thread, uint64_t addr)
{
	struct domain *domain = thread->domain;
	const struct guard *guard = find(domain, addr);
	uint8_t now[CHECKED_BYTES];

	if (!guard)
		return domain->guards &&
		       g_hash_table_contains(domain->guards->ever, GSIZE_TO_POINTER(addr)) &&
		       memory_read(domain->space->memory, addr, now, insn_abi.trap_len) &&
		       memcmp(now, insn_abi.trap, insn_abi.trap_len) != 0;
	if (guard->tid == thread->task.tid ||
	    g_get_monotonic_time() - guard->posted_us > LONGEST_WAIT_US) {
		omissions_add(
			thread->session->catalog->omissions,
			"a method ran before its perf map named it, and those calls were missed");
		guards_lift(domain, addr);
	}
	return true;
}
