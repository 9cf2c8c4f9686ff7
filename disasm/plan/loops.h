/* Probes that count the iterations of a function's loops. */
#pragma once

#include "disasm/plan/body.h"

/* Comes after every other probe has been placed. Returns how many loops could get no jump. */
uint32_t loops_place(struct body *body, struct inspector *inspector);
