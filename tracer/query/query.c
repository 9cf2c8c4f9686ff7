#include "tracer/query/query.h"

#include "tracer/base/error.h"
#include "tracer/catalog/spellings.h"

#define IS_KNOWN (UINT64_C(1) << QUERY_MOST_RULES)
#define CONDITION " if "

static void free_rule(void *data)
{
	struct rule *rule = data;

	selection_free(rule->selection);
	expression_free(rule->expression);
	g_free(rule->given);
	g_free(rule->glob);
	g_free(rule->mistake);
	g_free(rule);
}

struct query *query_new(void)
{
	struct query query = { g_ptr_array_new_with_free_func(free_rule),
			       g_array_new(false, true, sizeof(uint64_t)), .kinds = 0 };

	return g_memdup2(&query, sizeof(query));
}

void query_free(struct query *query)
{
	if (!query)
		return;
	g_ptr_array_unref(query->rules);
	g_array_unref(query->by_function);
	g_free((char *)query->span.name);
	g_free(query);
}

struct piece_of_text {
	size_t start;
	size_t len;
};

/* The glob and the expression are parts of `text`. Either may be left out, with a start of
 * SIZE_MAX. */
static struct rule *add(struct query *query, enum rule_kind kind, const char *text,
			struct piece_of_text glob, struct piece_of_text expression, GError **error)
{
	static const char *const options[] = { "-e", "-e", "-F", "--group", "--span", "--span" };
	g_autoptr(GPtrArray) paths = g_ptr_array_new();
	struct rule *rule = g_new0(struct rule, 1);

	g_ptr_array_add(query->rules, rule);
	query->kinds |= 1U << kind;
	rule->kind = kind;
	rule->given = g_strdup_printf("%s '%s'", options[kind], text);
	if (query->rules->len > QUERY_MOST_RULES)
		error_set(error, "there may be at most %d conditions", QUERY_MOST_RULES);
	if (!*error && glob.start != SIZE_MAX) {
		rule->glob = g_strstrip(g_strndup(text + glob.start, glob.len));
		rule->selection = selection_new((char *[]){ rule->glob, NULL }, NULL, error);
	}
	if (!*error && expression.start != SIZE_MAX)
		rule->expression = expression_parse(text, expression.start, expression.len, error);
	expression_list_paths(rule->expression, paths);
	for (guint i = 0; i < paths->len; i++) {
		enum root root = ((const struct expression *)paths->pdata[i])->root;

		query->needs_ends |= root == ROOT_RESULT || root == ROOT_ERRNO;
		if (root && kind >= RULE_START && !*error)
			error_set(error, "a key must be known at the entry");
	}
	g_prefix_error(error, "'%s': ", text);
	return *error ? NULL : rule;
}

const char *query_add_pattern(struct query *query, const char *pattern, bool is_focus,
			      GError **error)
{
	g_autofree char *padded = g_strconcat(pattern, " ", NULL);
	const char *found = strstr(padded, CONDITION);
	bool is_exclusion = *pattern == '!';

	if (!found)
		return pattern;
	size_t len = found - padded, start = MIN(len + strlen(CONDITION), strlen(pattern));
	struct rule *rule = add(query,
				is_focus       ? RULE_FOCUS
				: is_exclusion ? RULE_EXCLUDE
					       : RULE_SELECT,
				pattern, (struct piece_of_text){ is_exclusion, len - is_exclusion },
				(struct piece_of_text){ start, strlen(pattern) - start }, error);

	return !rule ? NULL : is_exclusion ? "" : rule->glob;
}

bool query_add_group(struct query *query, const char *text, GError **error)
{
	if (query_has(query, RULE_GROUP))
		return error_set(error, "may be given only once");
	return add(query, RULE_GROUP, text, (struct piece_of_text){ SIZE_MAX, 0 },
		   (struct piece_of_text){ 0, strlen(text) }, error);
}

/* NAME or NAME(KEY), from `start` to `end`. */
static struct rule *add_endpoint(struct query *query, enum rule_kind kind, const char *text,
				 size_t start, size_t end, GError **error)
{
	while (end > start && text[end - 1] == ' ')
		end--;
	size_t open = end;

	for (int depth = 0; open > start && text[end - 1] == ')';) {
		open--;
		depth += (text[open] == ')') - (text[open] == '(');
		if (!depth)
			break;
	}
	bool has_key = open + 2 < end;

	return add(query, kind, text, (struct piece_of_text){ start, open - start },
		   (struct piece_of_text){ has_key ? open + 1 : SIZE_MAX, end - open - 2 }, error);
}

bool query_add_span(struct query *query, const char *text, GError **error)
{
	const char *dots = strstr(text, "..");

	if (query->span.name)
		return error_set(error, "may be given only once");
	if (!dots)
		return error_set(error, "takes START..END or START(KEY)..END(KEY), not '%s'", text);
	struct rule *start = add_endpoint(query, RULE_START, text, 0, dots - text, error);
	struct rule *end =
		start ? add_endpoint(query, RULE_END, text, dots + 2 - text, strlen(text), error)
		      : NULL;

	if (!end)
		return false;
	query->span = (struct function){ g_strconcat(start->glob, "..", end->glob, NULL), "span",
					 .index = QUERY_SPAN_INDEX, .has_no_native_stack = true };
	return !start->expression == !end->expression ||
	       error_set(error, "needs a key at both ends, or at neither");
}

uint64_t query_rules_of(struct query *query, const struct function *function)
{
	if (function->index >= query->by_function->len)
		g_array_set_size(query->by_function, function->index + 1);
	uint64_t *rules = &g_array_index(query->by_function, uint64_t, function->index);

	for (guint i = 0; i < query->rules->len && !(*rules & IS_KNOWN); i++) {
		struct selection *selection = query_rule(query, i)->selection;

		if (!selection || spellings_judge(selection, function, false).level)
			*rules |= UINT64_C(1) << i;
	}
	*rules |= IS_KNOWN;
	return *rules & ~IS_KNOWN;
}

void query_note_fit(struct rule *rule, char *mistake)
{
	rule->has_fitted |= !mistake;
	rule->misfits += !!mistake;
	if (rule->mistake)
		g_free(mistake);
	else
		rule->mistake = mistake;
}

bool query_check(const struct query *query, GError **error)
{
	for (guint i = 0; i < query->rules->len; i++) {
		const struct rule *rule = query_rule(query, i);

		if (rule->mistake && !rule->has_fitted)
			return error_set(error, "%s: %s", rule->given, rule->mistake);
	}
	return true;
}

void query_forget_functions(struct query *query)
{
	g_array_set_size(query->by_function, 0);
	for (guint i = 0; i < query->rules->len; i++) {
		struct rule *rule = query_rule(query, i);

		g_clear_pointer(&rule->mistake, g_free);
		rule->has_fitted = false;
		rule->misfits = 0;
	}
}
