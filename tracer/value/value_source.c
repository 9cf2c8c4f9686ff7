#include "tracer/value/value_source.h"

#include "disasm/decode/insn.h"
#include "tracer/target/proc/memory.h"

size_t value_source_peek(const struct value_source *source, uint64_t addr, void *bytes, size_t size)
{
	size_t found = 0;

	if (!source->max_string || addr < LOWEST_COPY)
		return 0;
	if (source->regs)
		return source->memory ? memory_read_some(source->memory, addr, bytes, size)
				      : memory_peek(source->tid, addr, bytes, size);
	const uint8_t *copy = source->copies ? copies_find(source->copies, addr, &found) : NULL;

	if (copy)
		memcpy(bytes, copy, MIN(size, found));
	return MIN(size, found);
}

bool value_source_register(const struct value_source *source, uint64_t number,
			   uint8_t data[REGS_WIDEST], uint64_t size)
{
	if (source->regs)
		return size <= REGS_WIDEST &&
		       regs_read_numbered(source->tid, source->regs, number, data);
	if (!source->recorded || size > sizeof(uint64_t) ||
	    !(source->recorded->present & insn_register_bit(number)))
		return false;
	memcpy(data, &source->recorded->words[__builtin_ctz(insn_register_bit(number))],
	       sizeof(uint64_t));
	return true;
}

bool value_source_word(const struct value_source *source, unsigned number, uint64_t *word)
{
	uint8_t data[REGS_WIDEST];

	return value_source_register(source, number, data, sizeof(*word)) &&
	       memcpy(word, data, sizeof(*word));
}

static bool add_register(const struct value_source *source, int number, unsigned scale,
			 uint64_t *sum)
{
	uint64_t word = 0;
	bool is_known = number == NO_REGISTER || value_source_word(source, number, &word);

	*sum += word * scale;
	return is_known;
}

bool value_source_operand(const struct value_source *source, const struct operand *operand,
			  uint64_t bias, uint64_t *value)
{
	unsigned spare = 64 - 8 * operand->size;
	uint64_t sum = operand->offset + (operand->is_in_module ? bias : 0);

	if (!operand->kind || (operand->is_in_module && !source->regs) ||
	    !add_register(source, operand->base, 1, &sum) ||
	    !add_register(source, operand->index, operand->scale, &sum))
		return false;
	if (operand->kind == OPERAND_MEMORY &&
	    (!source->regs || memory_peek(source->tid, sum, &sum, operand->size) != operand->size))
		return false;
	*value = operand->is_signed ? (uint64_t)((int64_t)(sum << spare) >> spare)
				    : sum << spare >> spare;
	return true;
}
