/* A function's parameters and result: their types, and where their bytes lie. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum type_kind {
	TYPE_UNKNOWN, /* not even its size, so nothing after it can be placed */
	TYPE_VOID,
	TYPE_SIGNED,
	TYPE_UNSIGNED,
	TYPE_BOOL,
	TYPE_FLOAT,
	TYPE_VECTOR, /* travels in a vector register, and is not shown */
	TYPE_POINTER,
	TYPE_REFERENCE,
	TYPE_STRUCT,
	TYPE_UNION,
	TYPE_ARRAY,
};

/* A field, or a constant of an enum. */
struct member {
	const char *name; /* NULL for a base class or an anonymous struct */
	const struct type *type;
	uint64_t offset; /* in bits; or the constant's value */
	uint32_t bits; /* 0 unless it is a bit field */
};

struct type {
	enum type_kind kind;
	uint64_t size;
	uint32_t alignment;
	bool is_character;
	bool is_complex; /* a number, though it is shown as a struct */
	bool may_be_wide_vector; /* where it travels depends on how it was compiled */
	bool is_passed_by_address; /* a C++ class that cannot be copied bit by bit */
	const struct type *target; /* of a pointer that is worth following, or an element */
	const char *name; /* of a class, or NULL */
	GArray *members; /* NULL but for a struct, a union or an enum */
	struct shape *shape; /* NULL if it means no more than its fields */
	bool is_sure; /* a pointer that is always to one whole value, as a reference is */
	bool is_to_constant;
	/* Types refer to one another without end, so a pointer's own is read when it is needed. */
	const struct type *(*find_pointee)(const struct type *pointer);
	void *source; /* for whoever has made the type, and freed with it */
};

enum shape_kind {
	SHAPE_HANDLE, /* its fields are of no interest, and a pointer to it stays an address */
	SHAPE_PART, /* it stands for `data` */
	SHAPE_TUPLE,
	SHAPE_TEXT,
	SHAPE_SEQUENCE,
	SHAPE_POINTER,
	SHAPE_CHOICE, /* `data` is the tag */
	SHAPE_CHAIN, /* of nodes, each with `links[0]` to the next */
	SHAPE_TREE, /* of nodes, with links to the left, the right and the parent */
	SHAPE_INTERFACE, /* Go's: `length` leads to the type of what `data` holds */
};

struct choice {
	const char *name; /* NULL if it is shown as its content alone */
	uint64_t tag;
	bool is_default;
	struct member content; /* with no type, there is none */
};

/* What a library's type means. `data` is mostly a pointer, whose type gives that of the items. */
struct shape {
	enum shape_kind kind;
	struct member data;
	struct member length; /* a count, or a pointer to the end */
	bool has_short_form; /* libc++ keeps a short string in the place of those */
	bool has_method_table; /* between an interface and its type */
	uint8_t links[3];
	uint8_t node_header; /* before an item, less the padding for its alignment */
	GArray *choices;
};

enum place {
	PLACE_REGISTER, /* `where` is a DWARF number */
	PLACE_STACK, /* `where` is an offset from the stack pointer at entry */
	PLACE_CONSTANT,
	PLACE_ENTRY_REGISTER, /* of a result: what that register held at the entry */
};

struct piece {
	enum place place;
	uint64_t where;
	uint64_t offset; /* in the value */
	uint64_t size;
	bool is_low_bit; /* the rest of its byte is undefined */
};

#define PARAMETER_MAX_PIECES 16

/* Bytes that no piece covers are unavailable. */
struct parameter {
	char *name;
	const struct type *type;
	bool is_indirect; /* the pieces hold its address, */
	int32_t displacement; /* less this */
	unsigned piece_count;
	struct piece pieces[PARAMETER_MAX_PIECES];
};

struct signature {
	GArray *parameters;
	struct parameter result;
	bool passes_references; /* a value that is passed by address is the caller's own */
	bool is_destructor;
	bool result_needs_reader; /* it may be missing, unless the caller is seen to read it */
};

/* Owns the types that are made in it. */
GPtrArray *signature_new_types(void);
struct type *signature_add_type(GPtrArray *types, enum type_kind kind, uint64_t size);

void signature_add_member(struct type *type, struct member member);
void signature_give_shape(struct type *type, struct shape shape);
/* TYPE_UNKNOWN if that is not known. */
const struct type *signature_pointee(const struct type *pointer);
/* A field by its name, also in a base class. Its type is NULL if there is none. */
struct member signature_field(const struct type *type, const char *name);

struct signature *signature_new(const struct type *result);
void signature_free(struct signature *signature);
/* `name` may be NULL, or taken already. The result is good until the next one is added. */
struct parameter *signature_add(struct signature *signature, const char *name,
				const struct type *type);

static inline bool signature_is_pointer(const struct type *type)
{
	return type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE;
}

static inline bool signature_is_record(const struct type *type)
{
	return type->kind == TYPE_STRUCT || type->kind == TYPE_UNION;
}

static inline bool signature_has_shape(const struct type *type, enum shape_kind kind)
{
	return type->shape && type->shape->kind == kind;
}
