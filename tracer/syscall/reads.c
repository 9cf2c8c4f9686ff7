#include "tracer/syscall/reads.h"

void reads_copy(GArray *recipe, const struct kind *kind, struct origin from, uint32_t max_string)
{
	if (kind->size == COPY_BY_STOP)
		recipe_stop(recipe);
	else
		recipe_copy(recipe, from, 0,
			    kind->size == COPY_STRING ? max_string + 1 : kind->size);
	if (kind->copy_more)
		kind->copy_more(recipe, from, max_string);
}

void reads_plan(GArray *recipe, struct recipes *recipes, const struct syscall_row *row,
		const uint8_t registers[SYSCALL_ARGS], uint32_t max_string, uint32_t end)
{
	for (unsigned i = 0; i < row->count && max_string; i++) {
		const struct syscall_parameter *parameter = &row->parameters[i];
		struct origin from = recipe_register(registers[i]);

		if (parameter->kind->size && parameter->is_input)
			reads_copy(recipe, parameter->kind, from, max_string);
		if (!parameter->kind->size || !parameter->is_output)
			continue;
		GArray *later = recipe_new();

		reads_copy(later, parameter->kind, recipe_word(WORD_KEPT), max_string);
		recipe_defer(recipe, from, recipes_add(recipes, later, end), end);
	}
}
