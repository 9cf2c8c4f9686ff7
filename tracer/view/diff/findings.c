#include "tracer/view/diff/findings.h"

#include <inttypes.h>

#include "tracer/base/text.h"
#include "tracer/view/diff/markdown.h"
#include "tracer/view/footer.h"
#include "tracer/view/paths/path_lines.h"
#include "tracer/view/text/format.h"
#include "tracer/view/text/jsonl.h"

enum {
	SHOWN_FINDINGS = 8,
	SHOWN_RENAMES = 8,
	SHOWN_CALLERS = 6,
};

static const char *const keys[MEASURES] = { "calls", "loops", "syscalls", "allocations", "bytes" };

static const char *name_of(enum measure measure)
{
	return measure == MEASURE_SYSCALLS ? "system calls" : keys[measure];
}

static void append_count(GString *line, uint64_t count)
{
	if (count >= 1000)
		append_count(line, count / 1000);
	g_string_append_printf(line, count >= 1000 ? ",%03u" : "%u", (unsigned)(count % 1000));
}

/* System calls and allocations are few enough to be given as they are. */
static void append_totals(GString *line, const struct verdict *verdict)
{
	for (enum measure i = 0; i < MEASURES; i++) {
		uint64_t before = verdict->places.totals[i][0],
			 after = verdict->places.totals[i][1];
		double percent = 100 * ((double)after / (double)MAX(before, 1) - 1);

		if (!verdict->places.is_compared[i] || (i == MEASURE_BYTES && before == after))
			continue;
		g_string_append_printf(line, "%s%s ", i ? ", " : "", name_of(i));
		if (before && i != MEASURE_SYSCALLS && i != MEASURE_ALLOCATIONS)
			g_string_append_printf(line, "%+.*f%%", ABS(percent) < 100,
					       ABS(percent) < 0.05 ? 0 : percent);
		else
			append_count(g_string_append_c(line, after < before ? '-' : '+'),
				     MAX(before, after) - MIN(before, after));
	}
	g_string_append_c(line, '\n');
}

static bool is_users(const struct work *work, const struct call_path *path)
{
	return path->parent && work_find(work, path->name).origin == ORIGIN_USER;
}

/* The user's own functions, the one that the last of them calls, and the very last. The caller
 * frees it. */
static char *describe_path(const struct diff_form *form, const struct work *work,
			   const struct finding *finding)
{
	g_auto(GStrv) inlined = g_strsplit(finding->inlined ?: "", ";", -1);
	g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, g_free, true);
	bool has_met_user = false;

	for (const struct call_path *at = finding->path; at->parent; at = at->parent) {
		bool is_own = is_users(work, at);

		has_met_user |= is_own;
		if (names->len && !is_own && (has_met_user || !is_users(work, at->parent)))
			continue;
		bool is_cut = names->len == SHOWN_CALLERS;

		g_ptr_array_insert(names, 0, is_cut ? g_strdup("...") : form->shorten(at->name));
		if (is_cut)
			break;
	}
	for (char **name = inlined; *name; name++)
		g_ptr_array_add(names, form->shorten(*name));
	return g_strjoinv(";", (char **)names->pdata);
}

static void append_name(GString *line, const struct diff_form *form, const char *text)
{
	(form->is_markdown ? markdown_append_code : format_printable)(line, text);
}

static void append_finding(GString *line, const struct diff_form *form, const struct work *work,
			   const struct finding *finding)
{
	g_autofree char *path = describe_path(form, work, finding);
	bool is_table = form->is_markdown;

	format_styled(line, form->view.color, STYLE_HEADING, is_table ? "| " : "FAIL  ");
	g_string_append_printf(line, is_table ? "%s | " : "%s ", name_of(finding->measure));
	append_count(line, finding->before);
	append_count(g_string_append(line, is_table ? " | " : " -> "), finding->after);
	append_name(g_string_append(line, is_table ? " | " : "  "), form, path);
	if (finding->place || is_table)
		append_name(g_string_append(line, is_table ? " | " : "  "), form,
			    finding->place ?: "");
	g_string_append(line, is_table ? " |\n" : "\n");
}

static const struct call_path *find_user(const struct work *work, const struct call_path *path)
{
	const struct call_path *at = path;

	while (at->parent && !is_users(work, at))
		at = at->parent;
	return at->parent ? at : path;
}

/* One mistake shows at many places inside a library, so the heaviest stands for them. */
static guint append_findings(GString *lines, const struct diff_form *form,
			     const struct verdict *verdict, const struct work *work)
{
	const struct finding *shown[SHOWN_FINDINGS];
	guint count = 0;

	for (guint i = 0; i < verdict->places.findings->len && count < SHOWN_FINDINGS; i++) {
		const struct finding *finding =
			&g_array_index(verdict->places.findings, struct finding, i);
		bool is_repeat = false;

		for (guint j = 0; j < count; j++)
			is_repeat |=
				shown[j]->measure == finding->measure &&
				find_user(work, shown[j]->path) == find_user(work, finding->path);
		if (!is_repeat)
			append_finding(lines, form, work, shown[count++] = finding);
	}
	return count;
}

static GString *start_note(GString *lines, const struct diff_form *form)
{
	format_styled(lines, form->view.color, STYLE_DIM, form->is_markdown ? "\n- " : "note  ");
	return lines;
}

static void append_notes(GString *lines, const struct diff_form *form,
			 const struct verdict *verdict, guint unshown)
{
	guint renames = verdict->renames->len;

	if (unshown)
		g_string_append_printf(start_note(lines, form),
				       "%u more place%s; --json has them all\n", unshown,
				       text_plural(unshown));
	for (guint i = 0; i < MIN(renames, SHOWN_RENAMES); i++) {
		const struct rename *rename = &g_array_index(verdict->renames, struct rename, i);

		append_name(start_note(lines, form), form, rename->before);
		append_name(g_string_append(lines, " is now "), form, rename->after);
		g_string_append_c(lines, '\n');
	}
	if (renames > SHOWN_RENAMES)
		g_string_append_printf(start_note(lines, form), "%u more rename%s\n",
				       renames - SHOWN_RENAMES,
				       text_plural(renames - SHOWN_RENAMES));
	for (guint i = 0; i < verdict->notes->len; i++) {
		append_name(start_note(lines, form), form, verdict->notes->pdata[i]);
		g_string_append_c(lines, '\n');
	}
}

static void append_text(GString *lines, const struct diff_form *form, const struct verdict *verdict,
			const struct work *work)
{
	if (form->is_markdown)
		g_string_append(lines, verdict->places.findings->len ? "**More work:** "
				       : verdict->bad_end	     ? "**The run failed:** "
								     : "**No more work:** ");
	append_totals(lines, verdict);
	if (verdict->bad_end) {
		format_styled(lines, form->view.color, STYLE_HEADING,
			      form->is_markdown ? "\nIt ended badly: " : "FAIL  ");
		append_name(lines, form, verdict->bad_end);
		g_string_append_c(lines, '\n');
	}
	if (form->is_markdown && verdict->places.findings->len)
		g_string_append(lines,
				"\n| What | Old | New | Path | Line |\n|---|--:|--:|---|---|\n");
	guint shown = append_findings(lines, form, verdict, work);

	append_notes(lines, form, verdict, verdict->places.findings->len - shown);
}

static json_t *set_amounts(json_t *object, uint64_t before, uint64_t after)
{
	jsonl_set_number(object, "old", before);
	jsonl_set_number(object, "new", after);
	return object;
}

static json_t *finding_json(const struct finding *finding)
{
	g_autoptr(GString) path = g_string_new(NULL);
	const char *colon = finding->place ? strrchr(finding->place, ':') : NULL;
	g_autofree char *file = colon ? g_strndup(finding->place, colon - finding->place) : NULL;

	path_lines_append(path, finding->path);
	json_t *object =
		json_pack("{ss ss so so sb}", "type", "work", "kind", keys[finding->measure],
			  "path", jsonl_string(path->str), "function",
			  jsonl_string(finding->path->name), "regression", true);

	if (finding->inlined)
		json_object_set_new(object, "inlined", jsonl_string(finding->inlined));
	jsonl_set_place(object, file, colon ? g_ascii_strtoull(colon + 1, NULL, 10) : 0);
	return set_amounts(object, finding->before, finding->after);
}

static void append_json(GString *lines, const struct verdict *verdict)
{
	for (enum measure i = 0; i < MEASURES; i++)
		if (verdict->places.is_compared[i])
			jsonl_append_line(lines, set_amounts(json_pack("{ss ss}", "type", "total",
								       "kind", keys[i]),
							     verdict->places.totals[i][0],
							     verdict->places.totals[i][1]));
	if (verdict->bad_end)
		jsonl_append_line(lines,
				  json_pack("{ss so sb}", "type", "ending", "text",
					    jsonl_string(verdict->bad_end), "regression", true));
	for (guint i = 0; i < verdict->places.findings->len; i++)
		jsonl_append_line(lines, finding_json(&g_array_index(verdict->places.findings,
								     struct finding, i)));
	for (guint i = 0; i < verdict->renames->len; i++) {
		const struct rename *rename = &g_array_index(verdict->renames, struct rename, i);

		jsonl_append_line(lines, json_pack("{ss so so}", "type", "rename", "old",
						   jsonl_string(rename->before), "new",
						   jsonl_string(rename->after)));
	}
	for (guint i = 0; i < verdict->notes->len; i++)
		jsonl_append_line(lines, json_pack("{ss so}", "type", "note", "text",
						   jsonl_string(verdict->notes->pdata[i])));
}

unsigned findings_print(const struct diff_form *form, const struct verdict *verdict,
			const struct work *work)
{
	GString *lines = output_buffer(form->output);
	unsigned failures = verdict->places.findings->len + !!verdict->bad_end;

	if (!form->view.json) {
		append_text(lines, form, verdict, work);
		return failures;
	}
	json_t *footer = footer_json(&work->stats, NULL);

	append_json(lines, verdict);
	jsonl_set_number(footer, "regressions", failures);
	jsonl_append_line(lines, footer);
	return failures;
}
