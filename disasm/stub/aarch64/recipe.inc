/*
 * The part of the recorder that follows a recipe. During a step, x0 holds its word, w1 its size
 * and x2 its number, and x3 points to where the next depth's copy is noted.
 */
#define RECIPE [x9, #RING_WORDS + 8 * WORD_RECIPE]

/* Leaves the address of the present step in x2, and sets x3. */
.macro find_step
	ldr x2, [x8, #CONTROL_OWNER]
	ldr w3, RECIPE
	add x2, x2, x3
	add x2, x2, #RECIPES_AT
	ldrb w3, [x2, #STEP_DEPTH]
	add x3, x9, x3, lsl #3
	add x3, x3, #RING_COPIES + 8
.endm

/* With none, a signal handler has come between the site and its values. */
has_recipe:
	ldr w0, RECIPE
	cbz w0, do_stop
	add x0, sp, #FRAME_END
	str x0, [x9, #RING_WORDS + 8 * WORD_SP]
	b take_step

next_step:
	mov w1, #0
skip_steps:
	ldr w0, RECIPE
	add w1, w1, w0
	add w1, w1, #STEP_BYTES
do_jump:
	ldr x8, control
	str w1, RECIPE
	ldr w3, [sp, #FRAME_SITE]
	cbz w1, drop_flags
take_step:
	find_step
	ldur x0, [x3, #-8]
	cbz x0, 1f
	ldrh w1, [x2, #STEP_OFFSET]
	ldr x0, [x0, x1]
1:	ldrb w8, [x2, #STEP_KIND]
	ldr w1, [x2, #STEP_SIZE]
	ldrsw x2, [x2, #STEP_NUMBER]
	cmp w8, #DO_JUMP
	b.lo do_copy
	b.eq do_jump
	cmp w8, #DO_RESUME
	b.lo do_defer
	b.eq do_resume
	cmp w8, #DO_CHOOSE
	b.lo do_skip
	b.eq do_choose
	cmp w8, #DO_STACK
	b.eq do_stack
do_stop:
	ldr x8, control
	ldr w0, [x8, #CONTROL_MAY_SLEEP]
	cbz w0, stop
	b request_stop

do_defer:
	add x3, sp, #FRAME_END
	add w2, w2, w3
	ldr w8, [x9, #RING_DEFERRED_TOP]
	add w8, w8, #DEFERRED_SIZE
	and w8, w8, #RING_DEFERRED_BYTES - DEFERRED_SIZE
	add x3, x9, x8
	add x3, x3, #RING_DEFERRED
	stp w2, w1, [x3, #DEFERRED_SP]
	str x0, [x3, #DEFERRED_WORD]
	str w8, [x9, #RING_DEFERRED_TOP]
	b next_step

/* Those from deeper in the stack belong to calls that never returned. */
do_resume:
	add x3, sp, #FRAME_END
	add w2, w2, w3
1:	ldr w8, [x9, #RING_DEFERRED_TOP]
	and w8, w8, #RING_DEFERRED_BYTES - DEFERRED_SIZE
	add x3, x9, x8
	add x3, x3, #RING_DEFERRED
	ldp w0, w1, [x3, #DEFERRED_SP]
	cbz w1, next_step
	subs w0, w2, w0
	b.mi next_step
	str wzr, [x3, #DEFERRED_RECIPE]
	sub w8, w8, #DEFERRED_SIZE
	str w8, [x9, #RING_DEFERRED_TOP]
	cbnz w0, 1b
	ldr x0, [x3, #DEFERRED_WORD]
	str x0, [x9, #RING_WORDS + 8 * WORD_KEPT]
	b do_jump

do_skip:
	cmp w0, w2
	b.eq skip_steps
	b next_step

do_choose:
	cmp w0, w1
	csel w0, w0, w1, lo
	mov w1, #STEP_BYTES
	mul w1, w0, w1
	b skip_steps

do_stack:
	stp x29, x30, [sp, #FRAME_X29]
	mov x2, sp
	sub x1, x0, x2
	mov x0, x2
	b 1f

/* The kernel gives an error where a load would fault. */
do_copy:
	cmp x0, #LOWEST_COPY
	b.lo not_copied
	add x0, x0, x2
1:	ldr x8, control
	ldr w2, [x8, #CONTROL_MAY_SLEEP]
	cbz w2, do_stop
	ldr w2, [x9, #RING_LONGEST_COPY]
	sub x1, x1, #1
	cmp x1, x2
	b.hs do_stop
	add x1, x1, #1
	stp x0, x1, [x9, #RING_REMOTE]
	str x1, [x9, #RING_LOCAL + 8]
	mov x2, x1
	compare_head
	add x2, x2, x1
	cmp x2, x0
	b.hs stall
	find_slot
	ldp w0, w1, [x9, #RING_REMOTE]
	str w0, [x2, #SLOT_TICKS]
	str w1, [x2, #SLOT_SP]
	mov w0, #RECORD_BYTES
	str w0, [x2, #SLOT_SITE]
	add x2, x2, #SLOT_SIZE
	str x2, [x9, #RING_LOCAL]
	str x2, [x3]
	enter_kernel_or do_stop

/* The call's result is in x1. */
end_copy:
	cmp x1, #0
	b.le not_copied
	ldr x2, [x9, #RING_LOCAL]
	stur w1, [x2, #SLOT_VALUE - SLOT_SIZE]
	add w0, w1, #2 * SLOT_SIZE - 1
	and w0, w0, #-SLOT_SIZE
	ldr x1, [x9, #RING_HEAD]
	add x1, x1, x0
	stlr x1, [x9]
	b next_step
not_copied:
	ldr x8, control
	find_step
	str xzr, [x3]
	b next_step
