/* Long work that runs on a thread of its own, so that the wait loop can go on serving the targets.
 */
#pragma once

#include <stdbool.h>

struct background;

/* The end of the work raises SIGCHLD. If no thread can be had, the work is done at once. */
struct background *background_start(void (*work)(void *context), void *context);
/* Both take NULL for work that is done. */
bool background_is_done(const struct background *background);
/* Waits for the end, and clears the pointer. */
void background_finish(struct background **background);
/* Whether any work has ended since the last call. */
bool background_take_news(void);
