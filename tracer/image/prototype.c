#include "tracer/image/prototype.h"

#include "tracer/image/convention.h"
#include "tracer/image/dies.h"
#include "tracer/image/locations.h"

enum {
	MAX_PARAMETERS = 128,
	MAX_ORIGINS = 4,
};

static void list_parameters(Dwarf_Die *function, GArray *list, bool is_in_pack)
{
	Dwarf_Die child;

	DIES_FOR_CHILDREN(child, function) {
		if (dwarf_tag(&child) == DW_TAG_formal_parameter && list->len < MAX_PARAMETERS)
			g_array_append_val(list, child);
		else if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack && !is_in_pack)
			list_parameters(&child, list, true);
	}
}

static Dwarf_Die origin_of(Dwarf_Die die)
{
	Dwarf_Attribute attribute;

	for (int i = 0; i < MAX_ORIGINS && dwarf_attr(&die, DW_AT_abstract_origin, &attribute); i++)
		dwarf_formref_die(&attribute, &die);
	return die;
}

/* An instance may reorder or drop its parameters, so they are taken in its origin's order. */
static GArray *read_parameters(Dwarf_Die *die)
{
	GArray *all = g_array_new(false, false, sizeof(Dwarf_Die));
	g_autoptr(GArray) own = g_array_new(false, false, sizeof(Dwarf_Die));
	Dwarf_Die origin = origin_of(*die);

	list_parameters(&origin, all, false);
	list_parameters(die, own, false);
	for (guint i = all->len; i-- > 0;) {
		Dwarf_Die *parameter = &g_array_index(all, Dwarf_Die, i);
		guint j = 0;

		while (j < own->len &&
		       origin_of(g_array_index(own, Dwarf_Die, j)).addr != parameter->addr)
			j++;
		if (j < own->len)
			*parameter = g_array_index(own, Dwarf_Die, j);
		/* Only some variants of a constructor take its hidden parameters. */
		else if (i && dies_flag(parameter, DW_AT_artificial))
			g_array_remove_index(all, i);
	}
	/* gcc leaves a pack of the origin empty. */
	if (own->len > all->len)
		g_array_append_vals(g_array_set_size(all, 0), own->data, own->len);
	return all;
}

static struct signature *place(struct types *types, Dwarf_Die *die, const GArray *parameters)
{
	struct signature *signature = signature_new(types_of(types, die));

	for (guint i = 0; i < parameters->len; i++) {
		Dwarf_Die *parameter = &g_array_index(parameters, Dwarf_Die, i);

		signature_add(signature, dwarf_diename(parameter), types_of(types, parameter));
	}
	convention_place(signature);
	return signature;
}

struct signature *prototype_of_declaration(struct types *types, Dwarf_Die *die)
{
	g_autoptr(GArray) parameters = read_parameters(die);

	return place(types, die, parameters);
}

struct habits {
	bool is_c_family;
	bool is_assembly;
	bool may_rewrite; /* it may have changed the signature and kept the name */
	bool may_skip_unused; /* callers may pass nothing for a parameter that is not used */
};

static struct habits habits_of(Dwarf_Die *die)
{
	Dwarf_Die origin = origin_of(*die), unit, own_unit;
	Dwarf_Attribute attribute;

	if (!dwarf_diecu(&origin, &unit, NULL, NULL) || !dwarf_diecu(die, &own_unit, NULL, NULL))
		return (struct habits){ 0 };
	int language = dwarf_srclang(&unit) < 0 ? dwarf_srclang(&own_unit) : dwarf_srclang(&unit);
	const char *producer =
		dwarf_formstring(dwarf_attr_integrate(&own_unit, DW_AT_producer, &attribute)) ?: "";
	bool is_c = language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
		    language == DW_LANG_C11;
	bool is_optimised = dwarf_hasattr(die, DW_AT_call_all_calls) ||
			    dwarf_hasattr(die, DW_AT_GNU_all_call_sites);
	bool is_bold = is_optimised && !g_str_has_prefix(producer, "GNU ");

	return (struct habits){
		/* Without a prototype, a float is passed as a double. */
		.is_c_family =
			(is_c && (dies_flag(die, DW_AT_prototyped) ||
				  !dies_has_child(die, DW_TAG_formal_parameter))) ||
			language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
			language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14,
		.is_assembly = language == DW_LANG_Mips_Assembler,
		.may_rewrite = is_bold && !dies_flag(die, DW_AT_external),
		.may_skip_unused = is_bold,
	};
}

static bool contradicts(const struct parameter *found, const struct parameter *placed)
{
	for (unsigned i = 0; i < found->piece_count && placed->piece_count; i++) {
		const struct piece *piece = &found->pieces[i];
		bool is_known = piece->place != PLACE_REGISTER;

		for (unsigned j = 0; j < placed->piece_count; j++)
			is_known |= placed->pieces[j].place == PLACE_REGISTER &&
				    placed->pieces[j].where == piece->where;
		if (!is_known)
			return true;
	}
	return false;
}

static bool keeps_convention(Dwarf_Die *die, struct habits habits, const GArray *parameters,
			     const struct signature *signature, const struct parameter *found)
{
	if (!habits.is_c_family ||
	    dies_number(die, DW_AT_calling_convention, DW_CC_normal) != DW_CC_normal)
		return false;
	for (guint i = 0; i < parameters->len; i++) {
		const struct parameter *placed =
			&g_array_index(signature->parameters, struct parameter, i);
		bool is_variable =
			dwarf_hasattr(&g_array_index(parameters, Dwarf_Die, i), DW_AT_location) &&
			!(found[i].piece_count && found[i].pieces->place == PLACE_CONSTANT);

		if (contradicts(&found[i], placed) || (habits.may_rewrite && !is_variable))
			return false;
	}
	return true;
}

struct signature *prototype_of_definition(struct types *types, Dwarf_Die *die, uint64_t entry,
					  bool is_clone)
{
	struct habits habits = habits_of(die);

	if (habits.is_assembly)
		return NULL;
	g_autoptr(GArray) parameters = read_parameters(die);
	struct signature *signature = place(types, die, parameters);
	struct parameter *placed = (struct parameter *)signature->parameters->data;
	g_autofree struct parameter *found = g_new(struct parameter, parameters->len);

	for (guint i = 0; i < parameters->len; i++) {
		found[i] = (struct parameter){ .name = placed[i].name, .type = placed[i].type };
		locations_read(&g_array_index(parameters, Dwarf_Die, i), die, entry, &found[i]);
	}
	bool is_kept = !is_clone && keeps_convention(die, habits, parameters, signature, found);

	for (guint i = 0; i < parameters->len; i++) {
		bool is_unused =
			!dwarf_hasattr(&g_array_index(parameters, Dwarf_Die, i), DW_AT_location);

		if (!is_kept || !placed[i].piece_count || (habits.may_skip_unused && is_unused))
			placed[i] = found[i];
	}
	/* A result that no caller uses may not be computed, and DWARF has no location for one. */
	if (!is_kept || habits.may_rewrite)
		signature->result.piece_count = 0;
	return signature;
}
