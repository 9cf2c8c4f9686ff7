#include "tracer/image/declaration.h"

#include "tracer/base/error.h"
#include "tracer/image/convention.h"

#define SKIPPED "const|volatile|restrict|__restrict|extern|static|inline"

/* The first row that matches the words of a type decides. */
static const struct {
	const char *pattern;
	enum type_kind kind;
	unsigned size;
} scalars[] = {
	{ "void", TYPE_VOID, 0 },
	{ "bool|_Bool", TYPE_BOOL, 1 },
	{ "float", TYPE_FLOAT, 4 },
	{ "double", TYPE_FLOAT, 8 },
	{ "long double", TYPE_FLOAT, 16 },
	{ "(signed )?char|int8_t", TYPE_SIGNED, 1 },
	{ "unsigned char|uint8_t", TYPE_UNSIGNED, 1 },
	{ "(signed )?short( int)?|int16_t", TYPE_SIGNED, 2 },
	{ "unsigned short( int)?|uint16_t", TYPE_UNSIGNED, 2 },
	{ "signed( int)?|int|int32_t|pid_t|enum \\w+", TYPE_SIGNED, 4 },
	{ "unsigned( int)?|uint32_t|mode_t|[ug]id_t|socklen_t", TYPE_UNSIGNED, 4 },
	{ "(signed )?long( long)?( int)?|int64_t|ssize_t|off_t|time_t|intptr_t|ptrdiff_t",
	  TYPE_SIGNED, 8 },
	{ "unsigned long( long)?( int)?|long unsigned( int)?|uint64_t|size_t|uintptr_t",
	  TYPE_UNSIGNED, 8 },
};

static char *replace(const char *pattern, const char *text, const char *with)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);

	return g_strstrip(g_regex_replace_literal(regex, text, -1, 0, with, 0, NULL));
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
	for (size_t i = 0; i < G_N_ELEMENTS(scalars); i++) {
		g_autofree char *whole = g_strdup_printf("^(%s)$", scalars[i].pattern);

		if (g_regex_match_simple(whole, words, G_REGEX_RAW, 0))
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
	if (!type && may_have_name && (type = parse_type(nameless, types)))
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
	g_autofree char *simple = replace("\\(\\s*\\*\\s*\\w*\\s*\\)\\s*\\([^()]*\\)", list, "**");
	g_auto(GStrv) items = g_strsplit(simple, ",", -1);

	for (char **item = items; *item && !g_str_equal(g_strstrip(*item), "..."); item++) {
		g_autofree char *name = NULL;
		const struct type *type = parse_item(*item, types, &name, error);

		if (!type)
			return false;
		if (type->kind != TYPE_VOID)
			signature_add(signature, name, type);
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
