/* Sorts and prints the summary's rows, as text or JSON Lines. */
#pragma once

#include "tracer/view/view.h"

struct summary_row {
	const struct function *function;
	const struct task *task; /* NULL unless split by thread */
	const char *group; /* the tokens of its value, or NULL */
	uint64_t calls;
	uint64_t total_ns;
	uint64_t self_ns;
	uint64_t p50_ns;
	uint64_t p99_ns;
	uint64_t max_ns;
	uint64_t samples; /* in the function itself */
	struct waits waits; /* in the total */
	uint64_t self_waits_ns;
	bool has_waits;
	bool is_self_rough;
	bool is_total_rough;
};

/* `rows` holds struct summary_row, and is sorted in place. */
void summary_table_print(struct output *output, const struct view_options *options, GArray *rows,
			 bool is_sampled);
