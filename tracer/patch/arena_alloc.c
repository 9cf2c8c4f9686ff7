#include "tracer/patch/arena_alloc.h"

#include "tracer/target/proc/maps.h"

struct arena *arena_alloc_find(struct injected *injected, const struct loaded_module *loaded)
{
	uint64_t needed = loaded_modules_room(loaded);

	for (guint i = 0; i < injected->arenas->len; i++)
		if (arena_claim(injected->arenas->pdata[i], loaded, needed))
			return injected->arenas->pdata[i];
	return NULL;
}

static bool allocate_together(struct injected *injected, struct injector *injector, GArray *maps,
			      struct loaded_module **all, guint count, GError **error)
{
	uint64_t total = 0;

	for (guint i = 0; i < count; i++)
		total += arena_size_for(loaded_modules_room(all[i]));
	uint64_t addr = arena_map(injector, maps, all[0]->start, all[count - 1]->end, total, error);

	for (guint i = 0; addr && i < count; i++) {
		uint64_t needed = loaded_modules_room(all[i]);
		struct arena *arena = arena_new(injected->memory, addr, arena_size_for(needed),
						injected->control_addr);

		arena_claim(arena, all[i], needed);
		g_ptr_array_add(injected->arenas, arena);
		addr += arena->size;
	}
	return addr;
}

static void note_failure(const struct injected *injected, const struct loaded_module *loaded,
			 const GError *error)
{
	omissions_add(injected->modules->catalog->omissions, "%s was not fully traced: %s",
		      loaded->module->name, error->message);
}

/* Neighbours share one mapping, since each injected call lengthens the pause. */
static void allocate_all(struct injected *injected, struct injector *injector,
			 struct loaded_module **all, guint count, bool may_fail)
{
	g_autoptr(GArray) maps = maps_read(injector->tid);

	for (guint first = 0, end; first < count; first = end) {
		for (end = first + 1; end < count; end++)
			if (all[end]->end - all[first]->start > insn_abi.jump_reach / 4)
				break;
		if (end > first + 1 &&
		    allocate_together(injected, injector, maps, all + first, end - first, NULL))
			continue;
		for (guint i = first; i < end; i++) {
			g_autoptr(GError) error = NULL;

			if (!allocate_together(injected, injector, maps, all + i, 1, &error) &&
			    !may_fail)
				note_failure(injected, all[i], error);
		}
	}
}

void arena_alloc_provide(struct injected *injected, int tid, struct loaded_module *const *all,
			 guint count, bool may_fail)
{
	g_autoptr(GPtrArray) needy = g_ptr_array_new();
	g_autoptr(GError) error = NULL;
	struct injector injector;

	for (guint i = 0; i < count; i++)
		if ((count == 1 || !loaded_modules_is_generated(all[i])) && all[i]->stub_bytes &&
		    !arena_alloc_find(injected, all[i]))
			g_ptr_array_add(needy, all[i]);
	if (needy->len && injected_inject(injected, tid, &injector, &error)) {
		allocate_all(injected, &injector, (struct loaded_module **)needy->pdata, needy->len,
			     may_fail);
		inject_end(&injector);
	}
	for (guint i = 0; error && !may_fail && i < needy->len; i++)
		note_failure(injected, needy->pdata[i], error);
}
