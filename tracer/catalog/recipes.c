#include "tracer/catalog/recipes.h"

#include "disasm/decode/insn.h"

enum {
	MOST_OFFSET = 2048 - sizeof(uint64_t) /* every ring has room for a copy that long */
};

static void put(GArray *steps, unsigned kind, struct origin word, uint64_t size, int64_t number)
{
	struct recipe_step step = { kind, word.depth, word.offset, size, (int32_t)number };

	if (word.depth >= STEP_DEPTHS || word.offset > MOST_OFFSET || step.size != size ||
	    step.number != number)
		step = (struct recipe_step){ .kind = DO_STOP };
	g_array_append_val(steps, step);
}

static void put_jump(GArray *steps, uint32_t next)
{
	put(steps, DO_JUMP, recipe_word(0), next == RECIPE_END ? 0 : next, 0);
}

struct recipes *recipes_new(void)
{
	struct recipes recipes = { recipe_new(),
				   g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
							 (GDestroyNotify)g_bytes_unref, NULL) };

	recipe_stop(recipes.steps);
	put_jump(recipes.steps, RECIPE_END);
	recipe_stop(recipes.steps);
	put(recipes.steps, DO_RESUME, recipe_word(0), 0, 0);
	put_jump(recipes.steps, RECIPE_END);
	put(recipes.steps, DO_RESUME, recipe_word(0), 0, RECIPE_RESULT_LEVEL);
	put_jump(recipes.steps, RECIPE_END);
	return g_memdup2(&recipes, sizeof(recipes));
}

void recipes_free(struct recipes *recipes)
{
	if (!recipes)
		return;
	g_array_unref(recipes->steps);
	g_hash_table_unref(recipes->known);
	g_free(recipes);
}

static uint32_t share(struct recipes *recipes, GArray *steps)
{
	g_autoptr(GBytes) key = g_bytes_new(steps->data, (size_t)steps->len * STEP_BYTES);
	uint32_t at = GPOINTER_TO_UINT(g_hash_table_lookup(recipes->known, key));

	if (!at && (recipes->steps->len + steps->len) * STEP_BYTES <= RECIPES_MOST_BYTES) {
		at = recipes->steps->len * STEP_BYTES;
		g_array_append_vals(recipes->steps, steps->data, steps->len);
		g_hash_table_insert(recipes->known, g_steal_pointer(&key), GUINT_TO_POINTER(at));
	}
	g_array_unref(steps);
	return at ?: RECIPE_STOP;
}

uint32_t recipes_add(struct recipes *recipes, GArray *recipe, uint32_t next)
{
	const struct recipe_step *steps = (const struct recipe_step *)recipe->data;
	guint kept = 0;

	if (!recipe->len) {
		g_array_unref(recipe);
		return next;
	}
	if (recipe->len > RECIPE_MOST_STEPS) {
		while (kept < recipe->len && steps[kept].kind == DO_DEFER)
			kept++;
		recipe_stop(g_array_set_size(recipe, kept));
	}
	put_jump(recipe, next);
	return share(recipes, recipe);
}

uint32_t recipes_add_choice(struct recipes *recipes, struct origin word, const uint32_t *choices,
			    uint32_t count)
{
	GArray *steps = recipe_new();

	put(steps, DO_CHOOSE, word, count - 1, 0);
	for (uint32_t i = 0; i < count; i++)
		put_jump(steps, choices[i]);
	return share(recipes, steps);
}

GArray *recipe_new(void)
{
	return g_array_new(false, false, sizeof(struct recipe_step));
}

void recipe_copy(GArray *recipe, struct origin from, int64_t displacement, uint64_t size)
{
	put(recipe, DO_COPY, from, MAX(size, 1), displacement);
}

void recipe_copy_stack(GArray *recipe)
{
	put(recipe, DO_STACK, recipe_word(WORD_STACK_END), 0, 0);
}

void recipe_defer(GArray *recipe, struct origin word, uint32_t later, uint32_t end)
{
	put(recipe, DO_DEFER, word, later, end == RECIPE_RESULT ? RECIPE_RESULT_LEVEL : 0);
	struct recipe_step step = g_array_index(recipe, struct recipe_step, recipe->len - 1);

	/* It is then done even if a later step stops the thread. */
	if (!word.depth)
		g_array_prepend_vals(g_array_set_size(recipe, recipe->len - 1), &step, 1);
}

void recipe_stop(GArray *recipe)
{
	put(recipe, DO_STOP, recipe_word(0), 0, 0);
}

void recipe_stop_if(GArray *recipe, struct origin word, int32_t value)
{
	put(recipe, DO_SKIP, word, STEP_BYTES, value);
	put(recipe, DO_SKIP, recipe_word(WORD_ZERO), STEP_BYTES, 0);
	recipe_stop(recipe);
}

void recipe_stop_unless(GArray *recipe, struct origin word, int32_t value)
{
	put(recipe, DO_SKIP, word, STEP_BYTES, value);
	recipe_stop(recipe);
}

void recipe_leave_unless(GArray *recipe, struct origin word, int32_t value, uint32_t next)
{
	put(recipe, DO_SKIP, word, STEP_BYTES, value);
	put_jump(recipe, next);
}

struct origin recipe_register(uint64_t number)
{
	uint32_t bit = insn_register_bit(number);

	return bit ? recipe_word(__builtin_ctz(bit)) : (struct origin){ STEP_DEPTHS, 0 };
}
