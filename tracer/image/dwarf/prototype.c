#include "tracer/image/dwarf/prototype.h"

#include "disasm/decode/insn.h"
#include "tracer/image/convention.h"
#include "tracer/image/dwarf/compiler_quirks.h"
#include "tracer/image/dwarf/dies.h"
#include "tracer/image/dwarf/evidence.h"
#include "tracer/image/dwarf/locations.h"
#include "tracer/image/dwarf/spills.h"
#include "tracer/image/languages.h"

enum {
	MAX_PARAMETERS = 128,
};

static void list_parameters(Dwarf_Die *function, GArray *list, bool is_in_pack)
{
	Dwarf_Die child;

	DIES_FOR_CHILDREN(child, function) {
		/* Go lists its results as parameters with this flag. */
		if (dies_flag(&child, DW_AT_variable_parameter))
			continue;
		if (dwarf_tag(&child) == DW_TAG_formal_parameter && list->len < MAX_PARAMETERS)
			g_array_append_val(list, child);
		else if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack && !is_in_pack)
			list_parameters(&child, list, true);
	}
}

/* An instance may reorder or drop its parameters, so they are taken in its origin's order. */
static GArray *read_parameters(Dwarf_Die *die)
{
	GArray *all = g_array_new(false, false, sizeof(Dwarf_Die));
	g_autoptr(GArray) own = g_array_new(false, false, sizeof(Dwarf_Die));
	Dwarf_Die origin = dies_origin(*die);

	list_parameters(&origin, all, false);
	list_parameters(die, own, false);
	for (guint i = all->len; i-- > 0;) {
		Dwarf_Die *parameter = &g_array_index(all, Dwarf_Die, i);
		guint j = 0;

		while (j < own->len &&
		       dies_origin(g_array_index(own, Dwarf_Die, j)).addr != parameter->addr)
			j++;
		if (j < own->len)
			*parameter = g_array_index(own, Dwarf_Die, j);
		/* Only some variants of a constructor take its hidden parameters. */
		else if (i && dies_flag(parameter, DW_AT_artificial))
			g_array_remove_index(all, i);
	}
	/* gcc leaves a parameter pack empty in the abstract origin. */
	if (own->len > all->len)
		g_array_append_vals(g_array_set_size(all, 0), own->data, own->len);
	return all;
}

static struct signature *place(struct types *types, const struct type *result,
			       const GArray *parameters, struct compiler_quirks quirks,
			       uint64_t entry)
{
	struct signature *signature = signature_new(result);

	for (guint i = 0; i < parameters->len; i++) {
		Dwarf_Die *parameter = &g_array_index(parameters, Dwarf_Die, i);
		const struct type *type = types_of(types, parameter);
		bool is_class = type->kind == TYPE_STRUCT || type->kind == TYPE_UNKNOWN;

		signature_add(signature, dwarf_diename(parameter),
			      quirks.lacks_prototype ? types_promote(types, type) : type)
			->is_indirect =
			type->is_passed_by_address || ((is_class || quirks.is_fortran) &&
						       locations_is_indirect(parameter, entry));
	}
	convention_place(signature, quirks.dialect);
	return signature;
}

struct signature *prototype_of_declaration(struct types *types, Dwarf_Die *die)
{
	g_autoptr(GArray) parameters = read_parameters(die);

	return place(types, types_of(types, die), parameters, (struct compiler_quirks){ 0 }, 0);
}

static bool contradicts(const struct parameter *found, const struct parameter *placed)
{
	for (unsigned i = 0; i < found->piece_count && placed->piece_count; i++) {
		const struct piece *piece = &found->pieces[i];
		bool is_known = piece->place == PLACE_CONSTANT;

		for (const struct piece *at = placed->pieces;
		     at < placed->pieces + placed->piece_count; at++)
			is_known |=
				at->place == piece->place &&
				at->where + (at->place == PLACE_STACK ? piece->offset - at->offset
								      : 0) ==
					piece->where;
		if (!is_known)
			return true;
	}
	return false;
}

static uint32_t registers_of(const struct signature *signature)
{
	uint32_t registers = 0;

	for (guint i = 0; i < signature->parameters->len; i++) {
		const struct parameter *parameter =
			&g_array_index(signature->parameters, struct parameter, i);

		/* A parameter of unknown type that has no place may be in any register. */
		if (!parameter->piece_count && parameter->type->kind == TYPE_UNKNOWN)
			return UINT32_MAX;
		for (unsigned j = 0; j < parameter->piece_count; j++)
			if (parameter->pieces[j].place == PLACE_REGISTER)
				registers |= insn_register_bit(parameter->pieces[j].where);
	}
	return registers;
}

/*
 * A class that is only declared has no known size. It is returned in memory if the code reads one
 * more register than the parameters need.
 */
static const struct type *result_of(struct types *types, Dwarf_Die *die, const GArray *parameters,
				    struct compiler_quirks quirks, struct evidence *evidence)
{
	static const struct type nothing = { TYPE_VOID, .alignment = 1 },
				 in_memory = { TYPE_UNKNOWN, .alignment = 1,
					       .is_passed_by_address = true };
	const struct type *type = types_of(types, die);

	if (type->kind != TYPE_UNKNOWN || dies_has_child(die, DW_TAG_unspecified_parameters))
		return type;
	struct signature *with =
		place(types, &in_memory, parameters, quirks, evidence->definition->entry);
	struct signature *without =
		place(types, &nothing, parameters, quirks, evidence->definition->entry);
	uint32_t extra = registers_of(with) & ~registers_of(without);

	signature_free(with);
	signature_free(without);
	return extra && evidence_reads(
				evidence,
				&(struct piece){ PLACE_REGISTER, .where = insn_register_of(extra) })
		       ? &in_memory
		       : type;
}

static bool is_plain_data(const struct type *type)
{
	return type->kind != TYPE_POINTER && type->kind != TYPE_REFERENCE &&
	       type->size <= sizeof(__int128) && !type->is_passed_by_address;
}

/*
 * Detects a changed signature. If a parameter was dropped, the last register or stack slot goes
 * unread. If one was replaced by what it points to, as many are read, but it has no location.
 */
static bool is_intact(Dwarf_Die *die, struct parameter placed, const struct parameter *found,
		      struct evidence *evidence)
{
	return (is_plain_data(placed.type) || dwarf_hasattr(die, DW_AT_location)) &&
	       !(found->piece_count && found->pieces->place == PLACE_CONSTANT) &&
	       evidence_confirm(&placed, found, evidence);
}

static bool keeps_convention(struct evidence *evidence, struct compiler_quirks quirks,
			     const GArray *parameters, const struct parameter *placed,
			     const struct parameter *found)
{
	for (guint i = 0; i < parameters->len; i++)
		if ((!quirks.states_convention && contradicts(&found[i], &placed[i])) ||
		    (quirks.may_rewrite && !is_intact(&g_array_index(parameters, Dwarf_Die, i),
						      placed[i], &found[i], evidence)))
			return false;
	return !evidence_reads_padding(placed, parameters->len, evidence) &&
	       (!quirks.may_rewrite || evidence_fills_stack(placed, parameters->len, evidence));
}

static bool is_shared(const struct piece *piece, const struct parameter *all, guint count)
{
	for (const struct parameter *other = all; other < all + count; other++)
		for (const struct piece *at = other->pieces;
		     at < other->pieces + other->piece_count; at++)
			if (at != piece && at->place == piece->place && at->where == piece->where)
				return true;
	return false;
}

/*
 * The first location may be from after an assignment that took no code: of a constant, or of
 * another parameter. And some conventions have the prologue store registers in the caller's frame.
 */
static struct parameter sift(const struct parameter *found, guint index, guint count,
			     const struct parameter *placed, struct compiler_quirks quirks)
{
	struct parameter sure = found[index];
	bool is_home_area = placed->piece_count && placed->pieces->place == PLACE_REGISTER;

	sure.piece_count = 0;
	for (unsigned i = 0; i < found[index].piece_count; i++) {
		const struct piece *piece = &found[index].pieces[i];

		if (piece->place == PLACE_CONSTANT ? !quirks.hides_assignments
		    : piece->place == PLACE_STACK  ? !is_home_area
						   : !is_shared(piece, found, count))
			sure.pieces[sure.piece_count++] = *piece;
	}
	return sure;
}

static void add_go_results(struct types *types, Dwarf_Die *function, struct parameter *result)
{
	const struct type *parts[PARAMETER_MAX_PIECES];
	const char *names[PARAMETER_MAX_PIECES];
	unsigned count = 0;
	Dwarf_Die child;

	DIES_FOR_CHILDREN(child, function) {
		if (dwarf_tag(&child) != DW_TAG_formal_parameter ||
		    !dies_flag(&child, DW_AT_variable_parameter))
			continue;
		/* Some versions list a result twice. */
		const char *name = dwarf_diename(&child) ?: "?";
		bool is_new = count < G_N_ELEMENTS(parts);

		for (unsigned i = 0; i < count; i++)
			is_new &= !g_str_equal(names[i], name);
		if (is_new) {
			names[count] = name;
			parts[count++] = types_of(types, &child);
		}
	}
	if (!count)
		return;
	result->type = count == 1 ? *parts : types_tuple(types, parts, names, count);
	/* The copy of an inlined function may list its results in another order. */
	if (count == 1 || !dwarf_hasattr(function, DW_AT_abstract_origin))
		languages_place_go_result(result, count > 1);
}

/* For a language other than C and C++. The parameters have the places that DWARF gives. */
static void place_foreign(struct types *types, struct definition *definition,
			  struct compiler_quirks quirks, const GArray *entries,
			  struct signature *signature)
{
	struct parameter *all = (struct parameter *)signature->parameters->data;
	g_autofree struct parameter *found = g_memdup2(all, entries->len * sizeof(*all));
	enum type_kind result = signature->result.type->kind;
	bool may_be_optimised = !entries->len;

	for (guint i = 0; i < entries->len && !quirks.is_go; i++) {
		bool is_placed = found[i].piece_count;

		if (!is_placed)
			spills_read(&g_array_index(entries, Dwarf_Die, i), definition, &found[i]);
		may_be_optimised |= found[i].type->size &&
				    (is_placed ? !found[i].is_indirect : !found[i].piece_count);
	}
	for (guint i = 0; i < entries->len; i++)
		all[i] = sift(found, i, entries->len, &(struct parameter){ 0 }, quirks);
	if (!quirks.is_fortran || result > TYPE_FLOAT || definition->cloning == CLONE_ANY)
		signature->result = (struct parameter){ .type = signature->result.type };
	if (quirks.is_rust)
		languages_sift_rust_arguments(signature->parameters);
	if (quirks.is_rust && result != TYPE_VOID && definition->cloning != CLONE_ANY)
		languages_place_rust_result(signature);
	if (quirks.is_go) {
		languages_place_go_arguments(signature->parameters);
		add_go_results(types, &definition->die, &signature->result);
	}
	signature->result_needs_reader =
		quirks.is_rust && may_be_optimised && !signature->result.is_indirect;
}

struct signature *prototype_of_definition(struct types *types, struct definition *definition)
{
	Dwarf_Die *die = &definition->die;
	struct compiler_quirks quirks = compiler_quirks_of(die);

	if (quirks.lacks_types)
		return NULL;
	g_autoptr(GArray) parameters = read_parameters(die);
	struct evidence evidence = { .definition = definition };
	const struct type *result = result_of(types, die, parameters, quirks, &evidence);
	struct signature *signature = place(types, result, parameters, quirks, definition->entry);
	struct parameter *placed = (struct parameter *)signature->parameters->data;
	g_autofree struct parameter *found = g_new(struct parameter, parameters->len + 1);

	for (guint i = 0; i < parameters->len; i++) {
		found[i] =
			(struct parameter){ .name = placed[i].name,
					    .type = placed[i].type,
					    .is_indirect = placed[i].is_indirect && !quirks.is_go };
		if (!quirks.lacks_tracking)
			locations_read(&g_array_index(parameters, Dwarf_Die, i), die,
				       definition->entry, &found[i]);
	}
	signature->is_destructor = g_str_has_prefix(dwarf_diename(die) ?: "", "~") ||
				   g_str_has_prefix(dwarf_diename(die) ?: "", "drop_in_place<");
	signature->passes_references = quirks.is_fortran;
	if (!quirks.is_c_family) {
		for (guint i = 0; i < parameters->len; i++)
			placed[i] = found[i];
		place_foreign(types, definition, quirks, parameters, signature);
		return signature;
	}
	bool is_normal = dies_number(die, DW_AT_calling_convention, DW_CC_normal) == DW_CC_normal;
	bool is_kept = is_normal && !definition->cloning &&
		       keeps_convention(&evidence, quirks, parameters, placed, found);

	for (guint i = 0; i < parameters->len; i++) {
		if (!is_kept || !placed[i].piece_count)
			placed[i] = sift(found, i, parameters->len, &placed[i], quirks);
		else if (quirks.may_skip_unused &&
			 !locations_is_in_frame(&g_array_index(parameters, Dwarf_Die, i),
						definition->entry))
			evidence_confirm(&placed[i], &found[i], &evidence);
	}
	/* A result that no caller uses may not be computed, and DWARF has no location for one. */
	signature->result_needs_reader = quirks.may_rewrite;
	if (!is_normal || definition->cloning == CLONE_ANY ||
	    (!is_kept && !definition->cloning && !quirks.may_rewrite))
		signature->result.piece_count = 0;
	return signature;
}
