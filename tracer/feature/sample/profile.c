#include "tracer/feature/sample/profile.h"

#include "tracer/catalog/functions.h"

enum {
	MAX_JUMPS = 16
};

/* A node in a tree of stacks. */
struct stack_node {
	const struct stack_node *caller;
	const struct place *place;
	uint64_t count; /* of the samples that end here */
	uint64_t ns;
};

/* Turns a stack of places into one of functions. */
struct namer {
	struct catalog *catalog;
	struct address_space *space;
	GHashTable *places;
	GHashTable *arrivals;
	GArray *frames; /* struct sampled_frame */
	struct source_place source; /* of the last of them */
	bool is_last_hidden; /* the frame before the next one */
};

static guint hash_node(gconstpointer node)
{
	return places_hash_words(node, 2);
}

static gboolean are_nodes_equal(gconstpointer a, gconstpointer b)
{
	return !memcmp(a, b, offsetof(struct stack_node, count));
}

void profile_add(struct thread_profile *profile, const GPtrArray *frames, uint64_t ns)
{
	struct stack_node *node = NULL;

	if (!profile->stacks)
		profile->stacks = g_hash_table_new_full(hash_node, are_nodes_equal, g_free, NULL);
	for (guint i = frames->len; i-- > 0;) {
		struct stack_node wanted = { node, .place = frames->pdata[i] };

		profile->has_nameless |= wanted.place->space;
		node = g_hash_table_lookup(profile->stacks, &wanted);
		if (!node) {
			node = g_memdup2(&wanted, sizeof(wanted));
			g_hash_table_add(profile->stacks, node);
		}
	}
	if (node) {
		node->count++;
		node->ns += ns;
	}
}

/* An untraced caller in the runtime is left out, as it is in a trace. Any other is worth naming. */
static const struct function *name_caller(struct catalog *catalog, struct routine *routine)
{
	bool is_traced =
		routine && routine->outcome == OUTCOME_TRACED && routine->match.level != MATCH_NO;

	if (!routine || routine->runs_methods ||
	    (!is_traced && routine->module->role != ROLE_PROGRAM))
		return NULL;
	functions_of(catalog, routine);
	routine->function->is_untraced = !is_traced;
	return routine->function;
}

static void add_frame(struct namer *namer, const struct function *function,
		      const struct place *place)
{
	struct sampled_frame frame = { function, .has_hidden_caller = namer->is_last_hidden };
	struct debug *debug =
		place && (namer->catalog->needs.source_lines || namer->catalog->needs.inlined)
			? place->module->debug
			: NULL;
	g_autoptr(GArray) sources = debug ? debug_locate(debug, function->vaddr,
							 place->vaddr - place->is_return_address)
					  : NULL;

	namer->is_last_hidden = false;
	namer->source.line = 0;
	if (!sources)
		g_array_append_val(namer->frames, frame);
	for (guint i = sources ? sources->len : 0; i-- > 0; frame.has_hidden_caller = false) {
		const struct source_place *source = &g_array_index(sources, struct source_place, i);

		if (source->inlined)
			frame.function = functions_inlined(namer->catalog, place->module, source);
		if (namer->catalog->needs.source_lines)
			namer->source = *source;
		g_array_append_val(namer->frames, frame);
	}
}

/* The commonest way to `callee`, or if that is NULL, the commonest plain call. */
static const struct arrival *find_likeliest(const GArray *arrivals, const struct routine *callee)
{
	const struct arrival *best = NULL;

	for (guint i = 0; arrivals && i < arrivals->len; i++) {
		const struct arrival *arrival = &g_array_index(arrivals, struct arrival, i);

		if ((callee ? arrival->callee == callee && arrival->jumper != callee
			    : !arrival->jumper) &&
		    arrival->calls > (best ? best->calls : 0))
			best = arrival;
	}
	return best;
}

/*
 * A function that ends in a jump leaves no frame, so the counts are asked how this one was reached.
 * Fills `chain` from the frame's own function outwards, and returns its length.
 */
static unsigned find_chain(const struct namer *namer, const struct stack_node *node,
			   struct arrival chain[MAX_JUMPS])
{
	static const struct place nowhere;
	const struct place *returns_to = node->caller ? node->caller->place : &nowhere;
	const GArray *arrivals = g_hash_table_lookup(namer->arrivals, returns_to);
	struct routine *routine = node->place->routine;
	unsigned len = 0;

	while (routine && len < MAX_JUMPS) {
		const struct arrival *known = find_likeliest(arrivals, routine);

		chain[len] = known ? *known : (struct arrival){ returns_to, .callee = routine };
		/* The runtime also jumps into the middle of functions, which no probe counts. */
		if (!known && routine->module->role == ROLE_RUNTIME &&
		    (known = find_likeliest(arrivals, NULL)) &&
		    known->callee->module == routine->module)
			chain[len].jumper = known->callee;
		routine = chain[len++].jumper;
		for (unsigned i = 0; i < len; i++)
			routine = chain[i].callee == routine ? NULL : routine;
	}
	return len;
}

static void name_stack(struct namer *namer, const struct stack_node *node)
{
	struct arrival chain[MAX_JUMPS];

	if (node->caller)
		name_stack(namer, node->caller);
	const struct function *method =
		places_name(namer->places, namer->space, node->place)->method;

	/* What lies between two methods is only their runtime. */
	if (method) {
		namer->is_last_hidden = !namer->frames->len;
		return add_frame(namer, method, NULL);
	}
	unsigned len = find_chain(namer, node, chain);

	namer->is_last_hidden |= !len;
	while (len-- > 0) {
		const struct arrival *arrival = &chain[len];

		if (!call_counts_is_shown(arrival) || arrival->callee->runs_methods) {
			namer->is_last_hidden = true;
			continue;
		}
		const struct place *from = arrival->jumper ? NULL : arrival->returns_to;
		const struct function *caller =
			name_caller(namer->catalog, from ? from->routine : arrival->jumper);

		if (caller && caller->is_untraced)
			add_frame(namer, caller, from);
		namer->is_last_hidden |= !caller && !(from && from->is_generated);
		add_frame(namer, functions_of(namer->catalog, arrival->callee),
			  len ? NULL : node->place);
	}
}

static void pass_on_count(const struct namer *namer, struct task *task,
			  const struct arrival *arrival)
{
	const struct function *method =
		places_name(namer->places, namer->space, arrival->returns_to)->method;
	struct calls *calls = &namer->space->run->calls;

	if (!arrival->callee->runs_methods)
		stack_pass_count(
			calls, task,
			method && !arrival->jumper
				? method
				: name_caller(namer->catalog,
					      arrival->jumper ?: arrival->returns_to->routine),
			functions_of(namer->catalog, arrival->callee), arrival->calls);
	else if (method)
		stack_pass_count(calls, task, NULL, method, arrival->calls);
}

static void pass_on_counts(const struct namer *namer, struct task *task)
{
	GHashTableIter iter;
	gpointer arrivals;

	g_hash_table_iter_init(&iter, namer->arrivals);
	while (g_hash_table_iter_next(&iter, NULL, &arrivals)) {
		for (guint i = 0; i < ((GArray *)arrivals)->len; i++) {
			const struct arrival *arrival =
				&g_array_index((GArray *)arrivals, struct arrival, i);

			if (arrival->calls > 0 && call_counts_is_shown(arrival))
				pass_on_count(namer, task, arrival);
		}
	}
}

void profile_pass_on(struct thread_profile *profile, GHashTable *places,
		     struct address_space *space, struct task *task, struct profile_gaps *gaps)
{
	g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct sampled_frame));
	g_autoptr(GList) nodes = profile->stacks ? g_hash_table_get_keys(profile->stacks) : NULL;
	struct sink *sink = space->run->calls.sink;

	call_counts_resolve(&profile->counts, places);
	struct namer namer = { space->run->catalog, space, places, profile->counts.arrivals,
			       .frames = frames };

	pass_on_counts(&namer, task);
	for (const GList *at = nodes; at; at = at->next) {
		const struct stack_node *node = at->data;

		if (!node->count)
			continue;
		g_array_set_size(frames, 0);
		namer.is_last_hidden = true;
		name_stack(&namer, node);
		if (places_name(places, space, node->place)->space)
			gaps->nameless_ns += node->ns;
		if (frames->len > SAMPLE_MAX_DEPTH)
			g_array_remove_range(frames, 0, frames->len - SAMPLE_MAX_DEPTH);
		if (frames->len)
			sink->sample(sink, task,
				     &(struct sample){ (struct sampled_frame *)frames->data,
						       frames->len, namer.source.line,
						       namer.source.line ? namer.source.file : NULL,
						       node->count, node->ns });
		else
			gaps->unshown_ns += node->ns;
	}
	call_counts_clear(&profile->counts);
	g_clear_pointer(&profile->stacks, g_hash_table_unref);
}
