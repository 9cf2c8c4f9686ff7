/* Knows the standard libraries' types by their names and those of their fields. */
#pragma once

#include "tracer/image/dwarf/types.h"

types_recogniser layouts_recognise;
