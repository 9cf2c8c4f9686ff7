/*
 * The tree as indented text. A call with no children takes one line, so a task's latest enter is
 * held back until its next event. Sets task->view and call->view to pointers of its own.
 */
#pragma once

#include "tracer/view/view.h"

struct tree_text;

/* Appends whole lines to `lines`, which the caller owns, as it does the options. */
struct tree_text *tree_text_new(GString *lines, const struct view_options *options);
void tree_text_free(struct tree_text *text);
void tree_text_enter(struct tree_text *text, struct task *task, struct call *call,
		     const struct call *parent);
void tree_text_leave(struct tree_text *text, struct task *task, const struct call *call,
		     uint64_t end_ns, enum how how);
void tree_text_notice(struct tree_text *text, struct task *task, const struct notice *notice);
void tree_text_task_end(struct tree_text *text, struct task *task);
/* Prints the opening line of an entered call now, if it is still held. */
void tree_text_release(struct tree_text *text, const struct call *call);
/* The same for every call that has been held for long, so that a blocked one shows. */
void tree_text_release_stale(struct tree_text *text, uint64_t now_ns);
