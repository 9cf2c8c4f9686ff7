/* Holds the rules against a function's parameters, so that a name that is not there is refused. */
#pragma once

#include "tracer/image/signature.h"
#include "tracer/query/query.h"
#include "tracer/syscall/table.h"

#define FITTING_MOST_HOPS 16

/* The way from a parameter, or the result, to what a path names. */
struct route {
	const struct expression *path;
	struct parameter start; /* never indirect, since that is a hop */
	/* The first is into `start`. Each other is from the pointer that the one before leads to.
	 */
	uint64_t offsets[FITTING_MOST_HOPS + 1];
	unsigned hops;
	struct member end; /* its offset is less than a byte */
	unsigned steps; /* of the path; the rest must be taken in the value */
};

/* Holds struct route, or is NULL if there is none. `signature` may be NULL. */
GArray *fitting_routes(struct query *query, const struct function *function,
		       const struct signature *signature);
/* For a call that is spelled whole, and of whose parameters only the names are known. */
void fitting_row(struct query *query, const struct function *function,
		 const struct syscall_row *row, bool has_more);
/* The same for a recorded one. */
void fitting_recorded(struct query *query, const struct function *function, const char *detail);
