/*
 * A runtime runs managed code. Each is described here by what it needs and what it announces, so
 * the rest of ctrace knows none by name. It shows its methods in one of three ways: by probes in
 * its own code; by listing the code that it compiles in a perf map; or by listing there a stub for
 * each method, which calls the one native function that runs them all.
 */
#pragma once

#include "tracer/image/image.h"
#include "tracer/runtime/perf_map.h"

enum runtime_probe_kind {
	RUNTIME_PROBE_NONE,
	RUNTIME_PROBE_ENTER,
	RUNTIME_PROBE_LEAVE,
	RUNTIME_PROBE_UNWOUND, /* straight after a leave: an exception ended that method */
	RUNTIME_PROBE_RETURNED, /* whatever comes next, the method that left last did so normally */
	RUNTIME_PROBE_NAMES_EXPIRE, /* the memory that holds some names is about to be freed */
	RUNTIME_PROBE_COMPILING, /* the function will store the address of new code through
				    `argument` */
	RUNTIME_PROBE_COMPILED, /* its return, which gives 0 for success */
	RUNTIME_PROBE_SUBJECT, /* `argument` stands for the method of the next enter or leave */
	RUNTIME_PROBE_SEMAPHORE, /* needs no probe, only its semaphore, if it is there at all */
};

/* A place in the runtime's own code. One of the three ways to find it is given. */
struct runtime_probe {
	enum runtime_probe_kind kind;
	const char *usdt;
	const char *symbol;
	uint64_t (*find)(const struct image *image);
	unsigned argument;
	bool is_at_returns; /* of that function, in place of its entry */
	const char *otherwise; /* what is lost without it; NULL if no method can be traced */
};

struct setting {
	const char *variable;
	const char *value; /* SETTINGS_FOLDER stands for one that ctrace makes and removes */
	const char *older_variable; /* may be NULL */
	const char *also_good; /* another value, or NULL */
	const char *opposite; /* if set, `value` is a flag, and the variable holds a list of them */
	const char *const *other_lists; /* more variables that may hold it; ends with NULL */
	const char *unless; /* it is left alone if the user has set this variable; may be NULL */
	const char *otherwise; /* what is lost without it, or NULL if nothing is */
	const char *needs_text; /* a runtime whose file lacks this refuses to start with the flag */
	const char *risk; /* what it may do to a program, or NULL */
	bool is_required;
	bool writes_map; /* in /tmp, where it would be left */
};

#define SETTINGS_FOLDER "{folder}"

/* The caller frees all three. */
struct method_name {
	char *function;
	char *module;
	char *path; /* of its source, if that is what the module is named for; or NULL */
};

enum body_kind {
	BODY_NONE, /* no method, or none that can be probed */
	BODY_METHOD,
	BODY_PASSING, /* a method whose memory may be freed and used again without a word */
	BODY_CONTINUATION, /* a running call moves into it, and returns from it */
};

#define RUNTIME_NAME_OPERANDS 4

struct runtime {
	const char *name;
	bool (*is_its_module)(const struct image *image, const char *name);
	bool shows_its_calls; /* those that it makes to libc and the like */
	bool shows_modules; /* a method's name says too little without its module */
	bool announces_unwinding; /* so how a method left is known only at the next event */
	bool has_bare_names; /* a pattern may leave out all but the last part of a method's name */
	bool is_compiled; /* its methods are the code in its perf map, and get probes there */
	const struct setting *settings; /* these lists end with a zeroed entry, and may be NULL */
	const struct setting *sample_settings; /* for frames that have names, and no more */
	const struct runtime_probe *probes;
	const char *probe_module; /* needed if the runtime has several */

	/* Which arguments of an enter or a leave name the method. The first two identify it. */
	unsigned name_operands[RUNTIME_NAME_OPERANDS];
	unsigned name_operand_count;
	/* `subject` is 0 unless a probe has just given one. */
	bool (*read_name)(int memory, const uint64_t *operands, uint64_t subject,
			  struct method_name *name);

	/* The function that the stubs call, if this build is to be traced by those; or 0. */
	uint64_t (*find_runner)(const struct image *image, bool is_sampled);
	const char *(*find_gap)(const struct image *image); /* what its stubs miss, or NULL */
	const char *no_runner; /* why a sample has no methods without one */
	const char *no_map; /* how to have the stubs made */
	const char *map_argument; /* the end of a user's own argument that does so */

	const char *label_prefix; /* if its labels can be told from all others; or NULL */
	enum body_kind (*parse_label)(const char *label, struct method_name *name);
	/* Maps a process's compiled code back to bytecode. Asking may take a moment. */
	void *(*offsets_new)(int tid);
	bool (*find_offset)(void *offsets, const struct perf_entry *body, uint64_t pc,
			    uint32_t *offset);
	void (*offsets_free)(void *offsets);
};

static inline const struct setting *runtime_settings(const struct runtime *runtime, bool is_sampled)
{
	return is_sampled ? runtime->sample_settings : runtime->settings;
}

static inline void method_name_clear(struct method_name *name)
{
	g_free(name->function);
	g_free(name->module);
	g_free(name->path);
}
