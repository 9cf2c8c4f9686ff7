#include "tracer/view/digest.h"

#include <inttypes.h>
#include <signal.h>

#include "tracer/view/footer.h"
#include "tracer/view/format.h"
#include "tracer/view/notice.h"

/* Limited apart, so that a shell's many SIGPIPEs cannot crowd out a crash. */
enum {
	MAX_CRASHES = 16,
	MAX_KILLS = 4,
};

static bool dumps_core(int number)
{
	switch (number) {
	case SIGABRT:
	case SIGBUS:
	case SIGFPE:
	case SIGILL:
	case SIGQUIT:
	case SIGSEGV:
	case SIGSYS:
	case SIGTRAP:
	case SIGXCPU:
	case SIGXFSZ:
		return true;
	default:
		return false;
	}
}

static void keep_death(struct sink *sink, struct task *task, const struct notice *notice)
{
	struct digest *digest = (struct digest *)sink;

	if (!notice_is_death(notice) || (digest->options.quiet && !digest->options.json))
		return;

	bool has_room = dumps_core(notice->signal) ? digest->crashes++ < MAX_CRASHES
						   : digest->kills++ < MAX_KILLS;

	if (!has_room) {
		digest->unshown_deaths++;
	} else if (digest->options.json) {
		notice_append_json(digest->deaths, task, notice);
	} else {
		g_autofree char *name = format_task(task);
		g_autofree char *prefix = g_strconcat("[", name, "] ", NULL);

		notice_append_text(digest->deaths, prefix, notice, digest->options.color);
	}
}

static bool flush(struct sink *sink, uint64_t now_ns G_GNUC_UNUSED)
{
	return output_flush(((struct digest *)sink)->output);
}

void digest_init(struct digest *digest, struct output *output, const struct view_options *options,
		 bool is_export)
{
	*digest = (struct digest){
		.sink = sink_idle,
		.output = output,
		.options = *options,
		.is_export = is_export,
		.deaths = g_string_new(NULL),
	};
	digest->sink.notice = keep_death;
	digest->sink.tick = flush;
	digest->options.json &= !is_export;
	digest->options.color &= !is_export;
}

void digest_clear(struct digest *digest)
{
	g_string_free(digest->deaths, true);
}

void digest_finish(struct digest *digest, const struct stats *stats)
{
	g_autofree char *omission = NULL;

	if (digest->unshown_deaths)
		omission = g_strdup_printf("%" PRIu64 " more processes were killed by signals",
					   digest->unshown_deaths);
	if (!digest->is_export) {
		g_string_append(output_buffer(digest->output), digest->deaths->str);
		footer_print(digest->output, &digest->options, stats, omission);
		return;
	}
	/* The warnings then follow the export, where both go to one terminal. */
	output_flush(digest->output);
	g_auto(GStrv) lines = g_strsplit(digest->deaths->str, "\n", -1);

	for (char **line = lines; *line && **line; line++)
		digest->options.warn(*line);
	if (omission)
		digest->options.warn(omission);
	footer_warn(stats, digest->options.warn);
}
