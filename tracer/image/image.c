#include "tracer/image/image.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>
#include <stdlib.h>
#include <unistd.h>

#include "disasm/decode/sorted.h"
#include "tracer/base/parallel.h"

static struct cfa cfa_at(void *context, uint64_t vaddr)
{
	struct image *image = context;
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&image->cfi_lock);
	struct cfa cfa = { .reg = CFA_UNKNOWN };
	Dwarf_Frame *frame;
	Dwarf_Op *ops;
	size_t count;

	if (!image->cfi || dwarf_cfi_addrframe(image->cfi, vaddr, &frame))
		return cfa;
	if (!dwarf_frame_cfa(frame, &ops, &count) && count) {
		cfa.reg = CFA_EXPRESSION;
		if (count == 1 && ops->atom == DW_OP_bregx)
			cfa = (struct cfa){ (int)ops->number, (int64_t)ops->number2 };
	}
	free(frame);
	return cfa;
}

static uint64_t slot_value(void *context, uint64_t vaddr)
{
	const struct image *image = context;
	const struct slot *slot = g_hash_table_lookup(image->slots, GSIZE_TO_POINTER(vaddr));

	return slot ? slot->vaddr : 0;
}

struct image *image_new_empty(Elf *elf, void *memory)
{
	struct image *image = g_new0(struct image, 1);

	image->elf = elf;
	image->memory = memory;
	image->strings = g_string_chunk_new(elf ? 1 << 16 : 1);
	image->symbols = g_array_new(false, false, sizeof(struct symbol));
	image->bounds = g_array_new(false, false, sizeof(struct symbol));
	image->writable = g_array_new(false, false, sizeof(struct segment));
	image->pointers = g_array_new(false, false, sizeof(struct pointer));
	image->imports = g_ptr_array_new();
	image->needed = g_ptr_array_new();
	image->unwind_entries = g_array_new(false, false, sizeof(struct unwind_entry));
	image->slots = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	image->code = (struct code){
		.segments = g_array_new(false, false, sizeof(struct segment)),
		.texts = g_array_new(false, false, sizeof(struct segment)),
		.extents = g_array_new(false, false, sizeof(struct extent)),
		.landing_pads = g_array_new(false, false, sizeof(uint64_t)),
		.objects = g_array_new(false, false, sizeof(uint64_t)),
		.protected_spans = g_array_new(false, false, sizeof(struct protected_span)),
		.abort_handlers = g_array_new(false, false, sizeof(struct abort_handler)),
		.starts = g_array_new(false, false, sizeof(uint64_t)),
		.cfa_at = cfa_at,
		.slot_value = slot_value,
		.context = image,
		.run_in_parallel = parallel_run,
	};
	return image;
}

struct image *image_of_generated(void *bytes, uint64_t addr, uint64_t size, const char *name)
{
	struct image *image = image_new_empty(NULL, bytes);
	struct segment text = { addr, size, bytes };
	struct extent extent = { addr, size, .has_unwind = true, .has_name = true,
				 .is_cold = !name };
	struct symbol symbol = { g_string_chunk_insert(image->strings, name ?: ""),
				 addr,
				 size,
				 STB_GLOBAL,
				 STT_FUNC,
				 false };

	g_array_append_val(image->code.segments, text);
	g_array_append_val(image->code.texts, text);
	g_array_append_val(image->code.extents, extent);
	g_array_append_val(image->symbols, symbol);
	image->code.is_generated = image->is_program = true;
	image->start = addr;
	image->end = addr + size;
	return image;
}

void image_free(struct image *image)
{
	if (!image)
		return;
	g_array_unref(image->code.segments);
	g_array_unref(image->code.texts);
	g_array_unref(image->code.extents);
	g_array_unref(image->code.landing_pads);
	g_array_unref(image->code.objects);
	g_array_unref(image->code.protected_spans);
	g_array_unref(image->code.abort_handlers);
	g_array_unref(image->code.starts);
	g_array_unref(image->symbols);
	g_array_unref(image->bounds);
	g_array_unref(image->writable);
	g_array_unref(image->pointers);
	g_ptr_array_unref(image->imports);
	g_ptr_array_unref(image->needed);
	g_array_unref(image->unwind_entries);
	g_hash_table_unref(image->slots);
	g_string_chunk_free(image->strings);
	dwarf_cfi_end(image->cfi);
	elf_end(image->elf);
	g_free(image->memory);
	g_free(image);
}

static uint64_t pointer_place(const GArray *pointers, guint index)
{
	return g_array_index(pointers, struct pointer, index).vaddr;
}

uint64_t image_pointer(const struct image *image, uint64_t vaddr)
{
	guint count = sorted_count_up_to(image->pointers, vaddr, pointer_place);
	uint64_t word;

	if (count && pointer_place(image->pointers, count - 1) == vaddr)
		return g_array_index(image->pointers, struct pointer, count - 1).target;
	return image->code.fixed_address && image_read(image, vaddr, &word, sizeof(word)) ? word
											  : 0;
}

bool image_read(const struct image *image, uint64_t vaddr, void *bytes, size_t size)
{
	uint64_t available;
	const uint8_t *loaded = code_bytes(image->code.segments, vaddr, &available);

	if (!loaded || available < size)
		return false;
	memcpy(bytes, loaded, size);
	return true;
}

static uint64_t segment_end(const GArray *segments, guint index)
{
	const struct segment *segment = &g_array_index(segments, struct segment, index);

	return segment->vaddr + segment->size;
}

uint64_t image_search(const GArray *segments, uint64_t from, const void *bytes, size_t size)
{
	for (guint i = sorted_count_up_to(segments, from, segment_end); i < segments->len; i++) {
		const struct segment *segment = &g_array_index(segments, struct segment, i);
		uint64_t offset = MAX(from, segment->vaddr) - segment->vaddr;
		const uint8_t *found =
			memmem(segment->bytes + offset, segment->size - offset, bytes, size);

		if (found)
			return segment->vaddr + (found - segment->bytes);
	}
	return 0;
}

bool image_is_text(const struct image *image, uint64_t vaddr)
{
	uint64_t available;

	return code_bytes(image->code.texts, vaddr, &available);
}

static GArray *find_biases(const struct image *image, uint64_t offset, uint64_t addr, bool is_code)
{
	GArray *biases = g_array_new(false, false, sizeof(uint64_t));
	uint64_t page = getpagesize();
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(image->elf, i, &header); i++) {
		uint64_t bias = addr - (header.p_vaddr + offset - header.p_offset);

		if (header.p_type == PT_LOAD && !(header.p_flags & PF_X) != is_code &&
		    offset >= header.p_offset - header.p_offset % page &&
		    offset < header.p_offset + header.p_filesz)
			g_array_append_val(biases, bias);
	}
	return biases;
}

bool image_bias(const struct image *image, uint64_t offset, uint64_t addr, uint64_t *bias)
{
	g_autoptr(GArray) biases = find_biases(image, offset, addr, true);

	if (biases->len)
		*bias = g_array_index(biases, uint64_t, 0);
	return biases->len;
}

GArray *image_biases(const struct image *image, uint64_t offset, uint64_t addr)
{
	return find_biases(image, offset, addr, false);
}
