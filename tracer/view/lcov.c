/* --format=lcov: how often each function ran, in the form that genhtml reads. */
#include <inttypes.h>
#include <string.h>

#include "tracer/view/end_report.h"
#include "tracer/view/text/format.h"

struct covered {
	const struct function *function;
	char *symbol;
	uint64_t calls;
};

struct lcov {
	struct end_report report;
	GArray *calls; /* uint64_t, by index */
	GArray *covered;
};

static uint64_t *calls_of(struct lcov *lcov, const struct function *function)
{
	if (G_UNLIKELY(function->index >= lcov->calls->len))
		g_array_set_size(lcov->calls, function->index + 1);
	return &g_array_index(lcov->calls, uint64_t, function->index);
}

static void lcov_enter(struct sink *sink, struct task *task G_GNUC_UNUSED, struct call *call,
		       const struct call *parent G_GNUC_UNUSED)
{
	*calls_of((struct lcov *)sink, call->function) += !call->was_open;
}

static void lcov_count(struct sink *sink, struct task *task G_GNUC_UNUSED,
		       const struct function *caller G_GNUC_UNUSED, const struct function *callee,
		       uint64_t calls)
{
	*calls_of((struct lcov *)sink, callee) += calls;
}

static void lcov_sample(struct sink *sink G_GNUC_UNUSED, struct task *task G_GNUC_UNUSED,
			const struct sample *sample G_GNUC_UNUSED)
{
}

/* The format wants symbols. Of a constructor's two, the last is the one that gcov gives. */
static void lcov_tally(struct sink *sink, const struct tally *tally)
{
	const struct function *function = tally->function;
	const char *symbol = NULL;

	for (char **alias = function->symbols; alias && *alias; alias++)
		symbol = g_strcmp0(*alias, symbol) > 0 ? *alias : symbol;
	struct covered covered = { function, .symbol = g_strdup(symbol ?: function->name) };

	g_strdelimit(covered.symbol, ",", '_');
	g_array_append_val(((struct lcov *)sink)->covered, covered);
}

static int by_place(const void *left, const void *right)
{
	const struct covered *a = left, *b = right;

	return g_strcmp0(a->function->file, b->function->file) ?:
	       (a->function->line > b->function->line) - (a->function->line < b->function->line) ?:
								      strcmp(a->symbol, b->symbol);
}

/* One inline function may be in several modules. */
static void join_copies(struct lcov *lcov)
{
	struct covered *all = (struct covered *)lcov->covered->data;
	guint count = 0;

	for (guint i = 0; i < lcov->covered->len; i++) {
		struct covered next = all[i];

		all[i].symbol = NULL;
		if (count && !by_place(&all[count - 1], &next))
			g_free(next.symbol);
		else
			all[count++] = next;
		all[count - 1].calls += *calls_of(lcov, next.function);
	}
	g_array_set_size(lcov->covered, count);
}

/* genhtml drops a file with no lines, so each function's first line stands for it. */
static void append_file(GString *text, const struct covered *first, const struct covered *end)
{
	g_autoptr(GString) lines = g_string_new(NULL);
	unsigned hit = 0, line_count = 0, lines_hit = 0;
	uint64_t line_calls = 0;

	format_printable(g_string_append(text, "TN:\nSF:"), first->function->file);
	for (const struct covered *at = first; at < end; at++) {
		g_string_append_printf(text, "\nFN:%u,", at->function->line);
		format_printable(text, at->symbol);
	}
	for (const struct covered *at = first; at < end; at++) {
		g_string_append_printf(text, "\nFNDA:%" PRIu64 ",", at->calls);
		format_printable(text, at->symbol);
		hit += at->calls > 0;
		line_calls += at->calls;
		if (at + 1 < end && at[1].function->line == at->function->line)
			continue;
		g_string_append_printf(lines, "DA:%u,%" PRIu64 "\n", at->function->line,
				       line_calls);
		line_count++;
		lines_hit += line_calls > 0;
		line_calls = 0;
	}
	g_string_append_printf(text, "\nFNF:%td\nFNH:%u\n%sLF:%u\nLH:%u\nend_of_record\n",
			       end - first, hit, lines->str, line_count, lines_hit);
}

static void lcov_finish(struct sink *sink, const struct stats *stats)
{
	struct lcov *lcov = (struct lcov *)sink;
	guint placeless = 0;

	g_array_sort(lcov->covered, by_place);
	join_copies(lcov);
	const struct covered *all = (const struct covered *)lcov->covered->data;
	guint count = lcov->covered->len;

	while (placeless < count && !all[placeless].function->file)
		placeless++;
	for (guint first = placeless, end = first; first < count; first = end) {
		while (end < count &&
		       g_str_equal(all[end].function->file, all[first].function->file))
			end++;
		append_file(output_buffer(lcov->report.output), all + first, all + end);
		output_commit(lcov->report.output);
	}
	end_report_finish(&lcov->report, stats);
	if (!(stats->counted & COUNTED_FUNCTIONS))
		lcov->report.options.warn(
			"the trace does not list its functions, which only record --lines does");
	else if (placeless == count)
		lcov->report.options.warn("no function has a source line; build with -g");
}

static void clear_covered(void *covered)
{
	g_free(((struct covered *)covered)->symbol);
}

static void lcov_free(struct sink *sink)
{
	struct lcov *lcov = (struct lcov *)sink;

	g_array_unref(lcov->calls);
	g_array_unref(lcov->covered);
	end_report_clear(&lcov->report);
	g_free(lcov);
}

struct sink *lcov_new(struct output *output, const struct view_options *options)
{
	struct lcov *lcov = g_new(struct lcov, 1);
	struct sink *sink = &lcov->report.sink;

	end_report_init(&lcov->report, output, options, true);
	lcov->calls = g_array_new(false, true, sizeof(uint64_t));
	lcov->covered = g_array_new(false, false, sizeof(struct covered));
	g_array_set_clear_func(lcov->covered, clear_covered);
	sink->enter = lcov_enter;
	sink->count = lcov_count;
	sink->sample = lcov_sample;
	sink->tally = lcov_tally;
	sink->ignores_recursion = true;
	sink->finish = lcov_finish;
	sink->free = lcov_free;
	return sink;
}
