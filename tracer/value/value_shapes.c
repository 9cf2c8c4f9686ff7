#include "tracer/value/value_shapes.h"

enum {
	MOST_TREE_STEPS = 128, /* from one item to the next */
	SHORT_STRING_ROOM = 23,
	SHORT_STRING_LAST = 23,
};

enum link {
	LEFT,
	RIGHT,
	PARENT,
};

/* A value with a shape, among some bytes. Each function is false if it has put nothing. */
struct shaped {
	struct printer *printer;
	const struct type *type;
	const struct shape *shape;
	const struct bytes *bytes;
	uint64_t at;
};

static bool take(const struct shaped *value, struct member field, uint64_t *number)
{
	return value_bytes_take_field(value->bytes, value->at, field, number);
}

static bool take_extent(const struct shaped *value, uint64_t item_size, uint64_t *addr,
			uint64_t *count)
{
	if (!take(value, value->shape->length, count))
		return false;
	bool has_end = signature_is_pointer(value->shape->length.type);

	/* An optimiser may pass no address for no items. */
	if (!take(value, value->shape->data, addr))
		return !has_end && !*count;
	if (has_end && (*count < *addr || !item_size || (*count - *addr) % item_size))
		return false;
	*count = has_end ? (*count - *addr) / item_size : *count;
	return true;
}

/* Its first or last byte, by the layout, has the length and whether the form is the long one. */
static bool put_short_text(const struct shaped *value)
{
	bool is_flag_first = value->shape->data.offset;
	uint32_t most = value->printer->source->max_string;
	uint8_t all[SHORT_STRING_ROOM + 1];

	if (!value_bytes_take(value->bytes, value->at, all, sizeof(all)))
		return false;
	size_t len = is_flag_first ? *all / 2 : all[SHORT_STRING_LAST];

	if ((is_flag_first && *all % 2) || len >= SHORT_STRING_ROOM)
		return false;
	detail_put_text(value->printer->detail, all + is_flag_first, MIN(len, most), len > most);
	return true;
}

static bool put_text(const struct shaped *value)
{
	const struct value_source *source = value->printer->source;
	uint64_t addr = 0, len;

	if (value->shape->has_short_form && put_short_text(value))
		return true;
	if (!take_extent(value, 1, &addr, &len))
		return false;
	size_t shown = MIN(len, source->max_string);
	g_autofree uint8_t *text = g_malloc(shown + 1);

	if (len && (!shown || value_source_peek(source, addr, text, shown) < shown))
		return false;
	detail_put_text(value->printer->detail, text, shown, shown < len);
	return true;
}

uint64_t value_shapes_most_items(const struct type *item)
{
	return CLAMP(VALUE_MAX_BYTES / MAX(item->size, 1), 1, VALUE_MAX_ELEMENTS);
}

static bool put_sequence(const struct shaped *value)
{
	const struct type *item = signature_pointee(value->shape->data.type);
	struct printer *printer = value->printer;
	uint64_t addr = 0, count, i = 0;
	struct bytes items;

	if ((item->kind == TYPE_UNKNOWN && !item->shape) ||
	    !take_extent(value, item->size, &addr, &count))
		return false;
	uint64_t shown =
		printer->hops < VALUE_MAX_HOPS ? MIN(count, value_shapes_most_items(item)) : 0;

	items.size = 0;
	if (shown && item->size &&
	    !value_bytes_fetch(&items, printer->source, addr, shown * item->size))
		return false;
	printer_open(printer, TOKEN_LIST, "");
	for (printer->hops++; i < shown && printer_has_room(printer); i++)
		printer->put_member(printer, (struct member){ .type = item }, &items,
				    i * item->size);
	printer->hops--;
	printer_close(printer, i == count);
	return true;
}

/* 0 if it cannot be read. */
static uint64_t follow(const struct shaped *value, uint64_t node, enum link link)
{
	uint64_t next = 0;

	value_source_peek(value->printer->source, node + value->shape->links[link], &next,
			  sizeof(next));
	return next;
}

static uint64_t next_node(const struct shaped *value, uint64_t node)
{
	uint64_t next = follow(value, node, value->shape->kind == SHAPE_TREE ? RIGHT : 0);

	if (value->shape->kind != SHAPE_TREE)
		return next;
	bool goes_down = next;

	for (int i = 0; i < MOST_TREE_STEPS; i++) {
		if (goes_down) {
			node = next;
			if (!(next = follow(value, node, LEFT)))
				return node;
		} else {
			next = follow(value, node, PARENT);
			if (!next || follow(value, next, LEFT) == node)
				return next;
			node = next;
		}
	}
	return 0;
}

static bool put_nodes(const struct shaped *value)
{
	const struct type *item = signature_pointee(value->shape->data.type);
	uint64_t offset =
		(value->shape->node_header + item->alignment - 1) & -(uint64_t)item->alignment;
	struct printer *printer = value->printer;
	uint64_t node, count, i = 0;
	struct bytes bytes;

	if ((item->kind == TYPE_UNKNOWN && !item->shape) ||
	    !take(value, value->shape->length, &count) || !take(value, value->shape->data, &node))
		return false;
	uint64_t shown = printer->hops < VALUE_MAX_HOPS ? MIN(count, VALUE_MAX_ELEMENTS) : 0;

	if (shown && !value_bytes_fetch(&bytes, printer->source, node, 1))
		return false;
	printer_open(printer, TOKEN_LIST, "");
	for (printer->hops++; i < shown && printer_has_room(printer) &&
			      value_bytes_fetch(&bytes, printer->source, node + offset, item->size);
	     i++, node = next_node(value, node))
		printer->put_member(printer, (struct member){ .type = item }, &bytes, 0);
	printer->hops--;
	printer_close(printer, i == count);
	return true;
}

static bool put_tuple(const struct shaped *value)
{
	const GArray *members = value->type->members;
	guint i = 0;

	printer_open(value->printer, TOKEN_LIST, DETAIL_TUPLE);
	for (; i < members->len && printer_has_room(value->printer); i++)
		value->printer->put_member(value->printer, g_array_index(members, struct member, i),
					   value->bytes, value->at);
	printer_close(value->printer, i == members->len);
	return true;
}

static void put_variant(struct printer *printer, const char *name, struct member content,
			const struct bytes *bytes, uint64_t at)
{
	if (!name)
		return printer->put_member(printer, content, bytes, at);
	printer_open(printer, TOKEN_RECORD, DETAIL_VARIANT);
	bool has_room = printer_has_room(printer);

	if (has_room) {
		detail_put(printer->detail, TOKEN_KEY, name);
		printer->put_member(printer, content, bytes, at);
	}
	printer_close(printer, has_room);
}

static bool put_choice(const struct shaped *value)
{
	const struct shape *shape = value->shape;
	unsigned spare = shape->data.type ? 64 - 8 * CLAMP(shape->data.type->size, 1, 8) : 0;
	const struct choice *chosen = NULL;
	uint64_t tag = 0;

	if (shape->data.type && !take(value, shape->data, &tag))
		return false;
	for (guint i = 0; i < shape->choices->len; i++) {
		const struct choice *choice = &g_array_index(shape->choices, struct choice, i);

		if (choice->is_default ? !chosen : !((choice->tag ^ tag) << spare))
			chosen = choice;
	}
	if (chosen && chosen->content.type)
		put_variant(value->printer, chosen->name, chosen->content, value->bytes, value->at);
	else if (chosen)
		detail_put(value->printer->detail, chosen->name ? TOKEN_WORD : TOKEN_LITERAL,
			   chosen->name ?: "null");
	return chosen;
}

/* An error from errors.New or fmt.Errorf is its message, which is the first field. */
static bool is_message(const char *name)
{
	return g_strv_contains((const char *[]){ "*errors.errorString", "*fmt.wrapError",
						 "*fmt.wrapErrors", NULL },
			       name);
}

static bool put_interface(const struct shaped *value)
{
	struct printer *printer = value->printer;
	const struct value_source *source = printer->source;
	struct dynamic_type dynamic;
	uint64_t table, data;
	struct bytes bytes;

	if (!take(value, value->shape->length, &table))
		return false;
	if (!table) {
		detail_put_address(printer->detail, 0);
		return true;
	}
	if (!take(value, value->shape->data, &data) || printer->hops >= VALUE_MAX_HOPS ||
	    !source->find_type ||
	    !source->find_type(source->context, table, value->shape->has_method_table, &dynamic))
		return false;
	const struct type *type =
		signature_is_pointer(dynamic.type) ? signature_pointee(dynamic.type) : dynamic.type;

	if (!value_bytes_fetch(&bytes, source, data, MIN(type->size, VALUE_INTERFACE_BYTES)) &&
	    type->size)
		return false;
	struct member content = { .type = type };

	if (is_message(dynamic.name) && signature_is_record(type) && type->members->len)
		content = g_array_index(type->members, struct member, 0);
	printer->hops++;
	put_variant(printer,
		    is_message(dynamic.name) || !strchr(dynamic.name, '.') ? NULL : dynamic.name,
		    content, &bytes, 0);
	printer->hops--;
	return true;
}

static bool put_shaped(const struct shaped *value)
{
	uint64_t addr;

	switch (value->shape->kind) {
	case SHAPE_HANDLE:
		printer_open(value->printer, TOKEN_RECORD, "");
		printer_close(value->printer, false);
		return true;
	case SHAPE_PART:
		value->printer->put_member(value->printer, value->shape->data, value->bytes,
					   value->at);
		return true;
	case SHAPE_TUPLE:
		return put_tuple(value);
	case SHAPE_TEXT:
		return put_text(value);
	case SHAPE_SEQUENCE:
		return put_sequence(value);
	case SHAPE_POINTER:
		if (!take(value, value->shape->data, &addr))
			return false;
		value->printer->put_target(value->printer,
					   signature_pointee(value->shape->data.type), addr);
		return true;
	case SHAPE_CHOICE:
		return put_choice(value);
	case SHAPE_INTERFACE:
		return put_interface(value);
	default:
		return put_nodes(value);
	}
}

void value_shapes_put(struct printer *printer, const struct type *type, const struct bytes *bytes,
		      uint64_t at)
{
	if (!put_shaped(&(struct shaped){ printer, type, type->shape, bytes, at }))
		detail_put(printer->detail, TOKEN_UNAVAILABLE, "");
}
