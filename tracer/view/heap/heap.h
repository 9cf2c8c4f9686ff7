/* A view that tracks the heap's live blocks, and prints a profile at the end in some format. */
#pragma once

#include "tracer/view/heap/live_blocks.h"
#include "tracer/view/paths/profile.h"

typedef void heap_printer(struct output *output, const struct view_options *options,
			  const struct live_blocks *blocks);

struct sink *heap_new(struct output *output, const struct view_options *options, bool is_export,
		      heap_printer *print);
/* The stacks, weighted by the bytes that they allocated. */
struct sink *heap_new_profile(struct output *output, const struct view_options *options,
			      profile_printer *print);

heap_printer heap_report_print;
heap_printer heap_json_print;
heap_printer massif_print;
