#include "tracer/base/parallel.h"

#include <glib.h>
#include <stdatomic.h>

/* A helper may be slow to start, and no one waits for that. So it can outlive the call. */
struct team {
	size_t count;
	size_t grain;
	void (*work)(void *context, unsigned worker, size_t index);
	void *context;
	atomic_size_t next;
	atomic_size_t done;
	atomic_uint workers;
	GAsyncQueue *end;
};

static void take_work(struct team *team)
{
	unsigned worker = team->workers++;

	for (size_t first; (first = atomic_fetch_add(&team->next, team->grain)) < team->count;) {
		size_t end = MIN(first + team->grain, team->count);

		for (size_t i = first; i < end; i++)
			team->work(team->context, worker, i);
		if (atomic_fetch_add(&team->done, end - first) == team->count - (end - first))
			g_async_queue_push(team->end, team);
	}
}

static void clear_team(void *team)
{
	g_async_queue_unref(((struct team *)team)->end);
}

static void *help(void *team)
{
	take_work(team);
	g_atomic_rc_box_release_full(team, clear_team);
	return NULL;
}

void parallel_run(size_t count, size_t grain,
		  void (*work)(void *context, unsigned worker, size_t index), void *context)
{
	size_t wanted = count / grain < 2 ? 1 : MIN(count / grain, g_get_num_processors());

	if (wanted == 1) {
		for (size_t i = 0; i < count; i++)
			work(context, 0, i);
		return;
	}
	struct team *team = g_atomic_rc_box_new(struct team);

	*team = (struct team){ count, grain, work, context, .end = g_async_queue_new() };
	/* If a thread cannot be created, the others do its share. */
	for (size_t i = 1; i < MIN(wanted, PARALLEL_MAX_WORKERS); i++) {
		GThread *helper = g_thread_try_new("ctrace-worker", help,
						   g_atomic_rc_box_acquire(team), NULL);

		if (helper)
			g_thread_unref(helper);
		else
			g_atomic_rc_box_release(team);
	}
	take_work(team);
	g_async_queue_pop(team->end);
	g_atomic_rc_box_release_full(team, clear_team);
}
