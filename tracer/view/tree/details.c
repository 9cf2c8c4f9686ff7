#include "tracer/view/tree/details.h"

#include "tracer/view/text/format.h"
#include "tracer/view/text/jsonl.h"

#define UNAVAILABLE "<unavailable>"

static const char *append_text(GString *line, const char *value);

/* Returns what follows the container. The pairs in `newer`, if any, replace its own. */
static const char *append_text_items(GString *line, const char *container, const char *brackets,
				     const char *newer)
{
	const char *first = detail_next(container), *at = first;

	g_string_append_c(line, brackets[0]);
	while (*at != TOKEN_END) {
		g_string_append(line, at == first ? "" : ", ");
		const char *replacement = *at == TOKEN_KEY ? detail_find(newer, at + 1) : NULL;

		if (*at == TOKEN_KEY && !g_str_equal(container + 1, DETAIL_BY_PLACE)) {
			format_printable(line, at + 1);
			g_string_append_c(line, '=');
		}
		at = *at == TOKEN_KEY ? detail_next(at) : at;
		if (replacement)
			append_text(line, replacement);
		at = replacement ? detail_skip(at) : append_text(line, at);
	}
	g_string_append(line, !at[1] ? "" : at == first ? "..." : ", ...");
	g_string_append_c(line, brackets[1]);
	return detail_next(at);
}

static bool is_cut_text(const char *value)
{
	return *value == TOKEN_CUT_STRING || *value == TOKEN_CUT_BYTES;
}

static void append_bytes(GString *line, const char *escaped)
{
	format_printable(g_string_append_c(line, '"'), escaped);
	g_string_append_c(line, '"');
}

static void append_quoted(GString *line, const char *bytes)
{
	g_autoptr(GString) text = g_string_new(bytes);

	g_string_replace(text, "\\", "\\\\", 0);
	g_string_replace(text, "\"", "\\\"", 0);
	g_string_append_c(line, '"');
	format_printable(line, text->str);
	g_string_append_c(line, '"');
}

/* As Ok(1), Pair(1, 2) or Rect{w=1, h=2}. */
static const char *append_variant(GString *line, const char *variant)
{
	const char *key = detail_next(variant), *content = detail_next(key);
	bool has_brackets =
		(*content == TOKEN_RECORD && !g_str_equal(content + 1, DETAIL_VARIANT)) ||
		(*content == TOKEN_LIST && content[1]);

	format_printable(line, key + 1);
	append_text(g_string_append(line, has_brackets ? "" : "("), content);
	g_string_append(line, has_brackets ? "" : ")");
	return detail_skip(variant);
}

static const char *append_text(GString *line, const char *value)
{
	if (*value == TOKEN_RECORD && g_str_equal(value + 1, DETAIL_VARIANT) &&
	    *detail_next(value) == TOKEN_KEY)
		return append_variant(line, value);
	if (*value == TOKEN_RECORD || *value == TOKEN_LIST)
		return append_text_items(line, value,
					 *value == TOKEN_RECORD ? "{}"
					 : value[1]		? "()"
								: "[]",
					 NULL);
	if (*value == TOKEN_STRING || *value == TOKEN_CUT_STRING)
		append_quoted(line, value + 1);
	else if (*value == TOKEN_BYTES || *value == TOKEN_CUT_BYTES)
		append_bytes(line, value + 1);
	else if (*value == TOKEN_UNAVAILABLE)
		g_string_append(line, UNAVAILABLE);
	else
		format_printable(line, g_str_equal(value, "lnull") ? "NULL" : value + 1);
	g_string_append(line, is_cut_text(value) ? "..." : "");
	return detail_next(value);
}

bool details_append_arguments(GString *line, const char *detail, const char *end_detail)
{
	const char *args = detail_find_values(detail),
		   *outputs = detail_find(end_detail, "outputs");

	return args && *args == TOKEN_RECORD &&
	       append_text_items(line, args, "()",
				 outputs && *outputs == TOKEN_RECORD ? detail_next(outputs) : NULL);
}

void details_append_result(GString *line, const char *detail)
{
	const char *result = detail_find_result(detail), *code = detail_find(detail, "errno");

	if (result)
		append_text(g_string_append(line, " = "), result);
	if (code)
		append_text(g_string_append_c(line, ' '), code);
}

void details_append_outputs(GString *line, const char *detail)
{
	const char *outputs = detail_find(detail, "outputs");

	if (!outputs || *outputs != TOKEN_RECORD)
		return;
	for (const char *at = detail_next(outputs); *at == TOKEN_KEY;
	     at = append_text(g_string_append_c(line, '='), detail_next(at)))
		format_printable(g_string_append(line, at == detail_next(outputs) ? " -> " : ", "),
				 at + 1);
}

bool details_replace_arguments(const char *detail)
{
	const char *outputs = detail_find(detail, "outputs");

	return outputs && g_str_equal(outputs + 1, DETAIL_BY_PLACE);
}

static const char *text_of(const char *frame, const char *key)
{
	const char *value = detail_find(detail_next(frame), key);

	return value ? value + 1 : NULL;
}

void details_append_stack(GString *lines, const char *prefix, const char *detail, bool color)
{
	const char *at = detail_find(detail, "stack");

	if (!at || *at != TOKEN_LIST)
		return;
	for (at = detail_next(at); *at == TOKEN_RECORD; at = detail_skip(at)) {
		struct stack_frame frame = { text_of(at, "function"),
					     text_of(at, "module"),
					     text_of(at, "file"),
					     g_ascii_strtoull(text_of(at, "line") ?: "", NULL, 10),
					     text_of(at, "inlined"),
					     text_of(at, "il_offset"),
					     g_ascii_strtoull(text_of(at, "il_offset") ?: "", NULL,
							      10) };

		format_styled(g_string_append(lines, prefix), color, STYLE_DIM, "> ");
		format_frame(lines, &frame, color);
		g_string_append_c(lines, '\n');
	}
	if (*at == TOKEN_END && at[1])
		g_string_append_printf(lines, "%s> ...\n", prefix);
}

/* Each byte becomes the character with its number, so that none is lost. */
static void append_json_bytes(GString *line, const char *token)
{
	g_autoptr(GString) bytes = g_string_new(NULL);
	g_autoptr(GString) text = g_string_new(NULL);

	detail_append_content(bytes, token);
	for (size_t i = 0; i < bytes->len; i++)
		g_string_append_unichar(text, (uint8_t)bytes->str[i]);
	jsonl_append(line, json_stringn(text->str, text->len));
}

static const char *append_json(GString *line, const char *value, bool *is_cut)
{
	const char *first = detail_next(value), *at = first;

	*is_cut |= is_cut_text(value);
	if (*value == TOKEN_LITERAL) {
		g_string_append(line, value + 1);
	} else if (*value == TOKEN_BYTES || *value == TOKEN_CUT_BYTES) {
		append_json_bytes(line, value);
	} else if (*value != TOKEN_RECORD && *value != TOKEN_LIST) {
		jsonl_append(line,
			     jsonl_string(*value == TOKEN_UNAVAILABLE ? UNAVAILABLE : value + 1));
	} else {
		g_string_append_c(line, *value);
		while (*at != TOKEN_END) {
			g_string_append(line, at == first ? "" : ",");
			if (*at == TOKEN_KEY) {
				at = append_json(line, at, is_cut);
				g_string_append_c(line, ':');
			}
			at = append_json(line, at, is_cut);
		}
		g_string_append_c(line, *value == TOKEN_RECORD ? '}' : ']');
		*is_cut |= at[1] != '\0';
		return detail_next(at);
	}
	return first;
}

void details_append_json(GString *line, const char *detail)
{
	static const char *const keys[] = { "args",	 "values",   "result",	  "value",
					    "errno",	 "outputs",  "exception", "stack",
					    "call_file", "call_line" };
	bool is_cut = false;

	for (size_t i = 0; detail && i < G_N_ELEMENTS(keys); i++) {
		const char *value = detail_find(detail, keys[i]);

		/* What is meant is left out where it is the same. */
		if (!value && i && g_str_has_prefix(keys[i], "value"))
			value = detail_find(detail, keys[i - 1]);

		if (value) {
			g_string_append_printf(line, ",\"%s\":", keys[i]);
			append_json(line, value, &is_cut);
		}
	}
	if (is_cut)
		g_string_append(line, ",\"truncated\":true");
}

void details_append_call_place(GString *line, const char *detail)
{
	const char *file = detail_find(detail, "call_file"),
		   *number = detail_find(detail, "call_line");

	if (!file || !number)
		return;
	format_printable(g_string_append(line, " from "),
			 strrchr(file, '/') ? strrchr(file, '/') + 1 : file + 1);
	format_printable(g_string_append_c(line, ':'), number + 1);
}

void details_append_value(GString *line, const char *value, bool is_json)
{
	if (is_json)
		append_json(line, value, &(bool){ false });
	else
		append_text(line, value);
}
