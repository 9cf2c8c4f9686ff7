#include "tracer/query/routes.h"

#include "tracer/trace/detail.h"

enum {
	LEAST_STRING = 255 /* a glob or a key may need more than is shown */
};

static uint64_t size_of_end(const struct route *route)
{
	return route->end.bits ? (route->end.offset + route->end.bits + 7) / 8
			       : CLAMP(route->end.type->size, 1, VALUE_MAX_BYTES);
}

/* What a pointer to a struct is compared by, and known by, is its address. */
static bool is_address(const struct type *type)
{
	return type->kind == TYPE_POINTER && !type->is_sure &&
	       !(type->target && type->target->is_character);
}

static void want_from(const struct route *route, struct held held, struct wants *wants)
{
	uint64_t at = route->offsets[0];
	struct origin word;

	for (unsigned i = 1; i <= route->hops; i++, at = 0) {
		uint64_t size = i < route->hops ? sizeof(void *) : size_of_end(route);

		if (!wants->max_string || !value_recipes_find_word(held, at, &word))
			return;
		recipe_copy(wants->recipe, word, (int64_t)route->offsets[i], size);
		held = (struct held){ recipe_within(word, 0), 0, size };
	}
	if (!is_address(route->end.type))
		value_recipes_add_held(wants, route->end.type, held, at, WORDING_MEANT, 0);
}

void routes_want(const GArray *routes, enum root root, struct wants *wants)
{
	struct wants own = { wants->recipe, wants->registers,
			     wants->max_string ? MAX(wants->max_string, LEAST_STRING) : 0, false };

	for (guint i = 0; routes && i < routes->len; i++) {
		const struct route *route = &g_array_index(routes, struct route, i);

		for (unsigned j = 0; route->path->root == root && j < route->start.piece_count; j++)
			want_from(route, value_recipes_hold(&own, &route->start.pieces[j]), &own);
	}
	wants->registers = own.registers;
}

/* It is shown as what it holds, but is not null when that is 0. */
static bool is_wrapper(const struct type *type)
{
	type = type->is_sure ? signature_pointee(type) : type;
	return signature_has_shape(type, SHAPE_POINTER) || signature_has_shape(type, SHAPE_CHOICE);
}

static void put_end(GString *detail, const struct route *route, const struct value_source *source,
		    const struct bytes *bytes, uint64_t at)
{
	struct printer printer = value_tokens_printer(detail, source, WORDING_MEANT);
	struct member end = route->end;
	struct type number = *end.type;
	uint64_t addr;

	if (is_address(end.type) && value_bytes_take(bytes, at, &addr, sizeof(addr)))
		return detail_put_address(detail, addr);
	size_t start = detail->len;

	printer.put_member(&printer, end, bytes, at);
	if (is_wrapper(end.type) && detail->str[start] == TOKEN_LITERAL &&
	    !g_str_equal(detail->str + start + 1, "null"))
		detail_put(detail, TOKEN_WORD, "present");
	if (!number.members || signature_is_record(&number))
		return;
	number.members = NULL;
	end.type = &number;
	printer.put_member(&printer, end, bytes, at);
}

static void put_route(GString *detail, const struct route *route, const struct value_source *source,
		      const struct parameter *start)
{
	uint64_t at = route->offsets[0], addr;
	struct bytes bytes;
	bool is_found = value_bytes_of_pieces(&bytes, source, start);

	for (unsigned i = 1; i <= route->hops && is_found; i++, at = 0)
		is_found = value_bytes_take(&bytes, at, &addr, sizeof(addr)) &&
			   addr >= LOWEST_COPY &&
			   value_bytes_fetch(&bytes, source, addr + route->offsets[i],
					     i < route->hops ? sizeof(addr) : size_of_end(route));
	detail_put(detail, TOKEN_KEY, route->path->text->str);
	detail_put(detail, TOKEN_LIST, "");
	detail_put_number(detail, route->steps);
	if (is_found)
		put_end(detail, route, source, &bytes, at);
	else
		detail_put(detail, TOKEN_UNAVAILABLE, "");
	detail_put(detail, TOKEN_END, "");
}

void routes_put(GString *detail, const GArray *routes, struct value_source source,
		const struct parameter *result)
{
	bool has_any = false;

	source.max_string = source.max_string ? MAX(source.max_string, LEAST_STRING) : 0;
	for (guint i = 0; routes && i < routes->len; i++) {
		const struct route *route = &g_array_index(routes, struct route, i);

		if (!route->path->root != !result)
			continue;
		if (!has_any) {
			detail_put(detail, TOKEN_KEY, "paths");
			detail_put(detail, TOKEN_RECORD, "");
		}
		has_any = true;
		put_route(detail, route, &source, result ?: &route->start);
	}
	if (has_any)
		detail_put(detail, TOKEN_END, "");
}
