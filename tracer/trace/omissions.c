#include "tracer/trace/omissions.h"

enum {
	MAX_SENTENCES = 64
};

struct omissions {
	GPtrArray *sentences;
	unsigned counts[MAX_SENTENCES];
	unsigned others;
};

struct omissions *omissions_new(void)
{
	struct omissions *omissions = g_new0(struct omissions, 1);

	omissions->sentences = g_ptr_array_new_with_free_func(g_free);
	return omissions;
}

void omissions_free(struct omissions *omissions)
{
	if (!omissions)
		return;
	g_ptr_array_unref(omissions->sentences);
	g_free(omissions);
}

void omissions_add(struct omissions *omissions, const char *format, ...)
{
	va_list args;
	guint index;

	va_start(args, format);
	g_autofree char *sentence = g_strdup_vprintf(format, args);
	va_end(args);
	if (g_ptr_array_find_with_equal_func(omissions->sentences, sentence, g_str_equal, &index)) {
		omissions->counts[index]++;
	} else if (omissions->sentences->len < MAX_SENTENCES) {
		omissions->counts[omissions->sentences->len] = 1;
		g_ptr_array_add(omissions->sentences, g_steal_pointer(&sentence));
	} else {
		omissions->others++;
	}
}

GPtrArray *omissions_list(const struct omissions *omissions)
{
	GPtrArray *list = g_ptr_array_new_with_free_func(g_free);

	for (guint i = 0; i < omissions->sentences->len; i++) {
		const char *sentence = omissions->sentences->pdata[i];
		unsigned count = omissions->counts[i];

		g_ptr_array_add(list, count == 1
					      ? g_strdup(sentence)
					      : g_strdup_printf("%s (%u times)", sentence, count));
	}
	if (omissions->others)
		g_ptr_array_add(list, g_strdup_printf("and %u more omissions", omissions->others));
	return list;
}
