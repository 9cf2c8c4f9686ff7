/* Gives a program the settings that its runtime needs, and checks a running one for them. */
#pragma once

#include "tracer/runtime/runtime.h"

struct prepared {
	char **environment;
	char *changes; /* as VARIABLE=VALUE words; empty if there were none */
	const char *risk; /* of one of those, or NULL */
	char *folder; /* NULL unless one was needed */
};

/* Starts from this process's environment, in which the user's own settings win. */
bool settings_prepare(const struct setting *settings, struct prepared *prepared, GError **error);
/* Removes the folder, with what the runtime wrote there. */
void settings_clear(struct prepared *prepared);

/*
 * Appends a sentence for each thing that the process's settings rule out. False, with only one
 * sentence, if that is every method.
 */
bool settings_check(const struct setting *settings, int tid, GPtrArray *sentences);

/* Whether a program that ctrace starts writes a perf map only because ctrace has asked for it. */
bool settings_would_write_map(const struct setting *settings);
/* A flag with which the runtime in this file would not start, or NULL. */
const struct setting *settings_find_refused(const struct setting *settings,
					    const struct image *image);
/* Takes ctrace's flags out of a stopped process's environment. They must all be in one variable. */
void settings_withdraw(const struct setting *settings, int tid, int memory);
