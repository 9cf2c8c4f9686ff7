#include "tracer/feature/heap/leaks.h"

#include <sys/syscall.h>

#include "tracer/events/drain.h"
#include "tracer/feature/heap/scan.h"

enum {
	UNDER_STACK = 512, /* the red zone, and a probe's frame */
	MOST_VECTOR_WORDS = 128,
};

static struct holdings *holdings_of(struct allocations *allocations, const struct thread *thread)
{
	return heap_queue_holdings(&allocations->queue, thread->space->number);
}

void leaks_capture_exit_call(struct capture *capture)
{
	for (uint64_t left = insn_abi.callee_saved; left; left &= left - 1) {
		uint32_t bit = insn_register_bit(__builtin_ctzll(left));

		capture->at_entry |= bit;
		capture->stops_at_entry |= !bit;
	}
}

/* From here on its stack fills with exit's own frames, whose gaps show stale pointers. */
void leaks_on_exit_call(struct allocations *allocations, struct thread *thread, uint64_t sp)
{
	struct value_source source = site_values_of(thread, sp);
	struct heap_thread *state = heap_thread_of(allocations, thread);
	uint64_t word;

	state->exit_sp = state->exit_sp ?: sp;
	for (uint64_t left = insn_abi.callee_saved; left; left &= left - 1)
		if (value_source_word(&source, __builtin_ctzll(left), &word))
			g_array_append_val(holdings_of(allocations, thread)->words, word);
}

static void note_thread(struct allocations *allocations, struct thread *thread)
{
	const struct heap_thread *state = heap_thread_of(allocations, thread);
	struct holdings *holdings = holdings_of(allocations, thread);
	bool is_parked = thread->stop.state == THREAD_PARKED;
	uint64_t vectors[MOST_VECTOR_WORDS];
	struct regs regs;

	if (!is_parked && !regs_read(thread->tid, &regs))
		return;
	regs = is_parked ? thread->stop.snapshot->regs : regs;
	bool is_live = regs_syscall(&regs) != SYS_exit;
	/* After a detach in the middle of exit(), its handlers go on. */
	bool has_exited = state->exit_sp && regs_syscall(&regs) == SYS_exit_group;
	uint64_t sp = has_exited ? state->exit_sp : regs_sp(&regs) - (is_live ? UNDER_STACK : 0);

	holdings_note_stack(holdings,
			    (struct stack_end){ sp, regs_thread_pointer(&regs), is_live });
	if (!is_live || has_exited)
		return;
	g_array_append_vals(holdings->words, &regs.raw, sizeof(regs.raw) / sizeof(uint64_t));
	g_array_append_vals(holdings->words, vectors,
			    tracee_read_vectors(thread->tid, vectors, sizeof(vectors)) /
				    sizeof(uint64_t));
	/* A block that is being moved may be anywhere. */
	if (state->allocation.allocator && state->allocation.old_block) {
		g_array_append_vals(holdings->words, &state->allocation.old_block, 1);
		holdings->has_unknown_blocks = true;
	}
}

static void scan(struct allocations *allocations, struct address_space *space, int tid,
		 bool knows_all)
{
	uint64_t since_ns = clock_now(&space->run->clock);

	if (heap_queue_holdings(&allocations->queue, space->number)->is_scanned)
		return;
	struct holdings *holdings = heap_queue_settle(&allocations->queue, space->number);

	holdings->has_unknown_blocks |= !knows_all || allocations->lost;
	g_autoptr(GArray) unreachable = scan_for_unreachable(holdings, tid, space->injected->memory,
							     space->run->catalog->omissions);
	struct heap_event event = { HEAP_SCAN, space->number, clock_now(&allocations->clock),
				    .size = clock_now(&space->run->clock) - since_ns };

	run_note_pause(space->run, since_ns);
	g_hash_table_remove_all(holdings->blocks);
	if (!unreachable) {
		space->run->stats.heap_gaps++;
		omissions_add(
			space->run->catalog->omissions,
			"a process's memory could not be read, so its unreachable blocks are missing");
		return;
	}
	heap_queue_add(&allocations->queue, &event);
	event = (struct heap_event){ HEAP_UNREACHABLE, event.space, .ts_ns = event.ts_ns };
	for (guint i = 0; i < unreachable->len; i++) {
		event.addr = g_array_index(unreachable, uint64_t, i);
		heap_queue_add(&allocations->queue, &event);
	}
}

void leaks_on_exiting(struct allocations *allocations, struct thread *thread, bool knows_all)
{
	drain_thread(thread);
	note_thread(allocations, thread);
	if (thread->space->threads->len == 1)
		scan(allocations, thread->space, thread->tid, knows_all);
}

void leaks_on_detach(struct allocations *allocations, struct address_space *space, bool knows_all)
{
	for (guint i = 0; i < space->threads->len; i++)
		note_thread(allocations, space->threads->pdata[i]);
	if (space->threads->len)
		scan(allocations, space, ((struct thread *)space->threads->pdata[0])->tid,
		     knows_all);
}

void leaks_on_space_end(struct allocations *allocations, const struct address_space *space)
{
	if (!heap_queue_holdings(&allocations->queue, space->number)->is_scanned &&
	    g_hash_table_size(heap_queue_settle(&allocations->queue, space->number)->blocks))
		omissions_add(space->run->catalog->omissions,
			      "blocks that were live at an exec were not scanned for leaks");
}
