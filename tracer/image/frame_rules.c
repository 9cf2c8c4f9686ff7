#include "tracer/image/frame_rules.h"

#include <dwarf.h>
#include <stdlib.h>

static bool read_rule(Dwarf_Frame *frame, struct frame_rule *rule)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) || count != 1 || ops->atom != DW_OP_bregx ||
	    ops->number >= FRAME_RULE_REGISTERS)
		return false;
	*rule = (struct frame_rule){ ops->number, .cfa_offset = (int64_t)ops->number2,
				     .has_live_link = true };
	for (int i = 0; i < FRAME_RULE_REGISTERS; i++)
		if (!dwarf_frame_register(frame, i, room, &ops, &count) && count == 2 &&
		    ops->atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst)
			rule->saved_at[i] = (int64_t)ops[1].number;
	return true;
}

bool frame_rules_find(Dwarf_CFI *cfi, uint64_t vaddr, struct frame_rule *rule)
{
	Dwarf_Frame *frame;

	if (!cfi || dwarf_cfi_addrframe(cfi, vaddr, &frame))
		return false;
	bool is_simple = read_rule(frame, rule);

	free(frame);
	return is_simple;
}
