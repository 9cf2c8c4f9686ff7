#include "tracer/probe/housing.h"

struct arena *housing_find(struct space *space, const struct load *load)
{
	uint64_t needed = load->stub_bytes;

	for (guint i = 0; i < space->arenas->len; i++)
		if (arena_claim(space->arenas->pdata[i], load, needed))
			return space->arenas->pdata[i];
	return NULL;
}

static bool house_together(struct space *space, struct injector *injector, struct load **loads,
			   guint count, GError **error)
{
	uint64_t total = 0;

	for (guint i = 0; i < count; i++)
		total += arena_size_for(loads[i]->stub_bytes);
	uint64_t addr = arena_map(injector, loads[0]->start, loads[count - 1]->end, total, error);

	for (guint i = 0; addr && i < count; i++) {
		uint64_t needed = loads[i]->stub_bytes;
		struct arena *arena =
			arena_new(space->memory, addr, arena_size_for(needed), space->control_addr);

		arena_claim(arena, loads[i], needed);
		g_ptr_array_add(space->arenas, arena);
		addr += arena->size;
	}
	return addr;
}

static void note_failure(const struct space *space, const struct load *load, const GError *error)
{
	omissions_add(space->layout->catalog->omissions, "%s was not fully traced: %s",
		      load->module->name, error->message);
}

/* Neighbours share one mapping, since each injected call lengthens the pause. */
static void house_all(struct space *space, struct injector *injector, struct load **loads,
		      guint count)
{
	for (guint first = 0, end; first < count; first = end) {
		for (end = first + 1; end < count; end++)
			if (loads[end]->end - loads[first]->start > insn_abi.jump_reach / 4)
				break;
		if (end > first + 1 &&
		    house_together(space, injector, loads + first, end - first, NULL))
			continue;
		for (guint i = first; i < end; i++) {
			g_autoptr(GError) error = NULL;

			if (!house_together(space, injector, loads + i, 1, &error))
				note_failure(space, loads[i], error);
		}
	}
}

void housing_provide(struct space *space, int tid, struct load *const *loads, guint count)
{
	g_autoptr(GPtrArray) homeless = g_ptr_array_new();
	g_autoptr(GError) error = NULL;
	struct injector injector;

	for (guint i = 0; i < count; i++)
		if ((count == 1 || !layout_is_generated(loads[i])) && loads[i]->stub_bytes &&
		    !housing_find(space, loads[i]))
			g_ptr_array_add(homeless, loads[i]);
	if (homeless->len && space_inject(space, tid, &injector, &error)) {
		house_all(space, &injector, (struct load **)homeless->pdata, homeless->len);
		inject_end(&injector);
	}
	for (guint i = 0; error && i < homeless->len; i++)
		note_failure(space, homeless->pdata[i], error);
}
