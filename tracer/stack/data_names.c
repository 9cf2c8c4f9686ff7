#include "tracer/stack/data_names.h"

#include <gelf.h>
#include <inttypes.h>

#include "tracer/image/demangle.h"

static char *search(Elf *elf, Elf_Scn *section, const GElf_Shdr *header, uint64_t vaddr)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT ||
		    vaddr - symbol.st_value >= symbol.st_size)
			continue;
		const char *name = elf_strptr(elf, header->sh_link, symbol.st_name) ?: "?";
		g_autofree char *plain = demangle_name(name, false);

		return vaddr == symbol.st_value ? g_strdup(plain ?: name)
						: g_strdup_printf("%s+0x%" PRIx64, plain ?: name,
								  vaddr - symbol.st_value);
	}
	return NULL;
}

static const char *find_in(struct catalog *catalog, struct module *module, uint64_t vaddr)
{
	Elf *elf = module->image->elf;
	gpointer key = GSIZE_TO_POINTER(vaddr), known;
	g_autofree char *name = NULL;
	GElf_Shdr header;

	module->variables = module->variables ?: g_hash_table_new(NULL, NULL);
	if (g_hash_table_lookup_extended(module->variables, key, NULL, &known))
		return known;
	for (Elf_Scn *section = NULL; !name && (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
			name = search(elf, section, &header, vaddr);
	name = name ?: module_address_name(module, vaddr);
	known = g_string_chunk_insert_const(catalog->strings, name);
	g_hash_table_insert(module->variables, key, known);
	return known;
}

const char *data_names_find(const struct loaded_modules *modules, uint64_t addr)
{
	for (guint i = 0; i < modules->all->len; i++) {
		const struct loaded_module *loaded = modules->all->pdata[i];

		if (!loaded_modules_is_generated(loaded) && addr >= loaded->start &&
		    addr - loaded->bias < loaded->module->image->end)
			return find_in(modules->catalog, loaded->module, addr - loaded->bias);
	}
	return NULL;
}
