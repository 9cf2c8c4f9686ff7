#include "tracer/feature/values/capture.h"

#include "tracer/feature/values/outputs.h"
#include "tracer/query/routes.h"

/* Its result then comes at another function's return. */
static bool may_jump_away(const struct routine *routine)
{
	const struct survey *survey = routine->module->survey;
	const struct range *range = module_range(routine);
	struct insn insn;

	for (uint64_t at = range->vaddr; at < range->end; at = insn_end(&insn))
		if (!code_decode(survey->code, at, &insn) || insn.kind == INSN_JUMP_INDIRECT ||
		    (insn_is_direct_jump(&insn) &&
		     insn.target - range->vaddr >= range->end - range->vaddr))
			return true;
	return false;
}

static void want_arguments(const struct known *known, struct recipes *recipes, struct wants *wants)
{
	const GArray *parameters =
		known->signature && known->shows_values ? known->signature->parameters : NULL;

	if (known->libc)
		libc_calls_want_arguments(known->libc, recipes, wants);
	for (guint i = 0; parameters && i < parameters->len; i++)
		value_recipes_add(wants, &g_array_index(parameters, struct parameter, i),
				  known->libc ? WORDING_RAW : WORDING_MEANT);
	if (parameters && !known->libc)
		outputs_want(known->signature, recipes, wants);
	routes_want(known->routes, ROOT_PARAMETER, wants);
}

static void want_result(const struct known *known, struct wants *wants)
{
	if (known->signature && known->shows_values)
		value_recipes_add(wants, &known->signature->result,
				  known->libc ? WORDING_RAW : WORDING_MEANT);
	routes_want(known->routes, ROOT_RESULT, wants);
	if (known->libc)
		libc_calls_want_result(known->libc, wants);
}

void capture_plan(const struct known *known, const struct routine *routine,
		  const struct feature_options *options, struct recipes *recipes, bool may_copy,
		  struct capture *capture)
{
	struct wants entry = { recipe_new(), 0, may_copy ? options->max_string : 0,
			       options->needs_raw_values };
	struct wants end = { recipe_new(), 0, entry.max_string, entry.needs_raw };
	const struct piece *room =
		known->signature && known->signature->result.piece_count &&
				known->signature->result.pieces->place == PLACE_ENTRY_REGISTER
			? known->signature->result.pieces
			: NULL;

	want_result(known, &end);
	uint32_t result = recipes_add(recipes, end.recipe, RECIPE_RETURN);

	entry.registers = room ? insn_register_bit(room->where) : 0;
	if (result != RECIPE_RETURN &&
	    (room || (!routine->module->image->code.is_go && may_jump_away(routine))))
		recipe_defer(entry.recipe,
			     room ? recipe_register(room->where) : recipe_word(WORD_ZERO), result,
			     RECIPE_RETURN);
	want_arguments(known, recipes, &entry);
	if (options->stacks && may_copy)
		recipe_copy_stack(entry.recipe);
	uint32_t recipe = recipes_add(recipes, entry.recipe, RECIPE_END);

	capture->at_entry |= entry.registers;
	capture->at_return |= end.registers;
	capture->entry_recipe = recipe == RECIPE_END ? 0 : recipe;
	if (result != RECIPE_RETURN && !room)
		capture->return_recipe = result;
}
