/* Says so when a recording lacks the details that were asked of it. */
#pragma once

#include "tracer/view/view.h"

struct expected {
	bool has_calls;
	bool has_arguments;
	bool has_stacks;
};

void expected_note_entry(struct expected *expected, const struct view_options *options,
			 const struct task *task);
void expected_warn(const struct expected *expected, const struct view_options *options);
