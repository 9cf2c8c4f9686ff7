/* The instructions of stubs and patches. Each architecture has its own emit.c. */
#pragma once

#include "disasm/stub/writer.h"

/* A probe leaves every register and flag as it was. */
void emit_probe(struct writer *w, const struct moved *moved, enum site_kind kind, int32_t id);
/* Its value is a register's. `slot` is that one's place in a set, or a VALUE_ number. */
void emit_value_probe(struct writer *w, unsigned slot, int32_t id);
void emit_constant_probe(struct writer *w, uint32_t value, int32_t id);
void emit_jump(struct writer *w, uint64_t addr);
/* Writes what follows a conditional branch when it is taken. */
typedef void emit_taken_path(struct writer *w, const struct moved *moved);

/* These three run a moved instruction. A callee must see the original return address. */
void emit_branch(struct writer *w, const struct moved *moved, emit_taken_path *put_taken_path);
void emit_call(struct writer *w, const struct insn *insn);
void emit_copy(struct writer *w, const struct insn *insn);
/* These two write patches, which replace the original code. */
void emit_patch(struct writer *w, const struct moved *moved, uint64_t addr);
void emit_short_jump(struct writer *w, uint64_t addr);
