#include "tracer/state/requests.h"

#include "tracer/base/error.h"
#include "tracer/catalog/functions.h"
#include "tracer/catalog/retire.h"

void request_hold(struct address_space *space)
{
	if (space->hold.is_active)
		return;
	space->hold.is_active = true;
	space->hold.since_ns = clock_now(&space->run->clock);
	for (guint i = 0; i < space->threads->len; i++) {
		const struct thread *thread = space->threads->pdata[i];

		if (thread->stop.state == THREAD_RUNNING)
			tracee_interrupt(thread->tid);
	}
}

void request_hold_for_detaches(struct address_space *space)
{
	space->hold.outlasts_detaches = true;
	request_hold(space);
}

void request_leave(struct address_space *space)
{
	space->phase = MAX(space->phase, PHASE_LEAVING);
	request_hold(space);
}

static const char *program_of(const struct address_space *space)
{
	const struct thread *thread = space->threads->pdata[0];

	return thread->process->program;
}

static void fail_attach(struct address_space *space, const char *reason)
{
	struct run *run = space->run;

	if (!run->failure)
		error_set(&run->failure, "cannot attach to PID %d: %s", space->attached_pid,
			  reason);
}

void request_step_aside(struct address_space *space, const char *reason)
{
	if (address_space_is_leaving(space))
		return;
	if (space->attached_pid && !space->is_descendant)
		fail_attach(space, reason);
	else
		omissions_add(space->run->catalog->omissions, "%s %s: %s", program_of(space),
			      space->has_traced ? "was detached early" : "ran untraced", reason);
	request_leave(space);
}

void request_give_up(struct address_space *space, const char *reason)
{
	space->run->stats.partial += !address_space_is_leaving(space);
	request_step_aside(space, reason);
}

void request_drop_rings(struct address_space *space, const char *reason)
{
	struct catalog *catalog = space->run->catalog;

	if (catalog->probe_mode == PROBES_JUMP)
		request_give_up(space, reason);
	else if (!space->has_no_rings)
		omissions_add(catalog->omissions,
			      "%s was slowed by a breakpoint at every probe: %s", program_of(space),
			      reason);
	space->has_no_rings = true;
	address_space_publish(space);
}

void request_expect_filter(struct address_space *space)
{
	if (space->is_filtered)
		return;
	space->is_filtered = true;
	if (space->run->prices.clock == CLOCK_BY_KERNEL)
		request_drop_rings(space, "its seccomp filter may forbid reading the clock");
	address_space_publish(space);
	/* The hold also wakes any thread asleep in a stub, whose call the filter may forbid. */
	if (space->has_traced)
		request_hold(space);
}

void request_demote(struct address_space *space, uint64_t addr)
{
	struct catalog *catalog = space->run->catalog;
	struct loaded_module *loaded;
	struct routine *routine =
		loaded_modules_find_routine(space->injected->modules, addr, &loaded);

	if (routine && !loaded->probes[routine->index].is_demoted) {
		loaded_modules_demote(space->injected->modules, loaded, routine);
		if (catalog->probe_mode == PROBES_JUMP)
			omissions_add(
				catalog->omissions,
				"%s lost its probes: the program can resume in the middle of one",
				functions_of(catalog, routine)->name);
	}
	request_hold(space);
}

static void replan(struct run *run, const GPtrArray *changed, bool has_more)
{
	for (guint i = 0; i < run->spaces->len; i++) {
		struct address_space *space = run->spaces->pdata[i];

		if (!space->injected || address_space_is_leaving(space))
			continue;
		loaded_modules_replan(space->injected->modules, changed);
		if (has_more)
			loaded_modules_reselect(space->injected->modules);
		/* One that is still being attached to will plant these with the rest. */
		if (!loaded_modules_count_changes(space->injected->modules) || !space->has_traced)
			continue;
		space->is_retiring = true;
		request_hold(space);
	}
}

void request_retire(struct run *run, const GPtrArray *routines)
{
	g_autoptr(GPtrArray) changed = retire_routines(run->catalog, routines);

	replan(run, changed, false);
}

unsigned request_select(struct run *run, struct selection *selection, bool adds)
{
	g_autoptr(GPtrArray) changed = g_ptr_array_new();
	guint count = run->catalog->routines->len;

	/* The first round tells whether a pattern matches as written. */
	for (guint i = 0; i < 2 * count; i++) {
		struct routine *routine = run->catalog->routines->pdata[i < count ? i : i - count];
		struct match match = module_judge(routine, selection);

		if (i < run->catalog->routines->len || !match.level || routine->is_hooked ||
		    (adds ? routine->match.level >= MATCH_YES : !routine->match.level))
			continue;
		routine->match.level = adds ? match.level : MATCH_NO;
		module_range(routine)->is_retired &= !adds;
		g_ptr_array_add(changed, routine);
	}
	g_array_set_size(run->ways, 0);
	if (adds)
		replan(run, changed, true);
	else
		request_retire(run, changed);
	return changed->len;
}

void request_tick(struct run *run)
{
	run->wants_tick = true;
}

void request_watch_descriptor(struct address_space *space, int fd)
{
	space->watched_fd = fd;
	address_space_publish(space);
}

void request_early_death_stack(struct address_space *space)
{
	space->needs_early_death_stack = true;
}

void request_every_site(struct thread *thread, const struct feature *feature, bool is_wanted)
{
	struct stream *stream = &thread->stream;

	stream->site_watchers &= ~(1U << feature->slot);
	stream->site_watchers |= (unsigned)is_wanted << feature->slot;
}
