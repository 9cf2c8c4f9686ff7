"""Attaches, kills and crowds."""
import resource
import time

import pytest

from harness import CTRACE, TIMEOUT_S, Trace, ctrace, proc_status
from snapshot import code_of, kill_both
from stress import SCALE, moments

PROBES = ["--probe=auto", "--probe=jump", "--probe=trap"]


def lasting_code(pid):
    """It keeps loading and unloading libm."""
    return {line: code for line, code in code_of(pid).items() if "libm" not in line}


def check(churn):
    churn.stdin.write("\n")
    churn.stdin.flush()
    assert churn.stdout.readline() == "ok\n"


@pytest.fixture
def churn(build, start):
    churn = start(build("programs/churn.c"))
    check(churn)
    yield churn
    churn.stdin.close()
    assert churn.wait(TIMEOUT_S) == 0


@pytest.mark.parametrize("how", ["-c", "--sample"])
def test_attach_and_detach_at_any_instant(churn, how):
    calls = 0
    for cycle, seconds in enumerate(moments(20 * SCALE, 0.02)):
        result = ctrace(how, "--json", "-o", "-", PROBES[cycle % 3], *["-e", "*"] * (cycle % 2),
                        "--duration", f"{0.001 + seconds:.6f}", "-p", churn.pid)
        assert result.returncode == 0, result.stderr
        stats = Trace(result.stdout).stats
        assert stats["lost"] == 0 and stats["functions"] > 0
        calls += stats["calls"]
        check(churn)
    assert calls > 0


@pytest.mark.parametrize("probe", PROBES)
def test_killing_the_front_process_at_any_instant(churn, start, probe):
    code = lasting_code(churn.pid)
    for cycle, seconds in enumerate(moments(max(4, 2 * SCALE), 0.3)):
        tracer = start(CTRACE, "-c", "--json", "-o", "-", probe, "-p", churn.pid)
        # Every other kill waits for the probes, so that the test cannot pass with none.
        if cycle % 2:
            assert "attached" in tracer.stderr.readline()
            check(churn)
        time.sleep(seconds)
        tracer.kill()
        # The tracer process holds the pipe until it has detached.
        report = tracer.communicate(timeout=TIMEOUT_S)[0]
        assert not cycle % 2 or Trace(report).stats["calls"] > 0
        assert proc_status(churn.pid, "TracerPid") == "0"
        assert lasting_code(churn.pid) == code
        check(churn)


@pytest.mark.parametrize("how", ["-c", "--sample"])
def test_killing_every_ctrace_process_under_jumps(churn, attach, how):
    code = lasting_code(churn.pid)
    for seconds in moments(max(4, 2 * SCALE), 0.1):
        tracer = attach(churn.pid, how, "--probe=jump")
        time.sleep(seconds)
        kill_both(tracer, churn.pid)
        assert lasting_code(churn.pid) != code
        check(churn)
    tracer = attach(churn.pid, "-c", "--probe=jump")
    check(churn)
    stats = tracer.detach().stats
    assert stats["calls"] > 0 and stats["skipped"] == 0
    assert lasting_code(churn.pid) == code


@pytest.mark.parametrize("probe", PROBES)
def test_started_program_outlives_the_front_process(build, start, probe):
    tracer = start(CTRACE, "-c", probe, build("programs/churn.c"))
    check(tracer)
    tracer.kill()
    tracer.wait()
    check(tracer)
    tracer.stdin.close()
    assert tracer.stdout.read() == ""


@pytest.mark.parametrize("kind, count", [("threads", 2000), ("forks", 200 * SCALE)])
def test_crowd_loses_nothing(build, traced, kind, count):
    command = [build("programs/crowd.c"), kind, count]
    trace = traced(command, "-c")
    assert trace.calls["step"] == traced(command, "--sample").calls["step"] == count
    assert (trace.stats["lost"], trace.stats["omissions"]) == (0, [])


def test_rings_are_private_and_distrusted(build, traced):
    trace = traced([build("programs/scribble.c")], "-e", "step")
    assert len(trace.of("leave")) == len(trace.opened) > 0
    assert trace.stats["lost"] > 0 and trace.omits("wrote over its record of calls")
    assert trace.stats["trap_sites"] == 0


@pytest.mark.parametrize("probe", ["--probe=auto", "--probe=jump"])
def test_probe_that_faults_as_it_is_interrupted_is_finished(build, traced, probe):
    trace = traced([build("programs/scribble.c"), "header"], "-c", "-e", "step", probe)
    assert (trace.calls["step"], trace.stats["lost"]) == (2000, 0)


@pytest.mark.parametrize("probe", PROBES)
def test_children_past_the_limit_on_descriptors_run_untraced(build, traced, probe):
    trace = traced([build("programs/crowd.c"), "children", 100], "-c", probe,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)))
    assert trace.omits("ulimit -n") and trace.stats["partial"]


@pytest.mark.unsanitized  # ASan cannot start under such a limit.
def test_children_past_the_limit_on_memory_run_untraced(build, traced):
    trace = traced([build("programs/crowd.c"), "children", 400], "-c", "--probe=trap",
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (100 << 20,) * 2))
    assert trace.omits("ulimit -v") and trace.stats["partial"]
