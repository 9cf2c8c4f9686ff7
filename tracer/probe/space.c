#include "tracer/probe/space.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tracer/base/error.h"
#include "tracer/probe/scan.h"
#include "tracer/target/maps.h"
#include "tracer/target/memory.h"
#include "tracer/target/trampoline.h"

static struct space *allocate(struct layout *layout, int memory)
{
	struct space *space = g_new0(struct space, 1);

	space->layout = layout;
	space->memory = memory;
	space->arenas = g_ptr_array_new_with_free_func((GDestroyNotify)arena_free);
	return space;
}

struct space *space_new(struct catalog *catalog, int tid, GError **error)
{
	int memory = memory_open(tid, error);

	return memory < 0 ? NULL : allocate(layout_new(catalog), memory);
}

struct space *space_copy(const struct space *space)
{
	struct space *copy = allocate(layout_copy(space->layout), -1);

	for (guint i = 0; i < space->arenas->len; i++)
		g_ptr_array_add(copy->arenas, arena_copy(space->arenas->pdata[i]));
	copy->control_addr = space->control_addr;
	copy->trampoline = space->trampoline;
	copy->displaced = g_memdup2(space->displaced, trampoline_size);
	return copy;
}

void space_open(struct space *space, int tid)
{
	if (space->memory < 0)
		space->memory = memory_open(tid, NULL);
}

void space_free(struct space *space)
{
	if (!space)
		return;
	layout_free(space->layout);
	g_ptr_array_unref(space->arenas);
	pool_free(space->pool);
	unwind_free(space->unwinder);
	if (space->memory >= 0)
		close(space->memory);
	g_free(space->displaced);
	g_free(space);
}

static void forget_load(struct space *space, struct load *load)
{
	for (guint i = 0; i < space->arenas->len; i++) {
		struct arena *arena = space->arenas->pdata[i];

		if (arena->load_start == load->start)
			arena->load_start = 0;
	}
	g_clear_pointer(&space->unwinder, unwind_free);
	layout_remove(space->layout, load);
}

void space_scan(struct space *space, int tid)
{
	g_autoptr(GArray) maps = maps_read(tid);

	for (guint i = space->layout->loads->len; maps->len && i-- > 0;)
		if (!scan_is_mapped(space->layout->loads->pdata[i], maps))
			forget_load(space, space->layout->loads->pdata[i]);
	scan_add_modules(space->layout, tid, space->memory, maps, space->control_addr);
}

void space_forget_range(struct space *space, uint64_t start, uint64_t end)
{
	for (guint i = space->layout->loads->len; i-- > 0;) {
		struct load *load = space->layout->loads->pdata[i];
		const GArray *texts = load->module->image->code.texts;
		uint64_t code = g_array_index(texts, struct segment, 0).vaddr + load->bias;

		if (code >= start && code < end)
			forget_load(space, load);
	}
}

bool space_make_room(struct space *space, uint64_t start, uint64_t end)
{
	const GPtrArray *loads = space->layout->loads;

	for (guint i = layout_rank(space->layout, start); i < loads->len;) {
		struct load *load = loads->pdata[i];

		if (load->start >= end)
			break;
		if (!layout_is_generated(load))
			return false;
		forget_load(space, load);
	}
	return true;
}

/* Code ends somewhere in its last page, and the rest of that page is executable but unused. */
static uint64_t find_slack(const struct load *load)
{
	const struct code *code = &load->module->image->code;
	const struct segment *last =
		&g_array_index(code->texts, struct segment, code->texts->len - 1);
	uint64_t page = getpagesize(), available;

	code_bytes(code->segments, last->vaddr, &available);
	uint64_t end = last->vaddr + available, page_end = (end + page - 1) & -page;

	if (page_end - end < trampoline_size ||
	    code_bytes(code->segments, page_end - 1, &available) ||
	    code_bytes(code->segments, page_end - trampoline_size, &available))
		return 0;
	return page_end - trampoline_size + load->bias;
}

static bool place_trampoline(struct space *space, int tid, GError **error)
{
	uint8_t *displaced = g_malloc(trampoline_size);
	g_autoptr(GArray) maps = maps_read(tid);

	for (guint i = 0; i < space->layout->loads->len; i++) {
		const struct load *load = space->layout->loads->pdata[i];
		const struct module *module = load->module;
		uint64_t addr = find_slack(load);
		const struct mapping *mapping = maps_find(maps, addr);

		/* It must be in a module that is never unloaded. */
		if (module->is_library && module->role != ROLE_SYSTEM && !module->maps_libraries)
			continue;
		if (mapping && mapping->is_executable && !mapping->is_writable &&
		    memory_read(space->memory, addr, displaced, trampoline_size) &&
		    memory_write(space->memory, addr, trampoline_code, trampoline_size)) {
			/* A killed ctrace has left its own, over what a linker fills with zeros. */
			if (!memcmp(displaced, trampoline_code, trampoline_size))
				memset(displaced, 0, trampoline_size);
			space->trampoline = addr;
			space->displaced = displaced;
			return true;
		}
	}
	g_free(displaced);
	return error_set(error, "cannot write to any spare part of its code");
}

bool space_inject(struct space *space, int tid, struct injector *injector, GError **error)
{
	return (space->trampoline || place_trampoline(space, tid, error)) &&
	       inject_begin(injector, tid, space->memory, space->trampoline, error);
}

bool space_set_up(struct space *space, struct injector *injector, GError **error)
{
	if (space->control_addr)
		return true;
	long addr = INJECT(injector, SYS_mmap, 0, getpagesize(), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (addr >= 0)
		space->control_addr = addr;
	if (addr < 0 || INJECT(injector, SYS_madvise, addr, getpagesize(), MADV_WIPEONFORK) < 0)
		return error_set_errno(error, "cannot map memory for its probes");
	return true;
}

bool space_publish(const struct space *space)
{
	return space->control_addr && memory_write(space->memory, space->control_addr,
						   &space->control, sizeof(space->control));
}

void space_unmap(struct space *space, struct injector *injector)
{
	for (guint i = 0; i < space->arenas->len; i++) {
		const struct arena *arena = space->arenas->pdata[i];

		INJECT(injector, SYS_munmap, arena->addr, arena->size);
	}
	if (space->pool)
		pool_unmap(space->pool, injector);
	if (space->control_addr)
		INJECT(injector, SYS_munmap, space->control_addr, getpagesize());
	g_ptr_array_set_size(space->arenas, 0);
	space->control_addr = 0;
}

void space_remove_trampoline(struct space *space)
{
	if (space->trampoline)
		memory_write(space->memory, space->trampoline, space->displaced, trampoline_size);
	space->trampoline = 0;
}
