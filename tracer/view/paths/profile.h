/* A view that gathers call paths, and prints them at the end in some format. */
#pragma once

#include "tracer/view/end_report.h"
#include "tracer/view/paths/call_paths.h"

/* The totals have been added up. */
typedef void profile_printer(struct output *output, const struct call_paths *paths,
			     const struct stats *stats);

struct profile {
	struct end_report report;
	struct call_paths *paths;
	profile_printer *print;
};

struct sink *profile_new(struct output *output, const struct view_options *options,
			 profile_printer *print);
/* For a view whose struct starts with a profile, and which has a finish hook of its own. */
void profile_init(struct profile *profile, struct output *output,
		  const struct view_options *options, enum call_path_rules rules);
void profile_free(struct sink *sink);

profile_printer folded_print;
profile_printer flame_print;
profile_printer pprof_print;
