"""Which processes are traced: --children, --program, and those that have ended."""
import json
import shutil
import signal

import pytest

from harness import CTRACE, TIMEOUT_S, Trace, ctrace, must, proc_status, wait_until


def ask(process, count):
    process.stdin.write(f"{count}\n")
    process.stdin.flush()
    assert process.stdout.readline()


def finish(tracer):
    tracer.send_signal(signal.SIGINT)
    report, messages = tracer.communicate(timeout=TIMEOUT_S)
    assert tracer.returncode == 0
    return Trace(report), messages


@pytest.fixture
def family(build, start):
    """A shell, its child, and a grandchild that serves."""
    shell = start("sh", "-c", f"({build('programs/server.c')}; true); true")
    ask(shell, 1)
    return shell


def test_children_are_attached(family, start):
    tracer = start(CTRACE, "--json", "-o", "-", "--children", "-p", family.pid)
    assert len({tracer.stderr.readline() for _ in range(3)}) == 3
    ask(family, 10)
    trace, messages = finish(tracer)
    assert (trace.paths["main;serve;work"], messages) == (10, "")
    ask(family, 10)


def test_children_that_are_left_out_are_counted(family, attach):
    tracer = attach(family.pid, "-c")
    assert "2 existing descendants, which --children would add" in tracer.stderr.readline()
    ask(family, 10)
    assert not tracer.detach().calls


def test_child_that_cannot_be_attached_is_named(family, start, attach):
    child = int(must("pgrep", "-P", family.pid))
    other = attach(child, "-c")
    trace = Trace(must(CTRACE, "-c", "--json", "-o", "-", "--duration=1ms", "--children",
                       "-p", family.pid))
    assert trace.omits(f"PID {child} was not attached to: it is already traced")
    assert trace.stats["partial"]
    other.detach()


def test_program_chooses_among_children(family, start):
    tracer = start(CTRACE, "--json", "-o", "-", "--children", "--program=serv*", "-p", family.pid)
    assert all("attached" in tracer.stderr.readline() for _ in range(3))
    with open(f"/proc/{family.pid}/maps") as maps:
        assert "ctrace" not in maps.read()
    ask(family, 10)
    trace = finish(tracer)[0]
    assert trace.calls["work"] == 10 and len({call["pid"] for call in trace.of("open")}) == 1


@pytest.mark.parametrize("is_reaped", [False, True])
def test_ended_process_gets_a_warning(family, start, is_reaped):
    ended = start("true")
    wait_until(lambda: proc_status(ended.pid, "State") == "Z")
    if is_reaped:
        ended.wait()
    result = ctrace("-c", "--duration=1ms", "-p", ended.pid, "-p", family.pid)
    assert result.returncode == 0 and f"attached to PID {family.pid}" in result.stderr
    assert f"warning: cannot attach to PID {ended.pid}: it has already ended" in result.stderr
    assert ctrace("-p", ended.pid, "-p", ended.pid).returncode == 125


def test_pattern_that_matches_nothing_is_reported_at_once_and_once(build, start, attach):
    server = start(build("programs/server.c"))
    ask(server, 1)
    tracer = attach(server.pid, "-e", "wrok", "-e", "serve")
    assert "no function matches 'wrok'; near names: " in tracer.stderr.readline()
    tracer.detach()
    assert tracer.stderr.read() == ""


@pytest.mark.parametrize("pattern", ["real", "link", "li?k", "./real", "*/real"])
@pytest.mark.parametrize("flags", [[], ["--probe=jump"], ["--sample"]], ids=str)
def test_program_is_traced_and_the_rest_only_followed(build, traced, tmp_path, pattern, flags):
    shutil.copy(build("programs/crowd.c"), tmp_path / "real")
    (tmp_path / "link").symlink_to("real")
    script = "seq 3 | cat; sh -c './link forks 2'; ./link forks 3; grep -c ctrace /proc/$$/maps"
    trace = traced(["sh", "-c", script], "-c", "--program", pattern, *flags, cwd=tmp_path)
    assert (trace.calls["step"], trace.calls["main"], trace.stats["partial"]) == (5, 2, 0)
    assert not {row["module"] for row in trace.of("function")} & {"dash", "cat", "seq"}


def test_tree_has_no_word_of_the_others(build, traced):
    program = build("programs/crowd.c")
    trace = traced(["sh", "-c", f"/bin/true; {program} forks 0; true"], "--program", program.name)
    assert len({line["pid"] for line in trace.lines[:-1]}) == 1
    assert [line["type"] for line in trace.of("fork", "exec", "exit")] == ["exec", "exit"]


def test_program_that_never_runs_is_reported(traced):
    trace = traced(["sh", "-c", "/bin/true; true"], "-c", "--program=absent")
    [sentence] = trace.stats["omissions"]
    assert "no program matches 'absent'" in sentence and "true" in sentence


def test_leak_checker_of_a_program_that_is_passed_over_still_works(build, traced):
    program = build("programs/crowd.c", "-fsanitize=address")
    trace = traced(["sh", "-c", f"{program} forks 1; echo $?"], "-c", "--program=absent")
    assert trace.omits("it may trace a process itself")


def test_recording_holds_only_the_program(build, tmp_path):
    program, data = build("programs/crowd.c"), tmp_path / "data"
    must(CTRACE, "record", "-o", data, "--program", program.name, "sh", "-c",
         f"{program} forks 2; true")
    rows = map(json.loads, must(CTRACE, "report", "--json", data).splitlines())
    assert {row.get("module") for row in rows} == {program.name, "libc.so.6", None}
