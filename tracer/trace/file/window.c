#include "tracer/trace/file/window.h"

#include <time.h>

#define SECOND_NS INT64_C(1000000000)
#define DAY_NS (SECOND_NS * 24 * 3600)

/* The time of day that is nearest to the start, or that comes after it. */
static uint64_t time_of_day(uint64_t ns, uint64_t start_ns, uint64_t epoch_ns)
{
	time_t seconds = (time_t)((start_ns + epoch_ns) / SECOND_NS);
	struct tm parts = { 0 };

	localtime_r(&seconds, &parts);
	int64_t at_start_ns = (int64_t)((start_ns + epoch_ns) % SECOND_NS) +
			      SECOND_NS * (parts.tm_hour * 3600 + parts.tm_min * 60 + parts.tm_sec);
	int64_t later_ns = (int64_t)ns - at_start_ns;

	later_ns += later_ns < -DAY_NS / 2 ? DAY_NS : 0;
	return later_ns < 0 ? start_ns - MIN(start_ns, (uint64_t)-later_ns) : start_ns + later_ns;
}

static uint64_t settle(struct replay *replay, struct bound bound, uint64_t start_ns,
		       uint64_t epoch_ns)
{
	replay->lacks_time_of_day |= bound.kind == BOUND_OF_DAY && !epoch_ns;
	if (bound.kind == BOUND_OF_DAY)
		return time_of_day(bound.ns, start_ns, epoch_ns);
	return bound.ns + (bound.kind == BOUND_SINCE_START ? start_ns : 0);
}

void window_settle(struct replay *replay, uint64_t start_ns, uint64_t epoch_ns)
{
	const struct replay_options *options = replay->options;

	replay->from_ns =
		options->from.kind ? settle(replay, options->from, start_ns, epoch_ns) : 0;
	replay->to_ns =
		options->to.kind ? settle(replay, options->to, start_ns, epoch_ns) : UINT64_MAX;
	if (replay->lacks_time_of_day || replay->from_ns > replay->to_ns)
		replay->from_ns = replay->to_ns = UINT64_MAX;
	replay->knows_window = true;
}

bool window_holds(struct replay *replay, uint64_t ts_ns)
{
	if (!replay->has_window)
		return true;
	if (!replay->knows_window)
		window_settle(replay, ts_ns, replay->thread ? replay->thread->task.epoch_ns : 0);
	replay->latest_ns = MAX(replay->latest_ns, ts_ns);
	return ts_ns >= replay->from_ns && ts_ns <= replay->to_ns;
}

static void open_early(struct replay *replay, struct replayed_stack *track)
{
	GArray *early = track->early;

	if (!early || !early->len)
		return;
	struct goroutine running = track->thread->task.goroutine;

	track->thread->task.goroutine = track->goroutine;
	for (guint i = 0; i < early->len; i++) {
		const struct early_call *call = &g_array_index(early, struct early_call, i);

		replay_push(replay, track, call->known,
			    replay->options->keeps_starts ? call->start_ns
							  : MAX(call->start_ns, replay->from_ns),
			    true);
	}
	track->thread->task.goroutine = running;
	g_array_set_size(early, 0);
}

/* Returns whether the event is before the window. If it is after, the stack's calls are all late.
 */
static bool reach(struct replay *replay, struct replayed_stack *track, uint64_t ts_ns)
{
	bool has_begun = track->stack.len || track->unchosen || track->late;

	if (!window_holds(replay, ts_ns) && ts_ns < replay->from_ns && !has_begun)
		return true;
	open_early(replay, track);
	while (ts_ns > replay->to_ns &&
	       replay_pop(replay, track, track->thread, replay->to_ns, HOW_CUT))
		track->late++;
	return false;
}

void window_enter(struct replay *replay, const struct known *known, bool was_open)
{
	struct replayed_stack *track = replay->track;
	struct early_call call = { known, replay->thread->ts_ns };

	if (reach(replay, track, call.start_ns)) {
		track->early = track->early ?: g_array_new(false, false, sizeof(call));
		track->goroutine = replay->thread->task.goroutine;
		g_array_append_val(track->early, call);
	} else if (track->late || call.start_ns > replay->to_ns) {
		track->late++;
	} else {
		replay_push(replay, track, known, call.start_ns, was_open);
	}
}

bool window_leave(struct replay *replay, enum how how)
{
	struct replayed_stack *track = replay->track;

	track->thread = replay->thread;
	if (reach(replay, track, replay->thread->ts_ns))
		return track->early && track->early->len &&
		       g_array_set_size(track->early, track->early->len - 1);
	if (track->late)
		return track->late--;
	return replay_pop(replay, track, replay->thread, replay->thread->ts_ns, how);
}

void window_close(struct replay *replay, struct replayed_stack *track)
{
	bool is_cut =
		replay->has_window && replay->knows_window && replay->latest_ns >= replay->to_ns;

	if (replay->has_window && replay->latest_ns >= replay->from_ns)
		open_early(replay, track);
	while (track->stack.len) {
		track->thread->is_live = true;
		replay_pop(replay, track, track->thread,
			   is_cut ? replay->to_ns : track->thread->ts_ns,
			   is_cut ? HOW_CUT : HOW_DETACH);
	}
}

/* Threads are not in order with one another, so neighbouring stretches overlap in time. */
void window_find_stretches(const struct replay *replay, guint *first, guint *end)
{
	const GArray *stretches = replay->recording->stretches;
	const struct stretch *all = (const struct stretch *)stretches->data;

	for (*first = 0; *first + 1 < stretches->len && all[*first].last_ns < replay->from_ns;)
		++*first;
	for (*end = stretches->len; *end > *first + 1 && all[*end - 1].first_ns > replay->to_ns;)
		--*end;
}
