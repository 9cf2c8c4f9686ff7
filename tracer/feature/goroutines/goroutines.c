/*
 * Knows which goroutine each thread of a Go program is running, and which one started it. Their
 * stacks move and are used again, so each one's open calls are kept by its struct g.
 */
#include "tracer/events/site_values.h"
#include "tracer/feature/options.h"
#include "tracer/image/convention.h"
#include "tracer/target/proc/memory.h"

enum {
	STATUS_AT = 144, /* in the runtime's struct g, or a word later. The id follows it. */
	SCAN_BIT = 0x1000,
	MOST_STATUS = 15,
};

enum role_in_go {
	GO_NONE,
	GO_CREATE, /* returns a new goroutine */
	GO_RESUME, /* switches to the stack of one */
	GO_PARK, /* and back to the thread's own */
	GO_CHECK, /* the same, from the start of a function, which then starts again */
	GO_RECOVER, /* will resume one in an outer call, after a panic */
	GO_EXIT,
};

struct goroutines {
	struct feature feature;
	struct catalog *catalog;
	uint32_t recipe;
	uint32_t slot_count;
};

struct go_space {
	GHashTable *known; /* the address of a struct g, which is used again, to what is known */
};

struct known_goroutine {
	struct goroutine goroutine;
	uint64_t return_address; /* of the call that parked it */
	bool is_exiting; /* and was held up at the start of that */
};

struct go_thread {
	uint64_t running; /* these two are the addresses of a struct g, or 0 */
	uint64_t next;
	uint64_t parking_sp;
	bool is_exiting;
	bool is_recovering;
};

static enum role_in_go role_of(const struct routine *routine)
{
	static const struct {
		const char *name;
		enum role_in_go role;
	} all[] = { { "runtime.newproc1", GO_CREATE },
		    { "runtime.recovery", GO_RECOVER },
		    { "gogo", GO_RESUME },
		    { "runtime.mcall", GO_PARK },
		    { "runtime.morestack", GO_CHECK },
		    { "runtime.morestack.abi0", GO_CHECK },
		    { "runtime.goexit1", GO_EXIT } };

	for (const GSList *at = routine->symbols; at && routine->module->image->code.is_go;
	     at = at->next)
		for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
			if (g_str_equal(((const struct symbol *)at->data)->name, all[i].name))
				return all[i].role;
	return GO_NONE;
}

static void on_module(struct feature *feature, struct module *module)
{
	for (uint32_t i = 0; i < module->count && module->image->code.is_go; i++) {
		struct routine *routine = &module->routines[i];
		enum role_in_go role = role_of(routine);

		if (role)
			routine->is_hooked = routine->is_incidental = true;
		/* The struct g that it gives out may only just have ended, on another thread. */
		routine->is_ordered = role == GO_CREATE;
	}
	((struct goroutines *)feature)->catalog->needs.own_tids |= module->image->code.is_go;
}

static void adjust_plan(struct feature *feature, struct routine *routine,
			struct plan_request *request)
{
	enum role_in_go role =
		routine->is_hooked && request->coverage == COVER_CALLS ? role_of(routine) : GO_NONE;

	if (role == GO_RESUME)
		request->capture.at_entry |= insn_register_bit(convention.go_resumed);
	if (role != GO_CREATE)
		return;
	request->capture.at_return |= insn_register_bit(convention.go_integers[0]);
	request->capture.return_recipe = ((struct goroutines *)feature)->recipe;
}

/* Some versions have one more word before the status. That is a pointer, and so is not small. */
static uint64_t find_id(const uint64_t words[3])
{
	for (int i = 0; i < 2; i++)
		if ((uint32_t)(words[i] & ~(uint64_t)SCAN_BIT) - 1 < MOST_STATUS &&
		    words[i] >> 32 <= 1)
			return words[i + 1];
	return 0;
}

static struct known_goroutine *find(struct goroutines *goroutines, struct thread *thread,
				    uint64_t addr)
{
	struct go_space *space =
		FEATURE_STATE(&goroutines->feature, thread->space, struct go_space);

	space->known = space->known ?: g_hash_table_new_full(NULL, NULL, NULL, g_free);
	struct known_goroutine *known = g_hash_table_lookup(space->known, GSIZE_TO_POINTER(addr));

	if (known || !addr || goroutines->slot_count == STACK_MAX_SLOTS - 1)
		return known;
	known = g_new0(struct known_goroutine, 1);
	known->goroutine.slot = ++goroutines->slot_count;
	g_hash_table_insert(space->known, GSIZE_TO_POINTER(addr), known);
	return known;
}

static void create(struct goroutines *goroutines, struct thread *thread, struct value_source source)
{
	const struct goroutine *parent = &thread->stream.task.goroutine;
	uint64_t addr = 0, words[3] = { 0 };

	value_source_word(&source, convention.go_integers[0], &addr);
	struct known_goroutine *known = find(goroutines, thread, addr);

	if (!known)
		return;
	source.max_string = 1;
	value_source_peek(&source, addr + STATUS_AT, words, sizeof(words));
	known->goroutine.id = find_id(words);
	known->goroutine.parent = parent->id;
	stack_pass_spawn(&thread->run->calls, parent->slot, known->goroutine.slot);
}

/* Switches are taken in order over all threads, so by now its creation has been seen, if ever. */
static void resume(struct goroutines *goroutines, struct thread *thread, struct go_thread *state,
		   uint64_t sp)
{
	struct known_goroutine *known = find(goroutines, thread, state->next);
	uint64_t words[3];

	if (known && !known->goroutine.id &&
	    memory_read(thread->space->injected->memory, state->next + STATUS_AT, words,
			sizeof(words)))
		known->goroutine.id = find_id(words);
	if (known)
		pairing_unpark(&thread->stream.pairing, state->next,
			       &(struct event){
				       .sp = sp,
				       .value = state->is_recovering ? 0 : known->return_address });
	if (known && known->goroutine.id && !known->is_exiting)
		thread->stream.task.goroutine = known->goroutine;
	*state = (struct go_thread){ .running = known ? state->next : 0,
				     .is_exiting = known && known->is_exiting };
	if (known)
		known->is_exiting = false;
}

static void park(struct thread *thread, struct go_thread *state)
{
	if (state->running && state->parking_sp)
		pairing_park(&thread->stream.pairing, state->is_exiting ? 0 : state->running,
			     state->parking_sp + insn_abi.entry_cfa_offset);
	thread->stream.task.goroutine = (struct goroutine){ 0 };
	*state = (struct go_thread){ 0 };
}

static void on_site(struct feature *feature, struct thread *thread, const struct site_hit *hit)
{
	struct goroutines *goroutines = (struct goroutines *)feature;
	enum role_in_go role = hit->routine->is_incidental ? role_of(hit->routine) : GO_NONE;

	if (!role)
		return;
	struct go_thread *state = FEATURE_STATE(feature, thread, struct go_thread);
	struct value_source source =
		site_values_of(thread, pairing_level(&thread->stream.pairing, hit->sp));
	bool parks = role == GO_PARK || role == GO_CHECK;

	if (role == GO_CREATE && hit->kind == SITE_RETURN)
		create(goroutines, thread, source);
	else if (role == GO_RESUME && hit->kind >= SITE_LAND)
		resume(goroutines, thread, state, hit->value);
	else if (parks && hit->kind >= SITE_LAND)
		park(thread, state);
	if (hit->kind != SITE_ENTRY)
		return;
	if (role == GO_RESUME)
		value_source_word(&source, convention.go_resumed, &state->next);
	struct known_goroutine *known = parks ? find(goroutines, thread, state->running) : NULL;

	if (known) {
		known->return_address = hit->value;
		known->is_exiting = state->is_exiting && role == GO_CHECK;
		state->parking_sp = hit->sp;
	}
	state->is_recovering |= role == GO_RECOVER;
	state->is_exiting |= role == GO_EXIT;
	if (role == GO_EXIT)
		thread->stream.task.goroutine = (struct goroutine){ 0 };
}

/* A thread that has run another program starts afresh. */
static void on_modules_changed(struct feature *feature, struct thread *thread)
{
	if (FEATURE_STATE(feature, thread->space, struct go_space)->known)
		return;
	*FEATURE_STATE(feature, thread, struct go_thread) = (struct go_thread){ 0 };
	thread->stream.task.goroutine = (struct goroutine){ 0 };
}

static void on_space_end(struct feature *feature, struct address_space *space)
{
	g_clear_pointer(&FEATURE_STATE(feature, space, struct go_space)->known, g_hash_table_unref);
}

static void free_goroutines(struct feature *feature)
{
	g_free(feature);
}

feature_adder goroutines_feature_add;

bool goroutines_feature_add(struct catalog *catalog, const struct feature_options *options,
			    GError **error G_GNUC_UNUSED)
{
	if (options->sample_hz)
		return true;
	GArray *recipe = recipe_new();

	recipe_copy(recipe, recipe_register(convention.go_integers[0]), STATUS_AT,
		    3 * sizeof(uint64_t));
	struct goroutines goroutines = {
		.feature = { .free = free_goroutines,
			     .on_module = on_module,
			     .adjust_plan = adjust_plan,
			     .on_site = on_site,
			     .on_modules_changed = on_modules_changed,
			     .on_space_end = on_space_end },
		.catalog = catalog,
		.recipe = recipes_add(catalog->recipes, recipe, RECIPE_END),
	};

	features_add(&catalog->features, g_memdup2(&goroutines, sizeof(goroutines)));
	return true;
}
