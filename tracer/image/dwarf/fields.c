#include "tracer/image/dwarf/fields.h"

#include <string.h>

enum {
	MOST_SEARCHED = 512
};

bool fields_is_among(const char *names, const char *name)
{
	for (size_t len; name && *names; names += len + (names[len] == '|')) {
		len = strcspn(names, "|");
		bool is_prefix = names[len - 1] == '*';

		if (!strncmp(name, names, len - is_prefix) &&
		    (is_prefix || !name[len] || name[len] == '<'))
			return true;
	}
	return false;
}

struct search {
	const char *names; /* or NULL, to look for a kind */
	bool wants_pointer;
	bool wants_last;
	unsigned budget;
	struct member found;
};

static bool is_wanted(const struct search *search, const struct member *member)
{
	if (search->names)
		return fields_is_among(search->names, member->name);
	return member->type->kind == TYPE_POINTER ||
	       (!search->wants_pointer && member->type->kind >= TYPE_SIGNED &&
		member->type->kind <= TYPE_BOOL);
}

static void search_in(struct search *search, struct member outer)
{
	const GArray *members = signature_is_record(outer.type) ? outer.type->members : NULL;

	if (is_wanted(search, &outer)) {
		search->found = outer;
		return;
	}
	for (guint i = 0; members && i < members->len && search->budget &&
			  (!search->found.type || search->wants_last);
	     i++) {
		struct member member = g_array_index(members, struct member, i);

		search->budget--;
		member.offset += outer.offset;
		search_in(search, member);
	}
}

struct member fields_find(const struct type *type, const char *names)
{
	struct search search = { names, .budget = MOST_SEARCHED };

	search_in(&search, (struct member){ .type = type });
	return search.found;
}

/* A std::tuple keeps its first item last. */
struct member fields_find_scalar(const struct type *type, const char *names, bool wants_pointer)
{
	struct member field = fields_find(type, names);
	struct search search = { NULL, wants_pointer, g_str_equal(names, "_M_t"),
				 .budget = MOST_SEARCHED };

	if (field.type)
		search_in(&search, field);
	return search.found;
}
