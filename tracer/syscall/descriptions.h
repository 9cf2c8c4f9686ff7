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

/*
 * The C library's functions, of which a name may be several with | between them. Their results are
 * kinds, and errno is set if that is -1 and ! follows, or NULL and ? follows.
 */
extern const struct description libc_descriptions[];
/* Those that take what the system call of that name does, and return an int or a long. */
extern const char libc_wrappers[], libc_long_wrappers[];
