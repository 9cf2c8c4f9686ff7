#include "tracer/feature/values/outputs.h"

#include <xxhash.h>

#include "tracer/trace/detail.h"

enum {
	WORD = 8,
	MOST_WORDS = 3, /* Go's slices have that many */
};

struct output {
	const struct parameter *parameter;
	uint64_t words[MOST_WORDS];
	uint64_t hash; /* of its target's tokens */
};

/* A slice counts as a pointer. */
static bool may_change(const struct signature *signature, guint index)
{
	const struct parameter *parameter =
		&g_array_index(signature->parameters, struct parameter, index);
	const struct type *type = parameter->type;

	if (parameter->is_indirect)
		return signature->passes_references && type->kind != TYPE_UNKNOWN;
	if (signature->is_destructor && !index)
		return false;
	if (signature_has_shape(type, SHAPE_SEQUENCE))
		return type->size <= (size_t)MOST_WORDS * WORD && !type->shape->data.offset &&
		       !type->shape->data.type->is_to_constant &&
		       !g_str_has_prefix(type->name, "&[");
	if (!signature_is_pointer(type) || type->is_to_constant)
		return false;
	const struct type *target = signature_pointee(type);

	return (target->kind > TYPE_VOID || target->shape) &&
	       !signature_has_shape(target, SHAPE_HANDLE);
}

/* The same value, with its words in place of its registers. */
static struct parameter freeze(const struct parameter *parameter, enum place place,
			       const uint64_t *words)
{
	struct parameter frozen = { .type = parameter->type,
				    .is_indirect = parameter->is_indirect };
	uint64_t count = parameter->is_indirect || place != PLACE_CONSTANT
				 ? 1
				 : parameter->type->size / WORD;

	for (uint64_t i = 0; i < count; i++)
		frozen.pieces[frozen.piece_count++] =
			(struct piece){ place, words[i], i * WORD, .size = WORD };
	return frozen;
}

void outputs_want(const struct signature *signature, struct recipes *recipes, struct wants *wants)
{
	for (guint i = 0; i < signature->parameters->len && wants->max_string; i++) {
		const struct parameter *parameter =
			&g_array_index(signature->parameters, struct parameter, i);
		struct origin word;

		if (!parameter->piece_count || !may_change(signature, i) ||
		    !value_recipes_find_word(value_recipes_hold(wants, parameter->pieces), 0,
					     &word))
			continue;
		struct wants later = { recipe_new(), .max_string = wants->max_string };
		struct parameter kept = freeze(parameter, PLACE_ENTRY_REGISTER, &(uint64_t){ 0 });

		value_recipes_add(&later, &kept, WORDING_TARGET);
		recipe_defer(wants->recipe, word, recipes_add(recipes, later.recipe, RECIPE_RETURN),
			     RECIPE_RETURN);
		/* Any other target is copied as the argument's value. */
		if (signature_is_pointer(parameter->type) && !parameter->is_indirect &&
		    !value_tokens_follows(parameter->type, WORDING_MEANT, true))
			value_recipes_add(wants, parameter, WORDING_TARGET);
	}
}

/* False if its target could not be read. */
static bool put_target(GString *detail, const struct output *output,
		       const struct value_source *source)
{
	struct parameter frozen = freeze(output->parameter, PLACE_CONSTANT, output->words);
	size_t start = detail->len;
	uint8_t byte;

	if (!value_source_peek(source, *output->words, &byte, 1))
		return false;
	value_tokens_put(detail, source, &frozen, WORDING_TARGET);
	return detail->str[start] != TOKEN_UNAVAILABLE;
}

GArray *outputs_note(const struct signature *signature, const struct value_source *source,
		     GString *scrap)
{
	GArray *noted = NULL;
	struct bytes bytes;

	for (guint i = 0; i < signature->parameters->len; i++) {
		struct output output = { .parameter = &g_array_index(signature->parameters,
								     struct parameter, i) };

		if (!may_change(signature, i) ||
		    !value_bytes_of_pieces(&bytes, source, output.parameter))
			continue;
		for (size_t j = 0; j < MOST_WORDS; j++)
			value_bytes_take(&bytes, j * WORD, &output.words[j], WORD);
		if (!put_target(g_string_truncate(scrap, 0), &output, source))
			continue;
		output.hash = XXH3_64bits(scrap->str, scrap->len);
		noted = noted ?: g_array_new(false, false, sizeof(output));
		g_array_append_val(noted, output);
	}
	return noted;
}

void outputs_put(GString *detail, const GArray *noted, const struct value_source *source)
{
	size_t start = detail->len;

	detail_put(detail, TOKEN_KEY, "outputs");
	detail_put(detail, TOKEN_RECORD, "");
	size_t first = detail->len;

	for (guint i = 0; i < noted->len; i++) {
		const struct output *output = &g_array_index(noted, struct output, i);
		size_t before = detail->len;

		detail_put(detail, TOKEN_KEY, output->parameter->name);
		size_t at = detail->len;

		if (!put_target(detail, output, source))
			detail_put(g_string_truncate(detail, at), TOKEN_UNAVAILABLE, "");
		else if (XXH3_64bits(detail->str + at, detail->len - at) == output->hash)
			g_string_truncate(detail, before);
	}
	if (detail->len == first)
		g_string_truncate(detail, start);
	else
		detail_put(detail, TOKEN_END, "");
}
