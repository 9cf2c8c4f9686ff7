#include "tracer/feature/managed/frames.h"

#include "tracer/image/bare_frames.h"
#include "tracer/runtime/runtimes.h"
#include "tracer/target/proc/memory.h"

static struct perf_entry *find_entry(struct feature *feature, struct address_space *space,
				     uint64_t pc)
{
	return code_map_find(managed_map_of(feature, space),
			     ((const struct thread *)space->threads->pdata[0])->tid, pc);
}

/* Returns the runtime whose label it is, or NULL if the label has to serve as it stands. */
static const struct runtime *read_label(const struct managed *managed, const char *label,
					struct method_name *name)
{
	const struct runtime *runtime = managed->runtime;

	for (const struct runtime *const *at = runtimes_table; *at; at++)
		if ((*at)->label_prefix && g_str_has_prefix(label, (*at)->label_prefix))
			runtime = *at;
	*name = (struct method_name){ 0 };
	if (runtime)
		runtime->parse_label(label, name);
	if (name->function)
		return runtime;
	*name = (struct method_name){ g_strdup(label), .module = g_strdup("jit") };
	return NULL;
}

static const struct frame_rule *find_code(struct feature *feature, struct address_space *space,
					  uint64_t pc)
{
	struct perf_entry *entry = find_entry(feature, space, pc);
	struct code_map *map = managed_map_of(feature, space);
	uint64_t first_word = 0;

	if (!entry || entry->rule)
		return entry ? entry->rule : NULL;
	/* Code that has been unmapped since it ran is taken to be like the rest. */
	if (memory_read(space->injected->memory, entry->addr, &first_word, sizeof(first_word)) ||
	    !map->last_rule)
		map->last_rule = bare_frames_of_generated(first_word);
	return entry->rule = map->last_rule;
}

static void name_code(struct feature *feature, struct address_space *space, uint64_t pc,
		      struct stack_frame *frame)
{
	struct managed *managed = (struct managed *)feature;
	struct jit *jit = managed_space_of(feature, space)->jit;
	const struct perf_entry *entry = find_entry(feature, space, pc);
	struct method_name name;

	if (!entry)
		return;
	if (read_label(managed, entry->label, &name) && jit)
		jit_find_offset(jit, entry, pc, frame);
	frame->function = g_string_chunk_insert_const(managed->catalog->strings, name.function);
	frame->module = method_names_module(&managed->names, &name);
	method_name_clear(&name);
}

static const struct function *find_method(struct feature *feature, struct address_space *space,
					  uint64_t pc)
{
	struct managed *managed = (struct managed *)feature;
	struct perf_entry *entry = find_entry(feature, space, pc);
	struct managed_space *state = managed_space_of(feature, space);
	struct method_name name;

	state->has_met_stub |= entry && state->has_runner;
	managed->has_nameless_calls |=
		!entry && state->has_met_stub && !managed->options->sample_hz;
	if (!entry || entry->is_judged)
		return entry ? entry->function : NULL;
	const struct runtime *runtime = read_label(managed, entry->label, &name);
	bool has_stub = runtime && state->has_runner;
	struct function *function =
		method_names_function(&managed->names, runtime, &name, has_stub);

	if (function)
		function->has_stub = has_stub;
	method_name_clear(&name);
	entry->is_judged = true;
	return entry->function = function;
}

void frames_plug_in(struct feature *feature)
{
	feature->find_code = find_code;
	feature->name_code = name_code;
	feature->find_method = find_method;
}
