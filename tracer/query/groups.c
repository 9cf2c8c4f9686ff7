/* --group: tells the summary which of a function's rows each call belongs in. */
#include "tracer/query/evaluate.h"
#include "tracer/query/sinks.h"
#include "tracer/trace/detail.h"
#include "tracer/trace/relay.h"

struct groups {
	struct relay relay;
	const struct expression *expression;
	GString *detail;
};

static void groups_enter(struct sink *sink, struct task *task, struct call *call,
			 const struct call *parent)
{
	relay_enter(sink, task, call, parent);
	call->view = (uintptr_t)(task->detail ? g_memdup2(task->detail, detail_size(task->detail))
					      : NULL);
}

static void groups_leave(struct sink *sink, struct task *task, const struct call *call,
			 uint64_t end_ns, enum how how)
{
	struct groups *groups = (struct groups *)sink;
	g_autofree char *entry = (char *)call->view;
	struct call_facts facts = { call->function, entry, task->detail,
				    call_duration(call, end_ns), true };

	detail_put(g_string_truncate(groups->detail, 0), TOKEN_KEY, "group");
	task->detail = evaluate_value(groups->detail, groups->expression, &facts)
			       ? groups->detail->str
			       : NULL;
	relay_leave(sink, task, call, end_ns, how);
	task->detail = facts.end;
}

static void groups_free(struct sink *sink)
{
	g_string_free(((struct groups *)sink)->detail, true);
	g_free(sink);
}

struct sink *groups_new(struct query *query, struct sink *next)
{
	struct groups *groups = g_new0(struct groups, 1);
	struct sink *sink = &groups->relay.sink;

	relay_init(&groups->relay, next);
	for (guint i = 0; i < query->rules->len; i++)
		if (query_rule(query, i)->kind == RULE_GROUP)
			groups->expression = query_rule(query, i)->expression;
	groups->detail = g_string_new(NULL);
	sink->enter = groups_enter;
	sink->leave = groups_leave;
	sink->free = groups_free;
	return sink;
}
