#include "tracer/names/hints.h"

#include "disasm/decode/address.h"
#include "disasm/decode/import.h"

enum {
	SHORTEST_STRING = 4,
	LONGEST_STRING = 60,
	LONGEST_SHOWN = 28,
	LONGEST_WRAPPER = 160, /* bytes */
	MOST_CODE = 32 << 20, /* bytes, since the program may be waiting */
};

/* Text that starts and ends at a NUL, and is mostly letters. */
static const char *string_at(const struct image *image, uint64_t vaddr)
{
	uint64_t available = 0;
	const char *text = (const char *)code_bytes(image->code.segments, vaddr - 1, &available);
	size_t len = 0, letters = 0;

	if (!text || *text++)
		return NULL;
	while (len + 2 < available && len < LONGEST_STRING &&
	       (g_ascii_isprint(text[len]) || text[len] == '\n'))
		letters += g_ascii_isalpha(text[len++]);
	return letters >= SHORTEST_STRING && 2 * letters > len && !text[len] ? text : NULL;
}

GHashTable *hints_find_strings(const struct image *image, const struct survey *survey)
{
	GHashTable *strings = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) users =
		g_hash_table_new(NULL, NULL); /* NULL where there are several */
	g_autoptr(GPtrArray) order = g_ptr_array_new();
	struct insn insn;

	for (uint32_t i = 0; i < survey->ranges->len && survey->size <= MOST_CODE; i++) {
		const struct range *range = survey_range(survey, i);
		void *owner = GSIZE_TO_POINTER(survey_range(survey, range->owner)->vaddr), *other;

		for (uint64_t at = range->vaddr;
		     at < range->end && code_decode(&image->code, at, &insn);
		     at = insn_end(&insn)) {
			struct address address = insn.pc_relative || insn.constant
							 ? address_named_by(&image->code, &insn)
							 : (struct address){ 0 };
			char *text = address.vaddr && !address.is_accessed
					     ? (char *)string_at(image, address.vaddr)
					     : NULL;

			if (text && !g_hash_table_lookup_extended(users, text, NULL, &other))
				g_ptr_array_add(order, text);
			else if (text && other == owner)
				continue;
			if (text)
				g_hash_table_insert(users, text,
						    g_hash_table_contains(users, text) ? NULL
										       : owner);
		}
	}
	for (guint i = order->len; i-- > 0;)
		g_hash_table_insert(strings, g_hash_table_lookup(users, order->pdata[i]),
				    order->pdata[i]);
	return strings;
}

/* The import that a small function calls, if it calls nothing else on its way to a return. */
static const char *find_wrapped(const struct image *image, const struct range *range)
{
	const char *name = NULL;
	struct insn insn;

	for (uint64_t at = range->vaddr;
	     at < range->end && code_decode(&image->code, at, &insn) && insn.kind != INSN_RETURN;
	     at = insn_end(&insn)) {
		bool leaves = insn.kind == INSN_JUMP_INDIRECT ||
			      (insn.kind == INSN_JUMP &&
			       insn.target - range->vaddr >= range->end - range->vaddr);

		if (!leaves && !insn_is_call(&insn))
			continue;
		uint64_t vaddr = insn_has_direct_target(&insn)
					 ? import_slot(&image->code, insn.target)
					 : insn.target;
		const struct slot *slot =
			g_hash_table_lookup(image->slots, GSIZE_TO_POINTER(vaddr));

		if (name || !slot)
			return NULL;
		name = slot->name;
		if (leaves)
			break;
	}
	return name;
}

char *hints_describe(const struct image *image, const struct range *range, GHashTable *strings)
{
	const char *wrapped =
		range->end - range->vaddr <= LONGEST_WRAPPER ? find_wrapped(image, range) : NULL;
	const char *text = g_hash_table_lookup(strings, GSIZE_TO_POINTER(range->vaddr));

	if (!text)
		return wrapped ? g_strconcat("wraps ", wrapped, NULL) : NULL;
	size_t len = strcspn(text + strspn(text, "\n"), "\n");

	return g_strdup_printf("has \"%.*s\"%s", (int)MIN(len, LONGEST_SHOWN),
			       text + strspn(text, "\n"), len > LONGEST_SHOWN ? "..." : "");
}
