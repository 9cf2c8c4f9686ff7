#include "tracer/live/stacks.h"

#include "tracer/image/unwind_tables.h"
#include "tracer/live/drain.h"

enum {
	MAX_OPEN_FRAMES = 4096,
	MAX_SHOWN_FRAMES = 64,
};

static uint64_t find_unwind_entry(const void *layout, uint64_t pc)
{
	const struct load *load = layout_find(layout, pc);
	uint64_t vaddr = load ? unwind_tables_find(load->module->image, pc - load->bias) : 0;

	return vaddr ? vaddr + load->bias : 0;
}

struct unwinder *stacks_new_unwinder(const struct space *space)
{
	return unwind_new(space->memory, find_unwind_entry, space->layout);
}

static GArray *unwind(const struct thread *thread, struct unwinder *unwinder, unsigned max_frames)
{
	struct regs regs = { 0 };

	regs_read(thread->task.tid, &regs);
	return unwind_stack(unwinder, thread->task.tid, &regs, max_frames);
}

static struct routine *routine_of(const struct layout *layout, const struct unwound *frame,
				  struct load **load)
{
	return layout_find_routine(layout, frame->pc - frame->is_return_address, load);
}

static bool is_past_entry(const struct plan *plan, const struct routine *routine, uint64_t vaddr)
{
	const struct moved *moved = plan_find_moved(plan, vaddr);

	return vaddr != module_range(routine)->vaddr &&
	       !(moved && moved->sites & SITE_BIT(SITE_ENTRY));
}

void stacks_open_frames(struct thread *thread, struct unwinder *unwinder)
{
	const struct layout *layout = thread->domain->space->layout;
	g_autoptr(GArray) frames = unwind(thread, unwinder, MAX_OPEN_FRAMES);
	uint64_t now_ns = clock_now(&thread->session->clock);

	for (guint i = frames->len; i-- > 1;) {
		const struct unwound *caller = &g_array_index(frames, struct unwound, i),
				     *frame = caller - 1;
		struct load *load;
		struct routine *routine = routine_of(layout, frame, &load);
		const struct plan *plan = routine ? load->probes[routine->index].planted : NULL;

		if (!plan || plan->request.coverage != COVER_CALLS ||
		    (!frame->is_return_address &&
		     !is_past_entry(plan, routine, frame->pc - load->bias)))
			continue;
		struct event event = { catalog_function(layout->catalog, routine), now_ns,
				       regs_entry_sp(caller->sp), caller->pc };

		pairing_open(&thread->pairing, &event,
			     drain_entry_kind(layout, routine, caller->pc));
	}
}

GArray *stacks_describe(struct thread *thread)
{
	const struct layout *layout = thread->domain->space->layout;
	struct unwinder *unwinder = stacks_new_unwinder(thread->domain->space);
	g_autoptr(GArray) frames = unwind(thread, unwinder, MAX_SHOWN_FRAMES);
	GArray *stack = g_array_new(false, false, sizeof(struct stack_frame));

	for (guint i = 0; i < frames->len; i++) {
		struct load *load;
		struct routine *routine =
			routine_of(layout, &g_array_index(frames, struct unwound, i), &load);
		struct stack_frame frame = {
			.function =
				routine ? catalog_function(layout->catalog, routine)->name : "??",
			.module = load ? load->module->name : "??",
		};

		g_array_append_val(stack, frame);
	}
	unwind_free(unwinder);
	return stack;
}
