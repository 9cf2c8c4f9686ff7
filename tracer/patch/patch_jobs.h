/* Takes functions' old patches out of an edit and puts their new ones in, on several threads. */
#pragma once

#include "tracer/patch/arena.h"
#include "tracer/patch/pages/edit.h"

/* One function's part in a change. */
struct patch_job {
	uint32_t function;
	bool was_overwritten; /* an old patch was not there any more */
	struct stub old; /* each has a NULL plan if there is none */
	struct stub new; /* with no room for it, its address is 0 */
	uint64_t undo_at; /* the index of its first entry in the undo log */
	const char *refusal; /* why it has no new patches */
};

/* The jobs of one module. */
struct patch_work {
	struct loaded_module *loaded;
	struct edit *edit;
	GArray *jobs;

	struct arena *arena; /* NULL unless there are new stubs */
	uint64_t addr; /* where they go in it, with the undo log's batch after them */
	uint64_t size;
	uint64_t batch_at;
	uint8_t *bytes; /* of all that; NULL once it is in the target */
};

/* It has no jobs yet. Takes over `edit`; for NULL it makes one that spans the module's code. */
struct patch_work *patch_jobs_new(struct loaded_module *loaded, int memory, struct edit *edit);
void patch_jobs_free(struct patch_work *work);
/* These two change nothing that the target runs, and any thread may call them. */
void patch_jobs_run(const struct patch_work *work);
bool patch_jobs_write_stubs(struct patch_work *work, int memory);
/* The code at `vaddr`, as the file has it. */
const uint8_t *patch_jobs_original(const struct loaded_module *loaded, uint64_t vaddr);

static inline struct patch_job *patch_jobs_at(const struct patch_work *work, size_t index)
{
	return &g_array_index(work->jobs, struct patch_job, index);
}
