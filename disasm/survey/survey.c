#include "disasm/survey/survey.h"

enum {
	BLOCK_SIZE = 256,
};

static int compare_ranges(gconstpointer a, gconstpointer b)
{
	const struct range *left = a, *right = b;

	return (left->vaddr > right->vaddr) - (left->vaddr < right->vaddr);
}

static void sort_ranges(GArray *all)
{
	struct range *ranges = (struct range *)all->data;
	guint kept = 0;

	g_array_sort(all, compare_ranges);
	for (guint i = 0; i < all->len; i++)
		if (!kept || ranges[i].vaddr != ranges[kept - 1].vaddr)
			ranges[kept++] = ranges[i];
	g_array_set_size(all, kept);
}

void survey_add_ranges(struct survey *survey, const GArray *ranges)
{
	if (!ranges->len)
		return;
	g_array_append_vals(survey->ranges, ranges->data, ranges->len);
	sort_ranges(survey->ranges);
	g_array_set_size(survey->ranks, 0);
	for (uint32_t i = 0; i < survey->ranges->len; i++)
		while (survey->ranks->len <=
		       (survey_range(survey, i)->vaddr - survey->start) / BLOCK_SIZE)
			g_array_append_val(survey->ranks, i);
}

uint32_t survey_find(const struct survey *survey, uint64_t vaddr)
{
	uint64_t block = (vaddr - survey->start) / BLOCK_SIZE;
	uint32_t count = block < survey->ranks->len ? g_array_index(survey->ranks, uint32_t, block)
						    : survey->ranges->len;

	while (count < survey->ranges->len && survey_range(survey, count)->vaddr <= vaddr)
		count++;
	const struct range *last = count ? survey_range(survey, count - 1) : NULL;

	return last && last->vaddr <= vaddr && vaddr < last->end ? count - 1 : NO_RANGE;
}

uint32_t survey_function_at(const struct survey *survey, uint64_t vaddr)
{
	uint32_t index = survey_find(survey, vaddr);

	if (index == NO_RANGE || survey_range(survey, index)->vaddr != vaddr ||
	    survey_range(survey, index)->is_fragment)
		return NO_RANGE;
	return index;
}

struct survey *survey_new_empty(const struct code *code)
{
	struct survey *survey = g_new0(struct survey, 1);

	survey->code = code;
	survey->ranges = g_array_new(false, false, sizeof(struct range));
	survey->ranks = g_array_new(false, false, sizeof(uint32_t));
	survey->start = g_array_index(code->segments, struct segment, 0).vaddr;
	survey->size = code_span(code);
	return survey;
}

uint8_t *survey_new_marks(const struct survey *survey)
{
	return g_malloc0(survey->size + sizeof(uint64_t));
}

void survey_free(struct survey *survey)
{
	if (!survey)
		return;
	g_array_unref(survey->ranges);
	g_array_unref(survey->ranks);
	g_free(survey->marks);
	g_free(survey->relative_targets);
	g_free(survey);
}
