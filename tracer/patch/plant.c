#include "tracer/patch/plant.h"

#include "tracer/base/error.h"
#include "tracer/catalog/markers.h"
#include "tracer/patch/arena_alloc.h"
#include "tracer/patch/patch_jobs.h"
#include "tracer/patch/undo/undo_log.h"
#include "tracer/target/proc/memory.h"

static void note_outcome(struct routine *routine, const struct plan *plan, const char *refusal)
{
	if (plan->request.coverage != COVER_CALLS)
		return;
	if (refusal)
		module_skip(routine, refusal);
	else
		routine->outcome = OUTCOME_TRACED;
}

/* With no arena, a function keeps the probes that it has, unless they are unsafe or unwanted. */
static struct patch_job *list_jobs(const struct loaded_module *loaded, const struct arena *arena)
{
	struct patch_job *jobs = g_new0(struct patch_job, loaded->changed->len);
	uint64_t addr = arena ? arena->addr + arena->used : 0, undo_at = 0;

	for (guint i = 0; i < loaded->changed->len; i++) {
		uint32_t function = g_array_index(loaded->changed, uint32_t, i);
		const struct probe *probe = &loaded->probes[function];

		jobs[i].function = function;
		if (arena || !probe->wanted || probe->is_demoted)
			jobs[i].old = (struct stub){ probe->stub, probe->planted };
		if (arena && probe->wanted) {
			jobs[i].new = (struct stub){ addr, probe->wanted };
			jobs[i].undo_at = undo_at;
			addr += probe->wanted->stub_size;
			undo_at += probe->wanted->patch_count;
		} else {
			jobs[i].refusal = "there is no memory for its probes";
		}
	}
	return jobs;
}

static void note_job(struct catalog *catalog, struct loaded_module *loaded, struct arena *arena,
		     const struct patch_job *job)
{
	struct probe *probe = &loaded->probes[job->function];

	probe->is_changed = false;
	loaded->has_replaced_stubs |= !!job->old.plan;
	if (job->old.plan)
		probe->planted = NULL;
	if (probe->wanted)
		note_outcome(&loaded->module->routines[job->function], probe->wanted, job->refusal);
	if (!arena || job->refusal)
		return;
	markers_note_planted(catalog, job->new.plan);
	probe->planted = job->new.plan;
	probe->stub = job->new.addr;
	g_array_append_val(arena->stubs, job->new);
}

/* Writes the stubs, and the undo log's record of the patches that the edit now holds. */
static bool plant_module(struct injected *injected, struct edit *edit, struct loaded_module *loaded)
{
	uint64_t needed = loaded_modules_room(loaded), batch_at = loaded->stub_bytes;
	struct arena *arena = needed ? arena_alloc_find(injected, loaded) : NULL;
	g_autofree struct patch_job *jobs = list_jobs(loaded, arena);
	g_autofree uint8_t *bytes = g_malloc0(needed + sizeof(struct undo_batch));
	struct undo_batch batch = { .base = loaded->start,
				    .inode = loaded->inode,
				    .count = loaded->undo_count,
				    .is_generated = loaded_modules_is_generated(loaded) };

	patch_jobs_run(&(struct patch_work){ loaded, edit, jobs, loaded->changed->len, arena, bytes,
					     bytes + batch_at + sizeof(batch) });
	for (guint i = 0; i < loaded->changed->len; i++)
		note_job(injected->modules->catalog, loaded, arena, &jobs[i]);
	g_array_set_size(loaded->changed, 0);
	loaded->stub_bytes = loaded->undo_count = 0;
	if (!arena)
		return true;
	uint64_t addr = arena->addr + arena->used;

	batch.self = addr + batch_at;
	batch.previous = arena->last_batch;
	memcpy(bytes + batch_at, &batch, sizeof(batch));
	arena->used += needed;
	arena->last_batch = batch.self;
	return memory_write(injected->memory, addr, bytes, needed) &&
	       arena_set_last_batch(injected->memory, arena->addr, batch.self);
}

GPtrArray *plant_changes(struct injected *injected, int tid, GError **error)
{
	g_autoptr(GPtrArray) edits = g_ptr_array_new_with_free_func((GDestroyNotify)edit_free);

	arena_alloc_provide(injected, tid, (struct loaded_module **)injected->modules->all->pdata,
			    injected->modules->all->len);
	for (guint i = 0; i < injected->modules->all->len; i++) {
		struct loaded_module *loaded = injected->modules->all->pdata[i];

		if (!loaded->changed->len)
			continue;
		if (loaded_modules_is_generated(loaded))
			arena_alloc_provide(injected, tid, &loaded, 1);
		g_ptr_array_add(edits, patch_jobs_new_edit(injected, loaded));
		if (!plant_module(injected, edits->pdata[edits->len - 1], loaded)) {
			error_set_errno(error, "cannot write its probes");
			return NULL;
		}
	}
	return g_steal_pointer(&edits);
}

bool plant_behind_trap(struct injected *injected, struct loaded_module *loaded)
{
	if (loaded->stub_bytes && !arena_alloc_find(injected, loaded))
		return false;
	struct edit *edit = patch_jobs_new_edit(injected, loaded);

	if (edit_matches(edit, loaded->start, insn_abi.trap, insn_abi.trap_len))
		edit_write(edit, loaded->start, patch_jobs_original(loaded, loaded->start),
			   insn_abi.trap_len);
	/* Only a process that has gone fails these. */
	if (plant_module(injected, edit, loaded))
		edit_commit_head_last(edit, insn_abi.trap_len);
	edit_free(edit);
	return true;
}
