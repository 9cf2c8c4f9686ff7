/* The live bytes over time, as the highest in each of about a thousand steps. */
#pragma once

#include <jansson.h>

#include "tracer/trace/sink.h"

struct heap_curve;

struct heap_curve *heap_curve_new(void);
void heap_curve_free(struct heap_curve *curve);
void heap_curve_add(struct heap_curve *curve, const struct heap_event *event);
/* Pairs of a time since `origin_ns` and a number of bytes. */
json_t *heap_curve_json(const struct heap_curve *curve, uint64_t origin_ns);
