#include "cmd/options/option_values.h"

#include "tracer/base/error.h"

struct unit {
	const char *name;
	double size;
};

int option_values_one_of(const char *text, const char *names, GError **error)
{
	g_auto(GStrv) words = g_strsplit(names, ", ", -1);

	for (int i = 0; words[i]; i++)
		if (g_str_equal(words[i], text))
			return i;
	return error_set(error, "takes one of %s, not '%s'", names, text);
}

/* Negative if it is no amount. */
static double amount(const char *text, const struct unit *units)
{
	char *unit;
	double value = g_ascii_strtod(text, &unit);

	for (; unit != text && units->name; units++)
		if (g_str_equal(unit, units->name) && value * units->size < 1e18)
			return value * units->size;
	return -1;
}

uint64_t option_values_duration(const char *text, GError **error)
{
	static const struct unit units[] = { { "ns", 1 },     { "us", 1e3 }, { "ms", 1e6 },
					     { "s", 1e9 },    { "", 1e9 },   { "m", 60e9 },
					     { "h", 3600e9 }, { 0 } };
	double ns = amount(text, units);

	if (ns >= 1)
		return (uint64_t)ns;
	return error_set(error, "takes a time such as 500ms or 5s, not '%s'", text);
}

struct bound option_values_bound(const char *text, GError **error)
{
	g_autofree char *whole = g_strconcat("2000-01-01T", text,
					     strlen(text) == strlen("00:00") ? ":00Z" : "Z", NULL);
	g_autoptr(GDateTime) time =
		strchr(text, ':') ? g_date_time_new_from_iso8601(whole, NULL) : NULL;

	if (time)
		return (struct bound){ BOUND_OF_DAY, (g_date_time_to_unix(time) %
							      (G_TIME_SPAN_DAY / G_USEC_PER_SEC) *
							      G_USEC_PER_SEC +
						      g_date_time_get_microsecond(time)) *
							     1000 };
	uint64_t ns = *text == '0' && !text[strspn(text, "0.nums")]
			      ? 0
			      : option_values_duration(text, error);

	if (*error) {
		g_clear_error(error);
		error_set(
			error,
			"takes a time such as 1.5s, or one of the day such as 14:05:30.25, not '%s'",
			text);
	}
	return (struct bound){ BOUND_SINCE_START, ns };
}

uint64_t option_values_bytes(const char *text, GError **error)
{
	static const struct unit units[] = {
		{ "", 1 },	    { "k", 1 << 10 },	{ "K", 1 << 10 },
		{ "KiB", 1 << 10 }, { "M", 1 << 20 },	{ "MiB", 1 << 20 },
		{ "G", 1 << 30 },   { "GiB", 1 << 30 }, { 0 }
	};
	double bytes = amount(text, units);

	if (bytes >= 0)
		return (uint64_t)bytes;
	return error_set(error, "takes a number of bytes such as 100 or 4M, not '%s'", text);
}

double option_values_percent(const char *text, GError **error)
{
	static const struct unit units[] = { { "", 1 }, { "%", 1 }, { 0 } };
	double percent = amount(text, units);

	if (percent >= 0)
		return percent;
	return error_set(error, "takes a percentage such as 5 or 2.5%%, not '%s'", text);
}

uint32_t option_values_count(const char *text, GError **error)
{
	guint64 number;

	if (g_ascii_string_to_unsigned(text, 10, 1, UINT32_MAX, &number, NULL))
		return number;
	return error_set(error, "takes a whole number from 1, not '%s'", text);
}

void option_values_pids(const char *text, GArray *pids, GError **error)
{
	g_auto(GStrv) words = g_strsplit_set(text, " \t\n,", -1);
	guint before = pids->len;
	guint64 number;

	for (char **word = words; *word && !*error; word++) {
		if (g_ascii_string_to_unsigned(*word, 10, 1, INT_MAX, &number, NULL))
			g_array_append_vals(pids, &(int){ (int)number }, 1);
		else if (**word)
			error_set(error, "takes a process id, not '%s'; pidof finds one by name",
				  *word);
	}
	if (pids->len == before && !*error)
		error_set(error, "was given no process id");
}

const struct view *option_values_format(const char *name, GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (const struct view *view = view_table; view->name; view++)
		g_string_append_printf(names, "%s%s", names->len ? ", " : "", view->name);
	return &view_table[option_values_one_of(name, names->str, error)];
}

unsigned option_values_counted(const char *text, GError **error)
{
	g_auto(GStrv) words = g_strsplit(*text ? text : ",", ",", -1);
	unsigned counted = 0;

	for (char **word = words; *word && !*error; word++) {
		unsigned bit =
			1U << option_values_one_of(g_strstrip(*word),
						   "syscalls, allocations, loops, all", error);

		counted |= bit & COUNTED_WORK ?: COUNTED_WORK;
	}
	return counted;
}
