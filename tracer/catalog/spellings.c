#include "tracer/catalog/spellings.h"

#include "tracer/image/demangle.h"
#include "tracer/names/short_name.h"

static void add(GArray *spellings, char *text, const char *symbol)
{
	struct spelling spelling = { text, symbol };

	if (text)
		g_array_append_val(spellings, spelling);
}

static void clear_spelling(gpointer spelling)
{
	g_free((char *)((struct spelling *)spelling)->text);
}

GArray *spellings_new(void)
{
	GArray *spellings = g_array_new(false, false, sizeof(struct spelling));

	g_array_set_clear_func(spellings, clear_spelling);
	return spellings;
}

static void add_forms(GArray *spellings, char *name, const char *symbol)
{
	char *plain = demangle_name(name, false);

	add(spellings, name, symbol);
	add(spellings, plain, symbol);
	add(spellings, demangle_name(name, true), symbol);
	if (plain || strpbrk(name, "[/"))
		add(spellings, short_name_of(plain ?: name, (struct short_form){ 0 }), symbol);
}

void spellings_add_symbol(GArray *spellings, const char *symbol)
{
	size_t stem_len = demangle_stem_len(symbol);

	add_forms(spellings, g_strdup(symbol), symbol);
	if (symbol[stem_len])
		add_forms(spellings, g_strndup(symbol, stem_len), symbol);
}

void spellings_add_name(GArray *spellings, char *name)
{
	add(spellings, name, NULL);
}

struct match spellings_judge(struct selection *selection, const struct function *function,
			     bool is_included)
{
	g_autoptr(GArray) spellings = spellings_new();

	spellings_add_name(spellings, g_strdup(function->full_name ?: function->name));
	for (char **symbol = function->symbols; symbol && *symbol; symbol++)
		spellings_add_symbol(spellings, *symbol);
	return selection_judge(
		selection,
		&(struct candidate){ function->module, function->soname, .is_included = is_included,
				     .spellings = (const struct spelling *)spellings->data,
				     .spelling_count = spellings->len, .file = function->file });
}
