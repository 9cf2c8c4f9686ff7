#include "disasm/stub/writer.h"

#include <string.h>

void writer_put(struct writer *w, const void *bytes, size_t len)
{
	if (w->bytes)
		memcpy(w->bytes + w->at, bytes, len);
	w->at += len;
}

void writer_mark(struct writer *w, unsigned pushed, bool in_probe)
{
	struct stub_mark here = w->state;

	here.offset = w->at;
	here.pushed = pushed;
	here.in_probe = in_probe;
	here.is_equivalent &= !pushed;
	if (w->marks)
		g_array_append_val(w->marks, here);
}

const uint8_t *writer_original(const struct code *code, const struct insn *insn)
{
	uint64_t available;

	return code_bytes(code->texts, insn->vaddr, &available);
}

uint64_t writer_destination(const struct plan *plan, const struct placement *placement,
			    const struct moved *jump)
{
	if (jump->redirect == NO_REDIRECT)
		return jump->insn.target + placement->bias;
	const struct moved *target = &plan->moved[jump->redirect];

	if (target->in_place)
		return target->insn.vaddr + placement->bias;
	return placement->stub + (jump->skips_entry ? target->after_entry_at : target->probes_at);
}

bool writer_counts(const struct writer *w, enum site_kind kind)
{
	return kind == SITE_LOOP || (w->plan->request.only_counts && kind <= SITE_IMPORT);
}
