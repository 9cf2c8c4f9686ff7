/*
 * Takes an attach or a detach as far as it can go while the program runs, so that the hold at its
 * end is short. Address spaces take turns. Each stage is optional: a hold does whatever is left.
 */
#pragma once

#include "tracer/state/thread.h"

/* Its threads must have been seized. */
void approach_attach(struct address_space *space);
/* The work of the hold in STAGE_SHARE. */
void approach_share(struct thread *helper);
/* After the last hold of an attach. */
void approach_complete(struct address_space *space);
void approach_leave(struct address_space *space);
/* Takes the next steps. True if there are more that wait for nothing. */
bool approach_advance(struct run *run);
/* For a pause outside a hold, before the thread is resumed. */
void approach_on_pause(struct thread *thread, const struct regs *regs);
