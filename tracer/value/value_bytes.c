#include "tracer/value/value_bytes.h"

#include <string.h>

static bool fill(struct bytes *bytes, uint64_t at, const void *data, uint64_t size)
{
	if (at >= VALUE_MAX_BYTES || !size)
		return false;
	size = MIN(size, VALUE_MAX_BYTES - at);
	if (at > bytes->size)
		memset(bytes->is_known + bytes->size, false, at - bytes->size);
	memcpy(bytes->data + at, data, size);
	memset(bytes->is_known + at, true, size);
	bytes->size = MAX(bytes->size, at + size);
	return true;
}

bool value_bytes_fetch(struct bytes *bytes, const struct value_source *source, uint64_t addr,
		       uint64_t size)
{
	bytes->size = value_source_peek(source, addr, bytes->data, CLAMP(size, 1, VALUE_MAX_BYTES));
	memset(bytes->is_known, true, bytes->size);
	return bytes->size;
}

static size_t read_piece(const struct value_source *source, const struct piece *piece,
			 uint8_t data[VALUE_MAX_BYTES])
{
	if (piece->place == PLACE_STACK)
		return value_source_peek(source, source->sp + piece->where, data,
					 MIN(piece->size, VALUE_MAX_BYTES));
	if (piece->place == PLACE_CONSTANT) {
		memcpy(data, &piece->where, sizeof(piece->where));
		return MIN(piece->size, sizeof(piece->where));
	}
	return piece->place == PLACE_REGISTER &&
			       value_source_register(source, piece->where, data, piece->size)
		       ? piece->size
		       : 0;
}

bool value_bytes_of_pieces(struct bytes *bytes, const struct value_source *source,
			   const struct parameter *parameter)
{
	uint8_t data[VALUE_MAX_BYTES];

	bytes->size = 0;
	for (const struct piece *piece = parameter->pieces;
	     piece < parameter->pieces + parameter->piece_count; piece++) {
		size_t size = read_piece(source, piece, data);

		if (size && piece->is_low_bit)
			*data &= 1;
		fill(bytes, piece->offset, data, size);
	}
	return bytes->size;
}

bool value_bytes_of_parameter(struct bytes *bytes, const struct value_source *source,
			      const struct parameter *parameter)
{
	bool is_any_known = value_bytes_of_pieces(bytes, source, parameter);
	uint64_t addr;

	if (!parameter->is_indirect)
		return is_any_known;
	return value_bytes_take(bytes, 0, &addr, sizeof(addr)) &&
	       value_bytes_fetch(bytes, source, addr + parameter->displacement,
				 parameter->type->size);
}

bool value_bytes_take(const struct bytes *bytes, uint64_t at, void *into, uint64_t size)
{
	if (at > bytes->size || size > bytes->size - at ||
	    memchr(bytes->is_known + at, false, size))
		return false;
	memcpy(into, bytes->data + at, size);
	return true;
}

bool value_bytes_take_field(const struct bytes *bytes, uint64_t at, struct member field,
			    uint64_t *number)
{
	*number = 0;
	return field.type && field.type->size <= sizeof(*number) &&
	       value_bytes_take(bytes, at + field.offset / 8, number, field.type->size);
}
