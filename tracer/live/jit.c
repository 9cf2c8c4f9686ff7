#include "tracer/live/jit.h"

#include <unistd.h>

#include "tracer/live/arm.h"
#include "tracer/live/domain.h"
#include "tracer/live/guards.h"
#include "tracer/probe/plant.h"
#include "tracer/target/growing.h"
#include "tracer/target/maps.h"
#include "tracer/target/memory.h"
#include "tracer/target/proc.h"

enum {
	/* Most programs have no map, and looking for one takes longer than unwinding. */
	LOOK_AGAIN_US = 100000
};

struct jit {
	const struct engine *engine; /* NULL unless its methods are followed */
	struct perf_map *map;
	int fd;
	int target_fd; /* the process's own descriptor for it */
	int64_t next_look_us;
	void *offsets;
};

static struct jit *jit_of(struct domain *domain)
{
	struct jit fresh = { .fd = -1, .target_fd = WATCH_ANY_FD };

	if (!domain->jit) {
		domain->jit = g_memdup2(&fresh, sizeof(fresh));
		domain->jit->map = perf_map_new();
	}
	return domain->jit;
}

void jit_free(struct jit *jit)
{
	if (!jit)
		return;
	if (jit->fd >= 0)
		close(jit->fd);
	if (jit->offsets)
		jit->engine->offsets_free(jit->offsets);
	perf_map_free(jit->map);
	g_free(jit);
}

static void feed(void *map, const char *bytes, size_t size)
{
	perf_map_feed(map, bytes, size);
}

static void read_map(struct jit *jit, int tid)
{
	struct proc_status status;

	if (jit->fd < 0 && (jit->engine || g_get_monotonic_time() >= jit->next_look_us) &&
	    proc_read_status(tid, &status)) {
		g_autofree char *glob = g_strdup_printf("*/perf-%d.map", status.own_pid);
		g_autofree char *path = g_strconcat("/tmp", glob + 1, NULL);

		jit->fd = growing_open_held(tid, glob, &jit->target_fd);
		if (jit->fd < 0 && !jit->engine)
			jit->fd = growing_open(tid, path);
		jit->next_look_us = g_get_monotonic_time() + LOOK_AGAIN_US;
	}
	if (jit->fd >= 0)
		growing_read(jit->fd, feed, jit->map);
}

/* `maps` is given for a method from before the attach, whose memory may since have been freed. */
static bool is_still_there(const struct perf_entry *entry, const uint8_t *bytes, const GArray *maps)
{
	const struct mapping *mapping = maps ? maps_find(maps, entry->addr) : NULL;

	return !maps || (mapping && mapping->is_executable && !mapping->is_shared && *bytes);
}

static struct load *add_method(struct domain *domain, const struct perf_entry *entry,
			       const GArray *maps, bool *is_guarded)
{
	struct space *space = domain->space;
	uint8_t *bytes = g_malloc(entry->size + insn_abi.trap_len);
	struct method_name name = { 0 };
	enum body_kind kind = domain->jit->engine->parse_label(entry->label, &name);
	struct load *load = NULL;

	if (maps && kind == BODY_PASSING) {
		omissions_add(space->layout->catalog->omissions,
			      "a dynamic method from before the attach was not traced");
	} else if (space_make_room(space, entry->addr, entry->addr + entry->size) && kind &&
		   memory_read(space->memory, entry->addr, bytes, entry->size) &&
		   is_still_there(entry, bytes, maps)) {
		*is_guarded = guards_see_through(domain, entry->addr, bytes);
		load = layout_add_generated(
			space->layout,
			image_of_generated(g_steal_pointer(&bytes), entry->addr, entry->size,
					   kind == BODY_CONTINUATION ? NULL : name.function),
			name.module);
	}
	g_free(bytes);
	method_name_clear(&name);
	return load;
}

static void probe_new_method(struct domain *domain, const struct perf_entry *entry)
{
	bool is_guarded = false;
	struct load *load = add_method(domain, entry, NULL, &is_guarded);

	if (!load || !load->changed->len) {
		guards_lift(domain, entry->addr);
	} else if (is_guarded && plant_behind_guard(domain->space, load)) {
		guards_forget(domain, entry->addr);
	} else {
		domain->session->has_unguarded_methods |= !is_guarded;
		domain_hold(domain);
	}
}

void jit_follow(struct domain *domain, int tid)
{
	struct jit *jit = jit_of(domain);
	g_autoptr(GArray) maps = maps_read(tid);

	jit->engine = domain->session->catalog->engine;
	read_map(jit, tid);
	g_autoptr(GPtrArray) news = perf_map_take_news(jit->map);

	for (guint i = 0; i < news->len; i++)
		add_method(domain, news->pdata[i], maps, &(bool){ false });
	arm_publish_mode(domain);
}

int jit_watched_fd(const struct domain *domain)
{
	return domain->jit && domain->jit->engine ? domain->jit->target_fd : WATCH_NO_FD;
}

void jit_on_write(struct thread *thread)
{
	struct domain *domain = thread->domain;
	struct jit *jit = domain->jit;
	int watched_fd = jit_watched_fd(domain);

	if (watched_fd == WATCH_NO_FD)
		return;
	read_map(jit, thread->task.tid);
	if (watched_fd != jit->target_fd)
		arm_publish_mode(domain);
	g_autoptr(GPtrArray) news = perf_map_take_news(jit->map);

	for (guint i = 0; i < news->len; i++)
		probe_new_method(domain, news->pdata[i]);
}

bool jit_holds(struct domain *domain, uint64_t pc)
{
	struct jit *jit = jit_of(domain);

	if (!jit->engine)
		read_map(jit, ((const struct thread *)domain->threads->pdata[0])->task.tid);
	return perf_map_find(jit->map, pc);
}

bool jit_describe(struct thread *thread, uint64_t pc, struct stack_frame *frame)
{
	struct catalog *catalog = thread->session->catalog;
	struct jit *jit = jit_of(thread->domain);
	struct method_name name = { 0 };

	if (!jit_holds(thread->domain, pc))
		return false;
	const struct perf_entry *entry = perf_map_find(jit->map, pc);

	if (jit->engine)
		jit->engine->parse_label(entry->label, &name);
	frame->function =
		g_string_chunk_insert_const(catalog->strings, name.function ?: entry->label);
	frame->module = g_string_chunk_insert_const(catalog->strings, name.module ?: "jit");
	if (name.function && jit->engine->offsets_new) {
		jit->offsets = jit->offsets ?: jit->engine->offsets_new(thread->task.tid);
		frame->has_il_offset =
			jit->engine->find_offset(jit->offsets, entry, pc, &frame->il_offset);
	}
	method_name_clear(&name);
	return true;
}
