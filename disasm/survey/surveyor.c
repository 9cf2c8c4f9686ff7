#include "disasm/survey/surveyor.h"

#include "disasm/survey/evidence.h"
#include "disasm/survey/labels.h"
#include "disasm/survey/ranges.h"

enum {
	MAX_LINK_PASSES = 8,
};

/*
 * A stripped cold part can start with an empty frame, and is then recognised only by the branch
 * that leads to it.
 */
static bool looks_like_cold_part(const struct survey *survey, const struct edge *edge,
				 const struct range *range)
{
	return edge->kind == INSN_BRANCH && range->has_unwind && !range->has_name &&
	       !(survey_marks(survey, range->vaddr) & (MARK_CALLED | MARK_TAKEN | MARK_POINTED));
}

/* The part joins the function that `relative` belongs to. Returns whether that is new. */
static bool adopt(struct survey *survey, uint32_t relative, uint32_t part_index)
{
	uint32_t parent_index = survey_range(survey, relative)->owner;
	struct range *parent = survey_range(survey, parent_index);
	struct range *part = survey_range(survey, part_index);

	if (parent->is_fragment || !part->is_fragment || part->owner != part_index)
		return false;
	part->owner = parent_index;
	part->next_part = parent->next_part;
	parent->next_part = part_index;
	return true;
}

struct crossing {
	const struct edge *edge;
	uint32_t from;
	uint32_t to;
};

static GArray *find_crossings(struct survey *survey, const GArray *edges)
{
	GArray *crossings = g_array_new(false, false, sizeof(struct crossing));

	for (guint i = 0; i < edges->len; i++) {
		const struct edge *edge = &g_array_index(edges, struct edge, i);
		struct crossing crossing = { .edge = edge, .to = survey_find(survey, edge->to) };

		if (crossing.to == NO_RANGE) {
			survey_mark(survey, edge->to, MARK_PINNED);
			continue;
		}
		const struct range *to = survey_range(survey, crossing.to);

		if (edge->kind == INSN_CALL && to->has_unwind && to->vaddr == edge->to)
			continue;
		crossing.from = survey_find(survey, edge->from);
		if (crossing.from != crossing.to)
			g_array_append_val(crossings, crossing);
	}
	return crossings;
}

static void find_unnamed_fragments(struct survey *survey, const GArray *crossings)
{
	uint32_t *jumper = g_new(uint32_t, survey->ranges->len + 1);
	bool *is_shared = g_new0(bool, survey->ranges->len + 1);

	for (guint i = 0; i < crossings->len; i++) {
		const struct crossing *crossing = &g_array_index(crossings, struct crossing, i);

		jumper[crossing->to] = crossing->from;
	}
	for (guint i = 0; i < crossings->len; i++) {
		const struct crossing *crossing = &g_array_index(crossings, struct crossing, i);

		is_shared[crossing->to] |= jumper[crossing->to] != crossing->from;
	}
	for (guint i = 0; i < crossings->len; i++) {
		const struct crossing *crossing = &g_array_index(crossings, struct crossing, i);
		struct range *to = survey_range(survey, crossing->to);

		if (!is_shared[crossing->to] && looks_like_cold_part(survey, crossing->edge, to))
			to->is_fragment = true;
	}
	g_free(jumper);
	g_free(is_shared);
}

static void link_named_parts(struct survey *survey)
{
	const GArray *extents = survey->code->extents;

	for (guint i = 0; i < extents->len; i++) {
		const struct extent *extent = &g_array_index(extents, struct extent, i);
		uint32_t parent =
			extent->parent ? survey_function_at(survey, extent->parent) : NO_RANGE;

		if (parent != NO_RANGE)
			adopt(survey, parent, survey_find(survey, extent->vaddr));
	}
}

static bool link_jumping_parts(struct survey *survey, const GArray *crossings)
{
	bool has_linked = false;

	for (guint i = 0; i < crossings->len; i++) {
		const struct crossing *crossing = &g_array_index(crossings, struct crossing, i);

		if (crossing->from == NO_RANGE || crossing->edge->kind == INSN_CALL)
			continue;
		has_linked |= adopt(survey, crossing->from, crossing->to);
		/*
		 * A part that only a jump table leads to is linked to the function that it jumps
		 * back into.
		 */
		if (crossing->edge->to != survey_range(survey, crossing->to)->vaddr)
			has_linked |= adopt(survey, crossing->to, crossing->from);
	}
	return has_linked;
}

/* An abort handler is a part of its sequence's function, so a jump back to the entry is a loop. */
static void link_abort_handlers(struct survey *survey)
{
	const GArray *handlers = survey->code->abort_handlers;

	for (guint i = 0; i < handlers->len; i++) {
		const struct abort_handler *handler =
			&g_array_index(handlers, struct abort_handler, i);
		uint32_t function = survey_find(survey, handler->sequence);
		uint32_t part = survey_find(survey, handler->vaddr);

		if (function == NO_RANGE || part == NO_RANGE || part == function)
			continue;
		struct range *range = survey_range(survey, part);

		if (range->vaddr != handler->vaddr || range->next_part != NO_RANGE ||
		    survey_marks(survey, range->vaddr) & MARK_CALLED)
			continue;
		range->is_fragment = range->is_cold = true;
		adopt(survey, function, part);
	}
}

/* One part may be reached only through another, and so be linked on a later pass. */
static void link_parts(struct survey *survey, const GArray *crossings)
{
	link_named_parts(survey);
	for (int pass = 0; pass < MAX_LINK_PASSES; pass++) {
		link_abort_handlers(survey);
		if (!link_jumping_parts(survey, crossings))
			break;
	}
}

static void pin_crossings(struct survey *survey, const GArray *crossings)
{
	for (guint i = 0; i < crossings->len; i++) {
		const struct crossing *crossing = &g_array_index(crossings, struct crossing, i);

		if (crossing->from == NO_RANGE)
			survey_mark(survey, crossing->edge->to, MARK_PINNED);
		else if (survey_range(survey, crossing->from)->owner !=
			 survey_range(survey, crossing->to)->owner)
			survey_mark(survey, crossing->edge->to, MARK_PINNED | MARK_ENTERED);
	}
}

static void note_hidden_sites(struct survey *survey, const struct sweep *sweep)
{
	for (guint i = 0; i < sweep->hidden_sites->len; i++) {
		uint32_t index =
			survey_find(survey, g_array_index(sweep->hidden_sites, uint64_t, i));

		if (index != NO_RANGE)
			survey_range(survey, survey_range(survey, index)->owner)->has_hidden_sites =
				true;
	}
}

static void mark_all(struct survey *survey, const GArray *vaddrs, unsigned marks)
{
	for (guint i = 0; i < vaddrs->len; i++)
		survey_mark(survey, g_array_index(vaddrs, uint64_t, i), marks);
}

static void mark_abort_handlers(struct survey *survey)
{
	const GArray *handlers = survey->code->abort_handlers;

	for (guint i = 0; i < handlers->len; i++)
		survey_mark(survey, g_array_index(handlers, struct abort_handler, i).vaddr,
			    MARK_PINNED | MARK_ENTERED);
}

struct survey *surveyor_survey(const struct code *code)
{
	struct survey *survey = survey_new_empty(code);
	struct sweep sweep;

	survey->marks = survey_new_marks(survey);
	mark_abort_handlers(survey);
	sweep_run(&sweep, survey);
	labels_mark(survey, sweep.references);
	mark_all(survey, code->landing_pads, MARK_PINNED | MARK_ENTERED);
	mark_all(survey, code->objects, MARK_PINNED | MARK_READ);
	evidence_mark_reads(survey, sweep.takers);
	ranges_find(survey, &sweep);

	g_autoptr(GArray) crossings = find_crossings(survey, sweep.edges);

	find_unnamed_fragments(survey, crossings);
	link_parts(survey, crossings);
	pin_crossings(survey, crossings);
	evidence_weigh(survey, sweep.edges);
	note_hidden_sites(survey, &sweep);
	sweep_clear(&sweep);
	return survey;
}
