/*
 * The part of the recorder that follows a recipe. It has the registers of a system call to use.
 * During a step, rax holds its word, esi its size, rdi its number and r9 its depth.
 */

/* Leaves the address of the present step in r8, and the control page in rdx. */
.macro find_step
	mov control(%rip), %rdx
	mov RECIPE, %r8d
	add CONTROL_OWNER(%rdx), %r8
	add $RECIPES_AT, %r8
	movzbl STEP_DEPTH(%r8), %r9d
.endm

next_step:
	addl $STEP_BYTES, RECIPE
take_step:
	find_step
	mov %gs:RING_COPIES(, %r9, 8), %rax
	test %rax, %rax
	jz 1f
	movzwl STEP_OFFSET(%r8), %ecx
	mov (%rax, %rcx), %rax
1:	mov STEP_SIZE(%r8), %esi
	movslq STEP_NUMBER(%r8), %rdi
	movzbl STEP_KIND(%r8), %ecx
	cmp $DO_JUMP, %ecx
	jb do_copy
	je do_jump
	cmp $DO_RESUME, %ecx
	jb do_defer
	je do_resume
	cmp $DO_CHOOSE, %ecx
	jb do_skip
	je do_choose
	cmp $DO_STACK, %ecx
	je do_stack
do_stop:
	for_syscall restore
	jmp stop_for_recipe

do_jump:
	mov %esi, RECIPE
	test %esi, %esi
	jnz take_step
	andl $ID_SITE_MASK, FRAME_SITE(%rsp)
	for_syscall restore
	jmp flags_saved

do_defer:
	mov %gs:RING_DEFERRED_TOP, %ecx
	add $DEFERRED_SIZE, %ecx
	and $RING_DEFERRED_BYTES - DEFERRED_SIZE, %ecx
	add %gs:RING_WORDS + 8 * WORD_SP, %edi
	mov %edi, %gs:RING_DEFERRED + DEFERRED_SP(%rcx)
	mov %esi, %gs:RING_DEFERRED + DEFERRED_RECIPE(%rcx)
	mov %rax, %gs:RING_DEFERRED + DEFERRED_WORD(%rcx)
	mov %ecx, %gs:RING_DEFERRED_TOP
	jmp next_step

/* Those from deeper in the stack belong to calls that never returned. */
do_resume:
	add %gs:RING_WORDS + 8 * WORD_SP, %edi
1:	mov %gs:RING_DEFERRED_TOP, %ecx
	and $RING_DEFERRED_BYTES - DEFERRED_SIZE, %ecx
	mov %gs:RING_DEFERRED + DEFERRED_RECIPE(%rcx), %esi
	test %esi, %esi
	jz next_step
	mov %edi, %edx
	sub %gs:RING_DEFERRED + DEFERRED_SP(%rcx), %edx
	js next_step
	movl $0, %gs:RING_DEFERRED + DEFERRED_RECIPE(%rcx)
	subl $DEFERRED_SIZE, %gs:RING_DEFERRED_TOP
	test %edx, %edx
	jnz 1b
	mov %gs:RING_DEFERRED + DEFERRED_WORD(%rcx), %rax
	mov %rax, %gs:RING_WORDS + 8 * WORD_KEPT
	jmp do_jump

do_skip:
	cmp %edi, %eax
	jne next_step
	add %esi, RECIPE
	jmp next_step

do_choose:
	cmp %esi, %eax
	cmova %esi, %eax
	imul $STEP_BYTES, %eax
	add %eax, RECIPE
	jmp next_step

do_stack:
	mov %rbp, FRAME_RBP(%rsp)
	mov %rbx, FRAME_RBX(%rsp)
	mov %rax, %rsi
	lea FRAME_RBX(%rsp), %rax
	sub %rax, %rsi
	jmp 1f

/* The kernel gives an error where a load would fault. */
do_copy:
	cmp $LOWEST_COPY, %rax
	jb not_copied
	add %rdi, %rax
1:	cmpl $0, CONTROL_MAY_SLEEP(%rdx)
	je do_stop
	mov %gs:RING_LONGEST_COPY, %ecx
	cmp %rcx, %rsi
	ja do_stop
	mov %gs:RING_HEAD, %rcx
	lea (%rcx, %rsi), %rdi
	cmp %gs:RING_LIMIT, %rdi
	jb 1f
	for_syscall restore
	jmp stall
1:	find_slot
	mov %rax, %gs:RING_REMOTE
	mov %rsi, %gs:RING_REMOTE + 8
	mov %rsi, %gs:RING_LOCAL + 8
	mov %eax, SLOT_TICKS(%rcx)
	movl $RECORD_BYTES, SLOT_SITE(%rcx)
	shr $32, %rax
	mov %eax, SLOT_SP(%rcx)
	add $SLOT_SIZE, %rcx
	mov %rcx, %gs:RING_LOCAL
	mov %rcx, %gs:RING_COPIES + 8(, %r9, 8)
	mov %gs:RING_TID, %edi
	mov %gs:RING_SELF, %rsi
	lea RING_REMOTE(%rsi), %r10
	add $RING_LOCAL, %rsi
	mov $1, %edx
	mov %edx, %r8d
	xor %r9d, %r9d
	mov $__NR_process_vm_readv, %eax
	syscall
	test %rax, %rax
	jle not_copied
	mov %gs:RING_LOCAL, %rcx
	mov %eax, SLOT_VALUE - SLOT_SIZE(%rcx)
	add $2 * SLOT_SIZE - 1, %eax
	and $-SLOT_SIZE, %eax
	add %rax, %gs:RING_HEAD
	jmp next_step
not_copied:
	find_step
	movq $0, %gs:RING_COPIES + 8(, %r9, 8)
	jmp next_step

