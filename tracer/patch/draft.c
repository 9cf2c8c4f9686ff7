#include "tracer/patch/draft.h"

#include <fcntl.h>
#include <unistd.h>

#include "tracer/base/background.h"

struct draft {
	enum draft_kind kind;
	int memory; /* its own, since the address space may replace its descriptor */
	GPtrArray *works;
	GPtrArray *to_touch;
	struct background *background;
};

struct draft *draft_new(enum draft_kind kind, int memory)
{
	struct draft *draft = g_new(struct draft, 1);

	*draft = (struct draft){ kind, fcntl(memory, F_DUPFD_CLOEXEC, 0),
				 g_ptr_array_new_with_free_func((GDestroyNotify)patch_jobs_free),
				 .to_touch = g_ptr_array_new() };
	return draft;
}

void draft_add(struct draft *draft, struct patch_work *work, bool stays_mapped)
{
	if (draft->memory < 0) {
		patch_jobs_free(work);
		return;
	}
	edit_set_memory(work->edit, draft->memory);
	edit_expect_delay(work->edit);
	g_ptr_array_add(draft->works, work);
	if (stays_mapped)
		g_ptr_array_add(draft->to_touch, work->edit);
}

static void work_out(void *context)
{
	const struct draft *draft = context;

	for (guint i = 0; i < draft->works->len; i++) {
		patch_jobs_run(draft->works->pdata[i]);
		patch_jobs_write_stubs(draft->works->pdata[i], draft->memory);
	}
	for (guint i = 0; i < draft->to_touch->len; i++)
		edit_touch(draft->to_touch->pdata[i]);
}

void draft_start(struct draft *draft)
{
	draft->background = background_start(work_out, draft);
}

bool draft_is_done(const struct draft *draft)
{
	return !draft || background_is_done(draft->background);
}

static struct patch_work *remove_work(struct draft *draft, const struct loaded_module *loaded)
{
	if (!draft)
		return NULL;
	background_finish(&draft->background);
	for (guint i = 0; i < draft->works->len; i++)
		if (((struct patch_work *)draft->works->pdata[i])->loaded == loaded)
			return g_ptr_array_steal_index_fast(draft->works, i);
	return NULL;
}

/* What was read may have been another file, if the module was unloaded and loaded again. */
static bool is_in_doubt(const struct draft *draft, const struct patch_work *work)
{
	for (guint i = 0; i < work->jobs->len; i++)
		if (patch_jobs_at(work, i)->was_overwritten ||
		    (patch_jobs_at(work, i)->new.addr &&patch_jobs_at(work, i)->refusal))
			return !g_ptr_array_find(draft->to_touch, work->edit, NULL);
	return false;
}

struct patch_work *draft_take(struct draft *draft, enum draft_kind kind,
			      const struct loaded_module *loaded, int memory)
{
	struct patch_work *work = remove_work(draft, loaded);

	if (work)
		edit_set_memory(work->edit, memory);
	if (work &&
	    (kind != draft->kind || is_in_doubt(draft, work) || !edit_is_current(work->edit)))
		g_clear_pointer(&work, patch_jobs_free);
	return work;
}

void draft_forget(struct draft *draft, const struct loaded_module *loaded)
{
	if (!loaded_modules_is_generated(loaded))
		patch_jobs_free(remove_work(draft, loaded));
}

void draft_free(struct draft *draft)
{
	if (!draft)
		return;
	background_finish(&draft->background);
	if (draft->memory >= 0)
		close(draft->memory);
	g_ptr_array_unref(draft->works);
	g_ptr_array_unref(draft->to_touch);
	g_free(draft);
}
