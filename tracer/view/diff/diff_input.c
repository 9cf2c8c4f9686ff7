#include "tracer/view/diff/diff_input.h"

#include <inttypes.h>

#include "tracer/base/error.h"
#include "tracer/trace/file/chunks.h"
#include "tracer/trace/file/replay.h"
#include "tracer/view/paths/paths.h"

struct gatherer {
	struct sink sink;
	struct diff_input *input;
};

static void gather_enter(struct sink *sink, struct task *task G_GNUC_UNUSED, struct call *call,
			 const struct call *parent)
{
	call_paths_enter(((struct gatherer *)sink)->input->paths, call, parent);
}

static void gather_stats(struct sink *sink, const struct stats *stats)
{
	struct diff_input *input = ((struct gatherer *)sink)->input;

	input->stats = *stats;
	input->stats.omissions = NULL;
}

static bool read_trace(struct diff_input *input, FILE *file, GError **error)
{
	struct gatherer gatherer = { sink_idle, input };
	struct replay_options options = { .calls = { .sink = &gatherer.sink,
						     .max_depth = UINT32_MAX } };
	struct replay_findings found = { 0 };

	gatherer.sink.enter = gather_enter;
	gatherer.sink.leave = call_paths_leave;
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

bool diff_input_read(struct diff_input *input, FILE *file, GError **error)
{
	*input = (struct diff_input){ .paths = call_paths_new(CALL_PATHS_STABLE, UNIT_NS),
				      .has_times =
					      ungetc(getc(file), file) == (uint8_t)*CHUNKS_MAGIC };
	if (ferror(file))
		return error_set_errno(error, "cannot read it");
	if (input->has_times ? !read_trace(input, file, error)
			     : !paths_read(file, input->paths, &input->stats, error))
		return false;
	call_paths_add_up(input->paths);
	if (input->stats.lost)
		return error_set(error, "it is incomplete: %" PRIu64 " calls were lost",
				 input->stats.lost);
	if (input->stats.partial)
		return error_set(error, "it is incomplete: part of the run was not traced");
	return has_calls(input->paths) ||
	       error_set(error, "it is empty: it has no call of a named function");
}
