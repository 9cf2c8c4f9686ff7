"""Attaches, kills and crowds. CTRACE_STRESS=50 gives 1,000 attaches and 100 kills of each kind."""
import os
import random
import resource
import signal
import time

import pytest

from harness import CTRACE, TIMEOUT_S, Trace, ctrace, proc_status, wait_until

SCALE = int(os.environ.get("CTRACE_STRESS", 1))
PROBES = ["--probe=auto", "--probe=jump", "--probe=trap"]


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


def test_attach_and_detach_at_any_instant(churn):
    for cycle in range(20 * SCALE):
        result = ctrace("-c", "--json", "-o", "-", PROBES[cycle % 3], *["-e", "*"] * (cycle % 2),
                        "--duration", f"{1 + cycle * 7 % 20}ms", "-p", churn.pid)
        assert result.returncode == 0, result.stderr
        assert Trace(result.stdout).stats["lost"] == 0
        check(churn)


@pytest.mark.parametrize("probe", PROBES)
def test_killing_the_front_process_at_any_instant(churn, start, probe):
    moments = random.Random(1)
    for _ in range(max(4, 2 * SCALE)):
        tracer = start(CTRACE, "-c", probe, "-p", churn.pid)
        time.sleep(moments.uniform(0, 0.3))
        tracer.kill()
        # The tracer process holds the pipe until it has detached.
        tracer.communicate(timeout=TIMEOUT_S)
        assert proc_status(churn.pid, "TracerPid") == "0"
        check(churn)


def test_killing_every_ctrace_process_under_jumps(churn, attach):
    moments = random.Random(2)
    for _ in range(max(4, 2 * SCALE)):
        tracer = attach(churn.pid, "-c", "--probe=jump")
        time.sleep(moments.uniform(0, 0.1))
        os.kill(int(proc_status(churn.pid, "TracerPid")), signal.SIGKILL)
        tracer.kill()
        wait_until(lambda: proc_status(churn.pid, "TracerPid") == "0")
        check(churn)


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
    trace = traced([build("programs/crowd.c"), kind, count], "-c")
    assert trace.calls["step"] == count
    assert (trace.stats["lost"], trace.stats["omissions"]) == (0, [])


def test_rings_are_private_and_distrusted(build, traced):
    trace = traced([build("programs/scribble.c")], "-e", "step")
    assert len(trace.of("leave")) == len(trace.opened) > 0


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
