/* Formats a fork, exec, signal or exit, the same way for every view. */
#pragma once

#include "tracer/trace/sink.h"

/* Each of the lines starts with `prefix`, which must be printable. */
void notice_append_text(GString *lines, const char *prefix, const struct notice *notice,
			bool color);
void notice_append_json(GString *line, const struct task *task, const struct notice *notice);
bool notice_is_death(const struct notice *notice);
/* Whether its signal is one that dumps core. */
bool notice_is_crash(const struct notice *notice);
/* Such as "SIGSEGV". The caller frees it. */
char *notice_signal_name(int number);
