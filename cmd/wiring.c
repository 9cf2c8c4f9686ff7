#include "cmd/wiring.h"

#include <errno.h>
#include <unistd.h>

#include "cmd/features.h"
#include "cmd/status.h"
#include "tracer/base/text.h"
#include "tracer/catalog/suggest.h"
#include "tracer/image/elf_file.h"
#include "tracer/state/requests.h"
#include "tracer/trace/file/writer.h"

enum {
	TERMINAL_ROWS = 20
};

void wiring_warn(const char *sentence)
{
	status_say("warning: %s", sentence);
}

struct view_options wiring_view_options(const struct options *options, int fd)
{
	struct view_options view = options->view;
	const char *no_color = g_getenv("NO_COLOR");

	view.warn = wiring_warn;
	view.expects_arguments = options->command == COMMAND_REPORT && options->features.arguments;
	view.expects_stacks = options->command == COMMAND_REPORT && options->features.stacks;
	/* The rows that matter come first, and hundreds more would scroll them away. */
	if (!view.top && !view.json && !view.heap && view.sort != SORT_NAME && isatty(fd))
		view.top = TERMINAL_ROWS;
	view.color =
		!view.json && !(no_color && *no_color) &&
		(options->color == COLOR_ALWAYS || (options->color == COLOR_AUTO && isatty(fd) &&
						    g_strcmp0(g_getenv("TERM"), "dumb")));
	return view;
}

struct short_names *wiring_new_short_names(const struct options *options, int fd)
{
	const struct view *format = options->format;
	bool is_read =
		format && format->is_picture ? true : (!format || format->has_color) && isatty(fd);
	bool is_short = options->short_names ? options->short_names == CHOICE_YES : is_read;

	if (options->command == COMMAND_RECORD ||
	    (format && (format->is_timeless || g_str_equal(format->name, "trace"))))
		return NULL;
	if (format && format->has_both_names)
		return options->short_names == CHOICE_NO
			       ? NULL
			       : short_names_new(false, options->reshape.is_own);
	return options->view.json || is_short
		       ? short_names_new(!options->view.json,
					 options->reshape.is_own && !options->features.stacks)
		       : NULL;
}

void wiring_advise(const struct options *options, const struct short_names *names)
{
	g_autofree char *advice = short_names_advise(names);

	if (advice && !options->view.quiet && isatty(STDERR_FILENO))
		status_say("%s", advice);
}

static void put_first(struct sinks *sinks, struct sink *sink)
{
	sinks->first = sinks->all[sinks->count++] = sink;
}

/* A slow call is folded before it is judged, since millions of calls could not be kept back. */
static void add_filters(struct sinks *sinks, const struct options *options, int fd)
{
	const struct view *format = options->format;
	struct filter_options filter = options->filter;
	bool is_text = format && format->is_tree && !options->view.json;
	bool folds = is_text && (options->fold ? options->fold == CHOICE_YES : isatty(fd));
	bool has_slow = filter.slower_ns || filter.slowest;
	struct fold_options fold = { filter.judges_roots && has_slow,
				     is_text && options->command == COMMAND_TRACE && isatty(fd) };
	bool folds_first = folds && fold.hides_quick && !filter.last;

	sinks->is_watched = fold.is_watched;
	filter.ignores_order |= folds;
	filter.wants_raw_times &= !folds_first;
	if (folds_first)
		put_first(sinks, slow_new(sinks->first, &filter));
	if (folds)
		put_first(sinks, fold_new(sinks->first, fold));
	if (folds || (format && format->needs_lanes) ||
	    (is_text && (isatty(fd) || options->focus->len || options->reshape.is_own)))
		put_first(sinks, lanes_new(sinks->first));
	if (query_has(options->features.query, RULE_GROUP))
		put_first(sinks, groups_new(options->features.query, sinks->first));
	if (filter.last)
		put_first(sinks, last_new(sinks->first, &filter));
	if (has_slow && !folds_first)
		put_first(sinks, slow_new(sinks->first, &filter));
}

static char *change_probes(void *sinks, const char *pattern, bool adds)
{
	g_autoptr(GError) error = NULL;
	struct selection *selection =
		selection_new((char *[]){ (char *)pattern, NULL }, NULL, &error);

	if (!selection)
		return g_strdup(error->message);
	unsigned count = request_select(((struct sinks *)sinks)->run, selection, adds);

	selection_free(selection);
	return g_strdup_printf("%s %u function%s", adds ? "added" : "dropped", count,
			       text_plural(count));
}

void wiring_start_sinks(struct sinks *sinks, const struct options *options, struct output *output,
			int fd, struct short_names *names)
{
	struct view_options view = wiring_view_options(options, fd);
	struct query *query = options->features.query;

	*sinks = (struct sinks){ .heap_limits = options->heap_limits };
	view.heap_limits = &sinks->heap_limits;
	view.change_probes = change_probes;
	view.context = sinks;
	if (options->watches)
		put_first(sinks, watch_new(output, &view));
	else if (view.interval_ns)
		put_first(sinks, interval_new(output, &view, options->format));
	else
		put_first(sinks, options->format
					 ? options->format->new (output, &view)
					 : writer_new(output, !options->features.only_heap));
	add_filters(sinks, options, fd);
	/* The depth counts only once the last of these has put the calls together again. */
	struct calls calls = wiring_calls(options, sinks->first);

	calls.max_depth = options->max_depth;
	if (query->span.name) {
		put_first(sinks, spans_new(query, &calls, options->span));
		calls = wiring_calls(options, sinks->first);
	}
	if (options->reshape.is_own || options->reshape.by) {
		put_first(sinks,
			  reshape_new(&calls, (struct reshape_options){
						      options->reshape.is_own, options->reshape.by,
						      short_names_reveal, names }));
		calls = wiring_calls(options, sinks->first);
	}
	if (query_has_conditions(query))
		put_first(sinks, conditions_new(query, &calls));
	if (query->kinds && options->command == COMMAND_REPORT)
		put_first(sinks, recorded_new(query, sinks->first));
}

void wiring_free_sinks(struct sinks *sinks)
{
	for (unsigned i = 0; i < sinks->count; i++)
		sinks->all[i]->free(sinks->all[i]);
}

struct calls wiring_calls(const struct options *options, struct sink *sink)
{
	const struct query *query = options->features.query;

	return (struct calls){ .sink = sink,
			       .needs_focus = options->focus->len,
			       .wants_raw_times = options->wants_raw_times,
			       .max_depth = query->span.name || query_has_conditions(query) ||
							    options->reshape.is_own
						    ? UINT32_MAX
						    : options->max_depth };
}

struct selection *wiring_new_selection(const struct options *options, GError **error)
{
	struct selection *selection = selection_new((char **)options->patterns->pdata,
						    (char **)options->focus->pdata, error);

	for (guint i = 0; selection && i < options->span_patterns->len; i++)
		if (!selection_add(selection, options->span_patterns->pdata[i],
				   options->span_keeps_default, error))
			g_clear_pointer(&selection, selection_free);
	return selection;
}

struct catalog *wiring_new_catalog(const struct options *options, unsigned watches, GError **error)
{
	struct selection *selection = wiring_new_selection(options, error);

	if (!selection)
		return NULL;
	struct catalog *catalog = catalog_new(selection, options->probe_mode, watches);

	/* A recording's values may be paired into spans later. */
	catalog->needs.ordered_entries =
		options->features.query->span.name ||
		(options->command == COMMAND_RECORD && options->features.arguments);
	if (options->features.query->span.name)
		g_ptr_array_insert(catalog->named, QUERY_SPAN_INDEX, NULL);
	if (options->command == COMMAND_RECORD && options->features.only_heap)
		omissions_add(catalog->omissions,
			      "the recording has allocations and no calls; report --heap shows it");
	if (!features_plug_in(catalog, &options->features, error))
		g_clear_pointer(&catalog, catalog_free);
	return catalog;
}

void wiring_warn_unmatched(const struct catalog *catalog, GPtrArray *said)
{
	g_autoptr(GPtrArray) warnings = suggest_for_unmatched(catalog);

	for (guint i = 0; i < warnings->len; i++)
		if (!said ||
		    !g_ptr_array_find_with_equal_func(said, warnings->pdata[i], g_str_equal, NULL))
			wiring_warn(warnings->pdata[i]);
}

static char *hint_for_missing(const char *command)
{
	if (g_file_test(command, G_FILE_TEST_IS_REGULAR))
		return g_strdup_printf("; for the file in this folder, write ./%s", command);
	if (strpbrk(command, " |;"))
		return g_strdup("; for a shell's command line, put sh -c before it");
	return g_str_equal(command, "help") ? g_strdup("; see ctrace --help") : NULL;
}

char *wiring_find_program(const char *command, int *status)
{
	g_autofree char *path =
		strchr(command, '/') ? g_strdup(command) : g_find_program_in_path(command);
	int code = 0;

	*status = STATUS_NOT_FOUND;
	if (!path) {
		g_autofree char *hint = hint_for_missing(command);

		status_say("%s: command not found%s", command, hint ?: "");
		return NULL;
	}
	if (access(path, F_OK))
		code = errno;
	else if (g_file_test(path, G_FILE_TEST_IS_DIR))
		code = EISDIR;
	if (code) {
		*status = code == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
		status_say("%s: %s", command, g_strerror(code));
		return NULL;
	}
	int machine = elf_file_machine(path);

	if (machine && machine != insn_abi.elf_machine) {
		*status = STATUS_TROUBLE;
		status_say("%s is a %s program, and only native 64-bit ones can be traced", command,
			   machine < 0 ? "32-bit" : "foreign");
		return NULL;
	}
	return g_steal_pointer(&path);
}
