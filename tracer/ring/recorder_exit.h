/* Takes a stopped thread out of the recorder, as if its probe had finished. */
#pragma once

#include "disasm/shared.h"
#include "tracer/target/regs.h"

enum recorder_exit {
	RECORDER_UNREADABLE,
	RECORDER_FIRED,
	RECORDER_UNFIRED, /* the caller must act on the record, which lacks only its ticks */
};

/* `recorder` is the copy that holds the thread's PC. */
enum recorder_exit recorder_exit(struct regs *regs, int memory, uint64_t recorder,
				 struct record *record);
/*
 * For a signal frame in a recorder whose probes are off: moves `pc` past every use of the ring.
 * False if that cannot be done, so the ring must stay mapped.
 */
bool recorder_exit_skip_ring(uint64_t recorder, uint64_t *pc);
/* The same for a frame in a stub, which is known only by its bytes. It cannot fail. */
uint64_t recorder_exit_skip_table(int memory, uint64_t pc);
/* Whether the instruction at `pc` reads the timestamp counter. */
bool recorder_exit_reads_counter(uint64_t recorder, uint64_t pc);
/* Takes back what a stub has pushed. */
void recorder_unpush(struct regs *regs, int memory, unsigned pushed, bool has_saved_scratch);

/* A copy of the stack starts with the probe's frame, so many bytes under the stack pointer. */
extern const unsigned recorder_frame_size;
/* Those that unwinding needs. The program counter is in the stub, just after the probe. */
struct regs recorder_regs_of_frame(const uint64_t *frame, uint64_t sp);
