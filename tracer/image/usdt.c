#include "tracer/image/usdt.h"

#include <gelf.h>

enum {
	NOTE_TYPE = 3,
	MAX_PROBES = 1 << 16,
};

struct addresses {
	uint64_t site;
	uint64_t base;
	uint64_t semaphore;
};

static void read_operands(const struct image *image, const char *text, struct usdt *usdt)
{
	g_autoptr(GRegex) form =
		g_regex_new("(-?)([1248]|16)(f?)@((?:\\[.*?\\]|\\S)+)", G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	for (g_regex_match(form, text, 0, &match);
	     g_match_info_matches(match) && usdt->operand_count < USDT_MAX_OPERANDS;
	     g_match_info_next(match, NULL)) {
		g_auto(GStrv) parts = g_match_info_fetch_all(match);
		struct operand *operand = &usdt->operands[usdt->operand_count++];

		*operand = (struct operand){ .size = g_ascii_strtoull(parts[2], NULL, 10),
					     .is_signed = *parts[1],
					     .is_float = *parts[3],
					     .base = NO_REGISTER,
					     .index = NO_REGISTER };
		if (operand->size <= sizeof(uint64_t))
			usdt_parse_operand(image, parts[4], operand);
	}
}

static void read_note(const struct image *image, const char *bytes, size_t size, uint64_t base,
		      GArray *all)
{
	const char *texts[3], *at = bytes + sizeof(struct addresses);
	struct addresses addresses;

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
		texts[i] = at;
		at = at < bytes + size ? memchr(at, '\0', bytes + size - at) : NULL;
		if (!at++)
			return;
	}
	memcpy(&addresses, bytes, sizeof(addresses));
	/* A tool that moves the sections leaves the notes as they were. */
	uint64_t shift = base ? base - addresses.base : 0;
	g_autofree char *name = g_strdup_printf("usdt:%s:%s", texts[0], texts[1]);
	struct usdt usdt = { .name = g_string_chunk_insert_const(image->strings, name),
			     .vaddr = addresses.site + shift,
			     .semaphore = addresses.semaphore ? addresses.semaphore + shift : 0 };

	read_operands(image, texts[2], &usdt);
	g_array_append_val(all, usdt);
}

static Elf_Scn *find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	size_t names = 0;

	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, header) &&
		    !g_strcmp0(elf_strptr(elf, names, header->sh_name), name))
			return section;
	return NULL;
}

GArray *usdt_read(const struct image *image)
{
	GArray *all = g_array_new(false, false, sizeof(struct usdt));
	GElf_Shdr header;
	uint64_t base = find_section(image->elf, ".stapsdt.base", &header) ? header.sh_addr : 0;
	Elf_Data *data = elf_getdata(find_section(image->elf, ".note.stapsdt", &header), NULL);
	size_t name_at, contents_at;
	GElf_Nhdr note;

	for (size_t at = 0; data && all->len < MAX_PROBES &&
			    (at = gelf_getnote(data, at, &note, &name_at, &contents_at));)
		if (note.n_type == NOTE_TYPE && note.n_descsz > sizeof(struct addresses))
			read_note(image, (const char *)data->d_buf + contents_at, note.n_descsz,
				  base, all);
	return all;
}
