/* Plans a program as a trace would, without touching it. The catalog then holds the outcomes. */
#pragma once

#include "tracer/probe/catalog.h"

bool preview_program(struct catalog *catalog, const char *path, GError **error);
bool preview_process(struct catalog *catalog, int pid, GError **error);
