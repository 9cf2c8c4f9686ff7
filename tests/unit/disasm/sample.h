/* A module written out in hex, and its plans. */
#pragma once

#include "disasm/planner.h"
#include "disasm/stub/stub.h"

enum {
	SAMPLE_TEXT = 0x1000,
	SAMPLE_DATA = 0x2000,
	SAMPLE_STUB = 0x3000,
	SAMPLE_RECORDER = 0x4000,
	SAMPLE_NUMBER = 2, /* so site ids start at 0x10 */
};

/* An x86 instruction of five bytes, which makes a window by itself. */
#define MOV " b8 01000000 "

/*
 * In `text`, brackets enclose each extent. A letter after the opening one makes it a part named as
 * cold (K), a stripped function (S), or a symbol with no unwind entry (N).
 */
struct source {
	const char *text;
	const char *data;
	uint64_t landing_pad;
	uint64_t object;
	uint64_t frame_start; /* from here to `frame_end`, the frame address is `frame` */
	uint64_t frame_end;
	struct cfa frame;
	struct protected_span protect;
	struct abort_handler handler;
	uint64_t start; /* the entry point of a stripped file that has no unwind entries */
	bool fixed_address;
	bool is_go;
	bool is_generated;
};

struct sample_code {
	struct source source;
	GByteArray *text;
	GByteArray *data;
	struct code code;
	struct survey *survey;
	struct inspector *inspector;
	struct plan *plan; /* the latest */
	GString *description;
};

GByteArray *sample_bytes(const char *hex);
struct sample_code *sample_new(const struct source *source);
void sample_free(struct sample_code *sample);
typedef struct sample_code sample_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sample_t, sample_free)

const struct plan *sample_plan(struct sample_code *sample, uint32_t function,
			       enum coverage coverage, enum probe_mode probe_mode);
/*
 * The latest plan's windows, as offsets in the text: "0-5" is a jump over those bytes, "7!" a
 * breakpoint, "7-9>14" a short jump to a springboard, and "7~" a branch redirected in place.
 */
const char *sample_windows(struct sample_code *sample);
/* The latest plan's sites, such as "entry@0 return@5". */
const char *sample_sites(struct sample_code *sample);
