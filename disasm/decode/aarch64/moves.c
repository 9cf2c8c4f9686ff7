#include "disasm/decode/moves.h"

#include "disasm/decode/aarch64/encoding.h"
#include "disasm/decode/aarch64/fetch.h"

#define IS_VECTOR(word) field(word, 26, 1)

static const struct spot nowhere = { .reg = MOVES_NOWHERE };

/* Here 31 is the zero register. */
static struct spot data_register(uint32_t word, unsigned number)
{
	if (IS_VECTOR(word))
		return (struct spot){ .reg = DWARF_V0 + (int)number };
	return (struct spot){ .reg = number == SP_OR_ZERO ? MOVES_NOWHERE : (int)number };
}

static struct move transfer(struct spot reg, struct spot memory, unsigned size, bool is_load)
{
	return (struct move){ MOVE_COPY, is_load ? reg : memory, is_load ? memory : reg,
			      .size = size };
}

/* `indexing` is 1 if the base changes afterwards, and 3 if it does first. */
static int write_back(struct move *moves, int count, uint32_t word, unsigned indexing,
		      int64_t offset)
{
	struct spot base = { .reg = (int)source_of(word) };

	if (indexing % 2)
		moves[count++] = (struct move){ MOVE_ADD, base, base, .number = offset };
	return count;
}

static int read_single(uint32_t word, struct move *moves)
{
	bool is_wide = IS_VECTOR(word) && field(word, 23, 1), is_scaled = field(word, 24, 1);
	unsigned size = is_wide ? 16 : 1U << field(word, 30, 2);
	unsigned indexing = is_scaled ? 0 : field(word, 10, 2);
	int64_t offset =
		is_scaled ? (int64_t)field(word, 10, 12) * size : signed_field(word, 12, 9);

	*moves = transfer(data_register(word, destination_of(word)),
			  (struct spot){ (int)source_of(word), true, indexing == 1 ? 0 : offset },
			  size, field(word, 22, IS_VECTOR(word) ? 1 : 2));
	return write_back(moves, 1, word, indexing, offset);
}

static int read_pair(uint32_t word, struct move *moves)
{
	unsigned size = 4U << (field(word, 30, 2) >> !IS_VECTOR(word)),
		 indexing = field(word, 23, 2);
	int64_t offset = signed_field(word, 15, 7) * size;
	struct spot memory = { (int)source_of(word), true, indexing == 1 ? 0 : offset };
	bool is_load = field(word, 22, 1);

	if (is_load && destination_of(word) == source_of(word))
		return -1;
	moves[0] = transfer(data_register(word, destination_of(word)), memory, size, is_load);
	memory.offset += size;
	moves[1] = transfer(data_register(word, field(word, 10, 5)), memory, size, is_load);
	return write_back(moves, 2, word, indexing, offset);
}

int moves_read(struct operands *reader G_GNUC_UNUSED, const struct code *code,
	       const struct insn *insn, struct move moves[MOVES_MOST])
{
	uint32_t word = word_at(code, insn->vaddr);
	struct spot to = { .reg = (int)destination_of(word) },
		    from = { .reg = (int)source_of(word) };
	struct spot vector = { .reg = DWARF_V0 + to.reg };
	int64_t number = (int64_t)field(word, 10, 12) << 12 * field(word, 22, 1);

	if (IS(word, 0x3b000000, 0x39000000) || IS(word, 0x3b200000, 0x38000000))
		return read_single(word, moves);
	if (IS(word, 0x3a000000, 0x28000000))
		return read_pair(word, moves);
	/* Any other access to memory, and whatever SVE does. */
	if (IS(word, 0x0a000000, 0x08000000) || IS(word, 0x1e000000, 0x04000000))
		return -1;
	if (IS(word, 0xfffff01f, 0xd503201f))
		return 0;
	if (IS(word, 0xbf800000, 0x91000000)) {
		*moves = (struct move){ MOVE_ADD, to, from,
					.number = field(word, 30, 1) ? -number : number };
	} else if (IS(word, 0x7fe0ffe0, 0x2a0003e0)) {
		*moves = (struct move){ MOVE_COPY, data_register(word, to.reg),
					data_register(word, field(word, 16, 5)),
					.size = 4U << field(word, 31, 1) };
	} else if (IS(word, 0xfffffc00, 0x12000000)) {
		*moves = (struct move){ MOVE_LOW_BIT, to, from, .size = 1 };
	} else if (IS(word, 0xffbffc00, 0x1e204000)) {
		from.reg += DWARF_V0;
		*moves = (struct move){ MOVE_COPY, vector, from, .size = 4U << field(word, 22, 1) };
	} else {
		/* A comparison names the zero register, but so could a change of the stack pointer.
		 */
		moves[0] = (struct move){ .to = to, .from = nowhere };
		moves[1] = (struct move){ .to = vector, .from = nowhere };
		return to.reg == SP_OR_ZERO && field(word, 29, 1) && !field(word, 26, 1)
			       ? 0
			       : 1 + IS_VECTOR(word);
	}
	return 1;
}
