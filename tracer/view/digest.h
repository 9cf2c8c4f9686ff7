/* What the views that print only at the end have in common. Such a view starts with this. */
#pragma once

#include "tracer/view/view.h"

struct digest {
	struct sink sink;
	struct output *output;
	struct view_options options;
	bool is_export; /* its format has no room for remarks, so they become warnings */
	GString *deaths; /* ready to print */
	uint64_t crashes;
	uint64_t kills;
	uint64_t unshown_deaths;
};

/* The view must then set at least its finish and free hooks. */
void digest_init(struct digest *digest, struct output *output, const struct view_options *options,
		 bool is_export);
void digest_clear(struct digest *digest);
/* Shows the processes that signals killed, and the footer. */
void digest_finish(struct digest *digest, const struct stats *stats);
