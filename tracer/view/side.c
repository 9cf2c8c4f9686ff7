#include "tracer/view/side.h"

#include <inttypes.h>

#include "tracer/base/error.h"
#include "tracer/trace/chunks.h"
#include "tracer/trace/replay.h"
#include "tracer/view/paths.h"

struct gatherer {
	struct sink sink;
	struct side *side;
};

static void gather_enter(struct sink *sink, struct task *task G_GNUC_UNUSED, struct call *call,
			 const struct call *parent)
{
	contexts_enter(((struct gatherer *)sink)->side->contexts, call, parent);
}

static void gather_stats(struct sink *sink, const struct stats *stats)
{
	struct side *side = ((struct gatherer *)sink)->side;

	side->stats = *stats;
	side->stats.omissions = NULL;
}

static bool read_trace(struct side *side, FILE *file, GError **error)
{
	struct gatherer gatherer = { sink_idle, side };
	struct replay_options options = { .calls = { .sink = &gatherer.sink,
						     .max_depth = UINT32_MAX } };
	bool is_cut;

	gatherer.sink.enter = gather_enter;
	gatherer.sink.leave = contexts_leave;
	gatherer.sink.finish = gather_stats;
	return chunks_read_header(file, error) && replay_run(file, &options, &is_cut, error) &&
	       (!is_cut || error_set(error, "it was cut short"));
}

static bool has_calls(const struct contexts *contexts)
{
	for (guint i = 0; i < contexts->all->len; i++)
		if (((const struct context *)contexts->all->pdata[i])->calls)
			return true;
	return false;
}

bool side_read(struct side *side, FILE *file, GError **error)
{
	*side = (struct side){ .contexts = contexts_new(CONTEXTS_STABLE, UNIT_NS),
			       .has_times = ungetc(getc(file), file) == (uint8_t)*CHUNKS_MAGIC };
	if (ferror(file))
		return error_set_errno(error, "cannot read it");
	if (side->has_times ? !read_trace(side, file, error)
			    : !paths_read(file, side->contexts, &side->stats, error))
		return false;
	contexts_add_up(side->contexts);
	if (side->stats.lost)
		return error_set(error, "it is incomplete: %" PRIu64 " calls were lost",
				 side->stats.lost);
	if (side->stats.partial)
		return error_set(error, "it is incomplete: part of the run was not traced");
	return has_calls(side->contexts) ||
	       error_set(error, "it is empty: it has no call of a named function");
}
