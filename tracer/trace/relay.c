#include "tracer/trace/relay.h"

static struct sink *next_of(struct sink *sink)
{
	return ((struct relay *)sink)->next;
}

void relay_enter(struct sink *sink, struct task *task, struct call *call, const struct call *parent)
{
	if (next_of(sink)->enter)
		next_of(sink)->enter(next_of(sink), task, call, parent);
}

void relay_leave(struct sink *sink, struct task *task, const struct call *call, uint64_t end_ns,
		 enum how how)
{
	if (next_of(sink)->leave)
		next_of(sink)->leave(next_of(sink), task, call, end_ns, how);
}

static void relay_notice(struct sink *sink, struct task *task, const struct notice *notice)
{
	next_of(sink)->notice(next_of(sink), task, notice);
}

static void relay_heap(struct sink *sink, const struct heap_event *event)
{
	next_of(sink)->heap(next_of(sink), event);
}

static void relay_count(struct sink *sink, struct task *task, const struct function *caller,
			const struct function *callee, uint64_t calls)
{
	next_of(sink)->count(next_of(sink), task, caller, callee, calls);
}

static void relay_sample(struct sink *sink, struct task *task, const struct sample *sample)
{
	next_of(sink)->sample(next_of(sink), task, sample);
}

static void relay_tally(struct sink *sink, const struct tally *tally)
{
	next_of(sink)->tally(next_of(sink), tally);
}

static void relay_spawn(struct sink *sink, uint32_t parent, uint32_t child)
{
	next_of(sink)->spawn(next_of(sink), parent, child);
}

static void relay_task_end(struct sink *sink, struct task *task)
{
	next_of(sink)->task_end(next_of(sink), task);
}

static bool relay_tick(struct sink *sink, uint64_t now_ns)
{
	return next_of(sink)->tick(next_of(sink), now_ns);
}

static void relay_finish(struct sink *sink, const struct stats *stats)
{
	next_of(sink)->finish(next_of(sink), stats);
}

void relay_init(struct relay *relay, struct sink *next)
{
	relay->next = next;
	relay->sink = (struct sink){
		.enter = relay_enter,
		.leave = relay_leave,
		.notice = relay_notice,
		.heap = next->heap ? relay_heap : NULL,
		.count = next->count ? relay_count : NULL,
		.sample = next->sample ? relay_sample : NULL,
		.tally = next->tally ? relay_tally : NULL,
		.spawn = next->spawn ? relay_spawn : NULL,
		.task_end = relay_task_end,
		.tick = relay_tick,
		.finish = relay_finish,
		.ignores_recursion = next->ignores_recursion,
	};
}

void relay_finish_with(struct sink *sink, const struct stats *stats, const char *const *sentences,
		       size_t count)
{
	g_autoptr(GPtrArray) omissions = g_ptr_array_new();
	struct sink *next = ((struct relay *)sink)->next;
	struct stats more = *stats;

	g_ptr_array_extend(omissions, (GPtrArray *)stats->omissions, NULL, NULL);
	for (size_t i = 0; i < count; i++)
		if (sentences[i])
			g_ptr_array_add(omissions, (char *)sentences[i]);
	more.omissions = omissions;
	next->finish(next, &more);
}
