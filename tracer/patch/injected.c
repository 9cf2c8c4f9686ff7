#include "tracer/patch/injected.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tracer/base/error.h"
#include "tracer/patch/scan.h"
#include "tracer/patch/undo/undo_notes.h"
#include "tracer/target/proc/maps.h"
#include "tracer/target/proc/memory.h"
#include "tracer/target/trampoline.h"

static struct injected *allocate(struct loaded_modules *modules, struct own_filter *own_filter,
				 int memory)
{
	struct injected *injected = g_new0(struct injected, 1);

	injected->modules = modules;
	injected->own_filter = own_filter;
	injected->memory = memory;
	injected->arenas = g_ptr_array_new_with_free_func((GDestroyNotify)arena_free);
	injected->works = g_ptr_array_new_with_free_func((GDestroyNotify)patch_jobs_free);
	return injected;
}

struct injected *injected_new(struct catalog *catalog, struct own_filter *own_filter, int tid,
			      GError **error)
{
	/* Planning uses threads, and the end of each would kill ctrace. */
	if (!own_filter_allows(own_filter, SYS_madvise, NULL)) {
		error_set(error, "ctrace's seccomp filter kills for madvise");
		return NULL;
	}
	int memory = memory_open(tid, error);
	struct injected *injected =
		memory < 0 ? NULL : allocate(loaded_modules_new(catalog), own_filter, memory);

	if (injected)
		injected->memory_tid = tid;
	return injected;
}

struct injected *injected_copy(const struct injected *injected)
{
	struct injected *copy =
		allocate(loaded_modules_copy(injected->modules), injected->own_filter, -1);

	for (guint i = 0; i < injected->arenas->len; i++)
		g_ptr_array_add(copy->arenas, arena_copy(injected->arenas->pdata[i]));
	copy->is_copy = true;
	copy->is_live = injected->is_live;
	copy->control_addr = injected->control_addr;
	copy->trampoline = injected->trampoline;
	copy->displaced = g_memdup2(injected->displaced, trampoline_size);
	return copy;
}

void injected_open(struct injected *injected, int tid)
{
	int memory = memory_open(tid, NULL);

	if (memory < 0)
		return;
	if (injected->memory >= 0)
		close(injected->memory);
	g_clear_pointer(&injected->unwinder, unwind_free);
	injected->memory = memory;
	injected->memory_tid = tid;
}

bool injected_is_stale(const struct injected *injected)
{
	const GPtrArray *arenas = injected->arenas;

	return injected->is_copy && !injected->is_live &&
	       !(arenas->len && arena_is_in(arenas->pdata[arenas->len - 1], injected->memory));
}

void injected_free(struct injected *injected)
{
	if (!injected)
		return;
	draft_free(injected->draft);
	g_ptr_array_unref(injected->works);
	loaded_modules_free(injected->modules);
	g_ptr_array_unref(injected->arenas);
	pool_free(injected->pool);
	unwind_free(injected->unwinder);
	if (injected->memory >= 0)
		close(injected->memory);
	g_free(injected->displaced);
	g_free(injected);
}

static void forget_module(struct injected *injected, struct loaded_module *loaded)
{
	draft_forget(injected->draft, loaded);
	for (guint i = 0; i < injected->arenas->len; i++) {
		struct arena *arena = injected->arenas->pdata[i];

		if (arena->module_start == loaded->start)
			arena->module_start = 0;
	}
	g_clear_pointer(&injected->unwinder, unwind_free);
	if (loaded->has_raised_semaphores)
		undo_notes_forget(injected->memory, injected->control_addr, loaded->start,
				  loaded->module->image->end + loaded->bias);
	loaded_modules_remove(injected->modules, loaded);
}

bool injected_scan(struct injected *injected, int tid, const GArray *maps, bool may_wait)
{
	for (guint i = injected->modules->all->len; maps->len && i-- > 0;)
		if (!scan_follow_module(injected->modules->all->pdata[i], injected->memory, maps))
			forget_module(injected, injected->modules->all->pdata[i]);
	return scan_add_modules(injected->modules, tid, injected->memory, maps,
				(injected->is_live ? SCAN_AFTER_LOADER : 0) |
					(may_wait ? SCAN_MAY_WAIT : 0));
}

void injected_forget_range(struct injected *injected, uint64_t start, uint64_t end)
{
	for (guint i = injected->modules->all->len; i-- > 0;) {
		struct loaded_module *loaded = injected->modules->all->pdata[i];
		const GArray *texts = loaded->module->image->code.texts;
		uint64_t code = g_array_index(texts, struct segment, 0).vaddr + loaded->bias;

		if (code >= start && code < end)
			forget_module(injected, loaded);
	}
}

bool injected_make_room(struct injected *injected, uint64_t start, uint64_t end, GPtrArray *gone)
{
	const GPtrArray *all = injected->modules->all;

	for (guint i = loaded_modules_rank(injected->modules, start); i < all->len;) {
		struct loaded_module *loaded = all->pdata[i];

		if (loaded->start >= end)
			break;
		if (!loaded_modules_is_generated(loaded))
			return false;
		for (guint j = 0; j < injected->arenas->len; j++)
			arena_drop_generated(injected->arenas->pdata[j],
					     loaded->module->first_number);
		g_ptr_array_add(gone, loaded->module);
		forget_module(injected, loaded);
	}
	return true;
}

/* Code ends somewhere in its last page, and the rest of that page is executable but unused. */
static uint64_t find_slack(const struct loaded_module *loaded)
{
	const struct code *code = &loaded->module->image->code;
	const struct segment *last =
		&g_array_index(code->texts, struct segment, code->texts->len - 1);
	uint64_t page = getpagesize(), available;

	code_bytes(code->segments, last->vaddr, &available);
	uint64_t end = last->vaddr + available, page_end = (end + page - 1) & -page;

	if (page_end - end < trampoline_size ||
	    code_bytes(code->segments, page_end - 1, &available) ||
	    code_bytes(code->segments, page_end - trampoline_size, &available))
		return 0;
	return page_end - trampoline_size + loaded->bias;
}

/* As the file has it. Past the file's end, and in the vDSO, which has no file, there are zeros. */
static void read_slack(const struct loaded_module *loaded, uint64_t addr, uint8_t *bytes)
{
	const struct image *image = loaded->module->image;
	const struct segment *last =
		&g_array_index(image->code.texts, struct segment, image->code.texts->len - 1);
	size_t size = 0;
	const uint8_t *file = (const uint8_t *)elf_rawfile(image->elf, &size);
	uint64_t offset = last->bytes - file + (addr - loaded->bias - last->vaddr);

	memset(bytes, 0, trampoline_size);
	if (!image->memory && offset < size)
		memcpy(bytes, file + offset, MIN(trampoline_size, size - offset));
}

bool injected_place_trampoline(struct injected *injected, int tid, GError **error)
{
	if (injected->trampoline)
		return true;
	uint8_t *displaced = g_malloc(trampoline_size);
	g_autoptr(GArray) maps = maps_read(tid);

	for (guint i = 0; i < injected->modules->all->len; i++) {
		const struct loaded_module *loaded = injected->modules->all->pdata[i];
		const struct module *module = loaded->module;
		uint64_t addr = find_slack(loaded);
		const struct mapping *mapping = maps_find(maps, addr);

		/* It must be in a module that is never unloaded. */
		if (module->is_library && module->role != ROLE_SYSTEM && !module->maps_libraries)
			continue;
		if (mapping && mapping->is_executable && !mapping->is_writable &&
		    memory_read(injected->memory, addr, displaced, trampoline_size) &&
		    memory_write(injected->memory, addr, trampoline_code, trampoline_size)) {
			/* A killed ctrace has left its own there. */
			if (!memcmp(displaced, trampoline_code, trampoline_size))
				read_slack(loaded, addr, displaced);
			injected->trampoline = addr;
			injected->displaced = displaced;
			return true;
		}
	}
	g_free(displaced);
	return error_set(error, "cannot write to any spare part of its code");
}

bool injected_inject(struct injected *injected, int tid, struct injector *injector, GError **error)
{
	return injected_place_trampoline(injected, tid, error) &&
	       inject_begin(injector, tid, injected->memory, injected->trampoline,
			    injected->own_filter, error);
}

bool injected_set_up(struct injected *injected, struct injector *injector, GError **error)
{
	if (injected->control_addr)
		return true;
	long addr = INJECT(injector, SYS_mmap, 0, undo_notes_mapping_size(), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (addr >= 0 && !INJECT(injector, SYS_madvise, addr, getpagesize(), MADV_WIPEONFORK)) {
		injected->control_addr = addr;
		return true;
	}
	/* If a fork did not wipe the page, the child would write to a ring that it lacks. */
	inject_fail(injector, error, "cannot map memory for its probes");
	if (addr >= 0)
		INJECT(injector, SYS_munmap, addr, undo_notes_mapping_size());
	return false;
}

bool injected_publish(const struct injected *injected)
{
	return injected->control_addr &&
	       memory_write(injected->memory, injected->control_addr, &injected->control,
			    sizeof(injected->control));
}

void injected_unmap(struct injected *injected, struct injector *injector)
{
	struct arena *const *arenas = (struct arena **)injected->arenas->pdata;

	g_clear_pointer(&injected->draft, draft_free);
	for (guint i = 0; i < injected->arenas->len;) {
		uint64_t start = arenas[i]->addr, end = start;

		for (; i < injected->arenas->len && arenas[i]->addr == end; i++)
			end += arenas[i]->size;
		INJECT(injector, SYS_munmap, start, end - start);
	}
	if (injected->pool)
		pool_unmap(injected->pool, injector);
	if (injected->control_addr)
		INJECT(injector, SYS_munmap, injected->control_addr, undo_notes_mapping_size());
	g_ptr_array_set_size(injected->arenas, 0);
	injected->control_addr = 0;
}

void injected_remove_trampoline(struct injected *injected)
{
	if (injected->trampoline)
		memory_write(injected->memory, injected->trampoline, injected->displaced,
			     trampoline_size);
	injected->trampoline = 0;
}
