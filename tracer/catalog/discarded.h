/* Generated methods that their runtime has thrown away. A program can make them without end. */
#pragma once

#include "tracer/catalog/catalog.h"

/* No process may have the module, and no stub or record refer to it. Only its counts are kept. */
void discarded_free(struct catalog *catalog, struct module *module);
