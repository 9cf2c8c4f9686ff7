/* Turns options into the parts that every command needs. */
#pragma once

#include "cmd/options/options.h"
#include "tracer/catalog/catalog.h"
#include "tracer/trace/stack.h"

/* The view or the trace file's writer, and the filters before it. */
struct sinks {
	struct sink *first;
	struct sink *all[10];
	unsigned count;
	struct heap_limits heap_limits;
	struct run *run; /* that feeds them, if it is live */
	bool is_watched; /* someone reads the calls as they come */
};

struct view_options wiring_view_options(const struct options *options, int fd);
/* NULL if the output has no use for them. */
struct short_names *wiring_new_short_names(const struct options *options, int fd);
void wiring_advise(const struct options *options, const struct short_names *names);
/* `fd` is the output's. The sinks must stay where they are. */
void wiring_start_sinks(struct sinks *sinks, const struct options *options, struct output *output,
			int fd, struct short_names *names);
void wiring_free_sinks(struct sinks *sinks);
struct calls wiring_calls(const struct options *options, struct sink *sink);
struct selection *wiring_new_selection(const struct options *options, GError **error);
struct catalog *wiring_new_catalog(const struct options *options, unsigned watches, GError **error);
void wiring_warn(const char *sentence);
/* Leaves out the sentences in `said`, which may be NULL. */
void wiring_warn_unmatched(const struct catalog *catalog, GPtrArray *said);
/* The file that a command names; or NULL, with `status` set and the reason said. */
char *wiring_find_program(const char *command, int *status);
