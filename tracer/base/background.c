#include "tracer/base/background.h"

#include <glib.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

struct background {
	void (*work)(void *context);
	void *context;
	GThread *thread;
	atomic_bool is_done;
};

static atomic_bool has_news;

static void *run(void *data)
{
	struct background *background = data;

	background->work(background->context);
	background->is_done = true;
	has_news = true;
	kill(getpid(), SIGCHLD);
	return NULL;
}

struct background *background_start(void (*work)(void *context), void *context)
{
	struct background *background = g_new0(struct background, 1);

	background->work = work;
	background->context = context;
	background->thread = g_thread_try_new("ctrace-worker", run, background, NULL);
	if (!background->thread)
		run(background);
	return background;
}

bool background_is_done(const struct background *background)
{
	return !background || background->is_done;
}

void background_finish(struct background **background)
{
	if (*background && (*background)->thread)
		g_thread_join((*background)->thread);
	g_clear_pointer(background, g_free);
}

bool background_take_news(void)
{
	return has_news && atomic_exchange(&has_news, false);
}
