#include "tracer/state/address_space.h"

#include "tracer/target/proc/maps.h"

struct address_space *address_space_new(struct run *run, struct injected *injected)
{
	struct address_space *space = g_new0(struct address_space, 1);

	space->run = run;
	space->injected = injected;
	space->number = run->space_count++;
	space->threads = g_ptr_array_new();
	space->stub_frames = g_hash_table_new(NULL, NULL);
	space->phase = run->is_ending ? PHASE_LEAVING : PHASE_STARTING;
	space->watched_fd = WATCH_NO_FD;
	g_ptr_array_add(run->spaces, space);
	return space;
}

void address_space_free(struct address_space *space)
{
	FEATURES_CALL(space->run->features, on_space_end, space);
	feature_states_clear(&space->feature_states);
	g_ptr_array_remove_fast(space->run->spaces, space);
	if (space->attached_pid && !space->is_descendant && !address_space_is_leaving(space))
		g_array_append_val(space->run->ended, space->attached_pid);
	g_queue_remove(&space->run->approaches, space);
	preempted_free(space->approach.search);
	g_clear_pointer(&space->hold.maps, g_array_unref);
	injected_free(space->injected);
	g_ptr_array_unref(space->threads);
	g_hash_table_unref(space->stub_frames);
	g_free(space);
}

const GArray *address_space_maps(struct address_space *space, int tid)
{
	if (!space->hold.maps)
		space->hold.maps = maps_read(tid);
	return space->hold.maps;
}

void address_space_publish(struct address_space *space)
{
	struct injected *injected = space->injected;
	bool may_trap = space->run->catalog->probe_mode != PROBES_JUMP;

	injected->control = (struct control){
		.mode = !space->has_no_rings ? MODE_RING
			: may_trap	     ? MODE_TRAP
					     : MODE_OFF,
		.may_sleep = !space->is_filtered && !space->serves_own_faults,
		.clock = space->run->prices.clock,
		.may_trap = may_trap,
		.watched_fd = space->watched_fd,
		.ignores_names = space->renames >= MOST_WATCHED_RENAMES,
		.owner = injected->pool ? pool_tracer_alive(injected->pool) : 0,
	};
	if (space->has_traced)
		injected_publish(injected);
}
