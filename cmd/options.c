#include "cmd/options.h"

#include <getopt.h>

#include "tracer/base/error.h"

enum {
	OPTION_COLOR = 256,
	OPTION_DURATION,
	OPTION_FORMAT,
	OPTION_JSON,
	OPTION_NO_FOLLOW,
	OPTION_PER_THREAD,
	OPTION_PROBE,
	OPTION_SORT,
};

/* + stops at the command, whose options are its own; : tells a missing value from a bad option. */
static const char short_options[] = "+:cD:e:fF:ho:p:qV";

static const struct option long_options[] = {
	{ "color", required_argument, NULL, OPTION_COLOR },
	{ "duration", required_argument, NULL, OPTION_DURATION },
	{ "format", required_argument, NULL, OPTION_FORMAT },
	{ "help", no_argument, NULL, 'h' },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "no-follow", no_argument, NULL, OPTION_NO_FOLLOW },
	{ "per-thread", no_argument, NULL, OPTION_PER_THREAD },
	{ "probe", required_argument, NULL, OPTION_PROBE },
	{ "sort", required_argument, NULL, OPTION_SORT },
	{ "version", no_argument, NULL, 'V' },
	{ 0 },
};

const char *options_help(void)
{
	return "Usage: ctrace [OPTIONS] [--] COMMAND [ARG...]    start a program and trace it\n"
	       "       ctrace [OPTIONS] -p PID                   attach, until Ctrl-C\n"
	       "       ctrace list [OPTIONS] (PROGRAM | -p PID)  show what would be traced\n"
	       "\n"
	       "  -e [!]GLOB[@MODULE]  select functions; repeatable; ! excludes\n"
	       "  -F GLOB              show only what happens inside these functions\n"
	       "  -D N                 show at most N levels\n"
	       "  --format=NAME        tree (the default) or summary\n"
	       "  -c                   the same as --format=summary\n"
	       "  --json               JSON Lines in place of text\n"
	       "  -o FILE              write there, not to stderr; - is stdout\n"
	       "  --per-thread         split the summary by thread\n"
	       "  --sort KEY           self, total, calls, p50, p99, max or name\n"
	       "  --probe=KIND         auto, trap (breakpoints only) or jump (never one)\n"
	       "  --duration T         detach after T, such as 500ms or 5s\n"
	       "  -f, --no-follow      trace child processes (the default), or leave them\n"
	       "  --color=WHEN         auto, always or never\n"
	       "  -q                   leave out forks, signals, exits and a needless footer\n"
	       "  --help, --version\n"
	       "\n"
	       "See man ctrace.\n";
}

/* The position of `value` among the words of `choices`, or -1. */
static int choose(const char *option, const char *value, const char *choices, GError **error)
{
	g_auto(GStrv) words = g_strsplit(choices, ", ", -1);

	for (int i = 0; words[i]; i++)
		if (g_str_equal(words[i], value))
			return i;
	error_set(error, "%s takes one of %s, not '%s'", option, choices, value);
	return -1;
}

static bool parse_duration(const char *text, uint64_t *ns, GError **error)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = { { "ns", 1 }, { "us", 1e3 }, { "ms", 1e6 },  { "s", 1e9 },
		      { "", 1e9 }, { "m", 60e9 }, { "h", 3600e9 } };
	char *unit;
	double value = g_ascii_strtod(text, &unit);

	for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
		if (g_str_equal(unit, units[i].name) && value * units[i].ns >= 1 &&
		    value * units[i].ns < 1e18) {
			*ns = (uint64_t)(value * units[i].ns);
			return true;
		}
	}
	return error_set(error, "--duration takes a time such as 500ms or 5s, not '%s'", text);
}

static bool parse_pids(const char *text, GArray *pids, GError **error)
{
	g_auto(GStrv) words = g_strsplit_set(text, " \t\n,", -1);
	guint before = pids->len;
	guint64 number;

	for (char **word = words; *word; word++) {
		if (!**word)
			continue;
		if (!g_ascii_string_to_unsigned(*word, 10, 1, INT_MAX, &number, NULL))
			return error_set(error, "-p takes a process id, not '%s'", *word);
		int pid = (int)number;

		g_array_append_val(pids, pid);
	}
	return pids->len > before || error_set(error, "-p was given no process id");
}

static bool parse_depth(const char *text, uint32_t *depth, GError **error)
{
	guint64 number;

	if (!g_ascii_string_to_unsigned(text, 10, 1, UINT32_MAX, &number, NULL))
		return error_set(error, "-D takes a number of levels from 1, not '%s'", text);
	*depth = number;
	return true;
}

static void apply_choice(struct options *options, int option, GError **error)
{
	if (option == OPTION_COLOR)
		options->color = choose("--color", optarg, "auto, always, never", error);
	else if (option == OPTION_FORMAT)
		options->format = choose("--format", optarg, "tree, summary", error);
	else if (option == OPTION_PROBE)
		options->tactics = choose("--probe", optarg, "auto, trap, jump", error);
	else
		options->view.sort =
			choose("--sort", optarg, "self, total, calls, p50, p99, max, name", error);
}

static bool apply(struct options *options, int option, const char *word, GError **error)
{
	switch (option) {
	case 'c':
		options->format = FORMAT_SUMMARY;
		break;
	case 'D':
		return parse_depth(optarg, &options->max_depth, error);
	case 'e':
	case 'F':
		g_ptr_array_add(option == 'e' ? options->patterns : options->focus, optarg);
		break;
	case 'f':
	case OPTION_NO_FOLLOW:
		options->follows_children = option == 'f';
		break;
	case 'h':
	case 'V':
		options->command = option == 'h' ? COMMAND_HELP : COMMAND_VERSION;
		break;
	case 'o':
		options->output = optarg;
		break;
	case 'p':
		return parse_pids(optarg, options->pids, error);
	case 'q':
		options->view.quiet = true;
		break;
	case OPTION_DURATION:
		return parse_duration(optarg, &options->duration_ns, error);
	case OPTION_JSON:
		options->view.json = true;
		break;
	case OPTION_PER_THREAD:
		options->view.per_thread = true;
		break;
	case ':':
		return error_set(error, "%s needs a value", word);
	case '?':
		return error_set(error, "unknown option '%s'; see ctrace --help", word);
	default:
		apply_choice(options, option, error);
	}
	return !*error;
}

static bool check_target(const struct options *options, GError **error)
{
	const char *what = options->command == COMMAND_LIST ? "program" : "command";

	if (options->command == COMMAND_HELP || options->command == COMMAND_VERSION)
		return true;
	if (options->arguments[0] && options->pids->len)
		return error_set(error, "give either a %s or -p PID, not both", what);
	if (!options->arguments[0] && !options->pids->len)
		return error_set(error, "no %s or -p PID was given; see ctrace --help", what);
	if (options->command == COMMAND_LIST && options->arguments[0] && options->arguments[1])
		return error_set(error, "list takes one program, but '%s' follows it",
				 options->arguments[1]);
	return true;
}

bool options_parse(struct options *options, int argc, char **argv, GError **error)
{
	*options = (struct options){
		.pids = g_array_new(false, false, sizeof(int)),
		.patterns = g_ptr_array_new_null_terminated(0, NULL, true),
		.focus = g_ptr_array_new_null_terminated(0, NULL, true),
		.max_depth = UINT32_MAX,
		.follows_children = true,
	};
	if (argc > 1 && g_str_equal(argv[1], "list")) {
		options->command = COMMAND_LIST;
		argc--;
		argv++;
	}
	/* `list` has no command whose options must be left alone. */
	const char *letters = short_options + (options->command == COMMAND_LIST);

	for (int option; (option = getopt_long(argc, argv, letters, long_options, NULL)) != -1;) {
		char letter[] = { '-', (char)optopt, '\0' };
		bool is_long = g_str_has_prefix(argv[optind - 1], "--") || !g_ascii_isgraph(optopt);

		if (!apply(options, option, is_long ? argv[optind - 1] : letter, error))
			return false;
	}
	options->arguments = argv + optind;
	return check_target(options, error);
}

void options_clear(struct options *options)
{
	g_array_unref(options->pids);
	g_ptr_array_unref(options->patterns);
	g_ptr_array_unref(options->focus);
}
