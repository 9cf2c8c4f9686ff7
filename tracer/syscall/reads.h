/* Works out what memory a probe must copy for a system call to be spelled. */
#pragma once

#include "disasm/shared.h"

/* Fills in one call's part of the table that the recorder goes by. */
void reads_plan(uint64_t number, uint32_t max_string, uint32_t reads[READS]);
