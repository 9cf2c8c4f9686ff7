#include "tracer/image/dwarf/layouts.h"

#include "tracer/image/dwarf/choices.h"
#include "tracer/image/dwarf/dies.h"
#include "tracer/image/dwarf/fields.h"

enum {
	WORD = 8,
};

/*
 * A name ends where a template's arguments start, unless it ends in *. `items` says how many of
 * those arguments make up an item; with none, `data` has the right type already. A node's type is
 * often left out of the debug information, so its layout is given here, as the ABI fixes it.
 */
static const struct layout {
	const char *names;
	enum shape_kind kind;
	const char *data;
	const char *length;
	uint8_t items;
	uint8_t node_header;
	uint8_t links[3];
} layouts[] = {
	/* libstdc++ */
	{ "basic_string", SHAPE_TEXT, "_M_p", .length = "_M_string_length" },
	{ "basic_string_view", SHAPE_TEXT, "_M_str", .length = "_M_len" },
	{ "vector", SHAPE_SEQUENCE, "_M_start", .length = "_M_finish" },
	{ "span", SHAPE_SEQUENCE, "_M_ptr", .length = "_M_extent_value" },
	{ "initializer_list", SHAPE_SEQUENCE, "_M_array", .length = "_M_len" },
	{ "unique_ptr", SHAPE_POINTER, .data = "_M_t" },
	{ "shared_ptr", SHAPE_POINTER, .data = "_M_ptr" },
	{ "set|multiset", SHAPE_TREE, "_M_left", "_M_node_count", 1, 32, { 16, 24, 8 } },
	{ "map|multimap", SHAPE_TREE, "_M_left", "_M_node_count", 2, 32, { 16, 24, 8 } },
	{ "unordered_set|unordered_multiset",
	  SHAPE_CHAIN,
	  "_M_nxt",
	  "_M_element_count",
	  1,
	  8,
	  { 0 } },
	{ "unordered_map|unordered_multimap",
	  SHAPE_CHAIN,
	  "_M_nxt",
	  "_M_element_count",
	  2,
	  8,
	  { 0 } },
	{ "list", SHAPE_CHAIN, "_M_next", "_M_size", 1, 16, { 0 } },
	{ "array|atomic", SHAPE_PART, .data = "_M_elems|_M_i" },
	/* libc++ */
	{ "basic_string|basic_string_view", SHAPE_TEXT, "__data_|__data",
	  .length = "__size_|__size" },
	{ "vector", SHAPE_SEQUENCE, "__begin_", .length = "__end_" },
	{ "span", SHAPE_SEQUENCE, "__data_|__data", .length = "__size_|__size" },
	{ "initializer_list", SHAPE_SEQUENCE, "__begin_", .length = "__size_" },
	{ "unique_ptr|shared_ptr", SHAPE_POINTER, .data = "__ptr_" },
	{ "set|multiset", SHAPE_TREE, "__begin_node_", "__pair3_|__size_", 1, 25, { 0, 8, 16 } },
	{ "map|multimap", SHAPE_TREE, "__begin_node_", "__pair3_|__size_", 2, 25, { 0, 8, 16 } },
	{ "unordered_set|unordered_multiset",
	  SHAPE_CHAIN,
	  "__p1_|__first_node_",
	  "__p2_|__size_",
	  1,
	  16,
	  { 0 } },
	{ "unordered_map|unordered_multimap",
	  SHAPE_CHAIN,
	  "__p1_|__first_node_",
	  "__p2_|__size_",
	  2,
	  16,
	  { 0 } },
	{ "list", SHAPE_CHAIN, "__next_", "__size_alloc_|__size_", 1, 16, { 8 } },
	{ "array|atomic", SHAPE_PART, .data = "__elems_|__a_value" },
	/* Rust */
	{ "&str|&mut str|alloc::boxed::Box<str*|&std::path::Path|&std::ffi::os_str::OsStr",
	  SHAPE_TEXT, "data_ptr", .length = "length" },
	{ "&[*|&mut [*|alloc::boxed::Box<[*", SHAPE_SEQUENCE, "data_ptr", .length = "length" },
	{ "String|OsString|PathBuf", SHAPE_TEXT, "ptr", .length = "len" },
	{ "Vec", SHAPE_SEQUENCE, "ptr", "len", .items = 1 },
	{ "Rc|Arc", SHAPE_POINTER, .data = "pointer" },
	{ "RcBox|RcInner|UnsafeCell|Cell|RefCell|ManuallyDrop", SHAPE_PART, .data = "value" },
	{ "ArcInner", SHAPE_PART, .data = "data" },
	/* Go */
	{ "string", SHAPE_TEXT, "str", .length = "len" },
	{ "[]*", SHAPE_SEQUENCE, "array", .length = "len" },
	{ "runtime.iface|runtime.eface", SHAPE_INTERFACE, "data", .length = "tab|_type" },
};

#define HANDLES \
	"_IO_FILE|__dirstream|__locale_struct|basic_ostream|basic_istream|basic_iostream|" \
	"basic_ofstream|basic_ifstream|basic_fstream|basic_streambuf"

static bool fits(const struct type *type, struct member member)
{
	return member.type && member.type->size <= WORD &&
	       member.offset / 8 + member.type->size <= type->size;
}

static bool find_items(struct types *types, const struct layout *layout, Dwarf_Die *die,
		       struct shape *shape)
{
	Dwarf_Die first, second;

	if (!dies_template_parameter(die, 0, &first) ||
	    (layout->items == 2 && !dies_template_parameter(die, 1, &second)))
		return false;
	shape->data.type = types_pointer(types, &first, layout->items == 2 ? &second : NULL);
	return true;
}

static bool fit(struct types *types, const struct layout *layout, const struct type *type,
		Dwarf_Die *die, struct shape *shape)
{
	const struct type *whole = fields_find(type, "__l").type;
	bool has_short_form = whole && fields_is_among("basic_string", type->name);

	*shape = (struct shape){ layout->kind, .node_header = layout->node_header,
				 .has_short_form = has_short_form };
	memcpy(shape->links, layout->links, sizeof(shape->links));
	if (layout->kind == SHAPE_PART)
		return (shape->data = fields_find(type, layout->data)).type;
	shape->data = fields_find_scalar(has_short_form ? whole : type, layout->data, true);
	if (layout->length)
		shape->length =
			fields_find_scalar(has_short_form ? whole : type, layout->length, false);
	if (!fits(type, shape->data) || (layout->length && !fits(type, shape->length)) ||
	    (layout->items && !find_items(types, layout, die, shape)))
		return false;
	shape->has_method_table = fields_find(type, "tab").type;
	if (layout->kind == SHAPE_TEXT &&
	    fields_is_among("basic_string|basic_string_view", type->name) &&
	    signature_pointee(shape->data.type)->size != 1)
		shape->kind = SHAPE_SEQUENCE;
	if (layout->kind == SHAPE_POINTER)
		return !strstr(type->name, "[]") &&
		       (type->size == WORD || !fields_is_among("Rc|Arc", type->name));
	/* Each item of a vector<bool> is a bit. */
	return !g_str_has_prefix(type->name, "vector<bool") &&
	       (!has_short_form || shape->kind == SHAPE_TEXT);
}

/* Rust numbers the fields of a tuple, and of a struct that is like one. */
static void recognise_tuple(struct type *type)
{
	const struct member *members = (const struct member *)type->members->data;

	for (guint i = 0; i < type->members->len; i++)
		if (!members[i].name || !g_str_has_prefix(members[i].name, "__") ||
		    !g_ascii_isdigit(members[i].name[2]))
			return;
	if (type->members->len)
		signature_give_shape(type,
				     (struct shape){ type->members->len > 1 || *type->name == '('
							     ? SHAPE_TUPLE
							     : SHAPE_PART,
						     .data = *members });
}

static bool is_in_namespace(Dwarf_Die *die, const char *name)
{
	g_autofree Dwarf_Die *scopes = NULL;

	return dwarf_getscopes_die(die, &scopes) > 1 && !g_strcmp0(dwarf_diename(&scopes[1]), name);
}

/* clang leaves this one, or parts of it, to the library's DWARF. The ABI fixes its layout. */
static void recognise_string(struct types *types, struct type *type, Dwarf_Die *die)
{
	if (g_strcmp0(dwarf_diename(die),
		      "basic_string<char, std::char_traits<char>, std::allocator<char> >") ||
	    !is_in_namespace(die, "__cxx11"))
		return;
	type->name = dwarf_diename(die);
	type->size = 4 * WORD;
	type->alignment = WORD;
	signature_give_shape(
		type, (struct shape){ SHAPE_TEXT,
				      { .type = types_add(types, TYPE_POINTER, WORD) },
				      .length = { .type = types_add(types, TYPE_UNSIGNED, WORD),
						  .offset = 8 * WORD } });
}

void layouts_recognise(struct types *types, struct type *type, Dwarf_Die *die)
{
	struct shape shape;

	if (type->kind == TYPE_UNKNOWN)
		return recognise_string(types, type, die);
	if (!type->name || choices_recognise(types, type, die))
		return;
	if (fields_is_among(HANDLES, type->name)) {
		signature_give_shape(type, (struct shape){ .kind = SHAPE_HANDLE });
		return;
	}
	for (const struct layout *at = layouts; at < layouts + G_N_ELEMENTS(layouts); at++) {
		if (fields_is_among(at->names, type->name) && fit(types, at, type, die, &shape)) {
			signature_give_shape(type, shape);
			return;
		}
	}
	recognise_tuple(type);
	recognise_string(types, type, die);
}
