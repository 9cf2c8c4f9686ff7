/* Gives each function of one report a short name that no other has. */
#pragma once

#include <glib.h>

#include "tracer/trace/call.h"

struct short_names;

/* If they `replace` the names, every view shows them. The names live as long as the table. */
struct short_names *short_names_new(bool replace, bool are_libraries_hidden);
void short_names_free(struct short_names *names);
bool short_names_replace(const struct short_names *names);
/* A variant, such as an inlined copy or an IFUNC's choice, shares the name of its namesakes. */
void short_names_give(struct short_names *names, struct function *function, bool is_variant);
/* Where libraries are hidden, one of theirs takes no name from the others until it is shown. */
void short_names_reveal(void *context, const struct function *function);
/* Says how to get the names that some functions lacked, or is NULL. The caller frees it. */
char *short_names_advise(const struct short_names *names);
