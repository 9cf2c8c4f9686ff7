/* Offsets from the stack pointer in a probe and the recorder. Assembly includes this file too. */
#pragma once

#define FRAME_LINK 0 /* the program's x30 */
#define FRAME_VALUE 8
#define FRAME_SITE 16
#define FRAME_FLAGS 24
#define FRAME_X0 32 /* to x3 */
#define FRAME_X8 64 /* and x9 */
#define FRAME_X4 80 /* and x5, only while memory is being copied */
#define FRAME_X29 96 /* and the way back to the stub, only for a copy of the stack */
#define FRAME_GAP 112 /* never written: Go keeps its frame pointer just under sp */
#define FRAME_END 128 /* the program's stack pointer */
