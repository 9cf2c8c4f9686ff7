#include "tracer/view/text/names.h"

struct names {
	names_render *render;
	bool color;
	GPtrArray *texts; /* by function index; NULL until first shown */
};

struct names *names_new(names_render *render, bool color)
{
	struct names *names = g_new(struct names, 1);

	*names = (struct names){ render, color, g_ptr_array_new_with_free_func(g_free) };
	return names;
}

void names_free(struct names *names)
{
	if (!names)
		return;
	g_ptr_array_unref(names->texts);
	g_free(names);
}

void names_append(struct names *names, GString *line, const struct function *function)
{
	if (function->index == FUNCTION_NO_INDEX)
		return names->render(line, function, names->color);
	if (function->index >= names->texts->len)
		g_ptr_array_set_size(names->texts, function->index + 1);

	void **text = &names->texts->pdata[function->index];
	size_t start = line->len;

	if (*text) {
		g_string_append(line, *text);
		return;
	}
	names->render(line, function, names->color);
	*text = g_strdup(line->str + start);
}
