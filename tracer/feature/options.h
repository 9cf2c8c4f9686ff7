/* What the command line asks of the features, and how cmd adds one. */
#pragma once

#include "tracer/catalog/catalog.h"
#include "tracer/query/query.h"
#include "tracer/runtime/runtime.h"

struct feature_options {
	bool arguments;
	bool stacks;
	bool lines;
	bool call_lines; /* something shows where each call was made */
	bool inlined;
	bool is_own;
	bool wants_raw_times;
	bool needs_raw_values; /* JSON has them field by field too */
	bool copies_only_in_focus; /* most calls will be thrown away, and are not worth that */
	bool is_attached;
	bool has_focus;
	bool has_syscall_focus;
	struct query *query;
	uint32_t max_string; /* 0 means that memory is not read at all */
	GPtrArray *signatures; /* as --signature gave them */
	bool syscalls;
	bool spells_syscalls; /* something shows their arguments */
	bool locks; /* each wait for one is to be marked */
	bool waits;
	unsigned counted; /* a set of enum counted */
	bool is_coverage;
	bool heap;
	bool only_counts_heap; /* nothing is scanned, and mappings are not followed */
	GPtrArray *allocators; /* these two are as the options gave them */
	GPtrArray *deallocators;
	bool only_heap; /* no call is shown, except as part of an allocation's stack */
	unsigned sample_hz; /* 0 unless calls are only counted, and the time is sampled */
	double budget_percent; /* 0 for no budget */
	const struct runtime *runtime; /* may be NULL */
};

/*
 * Each feature defines one of these, as NAME_feature_add. If the options call for the feature, it
 * joins the catalog's list and fills in the catalog's needs. The options outlive the catalog.
 */
typedef bool feature_adder(struct catalog *catalog, const struct feature_options *options,
			   GError **error);
