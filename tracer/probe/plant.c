#include "tracer/probe/plant.h"

#include "disasm/recorder.h"
#include "disasm/stub.h"
#include "tracer/base/error.h"
#include "tracer/target/memory.h"

static const uint8_t *file_bytes(const struct load *load, uint64_t vaddr)
{
	uint64_t available;

	return code_bytes(load->module->image->code.texts, vaddr, &available);
}

static GArray *patches_of(const struct load *load, const struct plan *plan, uint64_t stub)
{
	GArray *patches = g_array_new(false, false, sizeof(struct patch));
	struct placement placement = { .bias = load->bias, .stub = stub };

	stub_patches(plan, &load->module->image->code, &placement, patches);
	return patches;
}

/* A patch that the program has since written over is the program's now. */
static void unpatch(struct edit *edit, const struct load *load, struct probe *probe)
{
	if (!probe->planted)
		return;
	g_autoptr(GArray) patches = patches_of(load, probe->planted, probe->stub);

	for (guint i = 0; i < patches->len; i++) {
		const struct patch *patch = &g_array_index(patches, struct patch, i);

		if (edit_matches(edit, patch->vaddr + load->bias, patch->bytes, patch->len))
			edit_write(edit, patch->vaddr + load->bias, file_bytes(load, patch->vaddr),
				   patch->len);
	}
	probe->planted = NULL;
}

static bool matches_file(struct edit *edit, const struct load *load, uint32_t function,
			 const GArray *patches)
{
	const struct survey *survey = load->module->survey;

	for (uint32_t i = function; i != NO_RANGE; i = survey_range(survey, i)->next_part) {
		const struct range *range = survey_range(survey, i);

		if (!edit_matches(edit, range->vaddr + load->bias, file_bytes(load, range->vaddr),
				  range->end - range->vaddr))
			return false;
	}
	/* A patch may also cover the padding after the function. */
	for (guint i = 0; i < patches->len; i++) {
		const struct patch *patch = &g_array_index(patches, struct patch, i);

		if (!edit_matches(edit, patch->vaddr + load->bias, file_bytes(load, patch->vaddr),
				  patch->len))
			return false;
	}
	return true;
}

/* Returns why not, or NULL. */
static const char *plant_function(struct edit *edit, struct load *load, uint32_t function,
				  struct arena *arena, uint8_t *stub_bytes)
{
	struct probe *probe = &load->probes[function];
	struct stub stub = { arena->addr + arena->used, probe->wanted };
	struct placement placement = { load->bias, stub.addr, arena->addr + recorder_layout.entry };
	g_autoptr(GArray) patches = patches_of(load, stub.plan, stub.addr);

	if (!matches_file(edit, load, function, patches))
		return "its code in memory differs from the file";
	if (!stub_write(stub.plan, &load->module->image->code, &placement, stub_bytes))
		return "it refers to data that a stub cannot reach";
	for (guint i = 0; i < patches->len; i++) {
		const struct patch *patch = &g_array_index(patches, struct patch, i);

		edit_write(edit, patch->vaddr + load->bias, patch->bytes, patch->len);
	}
	probe->planted = stub.plan;
	probe->stub = stub.addr;
	arena->used += stub.plan->stub_size;
	g_array_append_val(arena->stubs, stub);
	return NULL;
}

static struct arena *find_arena(struct space *space, int tid, const struct load *load,
				uint64_t needed, GError **error)
{
	struct injector injector;

	for (guint i = 0; i < space->arenas->len; i++)
		if (arena_claim(space->arenas->pdata[i], load, needed))
			return space->arenas->pdata[i];
	if (!space_inject(space, tid, &injector, error))
		return NULL;
	struct arena *arena = arena_new(&injector, load, needed, space->control_addr, error);

	inject_end(&injector);
	if (arena) {
		arena_claim(arena, load, needed);
		g_ptr_array_add(space->arenas, arena);
	}
	return arena;
}

static void note_outcome(struct routine *routine, const struct plan *plan, const char *refusal)
{
	if (plan->request.coverage != COVER_CALLS)
		return;
	if (refusal)
		catalog_skip(routine, refusal);
	else
		routine->outcome = OUTCOME_TRACED;
}

static bool plant_load(struct space *space, int tid, struct edit *edit, struct load *load)
{
	const uint32_t *changed = (const uint32_t *)load->changed->data;
	g_autoptr(GError) error = NULL;
	uint64_t needed = 0;

	for (guint i = 0; i < load->changed->len; i++)
		needed += load->probes[changed[i]].wanted
				  ? load->probes[changed[i]].wanted->stub_size
				  : 0;
	struct arena *arena = needed ? find_arena(space, tid, load, needed, &error) : NULL;
	uint64_t first = arena ? arena->used : 0;
	g_autofree uint8_t *bytes = g_malloc(needed);

	if (error)
		omissions_add(space->layout->catalog->omissions, "%s was not fully traced: %s",
			      load->module->name, error->message);
	for (guint i = 0; i < load->changed->len; i++) {
		struct probe *probe = &load->probes[changed[i]];
		const char *refusal = "there is no memory for its probes";

		probe->is_changed = false;
		if (arena || !probe->wanted || probe->is_demoted)
			unpatch(edit, load, probe);
		if (!probe->wanted)
			continue;
		if (arena)
			refusal = plant_function(edit, load, changed[i], arena,
						 bytes + (arena->used - first));
		note_outcome(&load->module->routines[changed[i]], probe->wanted, refusal);
	}
	g_array_set_size(load->changed, 0);
	return !arena ||
	       memory_write(space->memory, arena->addr + first, bytes, arena->used - first);
}

struct edit *plant_changes(struct space *space, int tid, GError **error)
{
	struct edit *edit = edit_new(space->memory);

	for (guint i = 0; i < space->layout->loads->len; i++) {
		if (!plant_load(space, tid, edit, space->layout->loads->pdata[i])) {
			error_set_errno(error, "cannot write its probes");
			edit_free(edit);
			return NULL;
		}
	}
	return edit;
}

/* It goes by every stub there has been, so it also undoes a change that failed half-way. */
bool plant_remove_all(struct space *space, GError **error)
{
	struct edit *edit = edit_new(space->memory);

	for (guint i = 0; i < space->arenas->len; i++) {
		const struct arena *arena = space->arenas->pdata[i];
		struct load *load =
			arena->load_start ? layout_find(space->layout, arena->load_start) : NULL;

		for (guint j = arena->stubs->len; load && j-- > 0;) {
			const struct stub *stub = &g_array_index(arena->stubs, struct stub, j);
			struct probe probe = { .planted = stub->plan, .stub = stub->addr };

			unpatch(edit, load, &probe);
			load->probes[stub->plan->request.function].planted = NULL;
		}
	}
	bool is_restored = edit_commit(edit, error);

	edit_free(edit);
	return is_restored;
}
