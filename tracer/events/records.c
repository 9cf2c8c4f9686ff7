#include "tracer/events/records.h"

#include <sys/syscall.h>

#include "tracer/catalog/functions.h"
#include "tracer/events/overhead.h"
#include "tracer/events/site_values.h"
#include "tracer/patch/position.h"
#include "tracer/target/proc/memory.h"
#include "tracer/trace/pair/burst.h"

_Static_assert(BURST_RATE_BITS == CLOCK_RATE_BITS, "a burst takes the clock's rate");

enum {
	COPIED_BYTES_A_NS = 8
};

enum entry_kind records_entry_kind(const struct loaded_modules *modules,
				   const struct routine *routine, uint64_t return_address)
{
	if (routine->match.level != MATCH_IF_IMPORTED)
		return ENTRY_SELECTED;
	const struct loaded_module *caller = loaded_modules_find(modules, return_address);

	return caller && caller->module->role != ROLE_PROGRAM ? ENTRY_RUNTIME_FROM_RUNTIME
							      : ENTRY_RUNTIME_FROM_PROGRAM;
}

/* Where a call pushes nothing, it can come at the stack pointer of a tail call. */
static bool is_frameless_call(const struct thread *thread, const struct event *event)
{
	const struct frame *top = stack_top(thread->stream.pairing.stack);
	struct loaded_module *loaded;

	if (insn_abi.entry_cfa_offset || !top || top->is_unwound_to ||
	    top->return_address == event->value ||
	    pairing_level(&thread->stream.pairing, event->sp) - top->sp >= sizeof(uint64_t))
		return false;
	const struct routine *caller = loaded_modules_find_routine(thread->space->injected->modules,
								   event->value - 1, &loaded);

	return caller && caller->function == top->call.function &&
	       code_frame_is_empty(caller->module->survey->code, event->value - 1 - loaded->bias);
}

const struct function *records_function(struct thread *thread, struct routine *routine,
					uint64_t return_address)
{
	if (!routine->runs_methods)
		return functions_of(thread->run->catalog, routine);
	return loaded_modules_find(thread->space->injected->modules, return_address)
		       ? NULL
		       : FEATURES_FIND(thread->run->features, find_method, thread->space,
				       return_address - 1);
}

static void enter(struct thread *thread, struct routine *routine, struct event *event)
{
	const struct loaded_modules *modules = thread->space->injected->modules;
	const struct routine *caller =
		thread->stream.pairing.arrived_at
			? loaded_modules_find_routine(modules, event->value - 1, NULL)
			: NULL;

	/* A hooked routine is probed whatever is selected. */
	if (routine->match.level == MATCH_NO)
		return;
	event->function = records_function(thread, routine, event->value);
	if (!event->function)
		return;
	enum entry_kind kind = records_entry_kind(modules, routine, event->value);

	if (is_frameless_call(thread, event))
		pairing_enter_frameless(&thread->stream.pairing, event, kind);
	else
		pairing_enter(&thread->stream.pairing, event, kind,
			      caller ? caller->function : NULL);
}

/* Go's scheduler has its stacks among those of the goroutines, and unwinds only through gogo. */
static bool is_go_runtime(const struct routine *routine)
{
	return routine->module->image->code.is_go && routine->symbols &&
	       g_str_has_prefix(((const struct symbol *)routine->symbols->data)->name, "runtime.");
}

static void land(struct thread *thread, const struct routine *routine, struct event *event)
{
	event->cannot_unwind = is_go_runtime(routine);
	/* It has left its signal handler, whose system calls need no longer be followed. */
	if (pairing_level(&thread->stream.pairing, event->value) > thread->stop.handler_level)
		thread->stop.handler_level = 0;
	pairing_land(&thread->stream.pairing, event);
}

static void recall_values(struct thread *thread, uint64_t sp)
{
	if (G_LIKELY(thread->stream.interrupted_values.sp != sp))
		return;
	thread->stream.values = thread->stream.interrupted_values;
	thread->stream.interrupted_values.sp = 0;
}

static void pair(struct thread *thread, struct routine *routine, enum site_kind kind, uint64_t sp,
		 uint64_t value, uint64_t ticks)
{
	struct event event = { routine->function, thread->stream.pairing.now_ns, sp,
			       .value = value };

	recall_values(thread, sp);
	pairing_settle(&thread->stream.pairing, HOW_RETURN);
	if (routine->is_hooked || thread->stream.site_watchers) {
		struct site_hit hit = { routine, kind, sp, value,
					ticks ?: thread->stream.values.ticks };

		FEATURES_CALL(thread->run->features, on_site, thread, &hit);
	}
	if (kind == SITE_ENTRY)
		enter(thread, routine, &event);
	else if (kind == SITE_RETURN)
		pairing_return(&thread->stream.pairing, &event);
	else if (kind == SITE_LAND)
		land(thread, routine, &event);
	else if (kind == SITE_SWITCH)
		pairing_switch(&thread->stream.pairing, &event);
	else if (!position_shows_exits(thread->space->injected, value, kind == SITE_IMPORT))
		pairing_lose_tail(&thread->stream.pairing, &event);
}

static void take_value(struct thread *thread, unsigned number, struct record record)
{
	struct recorded_values *values = &thread->stream.values;

	recall_values(thread, record.sp);
	values->present = (values->sp == record.sp ? values->present : 0) | 1U << number;
	values->words[number] = record.value;
	values->sp = record.sp;
	if (number < VALUE_OUT_POINTER)
		values->ticks = record.ticks;
	thread->stream.task.overhead_ns += thread->run->prices.value_ns;
}

static void take_other(struct thread *thread, struct record record, uint64_t ts_ns)
{
	if (record.site - VALUE_ID < VALUE_SOURCE_REGISTERS)
		take_value(thread, record.site - VALUE_ID, record);
	else if (record.site == (uint64_t)VALUE_ID + WORD_RECIPE)
		return;
	else if (record.site != RECORD_STALL)
		thread->run->stats.lost++;
	else if (!thread->stream.stall.since_ns)
		thread->stream.stall.since_ns = MAX(ts_ns, thread->stream.pairing.now_ns);
}

static void take_marker(struct thread *thread, const struct marker *marker, uint64_t sp)
{
	recall_values(thread, sp);
	FEATURES_WITH(feature, thread->run->features, on_marker)
		if (marker->meanings[feature->slot])
			feature->on_marker(feature, thread, marker, sp);
}

static void take_syscall(struct thread *thread, struct record record)
{
	const struct features *features = thread->run->features;
	uint32_t number = record.value;

	recall_values(thread, record.sp);
	pairing_settle(&thread->stream.pairing, HOW_RETURN);
	if (record.site != RECORD_RESULT)
		FEATURES_CALL(features, on_syscall, thread, number, record.sp);
	if (record.site == RECORD_RESULT)
		FEATURES_CALL(features, on_result, thread, (int64_t)record.value, record.sp);
	else if (record.site == RECORD_LONE_SYSCALL && number != SYS_exit &&
		 number != SYS_exit_group)
		FEATURES_CALL(features, on_result, thread, SYSCALL_NO_RESULT, record.sp);
}

/* The slow way, which can take any record. */
static void take_any(struct thread *thread, struct record record, uint64_t now_ticks, bool is_timed)
{
	const struct run *run = thread->run;
	const struct catalog *catalog = run->catalog;
	enum site_kind kind = site_kind_of(record.site);
	uint64_t number = site_number_of(record.site);
	bool is_site = kind < SITE_MARKER && number < catalog->routines->len;
	bool is_marker = kind == SITE_MARKER && number < catalog->markers->len;
	bool is_syscall = records_is_syscall(record);
	struct routine *routine = is_site ? catalog->routines->pdata[number] : NULL;
	struct pairing *pairing = &thread->stream.pairing;
	uint64_t ts_ns = is_timed ? clock_convert(&run->clock, MIN(record.ticks, now_ticks))
				  : pairing->now_ns;

	FEATURES_CALL(run->features, on_cost, thread, routine, run->prices.probe_ns);
	if (!is_site && !is_marker && !is_syscall) {
		take_other(thread, record, ts_ns);
		return;
	}
	pairing_close_abandoned(pairing);
	if (is_timed && thread->stream.stall.since_ns)
		overhead_end_stall(thread, ts_ns);
	if (is_timed) {
		pairing->now_ns = pairing_next_time(pairing->now_ns, ts_ns);
		thread->stream.task.overhead_ns += run->prices.probe_ns;
	}
	if (thread->stream.task.has_waits)
		FEATURES_CALL(run->features, on_time, thread, pairing->now_ns);
	thread->stream.site_sp = record.sp;
	if (is_syscall)
		take_syscall(thread, record);
	else if (is_marker)
		take_marker(thread, catalog->markers->pdata[number], record.sp);
	else
		pair(thread, routine, kind, record.sp, record.value, is_timed ? record.ticks : 0);
	thread->stream.copies.size = 0;
}

/* What the recorder would have done with the pointer through which a call stores its result. */
static bool follow_out_pointer(struct thread *thread, struct record *record)
{
	bool is_kept = record->site == (uint64_t)VALUE_ID + VALUE_OUT_POINTER;

	if (!is_kept && record->site != (uint64_t)VALUE_ID + VALUE_STORED)
		return true;
	if (thread->stream.ring)
		thread->stream.ring->header->out_pointer = is_kept ? record->value : 0;
	return !is_kept && memory_peek(thread->tid, thread->stream.out_pointer, &record->value,
				       sizeof(record->value));
}

uint64_t records_drop_flags(struct thread *thread, uint64_t id)
{
	struct ring *ring = thread->stream.ring;
	bool is_value = id >> ID_VALUE_BIT & 1;
	unsigned word = id & UINT8_MAX;

	if ((int64_t)id >= 0)
		return id;
	/* Its probes may have been cut short anywhere. An open gate and a stop lose nothing. */
	if (ring && id >> ID_GATED_BIT & 1 && !is_value &&
	    (id >> ID_OPENS_BIT & 1 || site_kind_of(id) >= SITE_LAND))
		ring->header->gate = GATE_STUCK;
	if (ring)
		ring->header->words[WORD_RECIPE] = 0;
	return is_value ? (uint64_t)VALUE_ID + word : id & ID_SITE_MASK;
}

void records_take_fired(struct thread *thread, struct record record, const struct regs *regs)
{
	const struct clock *clock = &thread->run->clock;

	if (FEATURES_ASK(thread->run->features, claim_record, thread, &record, regs))
		return;
	record.ticks = clock_ticks(clock);
	thread->stream.regs_at_site = regs;
	if (!thread->process->is_muted && follow_out_pointer(thread, &record))
		take_any(thread, record, record.ticks, true);
	thread->stream.regs_at_site = NULL;
	if (!thread->stream.stall.since_ns)
		thread->stream.stall.since_ns = clock_convert(clock, record.ticks);
}

static enum burst_way way_of(const struct routine *routine)
{
	if (routine->is_hooked)
		return BURST_SLOW;
	if (routine->match.level == MATCH_NO)
		return BURST_UNSHOWN;
	if (!routine->function)
		return BURST_SLOW;
	return routine->match.level == MATCH_IF_IMPORTED ? BURST_RUNTIME : BURST_SELECTED;
}

/* So that a burst can take the next record like this one. */
static void learn(const struct thread *thread, struct burst *burst, struct record record)
{
	const struct injected *injected = thread->space->injected;
	enum site_kind kind = site_kind_of(record.site);
	uint64_t number = site_number_of(record.site);

	if (number >= burst->routine_count || kind > SITE_IMPORT)
		return;
	const struct routine *routine = thread->run->catalog->routines->pdata[number];
	struct burst_routine *known =
		&g_array_index(thread->run->ways, struct burst_routine, number);

	if (known->way == BURST_SLOW) {
		known->function = routine->function;
		known->index = routine->function ? routine->function->index : 0;
		__atomic_store_n(&known->way, way_of(routine), __ATOMIC_RELEASE);
	}
	if (kind == SITE_ENTRY && known->way == BURST_RUNTIME)
		burst_learn(burst, record.value,
			    records_entry_kind(injected->modules, routine, record.value) ==
					    ENTRY_RUNTIME_FROM_PROGRAM
				    ? BURST_IN_PROGRAM
				    : BURST_IN_RUNTIME);
	else if (kind > SITE_RETURN && position_shows_exits(injected, record.value, false))
		burst_learn(burst, record.value, BURST_SHOWS_EXITS);
}

/* A thread comes to its signal stack only by a stop, so only the first record can show that. */
static bool can_burst(const struct thread *thread, struct record first)
{
	return first.site < (uint64_t)SITE_MAX_FUNCTIONS << SITE_KIND_BITS &&
	       site_kind_of(first.site) < SITE_MARKER &&
	       !pairing_is_on_signal_stack(&thread->stream.pairing, first.sp) &&
	       !thread->run->has_no_fast_drain && !thread->stream.stall.since_ns &&
	       !thread->stream.copies.size && !thread->run->catalog->needs.ordered_entries &&
	       !thread->stream.site_watchers && pairing_can_burst(&thread->stream.pairing);
}

/* False if it has left a record that it cannot take. */
static bool take_burst(struct ring *ring, struct burst *burst, uint64_t end)
{
	struct sink *sink = burst->calls->sink;
	const volatile struct ring_slot *first = burst->at = ring_tail_slot(ring);

	burst->end = first + ring_count_in_row(ring, end);
	burst->highs = ring->highs;
	if (sink->burst && burst_is_all_shown(burst))
		sink->burst(sink, burst);
	else
		burst_pair_plainly(burst);
	ring->tail += (burst->at - first) * SLOT_SIZE;
	ring->highs = burst->highs;
	return burst->at == burst->end;
}

uint64_t records_take(struct thread *thread, uint64_t part_end, uint64_t end, uint64_t last_ticks)
{
	struct run *run = thread->run;
	struct ring *ring = thread->stream.ring;
	bool is_timed = run->prices.clock != CLOCK_BY_NOTHING;

	g_array_set_size(run->ways, run->catalog->routines->len);
	struct burst burst = {
		.pairing = &thread->stream.pairing,
		.calls = &run->calls,
		.routines = (const struct burst_routine *)run->ways->data,
		.routine_count = run->ways->len,
		.probe_ns = is_timed ? run->prices.probe_ns : 0,
		.now_ticks = clock_ticks(&run->clock),
		.rate = is_timed ? run->clock.rate : 0,
	};

	burst.now_ns = clock_convert(&run->clock, burst.now_ticks);
	for (struct record record;
	     (int64_t)(part_end - ring->tail) > 0 && ring_peek(ring, part_end, &record);) {
		bool is_bursting = can_burst(thread, record);

		if (is_bursting &&
		    (take_burst(ring, &burst, part_end) || !ring_peek(ring, part_end, &record)))
			continue;
		if (record.site == RECORD_BYTES) {
			struct ring_bytes copy = ring_take_bytes(ring, end);

			copies_add(&thread->stream.copies, &copy);
			thread->stream.task.overhead_ns +=
				run->prices.copy_ns + copy.size / COPIED_BYTES_A_NS;
			continue;
		}
		if (records_need_order(run, record) && record.ticks > last_ticks)
			return record.ticks;
		ring->tail += SLOT_SIZE;
		take_any(thread, record, burst.now_ticks, is_timed);
		if (is_bursting)
			learn(thread, &burst, record);
	}
	return 0;
}
