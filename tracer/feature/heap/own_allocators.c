#include "tracer/feature/heap/own_allocators.h"

#include "tracer/base/error.h"
#include "tracer/catalog/definitions.h"
#include "tracer/catalog/functions.h"
#include "tracer/image/dwarf/layouts.h"
#include "tracer/image/dwarf/prototype.h"
#include "tracer/query/evaluate.h"
#include "tracer/query/routes.h"
#include "tracer/trace/detail.h"

/* One option. Its query has one rule, which holds the expression. */
struct wish {
	const char *given;
	bool frees;
	struct selection *selection;
	struct query *query;
	bool has_matched;
};

/* One function that an option names. */
struct own_allocator {
	struct allocator allocator;
	const struct function *function;
	const struct expression *expression;
	struct signature *signature; /* these two may be NULL */
	GArray *routes;
	struct capture capture;
};

struct own_allocators {
	struct catalog *catalog;
	const struct feature_options *options;
	GArray *wishes;
	GPtrArray *found;
	struct types *types;
};

static void clear_wish(void *data)
{
	struct wish *wish = data;

	selection_free(wish->selection);
	query_free(wish->query);
}

static void free_found(void *data)
{
	struct own_allocator *own = data;

	g_clear_pointer(&own->routes, g_array_unref);
	signature_free(own->signature);
	g_free(own);
}

static bool add_wish(struct own_allocators *all, const char *text, bool frees, GError **error)
{
	const char *open = strrchr(text, '('), *close = strrchr(text, ')');
	struct wish wish = { text, frees, .query = query_new() };

	if (!open || open == text || close < open + 2 || close[1]) {
		error_set(error, "takes NAME(%s), as in '%s', not '%s'", frees ? "BLOCK" : "SIZE",
			  frees ? "pool_put(arg2)" : "pool_get(arg2)", text);
	} else {
		g_autofree char *name = g_strstrip(g_strndup(text, open - text));
		g_autofree char *value = g_strndup(open + 1, close - open - 1);

		if (query_add_group(wish.query, value, error) && wish.query->needs_ends)
			error_set(error, "'%s' must be known at the entry", value);
		wish.selection =
			*error ? NULL : selection_new((char *[]){ name, NULL }, NULL, error);
	}
	g_array_append_val(all->wishes, wish);
	g_prefix_error(error, "%s ", frees ? "--deallocator" : "--allocator");
	return !*error;
}

struct own_allocators *own_allocators_new(struct catalog *catalog,
					  const struct feature_options *options, GError **error)
{
	struct own_allocators *all = g_new(struct own_allocators, 1);
	const GPtrArray *texts[] = { options->allocators, options->deallocators };

	*all = (struct own_allocators){ catalog, options,
					g_array_new(false, false, sizeof(struct wish)),
					g_ptr_array_new_with_free_func(free_found),
					types_new(layouts_recognise) };
	g_array_set_clear_func(all->wishes, clear_wish);
	for (int frees = 0; frees < 2; frees++)
		for (guint i = 0; texts[frees] && i < texts[frees]->len && !*error; i++)
			add_wish(all, texts[frees]->pdata[i], frees, error);
	if (all->wishes->len)
		catalog->needs.copies = catalog->needs.debug_info = true;
	if (*error)
		g_clear_pointer(&all, own_allocators_free);
	return all;
}

void own_allocators_free(struct own_allocators *all)
{
	g_ptr_array_unref(all->found);
	g_array_unref(all->wishes);
	types_free(all->types);
	g_free(all);
}

static void plan_capture(struct own_allocators *all, struct own_allocator *own)
{
	struct wants wants = { recipe_new(), 0, .max_string = 1 };

	routes_want(own->routes, ROOT_PARAMETER, &wants);
	uint32_t recipe = recipes_add(all->catalog->recipes, wants.recipe, RECIPE_END);

	own->capture.at_entry = wants.registers;
	own->capture.entry_recipe = recipe == RECIPE_END ? 0 : recipe;
	/* A site has one recipe, and the values that are shown would take it. */
	own->capture.stops_at_entry =
		own->capture.entry_recipe && (all->options->arguments || all->options->stacks);
}

static const struct allocator *fit(struct own_allocators *all, struct wish *wish,
				   struct routine *routine)
{
	struct own_allocator *own = g_new0(struct own_allocator, 1);
	struct rule *rule = query_rule(wish->query, 0);
	unsigned misfits = rule->misfits;
	struct definition definition;

	g_ptr_array_add(all->found, own);
	wish->has_matched = true;
	own->allocator =
		(struct allocator){ .kind = wish->frees ? FREES : RETURNS_BLOCK, .own = own };
	own->function = functions_of(all->catalog, routine);
	own->expression = rule->expression;
	if (definitions_find(routine, &definition))
		own->signature = prototype_of_definition(all->types, &definition);
	/* A clone's arguments may have moved. Its calls are then counted as lost. */
	if (own->signature || !definition.cloning)
		own->routes = fitting_routes(wish->query, own->function, own->signature);
	plan_capture(all, own);
	return rule->misfits == misfits ? &own->allocator : NULL;
}

const struct allocator *own_allocators_find(struct own_allocators *all, struct routine *routine)
{
	for (guint i = 0; i < all->wishes->len && !module_range(routine)->is_fragment; i++) {
		struct wish *wish = &g_array_index(all->wishes, struct wish, i);

		if (module_judge(routine, wish->selection).level)
			return fit(all, wish, routine);
	}
	return NULL;
}

void own_allocators_capture(const struct own_allocator *own, struct capture *capture)
{
	capture->at_entry |= own->capture.at_entry;
	capture->entry_recipe = own->capture.entry_recipe;
	capture->stops_at_entry |= own->capture.stops_at_entry;
}

static bool read_number(const struct own_allocator *own, struct value_source source,
			uint32_t max_string, uint64_t *value)
{
	g_autoptr(GString) entry = g_string_new(NULL);
	g_autoptr(GString) token = g_string_new(NULL);
	char *end = NULL;

	source.max_string = max_string;
	routes_put(entry, own->routes, source, NULL);
	if (!evaluate_value(token, own->expression,
			    &(struct call_facts){ own->function, .entry = entry->str }) ||
	    (*token->str != TOKEN_LITERAL && *token->str != TOKEN_WORD))
		return false;
	*value = g_ascii_strtoull(token->str + 1, &end, 0);
	return !*end || g_str_equal(end, "null");
}

/* A char pointer is an address only if no memory may be read. */
bool own_allocators_read(const struct own_allocator *own, struct value_source source,
			 uint64_t *value)
{
	return read_number(own, source, 0, value) || read_number(own, source, 1, value);
}

void own_allocators_warn(const struct own_allocators *all, GPtrArray *warnings)
{
	for (guint i = 0; i < all->wishes->len; i++) {
		const struct wish *wish = &g_array_index(all->wishes, struct wish, i);
		const struct rule *rule = query_rule(wish->query, 0);

		if (!wish->has_matched || rule->mistake)
			g_ptr_array_add(
				warnings,
				g_strdup_printf(
					"%s '%s': %s",
					wish->frees ? "--deallocator" : "--allocator", wish->given,
					rule->mistake ?: "no function matches; is it inlined?"));
	}
}
