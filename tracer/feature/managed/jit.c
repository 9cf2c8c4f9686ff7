#include "tracer/feature/managed/jit.h"

#include "tracer/catalog/discarded.h"
#include "tracer/events/drain.h"
#include "tracer/patch/plant.h"
#include "tracer/state/requests.h"
#include "tracer/target/proc/maps.h"
#include "tracer/target/proc/memory.h"

struct jit {
	struct address_space *space;
	const struct runtime *runtime;
	struct jit_entry_traps *traps; /* these two are not owned */
	struct code_map *map;
	void *offsets;
};

struct jit *jit_new(struct address_space *space, const struct runtime *runtime,
		    struct jit_entry_traps *traps, struct code_map *map)
{
	struct jit jit = { space, runtime, traps, .map = map };

	map->is_expected = map->keeps_all = true;
	return g_memdup2(&jit, sizeof(jit));
}

void jit_free(struct jit *jit)
{
	if (jit && jit->offsets)
		jit->runtime->offsets_free(jit->offsets);
	g_free(jit);
}

static bool is_loaded_elsewhere(const struct address_space *own, const struct module *module)
{
	const GPtrArray *spaces = own->run->spaces;

	for (guint i = 0; i < spaces->len; i++) {
		const struct injected *injected =
			((struct address_space *)spaces->pdata[i])->injected;
		const struct loaded_module *loaded =
			injected ? loaded_modules_find(injected->modules, module->image->start)
				 : NULL;

		if (loaded && loaded->module == module)
			return true;
	}
	return false;
}

/* The methods that lay there have been discarded. False if a file lies there. */
static bool make_room(const struct jit *jit, const struct perf_entry *entry)
{
	const struct address_space *space = jit->space;
	g_autoptr(GPtrArray) gone = g_ptr_array_new();
	const GPtrArray *all = space->injected->modules->all;
	guint rank = loaded_modules_rank(space->injected->modules, entry->addr);
	uint64_t end = entry->addr + entry->size;

	/* What the threads have recorded may still refer to them. */
	for (guint i = 0;
	     rank < all->len && ((struct loaded_module *)all->pdata[rank])->start < end &&
	     i < space->threads->len;
	     i++)
		drain_thread(space->threads->pdata[i]);
	bool has_room = injected_make_room(space->injected, entry->addr, end, gone);

	for (guint i = 0; i < gone->len; i++)
		if (!is_loaded_elsewhere(space, gone->pdata[i]))
			discarded_free(space->run->catalog, gone->pdata[i]);
	return has_room;
}

/* `maps` is given for a method from before the attach, whose memory may since have been freed. */
static bool is_still_there(const struct perf_entry *entry, const uint8_t *bytes, const GArray *maps)
{
	const struct mapping *mapping = maps ? maps_find(maps, entry->addr) : NULL;

	return !maps || (mapping && mapping->is_executable && !mapping->is_shared && *bytes);
}

static struct loaded_module *add_method(struct jit *jit, const struct perf_entry *entry,
					const GArray *maps, bool *has_trap)
{
	struct injected *injected = jit->space->injected;
	uint8_t *bytes = g_malloc(entry->size + insn_abi.trap_len);
	struct method_name name = { 0 };
	enum body_kind kind = jit->runtime->parse_label(entry->label, &name);
	struct loaded_module *loaded = NULL;

	if (maps && kind == BODY_PASSING) {
		omissions_add(injected->modules->catalog->omissions,
			      "a dynamic method from before the attach was not traced");
	} else if (make_room(jit, entry) && kind &&
		   memory_read(injected->memory, entry->addr, bytes, entry->size) &&
		   is_still_there(entry, bytes, maps)) {
		*has_trap = jit_entry_traps_hide(jit->traps, entry->addr, bytes);
		loaded = loaded_modules_add_generated(
			injected->modules,
			image_of_generated(g_steal_pointer(&bytes), entry->addr, entry->size,
					   kind == BODY_CONTINUATION ? NULL : name.function),
			name.module);
	}
	g_free(bytes);
	method_name_clear(&name);
	return loaded;
}

/* False if other threads could run it before its probes are in. */
static bool probe_new_method(struct jit *jit, const struct perf_entry *entry)
{
	bool has_trap = false;
	struct loaded_module *loaded = add_method(jit, entry, NULL, &has_trap);

	if (!loaded || !loaded->changed->len) {
		jit_entry_traps_remove(jit->traps, entry->addr);
		return true;
	}
	if (has_trap && plant_behind_trap(jit->space->injected, loaded))
		jit_entry_traps_forget(jit->traps, entry->addr);
	else
		request_hold(jit->space);
	return has_trap;
}

void jit_follow(struct jit *jit, int tid)
{
	g_autoptr(GArray) maps = maps_read(tid);

	code_map_read(jit->map, tid);
	g_autoptr(GPtrArray) news = perf_map_take_news(jit->map->entries);

	for (guint i = 0; i < news->len; i++)
		add_method(jit, news->pdata[i], maps, &(bool){ false });
	request_watch_descriptor(jit->space, jit->map->target_fd);
	/* IL offsets come from a file that one of the runtime's own threads writes. */
	request_early_death_stack(jit->space);
}

bool jit_on_write(struct jit *jit, int tid)
{
	int watched_fd = jit->map->target_fd;
	bool is_exact = true;

	code_map_read(jit->map, tid);
	if (watched_fd != jit->map->target_fd)
		request_watch_descriptor(jit->space, jit->map->target_fd);
	g_autoptr(GPtrArray) news = perf_map_take_news(jit->map->entries);

	for (guint i = 0; i < news->len; i++)
		is_exact &= probe_new_method(jit, news->pdata[i]);
	return is_exact;
}

void jit_find_offset(struct jit *jit, const struct perf_entry *entry, uint64_t pc,
		     struct stack_frame *frame)
{
	int tid = ((const struct thread *)jit->space->threads->pdata[0])->tid;

	if (!jit->runtime->offsets_new)
		return;
	jit->offsets = jit->offsets ?: jit->runtime->offsets_new(tid);
	frame->has_il_offset =
		jit->runtime->find_offset(jit->offsets, entry, pc, &frame->il_offset);
}
