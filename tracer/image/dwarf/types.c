#include "tracer/image/dwarf/types.h"

#include "tracer/image/dwarf/dies.h"

enum {
	MAX_NESTING = 32,
	MAX_MEMBERS = 4096,
	MAX_ALIGNMENT = 1 << 20,
};

struct types {
	types_recogniser *recognise;
	GPtrArray *all;
	GHashTable *inner; /* an entry's address to its type, as part of a value */
	const struct type *unknown;
	const struct type *nothing;
	unsigned depth;
};

/* In a struct, its own entry; in a pointer, one whose type is the pointee. */
struct source {
	struct types *types;
	Dwarf_Die die;
	Dwarf_Die second; /* with this too, the pointee is a pair */
	const struct type *pointee;
};

struct types *types_new(types_recogniser *recognise)
{
	struct types *types = g_new0(struct types, 1);

	types->recognise = recognise;
	types->all = signature_new_types();
	types->inner = g_hash_table_new(NULL, NULL);
	types->unknown = signature_add_type(types->all, TYPE_UNKNOWN, 0);
	types->nothing = signature_add_type(types->all, TYPE_VOID, 0);
	return types;
}

void types_free(struct types *types)
{
	if (!types)
		return;
	g_hash_table_unref(types->inner);
	g_ptr_array_unref(types->all);
	g_free(types);
}

/* The entry's type, without typedefs and qualifiers. False for void. */
static bool peel(Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Die defined;

	if (!dies_follow(die, DW_AT_type, type) || dwarf_peel_type(type, type) == 1)
		return false;
	if (dies_follow(type, DW_AT_signature, &defined))
		*type = defined;
	return true;
}

static const struct type *inner_type(struct types *types, Dwarf_Die *owner);

static struct type *make_pair(struct types *types, const char *first, const char *second,
			      const struct type *part)
{
	struct type *type = signature_add_type(types->all, TYPE_STRUCT, 2 * part->size);

	type->alignment = part->alignment;
	signature_add_member(type, (struct member){ first, part, 0, 0 });
	signature_add_member(type, (struct member){ second, part, 8 * part->size, 0 });
	return type;
}

static struct type *read_base(struct types *types, Dwarf_Die *die, uint64_t size)
{
	uint64_t encoding = dies_number(die, DW_AT_encoding, 0);
	const char *name = dwarf_diename(die) ?: "";
	struct type *type = signature_add_type(types->all, TYPE_UNKNOWN, size);

	if (encoding == DW_ATE_complex_float && size >= 2 * sizeof(float) &&
	    size <= 2 * sizeof(long double) && !strstr(name, "128")) {
		type = make_pair(types, "real", "imag",
				 signature_add_type(types->all, TYPE_FLOAT, size / 2));
		type->is_complex = true;
	} else if (!size || size > sizeof(__int128)) {
		type->kind = g_str_equal(name, "()") ? TYPE_VOID : TYPE_UNKNOWN;
		return type;
	} else if (encoding == DW_ATE_float) {
		type->kind = size < sizeof(float) || strstr(name, "128") ? TYPE_VECTOR : TYPE_FLOAT;
	} else if (encoding == DW_ATE_boolean) {
		type->kind = TYPE_BOOL;
	} else if (encoding == DW_ATE_signed || encoding == DW_ATE_signed_char) {
		type->kind = TYPE_SIGNED;
	} else if (encoding == DW_ATE_unsigned || encoding == DW_ATE_unsigned_char ||
		   encoding == DW_ATE_UTF) {
		type->kind = TYPE_UNSIGNED;
	}
	/* Pointers to the other kinds of char are mostly to bytes, which need not end in a NUL. */
	type->is_character = size == 1 && g_str_equal(name, "char");
	return type;
}

static struct type *read_enum(struct types *types, Dwarf_Die *die, uint64_t size)
{
	bool is_unsigned = inner_type(types, die)->kind == TYPE_UNSIGNED;
	struct type *type = signature_add_type(types->all,
					       size && size <= sizeof(uint64_t)
						       ? is_unsigned ? TYPE_UNSIGNED : TYPE_SIGNED
						       : TYPE_UNKNOWN,
					       size);
	Dwarf_Die child;

	DIES_FOR_CHILDREN(child, die)
		signature_add_member(
			type,
			(struct member){ dwarf_diename(&child),
					 .offset = dies_number(&child, DW_AT_const_value, 0) });
	return type;
}

static bool takes_own_class(Dwarf_Die *constructor, Dwarf_Die *class)
{
	unsigned count = 0;
	bool is_own = false;
	Dwarf_Die child, type, target;

	DIES_FOR_CHILDREN(child, constructor) {
		if (dwarf_tag(&child) != DW_TAG_formal_parameter ||
		    dies_flag(&child, DW_AT_artificial))
			continue;
		count++;
		is_own = peel(&child, &type) && dwarf_tag(&type) != DW_TAG_pointer_type &&
			 peel(&type, &target) && target.addr == class->addr;
	}
	return count == 1 && is_own;
}

static bool is_copy_constructor(Dwarf_Die *method, Dwarf_Die *class)
{
	const char *name = dwarf_diename(method) ?: "", *class_name = dwarf_diename(class) ?: "";
	size_t len = strcspn(class_name, "<");

	return strlen(name) == len && !strncmp(name, class_name, len) &&
	       takes_own_class(method, class);
}

/* gcc does not say how a class is passed, so that is inferred from its methods. */
static bool forbids_plain_copies(Dwarf_Die *class)
{
	bool has_deleted = false, has_trivial = false;
	Dwarf_Die child;

	DIES_FOR_CHILDREN(child, class) {
		if (dies_number(&child, DW_AT_virtuality, 0))
			return true;
		if (dwarf_tag(&child) != DW_TAG_subprogram || dies_flag(&child, DW_AT_artificial))
			continue;
		bool copies = is_copy_constructor(&child, class);

		if (dies_flag(&child, DW_AT_deleted))
			has_deleted |= copies;
		else if (dies_number(&child, DW_AT_defaulted, 0) == DW_DEFAULTED_in_class)
			has_trivial |= copies;
		else if (copies || g_str_has_prefix(dwarf_diename(&child) ?: "", "~"))
			return true;
	}
	return has_deleted && !has_trivial;
}

/* Whether two fields would be shown under one name. `budget` bounds the work. */
static bool has_clash(const struct type *type, GHashTable *names, unsigned *budget)
{
	for (guint i = 0; signature_is_record(type) && i < type->members->len && *budget; i++) {
		const struct member *member = &g_array_index(type->members, struct member, i);

		--*budget;
		if (member->name ? !g_hash_table_add(names, (char *)member->name)
				 : has_clash(member->type, names, budget))
			return true;
	}
	return false;
}

/* A base class is shown apart, under its own name, if its fields would clash with others. */
static void name_bases(struct type *type)
{
	g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
	unsigned budget = MAX_MEMBERS;

	if (!has_clash(type, names, &budget))
		return;
	for (guint i = 0; i < type->members->len; i++) {
		struct member *member = &g_array_index(type->members, struct member, i);

		member->name = member->name ?: member->type->name;
	}
}

/* DWARF 2 has an expression for it. */
static uint64_t offset_of(Dwarf_Die *member)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;
	uint64_t offset = dies_number(member, DW_AT_data_member_location, UINT64_MAX);

	if (offset != UINT64_MAX)
		return offset;
	if (dwarf_getlocation(dwarf_attr(member, DW_AT_data_member_location, &attribute), &ops,
			      &count))
		return 0;
	return count == 1 ? ops->number : 0;
}

static struct member read_member(struct types *types, Dwarf_Die *die)
{
	struct member member = { dwarf_diename(die), inner_type(types, die), 8 * offset_of(die),
				 dies_number(die, DW_AT_bit_size, 0) };

	member.offset = dies_number(die, DW_AT_data_bit_offset, member.offset);
	/* DWARF 4 and older count from the most significant bit. */
	if (dwarf_hasattr(die, DW_AT_bit_offset))
		member.offset += 8 * dies_number(die, DW_AT_byte_size, member.type->size) -
				 dies_number(die, DW_AT_bit_offset, 0) - member.bits;
	return member;
}

static struct type *read_struct(struct types *types, Dwarf_Die *die, uint64_t size)
{
	struct type *type = signature_add_type(
		types->all, dwarf_tag(die) == DW_TAG_union_type ? TYPE_UNION : TYPE_STRUCT, size);
	uint64_t passing = dies_number(die, DW_AT_calling_convention, 0);
	uint64_t stated_alignment = dies_number(die, DW_AT_alignment, 1);
	bool is_packed = false;
	Dwarf_Die child;

	type->alignment = 1;
	type->name = dwarf_diename(die);
	type->is_passed_by_address = !passing && forbids_plain_copies(die);
	signature_add_member(type, (struct member){ 0 });
	DIES_FOR_CHILDREN(child, die) {
		int tag = dwarf_tag(&child);
		bool is_virtual = dies_number(&child, DW_AT_virtuality, 0);

		if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || is_virtual ||
		    dies_flag(&child, DW_AT_declaration) || type->members->len == MAX_MEMBERS)
			continue;
		struct member member = read_member(types, &child);

		type->alignment = MAX(type->alignment, member.type->alignment);
		is_packed |= !member.bits && member.offset / 8 % member.type->alignment;
		stated_alignment = MAX(stated_alignment, dies_number(&child, DW_AT_alignment, 1));
		type->may_be_wide_vector |=
			member.type->may_be_wide_vector && member.type->size == size;
		type->is_passed_by_address |= member.type->is_passed_by_address;
		if (!dies_flag(&child, DW_AT_artificial))
			signature_add_member(type, member);
	}
	/* DWARF does not say that a struct is packed, but its layout may show it. */
	if (is_packed || size % type->alignment)
		type->alignment = 1;
	type->alignment = CLAMP(stated_alignment, type->alignment, MAX_ALIGNMENT);
	name_bases(type);
	type->source = g_memdup2(&(struct source){ types, .die = *die }, sizeof(struct source));
	types->recognise(types, type, die);
	if (passing)
		type->is_passed_by_address = passing == DW_CC_pass_by_reference;
	return type;
}

static void make_array(struct type *type, const struct type *element)
{
	type->kind = TYPE_ARRAY;
	type->target = element;
	type->alignment = element->alignment;
	type->may_be_wide_vector = element->may_be_wide_vector && element->size == type->size;
	type->is_passed_by_address = element->is_passed_by_address;
}

static struct type *read_array(struct types *types, Dwarf_Die *die, uint64_t size)
{
	struct type *type = signature_add_type(types->all, TYPE_VECTOR, size);

	type->may_be_wide_vector = size > sizeof(__int128);
	if (dies_flag(die, DW_AT_GNU_vector))
		return type;
	const struct type *element = inner_type(types, die);
	struct type *rows[MAX_NESTING] = { type };
	unsigned depth = 0;
	Dwarf_Die child;

	/* One entry holds every dimension, the outermost first. */
	DIES_FOR_CHILDREN(child, die) {
		uint64_t count = dies_number(&child, DW_AT_count,
					     dies_number(&child, DW_AT_upper_bound, -1) + 1);

		if (count && depth + 1 < MAX_NESTING) {
			size /= count;
			rows[++depth] = signature_add_type(types->all, TYPE_UNKNOWN, size);
		}
	}
	for (unsigned i = MAX(depth, 1); i-- > 0; element = rows[i])
		make_array(rows[i], element);
	return type;
}

/* clang leaves the definitions of libstdc++'s strings to the library's own DWARF. */
static const struct type *read_declared(struct types *types, Dwarf_Die *die)
{
	struct type *type = signature_add_type(types->all, TYPE_UNKNOWN, 0);

	type->is_passed_by_address = g_str_has_prefix(dwarf_diename(die) ?: "", "basic_string<");
	types->recognise(types, type, die);
	return type;
}

static const struct type *read_unspecified(struct types *types, const char *name)
{
	/* A definition replaces its declaration's `auto`, unless it returns nothing. */
	if (g_str_equal(name, "auto") || g_str_equal(name, "decltype(auto)"))
		return types->nothing;
	return strstr(name, "nullptr")
		       ? signature_add_type(types->all, TYPE_POINTER, sizeof(void *))
		       : types->unknown;
}

/* A pointer to a field is its offset, and one to a method has a correction for `this`. */
static const struct type *read_member_pointer(struct types *types, Dwarf_Die *die)
{
	const struct type *word = signature_add_type(types->all, TYPE_SIGNED, sizeof(void *));
	Dwarf_Die target;

	return peel(die, &target) && dwarf_tag(&target) == DW_TAG_subroutine_type
		       ? make_pair(types, "pointer", "adjustment", word)
		       : word;
}

static const struct type *find_pointee(const struct type *pointer)
{
	struct source *source = pointer->source;

	if (source->pointee)
		return source->pointee;
	source->pointee = inner_type(source->types, &source->die);
	if (source->second.addr)
		source->pointee = types_tuple(
			source->types,
			(const struct type *[]){ source->pointee,
						 inner_type(source->types, &source->second) },
			NULL, 2);
	return source->pointee;
}

struct type *types_pointer(struct types *types, Dwarf_Die *owner, Dwarf_Die *second)
{
	struct type *type = signature_add_type(types->all, TYPE_POINTER, sizeof(void *));
	struct source source = { types, *owner, .second = second ? *second : (Dwarf_Die){ 0 } };

	type->find_pointee = find_pointee;
	type->source = g_memdup2(&source, sizeof(source));
	return type;
}

static bool is_constant(Dwarf_Die owner)
{
	for (int i = 0; i < MAX_NESTING && dies_follow(&owner, DW_AT_type, &owner); i++)
		if (dwarf_tag(&owner) != DW_TAG_typedef &&
		    dwarf_tag(&owner) != DW_TAG_volatile_type)
			return dwarf_tag(&owner) == DW_TAG_const_type;
	return false;
}

static const struct type *read_pointer(struct types *types, Dwarf_Die *die, bool is_outermost)
{
	bool is_reference = dwarf_tag(die) != DW_TAG_pointer_type;
	const char *name = dwarf_diename(die) ?: ""; /* only Rust's and Go's have one */
	struct type *type = types_pointer(types, die, NULL);
	Dwarf_Die target;

	type->kind = is_reference ? TYPE_REFERENCE : TYPE_POINTER;
	type->is_sure =
		is_reference || *name == '&' || g_str_has_prefix(name, "alloc::boxed::Box<");
	type->is_to_constant = is_constant(*die) || g_str_has_prefix(name, "*const ") ||
			       (type->is_sure && *name && !g_str_has_prefix(name, "&mut "));
	if (!peel(die, &target) || (!is_outermost && dwarf_tag(&target) != DW_TAG_base_type))
		return type;
	const struct type *inner = inner_type(types, die);

	if (is_reference ? is_outermost && inner->kind != TYPE_UNKNOWN
			 : inner->is_character || signature_is_record(inner))
		type->target = inner;
	return type;
}

static const struct type *read_type(struct types *types, Dwarf_Die *die, bool is_outermost)
{
	Dwarf_Word size = 0;
	bool has_size = !dwarf_aggregate_size(die, &size);

	switch (dwarf_tag(die)) {
	case DW_TAG_base_type:
		return read_base(types, die, size);
	case DW_TAG_enumeration_type:
		return read_enum(types, die, size);
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		return read_pointer(types, die, is_outermost);
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		return has_size ? read_struct(types, die, size) : read_declared(types, die);
	case DW_TAG_ptr_to_member_type:
		return read_member_pointer(types, die);
	case DW_TAG_unspecified_type:
		return read_unspecified(types, dwarf_diename(die) ?: "");
	case DW_TAG_array_type:
		return read_array(types, die, has_size ? size : 0);
	default:
		return types->unknown;
	}
}

static const struct type *inner_type(struct types *types, Dwarf_Die *owner)
{
	Dwarf_Die die;

	if (!peel(owner, &die))
		return types->nothing;
	const struct type *type = g_hash_table_lookup(types->inner, die.addr);

	if (type || types->depth == MAX_NESTING)
		return type ?: types->unknown;
	/* Only bad DWARF has a type inside itself. */
	g_hash_table_insert(types->inner, die.addr, (void *)types->unknown);
	types->depth++;
	type = read_type(types, &die, false);
	types->depth--;
	g_hash_table_insert(types->inner, die.addr, (void *)type);
	return type;
}

const struct type *types_promote(struct types *types, const struct type *type)
{
	return type->kind == TYPE_FLOAT && type->size < sizeof(double)
		       ? signature_add_type(types->all, TYPE_FLOAT, sizeof(double))
		       : type;
}

const struct type *types_of(struct types *types, Dwarf_Die *die)
{
	const struct type *type = inner_type(types, die);
	Dwarf_Die pointer;

	if ((type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE) && peel(die, &pointer))
		return read_type(types, &pointer, true);
	return type;
}

const struct type *types_within(struct types *types, Dwarf_Die *owner)
{
	return inner_type(types, owner);
}

const struct type *types_read(struct types *types, Dwarf_Die *die)
{
	if (dwarf_tag(die) == DW_TAG_typedef)
		return inner_type(types, die);
	if (!g_hash_table_contains(types->inner, die->addr))
		g_hash_table_insert(types->inner, die->addr, (void *)read_type(types, die, false));
	return g_hash_table_lookup(types->inner, die->addr);
}

struct member types_member(struct types *types, Dwarf_Die *die)
{
	return read_member(types, die);
}

Dwarf_Die *types_entry(const struct type *record)
{
	return signature_is_record(record) && record->source
		       ? &((struct source *)record->source)->die
		       : NULL;
}

struct type *types_add(struct types *types, enum type_kind kind, uint64_t size)
{
	return signature_add_type(types->all, kind, size);
}

struct type *types_tuple(struct types *types, const struct type *const *parts,
			 const char *const *names, unsigned count)
{
	struct type *type = signature_add_type(types->all, TYPE_STRUCT, 0);

	signature_add_member(type, (struct member){ 0 });
	for (unsigned i = 0; i < count; i++) {
		uint64_t offset =
			(type->size + parts[i]->alignment - 1) & -(uint64_t)parts[i]->alignment;

		if (parts[i]->kind == TYPE_UNKNOWN && !parts[i]->shape)
			type->kind = TYPE_UNKNOWN;
		signature_add_member(type, (struct member){ names ? names[i]
							    : i	  ? "second"
								  : "first",
							    parts[i], 8 * offset, 0 });
		type->size = offset + parts[i]->size;
		type->alignment = MAX(type->alignment, parts[i]->alignment);
	}
	type->size = (type->size + type->alignment - 1) & -(uint64_t)type->alignment;
	if (type->kind == TYPE_STRUCT)
		signature_give_shape(type, (struct shape){ .kind = SHAPE_TUPLE });
	return type;
}
