#include "tracer/view/tree/stamps.h"

#include <inttypes.h>
#include <time.h>

#define SECOND_NS UINT64_C(1000000000)

static void append_microseconds(GString *line, uint64_t ns)
{
	g_string_append_printf(line, ".%06" PRIu64, ns % SECOND_NS / 1000);
}

static void append_time_of_day(GString *line, enum stamp stamp, uint64_t ns)
{
	time_t seconds = (time_t)(ns / SECOND_NS);
	struct tm parts = { 0 };

	localtime_r(&seconds, &parts);
	if (stamp == STAMP_SINCE_1970)
		g_string_append_printf(line, "%jd", (intmax_t)seconds);
	else
		g_string_append_printf(line, "%02d:%02d:%02d", parts.tm_hour, parts.tm_min,
				       parts.tm_sec);
	if (stamp != STAMP_SECONDS)
		append_microseconds(line, ns);
	g_string_append_c(line, ' ');
}

void stamps_append(GString *line, const struct view_options *options, const struct task *task,
		   uint64_t ts_ns, uint64_t previous_ns)
{
	uint64_t gap_ns = previous_ns ? ts_ns - MIN(previous_ns, ts_ns) : 0;

	if (options->stamp && task->epoch_ns)
		append_time_of_day(line, options->stamp, task->epoch_ns + ts_ns);
	if (!options->shows_gaps)
		return;
	g_string_append_printf(line, "%6" PRIu64, gap_ns / SECOND_NS);
	append_microseconds(line, gap_ns);
	g_string_append_c(line, ' ');
}
