#include "tracer/patch/arena.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#include "disasm/stub/recorder.h"
#include "tracer/base/error.h"
#include "tracer/target/proc/maps.h"
#include "tracer/target/proc/memory.h"

enum {
	/* Room for the stubs that later libraries will ask of this one. */
	SPARE = 128 << 10,
};

static uint64_t first_stub_at(void)
{
	return ARENA_RECORDER_AT + recorder_layout.size;
}

uint64_t arena_size_for(uint64_t needed)
{
	return (needed + SPARE) & -(uint64_t)ARENA_ALIGNMENT;
}

uint64_t arena_map(struct injector *injector, GArray *maps, uint64_t start, uint64_t end,
		   uint64_t size, GError **error)
{
	uint64_t room = maps_find_room(maps, start, end, size, insn_abi.jump_reach);

	if (!room)
		return error_set(
			error, "cannot map memory for its probes: there is no room near its code");
	long addr = INJECT(injector, SYS_mmap, room, size, PROT_READ | PROT_EXEC,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	if (addr < 0)
		return inject_fail(injector, error, "cannot map memory for its probes");
	maps_add(maps, addr, size);
	return addr;
}

struct arena *arena_new(int memory, uint64_t addr, uint64_t size, uint64_t control)
{
	struct arena_header header = { ARENA_MAGIC, addr, size, control, 0, recorder_layout.size };
	uint8_t *bytes = g_malloc0(first_stub_at());
	struct arena *arena = g_new0(struct arena, 1);

	memcpy(bytes, &header, sizeof(header));
	memcpy(bytes + ARENA_RECORDER_AT, recorder_code, recorder_layout.size);
	memcpy(bytes + ARENA_RECORDER_AT, &control, sizeof(control));
	arena->addr = addr;
	arena->size = size;
	arena->stubs = g_array_new(false, false, sizeof(struct stub));
	arena->is_broken = !memory_write(memory, addr, bytes, first_stub_at());
	g_free(bytes);
	return arena;
}

bool arena_is_in(const struct arena *arena, int memory)
{
	g_autofree uint8_t *bytes = g_malloc(first_stub_at());
	size_t skipped = sizeof(uint64_t);
	struct arena_header header;

	if (!memory_read(memory, arena->addr, bytes, first_stub_at()))
		return false;
	memcpy(&header, bytes, sizeof(header));
	return header.magic == ARENA_MAGIC && header.self == arena->addr &&
	       !memcmp(bytes + ARENA_RECORDER_AT + skipped, recorder_code + skipped,
		       recorder_layout.size - skipped);
}

bool arena_set_last_batch(int memory, uint64_t arena, uint64_t batch)
{
	return memory_write(memory, arena + offsetof(struct arena_header, last_batch), &batch,
			    sizeof(batch));
}

struct arena *arena_copy(const struct arena *arena)
{
	struct arena *copy = g_memdup2(arena, sizeof(*arena));

	copy->stubs = g_array_copy(arena->stubs);
	return copy;
}

void arena_free(struct arena *arena)
{
	if (!arena)
		return;
	g_array_unref(arena->stubs);
	g_free(arena);
}

uint64_t arena_owner(const struct loaded_module *loaded)
{
	return loaded_modules_is_generated(loaded) ? ARENA_SHARED : loaded->start;
}

bool arena_claim(struct arena *arena, const struct loaded_module *loaded, uint64_t needed)
{
	uint64_t span =
		MAX(arena->addr + arena->size, loaded->end) - MIN(arena->addr, loaded->start);

	uint64_t owner = arena_owner(loaded);

	if (arena->module_start)
		return arena->module_start == owner && span <= insn_abi.jump_reach &&
		       needed <= arena->size - arena->used;
	if (arena->is_broken || span > insn_abi.jump_reach ||
	    needed > arena->size - first_stub_at())
		return false;
	arena->module_start = owner;
	arena->bias = loaded->bias;
	arena->last_batch = 0;
	arena->used = first_stub_at();
	g_array_set_size(arena->stubs, 0);
	return true;
}

void arena_drop_generated(struct arena *arena, uint32_t number)
{
	if (arena->module_start != ARENA_SHARED)
		return;
	for (guint i = arena->stubs->len; i-- > 0;) {
		if (g_array_index(arena->stubs, struct stub, i).plan->request.number != number)
			continue;
		g_array_remove_index(arena->stubs, i);
		arena->module_start = arena->stubs->len ? ARENA_SHARED : 0;
	}
}

static int compare_to_stub(const void *key, const void *element)
{
	uint64_t addr = *(const uint64_t *)key;
	const struct stub *stub = element;

	return addr < stub->addr ? -1 : addr - stub->addr >= stub->plan->stub_size;
}

const struct stub *arena_find(const struct arena *arena, uint64_t addr)
{
	if (!arena->stubs->len)
		return NULL;
	return bsearch(&addr, arena->stubs->data, arena->stubs->len, sizeof(struct stub),
		       compare_to_stub);
}
