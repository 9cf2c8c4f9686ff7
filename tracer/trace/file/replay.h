/* Feeds a trace file, which is untrusted, to a sink. */
#pragma once

#include <stdio.h>

#include "tracer/trace/file/replay_options.h"

struct replay_findings {
	bool is_cut;
	bool has_waits;
	bool lacks_thread; /* of those that were asked for, it has none */
	bool ends_too_soon; /* for the window to start */
};

/* Stretches, from `first` to before `end`. With no end, those that the window needs. */
struct replay_part {
	guint first;
	guint end;
	bool is_glimpse; /* only the calls that are open at the start of the first */
};

/*
 * The caller has read the header. Unless it cannot take a sampled profile, the sink is always
 * finished: it gets every whole chunk, and `partial` is set if the end is missing. A corrupt file
 * is an error; one that was cut short is not.
 */
bool replay_run(FILE *file, const struct replay_options *options, struct replay_findings *found,
		GError **error);

/* Reads its index, and leaves the file where it was. NULL if it has none, or cannot seek. */
struct recording *replay_open(FILE *file, const struct replay_options *options);
void replay_close(struct recording *recording);
const struct function *replay_function(const struct recording *recording, guint number);
/* As replay_run(). Several threads may call it at once, each with a FILE of its own. */
bool replay_part(struct recording *recording, FILE *file, const struct replay_options *options,
		 struct replay_part part, struct replay_findings *found, GError **error);
