#include "tracer/query/fitting.h"

#include "tracer/catalog/suggest.h"
#include "tracer/image/convention.h"
#include "tracer/query/evaluate.h"
#include "tracer/syscall/constants.h"
#include "tracer/trace/detail.h"

enum {
	MOST_LISTED = 1024,
	MOST_UNWRAPPED = 32,
};

/* The caller frees it. `owner` lacks the step's name, which is a `what`. */
static char *lack(const struct path_step *step, const char *owner, const char *what,
		  const GPtrArray *names)
{
	g_autofree char *near = suggest_among(step->name, names);

	return g_strdup_printf("at column %u, %s has no %s '%s'%s", step->column, owner, what,
			       step->name, near);
}

static void list_fields(const struct type *type, GPtrArray *names, unsigned *budget)
{
	for (guint i = 0; type->members && i < type->members->len && *budget; i++) {
		const struct member *member = &g_array_index(type->members, struct member, i);

		--*budget;
		if (member->name)
			g_ptr_array_add(names, (char *)member->name);
		else
			list_fields(member->type, names, budget);
	}
}

static void move_to(struct route *route, struct member part)
{
	route->offsets[route->hops] += part.offset / 8;
	route->end =
		(struct member){ .type = part.type, .offset = part.offset % 8, .bits = part.bits };
}

static bool hop(struct route *route)
{
	if (route->hops == FITTING_MOST_HOPS)
		return false;
	route->hops++;
	route->end = (struct member){ .type = signature_pointee(route->end.type) };
	return true;
}

/* Goes through what only wraps the value that a step is about. */
static void unwrap(struct route *route, const struct path_step *step)
{
	for (int i = 0; i < MOST_UNWRAPPED; i++) {
		const struct type *type = route->end.type;

		if (step->name && signature_field(type, step->name).type)
			return;
		if (signature_has_shape(type, SHAPE_PART) ||
		    signature_has_shape(type, SHAPE_POINTER))
			move_to(route, type->shape->data);
		else if (!signature_is_pointer(type) || !(step->name || type->is_sure) ||
			 !hop(route))
			return;
	}
}

/* False if the step cannot be taken by the types alone. */
static bool take_step(struct route *route, const struct path_step *step)
{
	unwrap(route, step);
	const struct type *type = route->end.type;

	if (step->name) {
		struct member field = signature_field(type, step->name);

		if (field.type)
			move_to(route, field);
		return field.type;
	}
	if (type->kind == TYPE_ARRAY &&
	    (!type->size || step->index < type->size / MAX(type->target->size, 1)))
		route->end.type = type->target;
	else if (type->kind != TYPE_POINTER || !signature_pointee(type)->size || !hop(route))
		return false;
	route->offsets[route->hops] += step->index * route->end.type->size;
	return true;
}

static char *follow(struct route *route, const struct parameter *parameter)
{
	const struct expression *path = route->path;

	route->start = *parameter;
	route->start.is_indirect = false;
	route->hops = parameter->is_indirect;
	route->offsets[1] = parameter->displacement;
	route->end.type = parameter->type;
	for (route->steps = 1; route->steps < path->steps->len; route->steps++) {
		const struct path_step *step = expression_step(path, route->steps);

		if (take_step(route, step))
			continue;
		const struct type *type = route->end.type;
		g_autoptr(GPtrArray) names = g_ptr_array_new();
		g_autofree char *owner =
			g_strndup(path->text->str, step->column - expression_step(path, 0)->column);

		while (*owner && strchr(".->[ ", owner[strlen(owner) - 1]))
			owner[strlen(owner) - 1] = '\0';
		if (type->shape &&
		    (!step->name || g_ascii_isdigit(*step->name) ||
		     type->shape->kind == SHAPE_CHOICE || type->shape->kind == SHAPE_INTERFACE))
			return NULL;
		if (!step->name)
			return g_strdup_printf("at column %u, %s has no such item", step->column,
					       owner);
		if (signature_is_record(type))
			list_fields(type, names, &(unsigned){ MOST_LISTED });
		return lack(step, owner,
			    type->kind <= TYPE_VOID ? "known type, and so no field" : "field",
			    names);
	}
	return NULL;
}

static int find_name(const struct function *function, const GPtrArray *names, const char *name)
{
	int position = evaluate_position(function, name);
	guint index;

	if (g_ptr_array_find_with_equal_func((GPtrArray *)names, name, g_str_equal, &index))
		return (int)index;
	return position < (int)names->len ? position : -1;
}

static void note_number(struct expression *constant, const struct type *type)
{
	for (guint i = 0; type->members && i < type->members->len; i++) {
		const struct member *member = &g_array_index(type->members, struct member, i);
		long double number = type->kind == TYPE_SIGNED
					     ? (long double)(int64_t)member->offset
					     : (long double)member->offset;

		if (g_strcmp0(member->name, constant->text->str))
			continue;
		constant->meanings += !constant->meanings || constant->number != number;
		constant->number = number;
	}
}

/* Whether a name that is no parameter's is a constant for what it is compared with. Adds those. */
static bool is_constant(const struct expression *path, const GArray *routes, GPtrArray *names)
{
	guint first = names->len;

	for (guint i = 0; routes && i < routes->len; i++) {
		const struct route *route = &g_array_index(routes, struct route, i);
		const struct type *type = route->end.type->is_sure
						  ? signature_pointee(route->end.type)
						  : route->end.type;

		if (route->path != path->compared && route->path != path->compared->left)
			continue;
		if (route->steps < route->path->steps->len)
			return true;
		if (!signature_is_record(type)) {
			list_fields(type, names, &(unsigned){ MOST_LISTED });
			note_number((struct expression *)path, type);
		}
		for (guint j = 0;
		     signature_has_shape(type, SHAPE_CHOICE) && j < type->shape->choices->len; j++)
			g_ptr_array_add(
				names,
				(char *)(g_array_index(type->shape->choices, struct choice, j).name
						 ?: "None"));
	}
	for (guint i = first; i < names->len; i++)
		if (g_str_equal(names->pdata[i], path->text->str))
			return true;
	return constants_value(path->text->str, &(uint64_t){ 0 });
}

/* What is known of one function. */
struct fit {
	const struct function *function;
	const GPtrArray *names;
	const struct signature *signature; /* these two are NULL if only the names are known */
	GArray *routes;
	const char *advice; /* for a name that is not there */
	bool allows_any_constant;
	bool has_more; /* arguments than it has names for */
};

static char *fit_path(const struct fit *fit, const struct expression *path)
{
	const struct path_step *first = expression_step(path, 0);
	int index = find_name(fit->function, fit->names, first->name);
	struct route route = { .path = path };

	if (path->root == ROOT_ERRNO && fit->signature)
		return g_strdup_printf(
			"at column %u, %s is neither a system call nor a known function of the C library, so it has no errno",
			first->column, fit->function->name);
	if (!path->root && index < 0) {
		g_autoptr(GPtrArray) names = g_ptr_array_copy((GPtrArray *)fit->names, NULL, NULL);

		if (fit->has_more && evaluate_position(fit->function, first->name) >= 0)
			return NULL;
		if (path->compared &&
		    (fit->allows_any_constant || is_constant(path, fit->routes, names)))
			return NULL;
		g_autofree char *mistake = lack(first, fit->function->name, "parameter", names);

		return g_strconcat(mistake, fit->advice, NULL);
	}
	if (!fit->signature || path->root > ROOT_RESULT)
		return NULL;
	if (path->root && fit->signature->result.type->kind == TYPE_VOID)
		return g_strdup_printf("at column %u, %s has no result", first->column,
				       fit->function->name);
	char *mistake = follow(&route, path->root ? &fit->signature->result
						  : &g_array_index(fit->signature->parameters,
								   struct parameter, index));

	if (!mistake)
		g_array_append_val(fit->routes, route);
	return mistake;
}

static void fit_rules(struct query *query, const struct fit *fit)
{
	struct rule *rule;

	QUERY_FOR_RULES(rule, query, query_rules_of(query, fit->function))
	{
		g_autoptr(GPtrArray) paths = g_ptr_array_new();
		char *mistake = NULL;

		expression_list_paths(rule->expression, paths);
		for (guint i = 0; i < paths->len && !mistake; i++)
			mistake = fit_path(fit, paths->pdata[i]);
		query_note_fit(rule, mistake);
	}
}

/* All that can be said of a function with no types: its registers hold numbers. */
static struct signature *new_bare_signature(void)
{
	static const struct type word = { TYPE_SIGNED, sizeof(int64_t),
					  .alignment = sizeof(int64_t) };
	struct signature *signature = signature_new(&word);

	for (unsigned i = 0; i < convention.argument_count; i++)
		signature_add(signature, NULL, &word);
	convention_place(signature, DIALECT_STANDARD);
	return signature;
}

GArray *fitting_routes(struct query *query, const struct function *function,
		       const struct signature *signature)
{
	if (!query_rules_of(query, function))
		return NULL;
	struct signature *bare = new_bare_signature();
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	struct fit fit = {
		function, names, signature ?: bare, g_array_new(false, false, sizeof(struct route)),
		.advice = signature
				  ? ""
				  : ", since it has no debug information; --signature can name them"
	};

	for (guint i = 0; i < fit.signature->parameters->len; i++)
		g_ptr_array_add(names,
				g_array_index(fit.signature->parameters, struct parameter, i).name);
	fit_rules(query, &fit);
	signature_free(bare);
	if (!fit.routes->len)
		g_clear_pointer(&fit.routes, g_array_unref);
	return fit.routes;
}

void fitting_row(struct query *query, const struct function *function,
		 const struct syscall_row *row, bool has_more)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	for (unsigned i = 0; i < row->count; i++)
		g_ptr_array_add(names, (char *)row->parameters[i].name);
	fit_rules(query, &(struct fit){ function, names, .advice = "", .has_more = has_more });
}

void fitting_recorded(struct query *query, const struct function *function, const char *detail)
{
	const char *values = detail_find_values(detail);
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	for (const char *at = values && *values == TOKEN_RECORD ? detail_next(values) : "";
	     *at == TOKEN_KEY; at = detail_skip(detail_next(at)))
		g_ptr_array_add(names, (char *)at + 1);
	fit_rules(query,
		  &(struct fit){
			  function, names,
			  .advice = values ? ""
					   : " in this trace, since only record --args keeps them",
			  .allows_any_constant = true });
}
