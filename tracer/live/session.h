/*
 * One live trace. It must run on the process's first thread, with SIGCHLD and the signals that end
 * it (SIGINT, SIGTERM, SIGHUP) blocked, and the process must have no children of its own.
 */
#pragma once

#include "tracer/probe/catalog.h"
#include "tracer/trace/stack.h"

struct session_options {
	struct calls calls;
	uint64_t duration_ns; /* 0 for no limit */
	double budget_percent; /* 0 for none */
	bool follows_children;
	bool is_timeless; /* the sink has no use for times */
	/* Called when there is sure to be a trace, before any of it is written. */
	void (*on_started)(void *context);
	/* Called once the probes of an attach are live. */
	void (*on_attached)(int pid, unsigned threads);
	void *context;
};

struct session;

/* What the catalog must watch for, given the privileges of this process. */
unsigned session_watches(void);
struct session *session_new(struct catalog *catalog, const struct session_options *options);
void session_free(struct session *session);

/* Traces a child of the front process from its next exec. */
bool session_adopt(struct session *session, int pid, GError **error);
/* Plans every process before it touches any. On failure, session_run() cleans up and says why. */
void session_attach(struct session *session, const GArray *pids);
/* Returns when everything has ended or been detached. False if what was asked for failed. */
bool session_run(struct session *session, GError **error);
void session_note_start(struct session *session);
/* Whether there is anything to report. */
bool session_has_traced(const struct session *session);
void session_finish(struct session *session);
