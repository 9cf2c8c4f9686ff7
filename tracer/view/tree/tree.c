/* The tree view: decides which events are printed, and hands them to one of the two formats. */
#include "tracer/view/footer.h"
#include "tracer/view/text/expected.h"
#include "tracer/view/text/notice.h"
#include "tracer/view/tree/tree_json.h"
#include "tracer/view/tree/tree_text.h"
#include "tracer/view/view.h"

/* In call->view, where it cannot be mistaken for the text format's pointers. */
enum {
	DROPPED = 1
};

struct tree {
	struct sink sink;
	struct output *output;
	struct view_options options;
	struct tree_text *text; /* NULL for JSON */
	struct names *json_names;
	struct expected expected;
	bool lacks_time_of_day;
	uint64_t dropped_calls;
	uint64_t dropped_notices;
};

static void tree_enter(struct sink *sink, struct task *task, struct call *call,
		       const struct call *parent)
{
	struct tree *tree = (struct tree *)sink;
	bool is_orphan = parent && parent->view == DROPPED;

	expected_note_entry(&tree->expected, &tree->options, task);
	tree->lacks_time_of_day |= !task->epoch_ns;
	if (is_orphan || output_is_congested(tree->output)) {
		call->view = DROPPED;
		tree->dropped_calls += !call->was_open;
		/* Printed on one line, the parent would seem to have had no children. */
		if (tree->text && parent && !is_orphan)
			tree_text_release(tree->text, parent);
	} else if (tree->text) {
		tree_text_enter(tree->text, task, call, parent);
	} else {
		tree_json_enter(output_buffer(tree->output), tree->json_names, task, call, parent);
	}
	output_commit(tree->output);
}

static void tree_leave(struct sink *sink, struct task *task, const struct call *call,
		       uint64_t end_ns, enum how how)
{
	struct tree *tree = (struct tree *)sink;

	if (call->view == DROPPED)
		return;
	if (tree->text)
		tree_text_leave(tree->text, task, call, end_ns, how);
	else
		tree_json_leave(output_buffer(tree->output), tree->json_names, task, call, end_ns,
				how);
	output_commit(tree->output);
}

static void tree_notice(struct sink *sink, struct task *task, const struct notice *notice)
{
	struct tree *tree = (struct tree *)sink;

	if (tree->text && tree->options.quiet)
		return;
	/* A timer signal alone could grow a stalled queue without end. */
	if (output_is_congested(tree->output) && !notice_is_death(notice))
		tree->dropped_notices++;
	else if (tree->text)
		tree_text_notice(tree->text, task, notice);
	else
		notice_append_json(output_buffer(tree->output), task, notice);
	output_commit(tree->output);
}

static void tree_task_end(struct sink *sink, struct task *task)
{
	struct tree *tree = (struct tree *)sink;

	if (tree->text)
		tree_text_task_end(tree->text, task);
	output_commit(tree->output);
}

static bool tree_tick(struct sink *sink, uint64_t now_ns)
{
	struct tree *tree = (struct tree *)sink;

	if (tree->text)
		tree_text_release_stale(tree->text, now_ns);
	return output_flush(tree->output);
}

static void tree_finish(struct sink *sink, const struct stats *stats)
{
	struct tree *tree = (struct tree *)sink;
	struct stats shown = *stats;
	g_autofree char *omission =
		footer_describe_drops(tree->dropped_calls, tree->dropped_notices);

	shown.lost += tree->dropped_calls;
	if (!tree->text || !tree->options.quiet || omission || footer_has_gaps(&shown))
		footer_print(tree->output, &tree->options, &shown, omission);
	expected_warn(&tree->expected, &tree->options);
	if (tree->text && tree->lacks_time_of_day && tree->options.stamp)
		tree->options.warn("this trace is too old to have the time of day");
}

static void tree_free(struct sink *sink)
{
	struct tree *tree = (struct tree *)sink;

	if (!tree)
		return;
	tree_text_free(tree->text);
	names_free(tree->json_names);
	g_free(tree);
}

struct sink *tree_new(struct output *output, const struct view_options *options)
{
	struct tree *tree = g_new0(struct tree, 1);

	tree->sink = (struct sink){
		.enter = tree_enter,
		.leave = tree_leave,
		.notice = tree_notice,
		.task_end = tree_task_end,
		.tick = tree_tick,
		.finish = tree_finish,
		.free = tree_free,
		.ignores_recursion = true,
	};
	tree->output = output;
	tree->options = *options;
	if (options->json)
		tree->json_names = tree_json_names();
	else
		tree->text = tree_text_new(output_buffer(output), &tree->options);
	return &tree->sink;
}
