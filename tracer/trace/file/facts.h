/*
 * The rare parts of a trace file, as GVariant dictionaries, to which later releases can add keys.
 * A key that is missing, or of the wrong type, reads as zero.
 */
#pragma once

#include "tracer/trace/sink.h"

struct written_frame {
	uint32_t function; /* its number */
	uint32_t has_hidden_caller;
};

GVariant *facts_of_function(const struct function *function);
GVariant *facts_of_task(const struct task *task);
GVariant *facts_of_notice(const struct notice *notice);
GVariant *facts_of_site(const struct heap_site *site, uint64_t function, uint64_t caller);
/* `caller` is one more than its number, or 0. */
GVariant *facts_of_count(uint64_t caller, uint64_t callee, uint64_t calls);
GVariant *facts_of_sample(const struct sample *sample, const struct written_frame *frames);
GVariant *facts_of_tally(const struct tally *tally, uint64_t function);
GVariant *facts_of_stats(const struct stats *stats);

/* NULL if the bytes are not a dictionary. */
GVariant *facts_parse(const uint8_t *bytes, size_t size);
/* Strings point into `fact`. The function's `symbols` is the caller's to g_free(). */
struct function facts_to_function(GVariant *fact);
/* Fills in only its place in the source. */
struct heap_site facts_to_site(GVariant *fact);
/* All but its function. */
struct tally facts_to_tally(GVariant *fact);
void facts_to_task(GVariant *fact, struct task *task);
/* `stack` receives the struct stack_frame that the notice points to. */
struct notice facts_to_notice(GVariant *fact, GArray *stack);
/* Adds copies of the sentences to `omissions`. */
void facts_to_stats(GVariant *fact, struct stats *stats, GPtrArray *omissions);
