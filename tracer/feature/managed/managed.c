/*
 * --runtime: notices the runtime when a process loads it, and traces its methods. With no --runtime
 * it still names the frames that a perf map lists.
 */
#include <sys/syscall.h>

#include "tracer/events/site_values.h"
#include "tracer/feature/managed/arrival.h"
#include "tracer/feature/managed/frames.h"
#include "tracer/feature/managed/map_stream.h"
#include "tracer/feature/managed/runtime_probes.h"
#include "tracer/image/convention.h"
#include "tracer/runtime/settings.h"

static struct methods *methods_of(struct managed *managed, struct address_space *space)
{
	struct managed_space *state = managed_space_of(&managed->feature, space);

	return state->methods = state->methods ?: methods_new(managed->runtime, &managed->names);
}

/* Precompiled methods are in no ELF file. The check of the settings says that they are missed. */
static bool claim_file(struct feature *feature, const char *path)
{
	return ((struct managed *)feature)->runtime && g_str_has_suffix(path, ".dll");
}

static void classify_module(struct feature *feature, struct module *module)
{
	struct managed *managed = (struct managed *)feature;
	const struct runtime *runtime = managed->runtime;
	bool is_sampled = managed->options->sample_hz;

	if (!runtime || module->image->code.is_generated ||
	    !runtime->is_its_module(module->image, module->name))
		return;
	uint64_t runner =
		runtime->find_runner ? runtime->find_runner(module->image, is_sampled) : 0;

	g_hash_table_insert(managed->modules, module, runner ? module_find(module, runner) : NULL);
	if (is_sampled && runtime->find_runner && !runner) {
		omissions_add(managed->catalog->omissions, "%s", runtime->no_runner);
		return;
	}
	module->must_be_named = true;
	if (module->role == ROLE_PROGRAM && !runtime->shows_its_calls)
		module->role = ROLE_RUNTIME;
}

static void on_module(struct feature *feature, struct module *module)
{
	struct managed *managed = (struct managed *)feature;
	struct routine *runner = g_hash_table_lookup(managed->modules, module);

	if (runner) {
		const char *gap = managed->runtime->find_gap(module->image);

		if (gap)
			omissions_add(managed->catalog->omissions, "%s", gap);
		runner->runs_methods = runner->is_hooked = true;
		runner->match = (struct match){ .level = MATCH_NAMED };
	} else if (g_hash_table_contains(managed->modules, module) &&
		   !managed->options->sample_hz &&
		   !settings_find_refused(managed->runtime->settings, module->image)) {
		managed->has_met_probes |= !!managed->runtime->read_name;
		runtime_probes_add(managed->catalog, module, managed->runtime, feature);
	}
}

static void adjust_plan(struct feature *feature G_GNUC_UNUSED, struct routine *routine,
			struct plan_request *request)
{
	if (routine->runs_methods && !request->only_counts)
		request->capture.at_return |= insn_register_bit(convention.result);
}

static bool read_register(const struct thread *thread, uint64_t sp, unsigned number, uint64_t *word)
{
	struct value_source source =
		site_values_of(thread, pairing_level(&thread->stream.pairing, sp));

	return value_source_word(&source, number, word);
}

/* A runner gives no result if an exception has ended its method. */
static void on_site(struct feature *feature, struct thread *thread, const struct site_hit *hit)
{
	uint64_t result;

	if (hit->routine->runs_methods && hit->kind == SITE_ENTRY &&
	    managed_space_of(feature, thread->space)->has_met_stub &&
	    loaded_modules_find(thread->space->injected->modules, hit->value))
		((struct managed *)feature)->has_nameless_calls = true;
	if (hit->routine->runs_methods && hit->kind == SITE_RETURN &&
	    read_register(thread, hit->sp, convention.result, &result) && !result)
		pairing_end_unwound(&thread->stream.pairing, hit->sp, NULL);
}

static void follow_compiler(struct jit_entry_traps *traps, const struct thread *thread,
			    const struct runtime_probe *probe, uint64_t sp)
{
	bool is_start = probe->kind == RUNTIME_PROBE_COMPILING;
	uint64_t word;

	if (!traps || thread->run->catalog->probe_mode == PROBES_JUMP ||
	    !read_register(thread, sp,
			   is_start ? convention.arguments[probe->argument] : convention.result,
			   &word))
		return;
	if (is_start)
		jit_entry_traps_expect(traps, sp, word);
	else if (!(uint32_t)word)
		jit_entry_traps_set(traps, thread->tid, sp);
}

static void on_marker(struct feature *feature, struct thread *thread, const struct marker *marker,
		      uint64_t sp)
{
	struct managed *managed = (struct managed *)feature;
	const struct runtime_probe *probe = marker->meanings[feature->slot];
	enum runtime_probe_kind kind = probe->kind;
	struct managed_thread *state = FEATURE_STATE(feature, thread, struct managed_thread);
	uint64_t subject = state->subject;

	state->subject = 0;
	pairing_settle(&thread->stream.pairing,
		       kind == RUNTIME_PROBE_UNWOUND ? HOW_UNWIND : HOW_RETURN);
	if (kind == RUNTIME_PROBE_ENTER || kind == RUNTIME_PROBE_LEAVE)
		methods_pair(methods_of(managed, thread->space), thread, marker, sp, subject,
			     kind == RUNTIME_PROBE_ENTER);
	else if (kind == RUNTIME_PROBE_SUBJECT)
		read_register(thread, sp, convention.arguments[probe->argument], &state->subject);
	else if (kind == RUNTIME_PROBE_NAMES_EXPIRE)
		methods_forget_names(methods_of(managed, thread->space), thread);
	else if (kind == RUNTIME_PROBE_COMPILING || kind == RUNTIME_PROBE_COMPILED)
		follow_compiler(managed_space_of(feature, thread->space)->traps, thread, probe, sp);
}

static void after_syscall(struct feature *feature, struct thread *thread, long number)
{
	const struct managed_space *state = managed_space_of(feature, thread->space);

	if (number == SYS_write && state->traps && !jit_on_write(state->jit, thread->tid))
		((struct managed *)feature)->may_have_missed_calls = true;
}

static bool claim_breakpoint(struct feature *feature, struct thread *thread, uint64_t addr)
{
	struct jit_entry_traps *traps = managed_space_of(feature, thread->space)->traps;

	return traps && jit_entry_traps_claim(traps, thread->tid, addr);
}

static void before_patching(struct feature *feature, struct address_space *space)
{
	if (managed_space_of(feature, space)->traps)
		jit_entry_traps_before_patching(managed_space_of(feature, space)->traps);
}

static void count(struct feature *feature, struct stats *stats)
{
	struct catalog *catalog = ((struct managed *)feature)->catalog;

	stats->functions += ((struct managed *)feature)->names.traced_count;
	for (guint i = 0; i < catalog->markers->len; i++) {
		const struct marker *marker = catalog->markers->pdata[i];
		const struct runtime_probe *probe = marker->meanings[feature->slot];

		if (probe && !marker->is_planted)
			omissions_add(catalog->omissions, "%s has no room for a probe, so %s",
				      marker->module->name,
				      probe->otherwise ?: "methods may be missing or wrong");
	}
}

static void report(struct feature *feature, struct run *run)
{
	const struct managed *managed = (struct managed *)feature;
	struct omissions *omissions = run->catalog->omissions;

	if (!managed->runtime)
		return;
	if (!managed->has_met_runtime)
		omissions_add(omissions, "no traced process ran the %s runtime",
			      managed->runtime->name);
	if (managed->may_have_missed_calls)
		omissions_add(
			omissions,
			"a thread that called a method just as another compiled it may have been missed");
	run->stats.partial += managed->has_nameless_calls;
	if (managed->has_nameless_calls)
		omissions_add(
			omissions,
			"some methods may be missing, since the program turned off their stubs or closed its perf map");
	if (managed->options->arguments)
		omissions_add(omissions, "the arguments of managed methods are not shown");
	if (managed->options->stacks && managed->has_met_probes)
		omissions_add(omissions, "only native calls have stacks");
}

static void free_managed(struct feature *feature)
{
	g_hash_table_unref(((struct managed *)feature)->modules);
	method_names_clear(&((struct managed *)feature)->names);
	g_free(feature);
}

feature_adder managed_feature_add;

bool managed_feature_add(struct catalog *catalog, const struct feature_options *options,
			 GError **error G_GNUC_UNUSED)
{
	struct managed *managed = g_new(struct managed, 1);

	*managed = (struct managed){
		.feature = { .free = free_managed,
			     .claim_file = claim_file,
			     .classify_module = classify_module,
			     .on_module = on_module,
			     .count = count,
			     .on_marker = on_marker,
			     .on_site = on_site,
			     .after_syscall = after_syscall,
			     .claim_breakpoint = claim_breakpoint,
			     .before_patching = before_patching,
			     .report = report },
		.catalog = catalog,
		.options = options,
		.runtime = options->runtime,
		.modules = g_hash_table_new(NULL, NULL),
	};
	method_names_init(&managed->names, catalog);
	frames_plug_in(&managed->feature);
	arrival_plug_in(&managed->feature);
	if (options->runtime && options->runtime->find_runner && !options->is_attached) {
		map_stream_plug_in(&managed->feature);
		catalog->needs.watches |= WATCH_CLOSE;
	}
	if (options->runtime && !options->sample_hz) {
		managed->feature.adjust_plan = adjust_plan;
		/* A stop before an exec lets methods' names be read while they still exist. */
		catalog->needs.watches |= options->runtime->is_compiled ? WATCH_WRITE : WATCH_EXEC;
		catalog->needs.register_values = true;
	}
	features_add(&catalog->features, &managed->feature);
	return true;
}
