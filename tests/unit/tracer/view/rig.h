/* Feeds a view by hand, as a source would, and collects what it prints. */
#pragma once

#include "tracer/view/view.h"

extern const struct function rig_main, rig_job, rig_dist, rig_hostile;

struct rig {
	struct output *output;
	struct sink *sink;
	struct task tasks[2];
	struct task *task; /* the one that events come from */
	struct stats stats;
	uint64_t last_id;
	int read_fd;
	GThread *reader;
};

typedef struct sink *rig_view(struct output *output, const struct view_options *options);

/* Nothing reads the output before rig_read() or rig_finish(). `view` may be NULL. */
void rig_start(struct rig *rig, rig_view *view, struct view_options options);
void rig_read(struct rig *rig);
struct call rig_enter(struct rig *rig, const struct function *function, const struct call *parent,
		      uint64_t start_ns);
struct call rig_open(struct rig *rig, const struct function *function, uint64_t start_ns);
void rig_leave(struct rig *rig, const struct call *call, uint64_t end_ns, enum how how);
/* A call with no children that returns. */
void rig_call(struct rig *rig, const struct function *function, const struct call *parent,
	      uint64_t duration_ns);
void rig_notice(struct rig *rig, struct notice notice);
/* Death by this signal, in geo_dist under main. */
void rig_kill(struct rig *rig, int number);
/* Ends the trace and returns all that was printed, for the caller to free. */
char *rig_finish(struct rig *rig);
/* Ends the trace and asserts that this is all that was printed. */
void rig_expect(struct rig *rig, const char *expected);
/* The same for the start of the output, with ' standing for " in JSON. */
void rig_expect_start(struct rig *rig, const char *expected);
unsigned rig_count(const char *text, const char *needle);
