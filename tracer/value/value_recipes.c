#include "tracer/value/value_recipes.h"

#include "disasm/decode/insn.h"
#include "tracer/value/value_shapes.h"

enum {
	WORD = 8,
	MOST_VISITED = 2048,
};

/* It goes where a printer would, and past that where only the data could tell. */
struct walk {
	struct wants *wants;
	enum wording wording;
	unsigned hops;
	unsigned depth;
	unsigned *visited;
};

static void visit(struct walk walk, const struct type *type, struct held held, uint64_t at);

bool value_recipes_find_word(struct held held, uint64_t at, struct origin *word)
{
	*word = (struct origin){ held.origin.depth, held.origin.offset + at - held.start };
	return at >= held.start && at + WORD <= held.end;
}

static struct held copy(struct walk walk, struct origin from, uint64_t size)
{
	size = CLAMP(size, 1, VALUE_MAX_BYTES);
	recipe_copy(walk.wants->recipe, from, 0, size);
	return (struct held){ recipe_within(from, 0), 0, size };
}

static void copy_text(struct walk walk, struct held held, uint64_t at)
{
	struct origin word;

	if (value_recipes_find_word(held, at, &word))
		recipe_copy(walk.wants->recipe, word, 0, walk.wants->max_string + 1);
}

static void visit_items(struct walk walk, const struct type *item, uint64_t count, struct held held,
			uint64_t at)
{
	struct origin word;

	if ((item->kind <= TYPE_VOID && !item->shape) || walk.hops++ >= VALUE_MAX_HOPS ||
	    (walk.wording != WORDING_RAW && signature_has_shape(item, SHAPE_HANDLE)) ||
	    !value_recipes_find_word(held, at, &word))
		return;
	struct held items = copy(walk, word, count * item->size);

	for (uint64_t i = 0; i < count; i++)
		visit(walk, item, items, i * item->size);
}

/* The usual errors have strings first, and may wrap another. */
static void visit_interface(struct walk walk, struct held held, uint64_t at)
{
	static const uint8_t pointers[] = { 0, 2 * WORD, 5 * WORD };
	struct origin word;

	if (walk.hops >= VALUE_MAX_HOPS || !value_recipes_find_word(held, at, &word))
		return;
	struct held content = copy(walk, word, VALUE_INTERFACE_BYTES);

	for (size_t i = 0; i < G_N_ELEMENTS(pointers); i++)
		copy_text(walk, content, pointers[i]);
}

static void visit_members(struct walk walk, const struct type *type, struct held held, uint64_t at)
{
	walk.depth++;
	for (guint i = 0; type->kind == TYPE_STRUCT && i < MIN(type->members->len, VALUE_MAX_ITEMS);
	     i++) {
		const struct member *member = &g_array_index(type->members, struct member, i);

		visit(walk, member->type, held, at + member->offset / 8);
	}
}

static void visit_shape(struct walk walk, const struct type *type, struct held held, uint64_t at)
{
	const struct shape *shape = type->shape;
	uint64_t data = at + shape->data.offset / 8;
	struct origin count;

	if (shape->kind == SHAPE_PART) {
		visit(walk, shape->data.type, held, data);
	} else if (shape->kind == SHAPE_TUPLE) {
		visit_members(walk, type, held, at);
	} else if (shape->kind == SHAPE_TEXT) {
		copy_text(walk, held, data);
	} else if (shape->kind == SHAPE_SEQUENCE || shape->kind == SHAPE_POINTER) {
		const struct type *item = signature_pointee(shape->data.type);

		walk.depth += shape->kind == SHAPE_SEQUENCE;
		visit_items(walk, item,
			    shape->kind == SHAPE_POINTER ? 1 : value_shapes_most_items(item), held,
			    data);
	} else if (shape->kind == SHAPE_INTERFACE) {
		visit_interface(walk, held, data);
	} else if (shape->kind == SHAPE_CHOICE) {
		for (guint i = 0; i < shape->choices->len; i++) {
			struct member content =
				g_array_index(shape->choices, struct choice, i).content;

			if (content.type)
				visit(walk, content.type, held, at + content.offset / 8);
		}
	} else if (shape->kind != SHAPE_HANDLE && walk.hops < VALUE_MAX_HOPS &&
		   value_recipes_find_word(held, at + shape->length.offset / 8, &count)) {
		/* Only the nodes can tell where the next is. */
		recipe_stop_unless(walk.wants->recipe, count, 0);
	}
}

static void visit(struct walk walk, const struct type *type, struct held held, uint64_t at)
{
	if (at >= held.end || at + MAX(type->size, 1) <= held.start ||
	    walk.depth > VALUE_MAX_NESTING || walk.wants->recipe->len > RECIPE_MOST_STEPS)
		return;
	if (++*walk.visited > MOST_VISITED) {
		if (*walk.visited == MOST_VISITED + 1)
			recipe_stop(walk.wants->recipe);
	} else if (value_shapes_apply(type, walk.wording)) {
		visit_shape(walk, type, held, at);
	} else if (type->kind == TYPE_STRUCT) {
		visit_members(walk, type, held, at);
	} else if (type->kind == TYPE_ARRAY && type->target->kind >= TYPE_POINTER) {
		walk.depth++;
		for (uint64_t i = 0; type->target->size &&
				     i < MIN(type->size / type->target->size, VALUE_MAX_ELEMENTS);
		     i++)
			visit(walk, type->target, held, at + i * type->target->size);
	} else if (signature_is_pointer(type) &&
		   value_tokens_follows(type, walk.wording, !walk.depth && !walk.hops)) {
		if (type->kind == TYPE_POINTER && type->target && type->target->is_character)
			copy_text(walk, held, at);
		else
			visit_items(walk, signature_pointee(type), 1, held, at);
	}
}

/* Whether `recipe` has all of `part` in order, from its step `first` on. */
static bool has_steps(const GArray *recipe, guint first, const GArray *part)
{
	guint at = first;

	for (guint i = 0; i < part->len; i++, at++) {
		while (at < recipe->len &&
		       memcmp(recipe->data + (size_t)at * STEP_BYTES,
			      part->data + (size_t)i * STEP_BYTES, STEP_BYTES) != 0)
			at++;
		if (at >= recipe->len)
			return false;
	}
	return true;
}

void value_recipes_add_held(struct wants *wants, const struct type *type, struct held held,
			    uint64_t at, enum wording wording, unsigned hops)
{
	g_autoptr(GArray) steps = recipe_new();
	struct wants raw = { steps, .max_string = wants->max_string };
	guint first = wants->recipe->len;

	if (!wants->max_string)
		return;
	visit((struct walk){ wants, wording, hops, .visited = &(unsigned){ 0 } }, type, held, at);
	if (wants->needs_raw)
		visit((struct walk){ &raw, WORDING_RAW, hops, .visited = &(unsigned){ 0 } }, type,
		      held, at);
	if (!has_steps(wants->recipe, first, steps))
		g_array_append_vals(wants->recipe, steps->data, steps->len);
}

struct held value_recipes_hold(struct wants *wants, const struct piece *piece)
{
	uint32_t bit = piece->place == PLACE_REGISTER ? insn_register_bit(piece->where) : 0;
	uint64_t size = MIN(piece->size, VALUE_MAX_BYTES);

	wants->registers |= bit;
	if (!wants->max_string || piece->place == PLACE_CONSTANT)
		return (struct held){ 0 };
	if (piece->place == PLACE_ENTRY_REGISTER)
		return (struct held){ recipe_word(WORD_KEPT), 0, WORD };
	if (piece->place == PLACE_STACK) {
		recipe_copy(wants->recipe, recipe_word(WORD_SP), (int64_t)piece->where, size);
		return (struct held){ recipe_within(recipe_word(WORD_SP), 0), piece->offset,
				      piece->offset + size };
	}
	if (bit && piece->size <= WORD)
		return (struct held){ recipe_register(piece->where), piece->offset,
				      piece->offset + size };
	recipe_stop(wants->recipe);
	return (struct held){ 0 };
}

void value_recipes_add(struct wants *wants, const struct parameter *parameter, enum wording wording)
{
	uint64_t size = CLAMP(parameter->type->size, 1, VALUE_MAX_BYTES);
	struct origin word;

	for (unsigned i = 0; i < parameter->piece_count; i++) {
		struct held held = value_recipes_hold(wants, &parameter->pieces[i]);

		if (!parameter->is_indirect) {
			value_recipes_add_held(wants, parameter->type, held, 0, wording, 0);
		} else if (value_recipes_find_word(held, 0, &word)) {
			recipe_copy(wants->recipe, word, parameter->displacement, size);
			value_recipes_add_held(wants, parameter->type,
					       (struct held){ recipe_within(word, 0), 0, size }, 0,
					       wording, 1);
		}
	}
}
