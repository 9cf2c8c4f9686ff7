"""Goroutines have ids, parents and lanes, and a focus takes in those that it starts."""
import json
import re

import pytest

from harness import CTRACE, FIXTURES, Trace, must
from test_meant_values import made

REQUESTS = "a b c slow d e f\n"
OWN = ("-e", "main.*")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return made("go build -ldflags=-s", FIXTURES / "programs/fan_out.go",
                tmp_path_factory.mktemp("go"))


@pytest.fixture(params=["started", "jump", "attached", "recorded"])
def ask(request, program, traced, start, attach, tmp_path, monkeypatch):
    monkeypatch.setenv("GOMAXPROCS", "4")

    def ask(*flags):
        if request.param == "attached":
            server = start(program)
            for line in "\n", REQUESTS:
                tracer = line.strip() and attach(server.pid, *flags)
                print(line, end="", file=server.stdin, flush=True)
                assert server.stdout.readline() == "served\n"
            return tracer.detach()
        if request.param == "recorded":
            must(CTRACE, "record", "-o", tmp_path / "data", program, input=REQUESTS)
            return Trace(must(CTRACE, "report", "--format=tree", "--json", *flags,
                              tmp_path / "data"))
        return traced([program], "--probe=jump" if request.param == "jump" else "-f", *flags,
                      input=REQUESTS)
    return ask


def test_the_slowest_request_comes_with_its_goroutines(ask):
    trace = ask("-F", "main.handle", "--slowest", "1")
    trace.assert_whole()
    # A goroutine may be preempted before its function starts, or after that has returned.
    roots = [call for call in trace.of("enter")
             if not call["parent"] and not call["function"].startswith("runtime.")]
    handler, = (call for call in roots if call["function"] == "main.handle")
    assert [call["parent_goroutine"] for call in roots if call is not handler] == [
        handler["goroutine"]] * 2
    assert len({call["goroutine"] for call in roots}) == 3
    assert (trace.calls["main.render"], trace.calls["main.query"]) == (51, 1)
    assert {call["how"] for call in trace.of("leave")} == {"return"}
    assert all(call["duration_ns"] > 4e8 for call in trace.of("leave")
               if call["function"] == "main.query")


def test_every_request_has_its_own_calls(ask):
    trace = ask("-F", "main.handle", *OWN)
    names = "handle", "query", "render", "main"
    assert {name: trace.calls[f"main.{name}"] for name in names} == {
        "handle": 7, "query": 7, "render": 7 * 51, "main": 0}
    assert all(call["goroutine"] == trace.opened[call["parent"]]["goroutine"]
               for call in trace.of("enter") if call["parent"])


def test_a_recovered_panic_unwinds_only_what_it_skips(program, traced):
    trace = traced([program], *OWN, input="\n")
    hows = {call["function"]: call["how"] for call in trace.of("leave")}
    assert [hows[f"main.{name}"] for name in ("fail", "survive", "main")] == [
        "unwind", "return", "return"]
    assert {call["goroutine"] for call in trace.of("enter")} == {1}


def test_each_has_a_lane(program):
    text = must(CTRACE, "-o-", "-F", "main.handle", *OWN, program, input=REQUESTS)
    assert len(set(re.findall(r"^\[program/g\d+\]", text, re.M))) == 21
    events = json.loads(must(CTRACE, "-o-", "--format=chrome", *OWN, program, input=REQUESTS))
    lanes = {event["tid"]: event["args"]["name"] for event in events["traceEvents"]
             if event["name"] == "thread_name"}
    assert len({lanes[event["tid"]] for event in events["traceEvents"]
                if event["name"] == "main.handle"}) == 7
