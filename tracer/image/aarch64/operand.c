/* 5, x0, w3, [sp, 12], [x1], [x0, x2, lsl 3]. */
#include "tracer/image/usdt.h"

enum {
	SP = 31
};

static int number_of(const char *name)
{
	if (!*name)
		return NO_REGISTER;
	return g_str_equal(name, "sp") ? SP : (int)g_ascii_strtoull(name + 1, NULL, 10);
}

void usdt_parse_operand(const struct image *image G_GNUC_UNUSED, const char *text,
			struct operand *operand)
{
	g_autoptr(GRegex) form = g_regex_new(
		"^(\\[?)(sp|[xw](?:[12]?\\d|30))?(?:, *)?(?:#?(-?\\d+)|(x(?:[12]?\\d|30))(?:, *lsl #?([0-4]))?)?\\]?()$",
		G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	if (!g_regex_match(form, text, 0, &match))
		return;
	g_auto(GStrv) parts = g_match_info_fetch_all(match);

	operand->kind = *parts[1] ? OPERAND_MEMORY : OPERAND_VALUE;
	operand->base = number_of(parts[2]);
	operand->offset = g_ascii_strtoull(parts[3], NULL, 10);
	operand->index = number_of(parts[4]);
	operand->scale = 1U << g_ascii_strtoull(parts[5], NULL, 10);
}
