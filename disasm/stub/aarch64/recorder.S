/*
 * Copied into the target, so it refers to nothing outside itself. It keeps its state on the stack,
 * because once ctrace is dead a signal handler may enter it again at any instruction.
 * x8 holds the control page and x9 the ring; x30 leads back to the stub throughout.
 */
#include "disasm/stub/aarch64/frame.h"
#include "disasm/stub/aarch64/sve.h"
#include "disasm/shared.h"

#include <asm/unistd.h>

#define FUTEX_OWNER_DIED_BIT 30
#define SIGTRAP 5
#define SIG_UNBLOCK 1
#define SIG_SETMASK 2
#define PROT_EXEC_BIT 2
#define MAP_ANONYMOUS_BIT 5
#define CLONE_UNTRACED_BIT 23
#define PR_SET_DUMPABLE 4
#define PR_SET_NAME 15
#define PR_SET_SECCOMP 22
#define PR_SET_TSC 26
#define PR_SET_SYSCALL_USER_DISPATCH 59
#define PR_SET_SHADOW_STACK_STATUS 75
#define PTRACE_ATTACH 16
#define PTRACE_SEIZE 0x4206
#define CHANGES_STACK_BIT 2 /* which the kinds SITE_LAND and SITE_SWITCH have */
#define IS_SWITCH_BIT 0 /* which tells those two apart */
#define KIND_MASK 7
#define KIND_RETURN 1
#define IS_TAIL_CALL_BIT 1 /* which SITE_TAIL and SITE_IMPORT have */

.macro system_call number
	mov x8, #\number
	svc #0
	ldr x8, control
.endm

/* With no barrier, the processor may read the counter ahead of the program's own work. */
.macro read_counter
	isb
	mrs x0, cntvct_el0
.endm

/* Takes the head from x1, and leaves its slot's address in x2. */
.macro find_slot
	ldr x2, [x9, #RING_MASK]
	and x2, x2, x1
	ldr x0, [x9, #RING_DATA]
	add x2, x2, x0
.endm

.macro compare_head
	ldr x1, [x9, #RING_HEAD]
	add x0, x9, #RING_LIMIT
	ldar x0, [x0]
	cmp x1, x0
.endm

.macro sleep
	mov w2, #1
	str w2, [x9, #RING_WAITING]
	ldr x0, [x8, #CONTROL_OWNER]
	add x0, x0, #OWNER_BELL
	stlr w2, [x0]
	mov x1, #1 /* FUTEX_WAKE */
	system_call __NR_futex
	add x0, x9, #RING_WAITING
	mov x1, #0 /* FUTEX_WAIT */
	adr x3, longest_sleep
	system_call __NR_futex
.endm

/* Goes to `label` if there is SVE state that cannot be saved. */
.macro enter_kernel_or label
	branch_by_sve ffr_saved, \label
	rdvl x0, #1
	cmp x0, #SVE_LONGEST_SAVED
	b.hi \label
	b save_sve
.endm

	.section .rodata
	.balign 64
	.globl recorder_code
recorder_code:
control:
	.quad 0
longest_sleep:	/* How long a sleeping thread takes to notice that ctrace died. */
	.quad 0, 20000000
multiplier:
	.quad DIRECTORY_MULTIPLIER

entry:
	stp x0, x1, [sp, #FRAME_X0]
	stp x2, x3, [sp, #FRAME_X0 + 16]
	stp x8, x9, [sp, #FRAME_X8]
saved:
	mrs x0, nzcv
	str x0, [sp, #FRAME_FLAGS]
flags_saved:
	ldr x8, control
	ldrsw x3, [sp, #FRAME_SITE]
	cmn w3, #-WATCH_ID
	b.eq watch
find_ring:
	ldr w0, [x8, #CONTROL_MODE]
	cmp w0, #MODE_RING
	b.ne ringless
	mrs x1, tpidr_el0
	mvn x1, x1 /* the thread's key */
	ldr x0, multiplier
	mul x0, x0, x1
	lsr x0, x0, #64 - DIRECTORY_KEY_BITS
	ldr x2, [x8, #CONTROL_OWNER]
	add x2, x2, #DIRECTORY_BY_KEY
	ldr x9, [x2, x0, lsl #3]
try_key:
	cbz x9, find_by_stack
	ldr x0, [x9, #RING_KEY]
	cmp x0, x1
	b.ne next_by_key
found:
	tbnz w3, #31, special
	ldr w0, [x9, #RING_COUNTS_CALLS]
	cbnz w0, count
	tbnz w3, #ID_LOOP_BIT, count
record:
	compare_head
	b.hs stall
	find_slot
	ldr w0, [x8, #CONTROL_CLOCK]
	cbnz w0, 1f
	/* A coroutine may move to another thread, so changes of stack must be put in order. */
	tbz w3, #CHANGES_STACK_BIT, unstamped
1:	read_counter
stamped:
	ldr w3, [x9, #RING_HIGH_TICKS]
	cmp x3, x0, lsr #32
	b.ne new_highs
	add x8, sp, #FRAME_END
	ldr w3, [x9, #RING_HIGH_SP]
	cmp x3, x8, lsr #32
	b.ne new_highs
	ldr w8, [sp, #FRAME_VALUE + 4]
	ldr w3, [x9, #RING_HIGH_VALUE]
	cmp w3, w8
	b.ne new_highs
has_highs:
	ldr w3, [sp, #FRAME_SITE]
	stp w0, w3, [x2, #SLOT_TICKS]
	add x0, sp, #FRAME_END
	ldr w3, [sp, #FRAME_VALUE]
	stp w0, w3, [x2, #SLOT_SP]
	add x1, x1, #SLOT_SIZE
	stlr x1, [x9]
done:
	ldr x0, [sp, #FRAME_FLAGS]
	msr nzcv, x0
	ldp x0, x1, [sp, #FRAME_X0]
	ldp x2, x3, [sp, #FRAME_X0 + 16]
	ldp x8, x9, [sp, #FRAME_X8]
	ret

cold:
unstamped:
	ldr w0, [x9, #RING_HIGH_TICKS]
	lsl x0, x0, #32
	b stamped

/* ctrace may take the thread out at any instruction, and the header must not then mislead it. */
new_highs:
	mov w3, #-1
	str w3, [x9, #RING_HIGH_SP]
	lsr x8, x0, #32
	str w8, [x9, #RING_HIGH_TICKS]
	mov w3, #RECORD_HIGHS
	stp w8, w3, [x2, #SLOT_TICKS]
	ldr w3, [sp, #FRAME_VALUE + 4]
	str w3, [x9, #RING_HIGH_VALUE]
	add x8, sp, #FRAME_END
	lsr x8, x8, #32
	stp w8, w3, [x2, #SLOT_SP]
	add x1, x1, #SLOT_SIZE
	stlr x1, [x9]
	str w8, [x9, #RING_HIGH_SP]
	mov x3, x0
	find_slot
	mov x0, x3
	b has_highs

/* A marker's kind has this bit too. x1 holds the value, x2 a count, and x8 its bucket. */
count:
	tbnz w3, #CHANGES_STACK_BIT, record
	ldr x1, [sp, #FRAME_VALUE]
	add w2, w1, w3, lsl #3
	tbnz w3, #ID_LOOP_BIT, 1f
	ldr w0, [sp, #FRAME_LINK]
	add w2, w2, w0
1:	ldr w0, [x9, #RING_BUCKET_MASK]
	mov w8, #COUNT_MULTIPLIER & 0xffff
	movk w8, #COUNT_MULTIPLIER >> 16, lsl #16
	mul w2, w2, w8
	and w2, w0, w2, lsr #16
	add x8, x9, #RING_BUCKETS
	add x8, x8, x2
	ldr w2, [x8]
try_count:
	cbz w2, new_count
	add x2, x9, x2
	ldr x0, [x2, #COUNT_VALUE]
	cmp x0, x1
	ldr w0, [x2, #COUNT_SITE]
	ccmp w0, w3, #0, eq
	b.ne next_count
	tbnz w3, #IS_TAIL_CALL_BIT, try_tail_count
add_one:
	ldr x0, [x2, #COUNT_CALLS]
	add x0, x0, #1
	str x0, [x2, #COUNT_CALLS]
counted:
	b done

try_tail_count:
	ldr x0, [x2, #COUNT_RETURN]
	ldr x1, [sp, #FRAME_LINK]
	cmp x0, x1
	ldr x1, [sp, #FRAME_VALUE]
	b.eq add_one
next_count:
	ldr w2, [x2, #COUNT_NEXT]
	b try_count

/* ctrace may read the table at any time, so a count is whole before it is in use. */
new_count:
	ldp w2, w0, [x9, #RING_COUNTS_USED]
	cmp w2, w0
	b.hs counts_are_full
	add x0, x9, x2
	stp xzr, x1, [x0, #COUNT_CALLS]
	ldr x1, [sp, #FRAME_LINK]
	str x1, [x0, #COUNT_RETURN]
	ldr w1, [x8]
	stp w3, w1, [x0, #COUNT_SITE]
	add w1, w2, #COUNT_SIZE
	add x3, x9, #RING_COUNTS_USED
	stlr w1, [x3]
	str w2, [x8]
	mov x2, x0
	b add_one
counts_are_full:
	ldr x8, control
	b request_stop

ringless:
	cmp w0, #MODE_TRAP
	b.ne done
	/* Without a ring, values are skipped: the site's own probe stops, and ctrace reads them. */
unringed:
	cmn w3, #-WATCH_ID
	b.eq trap
	tbnz w3, #ID_VALUE_BIT, done
	/* A stop for each iteration would never end, so loops then go uncounted. */
	tbnz w3, #31, trap
	tbnz w3, #ID_LOOP_BIT, done
trap:
	brk #0
trapped:
	b done

next_by_key:
	ldr x9, [x9, #RING_NEXT_BY_KEY]
	b try_key

find_by_stack:
	ldr x9, [x8, #CONTROL_OWNER]
	ldr x9, [x9, #DIRECTORY_BY_STACK]
1:	cbz x9, find_by_tid
	ldp x0, x2, [x9, #RING_STACK]
	sub x0, sp, x0
	cmp x0, x2
	b.lo found
	ldr x9, [x9, #RING_NEXT_BY_STACK]
	b 1b

/* A seccomp filter might kill the thread for calling gettid. */
find_by_tid:
	ldr w0, [x8, #CONTROL_MAY_SLEEP]
	cbz w0, missing
	/* Before a system call of the program's own, SVE state is as good as lost. */
	tbnz w3, #ID_VALUE_BIT, 2f
	and w0, w3, #ID_SITE_MASK
	cmp w0, #RECORD_SYSCALL
	b.eq ask_tid
2:	ldr w0, [sp, #FRAME_VALUE]
	cmn w3, #-WATCH_ID
	b.ne 1f
	tst w0, #WATCH_RING_REGISTER
	b.eq ask_tid
	/* With no ring there is nowhere to save that state, so there must be none. */
1:	branch_by_sve ask_tid, missing
	count_predicate_bits
	cbnz x0, missing
borrows_p0:
	count_other_sve_state
returned_p0:
	cbnz x0, missing
ask_tid:
	system_call __NR_gettid
	ldr x2, [x8, #CONTROL_OWNER]
	add x2, x2, #DIRECTORY_BY_TID
	and x9, x0, #(1 << DIRECTORY_TID_BITS) - 1
	ldr x9, [x2, x9, lsl #3]
1:	cbz x9, missing
	ldr w2, [x9, #RING_TID]
	cmp w2, w0
	b.eq 2f
	ldr x9, [x9, #RING_NEXT]
	b 1b
2:	str x1, [x9, #RING_SEEN_KEY]
	b found
missing:
	ldr w0, [x8, #CONTROL_MAY_TRAP]
	cbnz w0, unringed
	ldr x2, [x8, #CONTROL_OWNER]
	ldr w0, [x2, #DIRECTORY_MISSES]
	add w0, w0, #1
	str w0, [x2, #DIRECTORY_MISSES]
	b done

special:
	cmn w3, #-WATCH_ID
	b.eq watched
	tbnz w3, #ID_GATED_BIT, gated
	tbnz w3, #ID_VALUE_BIT, value
	tbnz w3, #ID_RECIPE_BIT, has_recipe
stop:
	ldr w0, [x8, #CONTROL_MAY_TRAP]
	cbnz w0, trap
	b request_stop

gated:
	ldr x0, [x9, #RING_GATE]
	add x1, sp, #FRAME_END
	tbnz w3, #ID_VALUE_BIT, 1f
	tbnz w3, #CHANGES_STACK_BIT, 3f
	tbnz w3, #ID_OPENS_BIT, 2f
	and w2, w3, #KIND_MASK
	cmp w2, #KIND_RETURN
	ccmp x0, x1, #0, eq
	b.ne 1f
	str xzr, [x9, #RING_GATE]
1:	cbz x0, done
	b pass_gate
2:	cmp x0, x1
	b.hs pass_gate
	cbnz x0, stick_gate
	str x1, [x9, #RING_GATE]
	b pass_gate
3:	tbnz w3, #IS_SWITCH_BIT, stick_gate
	ldr x0, [sp, #FRAME_VALUE]
	sub x0, x0, x1
	cmp x0, #GATE_NEAR
	b.lo pass_gate
stick_gate:
	mov x0, #GATE_STUCK
	str x0, [x9, #RING_GATE]
pass_gate:
	and w3, w3, #~(1 << ID_GATED_BIT)
	and w3, w3, #~(1 << ID_OPENS_BIT)
	tbnz w3, #ID_VALUE_BIT, has_new_id
	tbnz w3, #ID_RECIPE_BIT, has_new_id
drop_flags:
	and w3, w3, #ID_SITE_MASK
has_new_id:
	str w3, [sp, #FRAME_SITE]
	b found

value:
	and w0, w3, #0xff
	ldr x1, [sp, #FRAME_VALUE]
	add x2, x9, x0, lsl #3
	str x1, [x2, #RING_WORDS]
	cmp w0, #WORD_RECIPE
	b.eq done
	compare_head
	b.hs stall
	find_slot
	and w0, w3, #31
	cmp w0, #VALUE_OUT_POINTER
	b.lo 2f
	b.hi 1f
	ldr x0, [sp, #FRAME_VALUE]
	str x0, [x9, #RING_OUT_POINTER]
	b done
1:	ldr w0, [sp, #FRAME_X0]
	cmp w0, #0
	ldr x0, [x9, #RING_OUT_POINTER]
	str xzr, [x9, #RING_OUT_POINTER]
	b.ne done
	cbz x0, done
	ldr x0, [x0]
	str x0, [sp, #FRAME_VALUE]
	b unstamped
2:	ldr w0, [x8, #CONTROL_CLOCK]
	cbnz w0, unstamped
	read_counter
	b stamped

#include "disasm/stub/aarch64/recipe.inc"

request_stop:
	mov w0, #1
	str w0, [x9, #RING_STOP_REQUEST]
stall:
	compare_head
	add x0, x0, #SLOT_SIZE
	cmp x1, x0
	b.hi wait
	ldr w0, [x8, #CONTROL_CLOCK]
	cmp w0, #CLOCK_BY_COUNTER
	b.ne wait
	find_slot
	read_counter
	mov w3, #RECORD_STALL
	stp w0, w3, [x2, #SLOT_TICKS]
	lsr x0, x0, #32
	str w0, [x2, #SLOT_SP]
	add x1, x1, #SLOT_SIZE
	stlr x1, [x9]

/* Waits for room in the ring, or for a stop request to be answered. */
wait:
	ldr x0, [x8, #CONTROL_OWNER]
	ldr w0, [x0]
	tbz w0, #FUTEX_OWNER_DIED_BIT, 1f
	str wzr, [x8, #CONTROL_MODE]
	b done
1:	yield
	ldr x0, [x8, #CONTROL_OWNER]
	add x0, x0, #OWNER_BELL
	mov w1, #BELL_RUNG
	stlr w1, [x0]
	ldr w0, [x8, #CONTROL_MAY_SLEEP]
	cbz w0, awake
	str xzr, [x9, #RING_LOCAL + 8]
	enter_kernel_or awake

/* Sleeps, or makes the copy that is set up in the header. */
save_sve:
	move_sve_registers str
sleeping:
	rdffr p0.b
	str p0, [x0, #SVE_FFR, mul vl]
ffr_saved:
	ldr x0, [x9, #RING_LOCAL + 8]
	cbnz x0, 1f
	sleep
	b 2f
1:	stp x4, x5, [sp, #FRAME_X4]
copying:
	ldr w0, [x9, #RING_TID]
	add x1, x9, #RING_LOCAL
	mov x2, #1
	add x3, x9, #RING_REMOTE
	mov x4, #1
	mov x5, #0
	system_call __NR_process_vm_readv
	ldp x4, x5, [sp, #FRAME_X4]
copied:
	mov x1, x0
2:	branch_by_sve sve_restored, sve_restored
	find_save_area
	ldr p0, [x0, #SVE_FFR, mul vl]
	wrffr p0.b
	move_sve_registers ldr
sve_restored:
	ldr x0, [x9, #RING_LOCAL + 8]
	cbnz x0, end_copy
awake:
	ldr w0, [x9, #RING_STOP_REQUEST]
	cbnz w0, wait
	ldr w0, [sp, #FRAME_SITE]
	cmn w0, #-WATCH_ID
	b.ne flags_saved
	b done

/* Goes to `label` if this is the system call, and the site watches its class. */
.macro case number, class, label
	cmp w2, #\number
	b.ne 1f
	tst w9, #\class
	b.ne \label
1:
.endm

.macro when number
	cmp w0, #\number
	b.eq find_ring
.endm

/* Lets through, without a stop, the uses of a watched system call that are of no interest. */
watch:
	ldr w0, [sp, #FRAME_X0]
	ldr w2, [sp, #FRAME_X8]
	ldr w9, [sp, #FRAME_VALUE]
	tst w9, #WATCH_RING_REGISTER
	b.ne find_ring
	case __NR_rt_sigprocmask, WATCH_SIGTRAP, watch_mask
	case __NR_rt_sigaction, WATCH_SIGTRAP, watch_action
	case __NR_mmap, WATCH_MAP, watch_map
	case __NR_munmap, WATCH_UNMAP, find_ring
	case __NR_write, WATCH_WRITE, watch_first_fd
	case __NR_close, WATCH_CLOSE, watch_first_fd
	case __NR_dup3, WATCH_CLOSE, watch_second_fd
	case __NR_close_range, WATCH_CLOSE, find_ring
	case __NR_execve, WATCH_EXEC, find_ring
	case __NR_execveat, WATCH_EXEC, find_ring
	case __NR_seccomp, WATCH_HAZARDS, find_ring
	case __NR_userfaultfd, WATCH_HAZARDS, find_ring
	case __NR_prctl, WATCH_HAZARDS, watch_prctl
	case __NR_clone, WATCH_HAZARDS, watch_clone
	case __NR_ptrace, WATCH_HAZARDS, watch_ptrace
	b done

watch_mask:
	ldr x1, [sp, #FRAME_X0 + 8]
	cbnz x1, find_ring
	b done

watch_action:
	when SIGTRAP
	b done

watch_map:
	ldp x0, x1, [sp, #FRAME_X0 + 16]
	tbnz w1, #MAP_ANONYMOUS_BIT, done
	tbnz w0, #PROT_EXEC_BIT, find_ring
	b done

watch_second_fd:
	ldr w0, [sp, #FRAME_X0 + 8]
watch_first_fd:
	ldr w1, [x8, #CONTROL_WATCHED_FD]
	cmp w1, w0
	b.eq find_ring
	cmn w1, #-WATCH_ANY_FD
	b.eq find_ring
	b done

watch_prctl:
	when PR_SET_DUMPABLE
	when PR_SET_SECCOMP
	when PR_SET_TSC
	when PR_SET_SYSCALL_USER_DISPATCH
	when PR_SET_SHADOW_STACK_STATUS
	ldr w1, [x8, #CONTROL_IGNORES_NAMES]
	cbnz w1, done
	when PR_SET_NAME
	b done

watch_clone:
	tbnz w0, #CLONE_UNTRACED_BIT, find_ring
	b done

watch_ptrace:
	cbz w0, find_ring /* PTRACE_TRACEME */
	when PTRACE_ATTACH
	mov w1, #PTRACE_SEIZE
	cmp w0, w1
	b.eq find_ring
	b done

/* Signal masks change too often to stop for, so SIGTRAP's bit is kept in the ring's header. */
watched:
	ldr w0, [sp, #FRAME_VALUE]
	tst w0, #WATCH_RING_REGISTER
	b.ne request_stop
	ldr w0, [sp, #FRAME_X8]
	cmp w0, #__NR_rt_sigprocmask
	b.ne request_stop
	ldp x0, x1, [sp, #FRAME_X0]
	ldr w1, [x1]
	and w1, w1, #1 << (SIGTRAP - 1)
	cmp w0, #SIG_SETMASK
	b.hi done
	b.eq 1f
	cbz w1, done
	eor w1, w0, #SIG_UNBLOCK
1:	str w1, [x9, #RING_TRAP_BLOCKED]
	b done
end:

	.balign 4
	.globl recorder_layout
recorder_layout:
	.irp label, entry, saved, flags_saved, done, cold, trapped, sleeping, awake, end
	.long \label - recorder_code
	.endr

	.globl recorder_counted_at
recorder_counted_at:
	.long counted - recorder_code

	.globl recorder_copying
recorder_copying:
	.long copying - recorder_code, copied - recorder_code

	.globl sve_layout
sve_layout:
	.irp label, borrows_p0, returned_p0, sleeping, ffr_saved, sve_restored
	.long \label - recorder_code
	.endr

	.section .note.GNU-stack, "", @progbits
