/* The command line. */
#pragma once

#include "disasm/plan.h"
#include "tracer/view/view.h"

enum command {
	COMMAND_TRACE,
	COMMAND_LIST,
	COMMAND_HELP,
	COMMAND_VERSION,
};

enum format {
	FORMAT_TREE,
	FORMAT_SUMMARY,
};

enum color_choice {
	COLOR_AUTO,
	COLOR_ALWAYS,
	COLOR_NEVER,
};

struct options {
	enum command command;
	char **arguments; /* what follows the options; ends with NULL */
	GArray *pids; /* int */
	GPtrArray *patterns; /* these two end with NULL */
	GPtrArray *focus;
	const char *output;
	enum format format;
	enum color_choice color;
	enum tactics tactics;
	struct view_options view;
	uint64_t duration_ns;
	uint32_t max_depth;
	bool follows_children;
};

/* The options point into `argv`, and must be cleared even after a failure. */
bool options_parse(struct options *options, int argc, char **argv, GError **error);
void options_clear(struct options *options);
const char *options_help(void);
