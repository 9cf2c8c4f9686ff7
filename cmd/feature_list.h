/*
 * The features in this build: one line for each folder of tracer/feature. Their hooks run in this
 * order. features.c includes this file twice.
 */
FEATURE(places)
FEATURE(heap)
FEATURE(values)
FEATURE(usdt)
FEATURE(managed)
FEATURE(budget)
FEATURE(sample)
FEATURE(waits)
FEATURE(syscalls)
FEATURE(goroutines)
FEATURE(gate)
FEATURE(tally)
