/* Small queries on a DWARF entry. They follow its abstract origin and its specification. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

#define DIES_MAX_ORIGINS 4

#define DIES_FOR_CHILDREN(child, parent) \
	for (int status = dwarf_child(parent, &(child)); !status; \
	     status = dwarf_siblingof(&(child), &(child)))

static inline bool dies_flag(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	bool flag;

	return !dwarf_formflag(dwarf_attr_integrate(die, name, &attribute), &flag) && flag;
}

static inline uint64_t dies_number(Dwarf_Die *die, unsigned name, uint64_t otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) ? otherwise
										     : number;
}

/* NULL if it has no such reference. */
static inline Dwarf_Die *dies_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *result)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), result);
}

static inline const char *dies_symbol(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute))
		       ?: dwarf_diename(die) ?: "?";
}

static inline bool dies_has_child(Dwarf_Die *die, int tag)
{
	Dwarf_Die child;

	DIES_FOR_CHILDREN(child, die)
		if (dwarf_tag(&child) == tag)
			return true;
	return false;
}

/* The template's type parameter with this index. */
static inline bool dies_template_parameter(Dwarf_Die *die, unsigned index, Dwarf_Die *parameter)
{
	DIES_FOR_CHILDREN(*parameter, die)
		if (dwarf_tag(parameter) == DW_TAG_template_type_parameter && !index--)
			return true;
	return false;
}

static inline Dwarf_Die dies_origin(Dwarf_Die die)
{
	Dwarf_Attribute attribute;

	for (int i = 0; i < DIES_MAX_ORIGINS && dwarf_attr(&die, DW_AT_abstract_origin, &attribute);
	     i++)
		dwarf_formref_die(&attribute, &die);
	return die;
}
