#include "tracer/patch/patch_jobs.h"

#include "disasm/stub/recorder.h"
#include "tracer/patch/undo/undo_log.h"
#include "tracer/target/proc/memory.h"

enum {
	FUNCTIONS_FOR_A_THREAD = 256,
};

struct team {
	const struct patch_work *work;
	GArray *patches[PARALLEL_MAX_WORKERS];
};

const uint8_t *patch_jobs_original(const struct loaded_module *loaded, uint64_t vaddr)
{
	uint64_t available;

	return code_bytes(loaded->module->image->code.texts, vaddr, &available);
}

static const GArray *patches_of(struct team *team, unsigned worker, const struct stub *stub)
{
	const struct loaded_module *loaded = team->work->loaded;
	struct placement placement = { .bias = loaded->bias, .stub = stub->addr };

	if (!team->patches[worker])
		team->patches[worker] = g_array_new(false, false, sizeof(struct patch));
	g_array_set_size(team->patches[worker], 0);
	stub_patches(stub->plan, &loaded->module->image->code, &placement, team->patches[worker]);
	return team->patches[worker];
}

/* False if the program has written over a patch. That one is left as the program made it. */
static bool unpatch(struct edit *edit, const struct loaded_module *loaded, const GArray *patches)
{
	bool is_whole = true;

	for (guint i = 0; i < patches->len; i++) {
		const struct patch *patch = &g_array_index(patches, struct patch, i);

		if (edit_matches(edit, patch->vaddr + loaded->bias, patch->bytes, patch->len))
			edit_write(edit, patch->vaddr + loaded->bias,
				   patch_jobs_original(loaded, patch->vaddr), patch->len);
		else
			is_whole = false;
	}
	return is_whole;
}

static bool matches_file(struct edit *edit, const struct loaded_module *loaded, uint32_t function,
			 const GArray *patches)
{
	const struct survey *survey = loaded->module->survey;

	for (uint32_t i = function; i != NO_RANGE; i = survey_range(survey, i)->next_part) {
		const struct range *range = survey_range(survey, i);

		if (!edit_matches(edit, range->vaddr + loaded->bias,
				  patch_jobs_original(loaded, range->vaddr),
				  range->end - range->vaddr))
			return false;
	}
	/* A patch may also cover the padding after the function. */
	for (guint i = 0; i < patches->len; i++) {
		const struct patch *patch = &g_array_index(patches, struct patch, i);

		if (!edit_matches(edit, patch->vaddr + loaded->bias,
				  patch_jobs_original(loaded, patch->vaddr), patch->len))
			return false;
	}
	return true;
}

/* Returns why not, or NULL. */
static const char *patch(const struct patch_work *work, const struct patch_job *job,
			 const GArray *patches)
{
	const struct loaded_module *loaded = work->loaded;
	const struct arena *arena = work->arena;
	struct placement placement = { loaded->bias, job->new.addr,
				       arena->addr + ARENA_RECORDER_AT + recorder_layout.entry };
	uint8_t *undo_entries = work->bytes + work->batch_at + sizeof(struct undo_batch);

	if (!matches_file(work->edit, loaded, job->function, patches))
		return "its code in memory differs from the file";
	if (!stub_write(job->new.plan, &loaded->module->image->code, &placement,
			work->bytes + (job->new.addr - work->addr)))
		return "it refers to data that a stub cannot reach";
	for (guint i = 0; i < patches->len; i++) {
		const struct patch *patch = &g_array_index(patches, struct patch, i);
		struct undo_entry entry =
			undo_log_entry(patch, patch_jobs_original(loaded, patch->vaddr),
				       loaded->start - loaded->bias);

		memcpy(undo_entries + (job->undo_at + i) * sizeof(entry), &entry, sizeof(entry));
		edit_write(work->edit, patch->vaddr + loaded->bias, patch->bytes, patch->len);
	}
	return NULL;
}

static void do_job(void *context, unsigned worker, size_t index)
{
	struct team *team = context;
	const struct patch_work *work = team->work;
	struct patch_job *job = patch_jobs_at(work, index);

	if (job->old.plan)
		job->was_overwritten =
			!unpatch(work->edit, work->loaded, patches_of(team, worker, &job->old));
	if (job->new.addr)
		job->refusal = patch(work, job, patches_of(team, worker, &job->new));
}

void patch_jobs_run(const struct patch_work *work)
{
	struct team team = { .work = work };

	edit_expect_places(work->edit, work->jobs->len);
	parallel_run(work->jobs->len, FUNCTIONS_FOR_A_THREAD, do_job, &team);
	for (int i = 0; i < PARALLEL_MAX_WORKERS; i++)
		g_clear_pointer(&team.patches[i], g_array_unref);
}

bool patch_jobs_write_stubs(struct patch_work *work, int memory)
{
	if (work->bytes && memory_write(memory, work->addr, work->bytes, work->size) &&
	    arena_set_last_batch(memory, work->arena->addr, work->addr + work->batch_at))
		g_clear_pointer(&work->bytes, g_free);
	return !work->bytes;
}

struct patch_work *patch_jobs_new(struct loaded_module *loaded, int memory, struct edit *edit)
{
	const struct survey *survey = loaded->module->survey;
	struct patch_work *work = g_new0(struct patch_work, 1);

	work->loaded = loaded;
	work->edit = edit ?: edit_new(memory, survey->start + loaded->bias, survey->size);
	work->jobs = g_array_new(false, true, sizeof(struct patch_job));
	return work;
}

void patch_jobs_free(struct patch_work *work)
{
	if (!work)
		return;
	edit_free(work->edit);
	g_array_unref(work->jobs);
	g_free(work->bytes);
	g_free(work);
}
