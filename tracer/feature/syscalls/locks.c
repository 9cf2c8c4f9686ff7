#include "tracer/feature/syscalls/locks.h"

#include <linux/futex.h>

#include "tracer/events/site_values.h"
#include "tracer/image/convention.h"
#include "tracer/stack/data_names.h"
#include "tracer/stack/stack_walk.h"

enum {
	NEAR_FRAMES = 6,
	WORD_REACH = 16, /* a lock's futex words lie this near its start */
};

enum taker {
	TAKER_NONE,
	TAKER_PLAIN,
	TAKER_CONTENDED,
};

struct locks {
	GHashTable *takers; /* routine to enum taker */
	GRegex *pthread_name;
	GRegex *rust_name;
};

struct locks *locks_new(void)
{
	struct locks locks = {
		g_hash_table_new(NULL, NULL),
		g_regex_new("^pthread_(mutex_(timed|clock)?|rwlock_(timed|clock)?(rd|wr))lock$",
			    G_REGEX_RAW, 0, NULL),
		g_regex_new("(Mutex.*lock|RwLock.*(read|write))_contended", G_REGEX_RAW, 0, NULL),
	};

	return g_memdup2(&locks, sizeof(locks));
}

void locks_free(struct locks *locks)
{
	if (!locks)
		return;
	g_hash_table_unref(locks->takers);
	g_regex_unref(locks->pthread_name);
	g_regex_unref(locks->rust_name);
	g_free(locks);
}

static enum taker taker_named(const struct locks *locks, const char *name)
{
	if (g_str_has_prefix(name, "pthread_") && g_regex_match(locks->pthread_name, name, 0, NULL))
		return TAKER_PLAIN;
	return strstr(name, "_contended") && g_regex_match(locks->rust_name, name, 0, NULL)
		       ? TAKER_CONTENDED
		       : TAKER_NONE;
}

void locks_on_module(struct locks *locks, struct module *module)
{
	for (uint32_t i = 0; i < module->count; i++) {
		struct routine *routine = &module->routines[i];

		for (const GSList *at = routine->symbols; at; at = at->next) {
			enum taker taker =
				taker_named(locks, ((const struct symbol *)at->data)->name);

			if (taker && !module_range(routine)->is_fragment) {
				g_hash_table_insert(locks->takers, routine, GINT_TO_POINTER(taker));
				routine->is_hooked = true;
			}
		}
	}
}

bool locks_are_known(const struct locks *locks)
{
	return g_hash_table_size(locks->takers);
}

void locks_adjust_plan(const struct locks *locks, const struct routine *routine,
		       struct plan_request *request)
{
	if (request->coverage == COVER_CALLS && g_hash_table_contains(locks->takers, routine))
		request->capture.at_entry |= insn_register_bit(convention.arguments[0]);
}

void locks_on_site(const struct locks *locks, struct taking *taking, struct thread *thread,
		   const struct site_hit *hit)
{
	enum taker taker = GPOINTER_TO_INT(g_hash_table_lookup(locks->takers, hit->routine));
	uint64_t level = pairing_level(&thread->stream.pairing, hit->sp);

	if (taker && hit->kind == SITE_RETURN && level >= taking->level)
		taking->level = 0;
	if (!taker || hit->kind != SITE_ENTRY)
		return;
	struct value_source source = site_values_of(thread, level);

	*taking = (struct taking){ .level = level, .is_contended = taker == TAKER_CONTENDED };
	value_source_word(&source, convention.arguments[0], &taking->lock);
}

void locks_find_open(const struct locks *locks, struct taking *taking, const struct thread *thread)
{
	g_autoptr(GArray) frames = stack_walk_snapshot(thread, NEAR_FRAMES);

	for (guint i = 0; i < frames->len; i++) {
		const struct unwound *frame = &g_array_index(frames, struct unwound, i);

		if (g_hash_table_contains(
			    locks->takers,
			    stack_walk_routine(thread->space->injected->modules, frame, NULL)))
			*taking = (struct taking){ .level = frame->sp, .is_contended = true };
	}
}

static void mark_wait(struct taking *taking, struct thread *thread, uint64_t word, GString *detail)
{
	uint64_t lock = word - taking->lock < WORD_REACH ? taking->lock : word;
	const char *name = data_names_find(thread->space->injected->modules, lock);

	detail_put(detail, TOKEN_KEY, "lock");
	detail_put(detail, TOKEN_RECORD, "");
	argument_put_address(detail, "address", lock);
	argument_put_address(detail, "word", word);
	argument_put_number(detail, "first", !taking->has_waited);
	if (name) {
		detail_put(detail, TOKEN_KEY, "name");
		detail_put(detail, TOKEN_STRING, name);
	}
	detail_put(detail, TOKEN_END, "");
	taking->has_waited = true;
}

void locks_mark(struct taking *taking, struct thread *thread, const struct syscall *call,
		uint64_t sp, GString *detail)
{
	int operation = (int)call->args[1] & FUTEX_CMD_MASK;
	uint64_t word = call->args[0];
	bool is_taking = pairing_level(&thread->stream.pairing, sp) <= taking->level &&
			 (taking->is_contended || word - taking->lock < WORD_REACH);

	if (operation == FUTEX_WAKE || operation == FUTEX_WAKE_BITSET ||
	    operation == FUTEX_UNLOCK_PI)
		argument_put_address(detail, "wakes", word);
	else if (is_taking && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET ||
			       operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2))
		mark_wait(taking, thread, word, detail);
}
