#include "tracer/view/paths/profile.h"

#include "tracer/trace/pair/burst.h"

static void profile_enter(struct sink *sink, struct task *task G_GNUC_UNUSED, struct call *call,
			  const struct call *parent)
{
	call_paths_enter(((struct profile *)sink)->paths, call, parent);
}

static void add_wait(struct call_paths *paths, struct call_path *path, const struct function *kind,
		     uint64_t ns)
{
	if (!ns)
		return;
	path->self -= ns;
	call_paths_follow(paths, path, kind)->self += ns;
}

/* A call's own waits become frames under it. */
static void profile_leave(struct sink *sink, struct task *task, const struct call *call,
			  uint64_t end_ns, enum how how)
{
	static const struct function blocked = { "[blocked]", .module = "waits" },
				     runnable = { "[runnable]", .module = "waits" };
	struct call_paths *paths = ((struct profile *)sink)->paths;

	call_paths_leave(sink, task, call, end_ns, how);
	if (!call->has_waits || call->was_open)
		return;
	add_wait(paths, (struct call_path *)call->view, &blocked, call_own_waits(call).blocked_ns);
	add_wait(paths, (struct call_path *)call->view, &runnable,
		 call_own_waits(call).runnable_ns);
}

struct walk {
	struct burst *burst;
	const struct call_path_step *recent;
};

static inline bool walk_open(void *context, struct burst_frame *frame)
{
	frame->view = (uintptr_t)call_paths_try_enter(((struct walk *)context)->recent,
						      (struct call_path *)frame[-1].view,
						      frame->routine->function);
	return frame->view;
}

static inline void walk_close(void *context, struct burst_frame *frame, struct burst_moment end)
{
	((struct call_path *)frame->view)->self +=
		burst_settle(((struct walk *)context)->burst, frame, end).duration_ns -
		frame->child_ns;
}

static inline void walk_close_untimed(void *context, struct burst_frame *frame G_GNUC_UNUSED,
				      struct burst_moment end G_GNUC_UNUSED)
{
	((struct walk *)context)->burst->closed++;
}

static void profile_burst(struct sink *sink, struct burst *burst)
{
	const struct call_paths *paths = ((struct profile *)sink)->paths;
	struct walk walk = { burst, paths->recent };

	burst_begin(burst);
	burst->frames[0].view = burst->frames[0].view ?: (uintptr_t)paths->root;
	burst_end(burst,
		  sink->leave
			  ? burst_run(burst, (struct burst_hooks){ walk_open, walk_close }, &walk)
			  : burst_run(burst, (struct burst_hooks){ walk_open, walk_close_untimed },
				      &walk));
}

static void profile_count(struct sink *sink, struct task *task G_GNUC_UNUSED,
			  const struct function *caller, const struct function *callee,
			  uint64_t calls)
{
	struct call_paths *paths = ((struct profile *)sink)->paths;

	paths->is_sampled = true;
	call_paths_follow(
		paths, caller ? call_paths_follow(paths, paths->root, caller) : paths->root, callee)
		->calls += calls;
}

static void profile_sample(struct sink *sink, struct task *task G_GNUC_UNUSED,
			   const struct sample *sample)
{
	struct call_paths *paths = ((struct profile *)sink)->paths;
	struct call_path *path = paths->root;

	for (uint32_t i = 0; i < sample->depth; i++)
		path = call_paths_follow(paths, path, sample->frames[i].function);
	path->self += sample->ns;
}

static void profile_finish(struct sink *sink, const struct stats *stats)
{
	struct profile *profile = (struct profile *)sink;

	call_paths_add_up(profile->paths);
	profile->print(profile->report.output, profile->paths, stats);
	end_report_finish(&profile->report, stats);
	if (profile->paths->has_folded)
		profile->report.options.warn(
			"there were too many stacks, or too deep ones, so some recursion was folded");
}

void profile_free(struct sink *sink)
{
	struct profile *profile = (struct profile *)sink;

	call_paths_free(profile->paths);
	end_report_clear(&profile->report);
	g_free(profile);
}

void profile_init(struct profile *profile, struct output *output,
		  const struct view_options *options, enum call_path_rules rules)
{
	struct sink *sink = &profile->report.sink;

	end_report_init(&profile->report, output, options, true);
	sink->enter = profile_enter;
	sink->leave = rules == CALL_PATHS_EXACT ? profile_leave : NULL;
	sink->burst = profile_burst;
	sink->count = profile_count;
	sink->sample = rules == CALL_PATHS_EXACT ? profile_sample : NULL;
	sink->ignores_recursion = true;
	sink->free = profile_free;
	profile->paths = call_paths_new(rules, UNIT_NS);
}

struct sink *profile_new(struct output *output, const struct view_options *options,
			 profile_printer *print)
{
	struct profile *profile = g_new(struct profile, 1);

	profile_init(profile, output, options, CALL_PATHS_EXACT);
	profile->report.sink.finish = profile_finish;
	profile->print = print;
	return &profile->report.sink;
}
