/* Prints what --stacks has found. */
#include "tracer/trace/thread_report.h"
#include "tracer/view/footer.h"
#include "tracer/view/text/format.h"
#include "tracer/view/text/jsonl.h"
#include "tracer/view/tree/details.h"

enum {
	MOST_NAMED = 6
};

static const struct thread_report *thread_at(const GArray *threads, guint index)
{
	return &g_array_index(threads, struct thread_report, index);
}

static void append_json(GString *line, const struct thread_report *thread)
{
	json_t *object = json_pack("{ss}", "type", "thread"), *stack = json_array();

	jsonl_set_task(object, &thread->task);
	json_object_set_new(object, "state", jsonl_string(thread->state));
	json_object_set_new(object, "syscall", jsonl_string(thread->syscall));
	for (guint i = 0; i < thread->stack->len; i++)
		json_array_append_new(
			stack, jsonl_frame(&g_array_index(thread->stack, struct stack_frame, i)));
	json_object_set_new(object, "stack", stack);
	json_object_set_new(object, "waits_for",
			    thread->waits_for ? json_integer(thread->waits_for) : json_null());
	if (thread->lock)
		json_object_set_new(object, "lock", jsonl_string(thread->lock));
	jsonl_append(line, object);
	details_append_json(g_string_truncate(line, line->len - 1), thread->detail);
	g_string_append(line, "}\n");
}

/* All but its name and its arguments, so that like threads have the same text. */
static char *describe_place(const struct thread_report *thread, bool color)
{
	GString *text = g_string_new(NULL);

	if (thread->waits_for) {
		g_string_append_printf(text, "    waits for thread %d%s", thread->waits_for,
				       thread->lock ? ", which holds " : "");
		format_printable(text, thread->lock ?: "");
		g_string_append_c(text, '\n');
	}
	for (guint i = 0; i < thread->stack->len; i++) {
		format_styled(g_string_append(text, "    "), color, STYLE_DIM, "> ");
		format_frame(text, &g_array_index(thread->stack, struct stack_frame, i), color);
		g_string_append_c(text, '\n');
	}
	return g_string_free(text, false);
}

static void append_task(GString *line, const struct thread_report *thread)
{
	g_autofree char *name = format_task(&thread->task);

	g_string_append(line, name);
}

static void append_group(GString *line, const GPtrArray *group, bool color)
{
	const struct thread_report *first = group->pdata[0];
	g_autofree char *place = describe_place(first, color);
	bool are_arguments_same = true;

	format_style(line, color, STYLE_HEADING);
	if (group->len > 1)
		g_string_append_printf(line, "%u threads: ", group->len);
	for (guint i = 0; i < group->len; i++) {
		const struct thread_report *thread = group->pdata[i];

		are_arguments_same &=
			!first->detail ||
			(thread->detail &&
			 detail_size(thread->detail) == detail_size(first->detail) &&
			 !memcmp(thread->detail, first->detail, detail_size(first->detail)));
		if (i < MOST_NAMED)
			append_task(g_string_append(line, i ? ", " : ""), thread);
	}
	g_string_append(line, group->len > MOST_NAMED ? ", ..." : "");
	format_style(line, color, STYLE_NONE);
	g_string_append_printf(line, "  %s%s%s", first->state, first->syscall ? " in " : "",
			       first->syscall ?: "");
	if (are_arguments_same)
		details_append_arguments(line, first->detail, NULL);
	g_string_append_printf(line, "\n%s\n", place);
}

static void append_groups(GString *line, const GArray *threads, bool color)
{
	g_autoptr(GHashTable) by_text =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) groups =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);

	for (guint i = 0; i < threads->len; i++) {
		const struct thread_report *thread = thread_at(threads, i);
		g_autofree char *place = describe_place(thread, false);
		char *key =
			g_strdup_printf("%s %s %s", thread->state, thread->syscall ?: "", place);
		GPtrArray *group = g_hash_table_lookup(by_text, key);

		if (!group)
			g_ptr_array_add(groups, group = g_ptr_array_new());
		g_hash_table_insert(by_text, key, group);
		g_ptr_array_add(group, (void *)thread);
	}
	for (guint i = 0; i < groups->len; i++)
		append_group(line, groups->pdata[i], color);
}

/* Takes the cycle's threads out of `left`. */
static void append_cycle(GString *line, GHashTable *left, const struct thread_report *first,
			 const struct view_options *options)
{
	json_t *tids = json_array();

	if (!options->json)
		format_styled(line, options->color, STYLE_HEADING, "Deadlock:");
	for (const struct thread_report *at = first; at;
	     at = g_hash_table_lookup(left, GINT_TO_POINTER(at->waits_for))) {
		g_hash_table_remove(left, GINT_TO_POINTER(at->task.tid));
		json_array_append_new(tids, json_integer(at->task.tid));
		if (options->json)
			continue;
		append_task(g_string_append(line, "\n    "), at);
		format_printable(g_string_append(line, " waits for "),
				 at->lock ?: "a lock or an end");
		g_string_append_printf(line, ", and so for thread %d", at->waits_for);
	}
	if (options->json) {
		jsonl_append_line(line, json_pack("{ssso}", "type", "deadlock", "tids", tids));
		return;
	}
	g_string_append_c(line, '\n');
	json_decref(tids);
}

void threads_print(struct output *output, const struct view_options *options, const GArray *threads,
		   const struct stats *stats)
{
	g_autoptr(GHashTable) deadlocked = g_hash_table_new(NULL, NULL);
	GString *lines = output_buffer(output);

	for (guint i = 0; i < threads->len; i++) {
		const struct thread_report *thread = thread_at(threads, i);

		if (thread->is_deadlocked)
			g_hash_table_insert(deadlocked, GINT_TO_POINTER(thread->task.tid),
					    (void *)thread);
		if (options->json)
			append_json(lines, thread);
	}
	if (!options->json)
		append_groups(lines, threads, options->color);
	for (guint i = 0; i < threads->len; i++)
		if (g_hash_table_contains(deadlocked,
					  GINT_TO_POINTER(thread_at(threads, i)->task.tid)))
			append_cycle(lines, deadlocked, thread_at(threads, i), options);
	if (options->json)
		footer_print(output, options, stats, NULL);
	else
		footer_append_omissions(lines, stats);
	output_commit(output);
}
