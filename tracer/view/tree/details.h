/* Formats arguments, results and stacks. Each function takes a detail, which may be NULL. */
#pragma once

#include "tracer/trace/detail.h"

/* Such as (x=1, s="a"), with any outputs of the call's end. False if there are none to show. */
bool details_append_arguments(GString *line, const char *detail, const char *end_detail);
/* Such as " = 5", or " = -1 ENOENT". */
void details_append_result(GString *line, const char *detail);
/* An end's outputs either stand in the places of its arguments, or follow its result. */
bool details_replace_arguments(const char *detail);
void details_append_outputs(GString *line, const char *detail);
/* A line for each caller, which starts with `prefix`. */
void details_append_stack(GString *lines, const char *prefix, const char *detail, bool color);
/* Each key with a comma before it, to go inside an object. */
void details_append_json(GString *line, const char *detail);
void details_append_value(GString *line, const char *value, bool is_json);
/* " from file:line", if the detail says where the call was made. */
void details_append_call_place(GString *line, const char *detail);
