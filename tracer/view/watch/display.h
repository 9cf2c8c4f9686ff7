/* What --watch shows, and the keys that change it. */
#pragma once

#include "tracer/view/view.h"

/* Figures for each second of the latest period. */
struct watched_row {
	const struct function *function;
	const struct function *caller; /* only in an edge */
	double calls;
	double self_ns;
	double total_ns;
	uint64_t p50_ns;
	uint64_t p99_ns;
	uint64_t max_ns;
};

struct display;

/* Takes over the terminal. NULL if that cannot be done. */
struct display *display_open(const struct view_options *options);
/* Puts the terminal back. */
void display_close(struct display *display);
/* Takes over both arrays of struct watched_row. */
void display_show(struct display *display, GArray *rows, GArray *edges);
/* False if the user has quit. */
bool display_take_keys(struct display *display);
