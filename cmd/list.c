#include "cmd/list.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "cmd/status.h"
#include "cmd/streams.h"
#include "cmd/wiring.h"
#include "tracer/catalog/outcomes.h"
#include "tracer/catalog/plans.h"
#include "tracer/patch/dry_run.h"

static bool plan_target(struct catalog *catalog, const struct options *options, const char *path,
			GError **error)
{
	catalog->cache = options->has_no_cache ? NULL : cache_new();
	for (guint i = 0; i < options->pids->len; i++)
		if (!dry_run_process(catalog, g_array_index(options->pids, int, i), error))
			return false;
	return !path || dry_run_program(catalog, path, error);
}

static bool print(struct catalog *catalog, const struct options *options, int fd)
{
	struct view_options view = wiring_view_options(options, fd);
	struct output *output = output_new(fd, true);

	catalog->short_names = wiring_new_short_names(options, fd);
	g_autoptr(GArray) listings = outcomes_list(catalog);
	struct stats stats = { 0 };

	outcomes_count(catalog, &stats);
	g_autoptr(GPtrArray) omissions = omissions_list(catalog->omissions);

	stats.omissions = omissions;
	streams_truncate_output(options, fd);
	list_print(output, &view, listings, &stats);
	return streams_close_output(output);
}

bool list_check_query(const struct options *options, const char *path, GError **error)
{
	struct query *query = options->features.query;
	g_autoptr(GPtrArray) globs = g_ptr_array_new_null_terminated(1, NULL, true);
	struct options narrow = *options;

	/* Only the functions that the rules are about need to be looked at. */
	for (guint i = 0; i < query->rules->len; i++)
		if (query_rule(query, i)->kind != RULE_FOCUS && query_rule(query, i)->glob)
			g_ptr_array_add(globs, query_rule(query, i)->glob);
	if (!globs->len)
		g_ptr_array_extend(globs, options->focus, NULL, NULL);
	if (!query_has(query, RULE_GROUP) && globs->len)
		narrow.patterns = globs;
	narrow.features.arguments = narrow.features.stacks = narrow.features.lines = false;
	struct catalog *catalog = wiring_new_catalog(&narrow, 0, error);

	/* Whatever keeps it from being planned will be met again, and said then. */
	g_autoptr(GError) ignored = NULL;

	if (catalog)
		plan_target(catalog, options, path, &ignored);
	catalog_free(catalog);
	bool is_good = catalog && query_check(query, error);

	query_forget_functions(query);
	return is_good;
}

int list_run(const struct options *options)
{
	g_autoptr(GError) error = NULL;
	int status = 0;
	g_autofree char *path =
		options->arguments[0] ? wiring_find_program(options->arguments[0], &status) : NULL;

	if (options->arguments[0] && !path)
		return status;
	struct catalog *catalog = wiring_new_catalog(options, 0, &error);
	int fd = catalog && (!path || streams_spare(options, path, &error)) &&
				 plan_target(catalog, options, path, &error) &&
				 query_check(options->features.query, &error)
			 ? streams_open_output(options, STDOUT_FILENO, &error)
			 : -1;

	if (fd >= 0) {
		status = print(catalog, options, fd) ? EXIT_SUCCESS : STATUS_TROUBLE;
		wiring_warn_unmatched(catalog, NULL);
		signal(SIGXFSZ, SIG_IGN);
		plans_keep(catalog);
	} else {
		status = status_fail(error);
	}
	catalog_free(catalog);
	return status;
}
