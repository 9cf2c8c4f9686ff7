#include "tracer/image/loader/dynamic.h"

#include <gelf.h>

enum {
	MAX_PLT_HEADER = 32,
};

static const char *string_at(const struct image *image, const struct dynamic *dynamic,
			     uint64_t offset)
{
	uint64_t available;
	const char *strings = (const char *)code_bytes(image->code.segments,
						       dynamic->tags[DT_STRTAB], &available);

	available = MIN(available, dynamic->tags[DT_STRSZ]);
	return offset < available && !strings[available - 1] ? strings + offset : NULL;
}

const char *dynamic_symbol(const struct image *image, const struct dynamic *dynamic, uint64_t index,
			   Elf64_Sym *sym)
{
	if (!dynamic->tags[DT_SYMTAB] ||
	    !image_read(image, dynamic->tags[DT_SYMTAB] + index * sizeof(*sym), sym, sizeof(*sym)))
		return NULL;
	return string_at(image, dynamic, sym->st_name);
}

/* The last symbol ends the chain of the bucket that starts latest. */
static uint64_t count_by_gnu_hash(const struct image *image, uint64_t table)
{
	struct {
		uint32_t buckets, first_symbol, bloom_words, bloom_shift;
	} header;
	uint64_t last = 0;
	uint32_t word;

	if (!image_read(image, table, &header, sizeof(header)))
		return 0;
	uint64_t at = table + sizeof(header) + header.bloom_words * sizeof(uint64_t);

	for (uint32_t i = 0; i < header.buckets && image_read(image, at, &word, sizeof(word));
	     i++) {
		last = MAX(last, word);
		at += sizeof(word);
	}
	if (last < header.first_symbol)
		return header.first_symbol;
	while (image_read(image, at + (last - header.first_symbol) * sizeof(word), &word,
			  sizeof(word)) &&
	       !(word & 1))
		last++;
	return last + 1;
}

static uint64_t count_symbols(const struct image *image, const struct dynamic *dynamic)
{
	uint32_t sizes[2];

	if (dynamic->tags[DT_HASH] &&
	    image_read(image, dynamic->tags[DT_HASH], sizes, sizeof(sizes)))
		return sizes[1];
	return dynamic->gnu_hash ? count_by_gnu_hash(image, dynamic->gnu_hash) : 0;
}

static void add_pointer(struct image *image, uint64_t vaddr, uint64_t target)
{
	struct pointer pointer = { vaddr, target };

	g_array_append_val(image->pointers, pointer);
}

/* A slot starts out leading into the PLT, whose header comes before the first such place. */
static void note_lazy_target(struct image *image, uint64_t slot)
{
	struct segment *plt = &image->code.lazy_plt;
	uint64_t target;

	if (!image_read(image, slot, &target, sizeof(target)) || target < MAX_PLT_HEADER)
		return;
	uint64_t end = MAX(plt->vaddr + plt->size, target + 1);

	plt->vaddr = MIN(plt->size ? plt->vaddr : UINT64_MAX, target - MAX_PLT_HEADER);
	plt->size = end - plt->vaddr;
}

static void read_relocation(struct image *image, struct dynamic *dynamic, const Elf64_Rela *rela)
{
	unsigned type = ELF64_R_TYPE(rela->r_info);
	uint64_t index = ELF64_R_SYM(rela->r_info);
	Elf64_Sym sym = { 0 };
	const char *name = index ? dynamic_symbol(image, dynamic, index, &sym) : NULL;
	struct slot slot = { 0 };

	/* A GNU hash table need not count the imports. */
	if (name)
		dynamic->symbol_count = MAX(dynamic->symbol_count, index + 1);
	if (type == insn_abi.irelative_relocation)
		slot.resolver = rela->r_addend;
	else if (type == insn_abi.jump_slot_relocation || type == insn_abi.got_relocation)
		slot = (struct slot){ name, 0, sym.st_value };
	if (type == insn_abi.jump_slot_relocation)
		note_lazy_target(image, rela->r_offset);
	if (slot.name || slot.resolver)
		g_hash_table_insert(image->slots, GSIZE_TO_POINTER(rela->r_offset),
				    g_memdup2(&slot, sizeof(slot)));
	if (type == insn_abi.relative_relocation ||
	    (sym.st_shndx != SHN_UNDEF && (type == insn_abi.absolute_relocation || slot.name)))
		add_pointer(image, rela->r_offset, sym.st_value + rela->r_addend);
}

void dynamic_read_relocations(struct image *image, struct dynamic *dynamic, uint64_t vaddr,
			      uint64_t size)
{
	Elf64_Rela rela;

	for (uint64_t at = 0; at < size && image_read(image, vaddr + at, &rela, sizeof(rela));
	     at += sizeof(rela))
		read_relocation(image, dynamic, &rela);
}

/* An even entry is a pointer's place. An odd one has a bit for each of the next 63 words. */
static void read_packed_relocations(struct image *image, uint64_t vaddr, uint64_t size)
{
	uint64_t most = code_span(&image->code) / sizeof(uint64_t), next = 0, entry, target;

	for (uint64_t at = 0; at < size && image->pointers->len < most &&
			      image_read(image, vaddr + at, &entry, sizeof(entry));
	     at += sizeof(entry)) {
		uint64_t place = entry & 1 ? next : entry;

		next = place + (entry & 1 ? 63 : 1) * sizeof(target);
		for (uint64_t bits = entry & 1 ? entry >> 1 : 1; bits; bits >>= 1) {
			if (bits & 1 && image_read(image, place, &target, sizeof(target)))
				add_pointer(image, place, target);
			place += sizeof(target);
		}
	}
}

static void read_tags(struct image *image, struct dynamic *dynamic, uint64_t vaddr)
{
	Elf64_Dyn entry;

	for (; image_read(image, vaddr, &entry, sizeof(entry)) && entry.d_tag != DT_NULL;
	     vaddr += sizeof(entry)) {
		if ((uint64_t)entry.d_tag < G_N_ELEMENTS(dynamic->tags))
			dynamic->tags[entry.d_tag] = entry.d_un.d_val;
		if (entry.d_tag == DT_GNU_HASH)
			dynamic->gnu_hash = entry.d_un.d_ptr;
		if (entry.d_tag == DT_DEBUG ||
		    (entry.d_tag == DT_FLAGS_1 && entry.d_un.d_val & DF_1_PIE))
			image->is_program = true;
		if (entry.d_tag == DT_TEXTREL ||
		    (entry.d_tag == DT_FLAGS && entry.d_un.d_val & DF_TEXTREL))
			image->has_text_relocations = true;
	}
}

static void read_needed(struct image *image, const struct dynamic *dynamic, uint64_t vaddr)
{
	Elf64_Dyn entry;

	for (; image_read(image, vaddr, &entry, sizeof(entry)) && entry.d_tag != DT_NULL;
	     vaddr += sizeof(entry)) {
		const char *name = entry.d_tag == DT_NEEDED
					   ? string_at(image, dynamic, entry.d_un.d_val)
					   : NULL;

		if (name)
			g_ptr_array_add(image->needed, (char *)name);
	}
}

static int compare_pointers(gconstpointer a, gconstpointer b)
{
	const struct pointer *left = a, *right = b;

	return (left->vaddr > right->vaddr) - (left->vaddr < right->vaddr);
}

void dynamic_read(struct image *image, struct dynamic *dynamic)
{
	const uint64_t *tags = dynamic->tags;
	GElf_Phdr header = { 0 };

	*dynamic = (struct dynamic){ 0 };
	for (int i = 0; !dynamic->is_present && gelf_getphdr(image->elf, i, &header); i++)
		dynamic->is_present = header.p_type == PT_DYNAMIC;
	if (!dynamic->is_present)
		return;
	read_tags(image, dynamic, header.p_vaddr);
	read_needed(image, dynamic, header.p_vaddr);
	if (tags[DT_SONAME])
		image->soname = string_at(image, dynamic, tags[DT_SONAME]);
	dynamic->symbol_count = count_symbols(image, dynamic);
	read_packed_relocations(image, tags[DT_RELR], tags[DT_RELRSZ]);
	dynamic_read_relocations(image, dynamic, tags[DT_RELA], tags[DT_RELASZ]);
	dynamic_read_relocations(image, dynamic, tags[DT_JMPREL], tags[DT_PLTRELSZ]);
	g_array_sort(image->pointers, compare_pointers);
}
