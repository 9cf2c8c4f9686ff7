#include "tracer/image/loader/debugging.h"

#include <fcntl.h>
#include <gelf.h>
#include <glib.h>
#include <unistd.h>

static bool has_sign(Elf *elf, Elf_Scn *section, const GElf_Shdr *header)
{
	static const char *const signs[] = { "ptrace", "__asan_init", "__hwasan_init",
					     "__lsan_init", NULL };
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++)
		if (g_strv_contains(signs, elf_strptr(elf, header->sh_link, symbol.st_name) ?: ""))
			return true;
	return false;
}

bool debugging_is_done_by(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool is_found = false;
	GElf_Shdr header;

	if (fd < 0)
		return false;
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);

	for (Elf_Scn *section = NULL; !is_found && (section = elf_nextscn(elf, section));)
		is_found = gelf_getshdr(section, &header) &&
			   (header.sh_type == SHT_DYNSYM || header.sh_type == SHT_SYMTAB) &&
			   has_sign(elf, section, &header);
	elf_end(elf);
	close(fd);
	return is_found;
}
