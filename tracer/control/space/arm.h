/* Gives a held address space its rings and patches. A failure makes ctrace leave it. */
#pragma once

#include "tracer/state/thread.h"

/*
 * System calls are injected into `helper`. False while it waits for work in the background: the
 * threads then stay held, and it is to be called again.
 */
bool arm_space(struct address_space *space, struct thread *helper);
/* Gets the address space ready to be scanned. It touches nothing in the target. */
bool arm_open(struct address_space *space, int tid, GError **error);
