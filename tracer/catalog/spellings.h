/* The ways in which a pattern may write a function's name. */
#pragma once

#include "tracer/catalog/selection.h"
#include "tracer/trace/call.h"

/* Holds struct spelling. */
GArray *spellings_new(void);
/* The symbol as it is and demangled, short and full, with and without a compiler's suffix. */
void spellings_add_symbol(GArray *spellings, const char *symbol);
/* Takes over the name, which comes from no symbol. */
void spellings_add_name(GArray *spellings, char *name);
/* For a function that is known only by what a trace says of it. */
struct match spellings_judge(struct selection *selection, const struct function *function,
			     bool is_included);
