#include "disasm/sweep.h"

#include "disasm/insn.h"

static void note_operands(struct sweep *sweep, struct survey *survey, const struct insn *insn)
{
	if (insn->pc_relative && insn->takes_address) {
		if (!(survey_marks(survey, insn->target) & MARK_TAKEN))
			g_array_append_val(sweep->references, insn->target);
		survey_mark(survey, insn->target, MARK_TAKEN | MARK_PINNED);
	} else if (insn->pc_relative) {
		survey_mark(survey, insn->target, MARK_READ | MARK_PINNED);
	}
	if (survey->code->fixed_address && insn->constant)
		survey_mark(survey, insn->constant, MARK_TAKEN | MARK_PINNED);
	if (insn->kind == INSN_SYSCALL || insn->kind == INSN_LOAD_SP ||
	    insn->kind == INSN_RING_REGISTER)
		g_array_append_val(sweep->hidden_sites, insn->vaddr);
}

/* Branches inside a span of known size are left for that function's own plan to find. */
static void sweep_span(struct sweep *sweep, struct survey *survey, const struct segment *text,
		       uint64_t start, uint64_t end, bool is_sized)
{
	struct insn insn;

	for (uint64_t at = start; at < end;) {
		if (!insn_decode(text->bytes + (at - text->vaddr), text->vaddr + text->size - at,
				 at, &insn)) {
			at++;
			continue;
		}
		survey_mark(survey, at, MARK_BOUNDARY);
		note_operands(sweep, survey, &insn);
		at += insn.len;
		if (!insn_has_direct_target(&insn))
			continue;
		if (insn.kind == INSN_CALL)
			survey_mark(survey, insn.target, MARK_CALLED | MARK_PINNED);
		if (!is_sized || insn.target < start || insn.target >= end) {
			struct edge edge = { insn.vaddr, insn.target, insn.kind };

			g_array_append_val(sweep->edges, edge);
		}
	}
}

void sweep_run(struct sweep *sweep, struct survey *survey)
{
	const struct code *code = survey->code;
	guint next = 0;

	sweep->edges = g_array_new(false, false, sizeof(struct edge));
	sweep->references = g_array_new(false, false, sizeof(uint64_t));
	sweep->hidden_sites = g_array_new(false, false, sizeof(uint64_t));
	for (guint i = 0; i < code->texts->len; i++) {
		const struct segment *text = &g_array_index(code->texts, struct segment, i);
		uint64_t at = text->vaddr, end = text->vaddr + text->size;

		for (; next < code->extents->len; next++) {
			const struct extent *extent =
				&g_array_index(code->extents, struct extent, next);

			if (extent->vaddr >= end)
				break;
			sweep_span(sweep, survey, text, at, extent->vaddr, false);
			at = extent->vaddr + extent->size;
			sweep_span(sweep, survey, text, extent->vaddr, at, true);
		}
		sweep_span(sweep, survey, text, at, end, false);
	}
}

void sweep_clear(struct sweep *sweep)
{
	g_array_unref(sweep->edges);
	g_array_unref(sweep->references);
	g_array_unref(sweep->hidden_sites);
}
