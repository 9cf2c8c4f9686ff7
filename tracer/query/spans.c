/* --span: makes a call of the time between two entries. It is kept back, since it may never end. */
#include <inttypes.h>

#include "tracer/base/text.h"
#include "tracer/query/evaluate.h"
#include "tracer/query/sinks.h"
#include "tracer/trace/detail.h"
#include "tracer/trace/filter/backlog.h"
#include "tracer/trace/filter/filters.h"

#define SPAN_ROOT \
	(UINT64_C(1) << 63) /* sets its stack apart from that of the call that starts it */

/* A span, or a root of ordinary calls. It is in the `view` of each open call that belongs to it. */
struct lane {
	struct backlog backlog;
	struct held_task *task;
	uint64_t root;
	uint32_t open; /* calls */
	bool is_span;
	bool is_over;
	GBytes *key;
	GList link; /* among its thread's open spans */
};

struct spans {
	struct replayer replayer;
	struct query *query;
	struct span_options options;
	GHashTable *by_key; /* the open spans */
	GHashTable *by_task; /* a GQueue of them */
	struct lane nowhere; /* for the call that ends a span, and those under it */
	GString *scrap;
	uint64_t held;
	uint64_t lost;
	uint64_t unended;
	uint64_t keyless;
	uint64_t ambiguous;
	bool lacks_waits;
};

static struct lane *new_lane(struct spans *spans, struct task *task, uint64_t root, bool is_span)
{
	struct lane *lane = g_new0(struct lane, 1);

	*lane = (struct lane){
		.task = held_task_of(task), .root = root, .is_span = is_span, .link.data = lane
	};
	backlog_init(&lane->backlog, &spans->replayer, lane->task);
	return lane;
}

static void close_lane(struct lane *lane)
{
	if (!lane->is_over)
		backlog_clear(&lane->backlog);
	lane->is_over = true;
	if (!lane->open)
		g_free(lane);
}

static void add(struct spans *spans, struct lane *lane, struct held_event event)
{
	if (!spans->options.keeps_order && !lane->is_span)
		return replayer_replay(&spans->replayer, &event);
	backlog_add(&lane->backlog, event);
	if (lane->is_span)
		spans->held++;
	else
		backlog_pass(&lane->backlog, 1);
}

static void end_span(struct spans *spans, struct lane *span, bool is_shown)
{
	GQueue *others = g_hash_table_lookup(spans->by_task, span->task);
	guint count = span->backlog.events->len;

	g_queue_unlink(others, &span->link);
	if (!others->length)
		g_hash_table_remove(spans->by_task, span->task);
	g_hash_table_remove(spans->by_key, span->key);
	spans->held -= count;
	spans->unended += !is_shown;
	(is_shown ? backlog_pass : backlog_drop)(&span->backlog, count);
	close_lane(span);
}

/* Two keys that were cut could differ in the rest. */
static bool is_whole(const char *token, const char *end)
{
	for (; token < end; token = detail_next(token))
		if (strchr("?cB", *token) || (*token == TOKEN_END && token[1]))
			return false;
	return true;
}

/* Its process and its key's tokens, or its thread. NULL if that is not known. */
static GBytes *key_of(struct spans *spans, const struct rule *rule, const struct task *task,
		      const struct call *call)
{
	GString *key = g_string_truncate(spans->scrap, 0);

	g_string_append_len(key, (const char *)(rule->expression ? &task->pid : &task->tid),
			    sizeof(int));
	if (rule->expression &&
	    (!evaluate_value(key, rule->expression,
			     &(struct call_facts){ call->function, .entry = task->detail }) ||
	     !is_whole(key->str + sizeof(int), key->str + key->len))) {
		spans->keyless++;
		return NULL;
	}
	/* One end may know an address as a plain number. */
	if (g_str_has_prefix(key->str + sizeof(int), "w0x")) {
		uint64_t addr = g_ascii_strtoull(key->str + sizeof(int) + 1, NULL, 0);

		detail_put_number(g_string_truncate(key, sizeof(int)), (int64_t)addr);
	}
	return g_bytes_new(key->str, key->len);
}

/* A span is on the thread that starts it, whose overhead means nothing if another ends it. */
static void finish_span(struct spans *spans, struct lane *span, struct task *task, uint64_t ts_ns)
{
	struct held_event last = g_array_index(span->backlog.events, struct held_event,
					       span->backlog.events->len - 1);
	bool is_own = span->task == task->view;

	spans->lacks_waits |= !is_own && task->has_waits;
	for (uint32_t depth = span->open + 1; depth--;)
		add(spans, span,
		    (struct held_event){ .task = held_task_ref(span->task),
					 .ts_ns = MAX(ts_ns, last.ts_ns),
					 .overhead_ns =
						 is_own ? task->overhead_ns : last.overhead_ns,
					 .waited = is_own ? task->waited : last.waited,
					 .root = span->root,
					 .depth = depth,
					 .how = depth ? HOW_CUT : HOW_RETURN,
					 .is_leave = true });
	end_span(spans, span, true);
}

/* It has its start's arguments, or failing those its key. */
static struct held_event entry_of_span(struct spans *spans, const struct rule *rule,
				       struct task *task, const struct call *call)
{
	GString *detail = g_string_truncate(spans->scrap, 0);
	const char *own = task->detail;

	if (!detail_find_values(own) && rule->expression) {
		g_string_append_len(detail, own, (gssize)detail_size(own ?: "") - 1);
		detail_put(detail, TOKEN_KEY, "args");
		detail_put(detail, TOKEN_RECORD, "");
		detail_put(detail, TOKEN_KEY,
			   rule->expression->operation == OP_PATH ? rule->expression->text->str
								  : "key");
		evaluate_value(detail, rule->expression,
			       &(struct call_facts){ call->function, .entry = own });
		detail_put(detail, TOKEN_END, "");
		task->detail = detail->str;
	}
	struct held_event event = held_event_of(task, call, call->id | SPAN_ROOT, call->start_ns);

	task->detail = own;
	event.function = &spans->query->span;
	event.depth = 0;
	return event;
}

static struct lane *start_span(struct spans *spans, const struct rule *rule, GBytes *key,
			       struct task *task, const struct call *call)
{
	struct lane *span = new_lane(spans, task, call->id | SPAN_ROOT, true);

	if (!g_hash_table_contains(spans->by_task, span->task))
		g_hash_table_insert(spans->by_task, span->task, g_queue_new());
	g_queue_push_tail_link(g_hash_table_lookup(spans->by_task, span->task), &span->link);
	g_hash_table_insert(spans->by_key, span->key = g_bytes_ref(key), span);
	add(spans, span, entry_of_span(spans, rule, task, call));
	return span;
}

/* One function may be both ends, and then ends a span before it starts the next. Returns that. */
static struct lane *take_endpoint(struct spans *spans, enum rule_kind kind, struct task *task,
				  const struct call *call, bool *is_endpoint)
{
	const struct rule *rule;

	QUERY_FOR_RULES(rule, spans->query, query_rules_of(spans->query, call->function))
	{
		*is_endpoint |= rule->kind == kind;
		g_autoptr(GBytes) key = rule->kind == kind && !call->was_open
						? key_of(spans, rule, task, call)
						: NULL;
		struct lane *span = key ? g_hash_table_lookup(spans->by_key, key) : NULL;

		if (span && kind == RULE_END)
			finish_span(spans, span, task, call->start_ns);
		else if (span)
			end_span(spans, span, false);
		if (key && kind == RULE_START)
			return start_span(spans, rule, key, task, call);
	}
	return NULL;
}

/* Where spans overlap on a thread, nothing tells which of them a call works for. */
static struct lane *find_holder(struct spans *spans, struct task *task, const struct call *parent,
				struct lane *started)
{
	struct lane *outer = parent ? (struct lane *)parent->view : NULL;
	GQueue *open = g_hash_table_lookup(spans->by_task, held_task_of(task));
	struct lane *only = open && open->length == 1 ? open->head->data : NULL;

	/* The call that has ended one span may go on to start the next. */
	if (outer == &spans->nowhere && only &&
	    backlog_start_ns(&only->backlog) >= parent->start_ns)
		outer = NULL;
	if (started || (outer && (!outer->is_over || outer == &spans->nowhere)))
		return started ?: outer;
	spans->ambiguous += open && open->length > 1;
	return only && !only->open ? only : NULL;
}

static void spans_enter(struct sink *sink, struct task *task, struct call *call,
			const struct call *parent)
{
	struct spans *spans = (struct spans *)sink;
	bool is_endpoint = false;

	held_task_of(task);
	take_endpoint(spans, RULE_END, task, call, &is_endpoint);
	bool is_end = is_endpoint;
	struct lane *lane = take_endpoint(spans, RULE_START, task, call, &is_endpoint);
	struct backlog *blocker = lane && backlog_waiting(&lane->backlog) >= FILTERS_MAX_EVENTS
					  ? backlog_blocker(&lane->backlog)
					  : NULL;

	if (blocker && blocker != &lane->backlog)
		end_span(spans, (struct lane *)blocker, false);
	if (is_endpoint && spans->options.hides_ends)
		lane = NULL;
	else if (spans->options.holds_calls && is_end && !lane)
		lane = &spans->nowhere;
	else if (spans->options.holds_calls)
		lane = find_holder(spans, task, parent, lane);
	else
		lane = parent && parent->view ? (struct lane *)parent->view
					      : new_lane(spans, task, call->id, false);
	if (lane && (lane->is_span || lane->open) &&
	    spans->held + backlog_waiting(&lane->backlog) >= FILTERS_MAX_EVENTS) {
		spans->lost++;
		lane = NULL;
	}
	call->view = (uintptr_t)lane;
	if (!lane || lane == &spans->nowhere)
		return;
	struct held_event event = held_event_of(task, call, lane->root, call->start_ns);

	event.depth = lane->open++ + lane->is_span;
	add(spans, lane, event);
}

static void spans_leave(struct sink *sink, struct task *task, const struct call *call,
			uint64_t end_ns, enum how how)
{
	struct lane *lane = (struct lane *)call->view;

	if (!lane || lane == &((struct spans *)sink)->nowhere)
		return;
	lane->open--;
	if (!lane->is_over) {
		struct held_event event = held_event_of(task, call, lane->root, end_ns);

		event.is_leave = true;
		event.how = how;
		event.depth = lane->open + lane->is_span;
		add((struct spans *)sink, lane, event);
	}
	if (lane->is_over || (!lane->is_span && !lane->open))
		close_lane(lane);
}

static void spans_finish(struct sink *sink, const struct stats *stats)
{
	struct spans *spans = (struct spans *)sink;
	g_autoptr(GList) open = g_hash_table_get_values(spans->by_key);

	for (const GList *at = open; at; at = at->next)
		end_span(spans, at->data, false);
	g_autofree char *unended = g_strdup_printf(
		"%" PRIu64
		" span%s started but did not end before the next with that key, or the end of the trace",
		spans->unended, text_plural(spans->unended));
	g_autofree char *keyless = g_strdup_printf(
		"a span's key was unavailable, or was cut and needs a larger -s, at %" PRIu64
		" call%s",
		spans->keyless, text_plural(spans->keyless));
	g_autofree char *ambiguous = g_strdup_printf(
		"%" PRIu64
		" call%s came while several spans were open on one thread, and so %s in none",
		spans->ambiguous, text_plural(spans->ambiguous),
		spans->ambiguous == 1 ? "is" : "are");
	const char *sentences[] = {
		spans->ambiguous ? ambiguous : NULL,
		spans->lacks_waits
			? "the waits of a span that another thread ended are not known, and count as CPU time"
			: NULL,
		spans->unended ? unended : NULL, spans->keyless ? keyless : NULL,
		spans->lost ? "too many calls waited for a span to end; use -e" : NULL
	};
	struct stats shown = *stats;

	shown.lost += spans->lost;
	relay_finish_with(sink, &shown, sentences, G_N_ELEMENTS(sentences));
}

static void spans_free(struct sink *sink)
{
	struct spans *spans = (struct spans *)sink;

	g_hash_table_unref(spans->by_key);
	g_hash_table_unref(spans->by_task);
	g_string_free(spans->scrap, true);
	replayer_clear(&spans->replayer);
	g_free(spans);
}

struct sink *spans_new(struct query *query, const struct calls *calls, struct span_options options)
{
	struct spans *spans = g_new0(struct spans, 1);
	struct sink *sink = &spans->replayer.relay.sink;

	replayer_init(&spans->replayer, calls->sink, calls->wants_raw_times);
	spans->replayer.calls.max_depth = calls->max_depth;
	spans->replayer.ignores_order = !options.keeps_order;
	spans->query = query;
	spans->options = options;
	spans->by_key = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
					      (GDestroyNotify)g_bytes_unref, NULL);
	spans->by_task = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_queue_free);
	spans->scrap = g_string_new(NULL);
	sink->enter = spans_enter;
	sink->leave = spans_leave;
	sink->notice = replayer_on_notice;
	sink->task_end = replayer_on_task_end;
	sink->finish = spans_finish;
	sink->free = spans_free;
	return sink;
}
