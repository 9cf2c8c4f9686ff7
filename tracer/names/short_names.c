#include "tracer/names/short_names.h"

#include "tracer/names/short_name.h"

enum {
	LONGEST_PARAMETERS = 24,
	LONGEST_WITH_PARAMETERS = 44,
	LONGEST_DIFFERENCE = 32,
	MOST_ADVISED = 3,
};

struct short_names {
	bool replace;
	bool are_libraries_hidden;
	GHashTable *put_off; /* a function to whether it is a variant */
	GStringChunk *strings;
	GHashTable *owners; /* a short name to the full one */
	GHashTable *by_full;
	GHashTable *counts; /* by short name, and by that and a module */
	GPtrArray *stripped; /* the names of modules */
};

struct short_names *short_names_new(bool replace, bool are_libraries_hidden)
{
	struct short_names names = { replace,
				     are_libraries_hidden,
				     g_hash_table_new(NULL, NULL),
				     g_string_chunk_new(1 << 12),
				     g_hash_table_new(g_str_hash, g_str_equal),
				     g_hash_table_new(g_str_hash, g_str_equal),
				     g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
				     g_ptr_array_new() };

	return g_memdup2(&names, sizeof(names));
}

void short_names_free(struct short_names *names)
{
	if (!names)
		return;
	g_hash_table_unref(names->put_off);
	g_hash_table_unref(names->owners);
	g_hash_table_unref(names->by_full);
	g_hash_table_unref(names->counts);
	g_ptr_array_unref(names->stripped);
	g_string_chunk_free(names->strings);
	g_free(names);
}

bool short_names_replace(const struct short_names *names)
{
	return names && names->replace;
}

static const char *claim(struct short_names *names, const char *name, const char *full)
{
	char *kept = g_string_chunk_insert(names->strings, name);

	g_hash_table_insert(names->owners, kept, (char *)full);
	return kept;
}

/* Takes over the key. */
static unsigned count(struct short_names *names, char *key)
{
	unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(names->counts, key)) + 1;

	g_hash_table_insert(names->counts, key, GUINT_TO_POINTER(number));
	return number;
}

static const char *claim_numbered(struct short_names *names, const char *stem, const char *full)
{
	for (;;) {
		g_autofree char *name = g_strdup_printf(
			"%s#%u", stem, count(names, g_strconcat("#", stem, NULL)) + 1);

		if (!g_hash_table_contains(names->owners, name))
			return claim(names, name, full);
	}
}

/* A name that is taken gets back the part in which it differs from the one that took it. */
static const char *choose(struct short_names *names, const char *full)
{
	g_autofree char *bare = short_name_of(full, (struct short_form){ 0 });
	struct short_form form = { .has_parameters = true };
	g_autofree char *name = short_name_of(full, form);

	if (strlen(name) > MIN(strlen(bare) + LONGEST_PARAMETERS, LONGEST_WITH_PARAMETERS)) {
		form.has_parameters = false;
		g_free(name);
		name = g_strdup(bare);
	}
	for (const char *owner; (owner = g_hash_table_lookup(names->owners, name));) {
		size_t at = 0;

		while (full[at] && full[at] == owner[at])
			at++;
		if (form.kept_count == SHORT_NAME_MOST_KEPT)
			return claim_numbered(names, bare, full);
		form.kept[form.kept_count++] = at;
		g_free(name);
		name = short_name_of(full, form);
	}
	return strlen(name) > strlen(bare) + LONGEST_DIFFERENCE ? claim_numbered(names, bare, full)
								: claim(names, name, full);
}

static void give(struct short_names *names, struct function *function, bool is_variant)
{
	const char *name = g_hash_table_lookup(names->by_full, function->name);

	if (!name) {
		char *full = g_string_chunk_insert(names->strings, function->name);

		name = choose(names, full);
		g_hash_table_insert(names->by_full, full, (char *)name);
	}
	if (!is_variant && count(names, g_strconcat(function->module, "/", name, NULL)) > 1)
		name = claim_numbered(names, name, "");
	const char *module = g_string_chunk_insert_const(names->strings, function->module);

	if (function->is_unnamed && !g_ptr_array_find(names->stripped, module, NULL))
		g_ptr_array_add(names->stripped, (char *)module);
	function->short_name = name;
	function->name = names->replace ? name : function->name;
	function->holds_module = names->replace && function->is_unnamed && strstr(name, "+0x");
}

void short_names_give(struct short_names *names, struct function *function, bool is_variant)
{
	if (names && names->are_libraries_hidden && function->owner)
		g_hash_table_insert(names->put_off, function, GINT_TO_POINTER(is_variant));
	else if (names)
		give(names, function, is_variant);
}

void short_names_reveal(void *context, const struct function *function)
{
	struct short_names *names = context;
	void *key, *is_variant;

	if (names && g_hash_table_steal_extended(names->put_off, function, &key, &is_variant))
		give(names, key, is_variant);
}

char *short_names_advise(const struct short_names *names)
{
	if (!short_names_replace(names) || !names->stripped->len)
		return NULL;
	GString *text = g_string_new("names are missing in");

	for (guint i = 0; i < MIN(names->stripped->len, MOST_ADVISED); i++)
		g_string_append_printf(text, "%s %s", i ? "," : "",
				       (char *)names->stripped->pdata[i]);
	g_string_append(text, names->stripped->len > MOST_ADVISED ? " and others" : "");
	g_string_append(text,
			"; install the -dbgsym or -debuginfo package, or set DEBUGINFOD_URLS");
	return g_string_free(text, false);
}
