/* --sample: probes only count calls, in the target, and the time comes from samples. */
#include <errno.h>
#include <inttypes.h>

#include "tracer/events/samples.h"
#include "tracer/feature/options.h"
#include "tracer/feature/sample/interrupts.h"
#include "tracer/feature/sample/profile.h"
#include "tracer/feature/sample/sample_walk.h"
#include "tracer/target/proc/memory.h"

enum {
	STACK_COPY = 8 << 10,
	MOST_WAITING = 4096,
	NOTABLE_PERCENT = 2,
	NOTABLE_NS = 10000000,
};

struct sampling {
	struct feature feature;
	unsigned hz;
	GHashTable *places;
	GPtrArray *frames; /* of the latest sample */
	int refusal; /* why threads are interrupted instead, as an errno; or 0 */
	uint64_t next_round_ns;
	uint64_t all_ns; /* of the program's samples */
	uint64_t cut_ns;
	struct profile_gaps gaps;
};

/* A runtime may write its perf map only as it exits, long after the thread has ended. */
struct waiting_profile {
	struct thread_profile profile;
	struct task task;
};

struct sampled_space {
	GQueue waiting;
};

struct sampled_thread {
	struct thread_profile profile;
	struct interrupted interrupted;
};

static struct sampled_thread *state_of(const struct feature *feature, struct thread *thread)
{
	return FEATURE_STATE(feature, thread, struct sampled_thread);
}

static void take_counts(struct feature *feature, struct thread *thread)
{
	if (!thread->process->is_muted && thread->space->has_traced)
		call_counts_take(&state_of(feature, thread)->profile.counts,
				 ((struct sampling *)feature)->places, thread);
}

static void interrupt_threads(struct feature *feature, struct run *run)
{
	struct sampling *sampling = (struct sampling *)feature;
	uint64_t now_ns = clock_now(&run->clock);

	if (now_ns < sampling->next_round_ns)
		return;
	sampling->next_round_ns = now_ns + 1000000000 / sampling->hz;
	g_autoptr(GPtrArray) threads = thread_list_all(run);

	for (guint i = 0; i < threads->len; i++) {
		struct thread *thread = threads->pdata[i];

		if (thread->space->phase == PHASE_TRACING && !thread->process->is_muted)
			interrupts_ask(&state_of(feature, thread)->interrupted, thread);
	}
}

static void fall_back(struct sampling *sampling, struct run *run)
{
	sampling->refusal = errno;
	sampling->feature.after_drain = interrupt_threads;
	sampling->hz = MIN(sampling->hz, INTERRUPTS_MAX_HZ);
	samples_drain(run);
	g_clear_pointer(&run->sampler, sampler_free);
	g_autoptr(GPtrArray) threads = thread_list_all(run);

	for (guint i = 0; i < threads->len; i++)
		interrupts_start(&state_of(&sampling->feature, threads->pdata[i])->interrupted,
				 threads->pdata[i]);
}

/* Threads inherit their sampling. */
static void on_adopt(struct feature *feature, struct thread *thread)
{
	struct sampling *sampling = (struct sampling *)feature;

	if (!sampling->refusal && !samples_start(thread, sampling->hz, STACK_COPY))
		fall_back(sampling, thread->run);
}

static void start(struct feature *feature, struct run *run)
{
	samples_prepare(run, ((struct sampling *)feature)->hz, STACK_COPY);
}

static void on_modules_changed(struct feature *feature, struct thread *helper)
{
	const struct address_space *space = helper->space;

	if (!((struct sampling *)feature)->refusal || space->phase != PHASE_STARTING)
		return;
	for (guint i = 0; i < space->threads->len; i++)
		interrupts_start(&state_of(feature, space->threads->pdata[i])->interrupted,
				 space->threads->pdata[i]);
}

static void on_pause(struct feature *feature, struct thread *thread, const struct regs *regs)
{
	if (((struct sampling *)feature)->refusal)
		interrupts_on_pause(&state_of(feature, thread)->interrupted, thread, regs);
}

static void on_sample(struct feature *feature, struct thread *thread,
		      const struct cpu_sample *sample)
{
	struct sampling *sampling = (struct sampling *)feature;
	GPtrArray *frames = sampling->frames;

	g_ptr_array_set_size(frames, 0);
	if (!sample_walk(sampling->places, thread->space, sample, frames))
		sampling->cut_ns += sample->ns;
	const struct place *leaf = frames->pdata[0];

	/* With no lines to tell apart, one place will do for a whole function. */
	if (leaf->routine && !thread->run->catalog->needs.source_lines)
		frames->pdata[0] = places_in_module(sampling->places, leaf->module,
						    module_range(leaf->routine)->vaddr, false);
	profile_add(&state_of(feature, thread)->profile, frames, sample->ns);
	sampling->all_ns += sample->ns;
	thread->run->stats.samples++;
}

/* For a thread that has pushed nothing since it was called. */
static uint64_t return_address_of(const struct thread *thread, const struct regs *regs)
{
	uint8_t bytes[REGS_WIDEST] = { 0 };
	uint64_t addr;

	if (regs_columns.return_address == regs_columns.pc)
		memory_peek(thread->tid, regs_sp(regs), bytes, sizeof(addr));
	else
		regs_read_numbered(thread->tid, regs, regs_columns.return_address, bytes);
	memcpy(&addr, bytes, sizeof(addr));
	return regs_strip(addr);
}

/* The thread has been taken out of a probe, perhaps because its table is full. */
static bool claim_record(struct feature *feature, struct thread *thread,
			 const struct record *record, const struct regs *regs)
{
	struct call_counts *counts = &state_of(feature, thread)->profile.counts;
	struct ring *ring = thread->stream.ring;

	if (site_number_of(record->site) >= SITE_MAX_FUNCTIONS ||
	    site_kind_of(record->site) > SITE_IMPORT)
		return false;
	if (!thread->process->is_muted)
		call_counts_add(counts, ((struct sampling *)feature)->places, thread,
				(struct count){ 1, record->value, return_address_of(thread, regs),
						.site = record->site });
	if (ring && ring->header->counts_used >= ring->header->counts_end) {
		take_counts(feature, thread);
		g_clear_pointer(&counts->taken, g_array_unref);
		ring_clear_counts(ring);
	}
	return true;
}

static void on_retry(struct feature *feature, struct thread *thread, const struct regs *regs)
{
	const struct routine *routine =
		loaded_modules_find_routine(thread->space->injected->modules, regs_pc(regs), NULL);

	if (routine && !thread->process->is_muted)
		call_counts_add(&state_of(feature, thread)->profile.counts,
				((struct sampling *)feature)->places, thread,
				(struct count){ -1, return_address_of(thread, regs),
						.site = site_id(module_routine_number(routine),
								SITE_ENTRY) });
}

static void before_unload(struct feature *feature, struct address_space *space)
{
	for (guint i = 0; i < space->threads->len; i++)
		take_counts(feature, space->threads->pdata[i]);
}

static void on_thread_end(struct feature *feature, struct thread *thread)
{
	struct sampling *sampling = (struct sampling *)feature;
	struct address_space *space = thread->space;
	struct thread_profile *profile = &state_of(feature, thread)->profile;
	GQueue *queue = &FEATURE_STATE(feature, space, struct sampled_space)->waiting;
	struct sink *sink = thread->run->calls.sink;
	bool is_last = space->threads->len == 1;

	take_counts(feature, thread);
	if (profile->has_nameless && !is_last) {
		struct waiting_profile waiting = { *profile, thread->stream.task };

		waiting.task.view = NULL;
		g_queue_push_tail(queue, g_memdup2(&waiting, sizeof(waiting)));
		*profile = (struct thread_profile){ 0 };
	} else {
		profile_pass_on(profile, sampling->places, space, &thread->stream.task,
				&sampling->gaps);
	}
	while (queue->length > (is_last ? 0 : MOST_WAITING)) {
		g_autofree struct waiting_profile *waiting = g_queue_pop_head(queue);

		profile_pass_on(&waiting->profile, sampling->places, space, &waiting->task,
				&sampling->gaps);
		sink->task_end(sink, &waiting->task);
	}
}

static void note_share(struct run *run, uint64_t part_ns, uint64_t whole_ns, const char *what)
{
	uint64_t percent = (100 * part_ns + whole_ns / 2) / MAX(whole_ns, 1);

	if (percent >= NOTABLE_PERCENT && part_ns >= NOTABLE_NS)
		omissions_add(run->catalog->omissions, "%" PRIu64 "%% of the %s", percent, what);
}

static void report(struct feature *feature, struct run *run)
{
	const struct sampling *sampling = (struct sampling *)feature;
	uint64_t lost = run->sampler ? sampler_lost(run->sampler) : 0;

	run->stats.sample_hz = sampling->hz;
	if (sampling->refusal)
		omissions_add(
			run->catalog->omissions,
			"perf events were refused (%s), so threads were stopped for each sample, at most %u times a second",
			g_strerror(sampling->refusal), sampling->hz);
	else if (run->sampler && !sampler_sees_kernel(run->sampler))
		note_share(
			run, run->cost.used.kernel_ns, run->cost.used.kernel_ns + sampling->all_ns,
			"CPU time was in the kernel, and is left out; only root may sample that");
	note_share(run, sampling->gaps.unshown_ns, sampling->all_ns,
		   "samples were in no traced function, and are left out");
	note_share(
		run, sampling->gaps.nameless_ns, sampling->all_ns,
		"samples were in generated code that no perf map names; see MANAGED RUNTIMES in the manual");
	note_share(run, sampling->cut_ns, sampling->all_ns,
		   "stacks could not be followed to their start, so some totals are too low");
	if (lost)
		omissions_add(
			run->catalog->omissions,
			"%" PRIu64
			" samples were lost to a full buffer; a lower --sample=HZ loses fewer",
			lost);
}

static void free_sampling(struct feature *feature)
{
	struct sampling *sampling = (struct sampling *)feature;

	g_hash_table_unref(sampling->places);
	g_ptr_array_unref(sampling->frames);
	g_free(sampling);
}

feature_adder sample_feature_add;

bool sample_feature_add(struct catalog *catalog, const struct feature_options *options,
			GError **error G_GNUC_UNUSED)
{
	if (!options->sample_hz)
		return true;
	struct sampling *sampling = g_new(struct sampling, 1);

	*sampling = (struct sampling){
		.feature = { .free = free_sampling,
			     .on_sample = on_sample,
			     .claim_record = claim_record,
			     .on_retry = on_retry,
			     .on_adopt = on_adopt,
			     .on_pause = on_pause,
			     .before_unload = before_unload,
			     .on_modules_changed = on_modules_changed,
			     .on_thread_end = on_thread_end,
			     .start = start,
			     .report = report },
		.hz = options->sample_hz,
		.places = places_new(),
		.frames = g_ptr_array_new(),
	};
	catalog->needs.only_counts = true;
	features_add(&catalog->features, &sampling->feature);
	return true;
}
