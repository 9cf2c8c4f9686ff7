/* Socket addresses and options, and the vectors that messages are made of. */
#pragma once

#include "tracer/catalog/recipes.h"
#include "tracer/syscall/argument.h"

void sockets_put_address(const struct argument *argument);
void sockets_put_option(const struct argument *argument);
void sockets_put_vector(const struct argument *argument);
void sockets_put_message(const struct argument *argument);
/* An address in short, such as 10.0.0.1:80 or a path; or NULL. The caller frees it. */
char *sockets_name_address(const struct argument *argument);
void sockets_copy_vector(GArray *recipe, struct origin from, uint32_t max_string);
void sockets_copy_message(GArray *recipe, struct origin from, uint32_t max_string);
