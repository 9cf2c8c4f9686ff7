#include "tracer/control/finish.h"

#include <inttypes.h>

#include "tracer/base/text.h"
#include "tracer/catalog/outcomes.h"
#include "tracer/control/programs.h"
#include "tracer/events/overhead.h"
#include "tracer/events/slowdown.h"

static void explain_emptiness(const struct run *run)
{
	struct omissions *omissions = run->catalog->omissions;
	uint64_t count = run->stats.functions;

	if (!count && run->stats.skipped)
		omissions_add(omissions, "no call was seen: every selected function was skipped");
	else if (!count)
		omissions_add(omissions, "no call was seen: no function was found to trace%s",
			      selection_is_default(run->catalog->selection) ? ""
									    : " that -e selects");
	else if (run->calls.needs_focus)
		omissions_add(omissions,
			      "no call was seen: no traced function that -F names was called");
	else
		omissions_add(omissions,
			      "no call was seen: nothing called the %" PRIu64
			      " traced function%s%s",
			      count, text_plural(count),
			      run->has_program ? "" : " while ctrace was attached");
}

void finish_run(struct run *run)
{
	struct omissions *omissions = run->catalog->omissions;
	struct stats *stats = &run->stats;

	if (run->calls.too_deep)
		omissions_add(omissions, "calls more than %u deep are lost", STACK_MAX_DEPTH);
	if (run->prices.clock == CLOCK_BY_KERNEL)
		omissions_add(
			omissions,
			"each probe made a system call: the kernel does not trust the processor's counter");
	programs_report(run);
	FEATURES_CALL(run->features, report, run);
	slowdown_measure(run, stats);
	overhead_name_traps(run);
	outcomes_count(run->catalog, stats);
	stack_fill_stats(&run->calls, stats);
	/* A process that ran untraced has its own reason, and a heap profile need not have calls.
	 */
	if (!stats->calls && !stats->partial && run->options.timing != TIMING_ORDER &&
	    (!*run->options.programs || g_hash_table_size(run->programs.matched)))
		explain_emptiness(run);
	g_autoptr(GPtrArray) sentences = omissions_list(omissions);

	stats->omissions = sentences;
	run->calls.sink->finish(run->calls.sink, stats);
	stats->omissions = NULL;
}
