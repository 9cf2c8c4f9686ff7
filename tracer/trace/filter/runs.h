/* Calls that have ended, with runs of like ones added together. */
#pragma once

#include <glib.h>

#include "tracer/trace/call.h"

/* One call or many. With no function, it is a group whose members came in turn. */
struct run_of_calls {
	const struct function *function;
	GPtrArray *inner; /* its callees, or a group's members; may be NULL */
	char *entry_detail; /* these two may be NULL */
	char *end_detail;
	uint64_t values; /* a hash of all the details in it, or 0 */
	uint64_t shape; /* and of all the functions */
	uint64_t size; /* how many runs it holds, itself too */
	uint64_t calls;
	uint64_t start_ns; /* of the first */
	uint64_t end_ns; /* of the last */
	uint64_t total_ns;
	uint64_t slowest_ns;
	struct waits waits;
	enum how how;
	bool was_open;
	bool has_waits;
};

void runs_free(void *data);
GPtrArray *runs_new_list(void);
/* Works out its hashes and its size, once the rest is set. */
void runs_seal(struct run_of_calls *run);
/* Takes over the run. Returns by how much the sizes in the list have grown. */
int64_t runs_append(GPtrArray *list, struct run_of_calls *run);
/* Adds only the figures. */
void runs_add_up(struct run_of_calls *sum, const struct run_of_calls *more);
/* As text, if what took less than `least_ns` is put together. 0 if nothing took as long. */
uint64_t runs_count_lines(const GPtrArray *list, uint64_t least_ns);
