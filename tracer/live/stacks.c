#include "tracer/live/stacks.h"

#include "tracer/image/bare_frames.h"
#include "tracer/image/demangle.h"
#include "tracer/image/frame_rules.h"
#include "tracer/image/unwind_tables.h"
#include "tracer/live/drain.h"
#include "tracer/live/jit.h"
#include "tracer/probe/position.h"

enum {
	MAX_OPEN_FRAMES = 4096,
	MAX_SHOWN_FRAMES = 64,
};

static uint64_t find_unwind_entry(const void *domain, uint64_t pc)
{
	const struct load *load = layout_find(((const struct domain *)domain)->space->layout, pc);
	uint64_t vaddr = load ? unwind_tables_find(load->module->image, pc - load->bias) : 0;

	return vaddr ? vaddr + load->bias : 0;
}

static struct routine *routine_of(const struct layout *layout, const struct unwound *frame,
				  struct load **load)
{
	return layout_find_routine(layout, frame->pc - frame->is_return_address, load);
}

static bool find_rule(const void *context, const struct unwound *frame, struct frame_rule *rule)
{
	struct domain *domain = (struct domain *)context;
	const struct layout *layout = domain->space->layout;
	struct load *load;
	const struct routine *routine = routine_of(layout, frame, &load);

	if ((!load || layout_is_generated(load)) &&
	    jit_holds(domain, frame->pc - frame->is_return_address)) {
		/* Compiled code that is meant to be profiled keeps a chain of frame pointers. */
		*rule = bare_frames_chain;
		return true;
	}
	/* Only -k has debug information read, which an attach must not wait for otherwise. */
	bool wants_debug = catalog_wants(layout->catalog).stacks;

	*rule = (struct frame_rule){ 0 };
	if (!load || !(wants_debug || regs_columns.needs_rules))
		return regs_columns.needs_rules;
	const struct module *module = load->module;
	uint64_t vaddr = frame->pc - load->bias, inside = vaddr - frame->is_return_address;

	if (code_cfa(module->survey->code, inside).reg != CFA_UNKNOWN) {
		if (regs_columns.needs_rules)
			frame_rules_find(module->image->cfi, inside, rule);
		return regs_columns.needs_rules;
	}
	if (!wants_debug || !module->debug || !debug_find_rule(module->debug, inside, rule))
		*rule = bare_frames_rule(module->survey->code,
					 routine ? module_range(routine)->vaddr : 0, vaddr,
					 frame->is_return_address);
	return true;
}

static GArray *unwind_from(const struct thread *thread, const struct regs *regs, bool is_at_entry,
			   unsigned max_frames)
{
	struct space *space = thread->domain->space;

	if (!space->unwinder)
		space->unwinder =
			unwind_new(space->memory, find_unwind_entry, find_rule, thread->domain);
	return unwind_stack(space->unwinder, thread->task.tid, regs, is_at_entry, max_frames);
}

static GArray *unwind(const struct thread *thread, unsigned max_frames)
{
	struct regs regs = { 0 };

	regs_read(thread->task.tid, &regs);
	return unwind_from(thread, &regs, false, max_frames);
}

static bool is_past_entry(const struct plan *plan, const struct routine *routine, uint64_t vaddr)
{
	const struct moved *moved = plan_find_moved(plan, vaddr);

	return vaddr != module_range(routine)->vaddr &&
	       !(moved && moved->sites & SITE_BIT(SITE_ENTRY));
}

void stacks_prepare(const struct catalog *catalog)
{
	for (guint i = 0; catalog_wants(catalog).stacks && i < catalog->modules->len; i++) {
		const struct module *module = catalog->modules->pdata[i];

		if (module->debug)
			debug_exists(module->debug);
	}
}

void stacks_open_frames(struct thread *thread)
{
	const struct layout *layout = thread->domain->space->layout;
	g_autoptr(GArray) frames = unwind(thread, MAX_OPEN_FRAMES);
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

void stacks_abandon_frames(struct thread *thread)
{
	const struct space *space = thread->domain->space;
	struct regs regs;

	if (!thread->pairing.stack->len || !regs_read(thread->task.tid, &regs))
		return;
	regs_set_pc(&regs, position_of(space, regs_pc(&regs)).addr);
	g_autoptr(GArray) frames = unwind_from(thread, &regs, false, MAX_OPEN_FRAMES);

	for (guint i = 1; i < frames->len; i++) {
		const struct unwound *caller = &g_array_index(frames, struct unwound, i);
		const struct routine *routine = routine_of(space->layout, caller - 1, NULL);

		if (routine && module_range(routine)->is_retired)
			pairing_abandon(&thread->pairing, regs_entry_sp(caller->sp));
	}
	pairing_stamp(&thread->pairing, clock_now(&thread->session->clock));
}

static const char *readable(struct catalog *catalog, const char *symbol)
{
	g_autofree char *name = demangle_name(symbol, false);

	return name ? g_string_chunk_insert_const(catalog->strings, name) : symbol;
}

static void describe(struct thread *thread, const struct unwound *unwound, GArray *stack)
{
	const struct layout *layout = thread->domain->space->layout;
	struct wants wants = catalog_wants(layout->catalog);
	struct load *load;
	struct routine *routine = routine_of(layout, unwound, &load);
	const char *name = routine ? catalog_function(layout->catalog, routine)->name : "??";
	struct stack_frame frame = { unwound->is_signal_return ? "<signal handler called>" : name,
				     .module = load ? load->module->name : "??" };

	if (!load || layout_is_generated(load))
		jit_describe(thread, unwound->pc - unwound->is_return_address, &frame);
	if (!load || !load->module->debug || unwound->is_signal_return ||
	    !(wants.stacks || wants.lines)) {
		g_array_append_val(stack, frame);
		return;
	}
	g_autoptr(GArray) places =
		debug_locate(load->module->debug, routine ? module_range(routine)->vaddr : 0,
			     unwound->pc - unwound->is_return_address - load->bias);

	for (guint i = 0; i < places->len; i++) {
		const struct source_place *place = &g_array_index(places, struct source_place, i);

		frame = (struct stack_frame){ place->inlined
						      ? readable(layout->catalog, place->inlined)
						      : name,
					      frame.module, place->line ? place->file : NULL,
					      place->line, .is_inlined = place->inlined };
		g_array_append_val(stack, frame);
	}
}

static GArray *describe_all(struct thread *thread, const GArray *frames, guint first)
{
	GArray *stack = g_array_new(false, false, sizeof(struct stack_frame));

	for (guint i = first; i < frames->len; i++)
		describe(thread, &g_array_index(frames, struct unwound, i), stack);
	return stack;
}

GArray *stacks_describe(struct thread *thread)
{
	g_autoptr(GArray) frames = unwind(thread, MAX_SHOWN_FRAMES);

	return describe_all(thread, frames, 0);
}

GArray *stacks_of_call(struct thread *thread, unsigned max_frames, bool *is_cut)
{
	struct regs regs = *thread->regs_at_site;

	regs_set_pc(&regs, position_of(thread->domain->space, regs_pc(&regs)).addr);
	g_autoptr(GArray) frames = unwind_from(thread, &regs, true, max_frames + 2);

	*is_cut = frames->len > max_frames + 1;
	g_array_set_size(frames, frames->len - *is_cut);
	return describe_all(thread, frames, 1);
}
