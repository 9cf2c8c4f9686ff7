#include "tracer/view/end_report.h"

#include <inttypes.h>

#include "tracer/view/footer.h"
#include "tracer/view/text/format.h"
#include "tracer/view/text/notice.h"

/* Limited apart, so that a shell's many SIGPIPEs cannot crowd out a crash. */
enum {
	MAX_CRASHES = 16,
	MAX_KILLS = 4,
};

static void keep_death(struct sink *sink, struct task *task, const struct notice *notice)
{
	struct end_report *report = (struct end_report *)sink;

	if (!notice_is_death(notice) || (report->options.quiet && !report->options.json))
		return;

	bool has_room = notice_is_crash(notice) ? report->crashes++ < MAX_CRASHES
						: report->kills++ < MAX_KILLS;

	if (!has_room) {
		report->unshown_deaths++;
	} else if (report->options.json) {
		notice_append_json(report->deaths, task, notice);
	} else {
		g_autofree char *name = format_task(task);
		g_autofree char *prefix = g_strconcat("[", name, "] ", NULL);

		notice_append_text(report->deaths, prefix, notice, report->options.color);
	}
}

static bool flush(struct sink *sink, uint64_t now_ns G_GNUC_UNUSED)
{
	return output_flush(((struct end_report *)sink)->output);
}

void end_report_init(struct end_report *report, struct output *output,
		     const struct view_options *options, bool is_export)
{
	*report = (struct end_report){
		.sink = sink_idle,
		.output = output,
		.options = *options,
		.is_export = is_export,
		.deaths = g_string_new(NULL),
	};
	report->sink.notice = keep_death;
	report->sink.tick = flush;
	report->options.json &= !is_export;
	report->options.color &= !is_export;
}

void end_report_clear(struct end_report *report)
{
	g_string_free(report->deaths, true);
}

void end_report_finish(struct end_report *report, const struct stats *stats)
{
	g_autofree char *omission = NULL;

	if (report->options.is_period)
		return;
	if (report->unshown_deaths)
		omission = g_strdup_printf("%" PRIu64 " more processes were killed by signals",
					   report->unshown_deaths);
	if (!report->is_export) {
		g_string_append(output_buffer(report->output), report->deaths->str);
		footer_print(report->output, &report->options, stats, omission);
		return;
	}
	/* The warnings then follow the export, where both go to one terminal. */
	output_flush(report->output);
	g_auto(GStrv) lines = g_strsplit(report->deaths->str, "\n", -1);

	for (char **line = lines; *line && **line; line++)
		report->options.warn(*line);
	if (omission)
		report->options.warn(omission);
	footer_warn(stats, report->options.warn);
}
