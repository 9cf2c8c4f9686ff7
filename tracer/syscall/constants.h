/* Numbers that have names, as strace spells them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct constants;

/* NULL if there is no such set. */
const struct constants *constants_find(const char *name);
/* Such as O_WRONLY|O_CREAT. What has no name is a number. */
void constants_spell(GString *text, const struct constants *constants, uint32_t value);
void constants_spell_signal(GString *text, int signal);
/* The number behind what those two spell, or behind an errno's name. */
bool constants_value(const char *spelled, uint64_t *value);
