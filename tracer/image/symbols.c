#include "tracer/image/symbols.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include "tracer/image/protected/checksums.h"

enum {
	MAX_NAME = 1 << 16
};

static const char *keep_name(struct image *image, const char *name)
{
	size_t len = strnlen(name, MAX_NAME);
	const char *version = memchr(name, '@', len);

	return g_string_chunk_insert_len(image->strings, name,
					 version ? version - name : (gssize)len);
}

static void add_symbol(struct image *image, const char *name, const GElf_Sym *sym, bool is_dynamic)
{
	struct symbol symbol = {
		.vaddr = sym->st_value,
		.size = sym->st_size,
		.binding = GELF_ST_BIND(sym->st_info),
		.type = GELF_ST_TYPE(sym->st_info),
		.is_exported = is_dynamic,
	};
	uint64_t available;

	if (!name || !*name)
		return;
	if (sym->st_shndx == SHN_UNDEF) {
		if (is_dynamic)
			g_ptr_array_add(image->imports, (char *)keep_name(image, name));
		return;
	}
	if (checksums_is_bound(name)) {
		symbol.name = keep_name(image, name);
		g_array_append_val(image->bounds, symbol);
	}
	if (sym->st_shndx == SHN_ABS || !code_bytes(image->code.texts, symbol.vaddr, &available))
		return;
	bool is_mapping = insn_abi.has_mapping_symbols && *name == '$';

	if (symbol.type == STT_OBJECT || (is_mapping && name[1] == 'd'))
		g_array_append_val(image->code.objects, symbol.vaddr);
	if (is_mapping)
		return;
	if (symbol.type != STT_FUNC && symbol.type != STT_GNU_IFUNC && symbol.type != STT_NOTYPE)
		return;
	if (g_str_equal(name, "main"))
		image->code.main = symbol.vaddr;
	symbol.name = keep_name(image, name);
	symbol.size = MIN(symbol.size, available);
	g_array_append_val(image->symbols, symbol);
}

static void read_table(struct image *image, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym sym;

	for (int i = 1; gelf_getsym(data, i, &sym); i++)
		add_symbol(image, elf_strptr(image->elf, header->sh_link, sym.st_name), &sym,
			   false);
}

static void read_dynamic_table(struct image *image, const struct dynamic *dynamic)
{
	const char *name;
	Elf64_Sym sym;

	for (uint64_t i = 1;
	     i < dynamic->symbol_count && (name = dynamic_symbol(image, dynamic, i, &sym)); i++)
		add_symbol(image, name, &sym, true);
}

bool symbols_may_be_downloaded(void)
{
	return *(g_getenv("DEBUGINFOD_URLS") ?: "");
}

static void read_debug_file(struct image *image, const char *path, int fd)
{
	/* The standard search loads the client for debuginfod, which takes longer than all else. */
	const Dwfl_Callbacks callbacks = { .find_debuginfo =
						   symbols_may_be_downloaded()
							   ? dwfl_standard_find_debuginfo
							   : dwfl_build_id_find_debuginfo };
	Dwfl *dwfl = dwfl_begin(&callbacks);
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	Dwfl_Module *module = dwfl_report_elf(dwfl, path, path, copy, 0, true);
	GElf_Sym sym;
	GElf_Addr vaddr;

	if (!module)
		close(copy);
	dwfl_report_end(dwfl, NULL, NULL);
	for (int i = 1, count = dwfl_module_getsymtab(module); i < count; i++) {
		const char *name =
			dwfl_module_getsym_info(module, i, &sym, &vaddr, NULL, NULL, NULL);

		sym.st_value = vaddr;
		/* With no debug file, libdw gives the dynamic symbols again. */
		if (name && GELF_ST_BIND(sym.st_info) == STB_LOCAL &&
		    GELF_ST_TYPE(sym.st_info) == STT_FUNC)
			image->code.is_stripped = false;
		add_symbol(image, name, &sym, false);
	}
	dwfl_end(dwfl);
}

static int compare_symbols(gconstpointer a, gconstpointer b)
{
	const struct symbol *left = a, *right = b;

	if (left->vaddr != right->vaddr)
		return left->vaddr < right->vaddr ? -1 : 1;
	return strcmp(left->name, right->name) ?: right->is_exported - left->is_exported;
}

static void drop_repeats(GArray *all)
{
	struct symbol *symbols = (struct symbol *)all->data;
	guint kept = 0;

	for (guint i = 0; i < all->len; i++)
		if (!kept || symbols[i].vaddr != symbols[kept - 1].vaddr ||
		    !g_str_equal(symbols[i].name, symbols[kept - 1].name))
			symbols[kept++] = symbols[i];
	g_array_set_size(all, kept);
}

void symbols_sort(struct image *image)
{
	g_array_sort(image->symbols, compare_symbols);
	drop_repeats(image->symbols);
}

void symbols_read(struct image *image, const struct dynamic *dynamic, const char *path, int fd)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	read_dynamic_table(image, dynamic);
	while ((section = elf_nextscn(image->elf, section)))
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB)
			break;
	image->code.is_stripped = !section;
	if (section)
		read_table(image, section, &header);
	else if (fd >= 0)
		read_debug_file(image, path, fd);
	symbols_sort(image);
}
