/* AT&T syntax: $5, %esi, -20(%rbp), 8(%rax,%rcx,4), 4+table(%rip). */
#include "tracer/image/lookup.h"
#include "tracer/image/usdt.h"

/* By DWARF number. */
static const char *const registers[] = {
	"[re]?a[xl]", "[re]?d[xl]", "[re]?c[xl]", "[re]?b[xl]", "[re]?sil?", "[re]?dil?",
	"[re]?bpl?",  "rsp",	    "r8[dwb]?",	  "r9[dwb]?",	"r10[dwb]?", "r11[dwb]?",
	"r12[dwb]?",  "r13[dwb]?",  "r14[dwb]?",  "r15[dwb]?",
};

static bool parse_register(const char *name, int *number)
{
	for (size_t i = 0; i < G_N_ELEMENTS(registers) && *name; i++) {
		g_autofree char *whole = g_strdup_printf("^%%%s$", registers[i]);

		if (g_regex_match_simple(whole, name, G_REGEX_RAW, 0)) {
			*number = (int)i;
			return true;
		}
	}
	return !*name;
}

/* Numbers, and at most one symbol, joined by their signs. */
static bool parse_sum(const struct image *image, const char *text, struct operand *operand)
{
	while (*text) {
		text += *text == '+';
		char *end;

		operand->offset += g_ascii_strtoull(text, &end, 0);
		if (end == text) {
			g_autofree char *name = g_strndup(text, strcspn(text, "+-"));
			uint64_t vaddr = lookup_symbol(image, name);

			if (!vaddr || operand->is_in_module)
				return false;
			operand->offset += vaddr;
			operand->is_in_module = true;
			end += strlen(name);
		}
		text = end;
	}
	return true;
}

static bool parse_memory(const struct image *image, const char *text, struct operand *operand)
{
	g_auto(GStrv) parts = g_strsplit_set(text, "(,)", 5);
	guint count = g_strv_length(parts);

	if (!parse_sum(image, parts[0], operand))
		return false;
	if (count > 1 && g_str_equal(parts[1], "%rip"))
		return operand->is_in_module;
	operand->scale = count > 4 ? g_ascii_strtoull(parts[3], NULL, 10) : 1;
	return (count < 3 || parse_register(parts[1], &operand->base)) &&
	       (count < 4 || parse_register(parts[2], &operand->index));
}

void usdt_parse_operand(const struct image *image, const char *text, struct operand *operand)
{
	if (*text == '$' ? parse_sum(image, text + 1, operand)
			 : *text == '%' && parse_register(text, &operand->base))
		operand->kind = OPERAND_VALUE;
	else if (*text != '$' && *text != '%' && parse_memory(image, text, operand))
		operand->kind = OPERAND_MEMORY;
}
