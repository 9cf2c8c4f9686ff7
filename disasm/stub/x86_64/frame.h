/* Offsets from the stack pointer inside the recorder. Assembly includes this file too. */
#pragma once

#define FRAME_RBX (-96) /* these two are saved only for a copy of the stack */
#define FRAME_RBP (-88)
#define FRAME_R9 (-80)
#define FRAME_R8 (-72)
#define FRAME_R11 (-64)
#define FRAME_R10 (-56)
#define FRAME_RSI (-48)
#define FRAME_RDI (-40)
#define FRAME_FLAGS (-32) /* as lahf and seto leave them in ax */
#define FRAME_RDX (-24)
#define FRAME_RCX (-16)
#define FRAME_RAX (-8)
#define FRAME_RETURN 0
#define FRAME_SITE 8
#define FRAME_VALUE 16
#define FRAME_END 152 /* the program's stack pointer, past its red zone */
