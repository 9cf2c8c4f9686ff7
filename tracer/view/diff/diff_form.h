/* How `ctrace diff` is to print. */
#pragma once

#include "tracer/view/view.h"

struct diff_form {
	struct output *output;
	struct view_options view;
	bool is_markdown;
	char *(*shorten)(const char *name); /* the caller frees the result */
};
