#include "tracer/trace/sink.h"

#define UNUSED G_GNUC_UNUSED

static void ignore_enter(UNUSED struct sink *sink, UNUSED struct task *task,
			 UNUSED struct call *call, UNUSED const struct call *parent)
{
}

static void ignore_leave(UNUSED struct sink *sink, UNUSED struct task *task,
			 UNUSED const struct call *call, UNUSED uint64_t end_ns,
			 UNUSED enum how how)
{
}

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
	.enter = ignore_enter,
	.leave = ignore_leave,
	.notice = ignore_notice,
	.task_end = ignore_task_end,
	.tick = ignore_tick,
};
