#include "tracer/view/tree/tree_text.h"

#include <string.h>

#include "tracer/view/text/format.h"
#include "tracer/view/text/names.h"
#include "tracer/view/text/notice.h"
#include "tracer/view/text/waits.h"
#include "tracer/view/tree/details.h"
#include "tracer/view/tree/stamps.h"

enum {
	HOLD_NS = 100 * 1000 * 1000,
	DURATION_WIDTH = 9,
	INDENT_WIDTH = 2,
	/* Indenting without end would make deep recursion's output quadratic. */
	MAX_INDENT_LEVELS = 40,
};

/* One task's place in the output. */
struct thread_state {
	struct task labelled; /* as it was when the label was made: threads rename themselves */
	GString *label;
	int label_width;
	struct call held; /* none while its id is 0 */
	GString *held_arguments; /* empty if it has none to show */
	GString *held_place; /* likewise */
	GString *entry_detail; /* of the latest call whose outputs may complete its arguments */
	uint64_t entry_id;
	uint64_t printed_ns;
};

struct tree_text {
	GString *lines;
	const struct view_options *options;
	bool color;
	int label_width; /* the widest so far */
	struct names *opening_names;
	struct names *closing_names;
	/*
	 * A coroutine's call may point to one after its task ends, so they are reused, not freed.
	 */
	GPtrArray *threads;
	GQueue spare_threads;
	struct thread_state *latest;
};

static bool has_parameter_list(const char *name)
{
	return g_str_has_suffix(name, ")") || g_str_has_suffix(name, ") const");
}

static void append_origin(GString *line, const struct function *function, bool color)
{
	if (function->in_library && !function->holds_module)
		format_module(line, function->module, color);
	if (function->is_inlined)
		format_styled(line, color, STYLE_DIM, " (inlined)");
	format_place(line, function->file, function->line, color);
}

static void render_opening(GString *line, const struct function *function, bool color)
{
	format_printable(line, function->name);
	if (!has_parameter_list(function->name))
		format_styled(line, color, STYLE_DIM, "()");
	append_origin(line, function, color);
}

static void render_closing(GString *line, const struct function *function, bool color)
{
	format_printable(line, function->name);
	if (function->in_library && !function->holds_module)
		format_module(line, function->module, color);
}

static void append_with_arguments(const struct tree_text *text, const struct thread_state *thread,
				  const struct call *call)
{
	format_printable(text->lines, call->function->name);
	g_string_append(text->lines, thread->held_arguments->str);
}

static void thread_free(void *data)
{
	struct thread_state *thread = data;

	g_string_free(thread->label, true);
	g_string_free(thread->held_arguments, true);
	g_string_free(thread->held_place, true);
	g_string_free(thread->entry_detail, true);
	g_free(thread);
}

static struct thread_state *take_thread(struct tree_text *text)
{
	struct thread_state *thread = g_queue_pop_head(&text->spare_threads);

	if (thread)
		return thread;
	thread = g_new0(struct thread_state, 1);
	thread->label = g_string_new(NULL);
	thread->held_arguments = g_string_new(NULL);
	thread->held_place = g_string_new(NULL);
	thread->entry_detail = g_string_new(NULL);
	g_ptr_array_add(text->threads, thread);
	return thread;
}

static void relabel(struct tree_text *text, struct thread_state *thread, const struct task *task)
{
	g_autofree char *name = format_task(task);
	g_autofree char *label = g_strconcat("[", name, "]", NULL);

	thread->labelled = *task;
	g_string_truncate(thread->label, 0);
	format_styled(thread->label, text->color, STYLE_DIM, label);
	thread->label_width = format_width(label);
	text->label_width = MAX(text->label_width, thread->label_width);
}

static void print_held(struct tree_text *text, struct thread_state *thread);

static struct thread_state *thread_of(struct tree_text *text, struct task *task)
{
	if (!task->view)
		task->view = take_thread(text);

	struct thread_state *thread = task->view;

	/* The lanes of one thread take turns, and their lines keep to that order. */
	if (text->latest && text->latest != thread && text->latest->labelled.tid == task->tid)
		print_held(text, text->latest);
	text->latest = thread;
	if (!thread->label->len || thread->labelled.tid != task->tid ||
	    thread->labelled.lane != task->lane || thread->labelled.lane_kind != task->lane_kind ||
	    memcmp(thread->labelled.name, task->name, sizeof(task->name)) != 0)
		relabel(text, thread, task);
	return thread;
}

static void append_label(const struct tree_text *text, GString *line, struct thread_state *thread,
			 uint64_t ts_ns)
{
	g_string_append_len(line, thread->label->str, thread->label->len);
	format_spaces(line, text->label_width - thread->label_width);
	if (!text->options->stamp && !text->options->shows_gaps)
		return;
	stamps_append(g_string_append_c(line, ' '), text->options, &thread->labelled, ts_ns,
		      thread->printed_ns);
	thread->printed_ns = ts_ns;
}

static void append_indent(const struct tree_text *text, uint32_t depth)
{
	format_spaces(text->lines, INDENT_WIDTH * (1 + MIN(depth, MAX_INDENT_LEVELS)));
	if (depth <= MAX_INDENT_LEVELS)
		return;
	format_style(text->lines, text->color, STYLE_DIM);
	g_string_append_c(text->lines, '<');
	format_number(text->lines, depth);
	g_string_append(text->lines, "> ");
	format_style(text->lines, text->color, STYLE_NONE);
}

/* Ends the line, with a remark unless the call was seen from its start to its return. */
static void append_remark(GString *line, bool was_open, enum how how, const char *exception)
{
	static const char *const words[] = {
		[HOW_UNWIND] = "unwound",  [HOW_TAIL] = "tail", [HOW_EXIT] = "exit",
		[HOW_DETACH] = "detached", [HOW_CUT] = "cut",
	};

	if (how != HOW_RETURN) {
		g_string_append_printf(line, " (%s%s%s", was_open ? "open, " : "", words[how],
				       exception ? " by " : "");
		format_printable(line, exception ? exception + 1 : "");
		g_string_append_c(line, ')');
	} else if (was_open) {
		g_string_append(line, " (open)");
	}
	g_string_append_c(line, '\n');
}

static void print_held(struct tree_text *text, struct thread_state *thread)
{
	if (!thread->held.id)
		return;
	append_label(text, text->lines, thread, thread->held.start_ns);
	format_spaces(text->lines, DURATION_WIDTH);
	append_indent(text, thread->held.depth);
	if (thread->held_arguments->len) {
		append_with_arguments(text, thread, &thread->held);
		append_origin(text->lines, thread->held.function, text->color);
	} else {
		names_append(text->opening_names, text->lines, thread->held.function);
	}
	format_styled(text->lines, text->color && thread->held_place->len, STYLE_DIM,
		      thread->held_place->str);
	format_styled(text->lines, text->color, STYLE_DIM, " {");
	append_remark(text->lines, thread->held.was_open, HOW_RETURN, NULL);
	thread->held.id = 0;
}

struct tree_text *tree_text_new(GString *lines, const struct view_options *options)
{
	bool color = options->color;
	struct tree_text *text = g_new0(struct tree_text, 1);

	text->lines = lines;
	text->options = options;
	text->color = color;
	text->opening_names = names_new(render_opening, color);
	text->closing_names = names_new(render_closing, color);
	text->threads = g_ptr_array_new_with_free_func(thread_free);
	return text;
}

void tree_text_free(struct tree_text *text)
{
	if (!text)
		return;
	names_free(text->opening_names);
	names_free(text->closing_names);
	g_queue_clear(&text->spare_threads);
	g_ptr_array_unref(text->threads);
	g_free(text);
}

void tree_text_release(struct tree_text *text, const struct call *call)
{
	struct thread_state *thread = (struct thread_state *)call->view;

	if (thread && thread->held.id == call->id)
		print_held(text, thread);
}

void tree_text_release_stale(struct tree_text *text, uint64_t now_ns)
{
	for (unsigned i = 0; i < text->threads->len; i++) {
		struct thread_state *thread = text->threads->pdata[i];

		if (thread->held.start_ns + HOLD_NS <= now_ns)
			print_held(text, thread);
	}
}

void tree_text_enter(struct tree_text *text, struct task *task, struct call *call,
		     const struct call *parent)
{
	struct thread_state *thread = thread_of(text, task);

	if (parent)
		tree_text_release(text, parent);
	print_held(text, thread);
	call->view = (uintptr_t)thread;
	thread->held = *call;
	details_append_arguments(g_string_truncate(thread->held_arguments, 0), task->detail, NULL);
	details_append_call_place(g_string_truncate(thread->held_place, 0), task->detail);
	if (g_str_equal((detail_find_values(task->detail) ?: "?") + 1, DETAIL_BY_PLACE)) {
		thread->entry_id = call->id;
		g_string_append_len(g_string_truncate(thread->entry_detail, 0), task->detail,
				    (gssize)detail_size(task->detail));
	}
	if (!detail_find(task->detail, "stack"))
		return;
	g_autoptr(GString) prefix = g_string_new(NULL);

	print_held(text, thread);
	append_label(text, prefix, thread, call->start_ns);
	size_t stamp_at = thread->label->len;

	memset(prefix->str + stamp_at, ' ', prefix->len - stamp_at);
	format_spaces(prefix,
		      DURATION_WIDTH + INDENT_WIDTH * (3 + MIN(call->depth, MAX_INDENT_LEVELS)));
	details_append_stack(text->lines, prefix->str, task->detail, text->color);
}

/* How often an inlined function really ran is not known. */
static void append_repeats(struct tree_text *text, const struct call *call, const char *detail)
{
	const char *calls = detail_find(detail, "calls"),
		   *slowest = detail_find(detail, "slowest_ns");

	if (detail_find(detail, "negligible"))
		format_styled(text->lines, text->color, STYLE_DIM, " {...}");
	if (!calls || !slowest)
		return;
	g_string_append(text->lines, "  x");
	format_printable(text->lines, calls + 1);
	g_string_append(text->lines,
			call->function->is_inlined ? " or more, slowest " : ", slowest ");
	format_duration(text->lines, g_ascii_strtoull(slowest + 1, NULL, 10), 0);
}

void tree_text_leave(struct tree_text *text, struct task *task, const struct call *call,
		     uint64_t end_ns, enum how how)
{
	struct thread_state *thread = thread_of(text, task);
	bool is_leaf = thread->held.id == call->id;

	if (is_leaf) {
		thread->held.id = 0;
	} else {
		tree_text_release(text, call);
		print_held(text, thread);
	}
	bool has_outputs = thread->entry_id == call->id && details_replace_arguments(task->detail);

	if (has_outputs)
		details_append_arguments(g_string_truncate(thread->held_arguments, 0),
					 thread->entry_detail->str, task->detail);
	append_label(text, text->lines, thread, is_leaf ? call->start_ns : end_ns);
	format_style(text->lines, text->color, STYLE_DURATION);
	format_duration(text->lines, call_duration(call, end_ns), DURATION_WIDTH);
	format_style(text->lines, text->color, STYLE_NONE);
	append_indent(text, call->depth);
	if (!is_leaf)
		format_styled(text->lines, text->color, STYLE_DIM, "} ");
	if ((is_leaf || has_outputs) && thread->held_arguments->len) {
		append_with_arguments(text, thread, call);
		if (call->function->in_library && !call->function->holds_module)
			format_module(text->lines, call->function->module, text->color);
	} else {
		names_append(text->closing_names, text->lines, call->function);
	}
	details_append_result(text->lines, task->detail);
	if (!has_outputs)
		details_append_outputs(text->lines, task->detail);
	/* Such a call is not meant to return, so its end needs no remark. */
	if (call->function->is_syscall && how == HOW_EXIT) {
		g_string_append(text->lines, " = ?");
		how = HOW_RETURN;
	}
	if (is_leaf && call->function->is_inlined)
		format_styled(text->lines, text->color, STYLE_DIM, " (inlined)");
	if (is_leaf)
		format_place(text->lines, call->function->file, call->function->line, text->color);
	if (is_leaf && thread->held_place->len)
		format_styled(text->lines, text->color, STYLE_DIM, thread->held_place->str);
	append_repeats(text, call, task->detail);
	waits_append_text(text->lines, call, call_duration(call, end_ns), text->color);
	append_remark(text->lines, call->was_open, how, detail_find(task->detail, "exception"));
}

void tree_text_notice(struct tree_text *text, struct task *task, const struct notice *notice)
{
	struct thread_state *thread = thread_of(text, task);
	g_autoptr(GString) prefix = g_string_new(NULL);

	print_held(text, thread);
	append_label(text, prefix, thread, notice->ts_ns);
	format_spaces(prefix, DURATION_WIDTH + INDENT_WIDTH);
	notice_append_text(text->lines, prefix->str, notice, text->color);
}

void tree_text_task_end(struct tree_text *text, struct task *task)
{
	struct thread_state *thread = g_steal_pointer(&task->view);

	if (!thread)
		return;
	print_held(text, thread);
	thread->printed_ns = 0;
	g_queue_push_head(&text->spare_threads, thread);
}
