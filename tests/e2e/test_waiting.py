"""--waits, locks, --stacks, and the times on a tree's lines."""
import datetime
import json
import re
import time
from pathlib import Path

import pytest

from harness import CTRACE, FIXTURES, TIMEOUT_S, Trace, ctrace, must, proc_status, wait_until

PARTS = ("cpu_ns", "blocked_ns", "runnable_ns")


@pytest.fixture(scope="module")
def program(build):
    return build("programs/waiting.c", "-g")


def end_of(trace, function):
    end = next(end for end in trace.of("leave") if end["function"] == function)
    assert sum(end[part] for part in PARTS) == end["duration_ns"]
    return end


def names(stack):
    return [frame["function"] for frame in stack]


def test_work_is_told_from_sleep(program, traced):
    trace = traced([program, "split"], "--waits", "-e", "work_and_sleep", "-e", "usleep")
    whole, sleep = end_of(trace, "work_and_sleep"), end_of(trace, "usleep")
    assert whole["cpu_ns"] > 9e7 and sleep["blocked_ns"] > 1.8e8 and sleep["cpu_ns"] < 9e7
    assert whole["blocked_ns"] - sleep["blocked_ns"] < 9e7
    assert not trace.omits("refused")


@pytest.mark.parametrize("action", ["errno", "kill"])
def test_system_calls_stand_in_where_perf_events_are_refused(program, build, action):
    trace = Trace(must(build("programs/filtered.c"), "perf_event_open", action, CTRACE, "--waits",
                       "--json", "-o-", "-e", "work_and_sleep", program, "split"))
    end = end_of(trace, "work_and_sleep")
    assert end["cpu_ns"] > 5e7 and end["blocked_ns"] > 1.8e8 and end["runnable_ns"] == 0
    assert trace.omits("perf events were refused") and trace.calls == {"work_and_sleep": 1}


def test_a_preempted_function_is_runnable(program, traced):
    end = end_of(traced([program, "compete"], "--waits", "-e", "work"), "work")
    assert end["runnable_ns"] > 2e7 > end["blocked_ns"]


@pytest.fixture(scope="module")
def recorded(program, tmp_path_factory):
    path = tmp_path_factory.mktemp("waits") / "data"
    must(CTRACE, "record", "--waits", "--syscalls", "-o", path, program, "locks")
    return path


@pytest.mark.parametrize("flags, key", [([], "cpu_ns"), (["--sort=cpu"], "cpu_ns"),
                                        (["--sort=blocked"], "blocked_ns")])
def test_summary_is_sorted(recorded, flags, key):
    rows = Trace(must(CTRACE, "report", "--waits", "--json", *flags, recorded)).of("function")
    assert len(rows) > 10 and rows == sorted(rows, key=lambda row: -row[key])
    assert all(sum(row[part] for part in PARTS) == row["total_ns"] for row in rows)
    assert next(row for row in rows if row["function"] == "idle")["blocked_ns"] > 1e8


def test_every_view_of_time_shows_them(recorded):
    def report(view):
        return must(CTRACE, "report", "--waits", f"--format={view}", recorded)

    assert re.search(r"\} audit  \(cpu \S+, blocked \d+ms", report("tree"))
    assert re.search(r"^audit;usleep;syscall:clock_nanosleep;\[blocked\] \d{9}", report("folded"),
                     re.M)
    assert "[blocked]" in report("flame")
    events = json.loads(report("chrome"))["traceEvents"]
    assert any(event.get("args", {}).get("blocked_ns", 0) > 1e8 for event in events)


@pytest.mark.parametrize("way", ["auto", "jump", "trap", "recorded"])
def test_locks_are_named_with_who_waited_and_who_held(way, program, traced, recorded):
    if way == "recorded":
        trace = Trace(must(CTRACE, "report", "--format=locks", "--json", recorded))
    else:
        trace = traced([program, "locks"], "--format=locks", f"--probe={way}")
    locks = {lock["name"]: lock for lock in trace.of("lock")}
    for name, waiter, holder in [("accounts", "transfer", "audit"),
                                 ("settings", "look_up", "reload")]:
        lock = locks.pop(name)
        assert waiter in names(lock["waiter"]) and holder in names(lock["holder"])
        assert lock["waits"] == 1 and lock["waited_ns"] >= lock["max_ns"] > 0
    # The wait for a condition lasts the whole run.
    assert all(lock["waited_ns"] < 1e8 for lock in locks.values())


def test_the_holder_is_the_one_that_a_crowd_waited_for(program, traced):
    [lock] = [lock for lock in traced([program, "crowd"], "--format=locks").of("lock")
              if lock["name"] == "accounts"]
    assert "audit" in names(lock["holder"]) and "queue_up" in names(lock["waiter"])


@pytest.mark.unsanitized
@pytest.mark.parametrize("level", ["0", "3"])
def test_rust_locks(level, traced, tmp_path):
    must("rustc", "--edition=2021", f"-Copt-level={level}", "--out-dir", tmp_path,
         FIXTURES / "programs/locks.rs")
    trace = traced([tmp_path / "locks"], "--format=locks")
    locks = {lock["name"]: lock for lock in trace.of("lock")}
    for name in "locks::ACCOUNTS", "locks::SETTINGS":
        assert "locks::transfer" in names(locks[name]["waiter"])
        assert "locks::audit" in names(locks[name]["holder"])


@pytest.fixture
def hung(program, start):
    process = start(program, "hang")
    assert process.stdout.readline() == "ready\n"
    wait_until(lambda: Trace(must(CTRACE, "--stacks", "--json", "-p", process.pid)).of("deadlock"))
    wait_until(lambda: must(CTRACE, "--stacks", "-p", process.pid).count("sleeping in") == 4)
    return process


def test_deadlock_is_named_and_the_process_is_left_as_it_was(hung):
    maps = Path(f"/proc/{hung.pid}/maps").read_text()
    trace = Trace(must(CTRACE, "--stacks", "--json", "-p", hung.pid))
    threads = {thread["tid"]: thread for thread in trace.of("thread")}
    (first, second), = (row["tids"] for row in trace.of("deadlock"))
    assert len(threads) == 6 and {thread["state"] for thread in threads.values()} == {"sleeping"}
    assert {tid: thread["waits_for"] for tid, thread in threads.items()
            if thread["waits_for"]} == {first: second, second: first}
    assert {threads[first]["lock"], threads[second]["lock"]} == {"accounts", "journal"}
    frame = next(frame for frame in threads[first]["stack"] if frame["function"] == "lock_both")
    assert "journal : &accounts" in Path(frame["file"]).read_text().split("\n")[frame["line"] - 1]
    assert threads[hung.pid]["syscall"] == "read"
    assert Path(f"/proc/{hung.pid}/maps").read_text() == maps
    assert proc_status(hung.pid, "TracerPid") == "0"
    assert hung.communicate("still here\n", TIMEOUT_S)[0] == "still here\n"


def test_a_look_does_not_cut_a_write_short(program, start):
    process = start(program, "flood")
    wait_until(lambda: "sleeping in write" in must(CTRACE, "--stacks", "-p", process.pid))
    assert len(process.communicate(timeout=TIMEOUT_S)[0]) == 1 << 20 and process.returncode == 0


def test_like_threads_are_grouped(hung):
    text = must(CTRACE, "--stacks", "-p", hung.pid)
    assert text.count("> idle ") == 1 and "\n3 threads: " in text and "\nDeadlock:\n" in text


@pytest.mark.parametrize("words, cause", [(["--stacks", "true"], "-p"),
                                          (["--stacks", "-c", "-p", "1"], "--stacks"),
                                          (["--sort=cpu", "-c", "true"], "--waits"),
                                          (["--waits", "--sample", "true"], "--sample")])
def test_refusals(words, cause):
    result = ctrace(*words)
    assert result.returncode == 125 and cause in result.stderr


def stamps(*words):
    text = must(CTRACE, *words, env={"TZ": "UTC"})
    return re.findall(r"^\[\S+\] +([\d:.]+) .*(?:\{|\} \w+.*)$", text, re.M)


def test_lines_have_the_time_of_day(program, tmp_path):
    before = time.time()
    must(CTRACE, "record", "-o", tmp_path / "data", "-e", "work*", "-e", "usleep", program, "split")
    words = ["report", "--format=tree", tmp_path / "data"]
    times = [float(stamp) for stamp in stamps(*words, "-ttt")]
    assert before < times[0] < times[-1] - 0.29 < time.time()
    of_day = [datetime.datetime.utcfromtimestamp(each).strftime("%T.%f") for each in times]
    assert stamps(*words, "-tt") == of_day
    assert stamps(*words, "-t") == [stamp.split(".")[0] for stamp in of_day]
    assert 0.09 < float(stamps(*words, "-r")[-1]) < times[-1] - times[0]
