/* A survey's marks take a byte for each address, and are needed only for planning. */
#pragma once

#include "disasm/survey/survey.h"

/* About an eighth of the size. */
GBytes *packing_pack(const struct survey *survey);
/* Gives the survey its marks back, unless it has them. Several threads may call it at once. */
void packing_unpack(struct survey *survey, GBytes *packed);
