/* A USDT probe's arguments, as a function's would be. */
#pragma once

#include "tracer/image/signature.h"
#include "tracer/image/usdt.h"

/* `declared` gives the first ones names and types, and may be NULL. `types` gains the others'. */
struct signature *operands_sign(const struct usdt *usdt, const struct signature *declared,
				GPtrArray *types);
/* Whether only a stopped thread can tell it. Its parameter then has a constant, to be filled in. */
bool operands_need_stop(const struct operand *operand);
