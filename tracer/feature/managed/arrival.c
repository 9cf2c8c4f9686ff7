#include "tracer/feature/managed/arrival.h"

#include "tracer/runtime/settings.h"
#include "tracer/state/requests.h"
#include "tracer/target/proc/proc.h"

#define UNSEEN "its methods cannot be seen"

static bool has_argument(int tid, const char *end)
{
	g_auto(GStrv) arguments = proc_strings(tid, "cmdline");

	for (char **argument = arguments; *argument; argument++)
		if (argument > arguments && g_str_has_suffix(*argument, end))
			return true;
	return false;
}

/* Appends a sentence for each thing that is ruled out. False, with only one, if that is every
 * method. */
static bool check(const struct managed *managed, struct thread *thread, const struct module *module,
		  GPtrArray *sentences)
{
	const struct runtime *runtime = managed->runtime;
	struct address_space *space = thread->space;
	const struct setting *settings = runtime_settings(runtime, managed->options->sample_hz);
	const struct setting *refused = settings_find_refused(settings, module->image);
	struct code_map *map = managed_map_of(&managed->feature, space);

	/* The runtime has only just been mapped, so it is yet to read its flags. */
	if (refused && !managed->options->is_attached)
		settings_withdraw(settings, thread->tid, space->injected->memory);
	if (refused && (refused->is_required || !managed->options->is_attached)) {
		g_ptr_array_add(sentences,
				g_strdup_printf(UNSEEN ", since its %s was built without %s%s",
						module->name, refused->value,
						managed->options->is_attached
							? ""
							: "; it runs with no flag of ctrace's"));
		return false;
	}
	if (!managed_space_of(&managed->feature, space)->has_runner)
		return settings_check(settings, thread->tid, sentences);
	map->is_expected = true;
	if (!managed->options->is_attached)
		request_watch_descriptor(space, WATCH_ANY_FD);
	code_map_read(map, thread->tid);
	if (map->fd < 0 && space->attached_pid)
		g_ptr_array_add(sentences,
				g_strdup_printf(UNSEEN "; restart it with %s", runtime->no_map));
	return !sentences->len;
}

static void on_modules_changed(struct feature *feature, struct thread *thread)
{
	struct managed *managed = (struct managed *)feature;
	const struct runtime *runtime = managed->runtime;
	struct address_space *space = thread->space;
	struct managed_space *state = managed_space_of(feature, space);
	const struct loaded_module *loaded =
		state->program ? NULL : managed_find_runtime(managed, space->injected->modules);
	bool is_sampled = managed->options->sample_hz;

	if (!loaded)
		return;
	const struct module *module = loaded->module;
	g_autoptr(GPtrArray) sentences = g_ptr_array_new_with_free_func(g_free);

	managed->has_met_runtime = true;
	state->program = g_strdup(thread->process->program ?: module->name);
	state->has_runner = g_hash_table_lookup(managed->modules, module);
	state->owns_map = !managed->options->is_attached &&
			  settings_would_write_map(runtime_settings(runtime, is_sampled)) &&
			  !has_argument(thread->tid, runtime->map_argument);
	bool is_usable = check(managed, thread, module, sentences);

	if (!is_usable && space->attached_pid) {
		request_give_up(space, sentences->pdata[0]);
		return;
	}
	space->run->stats.partial += !is_usable;
	for (guint i = 0; i < sentences->len; i++)
		omissions_add(managed->catalog->omissions, "%s: %s", state->program,
			      (const char *)sentences->pdata[i]);
	if (is_usable && runtime->is_compiled && !is_sampled) {
		state->traps = jit_entry_traps_new(space);
		state->jit = jit_new(space, runtime, state->traps, managed_map_of(feature, space));
		jit_follow(state->jit, thread->tid);
	}
}

static void on_fork(struct feature *feature, struct address_space *parent,
		    struct address_space *child)
{
	const struct managed_space *from = managed_space_of(feature, parent);
	struct managed_space *to = managed_space_of(feature, child);

	to->program = g_strdup(from->program);
	to->has_runner = from->has_runner;
	to->owns_map = from->owns_map;
	to->stream_slot = from->stream_slot;
	if (from->has_runner)
		request_watch_descriptor(child, WATCH_ANY_FD);
	if (!from->map || from->jit)
		return;
	to->map = code_map_new(from->map);
	to->map->is_expected = from->map->is_expected;
}

/* Its files cannot be found once it has gone. */
static void on_thread_end(struct feature *feature, struct thread *thread)
{
	const struct managed_space *state = managed_space_of(feature, thread->space);
	bool is_last = thread->space->threads->len == 1;

	if (!state->jit && state->map && (state->map->has_missed || (is_last && state->program)))
		code_map_read_last(state->map, thread->tid);
}

static void on_space_end(struct feature *feature, struct address_space *space)
{
	struct managed *managed = (struct managed *)feature;
	const struct managed_space *state = managed_space_of(feature, space);
	bool has_map = state->map && state->map->fd >= 0;

	if (state->has_runner && !has_map && !space->is_forked &&
	    !address_space_is_leaving(space)) {
		space->run->stats.partial++;
		omissions_add(managed->catalog->omissions, "%s: " UNSEEN "; restart it with %s",
			      state->program, managed->runtime->no_map);
	}
	/* A process that runs on may be attached to again. */
	if (has_map && state->owns_map && !address_space_is_leaving(space))
		code_map_remove_file(state->map);
	methods_free(state->methods);
	jit_free(state->jit);
	jit_entry_traps_free(state->traps);
	code_map_release(state->map);
	g_free(state->program);
}

void arrival_plug_in(struct feature *feature)
{
	feature->on_modules_changed = on_modules_changed;
	feature->on_fork = on_fork;
	feature->on_thread_end = on_thread_end;
	feature->on_space_end = on_space_end;
}
