#include "tracer/image/dwarf/choices.h"

#include "tracer/image/dwarf/dies.h"
#include "tracer/image/dwarf/fields.h"

enum {
	MOST_CHOICES = 1024
};

static GArray *give_shape(struct type *type, struct member tag)
{
	signature_give_shape(type, (struct shape){ SHAPE_CHOICE, tag,
						   .choices = g_array_new(false, false,
									  sizeof(struct choice)) });
	return type->shape->choices;
}

static void add(GArray *choices, struct choice choice)
{
	if (choices->len < MOST_CHOICES)
		g_array_append_val(choices, choice);
}

static bool read_rust(struct types *types, struct type *type, Dwarf_Die *part)
{
	Dwarf_Die tag, variant, field;
	bool is_option = g_str_has_prefix(type->name, "Option<");
	GArray *choices =
		give_shape(type, dies_follow(part, DW_AT_discr, &tag) ? types_member(types, &tag)
								      : (struct member){ 0 });

	DIES_FOR_CHILDREN(variant, part) {
		if (dwarf_tag(&variant) != DW_TAG_variant || dwarf_child(&variant, &field))
			continue;
		struct member content = types_member(types, &field);
		struct choice choice = { is_option ? NULL : content.name ?: "?",
					 dies_number(&variant, DW_AT_discr_value, 0),
					 !dwarf_hasattr(&variant, DW_AT_discr_value), content };

		if (signature_is_record(content.type) && !content.type->members->len)
			choice.content.type = NULL;
		add(choices, choice);
	}
	return true;
}

static bool read_optional(struct types *types, struct type *type, Dwarf_Die *die)
{
	struct member tag = fields_find(type, "_M_engaged|__engaged_");
	Dwarf_Die parameter;

	if (!tag.type || !dies_template_parameter(die, 0, &parameter))
		return false;
	/* Its content may hold an optional too, and comes first. */
	const struct type *content = types_within(types, &parameter);

	if (tag.offset / 8 < content->size)
		tag.offset = 8 * content->size;
	if (content->kind == TYPE_UNKNOWN && !content->shape)
		return false;
	GArray *choices = give_shape(type, tag);

	add(choices, (struct choice){ .tag = 0 });
	add(choices, (struct choice){ .tag = 1, .content.type = content });
	return true;
}

static const char *name_of(Dwarf_Die *parameter)
{
	Dwarf_Die type;

	if (!dies_follow(parameter, DW_AT_type, &type))
		return "?";
	dwarf_peel_type(&type, &type);
	const char *name = dwarf_diename(&type)
				   ?: dwarf_tag(&type) == DW_TAG_pointer_type ? "pointer"
									      : "?";

	return g_str_has_prefix(name, "basic_string<char,") ? "string" : name;
}

/* By libstdc++'s name for it, or libc++'s. */
static struct member field_of(const struct type *type, const char *name, const char *other)
{
	return signature_field(type, signature_field(type, name).type ? name : other);
}

/* The alternatives lie in a chain of unions, and the index follows them. */
static bool read_variant(struct types *types, struct type *type)
{
	struct member rest = fields_find(type, "_M_u|__data"), first;
	Dwarf_Die parameter;

	if (!rest.type)
		return false;
	const struct type *holder = field_of(type, "__impl", "__impl_").type ?: type;
	struct member tag = { 0 };

	for (int i = 0;
	     i < MOST_CHOICES && signature_is_record(holder) && holder->members->len && !tag.type;
	     i++) {
		tag = field_of(holder, "_M_index", "__index");
		holder = g_array_index(holder->members, struct member, 0).type;
	}
	if (!tag.type)
		return false;
	GArray *choices = give_shape(type, tag);

	while (rest.type && choices->len < MOST_CHOICES) {
		first = field_of(rest.type, "_M_first", "__head");
		if (!first.type || !types_entry(first.type) ||
		    !dies_template_parameter(types_entry(first.type), 0, &parameter))
			break;
		add(choices, (struct choice){ name_of(&parameter), choices->len,
					      .content.type = types_within(types, &parameter) });
		rest = field_of(rest.type, "_M_rest", "__tail");
	}
	return true;
}

bool choices_recognise(struct types *types, struct type *type, Dwarf_Die *die)
{
	Dwarf_Die child;

	DIES_FOR_CHILDREN(child, die)
		if (dwarf_tag(&child) == DW_TAG_variant_part)
			return read_rust(types, type, &child);
	if (g_str_has_prefix(type->name, "optional<"))
		return read_optional(types, type, die);
	return g_str_has_prefix(type->name, "variant<") && read_variant(types, type);
}
