#include "tracer/trace/sink.h"

#define UNUSED G_GNUC_UNUSED

static void ignore_notice(UNUSED struct sink *sink, UNUSED struct task *task,
			  UNUSED const struct notice *notice)
{
}

static void ignore_task_end(UNUSED struct sink *sink, UNUSED struct task *task)
{
}

static bool ignore_tick(UNUSED struct sink *sink, UNUSED uint64_t now_ns)
{
	return true;
}

const struct sink sink_idle = {

	.notice = ignore_notice,
	.task_end = ignore_task_end,
	.tick = ignore_tick,
};
