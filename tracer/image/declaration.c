#include "tracer/image/declaration.h"

#include <stdlib.h>

#include "tracer/base/error.h"
#include "tracer/image/convention.h"

#define SKIPPED "const|volatile|restrict|__restrict|extern|static|inline"

/* The words of a type may come in any order, so these have them sorted. */
static const struct {
	const char *pattern;
	enum type_kind kind;
	unsigned size;
} scalars[] = {
	{ "void", TYPE_VOID, 0 },
	{ "bool|_Bool", TYPE_BOOL, 1 },
	{ "float", TYPE_FLOAT, 4 },
	{ "double", TYPE_FLOAT, 8 },
	{ "double long", TYPE_FLOAT, 16 },
	{ "char( signed)?|int8_t", TYPE_SIGNED, 1 },
	{ "char unsigned|uint8_t", TYPE_UNSIGNED, 1 },
	{ "(int )?short( signed)?|int16_t", TYPE_SIGNED, 2 },
	{ "(int )?short unsigned|uint16_t", TYPE_UNSIGNED, 2 },
	{ "(int )?signed|int|int32_t|pid_t|wchar_t|clockid_t|enum \\w+|\\w+ enum", TYPE_SIGNED, 4 },
	{ "(int )?unsigned|uint32_t|mode_t|[ug]id_t|socklen_t|useconds_t", TYPE_UNSIGNED, 4 },
	{ "(int )?long( long)?( signed)?|int(64|ptr|max)_t|ssize_t|off(64)?_t|time_t|ptrdiff_t",
	  TYPE_SIGNED, 8 },
	{ "(int )?long( long)? unsigned|uint(64|ptr|max)_t|size_t|pthread_t", TYPE_UNSIGNED, 8 },
	{ "__int128( signed)?|__int128_t", TYPE_SIGNED, 16 },
	{ "__int128 unsigned|__uint128_t", TYPE_UNSIGNED, 16 },
};

static char *replace(const char *pattern, const char *text, const char *with)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);

	return g_strstrip(g_regex_replace(regex, text, -1, 0, with, 0, NULL));
}

static int by_text(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

static char *sort_words(const char *words)
{
	g_auto(GStrv) list = g_strsplit(words, " ", -1);

	qsort(list, g_strv_length(list), sizeof(*list), by_text);
	return g_strjoinv(" ", list);
}

static struct type *parse_type(const char *words, GPtrArray *types)
{
	g_autofree char *base = g_strstrip(g_strndup(words, strcspn(words, "*&[")));
	const char *marks = words + strcspn(words, "*&[");

	if (*marks && *base) {
		struct type *pointer = signature_add_type(types, TYPE_POINTER, sizeof(void *));
		struct type *character = signature_add_type(types, TYPE_SIGNED, 1);

		character->is_character = true;
		if (g_str_equal(base, "char") && *marks != '&' && !strpbrk(marks + 1, "*&["))
			pointer->target = character;
		return pointer;
	}
	g_autofree char *sorted = sort_words(words);

	for (size_t i = 0; i < G_N_ELEMENTS(scalars); i++) {
		g_autofree char *whole = g_strdup_printf("^(%s)$", scalars[i].pattern);

		if (g_regex_match_simple(whole, sorted, G_REGEX_RAW, 0))
			return signature_add_type(types, scalars[i].kind, scalars[i].size);
	}
	return NULL;
}

/* A type, and perhaps a name after it. */
static struct type *parse_item(const char *text, GPtrArray *types, char **name, GError **error)
{
	g_autofree char *bare = replace("\\b(" SKIPPED ")\\b", text, " ");
	g_autofree char *words = replace("\\s+", bare, " ");
	g_auto(GStrv) parts = g_regex_split_simple(
		"(?<=[ *&])([A-Za-z_][\\w:.$@+]*) ?(?=(?:\\[\\w*\\])*$)", words, G_REGEX_RAW, 0);
	bool may_have_name = g_strv_length(parts) > 1;
	g_autofree char *nameless =
		may_have_name ? g_strstrip(g_strconcat(parts[0], parts[2], NULL)) : NULL;
	struct type *type =
		strpbrk(words, "*&[") && may_have_name ? NULL : parse_type(words, types);

	*name = NULL;
	if (!type && may_have_name && !parse_type(parts[1], types) &&
	    (type = parse_type(nameless, types)))
		*name = g_strdup(parts[1]);
	if (!type)
		error_set(error, "cannot tell the type of '%s'; use C's own types, or a pointer",
			  words);
	return type;
}

static bool parse_parameters(const char *list, GPtrArray *types, struct signature *signature,
			     GError **error)
{
	/* A pointer to a function is just a pointer. */
	g_autofree char *simple =
		replace("\\(\\s*\\*\\s*(\\w*)\\s*\\)\\s*\\([^()]*\\)", list, "**\\1");
	g_auto(GStrv) items = g_strsplit(simple, ",", -1);

	for (char **item = items; *item && (item[1] || !g_str_equal(g_strstrip(*item), "..."));
	     item++) {
		g_autofree char *name = NULL;
		const struct type *type = parse_item(*item, types, &name, error);

		if (!type)
			return false;
		if (type->kind != TYPE_VOID)
			signature_add(signature, name, type);
		else if (items[1])
			return error_set(error, "void cannot stand beside other parameters");
	}
	return true;
}

struct signature *declaration_parse(const char *text, GPtrArray *types, char **name, GError **error)
{
	g_auto(GStrv) parts = g_regex_split_simple("^([^(]*)\\((.*)\\)\\s*;?\\s*$", text,
						   G_REGEX_RAW | G_REGEX_DOTALL, 0);
	bool is_whole = g_strv_length(parts) > 2;
	const struct type *result = is_whole ? parse_item(parts[1], types, name, error) : NULL;

	if (!is_whole || (result && !*name))
		error_set(error, "'%s' is not like 'double f(int, char *)'", text);
	if (!result || !*name)
		return NULL;
	struct signature *signature = signature_new(result);

	if (parse_parameters(parts[2], types, signature, error)) {
		convention_place(signature, DIALECT_STANDARD);
		return signature;
	}
	signature_free(signature);
	g_clear_pointer(name, g_free);
	return NULL;
}
