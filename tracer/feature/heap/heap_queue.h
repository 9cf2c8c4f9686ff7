/* Puts heap events in order of time over all threads, and keeps what each address space holds. */
#pragma once

#include "tracer/feature/heap/holdings.h"

struct heap_queue {
	struct sink *sink;
	GArray *waiting; /* struct heap_event */
	GHashTable *holdings; /* by the number of an address space; NULL if none is to be scanned */
	bool is_sorted;
};

void heap_queue_init(struct heap_queue *queue, struct sink *sink, bool keeps_holdings);
void heap_queue_clear(struct heap_queue *queue);
void heap_queue_add(struct heap_queue *queue, const struct heap_event *event);
void heap_queue_pass_on(struct heap_queue *queue, uint64_t before_ns);
/* They lack the blocks of the events that wait. */
struct holdings *heap_queue_holdings(struct heap_queue *queue, uint32_t space);
/* For an address space that will have no more events: adds those to its holdings. */
struct holdings *heap_queue_settle(struct heap_queue *queue, uint32_t space);
