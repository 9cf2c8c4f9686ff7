#include "tracer/stack/stack_names.h"

#include "tracer/catalog/functions.h"
#include "tracer/stack/stack_walk.h"

enum {
	MAX_SHOWN_FRAMES = 64
};

static void describe(struct thread *thread, const struct unwound *unwound, GArray *stack)
{
	const struct loaded_modules *modules = thread->space->injected->modules;
	const struct needs *needs = &modules->catalog->needs;
	struct loaded_module *loaded;
	struct routine *routine = stack_walk_routine(modules, unwound, &loaded);
	const char *name = routine ? functions_of(modules->catalog, routine)->name : "??";
	struct stack_frame frame = { unwound->is_signal_return ? "<signal handler called>" : name,
				     .module = loaded ? loaded->module->name : "??" };

	if (!loaded || loaded_modules_is_generated(loaded))
		FEATURES_CALL(thread->run->features, name_code, thread->space,
			      unwound->pc - unwound->is_return_address, &frame);
	if (!loaded || !loaded->module->debug || unwound->is_signal_return ||
	    !(needs->full_stacks || needs->source_lines)) {
		g_array_append_val(stack, frame);
		return;
	}
	g_autoptr(GArray) places =
		debug_locate(loaded->module->debug, routine ? module_range(routine)->vaddr : 0,
			     unwound->pc - unwound->is_return_address - loaded->bias);

	for (guint i = 0; i < places->len; i++) {
		const struct source_place *place = &g_array_index(places, struct source_place, i);

		frame = (struct stack_frame){
			place->inlined
				? functions_inlined(modules->catalog, loaded->module, place)->name
				: name,
			frame.module, place->line ? place->file : NULL, place->line,
			.is_inlined = place->inlined
		};
		g_array_append_val(stack, frame);
	}
}

GArray *stack_names_of_frames(struct thread *thread, const GArray *frames, guint first)
{
	GArray *stack = g_array_new(false, false, sizeof(struct stack_frame));

	for (guint i = first; i < frames->len; i++)
		describe(thread, &g_array_index(frames, struct unwound, i), stack);
	return stack;
}

GArray *stack_names_of_thread(struct thread *thread)
{
	g_autoptr(GArray) frames = stack_walk(thread, MAX_SHOWN_FRAMES);

	return stack_names_of_frames(thread, frames, 0);
}

GArray *stack_names_of_frame(struct thread *thread, const struct unwound *frame)
{
	GArray *stack = g_array_new(false, false, sizeof(struct stack_frame));

	describe(thread, frame, stack);
	return stack;
}
