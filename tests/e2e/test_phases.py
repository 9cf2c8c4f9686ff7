"""What an attach, a detach and planning do while the program runs."""
import http.server
import os
import threading

import pytest

from harness import CTRACE, TIMEOUT_S, Trace, ctrace, proc_status, wait_until
from snapshot import code_of
from stress import SCALE

WAITERS = 20


def check(sleepers):
    sleepers.stdin.write("\n")
    sleepers.stdin.flush()
    assert sleepers.stdout.readline() == "ok\n"


def tracers_of(pid):
    return {proc_status(tid, "TracerPid") for tid in os.listdir(f"/proc/{pid}/task")}


def memory_of(pid):
    with open(f"/proc/{pid}/maps") as maps:
        return code_of(pid), maps.read()


@pytest.fixture
def sleepers(build, start):
    sleepers = start(build("programs/sleepers.c"))
    check(sleepers)
    yield sleepers
    check(sleepers)
    sleepers.stdin.close()
    assert sleepers.wait(TIMEOUT_S) == 0


@pytest.mark.parametrize("probe", ["--probe=auto", "--probe=trap", "--probe=jump"])
def test_parked_threads_are_traced_and_restored(sleepers, attach, probe):
    before = memory_of(sleepers.pid)
    for _ in range(2):
        tracer = attach(sleepers.pid, probe)
        check(sleepers)
        trace = tracer.detach()
        trace.assert_whole()
        assert trace.calls["step"] == WAITERS
        assert trace.paths["waiter;await;step"] == WAITERS - 1
        assert not trace.omits("segment register")
        assert (memory_of(sleepers.pid), tracers_of(sleepers.pid)) == (before, {"0"})


def test_threads_that_never_wake_have_their_open_calls(build, start, attach):
    server = start(build("programs/server.c"), 100)
    server.stdin.write("1\n")
    server.stdin.flush()
    assert server.stdout.readline() == "1\n"
    wait_until(lambda: {proc_status(tid, "State")
                        for tid in os.listdir(f"/proc/{server.pid}/task")} == {"S"})
    trace = attach(server.pid).detach()
    opened = [";".join(trace.path(call)) for call in trace.of("open")]
    assert opened.count("sleeper;await_nothing;epoll_wait") == 100
    assert server.poll() is None


def test_parked_threads_are_counted_under_sample(sleepers, attach):
    tracer = attach(sleepers.pid, "--sample")
    check(sleepers)
    assert tracer.detach().calls["step"] == WAITERS


def test_running_threads_notice_nothing_of_the_stages(build, start, tmp_path):
    busy, output = start(build("programs/sleepers.c"), "disturbed"), tmp_path / "trace"
    for _ in range(5 * SCALE):
        check(busy)
        assert ctrace("--json", "-o", output, "--duration=5ms", "-p", busy.pid).returncode == 0
        trace = Trace(output.read_text())
        assert {trace.path(call)[0] for call in trace.of("enter")
                if call["function"] == "_exit"} <= {"disturb"}
    check(busy)


@pytest.mark.unsanitized  # ASan must be the first library.
def test_tracer_is_killed_in_every_phase(sleepers, build, attach):
    killer, code = build("programs/dies_at.c", "-shared", "-fPIC"), code_of(sleepers.pid)

    def attach_and_die(at):
        return ctrace("-c", "-o", "/dev/null", "--probe=jump", "--duration=1us", "-p", sleepers.pid,
                      env={**os.environ, "LD_PRELOAD": str(killer), "DIE_AT": str(at)})

    whole, outcomes = int(attach_and_die(0).stderr.split()[-1]), set()
    for at in range(1, whole, max(whole // (60 * SCALE), 1)):
        result = attach_and_die(at)
        outcomes.add((result.returncode != 0, "attached" in result.stderr))
        wait_until(lambda: tracers_of(sleepers.pid) == {"0"})
        check(sleepers)
        tracer = attach(sleepers.pid, "-c", "--probe=jump")
        check(sleepers)
        assert tracer.detach().calls["step"] == WAITERS, at
        assert code_of(sleepers.pid) == code, at
    assert outcomes >= {(True, False), (True, True)}


def test_planning_for_one_process_does_not_stall_another(build, start, tmp_path):
    """A debuginfod server holds up the planning of bash until the other has overrun its ring."""
    server, shell = start(build("programs/server.c")), start("sh")
    is_armed, answers = threading.Event(), []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if is_armed.is_set() and not answers:
                server.stdin.write("1000000\n")
                server.stdin.flush()
                answers.append(server.stdout.readline())
            self.send_error(404)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as debuginfod:
        threading.Thread(target=debuginfod.serve_forever, args=(0.02,), daemon=True).start()
        env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{debuginfod.server_port}",
               "DEBUGINFOD_CACHE_PATH": str(tmp_path), "DEBUGINFOD_TIMEOUT": "600"}
        pids = f"{server.pid} {shell.pid}"
        tracer = start(CTRACE, "-c", "--json", "-o", "-", "-p", pids, env=env)
        assert all("attached" in tracer.stderr.readline() for _ in range(2))
        is_armed.set()
        assert shell.communicate("exec bash -c 'echo ran'\n", timeout=TIMEOUT_S)[0] == "ran\n"
        tracer.terminate()
        trace = Trace(tracer.communicate(timeout=TIMEOUT_S)[0])
        debuginfod.shutdown()
    assert answers == ["1499999500000\n"] and trace.calls["work"] == 1000000
    assert any(row["module"] == "bash" for row in trace.of("function"))
