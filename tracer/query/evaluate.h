/* Works out an expression from a call's details, so that a recording serves as well as a run. */
#pragma once

#include "tracer/query/expression.h"
#include "tracer/trace/call.h"

struct call_facts {
	const struct function *function;
	const char *entry; /* details, or NULL */
	const char *end;
	uint64_t duration_ns;
	bool has_ended;
};

enum verdict {
	VERDICT_NO,
	VERDICT_YES,
	VERDICT_UNKNOWN,
};

enum verdict evaluate_condition(const struct expression *condition, const struct call_facts *facts);
/* Appends its value, as tokens. False, with nothing appended, if the call has no such value. */
bool evaluate_value(GString *detail, const struct expression *expression,
		    const struct call_facts *facts);
/* Which parameter a name such as arg2 stands for, if none has that name; or -1. */
int evaluate_position(const struct function *function, const char *name);
