#include "tracer/state/run.h"

#include <sys/syscall.h>

#include "disasm/shared.h"
#include "tracer/ring/calibrate.h"
#include "tracer/target/proc/privilege.h"
#include "tracer/trace/pair/burst.h"

unsigned run_watches(void)
{
	return privilege_can_trace_anything() ? 0 : WATCH_EXEC;
}

static uint32_t choose_probe_clock(const struct clock *clock, enum timing timing)
{
	/* With no clock, a register's record still reads the counter, if there is one. */
	if (timing == TIMING_NONE || (timing == TIMING_ORDER && clock->has_counter))
		return CLOCK_BY_NOTHING;
	return clock->has_counter ? CLOCK_BY_COUNTER : CLOCK_BY_KERNEL;
}

struct run *run_new(struct catalog *catalog, const struct run_options *options)
{
	struct run *run = g_new0(struct run, 1);

	run->options = *options;
	run->catalog = catalog;
	run->features = &catalog->features;
	run->calls = options->calls;
	run->threads = g_hash_table_new(NULL, NULL);
	run->unclaimed = g_hash_table_new(NULL, NULL);
	run->spaces = g_ptr_array_new();
	run->active = g_ptr_array_new();
	run->ways = g_array_new(false, true, sizeof(struct burst_routine));
	run->ended = g_array_new(false, false, sizeof(int));
	run->programs =
		(struct programs){ g_hash_table_new(NULL, NULL),
				   g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
				   g_ptr_array_new_with_free_func(g_free) };
	run->is_privileged = privilege_can_trace_anything();
	own_filter_learn(&run->own_filter);
	clock_start(&run->clock);
	run->prices.clock = choose_probe_clock(&run->clock, options->timing);
	run->prices.probe_ns = calibrate_probe_ns(run->prices.clock);
	if (catalog->needs.register_values)
		run->prices.value_ns = calibrate_probe_ns(CLOCK_BY_NOTHING);
	if (catalog->needs.copies &&
	    own_filter_allows(&run->own_filter, SYS_process_vm_readv, NULL))
		run->prices.copy_ns = calibrate_copy_ns();
	run->prices.traps = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	tracer_alive_start(&run->tracer_alive);
	FEATURES_WITH(feature, run->features, on_cost)
		run->has_no_fast_drain = true;
	run->has_no_fast_drain |= catalog->needs.waits;
	run->epoch_ns = g_get_real_time() * 1000 - clock_now(&run->clock);
	FEATURES_WITH(feature, run->features, wrap_sink)
		run->calls.sink = feature->wrap_sink(feature, run->calls.sink);
	FEATURES_CALL(run->features, start, run);
	return run;
}

void run_free(struct run *run)
{
	if (!run)
		return;
	stack_clear_calls(&run->calls);
	tracer_alive_stop();
	background_finish(&run->cost.warm_up);
	sampler_free(run->sampler);
	g_hash_table_unref(run->prices.traps);
	g_hash_table_unref(run->threads);
	g_hash_table_unref(run->unclaimed);
	g_ptr_array_unref(run->spaces);
	g_ptr_array_unref(run->active);
	g_array_unref(run->ways);
	g_array_unref(run->ended);
	g_hash_table_unref(run->programs.matched);
	g_hash_table_unref(run->programs.harmless);
	g_ptr_array_unref(run->programs.seen);
	g_free(run);
}

void run_note_start(struct run *run)
{
	if (!run->has_traced)
		run->options.on_started(run->options.context);
	run->has_traced = true;
}

void run_note_pause(struct run *run, uint64_t since_ns)
{
	run->stats.pause_ns = MAX(run->stats.pause_ns, clock_now(&run->clock) - since_ns);
}
