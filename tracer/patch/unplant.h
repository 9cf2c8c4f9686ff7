/*
 * Takes patches out, and finds those that the program has written over. Their functions are marked
 * in the catalog. `tid` is any live thread.
 */
#pragma once

#include "tracer/patch/injected.h"

/* Does ahead of time what it can of unplant_all(). The threads may be running. */
void unplant_draft(struct injected *injected);
/* Restores every patched byte. Every thread must be stopped. */
bool unplant_all(struct injected *injected, int tid, GError **error);
/* Only looks, at the modules that start in [start, end). It is for code that is about to go. */
void unplant_check(const struct injected *injected, int tid, uint64_t start, uint64_t end);
