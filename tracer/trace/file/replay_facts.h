/* Reads the events that are not calls: definitions, notices, profiles, checkpoints and the index.
 */
#pragma once

#include "tracer/trace/file/replay_state.h"

/* The one whose code has just been read. False if it is corrupt, or is refused. */
bool replay_facts_read(struct replay *replay);
