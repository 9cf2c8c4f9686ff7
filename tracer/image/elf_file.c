#include "tracer/image/elf_file.h"

#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include "disasm/decode/insn.h"
#include "disasm/survey/survey.h"
#include "tracer/base/error.h"
#include "tracer/image/extents.h"
#include "tracer/image/go/go_functions.h"
#include "tracer/image/loader/starts.h"
#include "tracer/image/protected/protected.h"
#include "tracer/image/symbols.h"
#include "tracer/image/unwind_tables.h"

static void append_in_order(GArray *segments, const struct segment *segment)
{
	if (segments->len) {
		const struct segment *last =
			&g_array_index(segments, struct segment, segments->len - 1);

		if (segment->vaddr < last->vaddr + last->size)
			return;
	}
	if (segment->size && segment->vaddr + segment->size > segment->vaddr)
		g_array_append_val(segments, *segment);
}

static void read_program_headers(struct image *image, GArray *executable)
{
	size_t file_size = 0;
	const char *file = elf_rawfile(image->elf, &file_size);
	GElf_Phdr header;

	image->start = UINT64_MAX;
	for (int i = 0; gelf_getphdr(image->elf, i, &header); i++) {
		if (header.p_offset > file_size || header.p_filesz > file_size - header.p_offset)
			continue;
		struct segment segment = { header.p_vaddr, header.p_filesz,
					   (const uint8_t *)file + header.p_offset };

		if (header.p_type == PT_INTERP)
			image->interpreter = g_string_chunk_insert_len(
				image->strings, file + header.p_offset, (gssize)header.p_filesz);
		if (header.p_type != PT_LOAD)
			continue;
		append_in_order(image->code.segments, &segment);
		if (header.p_flags & PF_W)
			append_in_order(image->writable, &segment);
		if (header.p_flags & PF_X)
			append_in_order(executable, &segment);
		image->start = MIN(image->start, header.p_vaddr);
		image->end = MAX(image->end, header.p_vaddr + MAX(header.p_memsz, header.p_filesz));
	}
}

/* A static program finds these tables by symbols that the linker resolves. */
static void read_static_table(struct image *image, struct dynamic *dynamic, const GElf_Shdr *header)
{
	if (header->sh_type == SHT_RELA && header->sh_flags & SHF_ALLOC)
		dynamic_read_relocations(image, dynamic, header->sh_addr, header->sh_size);
	if (header->sh_type == SHT_PREINIT_ARRAY || header->sh_type == SHT_INIT_ARRAY ||
	    header->sh_type == SHT_FINI_ARRAY)
		starts_add_array(image, header->sh_addr, header->sh_size);
}

static const char *name_of(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
	size_t names = 0;

	elf_getshdrstrndx(elf, &names);
	return (gelf_getshdr(section, header) ? elf_strptr(elf, names, header->sh_name) : NULL)
		       ?: "";
}

static void find_texts(struct image *image, const GArray *executable)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
		const char *name = name_of(image->elf, section, &header);

		if (!*name)
			continue;
		struct segment text = { .vaddr = header.sh_addr };

		text.bytes = code_bytes(executable, text.vaddr, &text.size);
		text.size = MIN(text.size, header.sh_size);
		if (header.sh_flags & SHF_EXECINSTR && text.bytes)
			append_in_order(image->code.texts, &text);
		image->code.is_go |= g_str_equal(name, ".go.buildinfo");
		image->has_symbol_table |= header.sh_type == SHT_SYMTAB;
		image->has_packed_symbols |= g_str_equal(name, ".gnu_debugdata");
	}
	if (!image->code.texts->len)
		g_array_append_vals(image->code.texts, executable->data, executable->len);
}

void elf_file_read_tables(struct image *image, const char *path, int symbols_fd)
{
	g_autoptr(GArray) plts = g_array_new(false, false, sizeof(struct segment));
	struct dynamic dynamic;
	uint64_t eh_frame = 0;
	GElf_Shdr header = { 0 };

	dynamic_read(image, &dynamic);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
		const char *name = name_of(image->elf, section, &header);
		struct segment plt = { .vaddr = header.sh_addr };

		plt.bytes = code_bytes(image->code.texts, plt.vaddr, &plt.size);
		plt.size = MIN(plt.size, header.sh_size);
		if (header.sh_flags & SHF_EXECINSTR && plt.bytes &&
		    (g_str_has_prefix(name, ".plt") || g_str_equal(name, ".iplt")))
			append_in_order(plts, &plt);
		if (g_str_equal(name, ".eh_frame"))
			eh_frame = header.sh_addr;
		if (!dynamic.is_present && gelf_getshdr(section, &header))
			read_static_table(image, &dynamic, &header);
	}
	symbols_read(image, &dynamic, path, symbols_fd);

	g_autoptr(GArray) claims = unwind_tables_read(image, eh_frame);

	go_functions_add(image, claims);
	extents_merge(image, claims, plts);
	starts_find(image, &dynamic);
	protected_find(image);
}

static bool read_headers(struct image *image, GError **error)
{
	g_autoptr(GArray) executable = g_array_new(false, false, sizeof(struct segment));
	GElf_Ehdr header;

	if (!image->elf || !gelf_getehdr(image->elf, &header) ||
	    (header.e_type != ET_EXEC && header.e_type != ET_DYN))
		return error_set(error, "not an ELF program or library");
	if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != insn_abi.elf_machine ||
	    header.e_ident[EI_DATA] != ELFDATA2LSB)
		return error_set(error, "32-bit or foreign code cannot be traced");
	image->entry = header.e_entry;
	image->is_program = image->code.fixed_address = header.e_type == ET_EXEC;
	read_program_headers(image, executable);
	if (!image->code.segments->len || !executable->len)
		return error_set(error, "it holds no code");
	if (image->end < image->start || image->end - image->start > UINT64_C(1) << 46 ||
	    code_span(&image->code) > SURVEY_MAX_SPAN)
		return error_set(error, "it loads more than the limit of 2 GiB");
	find_texts(image, executable);
	image->cfi = dwarf_getcfi_elf(image->elf);
	return true;
}

static struct image *open_elf(Elf *elf, void *memory, GError **error)
{
	struct image *image = image_new_empty(elf, memory);

	if (read_headers(image, error))
		return image;
	image_free(image);
	return NULL;
}

struct image *elf_file_open(int fd, GError **error)
{
	elf_version(EV_CURRENT);
	struct image *image = open_elf(elf_begin(fd, ELF_C_READ_MMAP, NULL), NULL, error);

	if (image)
		elf_cntl(image->elf, ELF_C_FDDONE);
	return image;
}

GArray *elf_file_parts_read(const struct image *image)
{
	GArray *parts = g_array_new(false, false, sizeof(struct segment));
	size_t size = 0, at = 0;
	const uint8_t *file = (const uint8_t *)elf_rawfile(image->elf, &size);
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
		if (!g_str_has_prefix(name_of(image->elf, section, &header), ".debug_") ||
		    header.sh_type != SHT_PROGBITS || header.sh_flags & SHF_ALLOC ||
		    header.sh_offset < at || header.sh_offset > size)
			continue;
		g_array_append_vals(parts,
				    &(struct segment){ at, header.sh_offset - at, file + at }, 1);
		at = header.sh_offset + MIN(header.sh_size, size - header.sh_offset);
	}
	return g_array_append_vals(parts, &(struct segment){ at, size - at, file + at }, 1);
}

struct image *elf_file_open_memory(void *bytes, size_t size, const char *name, GError **error)
{
	elf_version(EV_CURRENT);
	struct image *image = open_elf(elf_memory(bytes, size), bytes, error);

	if (image)
		elf_file_read_tables(image, name, -1);
	return image;
}

int elf_file_machine(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), machine = 0;
	GElf_Ehdr header;

	if (fd < 0)
		return 0;
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);

	if (gelf_getehdr(elf, &header))
		machine = header.e_ident[EI_CLASS] == ELFCLASS64 ? header.e_machine : -1;
	elf_end(elf);
	close(fd);
	return machine;
}
