#include "tracer/view/diff/steps.h"

#include <string.h>
#include <xxhash.h>

#include "tracer/base/error.h"
#include "tracer/trace/file/chunks.h"
#include "tracer/trace/file/replay.h"
#include "tracer/view/tree/details.h"

enum {
	LEAST_ADDRESS_DIGITS = 6,
};

/* What a function adds to a digest. */
struct known_name {
	uint64_t hash; /* 0 until it is known */
	bool is_ignored;
};

struct reader {
	struct sink sink;
	struct steps *steps;
	const struct limits *limits;
	GArray *names; /* by index */
	GString *values;
	guint strand_count;
	bool is_second;
	bool is_whole;
};

static struct known_name name_of(struct reader *reader, const struct function *function)
{
	if (function->index >= reader->names->len)
		g_array_set_size(reader->names, function->index + 1);
	struct known_name *known =
		&g_array_index(reader->names, struct known_name, function->index);

	if (!known->hash) {
		g_autofree char *name = call_paths_stable_name(function->name);

		/* A name that is only an address moves with every build. */
		*known = (struct known_name){ XXH3_64bits(name,
							  function->is_unnamed ? 0 : strlen(name)),
					      compare_ignores(reader->limits, name) };
	}
	return *known;
}

static struct strand *strand_of(struct reader *reader, struct task *task, const char *name)
{
	GPtrArray *strands = reader->steps->strands;

	if (task->view)
		return task->view;
	if (!reader->is_second) {
		struct strand strand = { g_strdup(name), task->tid,
					 .blocks = g_array_new(false, false, sizeof(struct digest)),
					 .wanted = STEPS_NO_BLOCK };

		g_ptr_array_add(strands, g_memdup2(&strand, sizeof(strand)));
	}
	/* The file may have grown between the readings. */
	struct strand *strand = strands->pdata[MIN(reader->strand_count, strands->len - 1)];

	reader->strand_count++;
	strand->count = 0;
	strand->digest = (struct digest){ 0 };
	return task->view = strand;
}

/* The next "0x" that is in no string, or NULL. */
static const char *find_hex(const char *at)
{
	for (bool is_quoted = false; *at; at++) {
		if (!is_quoted && g_str_has_prefix(at, "0x"))
			return at;
		is_quoted ^= *at == '"';
		at += *at == '\\' && at[1];
	}
	return NULL;
}

/* Addresses differ on every run. */
static uint64_t hash_values(const char *text, uint64_t hash)
{
	for (const char *at; (at = find_hex(text));) {
		size_t digits = strspn(at + 2, "0123456789abcdef");

		hash = XXH3_64bits_withSeed(
			text, at + 2 - text + (digits < LEAST_ADDRESS_DIGITS ? digits : 0), hash);
		text = at + 2 + digits;
	}
	return XXH3_64bits_withSeed(text, strlen(text), hash);
}

static void add_step(struct reader *reader, struct task *task, const struct call *call, bool is_end)
{
	struct strand *strand = strand_of(reader, task, call->function->name);
	uint64_t name = name_of(reader, call->function).hash + is_end;
	GString *values = g_string_truncate(reader->values, 0);

	if (task->detail && is_end)
		details_append_result(values, task->detail);
	else if (task->detail)
		details_append_arguments(values, task->detail, NULL);
	reader->steps->has_values |= values->len > 0;
	for (int i = 0; i < 2; i++)
		strand->digest.of[i] =
			XXH3_64bits_withSeed(&name, sizeof(name), strand->digest.of[i]);
	if (values->len)
		strand->digest.of[1] = hash_values(values->str, strand->digest.of[1]);
	if (reader->is_second && strand->count / STEPS_A_BLOCK == strand->wanted)
		g_array_append_vals(strand->noted,
				    &(struct noted_step){ strand->digest,
							  (struct call_path *)call->view, is_end,
							  g_strdup(values->str) },
				    1);
	if (!reader->is_second) {
		g_array_set_size(strand->blocks, strand->count / STEPS_A_BLOCK + 1);
		g_array_index(strand->blocks, struct digest, strand->blocks->len - 1) =
			strand->digest;
	}
	strand->count++;
}

/* An ignored call, and all under it, have no view. */
static void steps_enter(struct sink *sink, struct task *task, struct call *call,
			const struct call *parent)
{
	struct reader *reader = (struct reader *)sink;

	if ((parent && !parent->view) || name_of(reader, call->function).is_ignored)
		return;
	if (reader->is_second)
		call_paths_enter(reader->steps->paths, call, parent);
	else
		call->view = true;
	add_step(reader, task, call, false);
}

static void steps_leave(struct sink *sink, struct task *task, const struct call *call,
			uint64_t end_ns G_GNUC_UNUSED, enum how how)
{
	if (call->view && how != HOW_EXIT && how != HOW_DETACH)
		add_step((struct reader *)sink, task, call, true);
}

static void steps_task_end(struct sink *sink G_GNUC_UNUSED, struct task *task)
{
	task->view = NULL;
}

static void steps_finish(struct sink *sink, const struct stats *stats)
{
	((struct reader *)sink)->is_whole = !stats->lost && !stats->partial;
}

static void free_strand(void *data)
{
	struct strand *strand = data;

	for (guint i = 0; strand->noted && i < strand->noted->len; i++)
		g_free(g_array_index(strand->noted, struct noted_step, i).values);
	g_clear_pointer(&strand->noted, g_array_unref);
	g_array_unref(strand->blocks);
	g_free(strand->name);
	g_free(strand);
}

bool steps_read(struct steps *steps, FILE *file, const struct limits *limits, GError **error)
{
	g_autoptr(GArray) names = g_array_new(false, true, sizeof(struct known_name));
	g_autoptr(GString) values = g_string_new(NULL);
	struct reader reader = { sink_idle, steps,  limits,
				 names,	    values, .is_second = steps->strands };
	struct replay_options options = { { &reader.sink, .max_depth = UINT32_MAX },
					  .needs_calls = "--first" };
	struct replay_findings found = { 0 };

	steps->strands = steps->strands ?: g_ptr_array_new_with_free_func(free_strand);
	steps->paths = steps->paths ?: call_paths_new(CALL_PATHS_EXACT, UNIT_NS);
	reader.sink.enter = steps_enter;
	reader.sink.leave = steps_leave;
	reader.sink.task_end = steps_task_end;
	reader.sink.finish = steps_finish;
	reader.sink.ignores_recursion = true;
	if (fseeko(file, 0, SEEK_SET))
		return error_set(error, "--first reads it twice, so it cannot come from a pipe");
	return chunks_read_header(file, error) && replay_run(file, &options, &found, error) &&
	       (!found.is_cut || error_set(error, "it was cut short")) &&
	       (reader.is_whole ||
		error_set(error,
			  "it is incomplete: calls were lost, or part of the run went untraced")) &&
	       (steps->strands->len || error_set(error, "it is empty: it has no call"));
}

void steps_clear(struct steps *steps)
{
	g_clear_pointer(&steps->strands, g_ptr_array_unref);
	call_paths_free(steps->paths);
}
