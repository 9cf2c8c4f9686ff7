/*
 * Lengths come from the opcode maps, not from Capstone: this is some twenty times faster, and it
 * is right for the vector encodings that Capstone 4 rejects or measures wrongly.
 */
#include "disasm/decode/insn.h"

#include <elf.h>
#include <string.h>
#include <sys/syscall.h>

const struct abi insn_abi = {
	.elf_machine = EM_X86_64,
	.jump_slot_relocation = R_X86_64_JUMP_SLOT,
	.got_relocation = R_X86_64_GLOB_DAT,
	.irelative_relocation = R_X86_64_IRELATIVE,
	.relative_relocation = R_X86_64_RELATIVE,
	.absolute_relocation = R_X86_64_64,
	.stack_pointer = 7,
	.frame_pointer = 6,
	.callee_saved = 1 << 3 | 1 << 6 | 0xf << 12, /* rbx, rbp, and r12 to r15 */
	.entry_cfa_offset = 8,
	.jump_len = 5,
	.disguised_jump_len = 6,
	.short_jump_len = 2,
	.short_jump_reach = 125,
	.trap_len = 1,
	.trap = { 0xcc },
	.jump_reach = INT32_MAX,
	.syscall_arguments = { 5, 4, 1, 10, 8, 9 },
	.own_watched_syscall = SYS_arch_prctl,
	.dup2_syscall = SYS_dup2,
};

enum {
	MAX_LEN = 15,
	REX_W = 8,
	REX_R = 4,
	REX_B = 1,
	REG_SP = 4,
	REG_BP = 5,
};

/*
 * What follows each opcode:
 *   .  nothing         m  ModRM             x  invalid            p  it is a prefix
 *   b  imm8            B  ModRM, imm8       w  imm16              e  imm16, imm8
 *   z  imm16 or 32     Z  ModRM, z          v  imm16, 32 or 64    a  an address
 *   j  rel8            J  rel32             t  ModRM, and an immediate if it is TEST
 *   r  ModRM that always names a register   D  ModRM, imm32       W  ModRM, two imm8
 */
static const char one_byte_shapes[] = "mmmmbzxxmmmmbzx."
				      "mmmmbzxxmmmmbzxx"
				      "mmmmbzpxmmmmbzpx"
				      "mmmmbzpxmmmmbzpx"
				      "pppppppppppppppp"
				      "................"
				      "xx.mppppzZbB...."
				      "jjjjjjjjjjjjjjjj"
				      "BZxBmmmmmmmmmmmm"
				      "..........x....."
				      "aaaa....bz......"
				      "bbbbbbbbvvvvvvvv"
				      "BBw...BZe.w..bx."
				      "mmmmxxx.mmmmmmmm"
				      "jjjjbbbbJJxj...."
				      "p.pp..tt......mm";

static const char two_byte_shapes[] = "mmmmx.....x.xm.B"
				      "mmmmmmmmmmmmmmmm"
				      "rrrrxxxxmmmmmmmm"
				      "......x.xxxxxxxx"
				      "mmmmmmmmmmmmmmmm"
				      "mmmmmmmmmmmmmmmm"
				      "mmmmmmmmmmmmmmmm"
				      "BBBBmmm.mmxxmmmm"
				      "JJJJJJJJJJJJJJJJ"
				      "mmmmmmmmmmmmmmmm"
				      "...mBmmm...mBmmm"
				      "mmmmmmmmmmBmmmmm"
				      "mmBmBBBm........"
				      "mmmmmmmmmmmmmmmm"
				      "mmmmmmmmmmmmmmmm"
				      "mmmmmmmmmmmmmmmm";

enum map {
	MAP_ONE_BYTE,
	MAP_TWO_BYTE,
	MAP_OTHER,
};

struct fields {
	const uint8_t *bytes;
	unsigned at;
	enum map map;
	uint8_t opcode;
	uint8_t rex;
	uint8_t mod, reg, rm;
	uint8_t repeat;
	bool operand16;
	bool address32;
};

static int32_t read_int32(const uint8_t *bytes)
{
	int32_t value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

static void read_prefixes(struct fields *f)
{
	for (; f->at < MAX_LEN && one_byte_shapes[f->bytes[f->at]] == 'p'; f->at++) {
		uint8_t prefix = f->bytes[f->at];

		f->rex = (prefix & 0xf0) == 0x40 ? prefix : 0;
		f->operand16 |= prefix == 0x66;
		f->address32 |= prefix == 0x67;
		if (prefix == 0xf2 || prefix == 0xf3)
			f->repeat = prefix;
	}
}

static char vector_shape(struct fields *f, unsigned payload, unsigned map)
{
	f->at += payload;
	f->opcode = f->bytes[f->at++];
	f->map = MAP_OTHER;
	switch (map) {
	case 1:
		if (f->opcode == 0x77)
			return '.';
		return two_byte_shapes[f->opcode] == 'B' ? 'B' : 'm';
	case 2:
	case 5:
	case 6:
	case 9:
		return 'm';
	case 3:
	case 8:
		return 'B';
	case 10:
		return 'D';
	default:
		return 'x';
	}
}

static char escaped_shape(struct fields *f)
{
	f->opcode = f->bytes[f->at++];
	f->map = MAP_TWO_BYTE;
	if (f->opcode == 0x38 || f->opcode == 0x3a) {
		f->map = MAP_OTHER;
		f->at++;
		return f->opcode == 0x38 ? 'm' : 'B';
	}
	if (f->opcode == 0x78 && (f->operand16 || f->repeat == 0xf2))
		return 'W';
	return two_byte_shapes[f->opcode];
}

static char read_opcode(struct fields *f)
{
	f->opcode = f->bytes[f->at++];
	uint8_t next = f->bytes[f->at];

	switch (f->opcode) {
	case 0x0f:
		return escaped_shape(f);
	case 0xc5:
		return vector_shape(f, 1, 1);
	case 0xc4:
		return vector_shape(f, 2, next & 0x1f);
	case 0x62:
		return vector_shape(f, 3, next & 7);
	case 0x8f:
		return (next & 0x1f) >= 8 ? vector_shape(f, 2, next & 0x1f) : 'm';
	default:
		return one_byte_shapes[f->opcode];
	}
}

static void read_modrm(struct fields *f, struct insn *insn, bool register_only)
{
	uint8_t modrm = f->bytes[f->at];

	insn->modrm_at = f->at++;
	f->mod = modrm >> 6;
	f->reg = modrm >> 3 & 7;
	f->rm = modrm & 7;
	if (f->mod == 3 || register_only)
		return;
	uint8_t base = f->rm == REG_SP ? f->bytes[f->at++] & 7 : f->rm;

	if (f->mod == 0 && f->rm == REG_BP) {
		insn->pc_relative = true;
		insn->relative_at = f->at;
		f->at += 4;
	} else if (f->mod == 2 || (f->mod == 0 && base == REG_BP)) {
		insn->constant = read_int32(f->bytes + f->at);
		f->at += 4;
	} else {
		f->at += f->mod;
	}
}

static unsigned immediate_len(const struct fields *f, char shape)
{
	unsigned full = f->operand16 && !(f->rex & REX_W) ? 2 : 4;

	switch (shape) {
	case 'b':
	case 'B':
	case 'j':
		return 1;
	case 'w':
	case 'W':
		return 2;
	case 'e':
		return 3;
	case 'D':
		return 4;
	case 'J':
	case 'z':
	case 'Z':
		return full;
	case 'v':
		return f->rex & REX_W ? 8 : full;
	case 'a':
		return f->address32 ? 4 : 8;
	case 't':
		if (f->reg > 1)
			return 0;
		return f->opcode == 0xf6 ? 1 : full;
	default:
		return 0;
	}
}

static void classify_move(const struct fields *f, struct insn *insn)
{
	unsigned reg = f->reg | (f->rex & REX_R ? 8 : 0);
	unsigned rm = f->rm | (f->rex & REX_B ? 8 : 0);
	bool to_reg = f->opcode == 0x8b;

	if (!(f->rex & REX_W))
		return;
	if (f->mod != 3 && reg == REG_SP) {
		insn->kind = to_reg ? INSN_LOAD_SP : INSN_PLAIN;
		insn->saves_sp = !to_reg;
	} else if (f->mod == 3 && (to_reg ? reg : rm) == REG_SP && (to_reg ? rm : reg) != REG_BP) {
		insn->kind = INSN_LOAD_SP;
	}
}

static void classify_group5(const struct fields *f, struct insn *insn)
{
	if (f->reg == 2)
		insn->kind = INSN_CALL_INDIRECT;
	else if (f->reg == 4)
		insn->kind = INSN_JUMP_INDIRECT;
	else if (f->reg == 5 || f->reg == 7)
		insn->kind = INSN_HALT;
	insn->stays = insn->unlikely = f->reg == 3 || insn->kind == INSN_HALT;
}

static void classify_one_byte(const struct fields *f, struct insn *insn)
{
	switch (f->opcode) {
	case 0x00:
		insn->unlikely = f->bytes[insn->modrm_at] == 0;
		break;
	case 0x5c: /* pop %rsp */
		insn->unlikely = !(f->rex & REX_B);
		break;
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
		insn->kind = INSN_BRANCH;
		break;
	case 0x89:
	case 0x8b:
		classify_move(f, insn);
		break;
	case 0x8d:
		insn->takes_address = true;
		/* lea 8(%rsp): the caller's stack pointer, as swapcontext saves it. */
		insn->saves_sp = !(f->rex & REX_B) && f->mod == 1 && f->rm == REG_SP &&
				 !memcmp(f->bytes + insn->modrm_at + 1, "\x24\x08", 2);
		break;
	case 0x90:
		insn->kind = f->rex & REX_B || f->repeat ? INSN_PLAIN : INSN_NOP;
		break;
	case 0x9c: /* pushf and popf would let a single step's trap flag escape */
	case 0x9d:
		insn->stays = true;
		break;
	case 0xc2:
	case 0xc3:
		insn->kind = INSN_RETURN;
		break;
	case 0xcc:
		insn->kind = INSN_BREAKPOINT;
		insn->stays = true;
		break;
	case 0xca ... 0xcb:
	case 0xcf:
	case 0xf4:
		insn->kind = INSN_HALT;
		/* fallthrough */
	case 0x6c ... 0x6f:
	case 0xcd:
	case 0xe4 ... 0xe7:
	case 0xec ... 0xef:
	case 0xf1:
	case 0xfa ... 0xfb:
		insn->stays = insn->unlikely = true;
		break;
	case 0xe8:
		insn->kind = INSN_CALL;
		break;
	case 0xe9:
	case 0xeb:
		insn->kind = INSN_JUMP;
		break;
	case 0xff:
		classify_group5(f, insn);
		break;
	default:
		break;
	}
}

static void classify_two_byte(const struct fields *f, struct insn *insn)
{
	switch (f->opcode) {
	case 0x05:
		insn->kind = INSN_SYSCALL;
		insn->stays = true;
		break;
	case 0x0b:
	case 0xb9:
	case 0xff:
		insn->kind = INSN_HALT;
		insn->stays = true;
		break;
	case 0x1e:
		if (f->repeat == 0xf3 && f->bytes[insn->modrm_at] == 0xfa) {
			insn->kind = INSN_LANDING;
			insn->stays = true;
		}
		break;
	case 0x1f:
		insn->kind = INSN_NOP;
		break;
	case 0x80 ... 0x8f:
		insn->kind = INSN_BRANCH;
		break;
	case 0xae: /* rdgsbase, wrgsbase */
		if (f->repeat == 0xf3 && f->mod == 3 && (f->reg == 1 || f->reg == 3))
			insn->kind = INSN_RING_REGISTER;
		break;
	default:
		break;
	}
}

static bool decode(const uint8_t *bytes, struct insn *insn)
{
	struct fields f = { .bytes = bytes };

	read_prefixes(&f);
	insn->opcode_at = f.at;
	char shape = read_opcode(&f);

	if (shape == 'x' || shape == 'p')
		return false;
	if (shape == 'm' || shape == 'B' || shape == 'Z' || shape == 't' || shape == 'r' ||
	    shape == 'D' || shape == 'W')
		read_modrm(&f, insn, shape == 'r');
	unsigned immediate = immediate_len(&f, shape);
	bool is_xbegin = f.map == MAP_ONE_BYTE && f.opcode == 0xc7 && f.mod == 3 && f.reg == 7;

	insn->len = f.at + immediate;
	if (shape == 'j' || shape == 'J' || is_xbegin) {
		/* Intel and AMD disagree on the length of a branch with a 16-bit operand. */
		if (immediate == 2)
			return false;
		insn->relative_at = f.at;
		insn->target = insn_end(insn) +
			       (immediate == 1 ? (int8_t)bytes[f.at] : read_int32(bytes + f.at));
	} else if (immediate >= 4) {
		insn->constant = read_int32(bytes + f.at);
	}
	if (insn->pc_relative)
		insn->target = insn_end(insn) + read_int32(bytes + insn->relative_at);
	if (is_xbegin) {
		insn->kind = INSN_BRANCH;
		insn->stays = true;
	} else if (f.map == MAP_ONE_BYTE) {
		classify_one_byte(&f, insn);
	} else if (f.map == MAP_TWO_BYTE) {
		classify_two_byte(&f, insn);
	}
	return insn->len <= MAX_LEN;
}

bool insn_decode(const uint8_t *bytes, uint64_t available, uint64_t vaddr, struct insn *insn)
{
	/* Room for the longest run that decode() reads before it checks the length. */
	uint8_t padded[48];

	if (!available)
		return false;
	if (available < sizeof(padded)) {
		memset(padded, 0, sizeof(padded));
		bytes = memcpy(padded, bytes, available);
	}
	*insn = (struct insn){ .vaddr = vaddr };
	return decode(bytes, insn) && insn->len <= available;
}

bool insn_reaches_far(const struct insn *insn)
{
	return insn_is_direct_jump(insn) && insn->len - insn->relative_at == 4;
}

/* The general registers, the return address and the first eight vectors. */
uint32_t insn_register_bit(uint64_t number)
{
	return number <= 24 ? 1U << number : 0;
}

uint64_t insn_register_of(uint32_t bits)
{
	return __builtin_ctz(bits);
}
