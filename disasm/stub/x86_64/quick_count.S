/*
 * The model of a probe that counts without a call, and with no instruction that touches a flag.
 * A slot of the thread's cache has a key in its low half, and the offset of a count, reversed, in
 * its high half. On a miss the recorder does the counting, and fills the slot.
 */
#include "disasm/shared.h"

#define FILLED_IN 0x7fffffff

	.section .rodata
	.globl quick_count_code
quick_count_code:
	lea -128(%rsp), %rsp
	push %rax
pushed_one:
	push %rcx
saved:
	mov FILLED_IN(%rip), %rcx
control:
	movzbl CONTROL_MODE(%rcx), %ecx
	jrcxz missed
value:
	mov 144(%rsp), %ecx
	movzbl %cl, %eax
	mov %gs:FILLED_IN(, %rax, 8), %rax
slot:
	lea FILLED_IN(%rcx, %rax), %ecx
key:
	jrcxz hit
missed:
	pop %rcx
	pop %rax
	.fill 19, 1, 0x90 /* the rest of an ordinary probe, and a jump to the end */
hit:
	bswap %rax
	mov %gs:COUNT_CALLS(%eax), %rcx
	lea 1(%rcx), %rcx
	mov %rcx, %gs:COUNT_CALLS(%eax)
counted:
	pop %rcx
	pop %rax
	lea 128(%rsp), %rsp
end:

	.balign 4
	.globl quick_count_layout
quick_count_layout:
	.irp label, pushed_one, saved, value, control, slot, key, missed, hit, counted, end
	.long \label - quick_count_code
	.endr

	.section .note.GNU-stack, "", @progbits
