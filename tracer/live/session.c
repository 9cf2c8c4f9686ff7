#include "tracer/live/session.h"

#include <signal.h>
#include <sys/prctl.h>

#include "tracer/base/error.h"
#include "tracer/live/allocations.h"
#include "tracer/live/attach.h"
#include "tracer/live/budget.h"
#include "tracer/live/describer.h"
#include "tracer/live/domain.h"
#include "tracer/live/drain.h"
#include "tracer/live/managed.h"
#include "tracer/live/overhead.h"
#include "tracer/live/stops.h"
#include "tracer/live/thread.h"
#include "tracer/probe/calibrate.h"
#include "tracer/probe/tally.h"
#include "tracer/target/privilege.h"
#include "tracer/target/proc.h"

enum {
	TICK_NS = 50000000,
	DRAIN_INTERVAL_NS = 20000,
	/* Another stop tends to follow one, and waking from a sleep takes longer than this. */
	SPIN_NS = 60000,
	SHORTEST_NAP_NS = 20000,
	LONGEST_NAP_NS = 2000000,
};

unsigned session_watches(void)
{
	return privilege_can_trace_anything() ? 0 : WATCH_EXEC;
}

struct session *session_new(struct catalog *catalog, const struct session_options *options)
{
	struct session *session = g_new0(struct session, 1);
	struct wants wants = catalog_wants(catalog);

	session->options = *options;
	session->catalog = catalog;
	session->calls = options->calls;
	session->threads = g_hash_table_new(NULL, NULL);
	session->unclaimed = g_hash_table_new(NULL, NULL);
	session->domains = g_ptr_array_new();
	session->is_privileged = privilege_can_trace_anything();
	clock_start(&session->clock);
	bool is_timeless = wants.only_heap ? session->clock.has_counter : options->is_timeless;

	session->probe_clock = is_timeless		    ? CLOCK_BY_NOTHING
			       : session->clock.has_counter ? CLOCK_BY_COUNTER
							    : CLOCK_BY_KERNEL;
	session->probe_ns = calibrate_probe_ns(session->probe_clock);
	if (wants.arguments || wants.heap || catalog->engine ||
	    selection_names_usdt(catalog->selection))
		session->value_ns = calibrate_probe_ns(CLOCK_BY_NOTHING);
	if (wants.arguments || wants.stacks)
		session->calls.sink = session->describer =
			describer_new(session, options->calls.sink);
	if (wants.heap)
		session->allocations = allocations_new(options->calls.sink, &session->clock);
	session->budgeted_ns = session->clock.first.ns;
	/* Naps are shorter than the slack that a timer has by default. */
	prctl(PR_SET_TIMERSLACK, 1);
	lifeline_start(&session->lifeline);
	return session;
}

void session_free(struct session *session)
{
	if (!session)
		return;
	lifeline_stop();
	if (session->describer)
		session->describer->free(session->describer);
	allocations_free(session->allocations);
	g_hash_table_unref(session->threads);
	g_hash_table_unref(session->unclaimed);
	g_ptr_array_unref(session->domains);
	g_free(session);
}

bool session_adopt(struct session *session, int pid, GError **error)
{
	if (!tracee_seize(pid))
		return attach_explain(pid, error);
	struct thread *thread =
		thread_new(domain_new(session, NULL), thread_new_process(pid, NULL), pid);

	thread_set_state(thread, THREAD_RUNNING);
	session->has_program = true;
	return true;
}

static bool is_planned(const struct session *session, int pid)
{
	for (guint i = 0; i < session->domains->len; i++)
		if (((struct domain *)session->domains->pdata[i])->attached_pid == pid)
			return true;
	return false;
}

void session_attach(struct session *session, const GArray *pids)
{
	GError **error = &session->failure;
	struct proc_status status;
	int pid = 0;

	for (guint i = 0; i < pids->len && !*error; i++) {
		pid = g_array_index(pids, int, i);
		/* A thread's id stands for its process. */
		pid = proc_read_status(pid, &status) ? status.pid : pid;
		if (!is_planned(session, pid))
			attach_plan(session, pid, error);
	}
	for (guint i = 0; i < session->domains->len && !*error; i++) {
		pid = ((struct domain *)session->domains->pdata[i])->attached_pid;
		attach_seize(session->domains->pdata[i], error);
	}
	g_prefix_error(error, "cannot attach to PID %d: ", pid);
}

static void end(struct session *session)
{
	session->is_ending = true;
	if (session->has_program && session->domains->len) {
		session->stats.partial++;
		omissions_add(session->catalog->omissions,
			      "the trace ended before the program did");
	}
	for (guint i = session->domains->len; i-- > 0;) {
		domain_leave(session->domains->pdata[i]);
		domain_attend(session->domains->pdata[i]);
	}
}

static bool drain_all(struct session *session)
{
	bool is_heavy = false;

	for (guint i = 0; i < session->domains->len; i++) {
		const struct domain *domain = session->domains->pdata[i];

		for (guint j = 0; j < domain->threads->len; j++) {
			struct thread *thread = domain->threads->pdata[j];
			is_heavy |= drain_thread(thread);

			if (thread->ring && thread->state == THREAD_RUNNING &&
			    ring_has_summons(thread->ring))
				tracee_interrupt(thread->task.tid);
		}
	}
	return is_heavy;
}

/* True if ctrace has been told to end. */
static bool nap(uint64_t ns)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGHUP);
	int signal = sigtimedwait(&signals, NULL, &(struct timespec){ .tv_nsec = (long)ns });

	return signal > 0 && signal != SIGCHLD;
}

static bool are_probes_live(const struct session *session)
{
	for (guint i = 0; i < session->domains->len; i++) {
		const struct domain *domain = session->domains->pdata[i];

		if (domain->attached_pid || (domain->is_holding && !domain->is_set_up))
			return false;
	}
	return session->has_traced;
}

static bool is_time_up(struct session *session, uint64_t now_ns)
{
	if (session->options.duration_ns && !session->deadline_ns && are_probes_live(session))
		session->deadline_ns = now_ns + session->options.duration_ns;
	return session->deadline_ns && now_ns >= session->deadline_ns;
}

/* A leader that has ended stays silent until its other threads have, even those let go. */
static bool has_work(const struct session *session)
{
	return session->domains->len ||
	       (!session->is_ending && g_hash_table_size(session->threads));
}

static void loop(struct session *session)
{
	struct sink *sink = session->calls.sink;
	uint64_t ticked_ns = 0, drained_ns = 0, stopped_ns = 0, nap_ns = SHORTEST_NAP_NS;

	while (has_work(session)) {
		bool had_stops = stops_handle_ready(session), must_end = session->failure;
		uint64_t now_ns = clock_now(&session->clock);
		bool is_heavy = false;

		stopped_ns = had_stops ? now_ns : stopped_ns;
		bool is_spinning = now_ns - stopped_ns < SPIN_NS;

		if (!is_spinning || now_ns - drained_ns > DRAIN_INTERVAL_NS) {
			is_heavy = drain_all(session);
			allocations_settle(session);
			drained_ns = clock_now(&session->clock);
		}
		if (now_ns - ticked_ns > TICK_NS) {
			ticked_ns = now_ns;
			clock_adjust(&session->clock);
			budget_enforce(session, now_ns);
			must_end |= (session->has_traced && !sink->tick(sink, now_ns)) || nap(0);
		}
		/* Naps grow while the rings stay well short of full, since each wake takes a
		 * processor. */
		nap_ns = is_heavy ? nap_ns / 2 : nap_ns + nap_ns / 4;
		nap_ns = is_spinning ? SHORTEST_NAP_NS
				     : CLAMP(nap_ns, SHORTEST_NAP_NS, LONGEST_NAP_NS);
		if (!is_spinning && !is_heavy && has_work(session))
			must_end |= nap(nap_ns);
		if ((must_end || is_time_up(session, now_ns)) && !session->is_ending)
			end(session);
	}
}

bool session_run(struct session *session, GError **error)
{
	loop(session);
	g_list_free_full(g_hash_table_get_values(session->threads), (GDestroyNotify)thread_free);
	if (!session->failure)
		return true;
	g_propagate_error(error, g_steal_pointer(&session->failure));
	return false;
}

void session_note_start(struct session *session)
{
	if (!session->has_traced)
		session->options.on_started(session->options.context);
	session->has_traced = true;
}

bool session_has_traced(const struct session *session)
{
	return session->has_traced;
}

void session_finish(struct session *session)
{
	struct omissions *omissions = session->catalog->omissions;
	struct stats *stats = &session->stats;

	if (session->calls.too_deep)
		omissions_add(omissions, "calls more than %u deep are lost", STACK_MAX_DEPTH);
	if (session->probe_clock == CLOCK_BY_KERNEL)
		omissions_add(
			omissions,
			"each probe made a system call: the kernel does not trust the processor's counter");
	allocations_report(session);
	describer_report(session);
	managed_report(session);
	budget_report(session);
	overhead_name_traps(session);
	tally_count(session->catalog, stats);
	g_autoptr(GPtrArray) sentences = omissions_list(omissions);

	stack_tally(&session->calls, stats);
	stats->omissions = sentences;
	session->calls.sink->finish(session->calls.sink, stats);
	stats->omissions = NULL;
}
