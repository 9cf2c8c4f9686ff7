/*
 * Go preempts a goroutine by making its signal handler fake a call, so any instruction may be a
 * return address on a stack that no thread is on. Go would reject a stub's address there.
 */
#pragma once

#include "tracer/patch/injected.h"

/* A search of the whole heap for such addresses. */
struct preempted;

/*
 * Starts it in the background; NULL if the process has no Go code. If the threads are running, no
 * signal may be delivered from now on where preempted_is_unsafe().
 */
struct preempted *preempted_search(const struct injected *injected, int pid, int tid);
/* These three take NULL too. */
bool preempted_is_done(const struct preempted *search);
/* Waits, leaves out each function that such a goroutine is inside, and frees the search. */
void preempted_avoid(struct preempted *search, struct injected *injected);
void preempted_free(struct preempted *search);
/* Whether a jump that is yet to be planted will lie over this address. */
bool preempted_is_unsafe(const struct injected *injected, uint64_t pc);
