#include "tracer/feature/values/errors.h"

#include "disasm/decode/address.h"
#include "disasm/decode/moves.h"
#include "tracer/image/lookup.h"
#include "tracer/target/proc/memory.h"

enum {
	MOST_INSNS = 8,
	NOWHERE = 1, /* not 0, so that probes stop asking */
};

/* That function adds to the thread pointer a constant, or a word that the loader has set. */
static bool find_offset(const struct injected *injected, const struct loaded_module *loaded,
			int64_t *offset)
{
	const struct code *code = &loaded->module->image->code;
	uint64_t at = lookup_symbol(loaded->module->image, "__errno_location");
	struct operands reader = operands_open();
	struct move moves[MOVES_MOST];
	struct insn insn = { 0 };

	*offset = 0;
	for (int i = 0; at && i < MOST_INSNS && code_decode(code, at, &insn) &&
			insn_falls_through(&insn) && !insn_is_call(&insn);
	     i++) {
		struct address slot = address_named_by(code, &insn);
		int64_t word = 0;

		if (slot.is_accessed && slot.vaddr)
			memory_read(injected->memory, loaded->bias + slot.vaddr, &word,
				    sizeof(word));
		else if (moves_read(&reader, code, &insn, moves) == 1 && moves->kind == MOVE_ADD)
			word = moves->number;
		*offset += word;
		at = insn_end(&insn);
	}
	operands_close(&reader);
	return insn.kind == INSN_RETURN && *offset;
}

static uint64_t find_address(const struct thread *thread, const struct module *library,
			     const struct regs *regs)
{
	const struct injected *injected = thread->space->injected;
	int64_t offset;

	for (guint i = 0; i < injected->modules->all->len; i++) {
		const struct loaded_module *loaded = injected->modules->all->pdata[i];

		if (loaded->module == library && find_offset(injected, loaded, &offset))
			return regs_thread_pointer(regs) + offset;
	}
	return NOWHERE;
}

bool errors_read(struct thread *thread, const struct module *library,
		 const struct value_source *source, int *code)
{
	struct ring *ring = thread->stream.ring;
	uint64_t addr = ring ? ring->header->words[WORD_ERRNO] : 0;

	if (!addr && source->regs)
		addr = find_address(thread, library, source->regs);
	if (ring && source->regs)
		ring->header->words[WORD_ERRNO] = addr;
	return value_source_peek(source, addr, code, sizeof(*code)) == sizeof(*code) && *code;
}
