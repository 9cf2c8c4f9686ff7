/* What the arguments of the common system calls are. */
#pragma once

/*
 * Each parameter is a kind and a name. A kind in capitals is a set of constants, > marks what the
 * call writes, and <> what it also reads. After = comes what the result is, or what the call does
 * to the descriptors.
 */
struct description {
	const char *name;
	const char *text;
};

/* Ends with a NULL name. An architecture ignores the calls that it lacks. */
extern const struct description descriptions[];
