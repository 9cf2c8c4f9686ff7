/* --syscalls and -e 'syscall:...': shows each system call as a call of a function of the kernel's.
 */
#include <sys/syscall.h>

#include "tracer/base/error.h"
#include "tracer/catalog/functions.h"
#include "tracer/events/site_values.h"
#include "tracer/feature/options.h"
#include "tracer/feature/syscalls/locks.h"
#include "tracer/feature/syscalls/spelling.h"
#include "tracer/query/fitting.h"
#include "tracer/syscall/effects.h"
#include "tracer/syscall/reads.h"
#include "tracer/syscall/table.h"
#include "tracer/trace/listing.h"

#define PREFIX "syscall:"
#define MODULE "kernel"

struct syscalls {
	struct feature feature;
	struct catalog *catalog;
	const struct feature_options *options;
	struct match matches[TABLE_CALLS + 1]; /* the last is for every higher number */
	const struct function *functions[TABLE_CALLS + 1];
	uint32_t recipes[TABLE_CALLS + 1];
	uint32_t recipe; /* chooses among those */
	struct speller *speller; /* NULL if they are only counted and timed */
	struct locks *locks; /* NULL unless waits for those are marked */
	GString *detail;
	bool has_seen_handler;
};

struct calling_thread {
	struct spelling_state spelling;
	struct taking taking;
};

static struct calling_thread *state_of(const struct feature *feature, struct thread *thread)
{
	return FEATURE_STATE(feature, thread, struct calling_thread);
}

static char *name_of(unsigned place)
{
	return g_strconcat(PREFIX, table_row(place)->name ?: "unknown", NULL);
}

/* NULL if it is not selected. */
static const struct function *function_of(struct syscalls *syscalls, uint64_t number)
{
	unsigned place = MIN(number, TABLE_CALLS);
	const struct match *match = &syscalls->matches[place];

	if (!syscalls->functions[place] && match->level) {
		g_autofree char *name = name_of(place);
		struct function *function =
			functions_named_only(syscalls->catalog, name, MODULE, match->is_focus);

		function->is_syscall = true;
		syscalls->functions[place] = function;
	}
	return syscalls->functions[place];
}

static void enter(struct syscalls *syscalls, struct thread *thread, struct syscall call,
		  uint64_t sp, bool was_open)
{
	const struct function *function = function_of(syscalls, call.number);
	GString *detail = function ? g_string_truncate(syscalls->detail, 0) : NULL;

	if (syscalls->speller)
		spelling_enter(syscalls->speller, &state_of(&syscalls->feature, thread)->spelling,
			       thread, call, sp, detail);
	if (!function)
		return;
	if (syscalls->locks && call.number == SYS_futex)
		locks_mark(&state_of(&syscalls->feature, thread)->taking, thread, &call, sp,
			   detail);
	pairing_enter_syscall(&thread->stream.pairing, function, sp,
			      detail->len ? detail->str : NULL, was_open);
}

static void on_syscall(struct feature *feature, struct thread *thread, uint64_t number, uint64_t sp)
{
	struct syscalls *syscalls = (struct syscalls *)feature;
	struct value_source source =
		site_values_of(thread, pairing_level(&thread->stream.pairing, sp));
	struct syscall call = { .number = number };

	for (unsigned i = 0; i < SYSCALL_ARGS && syscalls->speller; i++)
		value_source_word(&source, insn_abi.syscall_arguments[i], &call.args[i]);
	enter(syscalls, thread, call, sp, false);
}

static void on_open_syscall(struct feature *feature, struct thread *thread, uint64_t number,
			    const struct regs *regs)
{
	struct syscall call = { .number = number };

	for (unsigned i = 0; i < SYSCALL_ARGS; i++)
		call.args[i] = regs_syscall_arg(regs, i);
	if (((struct syscalls *)feature)->locks && number == SYS_futex)
		locks_find_open(((struct syscalls *)feature)->locks,
				&state_of(feature, thread)->taking, thread);
	enter((struct syscalls *)feature, thread, call, regs_sp(regs), true);
}

static void on_result(struct feature *feature, struct thread *thread, int64_t result, uint64_t sp)
{
	struct syscalls *syscalls = (struct syscalls *)feature;
	const struct frame *top = stack_top(thread->stream.pairing.stack);
	GString *detail = syscalls->speller && top ? g_string_truncate(syscalls->detail, 0) : NULL;

	if (syscalls->speller)
		spelling_leave(syscalls->speller, &state_of(feature, thread)->spelling, thread,
			       result, sp, detail);
	pairing_leave_syscall(&thread->stream.pairing, sp, detail ? detail->str : NULL);
}

static void on_modules_changed(struct feature *feature, struct thread *thread)
{
	if (thread->space->phase == PHASE_STARTING)
		spelling_start_process(((struct syscalls *)feature)->speller, thread, true);
}

static void on_pause(struct feature *feature, struct thread *thread, const struct regs *regs)
{
	struct syscalls *syscalls = (struct syscalls *)feature;

	/* The child of a vfork has descriptors of its own, though no memory. */
	if (syscalls->speller && thread->stop.state == THREAD_NEW && thread->space->has_traced)
		spelling_start_process(syscalls->speller, thread, false);
	syscalls->has_seen_handler |=
		thread->stop.interrupted_sp && thread->stop.interrupted_sp != regs_sp(regs);
}

static void on_thread_end(struct feature *feature, struct thread *thread)
{
	spelling_end_thread(((struct syscalls *)feature)->speller,
			    &state_of(feature, thread)->spelling, thread);
}

static void on_module(struct feature *feature, struct module *module)
{
	locks_on_module(((struct syscalls *)feature)->locks, module);
}

static void adjust_plan(struct feature *feature, struct routine *routine,
			struct plan_request *request)
{
	const struct syscalls *syscalls = (struct syscalls *)feature;

	request->call_recipe = syscalls->recipe;
	request->result_recipe = RECIPE_RESULT;
	if (syscalls->locks)
		locks_adjust_plan(syscalls->locks, routine, request);
}

static void on_site(struct feature *feature, struct thread *thread, const struct site_hit *hit)
{
	locks_on_site(((struct syscalls *)feature)->locks, &state_of(feature, thread)->taking,
		      thread, hit);
}

static bool misses_syscalls(const struct routine *routine)
{
	for (int coverage = COVER_CALLS; coverage >= COVER_HIDDEN; coverage--) {
		const struct plan *plan = routine->plans[false][coverage];

		if (plan && !plan->refusal)
			return plan->missed_syscalls;
	}
	const struct plan *refused = routine->plans[false][COVER_HIDDEN];

	return refused && refused->refusal != REFUSE_SIGNAL_RETURN &&
	       module_range(routine)->has_hidden_sites;
}

static void count(struct feature *feature, struct stats *stats)
{
	struct syscalls *syscalls = (struct syscalls *)feature;
	struct catalog *catalog = syscalls->catalog;
	struct routine *first = NULL;
	unsigned missing = 0;

	for (unsigned i = 0; i < TABLE_CALLS; i++)
		stats->functions += syscalls->matches[i].level && table_row(i)->is_known;
	for (guint i = 0; i < catalog->routines->len; i++)
		if (misses_syscalls(catalog->routines->pdata[i]) && !missing++)
			first = catalog->routines->pdata[i];
	g_autofree char *others = missing > 1 ? g_strdup_printf(" and %u more", missing - 1) : NULL;

	if (first)
		omissions_add(
			catalog->omissions,
			"a system call in %s%s has no room for its probes, so it may be missing, or lack its result and time",
			functions_of(catalog, first)->name, others ?: "");
	if (syscalls->has_seen_handler && syscalls->matches[SYS_rt_sigreturn].level)
		omissions_add(catalog->omissions,
			      "rt_sigreturn, which ends a signal handler, is not shown");
}

static void list(struct feature *feature, GArray *listings)
{
	for (unsigned i = 0; i < TABLE_CALLS; i++) {
		struct listing listing = { table_row(i)->is_known
						   ? function_of((struct syscalls *)feature, i)
						   : NULL,
					   .probe = PROBE_JUMP };

		if (listing.function)
			g_array_append_val(listings, listing);
	}
}

static void list_names(struct feature *feature G_GNUC_UNUSED, GPtrArray *names)
{
	for (unsigned i = 0; i < TABLE_CALLS; i++)
		if (table_row(i)->is_known)
			g_ptr_array_add(names, name_of(i));
}

static void report(struct feature *feature, struct run *run)
{
	const struct syscalls *syscalls = (struct syscalls *)feature;

	if (!syscalls->options->syscalls && !locks_are_known(syscalls->locks))
		omissions_add(
			run->catalog->omissions,
			"no symbol shows a function that takes a lock, so no wait for one could be seen");
}

static void free_syscalls(struct feature *feature)
{
	struct syscalls *syscalls = (struct syscalls *)feature;

	spelling_free(syscalls->speller);
	locks_free(syscalls->locks);
	g_string_free(syscalls->detail, true);
	g_free(syscalls);
}

static void select_call(struct syscalls *syscalls, unsigned place)
{
	const struct feature_options *options = syscalls->options;
	g_autofree char *name = name_of(place);
	struct candidate candidate = { .module = MODULE,
				       .is_included = options->syscalls ||
						      (options->locks && place == SYS_futex),
				       .prefix = PREFIX,
				       .spellings = &(struct spelling){ name, NULL },
				       .spelling_count = 1 };

	syscalls->matches[place] = selection_judge(syscalls->catalog->selection, &candidate);
	if (options->query->kinds && syscalls->matches[place].level && table_row(place)->is_known)
		fitting_row(options->query, function_of(syscalls, place), table_row(place), false);
	GArray *recipe = recipe_new();

	/* Descriptors get their names from calls that may not be shown. */
	if (syscalls->matches[place].level || effects_need_memory(place))
		reads_plan(recipe, syscalls->catalog->recipes, table_row(place),
			   insn_abi.syscall_arguments, options->max_string, RECIPE_RESULT);
	if (options->stacks && syscalls->matches[place].level)
		recipe_copy_stack(recipe);
	syscalls->recipes[place] = recipes_add(syscalls->catalog->recipes, recipe, RECIPE_END);
}

static void add_hooks(struct syscalls *syscalls)
{
	const struct feature_options *options = syscalls->options;
	struct feature *feature = &syscalls->feature;

	if (!options->spells_syscalls)
		return;
	syscalls->speller = spelling_new(options->max_string);
	syscalls->catalog->needs.watches |= WATCH_ARGUMENTS;
	syscalls->recipe = recipes_add_choice(syscalls->catalog->recipes,
					      recipe_register(insn_abi.syscall_number),
					      syscalls->recipes, TABLE_CALLS + 1);
	syscalls->catalog->needs.register_values = syscalls->catalog->needs.copies = true;
	feature->adjust_plan = adjust_plan;
	feature->on_modules_changed = on_modules_changed;
	feature->on_thread_end = on_thread_end;
	if (!options->locks)
		return;
	syscalls->locks = locks_new();
	feature->on_module = on_module;
	feature->on_site = on_site;
	feature->report = report;
}

feature_adder syscalls_feature_add;

bool syscalls_feature_add(struct catalog *catalog, const struct feature_options *options,
			  GError **error)
{
	if (!options->syscalls && !options->locks &&
	    !selection_has_prefix(catalog->selection, PREFIX))
		return true;
	if (options->sample_hz)
		return error_set(
			error,
			"--sample only counts calls of functions, and cannot see system calls");
	struct syscalls *syscalls = g_new0(struct syscalls, 1);

	syscalls->feature = (struct feature){ .free = free_syscalls,
					      .count = count,
					      .list = list,
					      .list_names = list_names,
					      .on_syscall = on_syscall,
					      .on_result = on_result,
					      .on_open_syscall = on_open_syscall,
					      .on_pause = on_pause };
	syscalls->catalog = catalog;
	syscalls->options = options;
	syscalls->detail = g_string_new(NULL);
	for (unsigned place = 0; place <= TABLE_CALLS; place++)
		select_call(syscalls, place);
	catalog->needs.watches |= WATCH_CALLS;
	add_hooks(syscalls);
	features_add(&catalog->features, &syscalls->feature);
	return true;
}
