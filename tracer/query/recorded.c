/* A recording has no types, so the rules are held against the first call of each function. */
#include "tracer/query/fitting.h"
#include "tracer/query/sinks.h"
#include "tracer/trace/relay.h"

struct recorded {
	struct relay relay;
	struct query *query;
	GHashTable *seen; /* functions */
};

static void recorded_enter(struct sink *sink, struct task *task, struct call *call,
			   const struct call *parent)
{
	struct recorded *recorded = (struct recorded *)sink;

	if (!call->was_open && g_hash_table_add(recorded->seen, (void *)call->function))
		fitting_recorded(recorded->query, call->function, task->detail);
	relay_enter(sink, task, call, parent);
}

static void recorded_free(struct sink *sink)
{
	g_hash_table_unref(((struct recorded *)sink)->seen);
	g_free(sink);
}

struct sink *recorded_new(struct query *query, struct sink *next)
{
	struct recorded *recorded = g_new(struct recorded, 1);

	*recorded = (struct recorded){ .query = query, .seen = g_hash_table_new(NULL, NULL) };
	relay_init(&recorded->relay, next);
	recorded->relay.sink.enter = recorded_enter;
	recorded->relay.sink.free = recorded_free;
	return &recorded->relay.sink;
}
