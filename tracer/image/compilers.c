#include "tracer/image/compilers.h"

#include <gelf.h>

static void add_compiler(const char *note, GHashTable *found)
{
	static const struct {
		const char *name;
		const char *pattern;
	} all[] = { { "gcc", "^GCC: .*\\) (\\d+)" },
		    { "clang", "clang version (\\d+)" },
		    { "rustc", "^rustc version (\\d+\\.\\d+)" } };

	for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
		g_autoptr(GRegex) regex = g_regex_new(all[i].pattern, G_REGEX_RAW, 0, NULL);
		g_autoptr(GMatchInfo) match = NULL;
		g_autofree char *version =
			g_regex_match(regex, note, 0, &match) ? g_match_info_fetch(match, 1) : NULL;

		if (version)
			g_hash_table_add(found, g_strconcat(all[i].name, version, NULL));
	}
}

void compilers_find(const struct image *image, GHashTable *found)
{
	size_t names = 0;
	GElf_Shdr header;

	if (!image->elf || elf_getshdrstrndx(image->elf, &names))
		return;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
		const Elf_Data *data =
			gelf_getshdr(section, &header) &&
					!g_strcmp0(elf_strptr(image->elf, names, header.sh_name),
						   ".comment")
				? elf_rawdata(section, NULL)
				: NULL;

		for (size_t at = 0; data && data->d_buf && at < MIN(data->d_size, 1U << 12);) {
			g_autofree char *note =
				g_strndup((char *)data->d_buf + at, MIN(data->d_size - at, 256));

			add_compiler(note, found);
			at += strlen(note) + 1;
		}
	}
}

void compilers_add_level(const char *producer, GHashTable *found)
{
	const char *level = producer ? g_strrstr(producer, " -O") : NULL;

	if (level)
		g_hash_table_add(found, g_strndup(level + 2, strcspn(level + 2, " ")));
}
