/* The conditions, the group and the span that the command line asks for. */
#pragma once

#include "tracer/catalog/selection.h"
#include "tracer/query/expression.h"
#include "tracer/trace/call.h"

#define QUERY_MOST_RULES 63
#define QUERY_SPAN_INDEX 0 /* whoever numbers functions keeps this for the span */

enum rule_kind {
	RULE_SELECT,
	RULE_EXCLUDE,
	RULE_FOCUS,
	RULE_GROUP,
	RULE_START,
	RULE_END,
};

struct rule {
	enum rule_kind kind;
	char *given; /* with its option, for messages */
	char *glob; /* these two are NULL for a group */
	struct selection *selection;
	struct expression *expression; /* NULL for a span with no keys */
	bool has_fitted; /* some function has all that it names */
	char *mistake; /* what the first one that did not fit lacks */
	unsigned misfits;
};

struct query {
	GPtrArray *rules;
	GArray *by_function; /* uint64_t: a bit for each rule, and the top one once those are known
			      */
	unsigned kinds; /* a bit for each kind of rule that there is */
	bool needs_ends; /* a rule names a result or errno */
	struct function span; /* its name is NULL if there is none */
};

struct query *query_new(void);
void query_free(struct query *query);
/* For -e or -F. Returns the pattern that selects its functions, which may be "" for none; or NULL.
 */
const char *query_add_pattern(struct query *query, const char *pattern, bool is_focus,
			      GError **error);
bool query_add_group(struct query *query, const char *text, GError **error);
bool query_add_span(struct query *query, const char *text, GError **error);
/* A bit for each rule that is about the function. */
uint64_t query_rules_of(struct query *query, const struct function *function);
/* Takes over `mistake`, which is NULL if the function has all that the rule names. */
void query_note_fit(struct rule *rule, char *mistake);
/* False if a rule has fitted none of the functions that it is about. */
bool query_check(const struct query *query, GError **error);
/* Before it is used with another catalog. */
void query_forget_functions(struct query *query);

static inline struct rule *query_rule(const struct query *query, unsigned index)
{
	return query->rules->pdata[index];
}

static inline bool query_has_conditions(const struct query *query)
{
	return query->kinds & (1U << RULE_SELECT | 1U << RULE_EXCLUDE | 1U << RULE_FOCUS);
}

static inline bool query_has(const struct query *query, enum rule_kind kind)
{
	return query->kinds & 1U << kind;
}

/* Runs over the rules in a set. */
#define QUERY_FOR_RULES(rule, query, set) \
	for (uint64_t rule##_left = (set); \
	     rule##_left && ((rule) = query_rule(query, __builtin_ctzll(rule##_left))); \
	     rule##_left &= rule##_left - 1)
