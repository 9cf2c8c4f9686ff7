#include "tracer/image/signature.h"

enum {
	MOST_SEARCHED = 1 << 14
};

static void free_type(void *data)
{
	struct type *type = data;

	g_clear_pointer(&type->members, g_array_unref);
	if (type->shape)
		g_clear_pointer(&type->shape->choices, g_array_unref);
	g_free(type->shape);
	g_free(type->source);
	g_free(type);
}

GPtrArray *signature_new_types(void)
{
	return g_ptr_array_new_with_free_func(free_type);
}

struct type *signature_add_type(GPtrArray *types, enum type_kind kind, uint64_t size)
{
	struct type *type = g_new(struct type, 1);

	*type = (struct type){ kind, size, .alignment = size && size <= 64 ? size & -size : 1 };
	g_ptr_array_add(types, type);
	return type;
}

void signature_add_member(struct type *type, struct member member)
{
	if (!type->members)
		type->members = g_array_new(false, false, sizeof(member));
	if (member.name || member.type)
		g_array_append_val(type->members, member);
}

void signature_give_shape(struct type *type, struct shape shape)
{
	type->shape = g_memdup2(&shape, sizeof(shape));
}

const struct type *signature_pointee(const struct type *pointer)
{
	static const struct type unknown = { TYPE_UNKNOWN, .alignment = 1 };

	return pointer->target ?: pointer->find_pointee ? pointer->find_pointee(pointer) : &unknown;
}

static struct member find_field(const struct type *type, const char *name, unsigned *budget)
{
	for (guint i = 0; signature_is_record(type) && i < type->members->len && *budget; i++) {
		struct member member = g_array_index(type->members, struct member, i);

		--*budget;
		if (!g_strcmp0(member.name, name))
			return member;
		struct member inner =
			member.name ? (struct member){ 0 } : find_field(member.type, name, budget);

		inner.offset += member.offset;
		if (inner.type)
			return inner;
	}
	return (struct member){ 0 };
}

struct member signature_field(const struct type *type, const char *name)
{
	unsigned budget = MOST_SEARCHED;

	return find_field(type, name, &budget);
}

static void clear_parameter(void *parameter)
{
	g_free(((struct parameter *)parameter)->name);
}

struct signature *signature_new(const struct type *result)
{
	struct signature *signature = g_new0(struct signature, 1);

	signature->parameters = g_array_new(false, false, sizeof(struct parameter));
	signature->result.type = result;
	g_array_set_clear_func(signature->parameters, clear_parameter);
	return signature;
}

void signature_free(struct signature *signature)
{
	if (!signature)
		return;
	g_array_unref(signature->parameters);
	g_free(signature);
}

struct parameter *signature_add(struct signature *signature, const char *name,
				const struct type *type)
{
	GArray *all = signature->parameters;
	bool is_free = name && *name;

	for (guint i = 0; i < all->len && is_free; i++)
		is_free = !g_str_equal(g_array_index(all, struct parameter, i).name, name);
	struct parameter parameter = {
		.name = is_free ? g_strdup(name)
				: g_strdup_printf("%s%u", name && *name ? name : "arg",
						  all->len + 1),
		.type = type,
	};

	g_array_append_val(all, parameter);
	return &g_array_index(all, struct parameter, all->len - 1);
}
