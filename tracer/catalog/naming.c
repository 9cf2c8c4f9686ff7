#include "tracer/catalog/naming.h"

#include "tracer/image/demangle.h"
#include "tracer/image/extents.h"

static int compare_aliases(const struct routine *routine, GHashTable *imported,
			   const struct symbol *a, const struct symbol *b)
{
	const char *spelled = routine->match.symbol;
	long differences[] = {
		(b->name == spelled) - (a->name == spelled),
		g_hash_table_contains(imported, b->name) - g_hash_table_contains(imported, a->name),
		(b->type == STT_GNU_IFUNC) - (a->type == STT_GNU_IFUNC),
		(a->type == STT_NOTYPE) - (b->type == STT_NOTYPE),
		(long)strspn(a->name, "_") - (long)strspn(b->name, "_"),
		(b->binding == STB_GLOBAL) - (a->binding == STB_GLOBAL),
		(b->binding == STB_WEAK) - (a->binding == STB_WEAK),
		(long)strlen(a->name) - (long)strlen(b->name),
	};

	for (size_t i = 0; i < G_N_ELEMENTS(differences); i++)
		if (differences[i])
			return differences[i] < 0 ? -1 : 1;
	return strcmp(a->name, b->name);
}

/* The set of names that need their parameters to be told apart. */
static GHashTable *find_overloads(const struct image *image)
{
	GHashTable *overloads = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) first = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GRegex) hash = g_regex_new("17h[0-9a-f]{16}E", G_REGEX_RAW, 0, NULL);

	for (guint i = 0; i < image->symbols->len; i++) {
		const char *symbol = g_array_index(image->symbols, struct symbol, i).name;
		g_autofree char *name =
			extents_parent_name_len(symbol) ? NULL : demangle_name(symbol, false);
		const char *other = name ? g_hash_table_lookup(first, name) : NULL;

		if (name && !other)
			g_hash_table_insert(first, g_steal_pointer(&name), (char *)symbol);
		/* Rust has no overloads: its instances of a generic differ only by a hash. */
		if (!other || symbol[1] == 'R' || g_regex_match(hash, symbol, 0, NULL))
			continue;
		g_autofree char *one = demangle_name(symbol, true);
		g_autofree char *another = demangle_name(other, true);

		if (g_strcmp0(one, another))
			g_hash_table_add(overloads, g_steal_pointer(&name));
	}
	return overloads;
}

void naming_prepare(struct module *module)
{
	if (!module->overloads)
		module->overloads = find_overloads(module->image);
}

static char *readable(struct module *module, const char *symbol)
{
	g_autofree char *name = demangle_name(symbol, false);

	if (!name)
		return g_strdup(symbol);
	naming_prepare(module);
	char *full =
		g_hash_table_contains(module->overloads, name) ? demangle_name(symbol, true) : NULL;

	return full ?: g_steal_pointer(&name);
}

static int compare_to_symbol(const void *vaddr, const void *symbol)
{
	uint64_t left = *(const uint64_t *)vaddr, right = ((const struct symbol *)symbol)->vaddr;

	return (left > right) - (left < right);
}

/* An IFUNC's own name goes to the code that it chooses. */
static char *unnamed(struct module *module, uint64_t vaddr)
{
	const GArray *symbols = module->image->symbols;
	const struct symbol *ifunc = symbols->len ? bsearch(&vaddr, symbols->data, symbols->len,
							    sizeof(*ifunc), compare_to_symbol)
						  : NULL;

	if (!ifunc)
		return module_address_name(module, vaddr);
	g_autofree char *name = readable(module, ifunc->name);

	return g_strconcat(name, ".resolver", NULL);
}

char *naming_choose(const struct routine *routine, GHashTable *imported)
{
	const struct symbol *best = NULL;

	for (const GSList *at = routine->symbols; at; at = at->next)
		if (!best || compare_aliases(routine, imported, at->data, best) < 0)
			best = at->data;
	if (module_is_unnamed_main(routine))
		return g_strdup("main");
	return best ? readable(routine->module, best->name)
		    : unnamed(routine->module, module_range(routine)->vaddr);
}
