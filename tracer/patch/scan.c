#include "tracer/patch/scan.h"

#include <elf.h>
#include <unistd.h>

#include "tracer/catalog/files.h"
#include "tracer/target/exec_path.h"
#include "tracer/target/proc/maps.h"
#include "tracer/target/proc/memory.h"
#include "tracer/target/proc/proc.h"

enum {
	PATCHES_TRIED = 64,
	LONGEST_PATCH = 15,
	MAX_VDSO_SIZE = 1 << 20
};

struct scan {
	struct loaded_modules *modules;
	int tid;
	int memory;
	const GArray *maps;
	bool may_wait;
	bool is_pending;
};

/* A write to a shared mapping would reach the file. */
static bool is_private_code(const struct mapping *mapping)
{
	return mapping && mapping->is_executable && !mapping->is_shared;
}

/* A program may map a slice of its own code a second time. That is not another module. */
static bool has_all_code(const struct image *image, uint64_t bias, const GArray *maps)
{
	for (guint i = 0; i < image->code.texts->len; i++) {
		const struct segment *text = &g_array_index(image->code.texts, struct segment, i);

		if (!is_private_code(maps_find(maps, text->vaddr + bias)) ||
		    !is_private_code(maps_find(maps, text->vaddr + bias + text->size - 1)))
			return false;
	}
	return true;
}

static const struct mapping *find_text(const struct loaded_module *loaded, const GArray *maps)
{
	const struct segment *text =
		&g_array_index(loaded->module->image->code.texts, struct segment, 0);

	return maps_find(maps, text->vaddr + loaded->bias);
}

bool scan_is_mapped(const struct loaded_module *loaded, const GArray *maps)
{
	const struct mapping *mapping = find_text(loaded, maps);

	return is_private_code(mapping) && (!mapping->inode || mapping->inode == loaded->inode);
}

/* One jump into its stub is proof. Breakpoints could be there by chance, so they must all be. */
static bool has_our_patches(const struct loaded_module *loaded, int memory)
{
	bool has_traps = false, lacks_trap = false;

	for (uint32_t i = 0, tried = 0; i < loaded->module->count && tried < PATCHES_TRIED; i++) {
		const struct probe *probe = &loaded->probes[i];
		uint8_t bytes[LONGEST_PATCH] = { 0 };
		struct insn insn;

		if (!probe->planted)
			continue;
		const struct moved *moved = &probe->planted->moved[0];
		uint64_t addr = plan_jump_vaddr(moved) + loaded->bias;

		tried++;
		memory_read(memory, addr, bytes, sizeof(bytes));
		if (moved->is_trap && !memcmp(bytes, insn_abi.trap, insn_abi.trap_len))
			has_traps = true;
		else if (insn_decode(bytes, sizeof(bytes), addr, &insn) &&
			 insn_is_direct_jump(&insn) &&
			 insn.target - probe->stub < probe->planted->stub_size)
			return true;
		else
			lacks_trap = true;
	}
	return has_traps && !lacks_trap;
}

bool scan_follow_module(struct loaded_module *loaded, int memory, const GArray *maps)
{
	const struct mapping *mapping = find_text(loaded, maps);

	if (!is_private_code(mapping) ||
	    (!scan_is_mapped(loaded, maps) && !has_our_patches(loaded, memory)))
		return false;
	loaded->inode = mapping->inode ?: loaded->inode;
	return true;
}

static struct module *open_vdso(struct catalog *catalog, int memory, const struct mapping *mapping)
{
	size_t size = MIN(mapping->end - mapping->start, MAX_VDSO_SIZE);
	g_autofree void *bytes = g_malloc(size);

	if (!memory_read(memory, mapping->start, bytes, size))
		return NULL;
	return catalog_open_memory(catalog, g_steal_pointer(&bytes), size, "linux-vdso.so.1");
}

static struct module *open_file(struct scan *scan, const struct mapping *mapping)
{
	struct catalog *catalog = scan->modules->catalog;
	g_autofree char *name = exec_path_name_of(scan->tid, mapping->path);
	g_autofree char *root = g_strdup_printf("/proc/%d/root", scan->tid);
	g_autofree char *rooted = g_strconcat(root, mapping->path, NULL);
	int fd = maps_open(scan->tid, mapping);

	if (fd >= 0)
		return files_open(catalog, fd, access(mapping->path, F_OK) ? rooted : mapping->path,
				  root, name, scan->may_wait ? &scan->is_pending : NULL);
	omissions_add(
		catalog->omissions,
		"%s was not traced: its file is deleted or unreadable, and only root can open such a file",
		name);
	catalog->untraced_files++;
	return NULL;
}

static bool overlaps_a_module(const struct loaded_modules *modules, uint64_t start, uint64_t end)
{
	guint rank = loaded_modules_rank(modules, start);

	return rank < modules->all->len &&
	       ((const struct loaded_module *)modules->all->pdata[rank])->start < end;
}

static bool add_at(const struct scan *scan, struct module *module, uint64_t bias)
{
	const struct segment *text = &g_array_index(module->image->code.texts, struct segment, 0);

	if (!has_all_code(module->image, bias, scan->maps) ||
	    overlaps_a_module(scan->modules, module->image->start + bias,
			      loaded_modules_end_of(module) + bias))
		return false;
	loaded_modules_add(scan->modules, module, bias)->inode =
		maps_find(scan->maps, text->vaddr + bias)->inode;
	return true;
}

static bool is_elf_file(int tid, const struct mapping *mapping)
{
	int fd = mapping->inode ? maps_open(tid, mapping) : -1;
	char magic[SELFMAG];

	if (fd < 0)
		return false;
	bool is_elf = read(fd, magic, SELFMAG) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG);

	close(fd);
	return is_elf;
}

/*
 * A program may copy its code to huge or anonymous pages. Its file is then still mapped for its
 * data on one side or the other. The planting checks that the code really is the file's.
 */
static bool add_moved_code(struct scan *scan, const struct mapping *code)
{
	const struct mapping *all = (const struct mapping *)scan->maps->data;

	for (const struct mapping *near = MAX(code, all + 1) - 1;
	     near <= code + 1 && near < all + scan->maps->len; near++) {
		if (near->is_executable || near->is_shared ||
		    overlaps_a_module(scan->modules, near->start, near->end) ||
		    !is_elf_file(scan->tid, near))
			continue;
		struct module *module = open_file(scan, near);
		g_autoptr(GArray) biases =
			module ? image_biases(module->image, near->offset, near->start) : NULL;

		for (guint i = 0; biases && i < biases->len; i++)
			if (add_at(scan, module, g_array_index(biases, uint64_t, i)))
				return true;
	}
	return scan->is_pending;
}

static void add_mapping(struct scan *scan, const struct mapping *mapping)
{
	struct catalog *catalog = scan->modules->catalog;
	struct module *module = NULL;
	uint64_t bias;

	if (scan->is_pending || !is_private_code(mapping) ||
	    overlaps_a_module(scan->modules, mapping->start, mapping->end) ||
	    FEATURES_ASK(&catalog->features, claim_file, mapping->path))
		return;
	if (g_str_equal(mapping->path, "[vdso]"))
		module = open_vdso(catalog, scan->memory, mapping);
	else if (!is_elf_file(scan->tid, mapping) && add_moved_code(scan, mapping))
		return;
	else if (mapping->inode)
		module = open_file(scan, mapping);
	if (module && image_bias(module->image, mapping->offset, mapping->start, &bias))
		add_at(scan, module, bias);
}

bool scan_add_modules(struct loaded_modules *modules, int tid, int memory, const GArray *maps,
		      unsigned flags)
{
	uint64_t entry = flags & SCAN_AFTER_LOADER ? 0 : proc_auxv(tid, AT_ENTRY);
	struct scan scan = { modules, tid, memory, maps, .may_wait = flags & SCAN_MAY_WAIT };

	add_mapping(&scan, maps_find(maps, entry));
	const struct loaded_module *program = loaded_modules_find(modules, entry);
	/* Other code in a static program may be an emulator's guest, which must not be patched. */
	bool is_static = entry && program && !program->module->is_library &&
			 !program->module->image->interpreter;

	for (guint i = 0; i < maps->len; i++) {
		const struct mapping *mapping = &g_array_index(maps, struct mapping, i);

		if (!is_static || !mapping->inode)
			add_mapping(&scan, mapping);
		else if (is_private_code(mapping) && mapping->inode != program->inode)
			omissions_add(modules->catalog->omissions,
				      "%s was not traced: a static program mapped it",
				      mapping->path);
	}
	return !scan.is_pending;
}
