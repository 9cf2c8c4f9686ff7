#include "tracer/patch/plant.h"

#include "tracer/base/error.h"
#include "tracer/catalog/markers.h"
#include "tracer/patch/arena_alloc.h"
#include "tracer/patch/lasting.h"
#include "tracer/patch/undo/undo_log.h"

static void note_outcome(struct routine *routine, const struct plan *plan, const char *refusal)
{
	if (plan->request.coverage != COVER_CALLS)
		return;
	if (refusal)
		module_skip(routine, refusal);
	else
		routine->outcome = OUTCOME_TRACED;
}

static void reserve_room(struct patch_work *work, struct arena *arena)
{
	const struct loaded_module *loaded = work->loaded;
	struct undo_batch batch = { arena->addr + arena->used + loaded->stub_bytes,
				    arena->last_batch,
				    loaded->start,
				    loaded->inode,
				    loaded->undo_count,
				    loaded_modules_is_generated(loaded) };

	work->arena = arena;
	work->addr = arena->addr + arena->used;
	work->size = loaded_modules_room(loaded);
	work->batch_at = loaded->stub_bytes;
	work->bytes = g_malloc0(work->size);
	memcpy(work->bytes + work->batch_at, &batch, sizeof(batch));
	arena->used += work->size;
	arena->last_batch = batch.self;
}

/* With no arena, a function keeps the probes that it has, unless they are unsafe or unwanted. */
static struct patch_work *list_jobs(struct injected *injected, struct loaded_module *loaded,
				    struct edit *edit)
{
	struct patch_work *work = patch_jobs_new(loaded, injected->memory, edit);
	struct arena *arena = loaded->stub_bytes ? arena_alloc_find(injected, loaded) : NULL;

	if (arena)
		reserve_room(work, arena);
	uint64_t addr = work->addr, undo_at = 0;

	g_array_set_size(work->jobs, loaded->changed->len);
	for (guint i = 0; i < loaded->changed->len; i++) {
		struct patch_job *job = patch_jobs_at(work, i);

		job->function = g_array_index(loaded->changed, uint32_t, i);
		const struct probe *probe = &loaded->probes[job->function];

		if (arena || !probe->wanted || probe->is_demoted)
			job->old = (struct stub){ probe->stub, probe->planted };
		job->new.plan = probe->wanted;
		if (arena && probe->wanted) {
			job->new.addr = addr;
			job->undo_at = undo_at;
			addr += probe->wanted->stub_size;
			undo_at += probe->wanted->patch_count;
		} else {
			job->refusal = "there is no memory for its probes";
		}
	}
	return work;
}

static void note_job(struct catalog *catalog, const struct patch_work *work,
		     const struct patch_job *job)
{
	struct loaded_module *loaded = work->loaded;
	struct probe *probe = &loaded->probes[job->function];

	loaded->has_replaced_stubs |= !!job->old.plan;
	if (job->old.plan)
		probe->planted = NULL;
	if (job->new.plan)
		note_outcome(&loaded->module->routines[job->function], job->new.plan, job->refusal);
	if (job->refusal)
		return;
	markers_note_planted(catalog, job->new.plan);
	probe->planted = job->new.plan;
	probe->stub = job->new.addr;
	g_array_append_val(work->arena->stubs, job->new);
}

/* What has been asked for since the jobs were listed stays among the module's changes. */
static bool adopt(struct injected *injected, struct patch_work *work)
{
	struct loaded_module *loaded = work->loaded;
	guint kept = 0;

	loaded->stub_bytes = loaded->undo_count = 0;
	for (guint i = 0; i < loaded->changed->len; i++) {
		uint32_t function = g_array_index(loaded->changed, uint32_t, i);
		struct probe *probe = &loaded->probes[function];

		if (i < work->jobs->len) {
			note_job(injected->modules->catalog, work, patch_jobs_at(work, i));
			probe->is_changed = probe->wanted != patch_jobs_at(work, i)->new.plan;
		}
		if (!probe->is_changed)
			continue;
		g_array_index(loaded->changed, uint32_t, kept++) = function;
		loaded->stub_bytes += probe->wanted ? probe->wanted->stub_size : 0;
		loaded->undo_count += probe->wanted ? probe->wanted->patch_count : 0;
	}
	g_array_set_size(loaded->changed, kept);
	return patch_jobs_write_stubs(work, injected->memory);
}

static void provide_arenas(struct injected *injected, int tid, bool may_fail)
{
	arena_alloc_provide(injected, tid, (struct loaded_module **)injected->modules->all->pdata,
			    injected->modules->all->len, may_fail);
}

/* A running thread may take the room first, and then the hold tries again. */
void plant_make_room(struct injected *injected, int tid)
{
	provide_arenas(injected, tid, true);
}

void plant_draft(struct injected *injected, bool is_held)
{
	g_autoptr(GHashTable) lasting = lasting_find(injected->modules);

	draft_free(injected->draft);
	injected->draft = draft_new(DRAFT_PLANTING, injected->memory);
	for (guint i = 0; i < injected->modules->all->len; i++) {
		struct loaded_module *loaded = injected->modules->all->pdata[i];

		if (loaded->stub_bytes && !loaded_modules_is_generated(loaded) &&
		    arena_alloc_find(injected, loaded))
			draft_add(injected->draft, list_jobs(injected, loaded, NULL),
				  is_held || g_hash_table_contains(lasting, loaded));
	}
	draft_start(injected->draft);
}

static bool finish_module(struct injected *injected, struct loaded_module *loaded, int tid,
			  struct patch_work **work)
{
	struct patch_work *drafted = *work;

	if (!loaded->changed->len)
		return true;
	if (loaded_modules_is_generated(loaded))
		arena_alloc_provide(injected, tid, &loaded, 1, false);
	*work = list_jobs(injected, loaded, drafted ? g_steal_pointer(&drafted->edit) : NULL);
	patch_jobs_free(drafted);
	patch_jobs_run(*work);
	return adopt(injected, *work);
}

bool plant_changes(struct injected *injected, int tid, GError **error)
{
	GPtrArray *works = injected->works;
	const GPtrArray *all = injected->modules->all;
	bool is_written = true;

	g_ptr_array_set_size(works, 0);
	for (guint i = 0; i < all->len; i++) {
		g_ptr_array_add(works, draft_take(injected->draft, DRAFT_PLANTING, all->pdata[i],
						  injected->memory));
		is_written &= !works->pdata[i] || adopt(injected, works->pdata[i]);
	}
	g_clear_pointer(&injected->draft, draft_free);
	provide_arenas(injected, tid, false);
	for (guint i = 0; i < all->len && is_written; i++)
		is_written = finish_module(injected, all->pdata[i], tid,
					   (struct patch_work **)&works->pdata[i]);
	return is_written || error_set_errno(error, "cannot write its probes");
}

bool plant_commit(struct injected *injected, GError **error)
{
	if (injected->pool)
		pool_write_recipes(injected->pool, injected->modules->catalog->recipes);
	for (guint i = 0; i < injected->works->len; i++) {
		const struct patch_work *work = injected->works->pdata[i];

		if (work && !edit_commit(work->edit, error))
			return false;
	}
	return true;
}

void plant_tidy(struct injected *injected)
{
	for (guint i = 0; i < injected->works->len; i++) {
		const struct patch_work *work = injected->works->pdata[i];

		if (!work)
			continue;
		/* A later change could take in a patch that the program has written over. */
		g_clear_pointer(&work->loaded->digests, g_array_unref);
		if (!work->loaded->has_been_patched)
			work->loaded->digests = edit_digests(work->edit);
		work->loaded->has_been_patched = true;
	}
	g_ptr_array_set_size(injected->works, 0);
}

bool plant_behind_trap(struct injected *injected, struct loaded_module *loaded)
{
	if (loaded->stub_bytes && !arena_alloc_find(injected, loaded))
		return false;
	struct patch_work *work = list_jobs(injected, loaded, NULL);

	if (edit_matches(work->edit, loaded->start, insn_abi.trap, insn_abi.trap_len))
		edit_write(work->edit, loaded->start, patch_jobs_original(loaded, loaded->start),
			   insn_abi.trap_len);
	patch_jobs_run(work);
	/* Only a process that has gone fails these. */
	if (adopt(injected, work))
		edit_commit_head_last(work->edit, insn_abi.trap_len);
	patch_jobs_free(work);
	return true;
}
