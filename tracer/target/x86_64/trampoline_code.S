#include <asm/unistd.h>

#define SIG_SETMASK 2
#define TRAMPOLINE_DROP 192 /* the red zone and the scratch area */

	.section .rodata
	.globl trampoline_code
trampoline_code:
	syscall
	push $__NR_rt_sigprocmask
	pop %rax
	push $SIG_SETMASK
	pop %rdi
	mov %rsp, %rsi
	mov $0, %edx /* not xor, which would change the flags */
	push $8
	pop %r10
	syscall
	.irp reg, rax, rax, rdi, rsi, rdx, r10, r8, r9, rcx, r11
	pop %\reg
	.endr
	ret $TRAMPOLINE_DROP
end:

	.balign 4
	.globl trampoline_size
trampoline_size:
	.long end - trampoline_code

	.section .note.GNU-stack, "", @progbits
