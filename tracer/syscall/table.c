#include "tracer/syscall/table.h"

#include <asm/unistd.h>

#include "tracer/syscall/descriptions.h"

#define UNDESCRIBED "hex arg1, hex arg2, hex arg3, hex arg4, hex arg5, hex arg6"

static const char *const names[TABLE_CALLS] = {
#define NAME(name) [__NR_##name] = #name,
#include <syscall_names.h>
};

static struct syscall_parameter parse_parameter(const char *text)
{
	g_auto(GStrv) words = g_strsplit(text + strspn(text, "<>"), " ", 2);
	struct syscall_parameter parameter = { g_intern_string(words[1]), kinds_find(words[0]),
					       constants_find(words[0]), *text != '>',
					       strchr(text, '>') };

	if (parameter.constants)
		parameter.kind = kinds_find("constants");
	g_assert(parameter.kind);
	return parameter;
}

bool table_lists(const char *list, const char *name)
{
	for (const char *at = list; name && *name && (at = strstr(at, name)); at++)
		if ((at == list || at[-1] == '|') && (!at[strlen(name)] || at[strlen(name)] == '|'))
			return true;
	return false;
}

const char *table_find_text(const struct description *all, const char *name)
{
	while (all->name && !table_lists(all->name, name))
		all++;
	return all->text;
}

void table_fill(struct syscall_row *row, const char *text)
{
	g_auto(GStrv) halves = g_strsplit(text, "= ", 2);
	g_auto(GStrv) parameters =
		g_strsplit(*halves ? g_strchomp(*halves) : "", ", ", SYSCALL_ARGS);

	row->result = g_intern_string(*halves && halves[1] ? halves[1] : "");
	row->result_kind = kinds_find(
		g_str_equal(row->result, "ptr") || g_str_equal(row->result, "mode") ? row->result
										    : "long");
	for (; parameters[row->count]; row->count++)
		row->parameters[row->count] = parse_parameter(parameters[row->count]);
}

static void fill(struct syscall_row *row, const char *name)
{
	row->name = name;
	row->is_known = name;
	table_fill(row, table_find_text(descriptions, name) ?: UNDESCRIBED);
}

const struct syscall_row *table_row(uint64_t number)
{
	static struct syscall_row rows[TABLE_CALLS + 1];
	struct syscall_row *row = &rows[MIN(number, TABLE_CALLS)];

	if (!row->result)
		fill(row, number < TABLE_CALLS ? names[number] : NULL);
	if (!row->name && number < TABLE_CALLS) {
		g_autofree char *name = g_strdup_printf("syscall_%#x", (unsigned)number);

		row->name = g_intern_string(name);
	}
	return row;
}
