#include "tracer/image/languages.h"

#include "tracer/image/convention.h"

enum {
	WORD = 8,
	MOST_VISITED = 256,
};

/* The numbers and pointers that a value is made of. `where` is set for a float. */
struct scalars {
	struct piece all[PARAMETER_MAX_PIECES];
	unsigned count;
	unsigned visited;
	bool is_in_memory; /* by the language's rules */
	bool is_unsure;
};

static void add_scalar(struct scalars *scalars, uint64_t offset, uint64_t size, bool is_float)
{
	if (scalars->count == PARAMETER_MAX_PIECES)
		scalars->is_in_memory = scalars->is_unsure = true;
	else
		scalars->all[scalars->count++] =
			(struct piece){ PLACE_REGISTER, is_float, offset, .size = size };
}

static void add_choice(struct scalars *scalars, const struct type *type, uint64_t offset);

static void flatten(struct scalars *scalars, const struct type *type, uint64_t offset, bool is_go)
{
	if (type->kind == TYPE_UNKNOWN || type->kind == TYPE_UNION || type->kind == TYPE_VECTOR ||
	    scalars->visited++ > MOST_VISITED) {
		scalars->is_unsure = true;
	} else if (!type->size) {
		return;
	} else if (signature_has_shape(type, SHAPE_CHOICE)) {
		add_choice(scalars, type, offset);
	} else if (type->kind == TYPE_ARRAY && is_go && type->size == type->target->size) {
		flatten(scalars, type->target, offset, is_go);
	} else if (type->kind == TYPE_ARRAY) {
		scalars->is_in_memory = true;
	} else if (type->kind == TYPE_STRUCT) {
		for (guint i = 0; i < type->members->len; i++) {
			const struct member *member =
				&g_array_index(type->members, struct member, i);

			flatten(scalars, member->type, offset + member->offset / 8, is_go);
		}
	} else {
		scalars->is_unsure |= type->size > WORD;
		add_scalar(scalars, offset, type->size, type->kind == TYPE_FLOAT);
	}
}

static bool is_same(const struct piece *a, const struct piece *b)
{
	return a->offset == b->offset && a->size == b->size && a->where == b->where;
}

/* A Rust enum is its tag, which may lie in a field, and what its variants have in one place. */
static void add_choice(struct scalars *scalars, const struct type *type, uint64_t offset)
{
	const struct shape *shape = type->shape;
	struct piece tag = { .offset = offset + shape->data.offset / 8,
			     .size = shape->data.type ? shape->data.type->size : 0 };
	struct piece payload = { 0 };
	unsigned with_data = 0;
	bool has_niche = false;

	for (guint i = 0; i < shape->choices->len; i++) {
		const struct choice *choice = &g_array_index(shape->choices, struct choice, i);
		struct scalars inner = { .visited = scalars->visited };

		if (choice->content.type)
			flatten(&inner, choice->content.type, offset + choice->content.offset / 8,
				false);
		scalars->visited = inner.visited;
		scalars->is_in_memory |= inner.is_in_memory;
		scalars->is_unsure |= inner.is_unsure;
		has_niche |= choice->is_default;
		with_data += inner.count > 0;
		for (const struct piece *at = inner.all; at < inner.all + inner.count; at++) {
			if (at->offset == tag.offset && at->size == tag.size)
				continue;
			scalars->is_in_memory |= payload.size && !is_same(&payload, at);
			payload = *at;
		}
	}
	scalars->is_unsure |= (has_niche && with_data > 1) || tag.size > WORD;
	if (tag.size)
		add_scalar(scalars, tag.offset, tag.size, false);
	if (payload.size)
		add_scalar(scalars, payload.offset, payload.size, payload.where);
}

static bool uses_register(const struct signature *signature, unsigned reg)
{
	for (guint i = 0; i < signature->parameters->len; i++) {
		const struct parameter *parameter =
			&g_array_index(signature->parameters, struct parameter, i);

		for (unsigned j = 0; j < parameter->piece_count; j++)
			if (parameter->pieces[j].place == PLACE_REGISTER &&
			    parameter->pieces[j].where == reg)
				return true;
	}
	return false;
}

/* One or two scalars go in registers of their kinds, and any other word goes as an integer. */
void languages_place_rust_result(struct signature *signature)
{
	struct parameter *result = &signature->result;
	const uint8_t integers[] = { convention.result, convention.second_result };
	uint64_t size = result->type->size;
	struct scalars scalars = { 0 };
	unsigned used[2] = { 0 };

	flatten(&scalars, result->type, 0, false);
	*result = (struct parameter){ .type = result->type };
	if (size > 2 * WORD && (scalars.count > 2 || scalars.is_in_memory) &&
	    !uses_register(signature, convention.result_address)) {
		result->is_indirect = true;
		result->pieces[result->piece_count++] =
			(struct piece){ PLACE_ENTRY_REGISTER, convention.result_address,
					.size = WORD };
	} else if (scalars.is_unsure) {
		return;
	} else if (scalars.count > 2 || scalars.is_in_memory) {
		result->pieces[0] =
			(struct piece){ PLACE_REGISTER, convention.result, .size = size };
		result->piece_count = size <= WORD;
	} else {
		bool is_swapped =
			scalars.count == 2 && scalars.all[0].offset > scalars.all[1].offset;

		for (unsigned i = 0; i < scalars.count; i++) {
			struct piece piece = scalars.all[i ^ is_swapped];

			piece.where = piece.where ? convention.first_vector + used[1]++
						  : integers[used[0]++];
			result->pieces[result->piece_count++] = piece;
		}
	}
}

/* False if the value goes on the stack, and then no register is used up. */
static bool take_go_registers(struct parameter *value, const struct type *type, uint64_t offset,
			      unsigned used[2], bool *is_unsure)
{
	struct scalars scalars = { 0 };
	unsigned next[2] = { used[0], used[1] };

	flatten(&scalars, type, offset, true);
	for (struct piece *at = scalars.all; at < scalars.all + scalars.count; at++) {
		bool is_float = at->where;

		if (next[is_float] ==
		    (is_float ? convention.go_vector_count : convention.go_integer_count))
			return false;
		at->where = is_float ? convention.first_vector + next[1]++
				     : convention.go_integers[next[0]++];
	}
	if (scalars.is_in_memory)
		return false;
	for (unsigned i = 0; i < scalars.count && value->piece_count < PARAMETER_MAX_PIECES; i++)
		value->pieces[value->piece_count++] = scalars.all[i];
	*is_unsure |= scalars.is_unsure;
	memcpy(used, next, sizeof(next));
	return true;
}

void languages_place_go_result(struct parameter *result, bool is_tuple)
{
	const struct type *type = result->type;
	unsigned used[2] = { 0 };
	bool is_unsure = false;

	*result = (struct parameter){ .type = type };
	if (!is_tuple)
		take_go_registers(result, type, 0, used, &is_unsure);
	for (guint i = 0; is_tuple && i < type->members->len; i++) {
		const struct member *member = &g_array_index(type->members, struct member, i);

		take_go_registers(result, member->type, member->offset / 8, used, &is_unsure);
	}
	if (is_unsure)
		result->piece_count = 0;
}

void languages_sift_rust_arguments(GArray *parameters)
{
	for (guint i = 0; i < parameters->len; i++) {
		struct parameter *parameter = &g_array_index(parameters, struct parameter, i);
		struct scalars scalars = { 0 };

		flatten(&scalars, parameter->type, 0, false);
		if (parameter->piece_count && parameter->pieces->place == PLACE_STACK &&
		    parameter->pieces->size > WORD &&
		    (scalars.count != 2 || scalars.is_in_memory || scalars.is_unsure))
			parameter->piece_count = 0;
	}
}

static bool starts_alike(const struct parameter *found, const struct parameter *placed)
{
	return placed->piece_count && found->pieces->place == placed->pieces->place &&
	       found->pieces->where == placed->pieces->where;
}

void languages_place_go_arguments(GArray *parameters)
{
	struct parameter *all = (struct parameter *)parameters->data;
	unsigned used[2] = { 0 };
	uint64_t stack = WORD;
	g_autofree struct parameter *given = g_memdup2(all, parameters->len * sizeof(*all));
	guint confirmed[2] = { 0 }; /* in registers, and on the stack */
	bool is_unsure = false;

	for (guint i = 0; i < parameters->len && !is_unsure; i++) {
		const struct parameter *found = &given[i];
		const struct type *type = found->type;

		all[i].piece_count = 0;
		bool is_on_stack = !take_go_registers(&all[i], type, 0, used, &is_unsure);

		if (is_on_stack) {
			stack = (stack + type->alignment - 1) & -(uint64_t)type->alignment;
			all[i].pieces[all[i].piece_count++] =
				(struct piece){ PLACE_STACK, stack, .size = type->size };
			stack += type->size;
		}
		/* A value in registers also has a place on the stack, which is filled later. */
		if (!found->piece_count || found->pieces->offset ||
		    (found->pieces->place == PLACE_STACK && !is_on_stack))
			continue;
		is_unsure |= !starts_alike(found, &all[i]);
		if (!is_unsure)
			confirmed[is_on_stack] = i + 1;
	}
	for (guint i = 0; i < parameters->len; i++) {
		if (i < confirmed[all[i].pieces->place == PLACE_STACK])
			continue;
		/* One register has no padding to forget. */
		all[i] = given[i];
		all[i].piece_count = all[i].piece_count && all[i].pieces->place == PLACE_REGISTER &&
				     all[i].pieces->size == all[i].type->size;
	}
}
