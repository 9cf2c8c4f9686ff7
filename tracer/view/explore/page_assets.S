/* The viewer's page, as C strings. Its scripts share one scope, and main.js starts them. */
	.section .rodata

	.globl page_markup
page_markup:
	.incbin "tracer/view/explore/page/page.html"
	.byte 0

	.globl page_style
page_style:
	.incbin "tracer/view/explore/page/page.css"
	.byte 0

	.globl page_script
page_script:
	.irp name, text, state, served, packed, timeline, table, flame, chosen, main
	.incbin "tracer/view/explore/page/\name\().js"
	.endr
	.byte 0

	.section .note.GNU-stack, "", @progbits
