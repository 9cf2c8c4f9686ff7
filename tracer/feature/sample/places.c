#include "tracer/feature/sample/places.h"

#include "tracer/image/bare_frames.h"
#include "tracer/stack/stack_walk.h"

static guint hash_place(gconstpointer place)
{
	return places_hash_words(place, 3);
}

static gboolean are_places_equal(gconstpointer left, gconstpointer right)
{
	const struct place *a = left, *b = right;

	return a->module == b->module && a->vaddr == b->vaddr && a->method == b->method &&
	       a->space == b->space && a->is_generated == b->is_generated &&
	       a->is_return_address == b->is_return_address;
}

static void free_place(void *place)
{
	g_free(((struct place *)place)->rule);
	g_free(place);
}

GHashTable *places_new(void)
{
	return g_hash_table_new_full(hash_place, are_places_equal, free_place, NULL);
}

struct place *places_in_module(GHashTable *places, struct module *module, uint64_t vaddr,
			       bool is_return_address)
{
	struct place wanted = { module, vaddr, .is_return_address = is_return_address };
	struct place *place = g_hash_table_lookup(places, &wanted);

	if (place)
		return place;
	wanted.routine = module_find(module, vaddr - is_return_address);
	place = g_memdup2(&wanted, sizeof(wanted));
	g_hash_table_add(places, place);
	return place;
}

static struct place *keep(GHashTable *places, struct place wanted, const struct frame_rule *rule)
{
	struct place *place = g_hash_table_lookup(places, &wanted);

	if (place)
		return place;
	wanted.rule = g_memdup2(rule, sizeof(*rule));
	place = g_memdup2(&wanted, sizeof(wanted));
	g_hash_table_add(places, place);
	return place;
}

/* Methods that are not selected share a place for each rule. */
static struct place *find_named(GHashTable *places, struct address_space *space, uint64_t pc)
{
	const struct frame_rule *rule = FEATURES_FIND(space->run->features, find_code, space, pc);

	if (!rule)
		return NULL;
	return keep(places,
		    (struct place){
			    .vaddr = (uintptr_t)rule,
			    .is_generated = true,
			    .method = FEATURES_FIND(space->run->features, find_method, space, pc) },
		    rule);
}

struct place *places_find(GHashTable *places, struct address_space *space, uint64_t addr,
			  bool is_return_address)
{
	uint64_t pc = addr - is_return_address;
	const struct loaded_module *loaded = loaded_modules_find(space->injected->modules, pc);
	struct place nameless = { .vaddr = pc, .space = space->number + 1, .is_generated = true };

	if (loaded)
		return places_in_module(places, loaded->module, addr - loaded->bias,
					is_return_address);
	return find_named(places, space, pc) ?: keep(places, nameless, &bare_frames_chain);
}

const struct place *places_name(GHashTable *places, struct address_space *space,
				const struct place *place)
{
	return (place->space ? find_named(places, space, place->vaddr) : NULL) ?: place;
}

const struct frame_rule *places_rule(struct place *place)
{
	if (!place->rule) {
		place->rule = g_new(struct frame_rule, 1);
		*place->rule =
			stack_walk_rule(place->module, place->vaddr, place->is_return_address);
	}
	return place->rule;
}
