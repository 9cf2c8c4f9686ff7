/*
 * Copied into the target, so it refers to nothing outside itself. It keeps its state on the stack,
 * because once ctrace is dead a signal handler may enter it again at any instruction.
 */
#include "disasm/shared.h"
#include "disasm/stub/x86_64/frame.h"

#include <asm/prctl.h>
#include <asm/unistd.h>

#define WRITE_AHEAD 512 /* the line is still in the cache of the core that ctrace read it on */
#define FUTEX_OWNER_DIED 0x40000000
#define FUTEX_WAKE 1
#define CLOCK_MONOTONIC 1
#define SIGTRAP 5
#define SIG_UNBLOCK 1
#define SIG_SETMASK 2
#define PROT_EXEC 4
#define MAP_ANONYMOUS 0x20
#define CLONE_UNTRACED 0x800000
#define PR_SET_DUMPABLE 4
#define PR_SET_NAME 15
#define PR_SET_SECCOMP 22
#define PR_SET_TSC 26
#define PR_SET_SYSCALL_USER_DISPATCH 59
#define PTRACE_ATTACH 16
#define PTRACE_SEIZE 0x4206
#define CHANGES_STACK 4 /* a bit that the kinds SITE_LAND and SITE_SWITCH have */
#define IS_SWITCH 1 /* and one that tells those two apart */
#define KIND_MASK 7
#define KIND_RETURN 1
#define RECIPE %gs:RING_WORDS + 8 * WORD_RECIPE
#define IS_TAIL_CALL 2 /* and one that SITE_TAIL and SITE_IMPORT have */
#define CALLER FRAME_R9 /* in the counter: the return address, or the value of a loop */
#define ARCH_SHSTK_ENABLE 0x5001

/* Turns the head in rcx into its slot's address. */
.macro find_slot
	and %gs:RING_MASK, %rcx
	add %gs:RING_DATA, %rcx
.endm

/* Applies a macro to each further register that a system call needs. */
.macro for_syscall action
	\action %rdi, FRAME_RDI(%rsp)
	\action %rsi, FRAME_RSI(%rsp)
	\action %r10, FRAME_R10(%rsp)
	\action %r11, FRAME_R11(%rsp)
	\action %r8, FRAME_R8(%rsp)
	\action %r9, FRAME_R9(%rsp)
.endm

.macro restore register, slot
	mov \slot, \register
.endm

.macro restore_and_return
	mov FRAME_FLAGS(%rsp), %eax
	add $127, %al /* overflows exactly if seto gave 1 */
	sahf
	mov FRAME_RAX(%rsp), %rax
	mov FRAME_RCX(%rsp), %rcx
	mov FRAME_RDX(%rsp), %rdx
	ret $FRAME_END - 8
.endm

/* Leaves the bucket's offset in ecx. */
.macro find_bucket
	mov FRAME_SITE(%rsp), %edx
	mov FRAME_VALUE(%rsp), %rax
	lea (%rax, %rdx, 8), %ecx
	add CALLER(%rsp), %ecx
	imul $COUNT_MULTIPLIER, %ecx
	shr $16, %ecx
	and %gs:RING_BUCKET_MASK, %ecx
.endm

	.section .rodata
	.balign 64
	.globl recorder_code
recorder_code:
control:
	.quad 0
longest_sleep:	/* How long a sleeping thread takes to notice that ctrace died. */
	.quad 0, 20000000

	.balign 32, 0xcc
entry:
	mov %rax, FRAME_RAX(%rsp)
	mov %rcx, FRAME_RCX(%rsp)
	mov %rdx, FRAME_RDX(%rsp)
saved:
	lahf
	seto %al
	mov %eax, FRAME_FLAGS(%rsp)
flags_saved:
	mov control(%rip), %rdx
	cmpl $0, FRAME_SITE(%rsp)
	js special
	cmpl $MODE_RING, CONTROL_MODE(%rdx)
	jne ringless
	mov %gs:RING_HEAD, %rcx
	cmp %gs:RING_LIMIT, %rcx
	jae stall
	find_slot
	prefetchw WRITE_AHEAD(%rcx)
	cmpl $CLOCK_BY_COUNTER, CONTROL_CLOCK(%rdx)
	jb untimed
	ja ask_kernel
timed:
	rdtsc
stamped:
	mov %eax, SLOT_TICKS(%rcx)
	cmp %gs:RING_HIGH_TICKS, %edx
	jne new_highs
has_high_ticks:
	mov FRAME_VALUE + 4(%rsp), %eax
	cmp %gs:RING_HIGH_VALUE, %eax
	jne new_highs
	lea FRAME_END(%rsp), %rax
	mov %eax, SLOT_SP(%rcx)
	shr $32, %rax
	cmp %gs:RING_HIGH_SP, %eax
	jne new_highs
has_highs:
	mov FRAME_SITE(%rsp), %eax
	mov %eax, SLOT_SITE(%rcx)
	mov FRAME_VALUE(%rsp), %eax
	mov %eax, SLOT_VALUE(%rcx)
	addq $SLOT_SIZE, %gs:RING_HEAD
done:
	restore_and_return

cold:
/* A coroutine may move to another thread, so changes of stack must be put in order. */
untimed:
	mov %gs:RING_HIGH_TICKS, %edx
	testb $CHANGES_STACK, FRAME_SITE(%rsp)
	jz has_high_ticks
	jmp timed
unstamped:
	mov %gs:RING_HIGH_TICKS, %edx
	jmp has_high_ticks

/* ctrace may take the thread out at any instruction, and the header must not then mislead it. */
new_highs:
	movl $-1, %gs:RING_HIGH_SP
	mov %edx, %gs:RING_HIGH_TICKS
	mov SLOT_TICKS(%rcx), %eax
	mov %edx, SLOT_TICKS(%rcx)
	mov %eax, %edx
	movl $RECORD_HIGHS, SLOT_SITE(%rcx)
	mov FRAME_VALUE + 4(%rsp), %eax
	mov %eax, %gs:RING_HIGH_VALUE
	mov %eax, SLOT_VALUE(%rcx)
	lea FRAME_END(%rsp), %rax
	shr $32, %rax
	mov %eax, SLOT_SP(%rcx)
	addq $SLOT_SIZE, %gs:RING_HEAD
	mov %eax, %gs:RING_HIGH_SP
	mov %gs:RING_HEAD, %rcx
	find_slot
	mov %edx, SLOT_TICKS(%rcx)
	lea FRAME_END(%rsp), %rax
	mov %eax, SLOT_SP(%rcx)
	jmp has_highs

ringless:
	cmpl $MODE_TRAP, CONTROL_MODE(%rdx)
	jne done
trap:
	int3
trapped:
	jmp done

special:
	mov FRAME_SITE(%rsp), %ecx
	cmp $WATCH_ID, %ecx
	je watch
	cmpl $MODE_RING, CONTROL_MODE(%rdx)
	jne 1f
	test $1 << ID_GATED_BIT, %ecx
	jnz gated
	test $1 << ID_VALUE_BIT, %ecx
	jnz value
	test $1 << ID_RECIPE_BIT, %ecx
	jnz has_recipe
stop:
	cmpl $0, CONTROL_MAY_TRAP(%rdx)
	jne trap
	jmp request_stop
	/* Without a ring, values are skipped: the site's own probe stops, and ctrace reads them. */
1:	test $1 << ID_VALUE_BIT, %ecx
	jz ringless
	jmp done

gated:
	mov %gs:RING_GATE, %rax
	test $1 << ID_VALUE_BIT, %ecx
	jnz 1f
	test $1 << ID_OPENS_BIT | CHANGES_STACK, %ecx
	jnz open_gate
1:	test %rax, %rax
	jz done
	and $1 << ID_VALUE_BIT | KIND_MASK, %ecx
	cmp $KIND_RETURN, %ecx
	jne pass_gate
	lea FRAME_END(%rsp), %rcx
	cmp %rcx, %rax
	jne pass_gate
	movq $0, %gs:RING_GATE
	jmp pass_gate
open_gate:
	lea FRAME_END(%rsp), %rdx
	test $CHANGES_STACK, %cl
	jnz 1f
	cmp %rdx, %rax
	jae pass_gate
	test %rax, %rax
	jnz stick_gate
	mov %rdx, %gs:RING_GATE
	jmp pass_gate
1:	test $IS_SWITCH, %cl
	jnz stick_gate
	mov FRAME_VALUE(%rsp), %rax
	sub %rdx, %rax
	cmp $GATE_NEAR, %rax
	jb pass_gate
stick_gate:
	movq $GATE_STUCK, %gs:RING_GATE
pass_gate:
	mov FRAME_SITE(%rsp), %ecx
	and $~(1 << ID_GATED_BIT | 1 << ID_OPENS_BIT), %ecx
	test $1 << ID_VALUE_BIT | 1 << ID_RECIPE_BIT, %ecx
	jnz 1f
	and $ID_SITE_MASK, %ecx
1:	mov %ecx, FRAME_SITE(%rsp)
	jmp flags_saved

value:
	movzbl %cl, %ecx
	mov FRAME_VALUE(%rsp), %rax
	mov %rax, %gs:RING_WORDS(, %rcx, 8)
	cmp $WORD_RECIPE, %ecx
	je done
	mov %gs:RING_HEAD, %rcx
	cmp %gs:RING_LIMIT, %rcx
	jae stall
	find_slot
	cmpl $VALUE_ID + VALUE_OUT_POINTER, FRAME_SITE(%rsp)
	jb 2f
	ja 1f
	mov %rax, %gs:RING_OUT_POINTER
	jmp done
1:	mov %gs:RING_OUT_POINTER, %rax
	movq $0, %gs:RING_OUT_POINTER
	test %rax, %rax
	jz done
	cmpl $0, FRAME_RAX(%rsp)
	jne done
	mov (%rax), %rax
	mov %rax, FRAME_VALUE(%rsp)
	jmp unstamped
2:	cmpl $CLOCK_BY_NOTHING, CONTROL_CLOCK(%rdx)
	jne unstamped
	jmp timed

/* With none, a signal handler has come between the site and its values. */
has_recipe:
	cmpl $0, RECIPE
	je stop_for_recipe
	lea FRAME_END(%rsp), %rax
	mov %rax, %gs:RING_WORDS + 8 * WORD_SP
	for_syscall mov
	jmp take_step
stop_for_recipe:
	cmpl $0, CONTROL_MAY_SLEEP(%rdx)
	je stop
	jmp request_stop

ask_kernel:
	for_syscall mov
	jmp read_clock

stall:
	mov %gs:RING_HEAD, %rcx
	mov %gs:RING_LIMIT, %rax
	add $SLOT_SIZE, %rax
	cmp %rax, %rcx
	ja wait
	cmpl $CLOCK_BY_COUNTER, CONTROL_CLOCK(%rdx)
	jne wait
	find_slot
	rdtsc
	mov %eax, SLOT_TICKS(%rcx)
	mov %edx, SLOT_SP(%rcx)
	movl $RECORD_STALL, SLOT_SITE(%rcx)
	addq $SLOT_SIZE, %gs:RING_HEAD

/* Waits for room in the ring, or for a stop request to be answered. */
wait:
	mov control(%rip), %rdx
	mov CONTROL_OWNER(%rdx), %rax
	testl $FUTEX_OWNER_DIED, (%rax)
	jz 1f
	movl $MODE_OFF, CONTROL_MODE(%rdx)
	jmp done
1:	pause
	mov CONTROL_MAY_SLEEP(%rdx), %ecx
	mov %ecx, %gs:RING_WAITING
	movl $BELL_RUNG, OWNER_BELL(%rax)
	test %ecx, %ecx
	jz awake
	for_syscall mov
sleeping:
	lea OWNER_BELL(%rax), %rdi
	mov $FUTEX_WAKE, %esi
	mov $1, %edx
	mov $__NR_futex, %eax
	syscall
	mov %gs:RING_SELF, %rdi
	add $RING_WAITING, %rdi
	xor %esi, %esi /* FUTEX_WAIT */
	lea longest_sleep(%rip), %r10
	mov $__NR_futex, %eax
	syscall
	for_syscall restore
	jmp awake
read_clock:
	mov $CLOCK_MONOTONIC, %edi
	mov %rcx, %rsi /* the slot has room for a timespec */
	mov $__NR_clock_gettime, %eax
	syscall
	mov %rsi, %rcx
	imul $1000000000, (%rcx), %rax
	add 8(%rcx), %rax
	mov %rax, %rdx
	shr $32, %rdx
	for_syscall restore
	jmp stamped
#include "disasm/stub/x86_64/recipe.inc"
abandon: /* where a later ctrace sends a signal frame whose ring it is about to unmap */
	for_syscall restore
	jmp done
awake:
	cmpl $0, %gs:RING_STOP_REQUEST
	jne wait
	cmpl $WATCH_ID, FRAME_SITE(%rsp)
	jne flags_saved
	jmp done

/* Goes to `label` if this is the system call, and the site watches its class. */
.macro case number, class, label
	cmp $\number, %eax
	jne 1f
	test $\class, %cl
	jnz \label
1:
.endm

/* Lets through, without a stop, the uses of a watched system call that are of no interest. */
watch:
	cmpl $MODE_OFF, CONTROL_MODE(%rdx)
	je done
	mov FRAME_VALUE(%rsp), %ecx
	test $WATCH_RING_REGISTER, %cl
	jnz request_stop
	mov FRAME_RAX(%rsp), %eax
	case __NR_rt_sigprocmask, WATCH_SIGTRAP, watch_mask
	case __NR_rt_sigaction, WATCH_SIGTRAP, watch_action
	case __NR_mmap, WATCH_MAP, watch_map
	case __NR_munmap, WATCH_UNMAP, request_stop
	case __NR_write, WATCH_WRITE, watch_first_fd
	case __NR_close, WATCH_CLOSE, watch_first_fd
	case __NR_dup2, WATCH_CLOSE, watch_second_fd
	case __NR_dup3, WATCH_CLOSE, watch_second_fd
	case __NR_close_range, WATCH_CLOSE, request_stop
	case __NR_execve, WATCH_EXEC, request_stop
	case __NR_execveat, WATCH_EXEC, request_stop
	case __NR_seccomp, WATCH_HAZARDS, request_stop
	case __NR_userfaultfd, WATCH_HAZARDS, request_stop
	case __NR_prctl, WATCH_HAZARDS, watch_prctl
	case __NR_arch_prctl, WATCH_HAZARDS, watch_arch
	case __NR_clone, WATCH_HAZARDS, watch_clone
	case __NR_ptrace, WATCH_HAZARDS, watch_ptrace
	jmp done

/* Signal masks change too often to stop for, so SIGTRAP's bit is kept in the ring's header. */
watch_mask:
	test %rsi, %rsi
	jz done
	cmpl $MODE_RING, CONTROL_MODE(%rdx)
	jne request_stop
	mov (%rsi), %ecx
	and $1 << (SIGTRAP - 1), %ecx
	cmp $SIG_SETMASK, %edi
	ja done
	je 1f
	jrcxz 2f
	mov %edi, %ecx
	xor $SIG_UNBLOCK, %ecx
1:	mov %ecx, %gs:RING_TRAP_BLOCKED
2:	jmp done

watch_action:
	cmp $SIGTRAP, %edi
	je request_stop
	jmp done

watch_map:
	test $MAP_ANONYMOUS, %r10b
	jnz done
	testb $PROT_EXEC, FRAME_RDX(%rsp)
	jnz request_stop
	jmp done

watch_second_fd:
	cmp CONTROL_WATCHED_FD(%rdx), %esi
	jmp 1f
watch_first_fd:
	cmp CONTROL_WATCHED_FD(%rdx), %edi
1:	je request_stop
	cmpl $WATCH_ANY_FD, CONTROL_WATCHED_FD(%rdx)
	je request_stop
	jmp done

watch_prctl:
	cmp $PR_SET_DUMPABLE, %edi
	je request_stop
	cmp $PR_SET_SECCOMP, %edi
	je request_stop
	cmp $PR_SET_SYSCALL_USER_DISPATCH, %edi
	je request_stop
	cmp $PR_SET_TSC, %edi
	je request_stop
	cmpl $0, CONTROL_IGNORES_NAMES(%rdx)
	jne done
	cmp $PR_SET_NAME, %edi
	je request_stop
	jmp done

watch_arch:
	cmp $ARCH_SET_GS, %edi
	je request_stop
	cmp $ARCH_GET_GS, %edi
	je request_stop
	cmp $ARCH_SHSTK_ENABLE, %edi
	je request_stop
	jmp done

watch_clone:
	test $CLONE_UNTRACED, %edi
	jnz request_stop
	jmp done

watch_ptrace:
	cmp $PTRACE_ATTACH, %edi
	je request_stop
	cmp $PTRACE_SEIZE, %edi
	je request_stop
	test %edi, %edi /* PTRACE_TRACEME */
	jnz done
request_stop:
	cmpl $MODE_RING, CONTROL_MODE(%rdx)
	jne ringless
	movl $1, %gs:RING_STOP_REQUEST
	jmp stall

	.balign 64, 0xcc
counter:
	mov %rax, FRAME_RAX(%rsp)
	mov %rcx, FRAME_RCX(%rsp)
	mov %rdx, FRAME_RDX(%rsp)
	lahf
	seto %al
	mov %eax, FRAME_FLAGS(%rsp)
	mov control(%rip), %rdx
	cmpl $MODE_RING, CONTROL_MODE(%rdx)
	jne count_ringless
	mov FRAME_VALUE(%rsp), %rax
	testb $IS_TAIL_CALL, FRAME_SITE(%rsp)
	jz 1f
	mov FRAME_END(%rsp), %rax
1:	mov %rax, CALLER(%rsp)
	find_bucket
	mov %gs:RING_BUCKETS(%rcx), %ecx
try_count:
	cmp %gs:COUNT_VALUE(%rcx), %rax
	jne next_count
	cmp %gs:COUNT_SITE(%rcx), %edx
	jne next_count
	test $IS_TAIL_CALL, %dl
	jnz try_tail_count
fill_cache:
	/* The hash is quick_hash() in emit.c. An entry's value is not known there. */
	mov FRAME_SITE(%rsp), %edx
	test $IS_TAIL_CALL, %dl
	jz 1f
	test $1, %dl
	jz add_one /* its target varies */
	imul $COUNT_MULTIPLIER, FRAME_VALUE(%rsp), %eax
	xor %eax, %edx
1:	inc %edx
	imul $COUNT_MULTIPLIER, %edx
	mov CALLER(%rsp), %eax
	add %edx, %eax
	neg %eax
	bswap %rcx
	or %rcx, %rax
	bswap %rcx
	shr $32 - RING_CACHE_BITS, %edx
	add CALLER(%rsp), %dl
	jnc 2f
	add $0x100, %edx
2:	mov %rax, %gs:RING_CACHE(, %rdx, 8)
add_one:
	incq %gs:COUNT_CALLS(%rcx)
counted:
	restore_and_return

counter_cold:
/* A stop for each iteration would never end, so loops then go uncounted. */
count_ringless:
	testl $1 << ID_LOOP_BIT, FRAME_SITE(%rsp)
	jz ringless
	jmp counted
try_tail_count:
	mov CALLER(%rsp), %rax
	cmp %gs:COUNT_RETURN(%rcx), %rax
	jne 1f
	test %ecx, %ecx
	jnz fill_cache
1:	mov FRAME_VALUE(%rsp), %rax
next_count:
	jrcxz new_count
	mov %gs:COUNT_NEXT(%rcx), %ecx
	jmp try_count

/* ctrace may read the table at any time, so a count is whole before it is in use. */
new_count:
	mov %gs:RING_COUNTS_USED, %ecx
	cmp %gs:RING_COUNTS_END, %ecx
	jae counts_are_full
	movq $0, %gs:COUNT_CALLS(%rcx)
	mov %rax, %gs:COUNT_VALUE(%rcx)
	mov %edx, %gs:COUNT_SITE(%rcx)
	mov CALLER(%rsp), %rax
	mov %rax, %gs:COUNT_RETURN(%rcx)
	find_bucket
	mov %gs:RING_COUNTS_USED, %edx
	mov %gs:RING_BUCKETS(%rcx), %eax
	mov %eax, %gs:COUNT_NEXT(%rdx)
	addl $COUNT_SIZE, %gs:RING_COUNTS_USED
	mov %edx, %gs:RING_BUCKETS(%rcx)
	mov %edx, %ecx
	jmp fill_cache
counts_are_full:
	mov control(%rip), %rdx
	jmp request_stop
end:

	.balign 4
	.globl recorder_layout
recorder_layout:
	.irp label, entry, saved, flags_saved, done, cold, trapped, sleeping, awake, end
	.long \label - recorder_code
	.endr

	.globl counter_layout
counter_layout:
	.irp label, counter, counted, counter_cold
	.long \label - recorder_code
	.endr

	.globl recorder_abandon_at
recorder_abandon_at:
	.long abandon - recorder_code

	.section .note.GNU-stack, "", @progbits
