/* The folded format: a line for each stack with its own weight, as flame graph tools read it. */
#include "tracer/view/path_lines.h"
#include "tracer/view/profile.h"

static uint64_t self_of(const struct context *context)
{
	return context->self;
}

void folded_print(struct output *output, const struct contexts *contexts,
		  const struct stats *stats G_GNUC_UNUSED)
{
	path_lines_print(output, contexts, self_of);
}
