#include "tracer/image/loader/starts.h"

#include "disasm/decode/address.h"

enum {
	MAX_START_INSNS = 48,
	/* With fewer unwind entries than one in this many, a module was built without them. */
	UNWIND_SCARCITY = 10,
};

static bool add_start(struct image *image, uint64_t vaddr)
{
	if (!vaddr || !image_is_text(image, vaddr))
		return false;
	g_array_append_val(image->code.starts, vaddr);
	return true;
}

void starts_add_array(struct image *image, uint64_t vaddr, uint64_t size)
{
	uint64_t available;

	code_bytes(image->code.segments, vaddr, &available);
	for (uint64_t at = 0; at < MIN(size, available); at += sizeof(uint64_t))
		add_start(image, image_pointer(image, vaddr + at));
}

static bool has_unwind(const struct code *code, uint64_t vaddr)
{
	const struct extent *extent = code_extent_before(code, vaddr);

	return extent && extent->has_unwind && vaddr - extent->vaddr < extent->size;
}

/* On AArch64, glibc's entry point may pass a jump to main that is a part of itself. */
static uint64_t skip_wrapper(const struct image *image, uint64_t vaddr)
{
	const struct extent *entry = code_extent_before(&image->code, image->entry);
	struct insn insn;

	for (uint64_t at = vaddr;
	     entry && at - entry->vaddr < entry->size && code_decode(&image->code, at, &insn);
	     at += insn.len)
		if (insn.kind == INSN_JUMP)
			return insn.target;
	return vaddr;
}

/*
 * The entry point passes main to the C library, after any other function; musl's does so from its
 * first callee. Returns main, or 0.
 */
static uint64_t find_main(struct image *image)
{
	uint64_t at = image->entry, main = 0;
	struct insn insn;

	for (int i = 0; i < MAX_START_INSNS && code_decode(&image->code, at, &insn); i++) {
		struct address address = address_named_by(&image->code, &insn);
		uint64_t taken =
			address.is_accessed ? image_pointer(image, address.vaddr) : address.vaddr;

		if (insn.kind == INSN_PLAIN && add_start(image, skip_wrapper(image, taken)))
			main = skip_wrapper(image, taken);
		if (!main && (insn.kind == INSN_CALL || insn.kind == INSN_JUMP))
			at = insn.target;
		else if (insn_falls_through(&insn) && !insn_is_call(&insn))
			at += insn.len;
		else
			break;
	}
	return main;
}

static bool are_unwind_entries_scarce(const struct code *code)
{
	uint64_t with_unwind = 0, named = 0;

	for (guint i = 0; i < code->extents->len; i++) {
		with_unwind += g_array_index(code->extents, struct extent, i).has_unwind;
		named += g_array_index(code->extents, struct extent, i).has_name;
	}
	return (with_unwind + 1) * UNWIND_SCARCITY < named;
}

static bool do_most_exports_lack_unwind(const struct image *image)
{
	int64_t balance = 0;

	for (guint i = 0; i < image->symbols->len; i++) {
		const struct symbol *symbol = &g_array_index(image->symbols, struct symbol, i);

		if (symbol->is_exported && symbol->size)
			balance += has_unwind(&image->code, symbol->vaddr) ? -1 : 1;
	}
	return balance > 0;
}

/* musl is built without unwind entries, whatever the program that it is linked into has. */
static bool has_bare_c_library(const struct image *image)
{
	return image->is_program && !image->interpreter && image->code.is_stripped &&
	       !image->code.is_go && !has_unwind(&image->code, image->entry);
}

void starts_find(struct image *image, const struct dynamic *dynamic)
{
	const uint64_t *tags = dynamic->tags;
	struct code *code = &image->code;
	uint64_t main = code->main;

	add_start(image, tags[DT_INIT]);
	add_start(image, tags[DT_FINI]);
	starts_add_array(image, tags[DT_PREINIT_ARRAY], tags[DT_PREINIT_ARRAYSZ]);
	starts_add_array(image, tags[DT_INIT_ARRAY], tags[DT_INIT_ARRAYSZ]);
	starts_add_array(image, tags[DT_FINI_ARRAY], tags[DT_FINI_ARRAYSZ]);
	if (image->is_program && add_start(image, image->entry) && !main)
		main = (code->main = code->is_go ? 0 : find_main(image)) ?: image->entry;
	/* In a small program most unwind entries are the C library's, so main decides. */
	code->lacks_unwind = are_unwind_entries_scarce(code) || has_bare_c_library(image) ||
			     (main ? !has_unwind(code, main) : do_most_exports_lack_unwind(image));
}
