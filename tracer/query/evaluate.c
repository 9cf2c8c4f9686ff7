#include "tracer/query/evaluate.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>

#include "tracer/syscall/constants.h"
#include "tracer/trace/detail.h"

/* With neither a token nor a number, it is not known. */
struct operand_value {
	const char *token;
	const char *name; /* of a constant, or the text of a string, in the expression */
	long double number;
	bool has_number;
	bool is_text; /* `name` was in quotes */
	bool is_null;
	bool is_present; /* it is what a smart pointer or an optional holds */
};

static struct operand_value evaluate(const struct expression *expression,
				     const struct call_facts *facts);

static struct operand_value of_number(long double number)
{
	return (struct operand_value){ .number = number, .has_number = true };
}

static bool is_string(const char *token)
{
	return token && strchr("scbB", *token);
}

static bool is_address(const char *token)
{
	return token && *token == TOKEN_WORD && g_str_has_prefix(token + 1, "0x");
}

static struct operand_value of_token(const char *token)
{
	struct operand_value value = { .token = token };
	const char *text = token + 1;
	char *end;

	if (*token == TOKEN_LITERAL) {
		value.number = g_ascii_isalpha(*text) ? *text == 't' : strtold(text, NULL);
		value.has_number = true;
	} else if (*token == TOKEN_WORD &&
		   g_strv_contains((const char *[]){ "inf", "-inf", "nan", "-nan", NULL }, text)) {
		value.number = strtold(text, NULL);
		value.has_number = true;
	} else if ((*token == TOKEN_WORD || *token == TOKEN_RECORD) && g_ascii_isdigit(*text)) {
		/* An address, a mode, or a descriptor with its file. */
		value.number = g_ascii_strtoull(text, &end, 0);
		value.has_number = !*end || *end == '<';
	}
	return value;
}

int evaluate_position(const struct function *function, const char *name)
{
	guint64 number;

	if (!g_str_has_prefix(name, "arg") ||
	    !g_ascii_string_to_unsigned(name + 3, 10, 0, UINT8_MAX, &number, NULL))
		return -1;
	return (int)number - !g_str_has_prefix(function->name, "usdt:");
}

static const char *item_at(const char *container, uint64_t index)
{
	const char *at = detail_next(container);

	for (; *at != TOKEN_END; at = detail_skip(at)) {
		at = *at == TOKEN_KEY ? detail_next(at) : at;
		if (!index--)
			return at;
	}
	return NULL;
}

static const char *field_in(const char *record, const char *name)
{
	return record && *record == TOKEN_RECORD ? detail_find(detail_next(record), name) : NULL;
}

static const char *find_parameter(const char *name, const struct call_facts *facts)
{
	const char *all = detail_find_values(facts->entry), *token = field_in(all, name);
	int position = evaluate_position(facts->function, name);

	/* A buffer that the call fills is only an address at first. */
	if (is_address(token) && is_string(field_in(detail_find(facts->end, "outputs"), name)))
		return field_in(detail_find(facts->end, "outputs"), name);
	token = token ?: field_in(detail_find(facts->entry, "args"), name);
	return token
		       ?: all && *all == TOKEN_RECORD && position >= 0 ? item_at(all, position)
								       : NULL;
}

static struct operand_value walk(const char *token, const struct expression *path, guint first)
{
	for (guint i = first; token && *token != TOKEN_UNAVAILABLE && i < path->steps->len; i++) {
		const struct path_step *step = expression_step(path, i);

		if (*token == TOKEN_LIST && (!step->name || g_ascii_isdigit(*step->name)))
			token = item_at(token, step->name ? g_ascii_strtoull(step->name, NULL, 10)
							  : step->index);
		else if (step->name)
			token = field_in(token, step->name);
		else if ((*token == TOKEN_STRING || *token == TOKEN_CUT_STRING) &&
			 step->index < strlen(token + 1) + (*token == TOKEN_STRING))
			return of_number((uint8_t)token[1 + step->index]);
		else if (step->index || *token != TOKEN_RECORD)
			token = NULL;
	}
	return token ? of_token(token) : (struct operand_value){ 0 };
}

/* A live trace has followed the path's first steps: how many, the value there, and its number. */
static struct operand_value walk_on(const char *followed, const struct expression *path)
{
	const char *count = item_at(followed, 0), *token = item_at(followed, 1),
		   *number = item_at(followed, 2);
	struct operand_value value =
		walk(token, path, count ? g_ascii_strtoull(count + 1, NULL, 10) : 0);

	value.is_present = number && *number == TOKEN_WORD && token == value.token;
	if (number && *number == TOKEN_LITERAL) {
		value.number = of_token(number).number;
		value.has_number = true;
	}
	return value;
}

static struct operand_value evaluate_path(const struct expression *path,
					  const struct call_facts *facts)
{
	const char *name = expression_step(path, 0)->name;
	const char *followed = field_in(
		detail_find(path->root ? facts->end : facts->entry, "paths"), path->text->str);

	if (path->root && !facts->has_ended)
		return (struct operand_value){ 0 };
	if (path->root == ROOT_DURATION)
		return of_number(facts->duration_ns);
	if (path->root == ROOT_ERRNO)
		return detail_find(facts->end, "errno") ? of_token(detail_find(facts->end, "errno"))
							: of_number(0);
	if (followed && *followed == TOKEN_LIST)
		return walk_on(followed, path);
	const char *token =
		path->root ? detail_find_result(facts->end) : find_parameter(name, facts);

	if (!token && !path->root && path->compared)
		return (struct operand_value){ .name = name,
					       .number = path->number,
					       .has_number = path->meanings == 1 };
	return walk(token, path, 1);
}

static bool is_known(struct operand_value value)
{
	return value.has_number || value.name || (value.token && *value.token != TOKEN_UNAVAILABLE);
}

/* A variant goes by its name. */
static const char *word_of(struct operand_value value)
{
	const char *token = value.token;

	if (token && *token == TOKEN_RECORD && g_str_equal(token + 1, DETAIL_VARIANT) &&
	    *detail_next(token) == TOKEN_KEY)
		return detail_next(token) + 1;
	return value.name ?: token && *token == TOKEN_WORD ? token + 1 : NULL;
}

static bool find_number(struct operand_value value, long double *number)
{
	const char *word = word_of(value);
	uint64_t constant = word && value.is_text && strlen(word) == 1 ? (uint8_t)*word : 0;

	if (!value.has_number && !constant && !(word && constants_value(word, &constant)))
		return false;
	*number = value.has_number ? value.number : constant;
	return true;
}

static enum verdict truth_of(struct operand_value value)
{
	long double number;

	if (!is_known(value))
		return VERDICT_UNKNOWN;
	if (find_number(value, &number))
		return value.is_present || number != 0;
	/* A recording has only an enumerator's name. */
	return value.is_present || !value.token || *value.token != TOKEN_WORD ? VERDICT_YES
									      : VERDICT_UNKNOWN;
}

/* Returns whether some of it is missing. */
static bool append_text(GString *text, struct operand_value value)
{
	if (is_string(value.token))
		detail_append_content(text, value.token);
	else
		g_string_append(text, word_of(value));
	return value.token && (*value.token == TOKEN_CUT_STRING || *value.token == TOKEN_CUT_BYTES);
}

static bool has_text(struct operand_value value)
{
	return is_string(value.token) || (word_of(value) && !is_address(value.token));
}

static enum verdict judge_order(enum operation operation, int order)
{
	const bool verdicts[] = { [OP_EQUAL] = !order,
				  [OP_UNEQUAL] = order,
				  [OP_AT_MOST] = order <= 0,
				  [OP_AT_LEAST] = order >= 0,
				  [OP_LESS] = order<0, [OP_MORE] = order> 0 };

	return verdicts[operation];
}

static enum verdict match_glob(const GString *text, bool is_cut, const char *glob)
{
	size_t fixed = strcspn(glob, "*?[\\");

	if (!is_cut)
		return !fnmatch(glob, text->str, 0);
	if (g_str_has_suffix(glob, "*") && !fnmatch(glob, text->str, 0))
		return VERDICT_YES;
	return strncmp(text->str, glob, MIN(fixed, text->len)) ? VERDICT_NO : VERDICT_UNKNOWN;
}

static enum verdict compare_texts(enum operation operation, struct operand_value left,
				  struct operand_value right)
{
	g_autoptr(GString) a = g_string_new(NULL);
	g_autoptr(GString) b = g_string_new(NULL);
	bool is_a_cut = append_text(a, left), is_b_cut = append_text(b, right);

	if (operation == OP_GLOB)
		return match_glob(a, is_a_cut, b->str);
	int order = memcmp(a->str, b->str, MIN(a->len, b->len));

	if (!order &&
	    ((is_a_cut && (is_b_cut || a->len < b->len)) || (is_b_cut && b->len < a->len)))
		return VERDICT_UNKNOWN;
	size_t a_len = a->len + is_a_cut, b_len = b->len + is_b_cut;

	return judge_order(operation, order ?: (a_len > b_len) - (a_len < b_len));
}

static enum verdict compare(enum operation operation, struct operand_value left,
			    struct operand_value right)
{
	bool is_equality = operation == OP_EQUAL || operation == OP_UNEQUAL;
	long double a, b;

	if (!is_known(left) || !is_known(right))
		return VERDICT_UNKNOWN;
	if (is_equality &&
	    ((left.is_present && right.is_null) || (right.is_present && left.is_null)))
		return operation == OP_UNEQUAL;
	if (has_text(left) && has_text(right) &&
	    !(left.has_number && right.has_number && operation != OP_GLOB) &&
	    (is_equality || operation == OP_GLOB || is_string(left.token)))
		return compare_texts(operation, left, right);
	/* A string that could not be read is not to be held against a letter's code. */
	bool is_unread = (is_address(left.token) && right.is_text) ||
			 (is_address(right.token) && left.is_text);

	if (operation != OP_GLOB && !is_unread && find_number(left, &a) && find_number(right, &b))
		return isunordered(a, b) ? operation == OP_UNEQUAL
					 : judge_order(operation, (a > b) - (a < b));
	/* An address stands for what could not be read. Anything else is plainly unlike the other.
	 */
	if (is_address(left.token) || is_address(right.token) ||
	    !(is_equality || operation == OP_GLOB) ||
	    (word_of(left) && right.has_number &&
	     (right.number != 0 || (left.token && *left.token == TOKEN_WORD))) ||
	    (left.has_number && right.name && !right.is_text))
		return VERDICT_UNKNOWN;
	return operation == OP_UNEQUAL;
}

static uint64_t bits_of(long double number)
{
	if (number >= 0 && number <= UINT64_MAX)
		return (uint64_t)number;
	return number < 0 && number >= INT64_MIN ? (uint64_t)(int64_t)number : 0;
}

static struct operand_value intersect(struct operand_value left, struct operand_value right)
{
	long double a = 0, b = 0;

	/* In a recording, the names of a program's own flags have no numbers. */
	if (right.name && !right.has_number && word_of(left) && !left.name) {
		g_auto(GStrv) names = g_strsplit(word_of(left), "|", -1);

		if (g_strv_contains((const char *const *)names, right.name))
			return constants_value(right.name, &(uint64_t){ 0 }) ? right : of_number(1);
		if (!constants_value(right.name, &(uint64_t){ 0 }))
			return of_number(0);
	}
	if (find_number(left, &a) && (a == 0 || find_number(right, &b)))
		return of_number(a == 0 ? 0 : bits_of(a) & bits_of(b));
	return (struct operand_value){ 0 };
}

static struct operand_value evaluate(const struct expression *expression,
				     const struct call_facts *facts)
{
	enum operation operation = expression->operation;

	if (operation == OP_NUMBER)
		return (struct operand_value){ .number = expression->number,
					       .has_number = true,
					       .is_null = expression->is_null };
	if (operation == OP_TEXT)
		return (struct operand_value){ .name = expression->text->str, .is_text = true };
	if (operation == OP_PATH)
		return evaluate_path(expression, facts);
	if (operation == OP_BITS)
		return intersect(evaluate(expression->left, facts),
				 evaluate(expression->right, facts));
	enum verdict verdict = evaluate_condition(expression, facts);

	return verdict == VERDICT_UNKNOWN ? (struct operand_value){ 0 } : of_number(verdict);
}

enum verdict evaluate_condition(const struct expression *condition, const struct call_facts *facts)
{
	enum operation operation = condition->operation;

	if (operation <= OP_PATH || operation == OP_BITS)
		return truth_of(evaluate(condition, facts));
	if (operation > OP_AND)
		return compare(operation, evaluate(condition->left, facts),
			       evaluate(condition->right, facts));
	enum verdict left = evaluate_condition(condition->left, facts),
		     decisive = operation == OP_OR;

	if (operation == OP_NOT)
		return left == VERDICT_UNKNOWN ? left : !left;
	enum verdict right = left == decisive ? left : evaluate_condition(condition->right, facts);

	return right == decisive || left != VERDICT_UNKNOWN ? right : VERDICT_UNKNOWN;
}

bool evaluate_value(GString *detail, const struct expression *expression,
		    const struct call_facts *facts)
{
	struct operand_value value = evaluate(expression, facts);
	bool is_test = expression->operation >= OP_NOT && expression->operation != OP_BITS;

	if (value.token && *value.token == TOKEN_RECORD && value.has_number)
		detail_put_address(detail, bits_of(value.number));
	else if (value.token)
		g_string_append_len(detail, value.token, detail_skip(value.token) - value.token);
	else if (value.name)
		detail_put(detail, TOKEN_STRING, value.name);
	else if (value.has_number && is_test)
		detail_put(detail, TOKEN_LITERAL, value.number != 0 ? "true" : "false");
	else if (value.has_number)
		detail_printf(detail, TOKEN_LITERAL, "%.0Lf", value.number);
	return value.token || is_known(value);
}
