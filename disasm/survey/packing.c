/*
 * Most marks are only MARK_BOUNDARY, so each text has a bit for each of its addresses. The rest
 * follow, as an offset and a byte each.
 */
#include "disasm/survey/packing.h"

#include <limits.h>

#define EACH_BYTE UINT64_C(0x0101010101010101)

_Static_assert(MARK_BOUNDARY == 1, "it is the low bit of each byte");

enum {
	RARE_SIZE = sizeof(uint32_t) + 1
};

static uint64_t word_at(const uint8_t *marks, uint64_t at)
{
	uint64_t word;

	memcpy(&word, marks + at, sizeof(word));
	return word;
}

/* The marks of a text, as a range of whole words. */
static void find_words(const struct survey *survey, guint index, uint64_t *first, uint64_t *end)
{
	const struct segment *text = &g_array_index(survey->code->texts, struct segment, index);
	uint64_t start = MIN(text->vaddr - survey->start, survey->size);

	*first = start / CHAR_BIT;
	*end = (MIN(start + text->size, survey->size) + CHAR_BIT - 1) / CHAR_BIT;
}

GBytes *packing_pack(const struct survey *survey)
{
	GByteArray *packed = g_byte_array_new();

	for (guint i = 0; i < survey->code->texts->len; i++) {
		uint64_t word, end, at = packed->len;

		find_words(survey, i, &word, &end);
		g_byte_array_set_size(packed, at + end - word);
		for (; word < end; word++)
			packed->data[at++] = (word_at(survey->marks, word * CHAR_BIT) & EACH_BYTE) *
						     UINT64_C(0x0102040810204080) >>
					     56;
	}
	for (uint32_t word = 0; word < survey->size; word += CHAR_BIT) {
		if (!(word_at(survey->marks, word) & ~EACH_BYTE))
			continue;
		for (uint32_t at = word; at < word + CHAR_BIT; at++) {
			uint8_t rare[RARE_SIZE] = { [RARE_SIZE - 1] = survey->marks[at] };

			memcpy(rare, &at, sizeof(at));
			if (survey->marks[at] > MARK_BOUNDARY)
				g_byte_array_append(packed, rare, sizeof(rare));
		}
	}
	return g_byte_array_free_to_bytes(packed);
}

static uint8_t *unpack(const struct survey *survey, const uint8_t *at, const uint8_t *packed_end)
{
	uint8_t *marks = survey_new_marks(survey);

	for (guint i = 0; i < survey->code->texts->len; i++) {
		uint64_t word, end;

		for (find_words(survey, i, &word, &end); word < end; word++) {
			uint64_t bits = *at++ * EACH_BYTE & UINT64_C(0x8040201008040201);
			uint64_t bytes = (bits + 0x7f * EACH_BYTE) >> 7 & EACH_BYTE;

			memcpy(marks + word * CHAR_BIT, &bytes, sizeof(bytes));
		}
	}
	for (uint32_t offset; at < packed_end; at += RARE_SIZE) {
		memcpy(&offset, at, sizeof(offset));
		marks[offset] = at[RARE_SIZE - 1];
	}
	return marks;
}

void packing_unpack(struct survey *survey, GBytes *packed)
{
	if (!g_once_init_enter(&survey->marks))
		return;
	gsize size;
	const uint8_t *bytes = g_bytes_get_data(packed, &size);

	g_once_init_leave(&survey->marks, unpack(survey, bytes, bytes + size));
}
