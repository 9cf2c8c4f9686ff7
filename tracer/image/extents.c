#include "tracer/image/extents.h"

#include "disasm/decode/import.h"
#include "tracer/base/globs.h"

enum {
	PLT_ALIGNMENT = 8,
	MAX_PLT_HEADER = 48,
};

size_t extents_parent_name_len(const char *name)
{
	for (const char *dot = name; (dot = strchr(dot, '.')); dot++)
		if (g_str_equal(dot, ".cold") || g_str_has_prefix(dot, ".cold.") ||
		    g_str_equal(dot, ".eh") || g_str_has_prefix(dot, ".__part."))
			return dot - name;
	return 0;
}

bool extents_is_linker_name(const char *name)
{
	static const char *const globs[] = {
		/* mold */
		"*$plt",
		"*$pltgot",
		"*$thunk*",
		/* lld */
		"__AArch64*Thunk_*",
		"__CortexA53843419_*",
		/* ld */
		"__*_veneer",
		"__erratum_*_veneer_*",
		"e843419",
		/* Go */
		"*+0-tramp*",
		"go:textfips*",
		"runtime.etext",
		NULL,
	};

	return globs_match(globs, name, 0);
}

static int compare_extents(gconstpointer a, gconstpointer b)
{
	const struct extent *left = a, *right = b;

	return (left->vaddr > right->vaddr) - (left->vaddr < right->vaddr);
}

/* A name that several functions have leads to 0. */
static GHashTable *index_by_name(const GArray *symbols)
{
	GHashTable *vaddrs = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint i = 0; i < symbols->len; i++) {
		const struct symbol *symbol = &g_array_index(symbols, struct symbol, i);
		bool is_repeat = g_hash_table_contains(vaddrs, symbol->name);

		g_hash_table_insert(vaddrs, (char *)symbol->name,
				    is_repeat ? NULL : GSIZE_TO_POINTER(symbol->vaddr));
	}
	return vaddrs;
}

static void add_symbols(const struct image *image, GArray *claims)
{
	g_autoptr(GHashTable) vaddrs = NULL;

	for (guint i = 0; i < image->symbols->len; i++) {
		const struct symbol *symbol = &g_array_index(image->symbols, struct symbol, i);
		size_t parent_len = extents_parent_name_len(symbol->name);
		struct extent extent = {
			.vaddr = symbol->vaddr,
			.size = symbol->size,
			.has_name = true,
			.is_cold = parent_len,
		};

		/* An untyped label can name a function, but is no proof that one starts there. */
		if (symbol->type == STT_NOTYPE && !(parent_len && symbol->size))
			continue;
		/* gcc jumps to each cold part, but only a table may lead to one of clang's. */
		if (parent_len &&
		    (symbol->type == STT_NOTYPE || symbol->name[parent_len + 1] != 'c')) {
			g_autofree char *parent = g_strndup(symbol->name, parent_len);

			vaddrs = vaddrs ?: index_by_name(image->symbols);
			extent.parent = GPOINTER_TO_SIZE(g_hash_table_lookup(vaddrs, parent));
		}
		g_array_append_val(claims, extent);
	}
}

static bool is_import(const struct image *image, uint64_t vaddr)
{
	return g_hash_table_contains(image->slots,
				     GSIZE_TO_POINTER(import_slot(&image->code, vaddr)));
}

/* With no section headers, a PLT is an unwind entry for jumps through the GOT. */
static bool looks_like_plt(const struct image *image, const struct extent *extent)
{
	if (extent->has_name || extent->vaddr % PLT_ALIGNMENT || extent->size % PLT_ALIGNMENT)
		return false;
	bool has_header = !code_frame_is_empty(&image->code, extent->vaddr);

	for (uint64_t at = 0; at < extent->size && at <= (has_header ? MAX_PLT_HEADER : 0);
	     at += PLT_ALIGNMENT)
		if (is_import(image, extent->vaddr + at))
			return true;
	return false;
}

static void append_apart(GArray *extents, const struct extent *extent)
{
	if (extents->len) {
		struct extent *last = &g_array_index(extents, struct extent, extents->len - 1);

		last->size = MIN(last->size, extent->vaddr - last->vaddr);
	}
	g_array_append_val(extents, *extent);
}

void extents_merge(struct image *image, GArray *claims, const GArray *plts)
{
	uint64_t symbol_end = 0, frame_end = 0, available;
	bool has_sections = elf_nextscn(image->elf, NULL);

	add_symbols(image, claims);
	g_array_sort(claims, compare_extents);
	for (guint i = 0; i < claims->len;) {
		struct extent merged = { .vaddr = g_array_index(claims, struct extent, i).vaddr };
		bool is_inside_symbol = merged.vaddr < symbol_end;

		for (; i < claims->len; i++) {
			const struct extent *claim = &g_array_index(claims, struct extent, i);
			uint64_t *end = claim->has_name ? &symbol_end : &frame_end;

			if (claim->vaddr != merged.vaddr)
				break;
			*end = MAX(*end, claim->vaddr + claim->size);
			merged.has_name |= claim->has_name;
			merged.is_cold |= claim->is_cold;
			merged.is_compiled |= claim->is_compiled;
			merged.parent = merged.parent ?: claim->parent;
		}
		/* Assembly may describe one function with several unwind entries. */
		if (code_bytes(plts, merged.vaddr, &available) ||
		    (is_inside_symbol && !merged.has_name))
			continue;
		merged.has_unwind = merged.vaddr < frame_end;
		merged.size = MAX(MAX(symbol_end, frame_end), merged.vaddr) - merged.vaddr;
		/* In Go, main.cold is a function like any other. */
		merged.is_cold &= !merged.is_compiled;
		if (has_sections || !looks_like_plt(image, &merged))
			append_apart(image->code.extents, &merged);
	}
}
