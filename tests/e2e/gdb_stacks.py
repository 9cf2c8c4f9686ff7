"""Runs inside gdb: prints the callers at each hit of the breakpoints that are set."""
import json

import gdb


def describe(frame):
    place = frame.find_sal()
    if frame.type() == gdb.SIGTRAMP_FRAME:
        return {"function": "<signal handler called>"}
    return {"function": frame.name() or "??", "line": place.line,
            "file": place.symtab and place.symtab.filename}


def callers(frame):
    # A breakpoint at a function's first instruction may be in code that was inlined there.
    while frame.type() == gdb.INLINE_FRAME:
        frame = frame.older()
    while frame := frame.older():
        # gdb infers these from call sites. They are not on the stack.
        if frame.type() == gdb.TAILCALL_FRAME:
            continue
        outer = frame
        while outer.type() == gdb.INLINE_FRAME:
            outer = outer.older()
        if outer.type() != gdb.TAILCALL_FRAME:
            yield describe(frame)


gdb.execute("set backtrace past-main on")
gdb.execute("handle SIGUSR1 SIGSEGV nostop noprint pass")
gdb.execute("run >/dev/null")
while gdb.selected_inferior().pid:
    print("stack", json.dumps(list(callers(gdb.newest_frame()))))
    gdb.execute("continue")
