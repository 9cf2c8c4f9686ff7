#include "tracer/view/diff/diff_input.h"

#include <inttypes.h>

#include "tracer/base/error.h"
#include "tracer/trace/file/chunks.h"
#include "tracer/trace/file/replay.h"
#include "tracer/view/paths/paths.h"

struct gatherer {
	struct sink sink;
	struct work *work;
};

static void gather_enter(struct sink *sink, struct task *task G_GNUC_UNUSED, struct call *call,
			 const struct call *parent)
{
	call_paths_enter(((struct gatherer *)sink)->work->paths, call, parent);
}

static void gather_heap(struct sink *sink, const struct heap_event *event)
{
	work_on_heap(((struct gatherer *)sink)->work, event);
}

static void gather_notice(struct sink *sink, struct task *task, const struct notice *notice)
{
	work_on_notice(((struct gatherer *)sink)->work, task, notice);
}

static void gather_task(struct sink *sink, struct task *task)
{
	work_on_task_end(((struct gatherer *)sink)->work, task);
}

static void gather_tally(struct sink *sink, const struct tally *tally)
{
	work_on_tally(((struct gatherer *)sink)->work, tally);
}

static void gather_stats(struct sink *sink, const struct stats *stats)
{
	work_on_finish(((struct gatherer *)sink)->work, stats, COUNTED_WORK);
}

static bool read_trace(struct work *work, FILE *file, struct replay_options options, GError **error)
{
	struct gatherer gatherer = { sink_idle, work };
	struct replay_findings found = { 0 };

	options.calls = (struct calls){ .sink = &gatherer.sink, .max_depth = UINT32_MAX };
	gatherer.sink.enter = gather_enter;
	gatherer.sink.leave = call_paths_leave;
	gatherer.sink.heap = gather_heap;
	gatherer.sink.notice = gather_notice;
	gatherer.sink.task_end = gather_task;
	gatherer.sink.tally = gather_tally;
	gatherer.sink.finish = gather_stats;
	return chunks_read_header(file, error) && replay_run(file, &options, &found, error) &&
	       (!found.is_cut || error_set(error, "it was cut short"));
}

static bool has_calls(const struct call_paths *paths)
{
	for (guint i = 0; i < paths->all->len; i++)
		if (((const struct call_path *)paths->all->pdata[i])->calls)
			return true;
	return false;
}

bool diff_input_is_trace(FILE *file)
{
	return ungetc(getc(file), file) == (uint8_t)*CHUNKS_MAGIC;
}

bool diff_input_read(struct diff_input *input, FILE *file,
		     bool (*judge)(void *context, struct function *function), GError **error)
{
	struct work *work = &input->work;

	work_init(work, call_paths_new(CALL_PATHS_STABLE, UNIT_NS));
	input->has_times = diff_input_is_trace(file);
	if (ferror(file))
		return error_set_errno(error, "cannot read it");
	if (input->has_times
		    ? !read_trace(work, file, (struct replay_options){ .choose = judge }, error)
		    : !paths_read(file, work, error))
		return false;
	call_paths_add_up(work->paths);
	if (work->stats.lost)
		return error_set(error, "it is incomplete: %" PRIu64 " calls were lost",
				 work->stats.lost);
	if (work->stats.partial)
		return error_set(error, "it is incomplete: part of the run was not traced");
	return has_calls(work->paths) ||
	       error_set(error, "it is empty: it has no call of a named function");
}

void diff_input_clear(struct diff_input *input)
{
	call_paths_free(input->work.paths);
	work_clear(&input->work);
}
