"""Each export against the summary of the same trace. tests/heavy gives them to other readers."""
import collections
import decimal
import gzip
import json
import re
import signal
import urllib.parse
from xml.etree import ElementTree

import pytest

from harness import CTRACE, TIMEOUT_S, ctrace, must
from recordings import HOSTILE, add_up

SVG = "{http://www.w3.org/2000/svg}"
EXPORTS = ["chrome", "folded", "flame", "callgrind", "pprof"]


def chrome_events(text, *phases):
    events = json.loads(text, parse_float=lambda us: int(decimal.Decimal(us) * 1000))["traceEvents"]
    return [event for event in events if event["ph"] in phases]


def flame_frames(recording):
    return ElementTree.parse(recording.export("flame")).findall(f"{SVG}svg/{SVG}svg")


def test_chrome_has_every_call_at_its_raw_times(recording):
    text, tree = recording.export("chrome").read_text(), recording.view("tree")
    shown = [(event["name"], event["cat"], event["pid"],
              event["tid"] if event["tid"] < 1 << 29 else event["pid"], event["ts"],
              event["ts"] + event["dur"], event.get("args") == {"open": True})
             for event in chrome_events(text, "X")]
    calls = [(tree.opened[leave["id"]], leave) for leave in tree.of("leave")]
    assert sorted(shown) == sorted(
        (call["function"], call["module"], leave["pid"], leave["tid"], call["ts_ns"],
         leave["ts_ns"], call["type"] == "open") for call, leave in calls)
    assert [event["args"] for event in chrome_events(text, "I")] == tree.of(
        "fork", "exec", "signal", "exit")


def test_chrome_complete_events_nest(recording, recordings):
    text = recording.export("chrome").read_text()
    stacks = collections.defaultdict(list)
    for event in sorted(chrome_events(text, "X"), key=lambda event: (event["ts"], -event["dur"])):
        ends, end = stacks[event["tid"]], event["ts"] + event["dur"]
        while ends and ends[-1] <= event["ts"]:
            ends.pop()
        assert not ends or end <= ends[-1]
        ends.append(end)
    assert ("coroutine 1" in text) == (recording is recordings["coroutines"])


def test_chrome_names_threads_and_processes(recordings):
    events = chrome_events(recordings["demo"].export("chrome").read_text(), "M")
    names = {(event["name"], event["tid"]): event["args"]["name"] for event in events}
    assert sorted((kind, name) for (kind, _), name in names.items()) == [
        ("process_name", "app"), *[("thread_name", "app")] * 3]


def test_chrome_drops_calls_rather_than_stall_an_attached_program(build, start):
    count = 600000
    server = start(build("programs/server.c"))

    def work(calls):
        print(calls, file=server.stdin, flush=True)
        server.stdout.readline()

    work(0)
    tracer = start(CTRACE, "--format=chrome", "-o", "-", "-e", "work", "-p", server.pid)
    assert "attached" in tracer.stderr.readline()
    work(count)
    tracer.send_signal(signal.SIGINT)
    text, warnings = tracer.communicate(timeout=TIMEOUT_S)
    trace = json.loads(text)
    lost = trace["otherData"]["lost"]
    assert 0 < lost == count - sum(event["ph"] == "X" for event in trace["traceEvents"])
    assert f"{lost} calls were lost" in warnings


def test_folded_has_each_functions_self_time(recording):
    lines = recording.export("folded").read_text().split("\n")[:-1]
    pairs = (line.split(";")[-1].split(" ") for line in lines)
    assert add_up((urllib.parse.unquote(" ".join(words)), int(ns)) for *words, ns in pairs
                  ) == recording.by_function("self_ns")


def test_flame_frames_lie_within_their_parents(recording):
    root, *frames = flame_frames(recording)
    assert int(root.get("data-total")) == recording.self_ns
    assert len(frames) < 10000
    free = [[0, recording.self_ns]]
    for frame in frames:
        del free[int(frame.get("y")) // int(frame.get("height")):]
        start = int(frame.get("data-start"))
        end = start + int(frame.get("data-total"))
        assert free[-1][0] <= start < end <= free[-1][1]
        free[-1][0] = end
        free.append([start, end])


def test_flame_names_stay_text(recordings):
    labels = {frame.findtext(f"{SVG}text") for frame in flame_frames(recordings["hostile"])}
    assert {shown for _, shown in HOSTILE.values()} <= labels


def test_callgrind_totals(recording):
    text = recording.export("callgrind").read_text()

    def total(pattern):
        return sum(map(int, re.findall(pattern, text, re.MULTILINE)))

    assert total(r"^calls=(\d+) ") == recording.calls
    assert total(r"^fn=.*\n0 (\d+)$") == total(r"^totals: (\d+)$") == recording.self_ns


def test_callgrind_keeps_namesakes_apart(demo, tmp_path):
    must("objcopy", "--redefine-sym", "worker=twin", demo, tmp_path / "once")
    must("objcopy", "--redefine-sym", "job=twin", tmp_path / "once", tmp_path / "twice")
    text = must(CTRACE, "--format=callgrind", "-o", "-", tmp_path / "twice")
    assert len(set(re.findall(r"fn=\(\d+\) (twin@0x\w+)", text))) == 2


def test_pprof_is_gzip_and_names_stay_text(recordings):
    profile = gzip.decompress(recordings["hostile"].export("pprof").read_bytes())
    assert all(shown.encode() in profile for _, shown in HOSTILE.values())


@pytest.mark.parametrize("name", EXPORTS)
def test_live_export_warns_of_a_crash(name, build, tmp_path):
    output = tmp_path / "export"
    result = ctrace(f"--format={name}", "-o", output, build("cases/core/die-by-segv.c"))
    assert result.returncode == -signal.SIGSEGV
    assert "killed by SIGSEGV" in result.stderr
    assert b"main" in (gzip.decompress if name == "pprof" else bytes)(output.read_bytes())
