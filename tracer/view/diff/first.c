#include "tracer/view/diff/first.h"

#include <inttypes.h>
#include <string.h>

#include "tracer/base/text.h"
#include "tracer/view/text/format.h"
#include "tracer/view/text/jsonl.h"

enum {
	MOST_FORKS = 16,
	SHOWN_CALLERS = 12,
};

/* One thread in both runs. Either may be NULL, where a run lacks it. */
struct fork {
	struct strand *strands[2];
};

/* Threads are numbered in the order that they are made, which is steadier than when they run. */
static int by_start(const void *left, const void *right)
{
	const struct strand *a = *(void *const *)left, *b = *(void *const *)right;

	return strcmp(a->name, b->name) ?: a->tid - b->tid;
}

static guint find_block(const struct fork *fork, bool has_values)
{
	const GArray *before = fork->strands[0]->blocks, *after = fork->strands[1]->blocks;

	for (guint i = 0; i < MIN(before->len, after->len); i++)
		if (g_array_index(before, struct digest, i).of[has_values] !=
		    g_array_index(after, struct digest, i).of[has_values])
			return i;
	return before->len == after->len ? STEPS_NO_BLOCK : MIN(before->len, after->len);
}

static void add_fork(GArray *forks, struct fork fork, bool has_values)
{
	guint block = fork.strands[0] && fork.strands[1] ? find_block(&fork, has_values) : 0;

	if (block == STEPS_NO_BLOCK)
		return;
	for (int i = 0; i < 2 && forks->len < MOST_FORKS; i++) {
		if (!fork.strands[i])
			continue;
		fork.strands[i]->wanted = block;
		fork.strands[i]->noted = g_array_new(false, false, sizeof(struct noted_step));
	}
	g_array_append_val(forks, fork);
}

GArray *first_find(struct steps runs[2])
{
	GArray *forks = g_array_new(false, false, sizeof(struct fork));
	bool has_values = runs[0].has_values && runs[1].has_values;
	g_autoptr(GPtrArray) before = g_ptr_array_new();
	g_autoptr(GPtrArray) after = g_ptr_array_new();

	g_ptr_array_extend(before, runs[0].strands, NULL, NULL);
	g_ptr_array_extend(after, runs[1].strands, NULL, NULL);
	/* The first threads are a pair, whatever they start with. */
	add_fork(forks,
		 (struct fork){ { g_ptr_array_steal_index(before, 0),
				  g_ptr_array_steal_index(after, 0) } },
		 has_values);
	g_ptr_array_sort(before, by_start);
	g_ptr_array_sort(after, by_start);
	for (guint i = 0, j = 0; i < before->len || j < after->len;) {
		struct strand *a = i < before->len ? before->pdata[i] : NULL;
		struct strand *b = j < after->len ? after->pdata[j] : NULL;
		int order = a && b ? strcmp(a->name, b->name) : !a - !b;

		add_fork(forks, (struct fork){ { order <= 0 ? a : NULL, order >= 0 ? b : NULL } },
			 has_values);
		i += order <= 0;
		j += order >= 0;
	}
	return forks;
}

/* NULL past the thread's last. */
static const struct noted_step *step_at(const struct strand *strand, guint index)
{
	return strand && index < strand->noted->len
		       ? &g_array_index(strand->noted, struct noted_step, index)
		       : NULL;
}

static json_t *step_json(const struct strand *strand, const struct noted_step *step)
{
	if (!step)
		return json_null();
	json_t *stack = json_array();

	for (const struct call_path *at = step->path->parent; at->parent; at = at->parent)
		json_array_append_new(stack, jsonl_string(at->name));
	return json_pack("{si ss so so so}", "tid", strand->tid, "event",
			 step->is_end ? "leave" : "enter", "function",
			 jsonl_string(step->path->name), "values", jsonl_string(step->values),
			 "stack", stack);
}

static void append_step(GString *lines, const struct diff_form *form, const struct strand *strand,
			const struct noted_step *step)
{
	if (!step) {
		g_string_append(lines, strand ? "the thread ends\n" : "there is no such thread\n");
		return;
	}
	g_autofree char *name = form->shorten(step->path->name);

	format_printable(g_string_append(lines, step->is_end ? "returns from " : "calls "), name);
	g_string_append_printf(lines, "%s\n", step->values);
}

static void append_callers(GString *lines, const struct diff_form *form, const struct call_path *at)
{
	for (int i = 0; at->parent && i <= SHOWN_CALLERS; at = at->parent, i++) {
		g_autofree char *name = form->shorten(at->name);

		format_styled(lines, form->view.color, STYLE_DIM, "   in  ");
		format_printable(lines, i < SHOWN_CALLERS ? name : "...");
		g_string_append_c(lines, '\n');
	}
}

static void append_fork(GString *lines, const struct diff_form *form, const struct fork *fork,
			bool has_values)
{
	struct strand *const *strands = fork->strands, *any = strands[1] ?: strands[0];
	const struct noted_step *steps[2];
	guint index = 0;

	for (;; index++) {
		steps[0] = step_at(strands[0], index);
		steps[1] = step_at(strands[1], index);
		if (!steps[0] || !steps[1] ||
		    steps[0]->digest.of[has_values] != steps[1]->digest.of[has_values])
			break;
	}
	uint64_t alike = (uint64_t)any->wanted * STEPS_A_BLOCK + index;

	if (form->view.json)
		return jsonl_append_line(lines, json_pack("{ss sI so so}", "type", "first",
							  "events", (json_int_t)alike, "old",
							  step_json(strands[0], steps[0]), "new",
							  step_json(strands[1], steps[1])));
	format_printable(g_string_append(lines, "the thread that starts with "), any->name);
	g_string_append_printf(lines, " differs after %" PRIu64 " entries and returns\n", alike);
	for (int i = 0; i < 2; i++) {
		format_styled(lines, form->view.color, STYLE_HEADING, i ? "  new  " : "  old  ");
		append_step(lines, form, strands[i], steps[i]);
	}
	const struct noted_step *step = steps[1] ?: steps[0];

	if (step)
		append_callers(lines, form,
			       step->is_end && steps[0] && !steps[0]->is_end ? step->path
									     : step->path->parent);
}

void first_print(const struct diff_form *form, const struct steps runs[2], const GArray *forks)
{
	GString *lines = output_buffer(form->output);
	guint shown = MIN(forks->len, MOST_FORKS);

	for (guint i = 0; i < shown; i++)
		append_fork(lines, form, &g_array_index(forks, struct fork, i),
			    runs[0].has_values && runs[1].has_values);
	if (form->view.json)
		jsonl_append_line(lines, json_pack("{ss si}", "type", "stats", "differences",
						   (int)forks->len));
	else if (forks->len > shown)
		g_string_append_printf(lines, "# and %u more thread%s\n", forks->len - shown,
				       text_plural(forks->len - shown));
	if (runs[0].has_values != runs[1].has_values)
		form->view.warn("only one recording has values, so they were not compared");
}
