#include "tracer/catalog/suggest.h"

#include <fnmatch.h>

#include "tracer/image/demangle.h"
#include "tracer/names/short_name.h"

enum {
	MAX_SUGGESTIONS = 3,
	MAX_LISTED = 8,
	MAX_COMPARED = 128,
	FAR = 1000,
};

struct suggestion {
	char *name;
	unsigned distance;
};

static unsigned edit_distance(const char *a, const char *b)
{
	unsigned row[MAX_COMPARED + 1];
	size_t len = strlen(b);

	for (size_t j = 0; j <= len; j++)
		row[j] = j;
	for (; *a; a++) {
		unsigned diagonal = row[0]++;

		for (size_t j = 1; j <= len; j++) {
			unsigned changed =
				diagonal + (g_ascii_tolower(*a) != g_ascii_tolower(b[j - 1]));

			diagonal = row[j];
			row[j] = MIN(MIN(row[j], row[j - 1]) + 1, changed);
		}
	}
	return row[len];
}

static unsigned distance(const char *wanted, const char *name)
{
	size_t wanted_len = strlen(wanted), len = strlen(name), slack = 1 + wanted_len / 4;

	if (len > MAX_COMPARED || !wanted_len)
		return FAR;
	unsigned edits = MAX(len, wanted_len) - MIN(len, wanted_len) <= slack
				 ? edit_distance(wanted, name)
				 : FAR;

	if (edits <= slack)
		return edits;
	return strcasestr(name, wanted) ? slack + len - wanted_len : FAR;
}

/* To the whole name, or to an end of it that starts at one of its parts. */
static unsigned distance_to_parts(const char *wanted, const char *name)
{
	unsigned least = distance(wanted, name);

	for (const char *at = name; (at = strpbrk(at, ":./")); at++)
		if (at[1] != ':' && strlen(at) <= 2 * strlen(wanted) + 2)
			least = MIN(least, distance(wanted, at + 1));
	return least;
}

static int compare_suggestions(gconstpointer a, gconstpointer b)
{
	const struct suggestion *left = a, *right = b;

	return (int)left->distance - (int)right->distance ?: strcmp(left->name, right->name);
}

static void consider(GArray *best, const char *wanted, const char *name)
{
	struct suggestion suggestion = { (char *)name, distance_to_parts(wanted, name) };

	for (guint i = 0; i < best->len; i++)
		if (g_str_equal(g_array_index(best, struct suggestion, i).name, name))
			return;
	if (suggestion.distance >= FAR)
		return;
	suggestion.name = g_strdup(name);
	g_array_append_val(best, suggestion);
	g_array_sort(best, compare_suggestions);
	g_array_set_size(best, MIN(best->len, MAX_SUGGESTIONS));
}

static void clear_suggestion(gpointer suggestion)
{
	g_free(((struct suggestion *)suggestion)->name);
}

static void append_near(GString *text, const GArray *best)
{
	for (guint i = 0; i < best->len; i++)
		g_string_append_printf(text, "%s %s", i ? "," : "; near names:",
				       g_array_index(best, struct suggestion, i).name);
}

char *suggest_among(const char *wanted, const GPtrArray *names)
{
	g_autoptr(GArray) best = g_array_new(false, false, sizeof(struct suggestion));
	GString *text = g_string_new(NULL);

	g_array_set_clear_func(best, clear_suggestion);
	for (guint i = 0; i < names->len; i++)
		consider(best, wanted, names->pdata[i]);
	append_near(text, best);
	for (guint i = 0; !best->len && i < MIN(names->len, MAX_LISTED); i++)
		g_string_append_printf(text, "%s %s", i ? "," : "; it has",
				       (const char *)names->pdata[i]);
	g_string_append(text, !best->len && names->len > MAX_LISTED ? ", ..." : "");
	return g_string_free(text, false);
}

static bool has_module(const struct catalog *catalog, const char *glob)
{
	for (guint i = 0; i < catalog->modules->len; i++) {
		const struct module *module = catalog->modules->pdata[i];

		if (!fnmatch(glob, module->name, 0) ||
		    !fnmatch(glob, module->image->soname ?: "", 0))
			return true;
	}
	return false;
}

static char *without_wildcards(const char *glob, size_t len)
{
	g_autofree char *copy = g_strndup(glob, len);
	g_auto(GStrv) pieces = g_strsplit_set(copy, "!*?", -1);

	return g_strjoinv("", pieces);
}

static char *warn(const struct catalog *catalog, const char *pattern)
{
	const char *at = strrchr(pattern, '@');
	bool lacks_module = at && !has_module(catalog, at + 1);
	g_autofree char *wanted =
		lacks_module
			? without_wildcards(at + 1, strlen(at + 1))
			: without_wildcards(pattern, at ? (size_t)(at - pattern) : strlen(pattern));
	g_autoptr(GArray) best = g_array_new(false, false, sizeof(struct suggestion));
	g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func(g_free);
	GString *text = g_string_new(NULL);

	g_array_set_clear_func(best, clear_suggestion);
	FEATURES_CALL(&catalog->features, list_names, others);
	for (guint i = 0; i < others->len && !lacks_module; i++)
		consider(best, wanted, others->pdata[i]);
	for (guint i = 0; i < catalog->modules->len; i++) {
		const struct module *module = catalog->modules->pdata[i];
		const GArray *symbols = module->image->symbols;

		if (lacks_module)
			consider(best, wanted, module->name);
		for (guint j = 0; j < symbols->len && !lacks_module; j++) {
			const char *symbol = g_array_index(symbols, struct symbol, j).name;
			g_autofree char *plain = demangle_name(symbol, false);
			g_autofree char *name =
				plain ? short_name_of(plain, (struct short_form){ 0 }) : NULL;

			consider(best, wanted, name ?: symbol);
		}
	}
	g_string_printf(text, "no %s matches '%s'", lacks_module ? "module" : "function", pattern);
	if (strstr(pattern, SELECTION_FILE) && !lacks_module)
		g_string_append(text, "; a function's file is known only from debug information");
	else
		append_near(text, best);
	return g_string_free(text, false);
}

static void warn_of_inlining(const struct catalog *catalog, GPtrArray *warnings)
{
	g_autoptr(GPtrArray) names = selection_sought_names(catalog->selection);

	for (guint i = 0; i < names->len; i++) {
		for (guint j = 0; j < catalog->modules->len; j++) {
			const struct module *module = catalog->modules->pdata[j];
			g_autofree char *name =
				module->role == ROLE_PROGRAM && module->debug
					? debug_find_inlined(module->debug, names->pdata[i])
					: NULL;

			if (name)
				g_ptr_array_add(
					warnings,
					g_strdup_printf(
						"%s is inlined in %s, and those calls cannot be seen",
						name, module->name));
		}
	}
}

GPtrArray *suggest_for_unmatched(const struct catalog *catalog)
{
	g_autoptr(GPtrArray) patterns = selection_unmatched(catalog->selection);
	GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);

	for (guint i = 0; i < patterns->len; i++)
		g_ptr_array_add(warnings, warn(catalog, patterns->pdata[i]));
	selection_tell_tails(catalog->selection, warnings);
	warn_of_inlining(catalog, warnings);
	FEATURES_CALL(&catalog->features, warn, warnings);
	return warnings;
}
