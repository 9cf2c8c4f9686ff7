#include "cmd/options/flags.h"

#include <getopt.h>

enum {
	NO_VALUE = no_argument,
	VALUE = required_argument,
	MAYBE_VALUE = optional_argument,
};

static const struct flag flags[] = {
	{ "-c", 'c', NO_VALUE, VIEWS, NULL },
	{ "-D", 'D', VALUE, CALLS, NULL },
	{ "-e", 'e', VALUE, CALLS | LIST, NULL },
	{ "-f", 'f', NO_VALUE, LIVE, NULL },
	{ "-F", 'F', VALUE, CALLS | LIST, NULL },
	{ "-k", 'k', NO_VALUE, CALLS, "values" },
	{ "-o", 'o', VALUE, ALL, NULL },
	{ "-p", 'p', VALUE, LIVE | LIST | STACKS, NULL },
	{ "-q", 'q', NO_VALUE, ALL, NULL },
	{ "-r", 'r', NO_VALUE, VIEWS, NULL },
	{ "-s", 's', VALUE, LIVE | STACKS, NULL },
	{ "-t", 't', NO_VALUE, VIEWS, NULL },
	{ "--allocator", OPTION_ALLOCATOR, VALUE, LIVE, "heap" },
	{ "--args", OPTION_ARGS, NO_VALUE, CALLS, "values" },
	{ "--budget", OPTION_BUDGET, VALUE, LIVE, "budget" },
	{ "--by", OPTION_BY, VALUE, DIFF | VIEWS, NULL },
	{ "--children", OPTION_CHILDREN, NO_VALUE, LIVE | STACKS, NULL },
	{ "--color", OPTION_COLOR, VALUE, ALL, NULL },
	{ "--count", OPTION_COUNT, VALUE, CALLS, "tally" },
	{ "--deallocator", OPTION_DEALLOCATOR, VALUE, LIVE, "heap" },
	{ "--duration", OPTION_DURATION, VALUE, LIVE, NULL },
	{ "--exact", OPTION_EXACT, NO_VALUE, DIFF, NULL },
	{ "--first", OPTION_FIRST, NO_VALUE, DIFF, NULL },
	{ "--fold", OPTION_FOLD, NO_VALUE, VIEWS, NULL },
	{ "--format", OPTION_FORMAT, VALUE, CALLS | DIFF, NULL },
	{ "--from", OPTION_FROM, VALUE, REPORT, NULL },
	{ "--group", OPTION_GROUP, VALUE, VIEWS, "values" },
	{ "--heap", OPTION_HEAP, NO_VALUE, CALLS, "heap" },
	{ "--help", 'h', NO_VALUE, ALL, NULL },
	{ "--ignore", OPTION_IGNORE, VALUE, DIFF, NULL },
	{ "--inlined", OPTION_INLINED, NO_VALUE, CALLS, "places" },
	{ "--interval", OPTION_INTERVAL, VALUE, VIEWS, NULL },
	{ "--json", OPTION_JSON, NO_VALUE, VIEWS | DIFF | LIST | STACKS, NULL },
	{ "--last", OPTION_LAST, VALUE, CALLS, NULL },
	{ "--lines", OPTION_LINES, NO_VALUE, CALLS | LIST, "values" },
	{ "--max-calls", OPTION_MAX_CALLS, VALUE, DIFF, NULL },
	{ "--max-leak", OPTION_MAX_LEAK, VALUE, VIEWS, "heap" },
	{ "--max-peak", OPTION_MAX_PEAK, VALUE, VIEWS, "heap" },
	{ "--max-time", OPTION_MAX_TIME, VALUE, DIFF, NULL },
	{ "--max-unreachable", OPTION_MAX_UNREACHABLE, VALUE, VIEWS, "heap" },
	{ "--min-calls", OPTION_MIN_CALLS, VALUE, DIFF, NULL },
	{ "--names", OPTION_NAMES, VALUE, VIEWS | LIST | STACKS, NULL },
	{ "--no-cache", OPTION_NO_CACHE, NO_VALUE, LIVE | LIST | STACKS, NULL },
	{ "--no-fold", OPTION_NO_FOLD, NO_VALUE, VIEWS, NULL },
	{ "--no-follow", OPTION_NO_FOLLOW, NO_VALUE, LIVE, NULL },
	{ "--own", OPTION_OWN, NO_VALUE, CALLS, "places" },
	{ "--per-thread", OPTION_PER_THREAD, NO_VALUE, VIEWS, NULL },
	{ "--probe", OPTION_PROBE, VALUE, LIVE | LIST, NULL },
	{ "--program", OPTION_PROGRAM, VALUE, LIVE, NULL },
	{ "--raw-times", OPTION_RAW_TIMES, NO_VALUE, VIEWS, NULL },
	{ "--runtime", OPTION_RUNTIME, VALUE, LIVE, "managed" },
	{ "--sample", OPTION_SAMPLE, MAYBE_VALUE, LIVE, "sample" },
	{ "--serve", OPTION_SERVE, MAYBE_VALUE, REPORT, NULL },
	{ "--signature", OPTION_SIGNATURE, VALUE, LIVE, "values" },
	{ "--slower", OPTION_SLOWER, VALUE, CALLS, NULL },
	{ "--slowest", OPTION_SLOWEST, VALUE, CALLS, NULL },
	{ "--sort", OPTION_SORT, VALUE, VIEWS, NULL },
	{ "--span", OPTION_SPAN, VALUE, CALLS, "values" },
	{ "--stacks", OPTION_STACKS, NO_VALUE, 1 << COMMAND_TRACE | STACKS, NULL },
	{ "--syscalls", OPTION_SYSCALLS, NO_VALUE, CALLS, "syscalls" },
	{ "--tid", OPTION_TID, VALUE, REPORT, NULL },
	{ "--time-floor", OPTION_TIME_FLOOR, VALUE, DIFF, NULL },
	{ "--to", OPTION_TO, VALUE, REPORT, NULL },
	{ "--top", OPTION_TOP, VALUE, VIEWS, NULL },
	{ "--version", 'V', NO_VALUE, ALL, NULL },
	{ "--waits", OPTION_WAITS, NO_VALUE, CALLS, "waits" },
	{ "--watch", OPTION_WATCH, NO_VALUE, 1 << COMMAND_TRACE, NULL },
};

const struct flag *flags_find(int id)
{
	for (const struct flag *flag = flags; flag < flags + G_N_ELEMENTS(flags); flag++)
		if (flag->id == id)
			return flag;
	return NULL;
}

/* A new option must not take an abbreviation from one of these, since scripts may use it. */
static const char *const released[] = {
	"args",	     "budget",	   "by",       "color",	    "duration",	 "exact",
	"format",    "heap",	   "help",     "json",	    "last",	 "lines",
	"max-calls", "max-leak",   "max-peak", "max-time",  "no-follow", "per-thread",
	"probe",     "raw-times",  "runtime",  "signature", "slower",	 "slowest",
	"sort",	     "time-floor", "top",      "version",   NULL,
};

static bool names_one_released(const char *start)
{
	unsigned count = 0;

	for (const char *const *name = released; *name; name++)
		count += g_str_has_prefix(*name, start);
	return count == 1;
}

static void keep_abbreviations(GArray *words, GStringChunk *strings, struct option word)
{
	if (!g_strv_contains(released, word.name))
		return;
	for (size_t len = strlen(word.name) - 1; len; len--) {
		word.name = g_string_chunk_insert_len(strings, word.name, len);
		if (names_one_released(word.name))
			g_array_append_val(words, word);
	}
}

GArray *flags_describe(GString *letters, GStringChunk *strings)
{
	GArray *words = g_array_new(true, false, sizeof(struct option));

	for (const struct flag *flag = flags; flag < flags + G_N_ELEMENTS(flags); flag++) {
		if (flag->id < FIRST_LONG)
			g_string_append_printf(letters, "%c%s", flag->id,
					       flag->has_value ? ":" : "");
		struct option word = { flag->name + 2, flag->has_value, NULL, flag->id };

		if (flag->name[1] == '-')
			g_array_append_val(words, word);
	}
	for (guint i = 0, count = words->len; i < count; i++)
		keep_abbreviations(words, strings, g_array_index(words, struct option, i));
	return words;
}
