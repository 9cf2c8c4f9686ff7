#include "tracer/control/wait_loop.h"

#include "tracer/base/error.h"
#include "tracer/catalog/files.h"
#include "tracer/control/rounds.h"
#include "tracer/control/sleep.h"
#include "tracer/control/space/approach.h"
#include "tracer/control/space/hold.h"
#include "tracer/control/stops.h"
#include "tracer/events/samples.h"
#include "tracer/events/slowdown.h"

enum {
	TICK_NS = 50000000,
	DRAIN_INTERVAL_NS = 20000,
	/* Another stop tends to follow one, and waking from a sleep takes longer than this. */
	SPIN_NS = 60000,
	SHORTEST_SLEEP_NS = 20000,
	LONGEST_SLEEP_NS = 2000000,
	SAMPLING_SLEEP_NS = 5000000,
	SWEEP_NS_A_THREAD = 50000,
};

static void end(struct run *run)
{
	run->is_ending = true;
	if (run->has_program && run->spaces->len) {
		run->stats.partial++;
		omissions_add(run->catalog->omissions, "the trace ended before the program did");
	}
	for (guint i = 0; i < run->spaces->len; i++)
		approach_leave(run->spaces->pdata[i]);
	hold_attend_all(run);
}

static bool are_probes_live(const struct run *run)
{
	for (guint i = 0; i < run->spaces->len; i++) {
		const struct address_space *space = run->spaces->pdata[i];

		if (space->attached_pid || (space->hold.is_active && !space->has_traced))
			return false;
	}
	return run->has_traced;
}

static void warn_of_ended(struct run *run)
{
	for (guint i = 0; i < run->ended->len; i++) {
		g_autofree char *sentence =
			g_strdup_printf("cannot attach to PID %d: it has already ended",
					g_array_index(run->ended, int, i));

		if (i + 1 == run->ended->len && !run->has_traced && !run->failure)
			error_set(&run->failure, "%s", sentence);
		else
			run->options.warn(sentence);
	}
	g_array_set_size(run->ended, 0);
}

static void note_live(struct run *run, uint64_t now_ns)
{
	run->is_live = true;
	if (run->options.duration_ns)
		run->deadline_ns = now_ns + run->options.duration_ns;
	warn_of_ended(run);
	if (!run->has_program)
		run->options.on_all_attached(run->options.context);
}

static bool is_time_up(struct run *run, uint64_t now_ns)
{
	if (!run->is_live && are_probes_live(run))
		note_live(run, now_ns);
	return run->deadline_ns && now_ns >= run->deadline_ns;
}

/* The kernel reports a leader's end only once all its threads have ended, detached or not. */
static bool has_work(const struct run *run)
{
	return run->spaces->len || (!run->is_ending && g_hash_table_size(run->threads));
}

/* When things were last done, and what is known to be waiting. */
struct pace {
	uint64_t ticked_ns;
	uint64_t swept_ns;
	uint64_t drained_ns;
	uint64_t stopped_ns;
	uint64_t sleep_ns;
	struct wakening news;
};

/* False if the output has gone. */
static bool tick(struct run *run, uint64_t now_ns)
{
	run->wants_tick = false;
	clock_adjust(&run->clock);
	slowdown_tick(run);
	FEATURES_CALL(run->features, tick, run, now_ns);
	return !run->has_traced || run->calls.sink->tick(run->calls.sink, now_ns);
}

static bool drain(struct run *run, struct pace *pace, uint64_t now_ns)
{
	bool sweeps_all =
		now_ns - pace->swept_ns >
		MAX(TICK_NS, SWEEP_NS_A_THREAD * (uint64_t)g_hash_table_size(run->threads));
	bool is_heavy = rounds_drain(run, now_ns, sweeps_all);

	pace->swept_ns = sweeps_all ? now_ns : pace->swept_ns;
	samples_drain(run);
	FEATURES_CALL(run->features, after_drain, run);
	pace->drained_ns = clock_now(&run->clock);
	return is_heavy;
}

static uint64_t choose_sleep(const struct run *run, struct pace *pace, uint64_t now_ns)
{
	uint64_t longest_ns = !rounds_are_idle(run) ? LONGEST_SLEEP_NS
			      : run->sampler	    ? SAMPLING_SLEEP_NS
						    : TICK_NS;

	/* Each wake takes a processor, so sleeps grow while the rings stay nearly empty. */
	pace->sleep_ns = CLAMP(pace->sleep_ns + pace->sleep_ns / 4, SHORTEST_SLEEP_NS, longest_ns);
	return run->deadline_ns > now_ns ? MIN(pace->sleep_ns, run->deadline_ns - now_ns)
					 : pace->sleep_ns;
}

static void loop(struct run *run)
{
	struct pace pace = { .news.has_stops = true };

	while (has_work(run)) {
		/* Asking for stops takes the kernel through every thread, so a signal is awaited.
		 */
		bool had_stops = pace.news.has_stops && stops_handle_ready(run),
		     must_end = run->failure;

		if (approach_advance(run)) {
			hold_attend_all(run);
			had_stops = true;
		}
		uint64_t now_ns = clock_now(&run->clock);

		pace.stopped_ns = had_stops ? now_ns : pace.stopped_ns;
		bool is_spinning = now_ns - pace.stopped_ns < SPIN_NS;
		bool is_heavy = (!is_spinning || now_ns - pace.drained_ns > DRAIN_INTERVAL_NS) &&
				drain(run, &pace, now_ns);
		bool is_tick = now_ns - pace.ticked_ns > TICK_NS || run->wants_tick;

		if (is_tick) {
			pace.ticked_ns = now_ns;
			must_end |= !tick(run, now_ns);
		} else if (run->options.is_watched && run->has_traced && !is_heavy) {
			must_end |= !run->calls.sink->tick(run->calls.sink, now_ns);
		}
		pace.news = (struct wakening){ 0 };
		pace.sleep_ns = is_spinning ? 0 : is_heavy ? pace.sleep_ns / 2 : pace.sleep_ns;
		if (!is_spinning && !is_heavy && has_work(run))
			pace.news =
				sleep_for(rounds_find_bell(run), choose_sleep(run, &pace, now_ns));
		else if (is_tick)
			pace.news = sleep_for(NULL, 0);
		pace.news.has_stops |= is_spinning || is_heavy;
		if ((must_end || pace.news.must_end || is_time_up(run, clock_now(&run->clock))) &&
		    !run->is_ending) {
			end(run);
			pace.news.has_stops = true;
		}
	}
}

bool wait_loop_run(struct run *run, GError **error)
{
	sleep_prepare();
	hold_attend_all(run);
	loop(run);
	warn_of_ended(run);
	files_settle(run->catalog);
	g_list_free_full(g_hash_table_get_values(run->threads), (GDestroyNotify)thread_free);
	if (!run->failure)
		return true;
	g_propagate_error(error, g_steal_pointer(&run->failure));
	return false;
}
