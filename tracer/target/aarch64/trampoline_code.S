#include <asm/unistd.h>

	.section .rodata
	.balign 4
	.globl trampoline_code
trampoline_code:
	svc #0
	mov x8, #__NR_rt_sigreturn
	svc #0
end:

	.globl trampoline_size
trampoline_size:
	.long end - trampoline_code

	.section .note.GNU-stack, "", @progbits
