#include "disasm/uses.h"

#include <capstone.h>

#include "disasm/insn.h"

enum {
	DWARF_XMM0 = 17,
	VECTOR_REGISTERS = 8,
	WORD = 8,
	MAX_STEPS = 512,
};

struct reader {
	const struct code *code;
	struct extent function;
	csh handle;
	cs_insn *detailed;
	struct insn insn;
};

/* By DWARF number. Those that carry no arguments are left empty. */
static const x86_reg families[][5] = {
	[0] = { X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH },
	[1] = { X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH },
	[2] = { X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH },
	[4] = { X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL },
	[5] = { X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL },
	[8] = { X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B },
	[9] = { X86_REG_R9, X86_REG_R9D, X86_REG_R9W, X86_REG_R9B },
};

static uint32_t bit_of(unsigned reg)
{
	static const x86_reg vectors[] = { X86_REG_XMM0, X86_REG_YMM0, X86_REG_ZMM0 };

	for (size_t i = 0; i < G_N_ELEMENTS(vectors); i++)
		if (reg - vectors[i] < VECTOR_REGISTERS)
			return 1U << (DWARF_XMM0 + reg - vectors[i]);
	for (size_t i = 0; reg && i < G_N_ELEMENTS(families); i++)
		for (size_t j = 0; j < G_N_ELEMENTS(*families); j++)
			if (families[i][j] == reg)
				return 1U << i;
	return 0;
}

static struct reader open_reader(const struct code *code, struct extent function)
{
	struct reader reader = { .code = code, .function = function };

	if (cs_open(CS_ARCH_X86, CS_MODE_64, &reader.handle) != CS_ERR_OK)
		g_error("Capstone was built without x86");
	cs_option(reader.handle, CS_OPT_DETAIL, CS_OPT_ON);
	reader.detailed = cs_malloc(reader.handle);
	return reader;
}

static void close_reader(struct reader *reader)
{
	cs_free(reader->detailed, 1);
	cs_close(&reader->handle);
}

static const cs_x86 *read_at(struct reader *reader, uint64_t vaddr)
{
	uint64_t available;
	const uint8_t *bytes = code_bytes(reader->code->texts, vaddr, &available);

	if (!bytes || vaddr - reader->function.vaddr >= reader->function.size ||
	    !insn_decode(bytes, available, vaddr, &reader->insn))
		return NULL;
	size_t size = reader->insn.len;

	return cs_disasm_iter(reader->handle, &bytes, &size, &vaddr, reader->detailed)
		       ? &reader->detailed->detail->x86
		       : NULL;
}

static bool starts_with_any(const char *mnemonic, const char *const *prefixes)
{
	while (*prefixes && !g_str_has_prefix(mnemonic, *prefixes))
		prefixes++;
	return *prefixes;
}

/* Capstone's own account is no proof: it has `xor eax,eax` and `push rax` read the register. */
static uint32_t surely_read(const cs_insn *insn)
{
	static const char *const updates[] = { "cmp", "test", "ucomi", "comi", "add", "sub",
					       "mul", "div",  "xor",   "inc",  "dec", "neg",
					       "sh",  "sar",  "ro",    NULL };
	const cs_x86 *x86 = &insn->detail->x86;
	bool is_update = !g_str_has_prefix(insn->mnemonic, "round") &&
			 (starts_with_any(insn->mnemonic, updates) ||
			  (insn->id == X86_INS_IMUL && x86->op_count < 3));
	uint32_t read = insn->id == X86_INS_CDQE ? bit_of(X86_REG_EAX) : 0, seen = 0;

	for (int i = 0; i < x86->op_count; i++) {
		const cs_x86_op *operand = &x86->operands[i];
		uint32_t bit = operand->type == X86_OP_REG ? bit_of(operand->reg) : 0;

		if (operand->type == X86_OP_MEM)
			read |= bit_of(operand->mem.base) | bit_of(operand->mem.index);
		/* One register twice is how a constant is made, but for these. */
		if (seen & bit && insn->id != X86_INS_TEST && insn->id != X86_INS_ADD &&
		    !g_str_has_prefix(insn->mnemonic, "mov"))
			return 0;
		/* The middle operand of an AVX conversion is any register that is to hand. */
		if (i ? i == x86->op_count - 1 || x86->operands[i + 1].type == X86_OP_IMM
		      : is_update)
			read |= bit;
		seen |= bit;
	}
	return read;
}

static uint32_t maybe_written(const struct reader *reader)
{
	const cs_detail *detail = reader->detailed->detail;
	const cs_x86_op *operands = detail->x86.operands;
	uint32_t written = 0;

	for (int i = 0; i < detail->regs_write_count; i++)
		written |= bit_of(detail->regs_write[i]);
	for (int i = 0; i < detail->x86.op_count; i++)
		if (operands[i].type == X86_OP_REG && (!i || operands[i].access & CS_AC_WRITE))
			written |= bit_of(operands[i].reg);
	return written;
}

/* `intact` are the registers that still hold what came in. */
static uint32_t follow(struct reader *reader, uint64_t vaddr, uint32_t intact, GHashTable *visited)
{
	uint32_t read = 0;

	while (g_hash_table_size(visited) < MAX_STEPS &&
	       g_hash_table_add(visited, GSIZE_TO_POINTER(vaddr)) && read_at(reader, vaddr)) {
		struct insn insn = reader->insn;

		if (insn.kind == INSN_PLAIN) {
			read |= intact & surely_read(reader->detailed);
			intact &= ~maybe_written(reader);
		} else if (insn.kind == INSN_BRANCH) {
			read |= follow(reader, insn.target, intact, visited);
		} else if (insn.kind != INSN_JUMP && insn.kind != INSN_NOP &&
			   insn.kind != INSN_LANDING) {
			break;
		}
		vaddr = insn.kind == INSN_JUMP ? insn.target : insn_end(&insn);
	}
	return read;
}

uint32_t uses_of_registers(const struct code *code, struct extent function, uint64_t vaddr)
{
	g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
	struct reader reader = open_reader(code, function);
	uint32_t read = follow(&reader, vaddr, UINT32_MAX, visited);

	close_reader(&reader);
	return read;
}

static uint64_t words_under(const struct reader *reader, const cs_x86_op *operand)
{
	if (operand->type != X86_OP_MEM || operand->mem.disp <= 0 ||
	    (operand->mem.base != X86_REG_RSP && operand->mem.base != X86_REG_RBP))
		return 0;
	struct cfa cfa = code_cfa(reader->code, reader->insn.vaddr);
	uint64_t word = (uint64_t)(operand->mem.disp - cfa.offset) / WORD;
	int base =
		operand->mem.base == X86_REG_RSP ? insn_abi.stack_pointer : insn_abi.frame_pointer;

	/* lea has the size of its result, and so counts for one word. */
	uint64_t words = (UINT64_C(1) << (operand->size + WORD - 1) / WORD) - 1;

	return cfa.reg == base && word < 64 ? words << word : 0;
}

uint64_t uses_of_stack(const struct code *code, struct extent function)
{
	struct reader reader = open_reader(code, function);
	uint64_t words = 0;
	const cs_x86 *x86;

	for (uint64_t at = function.vaddr; (x86 = read_at(&reader, at)); at += reader.insn.len)
		for (int i = 0; i < x86->op_count; i++)
			words |= words_under(&reader, &x86->operands[i]);
	close_reader(&reader);
	return words;
}
