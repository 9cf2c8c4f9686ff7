#include "tracer/stack/stack_walk.h"

#include "tracer/image/bare_frames.h"
#include "tracer/image/frame_rules.h"
#include "tracer/image/unwind_tables.h"

static uint64_t find_unwind_entry(const void *space, uint64_t pc)
{
	const struct loaded_module *loaded =
		loaded_modules_find(((const struct address_space *)space)->injected->modules, pc);
	uint64_t vaddr = loaded ? unwind_tables_find(loaded->module->image, pc - loaded->bias) : 0;

	return vaddr ? vaddr + loaded->bias : 0;
}

struct routine *stack_walk_routine(const struct loaded_modules *modules,
				   const struct unwound *frame, struct loaded_module **loaded)
{
	return loaded_modules_find_routine(modules, frame->pc - frame->is_return_address, loaded);
}

static bool find_rule(const void *context, const struct unwound *frame, struct frame_rule *rule)
{
	struct address_space *space = (struct address_space *)context;
	const struct loaded_modules *modules = space->injected->modules;
	struct loaded_module *loaded;
	const struct routine *routine = stack_walk_routine(modules, frame, &loaded);
	const struct frame_rule *generated =
		!loaded || loaded_modules_is_generated(loaded)
			? FEATURES_FIND(space->run->features, find_code, space,
					frame->pc - frame->is_return_address)
			: NULL;

	if (generated) {
		*rule = *generated;
		return true;
	}
	/* Reading debug information is slow, and an attach must not wait for it unless asked to. */
	bool wants_debug = modules->catalog->needs.full_stacks;

	*rule = (struct frame_rule){ 0 };
	if (!loaded || !(wants_debug || regs_columns.needs_rules))
		return regs_columns.needs_rules;
	const struct module *module = loaded->module;
	uint64_t vaddr = frame->pc - loaded->bias, inside = vaddr - frame->is_return_address;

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

struct frame_rule stack_walk_rule(const struct module *module, uint64_t vaddr,
				  bool is_return_address)
{
	uint64_t inside = vaddr - is_return_address;
	const struct routine *routine = module_find(module, inside);
	struct frame_rule rule;

	if (frame_rules_find(module->image->cfi, inside, &rule) ||
	    (module->debug && debug_find_rule(module->debug, inside, &rule)))
		return rule;
	/* Code in no function is the PLT, which has no frame. */
	return bare_frames_rule(module->survey->code,
				routine ? module_range(routine)->vaddr : vaddr, vaddr,
				is_return_address);
}

static struct unwinder *unwinder_of(struct address_space *space)
{
	struct injected *injected = space->injected;

	if (!injected->unwinder)
		injected->unwinder =
			unwind_new(injected->memory, find_unwind_entry, find_rule, space);
	return injected->unwinder;
}

GArray *stack_walk_copy(const struct thread *thread, const struct regs *regs, GBytes *stack,
			bool is_at_entry, unsigned max_frames)
{
	return unwind_stack(unwinder_of(thread->space), thread->tid, regs, stack, is_at_entry,
			    max_frames);
}

GArray *stack_walk_from(const struct thread *thread, const struct regs *regs, bool is_at_entry,
			unsigned max_frames)
{
	return stack_walk_copy(thread, regs, NULL, is_at_entry, max_frames);
}

GArray *stack_walk_snapshot(const struct thread *thread, unsigned max_frames)
{
	const struct snapshot *snapshot = thread->stop.snapshot;

	return unwind_stack(unwinder_of(thread->space), thread->tid, &snapshot->regs,
			    snapshot->stack, false, max_frames);
}

GArray *stack_walk(const struct thread *thread, unsigned max_frames)
{
	struct regs regs = { 0 };

	regs_read(thread->tid, &regs);
	return stack_walk_from(thread, &regs, false, max_frames);
}

void stack_walk_prepare(const struct catalog *catalog)
{
	for (guint i = 0; catalog->needs.full_stacks && i < catalog->modules->len; i++) {
		const struct module *module = catalog->modules->pdata[i];

		if (module->debug)
			debug_exists(module->debug);
	}
}
