#include "tracer/value/value_tokens.h"

#include <float.h>
#include <inttypes.h>

#include "tracer/value/value_numbers.h"
#include "tracer/value/value_shapes.h"

static void put_value(struct printer *printer, const struct type *type, const struct bytes *bytes,
		      uint64_t at);

static void put_string(const struct printer *printer, uint64_t addr)
{
	const struct value_source *source = printer->source;
	g_autofree char *text = g_malloc(source->max_string + 1);
	size_t len = value_source_peek(source, addr, text, source->max_string + 1);
	bool is_whole = memchr(text, '\0', len);

	text[MIN(len, source->max_string)] = '\0';
	if (len)
		detail_put(printer->detail, is_whole ? TOKEN_STRING : TOKEN_CUT_STRING, text);
	else
		detail_put_address(printer->detail, addr);
}

static void put_target(struct printer *printer, const struct type *type, uint64_t addr)
{
	bool is_shown =
		(type->kind > TYPE_VOID || type->shape) &&
		(printer->wording == WORDING_RAW || !signature_has_shape(type, SHAPE_HANDLE));
	struct bytes bytes;

	if (!is_shown || printer->hops >= VALUE_MAX_HOPS ||
	    !value_bytes_fetch(&bytes, printer->source, addr, type->size))
		return detail_put_address(printer->detail, addr);
	GString *detail = printer->detail;
	size_t start = detail->len;
	char text[sizeof("0x") + 2 * sizeof(addr)];

	printer->hops++;
	put_value(printer, type, &bytes, 0);
	printer->hops--;
	/* A struct keeps its address, by which a span may know it. */
	if (detail->str[start] == TOKEN_RECORD && !detail->str[start + 1])
		g_string_insert_len(detail, (gssize)start + 1, text,
				    g_snprintf(text, sizeof(text), "%#" PRIx64, addr));
}

bool value_tokens_follows(const struct type *pointer, enum wording wording, bool is_outermost)
{
	if (wording == WORDING_RAW)
		return pointer->target && pointer->target->kind != TYPE_UNKNOWN;
	if (pointer->is_sure || pointer->target || (is_outermost && wording == WORDING_TARGET))
		return true;
	return is_outermost && signature_pointee(pointer)->shape;
}

static void put_pointer(struct printer *printer, const struct type *type, uint64_t addr)
{
	if (!addr || printer->is_in_union ||
	    !value_tokens_follows(type, printer->wording, !printer->depth && !printer->hops))
		detail_put_address(printer->detail, addr);
	else if (type->kind == TYPE_POINTER && type->target && type->target->is_character)
		put_string(printer, addr);
	else
		put_target(printer, signature_pointee(type), addr);
}

static void put_member(struct printer *printer, struct member member, const struct bytes *bytes,
		       uint64_t at)
{
	unsigned __int128 value = 0;
	unsigned shift = member.offset % 8;
	bool is_integer = member.type->kind >= TYPE_SIGNED && member.type->kind <= TYPE_BOOL;

	if (!member.bits)
		put_value(printer, member.type, bytes, at + member.offset / 8);
	else if (is_integer && member.bits <= 64 &&
		 value_bytes_take(bytes, at + member.offset / 8, &value,
				  (shift + member.bits + 7) / 8))
		value_numbers_put_integer(printer->detail, member.type, value >> shift, member.bits,
					  printer->wording != WORDING_RAW);
	else
		detail_put(printer->detail, TOKEN_UNAVAILABLE, "");
}

/* The fields of a base class or an anonymous struct are its owner's. False if some are left out. */
static bool put_fields(struct printer *printer, const struct type *type, const struct bytes *bytes,
		       uint64_t at)
{
	bool was_in_union = printer->is_in_union, is_whole = true;

	printer->is_in_union |= type->kind == TYPE_UNION;
	for (guint i = 0; i < type->members->len && is_whole; i++) {
		const struct member *member = &g_array_index(type->members, struct member, i);
		const char *name = member->name
					   ?: member->type->shape && printer->wording != WORDING_RAW
					      ? "base"
					      : NULL;

		is_whole = printer_has_room(printer) && at + member->offset / 8 < VALUE_MAX_BYTES;
		if (is_whole && name) {
			detail_put(printer->detail, TOKEN_KEY, name);
			put_member(printer, *member, bytes, at);
		} else if (is_whole && signature_is_record(member->type)) {
			printer->depth++;
			is_whole =
				put_fields(printer, member->type, bytes, at + member->offset / 8);
			printer->depth--;
		}
	}
	printer->is_in_union = was_in_union;
	return is_whole;
}

static void put_array(struct printer *printer, const struct type *type, const struct bytes *bytes,
		      uint64_t at)
{
	uint64_t step = type->target->size, count = step ? type->size / step : 0, i = 0;
	uint32_t most = printer->source->max_string;
	size_t len = MIN(MIN(count, VALUE_MAX_BYTES), most + UINT64_C(1));
	char text[VALUE_MAX_BYTES + 1];

	text[len] = '\0';
	if (type->target->is_character && most && value_bytes_take(bytes, at, text, len)) {
		bool is_cut = strlen(text) > most || (strlen(text) == len && len < count);

		text[MIN(len, most)] = '\0';
		return detail_put(printer->detail, is_cut ? TOKEN_CUT_STRING : TOKEN_STRING, text);
	}
	printer_open(printer, TOKEN_LIST, "");
	for (; i < MIN(count, VALUE_MAX_ELEMENTS) && printer_has_room(printer); i++)
		put_value(printer, type->target, bytes, at + i * step);
	printer_close(printer, i == count);
}

static void put_value(struct printer *printer, const struct type *type, const struct bytes *bytes,
		      uint64_t at)
{
	/* A long double has ten bytes, and then padding. */
	uint64_t size =
		type->kind == TYPE_FLOAT && LDBL_MANT_DIG == 64 ? MIN(type->size, 10) : type->size;
	unsigned __int128 value = 0;

	if (value_shapes_apply(type, printer->wording) && !printer->is_in_union) {
		value_shapes_put(printer, type, bytes, at);
	} else if (signature_is_record(type)) {
		printer_open(printer, TOKEN_RECORD, "");
		printer_close(printer, put_fields(printer, type, bytes, at));
	} else if (type->kind == TYPE_ARRAY) {
		put_array(printer, type, bytes, at);
	} else if (type->kind == TYPE_VOID && printer->wording != WORDING_RAW) {
		detail_put(printer->detail, TOKEN_LITERAL, "null");
	} else if (type->kind <= TYPE_VOID || type->kind == TYPE_VECTOR || size > sizeof(value) ||
		   !value_bytes_take(bytes, at, &value, size)) {
		detail_put(printer->detail, TOKEN_UNAVAILABLE, "");
	} else if (type->kind == TYPE_FLOAT) {
		value_numbers_put_float(printer->detail, &value, type->size);
	} else if (signature_is_pointer(type)) {
		put_pointer(printer, type, value);
	} else {
		value_numbers_put_integer(printer->detail, type, value, 8 * size,
					  printer->wording != WORDING_RAW);
	}
}

struct printer value_tokens_printer(GString *detail, const struct value_source *source,
				    enum wording wording)
{
	return (struct printer){ detail, source, wording, put_member, put_target, .items = 0 };
}

void value_tokens_put(GString *detail, const struct value_source *source,
		      const struct parameter *parameter, enum wording wording)
{
	const struct type *type = parameter->type;
	struct printer printer = value_tokens_printer(detail, source, wording);
	bool is_empty =
		!type->size || (type->kind == TYPE_STRUCT && !type->members->len && !type->shape);
	struct bytes bytes;

	printer.hops = parameter->is_indirect;
	if (value_bytes_of_parameter(&bytes, source, parameter) ||
	    (is_empty && !parameter->is_indirect))
		put_value(&printer, type, &bytes, 0);
	else
		detail_put(detail, TOKEN_UNAVAILABLE, "");
}
