/* Knows the type of the C++ exception that a thread is unwinding for. */
#pragma once

#include "tracer/events/site_values.h"

#define EXCEPTIONS_KEPT 8

struct thrown {
	uint64_t header; /* the unwinder's part of the exception */
	const char *type;
};

/* One thread's. All zeroes at first. */
struct exceptions {
	struct thrown latest[EXCEPTIONS_KEPT];
	unsigned count;
	uint64_t raised; /* the header that the C++ runtime is about to hand to the unwinder */
	const char *unwinding; /* NULL if there is none, or it is of no known type */
};

void exceptions_hook(struct module *module);
void exceptions_adjust_plan(const struct routine *routine, struct plan_request *request);
void exceptions_on_site(struct exceptions *exceptions, struct thread *thread,
			const struct site_hit *hit);
