#include "tracer/query/expression.h"

#include <stdlib.h>

#include "tracer/base/error.h"

enum {
	MOST_NODES = 256,
	UNARY_LEVEL = 5,
};

/* A longer sign comes before any that it starts with. Unlike C's, & binds before a comparison. */
static const struct sign {
	const char *text;
	enum operation operation;
	unsigned level;
} signs[] = {
	{ "||", OP_OR, 1 },	 { "&&", OP_AND, 2 },	  { "==", OP_EQUAL, 3 },
	{ "!=", OP_UNEQUAL, 3 }, { "<=", OP_AT_MOST, 3 }, { ">=", OP_AT_LEAST, 3 },
	{ "<", OP_LESS, 3 },	 { ">", OP_MORE, 3 },	  { "~", OP_GLOB, 3 },
	{ "&", OP_BITS, 4 },
};

static const struct {
	const char *name;
	double ns;
} units[] = { { "", 1 },    { "ns", 1 },   { "us", 1e3 },  { "ms", 1e6 },
	      { "s", 1e9 }, { "m", 60e9 }, { "h", 3600e9 } };

struct parser {
	const char *text;
	const char *at;
	unsigned nodes;
	GError **error;
};

static struct expression *parse_level(struct parser *parser, unsigned level);

static void *fail(struct parser *parser, struct expression *partial, const char *what)
{
	if (!*parser->error)
		error_set(parser->error, "at column %td, %s", parser->at - parser->text + 1, what);
	expression_free(partial);
	return NULL;
}

static bool accept(struct parser *parser, const char *sign)
{
	parser->at += strspn(parser->at, " \t\n");
	bool is_there = g_str_has_prefix(parser->at, sign);

	parser->at += is_there ? strlen(sign) : 0;
	return is_there;
}

static struct expression *make(struct expression node)
{
	return g_memdup2(&node, sizeof(node));
}

static char *take_word(struct parser *parser)
{
	const char *start = parser->at;

	while (g_ascii_isalnum(*parser->at) || *parser->at == '_' ||
	       (uint8_t)*parser->at > INT8_MAX)
		parser->at++;
	return g_strndup(start, parser->at - start);
}

static struct expression *parse_number(struct parser *parser)
{
	char *whole_end, *end;
	long double whole = g_ascii_strtoull(parser->at, &whole_end, 0),
		    number = strtold(parser->at, &end);

	number = whole_end == end && number <= UINT64_MAX ? whole : number;
	parser->at = end;
	g_autofree char *unit = take_word(parser);

	for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
		if (g_str_equal(unit, units[i].name))
			return make(
				(struct expression){ OP_NUMBER, .number = number * units[i].ns });
	parser->at = end;
	return fail(parser, NULL, "a time's unit must be ns, us, ms, s, m or h");
}

/* One character in single quotes is also its number. */
static struct expression *parse_text(struct parser *parser)
{
	const char *end = parser->at + 1;

	while (*end && *end != *parser->at)
		end += *end == '\\' && end[1] ? 2 : 1;
	if (!*end)
		return fail(parser, NULL, "this string has no end");
	g_autofree char *escaped = g_strndup(parser->at + 1, end - parser->at - 1),
			*plain = g_strcompress(escaped);

	parser->at = end + 1;
	return make((struct expression){ OP_TEXT, .text = g_string_new(plain) });
}

static void clear_step(void *step)
{
	g_free(((struct path_step *)step)->name);
}

static bool parse_step(struct parser *parser, struct expression *path, bool is_index)
{
	accept(parser, "");
	struct path_step step = { .column = parser->at - parser->text + 1 };
	const char *start = parser->at;

	if (is_index && g_ascii_isdigit(*start))
		step.index = g_ascii_strtoull(start, (char **)&parser->at, 0);
	else if (!is_index)
		step.name = take_word(parser);
	g_array_append_val(path->steps, step);
	if (parser->at == start)
		return fail(parser, NULL,
			    is_index ? "a number must follow [" : "a field's name must follow");
	return !is_index || accept(parser, "]") || fail(parser, NULL, "a ] is missing");
}

static struct expression *parse_path(struct parser *parser)
{
	static const char *const roots[] = {
		[ROOT_RESULT] = "result", [ROOT_ERRNO] = "errno", [ROOT_DURATION] = "duration"
	};
	static const char *const zeros[] = {
		"false", "null", "NULL", "nullptr", "nil", "None", NULL
	};
	struct expression *path = make((struct expression){
		OP_PATH, .steps = g_array_new(false, false, sizeof(struct path_step)) });
	const char *start = parser->at, *end;
	bool is_index = false;

	g_array_set_clear_func(path->steps, clear_step);
	do {
		if (path->steps->len == MOST_NODES || !parse_step(parser, path, is_index))
			return fail(parser, path, "this is too long");
		end = parser->at;
	} while ((is_index = accept(parser, "[")) || accept(parser, ".") || accept(parser, "->"));
	path->text = g_string_new_len(start, end - start);
	for (enum root root = ROOT_RESULT; root <= ROOT_DURATION; root++)
		if (g_str_equal(expression_step(path, 0)->name, roots[root]))
			path->root = root;
	path->number = g_str_equal(path->text->str, "true");
	if (path->number || g_strv_contains(zeros, path->text->str))
		path->operation = OP_NUMBER;
	path->is_null = path->operation == OP_NUMBER && g_ascii_tolower(*start) == 'n';
	if (path->root > ROOT_RESULT && path->steps->len > 1)
		return fail(parser, path, "errno and duration have no fields");
	return path;
}

static struct expression *parse_operand(struct parser *parser)
{
	struct expression *inner;

	if (++parser->nodes > MOST_NODES)
		return fail(parser, NULL, "this is too long");
	if (accept(parser, "!"))
		return (inner = parse_operand(parser))
			       ? make((struct expression){ OP_NOT, .left = inner })
			       : NULL;
	if (accept(parser, "(")) {
		inner = parse_level(parser, 1);
		return accept(parser, ")") ? inner : fail(parser, inner, "a ) is missing");
	}
	bool is_negative = *parser->at == '-' && g_ascii_isdigit(parser->at[1]);

	parser->at += is_negative;
	if (g_ascii_isdigit(*parser->at)) {
		if ((inner = parse_number(parser)) && is_negative)
			inner->number = -inner->number;
		return inner;
	}
	if (*parser->at == '"' || *parser->at == '\'')
		return parse_text(parser);
	if (g_ascii_isalpha(*parser->at) || *parser->at == '_' || (uint8_t)*parser->at > INT8_MAX)
		return parse_path(parser);
	return fail(parser, NULL, "a name, a number or a string in quotes must follow");
}

static const struct sign *accept_sign(struct parser *parser, unsigned level)
{
	accept(parser, "");
	for (const struct sign *sign = signs; sign < signs + G_N_ELEMENTS(signs); sign++)
		if (g_str_has_prefix(parser->at, sign->text))
			return sign->level == level && accept(parser, sign->text) ? sign : NULL;
	return NULL;
}

static struct expression *parse_level(struct parser *parser, unsigned level)
{
	if (level == UNARY_LEVEL)
		return parse_operand(parser);
	struct expression *left = parse_level(parser, level + 1);

	for (const struct sign *sign; left && (sign = accept_sign(parser, level));) {
		struct expression *right = parse_level(parser, level + 1);

		left = make((struct expression){ sign->operation, left, .right = right });
		if (!right || (sign->operation == OP_GLOB && right->operation != OP_TEXT))
			return fail(parser, left, "what follows ~ must be a glob in quotes");
		if (right->operation == OP_PATH && right->steps->len == 1 &&
		    sign->operation > OP_AND)
			right->compared = left->left;
	}
	return left;
}

struct expression *expression_parse(const char *text, size_t start, size_t len, GError **error)
{
	g_autofree char *copy = g_strndup(text, start + len);
	struct parser parser = { copy, copy + start, .error = error };
	struct expression *expression = parse_level(&parser, 1);

	accept(&parser, "");
	if (!expression || !*parser.at)
		return expression;
	return fail(&parser, expression,
		    *parser.at == '=' ? "a comparison is ==, and nothing can be assigned"
				      : "an operator must follow, such as == or &&");
}

void expression_free(struct expression *expression)
{
	if (!expression)
		return;
	expression_free(expression->left);
	expression_free(expression->right);
	if (expression->text)
		g_string_free(expression->text, true);
	g_clear_pointer(&expression->steps, g_array_unref);
	g_free(expression);
}

void expression_list_paths(const struct expression *expression, GPtrArray *paths)
{
	if (!expression)
		return;
	if (expression->operation == OP_PATH)
		g_ptr_array_add(paths, (void *)expression);
	expression_list_paths(expression->left, paths);
	expression_list_paths(expression->right, paths);
}
