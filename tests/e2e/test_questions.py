"""Conditions, --group and --span, on fixtures/programs/requests.c; and calls outside a focus."""
import collections
import re

import pytest

from harness import CTRACE, Trace, ctrace, must, run

TREE = "--format=tree"
SPAN = ("--span", "start_request(r)..free_request(r)")
PROBES = ("--signature", "void usdt:shop:begin(char *who, int id)",
          "--span", "usdt:*:begin(id)..usdt:*:end(arg0)")


@pytest.fixture
def program(build):
    return build("programs/requests.c", "-g")


@pytest.fixture(params=["started", "trap", "jump", "attached", "recorded"])
def ask(request, program, traced, start, attach, tmp_path):
    """Serves ten requests under these flags, in each of the ways to trace."""
    def ask(*flags):
        if request.param == "attached":
            server = start(program)
            print(file=server.stdin, flush=True)
            assert server.stdout.readline() == "served\n"
            tracer = attach(server.pid, *flags)
            print(file=server.stdin, flush=True)
            assert server.stdout.readline() == "served\n"
            return tracer.detach()
        if request.param == "recorded":
            data = tmp_path / "data"
            assert ctrace("record", "--args", "-o", data, program, input="\n").returncode == 0
            result = ctrace("report", "--json", *([] if "-c" in flags else [TREE]), *flags, data)
            assert result.returncode == 0, result.stderr
            return Trace(result.stdout)
        probe = "auto" if request.param == "started" else request.param
        return traced([program], f"--probe={probe}", *flags, input="\n")
    return ask


def parsed(trace):
    return [call["values"]["id"] for call in trace.of("enter") if call["function"] == "parse"]


@pytest.mark.parametrize("condition, ids", [
    ("r->tenant == 1", [1, 4, 7]),
    ("r->tenant != 0 && !(r->id < 5 || r->weight >= 4)", [5, 7]),
    ("r->method == PUT && r->options & SECRET", [3, 7]),
    ('r->user->name == "bob"', [1, 3, 5, 7]),
    ('r->user->name ~ "a?n*" && r.id > 5', [6, 8]),
    ("r->user->scores[2] == 6 && r->next->next->id <= 0x3", [1, 3]),
    ("r->options & URGENT && r->method > GET", [1, 3, 5, 7, 9]),
    ("!r->user", [9]),
    ("result == 404", [0, 3, 6, 9]),
    ("duration > 190ms && arg1->id == 7", [7]),
])
def test_a_condition_picks_calls(program, traced, condition, ids):
    trace = traced([program], "--args", "-F", f"handle if {condition}", input="\n")
    assert parsed(trace) == ids
    trace.assert_whole()


def test_conditions_work_in_every_way_of_tracing(ask):
    assert ask("-c", "-e", "handle if r->tenant == 1", "-e", "parse if result > 10").calls == {
        "handle": 3, "parse": 6}
    assert ask("-F", "handle if r->id > 6 && result == 200", "-e", "parse").paths == {
        "handle": 2, "handle;parse": 2}


def test_an_exclusion_can_have_a_condition(program, traced):
    trace = traced([program], "--args", "-e", "parse", "-e", "!parse if id > 2", input="\n")
    assert parsed(trace) == [0, 1, 2]


@pytest.mark.parametrize("name", ["open", "syscall:openat"])
def test_errno_and_flags_have_their_names(program, traced, name):
    trace = traced([program], "-F", "main", "-e", f"{name} if errno == ENOENT && flags & O_WRONLY",
                   input="\n")
    assert trace.calls == {"main": 1, name: 1}


def test_bad_pointers_do_no_harm_and_are_owned_up_to(program, traced):
    for probe in "auto", "trap":
        trace = traced([program], f"--probe={probe}", "-e", 'look_up if u->name != "x"', input="\n")
        assert not trace.calls and trace.omits("could not be judged for 3 calls")


def test_a_condition_on_a_string_takes_no_stop(program, traced):
    trace = traced([program, "100000"], "-c", "-e", 'look_up if u->name == "bob"')
    assert trace.calls == {"look_up": 100} and trace.stats["trap_hits"] == 0


def test_a_group_has_a_row_for_each_value(ask):
    rows = ask("-c", "-e", "handle", "--group", "r->tenant").of("function")
    assert {row["group"]: row["calls"] for row in rows} == {0: 4, 1: 3, 2: 3}
    rows = ask("-c", "-e", "handle", "--group", "result == 404").of("function")
    assert {row["group"]: row["calls"] for row in rows} == {True: 4, False: 6}


def test_a_span_pairs_its_keys_across_threads(ask):
    [row] = [row for row in ask("-c", *SPAN).of("function") if row["module"] == "span"]
    assert (row["function"], row["calls"]) == ("start_request..free_request", 10)
    assert row["total_ns"] > 2 * 190e6


def test_a_span_with_no_keys_holds_the_calls_within_it(ask):
    trace = ask("--span", "start_request..parse", "--slowest", "10", "--slower", "190ms")
    assert trace.paths["start_request..parse;handle;usleep"] >= 1
    assert "cut" in {call["how"] for call in trace.of("leave")}
    trace.assert_whole()


def test_spans_that_overlap_are_shown_one_after_the_other(program):
    text = ctrace("-q", *SPAN, "--slower", "190ms", program, input="\n").stderr
    brackets = "".join(re.findall(r"[{}]", text))
    assert brackets.startswith("{}{}")


def test_a_signature_types_a_probe_for_a_span(program, traced):
    trace = traced([program], *PROBES, "--slower", "190ms", input="\n")
    shown = [call["args"] for call in trace.of("enter")]
    assert {"who": "ann", "id": 6} in shown and {"who": "bob", "id": 7} in shown


def test_spans_that_never_end_are_counted(program, traced):
    trace = traced([program], "-c", "--span", "start_request(r)..look_up(u)", input="\n")
    assert trace.omits("10 spans started but did not end")


@pytest.mark.parametrize("flags, words", [
    (["-e", "handle if r->tenat == 1"], "column 14, r has no field 'tenat'; near names: tenant"),
    (["-F", "handle if req->id"], "handle has no parameter 'req'"),
    (["-e", "handle if r->method == PUTT"], "near names: PUT"),
    (["-e", "handle if r->id = 1"], "nothing can be assigned"),
    (["-e", "handle if (r->id > 1"], "column"),
    (["-e", "handle if"], "column"),
    (["-e", "handle if " + "(" * 100000], "column"),
    (["-e", "never if result"], "never has no result"),
    (["-e", "parse if errno"], "no errno"),
    (["-e", "handle if r->user->scores[3]"], "no such item"),
    ([TREE, "--group", "r->id"], "summary"),
    (["-c", "-e", "handle", "--group", "r->nothing"], "no field 'nothing'"),
    (["--span", "handle"], "START..END"),
    (["--span", "handle(r)..parse"], "both ends"),
    (["--span", "handle(result)..parse(id)"], "known at the entry"),
    (["--sample", "-e", "parse if id"], "--sample"),
])
def test_a_mistake_is_refused_before_the_program_runs(program, flags, words):
    result = ctrace(*flags, program, input="\n")
    assert (result.returncode, result.stdout) == (125, "") and words in result.stderr


def test_a_mistake_is_refused_before_an_attach_patches(program, start):
    server = start(program)
    result = ctrace("-e", "handle if r->tenat", "-p", server.pid)
    assert result.returncode == 125 and "tenant" in result.stderr
    assert "attached" not in result.stderr


def test_what_a_smart_pointer_or_optional_holds_is_not_null(build, traced):
    program = build("programs/library_values.cpp", "-g", "-std=c++17", compiler="g++")
    assert traced([program], "-e", "take_optional if o == null").calls == {"take_optional": 1}
    assert traced([program], "-e", "take_pointers if !none").calls == {"take_pointers": 1}


def test_a_key_that_was_cut_pairs_nothing(program, tmp_path):
    must(CTRACE, "record", "-s1", "-o", tmp_path / "data", *PROBES[:2], "-eusdt:*", program,
         input="\n")
    trace = Trace(must(CTRACE, "report", "--json", "--span", "usdt:*:begin(who)..usdt:*:begin(who)",
                       tmp_path / "data"))
    assert not trace.calls and trace.omits("needs a larger -s")


def test_a_copy_touches_no_page_that_the_program_serves_itself(build, traced):
    program = build("programs/own_faults.c", "-g")
    if run(program).returncode:
        pytest.skip("this user may not have a userfaultfd that serves the kernel")
    assert traced([program], "--args", "-e", "show").of("enter")[0]["values"] == {"text": "end"}


def test_a_recording_without_values_says_so(program, tmp_path):
    assert ctrace("record", "-o", tmp_path / "data", program, input="\n").returncode == 0
    result = ctrace("report", "-e", "handle if r->id", tmp_path / "data")
    assert result.returncode == 125 and "record --args" in result.stderr


def test_calls_outside_a_focus_are_not_recorded(program, traced):
    plain, focused = (traced([program, "1000000"], "-c", "-e", "look_up", *flags).stats
                      for flags in ([], ["-F", "never"]))
    assert focused["overhead_ns"] < plain["overhead_ns"] / 100


def test_a_focus_has_the_calls_that_a_whole_trace_has_under_it(ask):
    expected = collections.Counter()
    for path, count in ask().paths.items():
        if "handle" in path:
            expected[path[path.index("handle"):]] += count
    assert ask("-F", "handle").paths == expected and expected["handle;parse"] == 10
