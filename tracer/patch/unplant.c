#include "tracer/patch/unplant.h"

#include "tracer/catalog/functions.h"
#include "tracer/patch/lasting.h"
#include "tracer/patch/pages/digests.h"
#include "tracer/patch/scan.h"
#include "tracer/target/proc/maps.h"
#include "tracer/target/proc/memory.h"

static void note_overwritten(const struct injected *injected, const struct patch_work *work,
			     int tid)
{
	const struct loaded_module *loaded = work->loaded;
	g_autoptr(GArray) maps = NULL;

	/* A runtime frees its compiled code without a word, and no call of it is then missed. */
	for (guint i = 0; i < work->jobs->len && !loaded_modules_is_generated(loaded); i++) {
		const struct patch_job *job = patch_jobs_at(work, i);
		struct routine *routine = &loaded->module->routines[job->function];

		if (!job->was_overwritten)
			continue;
		maps = maps ?: maps_read(tid);
		if (!scan_is_mapped(loaded, maps))
			return;
		functions_of(injected->modules->catalog, routine);
		routine->was_overwritten = true;
		routine->function->is_partial |= routine->outcome == OUTCOME_TRACED;
	}
}

static struct patch_work *list_planted(const struct injected *injected,
				       struct loaded_module *loaded)
{
	struct patch_work *work = patch_jobs_new(loaded, injected->memory, NULL);

	for (uint32_t i = 0; i < loaded->module->count; i++) {
		struct patch_job job = { i, .old = { loaded->probes[i].stub,
						     loaded->probes[i].planted } };

		if (job.old.plan)
			g_array_append_val(work->jobs, job);
	}
	return work;
}

void unplant_draft(struct injected *injected)
{
	g_autoptr(GHashTable) lasting = lasting_find(injected->modules);

	draft_free(injected->draft);
	injected->draft = draft_new(DRAFT_UNPLANTING, injected->memory);
	for (guint i = 0; i < injected->modules->all->len; i++) {
		struct loaded_module *loaded = injected->modules->all->pdata[i];

		if (!loaded_modules_is_generated(loaded))
			draft_add(injected->draft, list_planted(injected, loaded),
				  g_hash_table_contains(lasting, loaded));
	}
	draft_start(injected->draft);
}

/* The stubs that a module has had, but no longer uses. */
static void list_replaced(const struct injected *injected, const struct loaded_module *loaded,
			  GArray *jobs)
{
	for (guint i = 0; i < injected->arenas->len; i++) {
		const struct arena *arena = injected->arenas->pdata[i];

		for (guint j = 0;
		     arena->module_start == arena_owner(loaded) && j < arena->stubs->len; j++) {
			struct patch_job job = { .old = g_array_index(arena->stubs, struct stub,
								      j) };

			if (job.old.plan->code == &loaded->module->image->code &&
			    loaded->probes[job.old.plan->request.function].stub != job.old.addr)
				g_array_append_val(jobs, job);
		}
	}
}

/*
 * Replaced stubs are undone too, in case a change failed half-way. They come second, since an old
 * breakpoint's byte may by chance be in the middle of a newer jump.
 */
static bool restore_module(struct injected *injected, struct loaded_module *loaded, int tid,
			   GError **error)
{
	struct patch_work *work =
		draft_take(injected->draft, DRAFT_UNPLANTING, loaded, injected->memory);

	if (!work) {
		work = list_planted(injected, loaded);
		patch_jobs_run(work);
	}
	note_overwritten(injected, work, tid);
	for (uint32_t i = 0; i < loaded->module->count; i++) {
		if (!loaded->probes[i].planted)
			loaded->probes[i].stub = 0;
		loaded->probes[i].planted = NULL;
	}
	g_array_set_size(work->jobs, 0);
	if (loaded->has_replaced_stubs)
		list_replaced(injected, loaded, work->jobs);
	patch_jobs_run(work);
	g_ptr_array_add(injected->works, work);
	return edit_commit(work->edit, error);
}

bool unplant_all(struct injected *injected, int tid, GError **error)
{
	for (guint i = 0; i < injected->modules->all->len; i++)
		if (!restore_module(injected, injected->modules->all->pdata[i], tid, error))
			return false;
	return true;
}

/* What a forked child still shares with its parent is checked there. */
static bool has_own_code(const struct loaded_module *loaded, int tid)
{
	const GArray *texts = loaded->module->image->code.texts;
	const struct segment *first = &g_array_index(texts, struct segment, 0),
			     *last = first + texts->len - 1;

	return memory_has_own_pages(tid, first->vaddr + loaded->bias,
				    last->vaddr + last->size - first->vaddr);
}

void unplant_check(const struct injected *injected, int tid, uint64_t start, uint64_t end)
{
	for (guint i = 0; i < injected->modules->all->len; i++) {
		struct loaded_module *loaded = injected->modules->all->pdata[i];

		if (loaded->start < start || loaded->start >= end ||
		    loaded_modules_is_generated(loaded) ||
		    (injected->is_copy && !has_own_code(loaded, tid)) ||
		    (loaded->digests &&
		     digests_hold(injected->memory, loaded->module->survey->start + loaded->bias,
				  loaded->digests)))
			continue;
		struct patch_work *work = list_planted(injected, loaded);

		patch_jobs_run(work);
		note_overwritten(injected, work, tid);
		patch_jobs_free(work);
	}
}
