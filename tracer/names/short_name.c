#include "tracer/names/short_name.h"

#include <glib.h>
#include <string.h>

#include "tracer/image/demangle.h"

#define ANONYMOUS "(anonymous namespace)::"

enum {
	MOST_NESTING = 32
};

struct shortener {
	const char *name;
	struct short_form form;
	GString *text;
	unsigned depth;
};

static void shorten(struct shortener *shortener, const char *at, const char *end);

static bool is_word(char c)
{
	return g_ascii_isalnum(c) || c == '_' || c == '$' || (unsigned char)c > G_MAXINT8;
}

static bool starts(const char *at, const char *end, const char *prefix)
{
	return (size_t)(end - at) >= strlen(prefix) && !memcmp(at, prefix, strlen(prefix));
}

static bool keeps(const struct shortener *shortener, const char *start, const char *end)
{
	for (unsigned i = 0; i < shortener->form.kept_count; i++)
		if (shortener->form.kept[i] - (start - shortener->name) < (size_t)(end - start))
			return true;
	return false;
}

/* Past a word, and if that is `operator`, past its sign. */
static const char *skip_word(const char *at, const char *end)
{
	const char *start = at;

	while (at < end && is_word(*at))
		at++;
	if (at - start != strlen("operator") || !starts(start, end, "operator"))
		return at;
	if (starts(at, end, "()") || starts(at, end, "[]") || starts(at, end, "->"))
		return at + 2;
	while (at < end && strchr("<>=-*/", *at))
		at++;
	return at;
}

/* The first `wanted` that is in no brackets; or else the bracket that closes; or else `end`. */
static const char *find_outside(const char *at, const char *end, const char *wanted)
{
	for (size_t depth = 0; at < end;) {
		if (!depth && wanted && starts(at, end, wanted))
			return at;
		if (is_word(*at) || starts(at, end, "->")) {
			at = *at == '-' ? at + 2 : skip_word(at, end);
			continue;
		}
		if (strchr(">)]}", *at) && !depth--)
			return at;
		depth += !!strchr("<([{", *at++);
	}
	return end;
}

static bool is_inline_namespace(const char *word, const char *end)
{
	static const char *const stems[] = {
		"__", "__cxx", "__ndk", "_V", "lts_", "v", "json_abi_v"
	};

	for (size_t i = 0; i < G_N_ELEMENTS(stems); i++) {
		const char *rest = word + strlen(stems[i]);

		if (starts(word, end, stems[i]) && rest < end &&
		    strspn(rest, "0123456789_") >= (size_t)(end - rest))
			return true;
	}
	/* Rust's macros put what they derive in a constant of this name. */
	return end - word == 1 && *word == '_';
}

/* Of a list, only the items that must stay. */
static void put_kept_items(struct shortener *shortener, const char *open, const char *close)
{
	bool has_any = false;

	g_string_append_c(shortener->text, *open);
	for (const char *at = open + 1, *next; at < close; at = next + 1) {
		next = find_outside(at, close, ",");
		if (!keeps(shortener, at, next + 1))
			continue;
		g_string_append(shortener->text, has_any ? ", " : "");
		shorten(shortener, at + (*at == ' '), next - (next > at + 1 && next[-1] == ' '));
		has_any = true;
	}
	g_string_append_c(shortener->text, *close);
}

static void put_whole(struct shortener *shortener, const char *open, const char *close)
{
	g_string_append_c(shortener->text, *open);
	shorten(shortener, open + 1, close);
	g_string_append_c(shortener->text, *close);
}

/* Rust's <Type as Trait> and <impl Trait for Type> become the type, or failing a path, the trait.
 */
static void put_implementation(struct shortener *shortener, const char *open, const char *close)
{
	const char *type = open + 1, *end = find_outside(type, close, " as ");
	bool is_in_path = starts(type, close, "impl ");

	if (is_in_path) {
		const char *word = find_outside(type, close, " for ");

		type = word < close ? word + strlen(" for ") : type + strlen("impl ");
	}
	if (keeps(shortener, open, type) || keeps(shortener, end, close))
		return put_whole(shortener, open, close);
	for (const char *part; is_in_path && (part = find_outside(type, end, "::")) < end &&
			       !keeps(shortener, type, part + 1);)
		type = part + 2;
	if (end < close && find_outside(type, end, "::") == end && !keeps(shortener, type, end))
		return shorten(shortener, end + strlen(" as "), close);
	while (!keeps(shortener, type, type + 1) && type < end &&
	       (*type == '&' || starts(type, end, "mut ") || starts(type, end, "dyn ")))
		type += *type == '&' ? 1 : strlen("mut ");
	shorten(shortener, type, end);
}

/* Returns where the name goes on. `before` is the character before the bracket, or 0. */
static const char *put_group(struct shortener *shortener, char before, const char *open,
			     const char *end)
{
	const char *close = find_outside(open + 1, end, NULL);
	GString *text = shortener->text;

	if (close == end) {
		g_string_append_len(text, open, end - open);
		return end;
	}
	bool is_kept = keeps(shortener, open, close + 1);
	bool follows_name = is_word(before) || before == ']' || before == '>' || before == ')';

	if (*open == '<' && (!before || starts(open, end, "<impl "))) {
		put_implementation(shortener, open, close);
	} else if (*open == '<' || (*open == '[' && follows_name)) {
		if (before == ':' || (before == ' ' && !is_kept))
			g_string_truncate(text,
					  text->len - MIN(text->len, before == ':' ? 2U : 1U));
		if (is_kept)
			put_kept_items(shortener, open, close);
	} else if (*open != '(' || !(follows_name || (before && strchr("<=-*/", before))) ||
		   keeps(shortener, open, end) ||
		   (shortener->form.has_parameters && shortener->depth == 1 &&
		    find_outside(close + 1, end, "::") == end)) {
		put_whole(shortener, open, close);
	} else if (starts(close + 1, end, " const")) {
		close += strlen(" const");
	}
	return close + 1;
}

static void shorten(struct shortener *shortener, const char *at, const char *end)
{
	const char *start = at;
	size_t mark = shortener->text->len;

	for (shortener->depth++; at < end && shortener->depth <= MOST_NESTING;) {
		const char *next = is_word(*at) ? skip_word(at, end) : at + 1;

		if (starts(at, end, ANONYMOUS) && !keeps(shortener, at, at + 1))
			next = at + strlen(ANONYMOUS);
		else if (strchr("<([", *at))
			next = put_group(shortener, at > start ? at[-1] : '\0', at, end);
		else if (at > start && at[-1] == ':' && starts(next, end, "::") &&
			 is_inline_namespace(at, next) && !keeps(shortener, at, next))
			next += 2;
		else if (*at == '/' && !keeps(shortener, start, next))
			g_string_truncate(shortener->text, mark);
		else
			g_string_append_len(shortener->text, at, next - at);
		at = next;
	}
	shortener->depth--;
}

char *short_name_of(const char *name, struct short_form form)
{
	struct shortener shortener = { name, form, .text = g_string_new(NULL) };
	const char *suffix = name + demangle_stem_len(name), *end = suffix + strlen(suffix);

	shorten(&shortener, name, suffix);
	/* Such a part is called by the function whose name it has. */
	if (keeps(&shortener, suffix, end))
		g_string_append(shortener.text, suffix);
	else if (strstr(suffix, ".part."))
		g_string_append(shortener.text, ".part");
	if (!shortener.text->len)
		g_string_append(shortener.text, name);
	return g_string_free(shortener.text, false);
}
