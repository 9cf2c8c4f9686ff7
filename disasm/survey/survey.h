/*
 * What takes a pass over the whole module to find: which ranges make up each function, and every
 * address that something outside a function can reach. When in doubt, a survey marks an address as
 * reachable.
 */
#pragma once

#include "disasm/decode/code.h"

enum mark {
	MARK_BOUNDARY = 1 << 0, /* a linear sweep starts an instruction here */
	MARK_PINNED = 1 << 1, /* reached or read in a way that cannot be redirected */
	MARK_ENTERED = 1 << 2, /* another function or the unwinder jumps here */
	MARK_CALLED = 1 << 3,
	MARK_TAKEN = 1 << 4, /* an instruction computes this address */
	MARK_READ = 1 << 5, /* an instruction accesses it, or a symbol calls it data */
	MARK_POINTED = 1 << 6, /* data holds this address */
	MARK_CASE = 1 << 7, /* a table of offsets leads here */
};

#define NO_RANGE UINT32_MAX

/* A function is known by the index of the range that holds its entry. */
struct range {
	uint64_t vaddr;
	uint64_t end;
	uint32_t owner;
	uint32_t next_part;
	bool has_unwind : 1;
	bool has_name : 1;
	bool is_cold : 1;
	bool is_sizeless : 1;
	bool is_fragment : 1; /* never entered by a call */
	bool is_known_code : 1; /* see evidence.h */
	bool is_retired : 1; /* its exits are not to be probed, so a jump to it ends a call */
	bool has_hidden_sites : 1; /* may hold an instruction that is always probed */
};

struct survey {
	const struct code *code;
	GArray *ranges; /* struct range, sorted */
	GArray *ranks; /* uint32_t: for each block of addresses, how many ranges start before it */
	uint8_t *marks; /* NULL while only their packed form is kept; see packing.h */
	uint8_t *relative_targets; /* a bit for each address; NULL until labels.c needs them */
	uint64_t start; /* of the marks */
	uint64_t size;
};

/* The segments must span at most SURVEY_MAX_SPAN bytes. */
#define SURVEY_MAX_SPAN (UINT64_C(2) << 30)

/* It has no ranges or marks yet; surveyor_survey() adds them. */
struct survey *survey_new_empty(const struct code *code);
/* All zero, and with room to be read by words. */
uint8_t *survey_new_marks(const struct survey *survey);
void survey_free(struct survey *survey);

/* Takes struct range in any order. Of several at one address, the one added first stays. */
void survey_add_ranges(struct survey *survey, const GArray *ranges);
uint32_t survey_find(const struct survey *survey, uint64_t vaddr);
/* The function that starts exactly here, or NO_RANGE. */
uint32_t survey_function_at(const struct survey *survey, uint64_t vaddr);

static inline struct range *survey_range(const struct survey *survey, uint32_t index)
{
	return &g_array_index(survey->ranges, struct range, index);
}

static inline unsigned survey_marks(const struct survey *survey, uint64_t vaddr)
{
	return vaddr - survey->start < survey->size ? survey->marks[vaddr - survey->start] : 0;
}

static inline void survey_mark(struct survey *survey, uint64_t vaddr, unsigned marks)
{
	if (vaddr - survey->start < survey->size)
		survey->marks[vaddr - survey->start] |= marks;
}
