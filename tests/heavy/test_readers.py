"""Programs that we did not write read each export, and find the summary's totals in it."""
import json
import re
from pathlib import Path

import pytest

from harness import must, run
from recordings import HOSTILE, RUNS, add_up

FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
SHOWN = {name.decode(errors="replace"): shown for name, shown in HOSTILE.values()}
NOT_EMPTY = [name for name in RUNS if name != "empty"]


def without_complaint(*command):
    result = run(*command)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def number(text):
    return int(text.replace(",", ""))


def expected(recording, key):
    """By name, less the spaces before it, which no table of text keeps."""
    return {SHOWN.get(name, name).strip(): value
            for name, value in recording.by_function(key).items()}


@pytest.mark.parametrize("inclusive, key", [("no", "self_ns"), ("yes", "total_ns")])
@pytest.mark.parametrize("name", NOT_EMPTY)
def test_callgrind_annotate(name, inclusive, key, recordings):
    recording = recordings[name]
    text = without_complaint("callgrind_annotate", "--auto=no", "--threshold=100",
                             f"--inclusive={inclusive}", recording.export("callgrind"))
    assert number(re.search(r"([\d,]+) .*PROGRAM TOTALS", text)[1]) == recording.self_ns
    rows = re.findall(r"^ *([\d,]+) \([ \d.]+%\) +[^:\n]*:(?:\\x20)?(.*) \[.*\]$", text, re.M)
    found = add_up((function, number(ns)) for ns, function in rows)
    del found["(no traced caller)"]
    assert found == expected(recording, key)


def test_callgrind_annotate_reads_an_empty_trace(recordings):
    assert "PROGRAM TOTALS" in must("callgrind_annotate", recordings["empty"].export("callgrind"))


@pytest.mark.parametrize("sample, key", [("calls", "calls"), ("time", "self_ns")])
def test_go_tool_pprof(sample, key, recording):
    text = must("go", "tool", "pprof", "-top", "-nodefraction=0", f"-sample_index={sample}",
                *["-unit=ns"] * (sample == "time"), recording.export("pprof"))
    rows = re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +\S+ +\S+% +(.*)$", text, re.M)
    assert add_up((name, int(flat)) for flat, name in rows) == expected(recording, key)


@pytest.mark.parametrize("name", NOT_EMPTY)
def test_flamegraph_pl(name, recordings):
    svg = without_complaint("perl", FLAMEGRAPH, recordings[name].export("folded"))
    assert number(re.search(r"<title>all \(([\d,]+) ", svg)[1]) == recordings[name].self_ns


@pytest.mark.parametrize("name", ["demo", "hostile", "fork", "coroutines", "empty"])
def test_chrome_trace_parser(name, recordings):
    export = recordings[name].export("chrome")
    threads = json.loads(without_complaint("node", Path(__file__).with_name("read_chrome.js"),
                                           export))
    calls = [call for thread in threads for call in thread["calls"]]
    events = json.loads(export.read_text())["traceEvents"]
    names = [call["name"] for call in calls if not call["isOpen"]]
    assert add_up((name, 1) for name in names) == recordings[name].by_function("calls")
    assert sum(call["ns"] for call in calls) == sum(
        round(event.get("dur", 0) * 1000) for event in events)
    if name == "demo":
        assert [thread["name"] for thread in threads] == ["app"] * 3
        assert {call["parent"] for call in calls if call["name"] == "job"} == {"worker"}
