#include "tracer/feature/syscalls/spelling.h"

#include "tracer/events/site_values.h"
#include "tracer/syscall/decode.h"
#include "tracer/syscall/effects.h"

enum {
	MOST_PENDING = 64,
	MOST_CHECKED_THREADS = 256,
};

struct pending {
	struct syscall call;
	uint64_t level;
	char *name; /* for effects_after() */
};

struct speller {
	uint32_t max_string;
	GHashTable *descriptors; /* by struct process */
	const struct thread *thread; /* whose call is being spelled */
	struct value_source values;
	bool has_lost_files; /* it is no longer known which threads share descriptors */
};

struct speller *spelling_new(uint32_t max_string)
{
	struct speller speller = { max_string,
				   g_hash_table_new_full(NULL, NULL, NULL,
							 (GDestroyNotify)descriptors_free),
				   .thread = NULL };

	return g_memdup2(&speller, sizeof(speller));
}

void spelling_free(struct speller *speller)
{
	if (!speller)
		return;
	g_hash_table_unref(speller->descriptors);
	g_free(speller);
}

/* A call is recorded before it is made. */
static bool is_current(void *context)
{
	const GPtrArray *threads = ((struct speller *)context)->thread->space->threads;

	for (guint i = 0; i < threads->len; i++) {
		const struct ring *ring = ((const struct thread *)threads->pdata[i])->stream.ring;

		if (i == MOST_CHECKED_THREADS || (ring && ring_has_records(ring)))
			return false;
	}
	return true;
}

static struct descriptors *descriptors_of(struct speller *speller, const struct thread *thread)
{
	struct descriptors *descriptors =
		g_hash_table_lookup(speller->descriptors, thread->process);

	if (!descriptors) {
		descriptors = descriptors_new(thread->process->pid, is_current, speller);
		g_hash_table_insert(speller->descriptors, thread->process, descriptors);
	}
	return descriptors;
}

void spelling_start_process(struct speller *speller, struct thread *thread, bool is_fresh)
{
	if (is_fresh || !g_hash_table_contains(speller->descriptors, thread->process))
		descriptors_read_all(descriptors_of(speller, thread));
}

void spelling_end_thread(struct speller *speller, struct spelling_state *state,
			 const struct thread *thread)
{
	g_clear_pointer(&state->pending, g_array_unref);
	if (thread->process->running_count == 1)
		g_hash_table_remove(speller->descriptors, thread->process);
}

static struct syscall_source source_of(struct speller *speller, const struct thread *thread)
{
	speller->thread = thread;
	speller->values = site_values_of(thread, 0);
	speller->values.max_string = speller->max_string;
	return (struct syscall_source){
		argument_peek_values, &speller->values,	    descriptors_of(speller, thread),
		speller->max_string,  speller->values.regs, !speller->has_lost_files
	};
}

static void clear_pending(void *pending)
{
	g_free(((struct pending *)pending)->name);
}

/* Forgets the calls under this level, which a handler has jumped out of. */
static struct pending *find_pending(struct spelling_state *state, uint64_t level)
{
	if (!state->pending) {
		state->pending = g_array_new(false, false, sizeof(struct pending));
		g_array_set_clear_func(state->pending, clear_pending);
	}
	for (guint len = state->pending->len; len; g_array_set_size(state->pending, --len)) {
		struct pending *last = &g_array_index(state->pending, struct pending, len - 1);

		if (last->level >= level)
			return last->level == level ? last : NULL;
	}
	return NULL;
}

static void drop_last(struct spelling_state *state)
{
	g_array_set_size(state->pending, state->pending->len - 1);
}

void spelling_enter(struct speller *speller, struct spelling_state *state, struct thread *thread,
		    struct syscall call, uint64_t sp, GString *detail)
{
	struct syscall_source source = source_of(speller, thread);
	struct pending pending = { call, .level = pairing_level(&thread->stream.pairing, sp) };

	if (find_pending(state, pending.level) || state->pending->len == MOST_PENDING)
		drop_last(state);
	if (detail)
		decode_arguments(detail, &call, &source);
	pending.name = effects_before(&pending.call, &source);
	speller->has_lost_files |= effects_part_descriptors(&call, &source);
	g_array_append_val(state->pending, pending);
}

void spelling_leave(struct speller *speller, struct spelling_state *state, struct thread *thread,
		    int64_t result, uint64_t sp, GString *detail)
{
	struct syscall_source source = source_of(speller, thread);
	struct pending *pending = find_pending(state, pairing_level(&thread->stream.pairing, sp));
	/* A forked child ends the call that its parent began. */
	struct syscall unknown = { .number = UINT64_MAX },
		       *call = pending ? &pending->call : &unknown;

	call->result = result;
	if (detail)
		decode_result(detail, call, &source);
	if (pending) {
		effects_after(call, &source, g_steal_pointer(&pending->name));
		drop_last(state);
	}
}
