/* The sinks that carry out a query. Each stands in front of another, which it does not own. */
#pragma once

#include "tracer/query/query.h"
#include "tracer/trace/stack.h"

struct span_options {
	bool holds_calls; /* a span has those within it, and the rest are dropped, as under -F */
	bool hides_ends; /* they are probed only for its sake */
	bool keeps_order; /* of other calls with the spans, which means holding them back */
};

/* `calls` has the next sink, and the focus and depth that must wait for the conditions. */
struct sink *conditions_new(struct query *query, const struct calls *calls);
struct sink *spans_new(struct query *query, const struct calls *calls, struct span_options options);
/* Adds `group` to the detail of each end. The next sink must leave call->view alone. */
struct sink *groups_new(struct query *query, struct sink *next);
/* For a recording: notes whether each function's calls have what the rules name. */
struct sink *recorded_new(struct query *query, struct sink *next);
