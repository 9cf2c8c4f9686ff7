#include "tracer/patch/preempted.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "tracer/base/background.h"
#include "tracer/target/proc/maps.h"
#include "tracer/target/proc/memory.h"
#include "tracer/target/proc/proc.h"

enum {
	CHUNK_WORDS = 1 << 15
};

struct preempted {
	int pid;
	int tid;
	int memory; /* its own, since the address space may replace its descriptor */
	uint64_t start; /* of all the Go code */
	uint64_t end;
	GHashTable *found;
	atomic_bool is_cancelled;
	struct background *background;
};

static void search_mapping(struct preempted *search, const struct mapping *mapping)
{
	uint64_t *words = g_new(uint64_t, CHUNK_WORDS);
	uint64_t start = search->start, size = search->end - start;

	for (uint64_t at = mapping->start; at < mapping->end && !search->is_cancelled;
	     at += CHUNK_WORDS * sizeof(*words)) {
		size_t count = MIN(CHUNK_WORDS, (mapping->end - at) / sizeof(*words));

		if (!memory_read(search->memory, at, words, count * sizeof(*words)))
			break;
		for (size_t i = 0; i < count; i++)
			if (words[i] - start < size)
				g_hash_table_add(search->found, GSIZE_TO_POINTER(words[i]));
	}
	g_free(words);
}

static bool may_be_in_handler(int pid)
{
	g_autoptr(GArray) tids = proc_threads(pid);
	struct proc_status status;

	for (guint i = 0; i < tids->len; i++)
		if (proc_read_status(g_array_index(tids, int, i), &status) &&
		    status.blocked & SIGNAL_BIT(SIGURG) && status.state != 'S')
			return true;
	return false;
}

/* A handler that is under way moves its address once, perhaps to where a first pass has been. */
static void search_all(void *context)
{
	struct preempted *search = context;
	g_autoptr(GArray) maps = maps_read(search->tid);

	for (int passes = 1 + may_be_in_handler(search->pid); passes; passes--) {
		for (guint i = 0; i < maps->len; i++) {
			const struct mapping *mapping = &g_array_index(maps, struct mapping, i);

			if (mapping->is_writable && !mapping->inode)
				search_mapping(search, mapping);
		}
	}
}

struct preempted *preempted_search(const struct injected *injected, int pid, int tid)
{
	uint64_t start = 0, end = 0;

	for (guint i = 0; i < injected->modules->all->len; i++) {
		const struct loaded_module *loaded = injected->modules->all->pdata[i];
		const struct survey *survey = loaded->module->survey;

		if (survey->code->is_go) {
			start = start ?: survey->start + loaded->bias;
			end = survey->start + loaded->bias + survey->size;
		}
	}
	if (!end)
		return NULL;
	struct preempted *search = g_new(struct preempted, 1);

	*search = (struct preempted){ pid,   tid, dup(injected->memory),
				      start, end, .found = g_hash_table_new(NULL, NULL) };
	search->background = background_start(search_all, search);
	return search;
}

bool preempted_is_done(const struct preempted *search)
{
	return !search || background_is_done(search->background);
}

/* Go never preempts such a function, and without its probes the calls of others would go astray. */
static bool switches_stacks(const struct plan *plan)
{
	for (uint32_t i = 0; i < plan->moved_count; i++)
		if (plan->moved[i].insn.kind == INSN_LOAD_SP)
			return true;
	return false;
}

/* The function whose wanted jump lies over `pc`, or NULL. */
static struct routine *find_covered(const struct injected *injected, uint64_t pc,
				    struct loaded_module **loaded)
{
	struct routine *routine = loaded_modules_find_routine(injected->modules, pc, loaded);
	const struct plan *plan = routine && routine->module->image->code.is_go
					  ? (*loaded)->probes[routine->index].wanted
					  : NULL;
	const struct moved *moved = plan ? plan_find_moved(plan, pc - (*loaded)->bias) : NULL;

	return moved && !moved->starts_window ? routine : NULL;
}

bool preempted_is_unsafe(const struct injected *injected, uint64_t pc)
{
	struct loaded_module *loaded;

	return find_covered(injected, pc, &loaded);
}

void preempted_avoid(struct preempted *search, struct injected *injected)
{
	struct loaded_module *loaded;

	if (!search)
		return;
	background_finish(&search->background);
	g_autoptr(GList) found = g_hash_table_get_keys(search->found);

	for (const GList *at = found; at; at = at->next) {
		struct routine *routine =
			find_covered(injected, GPOINTER_TO_SIZE(at->data), &loaded);

		if (!routine || switches_stacks(loaded->probes[routine->index].wanted))
			continue;
		if (loaded->probes[routine->index].wanted->request.coverage == COVER_CALLS)
			module_skip(routine,
				    "a goroutine may be preempted where its jump would lie");
		loaded_modules_drop(loaded, routine);
	}
	preempted_free(search);
}

void preempted_free(struct preempted *search)
{
	if (!search)
		return;
	search->is_cancelled = true;
	background_finish(&search->background);
	close(search->memory);
	g_hash_table_unref(search->found);
	g_free(search);
}
