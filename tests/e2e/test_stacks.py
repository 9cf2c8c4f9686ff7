"""-k and --lines: who called, and from where in the source."""
import json
import os
import re

import pytest

from harness import FIXTURES, ROOT, TIMEOUT_S, Trace, ctrace, must

CALLERS = "programs/callers.c"


def line_of(text):
    lines = (FIXTURES / CALLERS).read_text().splitlines()
    return next(number for number, line in enumerate(lines[1:], 2) if text in line)


def essence(frame):
    """libc's functions have aliases, so their lines must do."""
    file = os.path.basename(frame.get("file") or "")
    name = frame["function"] if file in ("", "callers.c") else None
    return name, file, frame.get("line", 0)


def stacks_by_gdb(program, function):
    output = must("gdb", "-nx", "-batch", "-ex", f"break *{function}",
                  "-x", ROOT / "tests/e2e/gdb_stacks.py", program)
    return [[essence(frame) for frame in json.loads(stack)]
            for stack in re.findall("^stack (.*)", output, re.M)]


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-O0"), ("gcc", "-O2 -fomit-frame-pointer"), ("gcc", "-O2 -gdwarf-4 -flto -no-pie"),
    ("clang", "-O0 -gdwarf-4"), ("clang", "-O2 -fomit-frame-pointer"),
    ("gcc", "-O2 -fno-asynchronous-unwind-tables"),
])
def test_stacks_agree_with_gdb(build, traced, compiler, flags):
    program = build(CALLERS, "-g", *flags.split(), compiler=compiler)
    expected = stacks_by_gdb(program, "leaf")
    assert len(expected) == 7
    for options in (["--probe=jump"], ["--probe=trap", "--args", "-e", "*@callers"]):
        calls = traced([program], "-k", "-e", "leaf", *options).of("enter")
        assert [[essence(frame) for frame in call["stack"]]
                for call in calls if call["function"] == "leaf"] == expected


def callers_of(trace, function):
    return [[frame["function"] for frame in call["stack"]]
            for call in trace.of("enter") if call["function"] == function]


def test_frame_pointers_serve_where_there_is_no_unwind_information(build, traced):
    program = build(CALLERS, "-O0", "-fno-asynchronous-unwind-tables")
    stacks = callers_of(traced([program], "-k", "-e", "leaf"), "leaf")
    assert stacks[0][:4] == ["recurse", "recurse", "recurse", "main"]
    assert stacks[3][:4] == ["on_signal", "<signal handler called>", "fault", "main"]
    assert [stack[-1] == "_start" for stack in stacks] == [True] * 5 + [False, True]


def test_a_stack_ends_where_it_could_only_be_guessed(build, traced):
    program = build(CALLERS, "-fno-asynchronous-unwind-tables")
    assert callers_of(traced([program], "-k", "-e", "leaf"), "leaf")[-1] == ["finish"]


def test_a_handler_is_seen_through_under_musl(build, traced):
    program = build(CALLERS, "-g", compiler="musl-gcc")
    stacks = callers_of(traced([program], "-k", "-e", "on_signal"), "on_signal")
    assert stacks[1][:3] == ["<signal handler called>", "fault", "main"]


def test_a_stack_is_cut_and_says_so(build, traced):
    trace = traced([build("programs/slow_calls.c", "-g"), "deep"], "-k", "-e", "delay")
    call, = trace.of("enter")
    assert (len(call["stack"]), call["truncated"]) == (1024, True)


def test_text_and_recordings_show_the_same_stack(build, tmp_path):
    program, data = build(CALLERS, "-g"), tmp_path / "data"
    live = ctrace("-k", "-e", "leaf", program).stderr
    assert ctrace("record", "-o", data, "-k", "-e", "leaf", program).returncode == 0
    frames = re.findall("> .*", live)
    assert frames == re.findall("> .*", ctrace("report", "--format=tree", data).stdout)
    assert re.fullmatch(rf"> inner .*callers\.c:{line_of('leaf(number);')} \(inlined\)", frames[0])


@pytest.mark.parametrize("probe", ["--probe=auto", "--probe=trap", "--probe=jump"])
def test_an_attached_program_shows_stacks_and_values(build, start, attach, probe):
    server = start(build("programs/server.c", "-g"))

    def ask():
        print(2, file=server.stdin, flush=True)
        assert server.stdout.readline() == "5\n"

    ask()
    tracer = attach(server.pid, probe, "-k", "--args", "-e", "work")
    ask()
    trace = tracer.detach()
    assert [stack[:2] for stack in callers_of(trace, "work")] == [["serve", "main"]] * 2
    assert [call["args"] for call in trace.of("enter")] == [{"x": 0}, {"x": 1}]
    assert [call["result"] for call in trace.of("leave")] == [1, 4]
    ask()
    server.stdin.close()
    assert server.wait(TIMEOUT_S) == 0


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_lines_are_in_the_tree_the_summary_and_callgrind(build, compiler, tmp_path):
    program, data = build(CALLERS, "-g", compiler=compiler), tmp_path / "data"
    assert ctrace("record", "-o", data, "--lines", "-e", "*@callers", program).returncode == 0

    def report(*flags):
        return ctrace("report", *flags, data).stdout

    rows = {row["function"]: row for row in Trace(report("--json")).of("function")}
    for name in ("leaf", "on_signal", "compare"):
        assert rows[name]["file"] == str(FIXTURES / CALLERS)
        assert rows[name]["line"] == line_of(f" {name}(")
    place = f"callers.c:{line_of(' leaf(')}"
    assert re.search(f"leaf .*{place} from ", report("--format=tree"), re.M)
    assert re.search(f"leaf .*{place}$", report(), re.M)
    assert re.search(rf"fl=.*callers\.c\n(.*\n)*.*fn=.*\n{line_of(' leaf(')} \d",
                     report("--format=callgrind"))


@pytest.mark.parametrize("compiler, flags", [("gcc", "-O2"), ("gcc", "-flto"), ("clang", "-O2")])
def test_a_pattern_that_names_an_inlined_function_is_warned_of(build, compiler, flags):
    program = build(CALLERS, "-g", flags, compiler=compiler)
    warnings = ctrace("-e", "inner", "-e", "leaf", "-e", "oute?", program).stderr
    assert sorted(re.findall(r"(\w+) is inlined in callers", warnings)) == ["inner", "outer"]
