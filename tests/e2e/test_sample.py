"""--sample. The fixture spins by its own CPU clock, so its shares hold on a busy machine too."""
import collections
import re

import pytest

from cases import build_case, cases_in, counts, selection
from harness import CTRACE, FIXTURES, Trace, ctrace, must, run

CASES = cases_in("core", "hard")
EDGES = {("call_all", "leaf"): 175, ("call_all", "jumps"): 25, ("call_all", "jumps_twice"): 100,
         ("jumps_twice", "jumps"): 100, ("jumps", "leaf"): 175, ("jumps_by_pointer", "leaf"): 50,
         ("jumps_by_pointer", "jumps"): 50, ("jumps_to_library", "strlen"): 100,
         ("compare", "strcmp"): 1, ("jumps_to_spin", "short_spin"): 1}
SOURCE = (FIXTURES / "programs/phases.c").read_text().splitlines()
HOT_LINE = next(number for number, line in enumerate(SOURCE, 1) if "hot line" in line)


@pytest.fixture
def program(build):
    return build("programs/phases.c")


@pytest.fixture(scope="module")
def recorded(build, tmp_path_factory):
    path = tmp_path_factory.mktemp("sampled") / "ctrace.data"
    must(CTRACE, "record", "--sample", "--lines", "-o", path, build("programs/phases.c", "-g"),
         input="\n")
    return path


def rows_of(trace):
    return {row["function"]: row for row in trace.of("function")}


def edges_of(trace):
    edges = collections.Counter()
    for edge in trace.of("edge"):
        edges[edge["caller"], edge["callee"]] += edge["calls"]
    return edges


def assert_profile(trace, rounds=1):
    rows = rows_of(trace)
    assert (rows["leaf"]["calls"], rows["long_spin"]["calls"]) == (400 * rounds, rounds)
    assert rows["long_spin"]["self_ns"] > rows["short_spin"]["self_ns"] > rows["leaf"]["self_ns"]
    assert rows["work"]["total_ns"] >= rows["big_frame"]["total_ns"] >= rows["long_spin"]["self_ns"]
    assert rows["jumps_to_spin"]["total_ns"] >= rows["short_spin"]["self_ns"]
    assert rows["leaf"]["rough"] and "p50_ns" not in rows["leaf"]
    assert trace.stats["samples"] >= sum(row["samples"] for row in rows.values()) > 0
    assert trace.stats["slowdown"] >= 1 and trace.stats["lost"] == 0


def assert_probes_keep_their_stacks(trace):
    rows = rows_of(trace)
    caller, callee = rows["call_often"], rows["tiny"]
    assert rows["main"]["total_ns"] >= caller["total_ns"] >= caller["self_ns"] + callee["self_ns"]
    assert callee["samples"] and not trace.omits("generated code")


def test_sample_in_a_probe_has_its_callers(build, traced):
    assert_probes_keep_their_stacks(traced([build("programs/tiny_calls.c", "-DCALLS=50000000")],
                                           "--sample"))


@pytest.mark.parametrize("probe", ["auto", "jump", "trap"])
def test_profile_has_counts_and_times(program, traced, probe):
    assert_profile(traced([program], "--sample", f"--probe={probe}", input="\n"))


@pytest.mark.parametrize("flags", [[], ["-fno-plt"], ["-fno-pie", "-no-pie"], ["-Os"]], ids=str)
def test_tail_calls_have_edges_of_their_own(build, traced, flags):
    command = [build("programs/phases.c", *flags)]
    edges = edges_of(traced(command, "--sample", "--format=graph", input="\n"))
    assert {pair: edges[pair] for pair in EDGES} == EDGES


@pytest.mark.parametrize("flags", [[], ["-e*"], ["-eleaf", "-estrlen"]], ids=str)
def test_counts_are_those_of_a_trace(program, traced, flags):
    sampled, timed = (traced([program], how, *flags, input="").calls + traced(
        [program], how, *flags, "-e!*clock*", input="\n").calls for how in ("--sample", "-c"))
    assert sampled["leaf"] == 400 and sampled == timed


def test_threads_and_children_are_followed(program, traced):
    trace = traced([program, "all"], "--sample", "--per-thread", input="\n")
    spins = [row for row in trace.of("function") if row["function"] == "long_spin"]
    assert len({row["tid"] for row in spins}) == 3 and len({row["pid"] for row in spins}) == 2
    assert all(row["calls"] == 1 and row["samples"] for row in spins)


def test_attach_gives_time_to_a_call_that_was_open(program, start, attach):
    process = start(program, "all")
    assert process.stdout.readline() == "ready\n"
    tracer = attach(process.pid, "--sample")
    print(file=process.stdin, flush=True)
    assert process.stdout.readline() == "done\n"
    trace = tracer.detach()
    assert_profile(trace, rounds=3)
    assert rows_of(trace)["main"]["calls"] == 0 < rows_of(trace)["main"]["total_ns"]
    assert process.communicate("\n")[0] == "done\n" and process.returncode == 0


@pytest.mark.parametrize("action", ["errno", "kill"])
def test_threads_are_interrupted_where_perf_events_are_refused(build, program, action):
    result = run(build("programs/filtered.c"), "perf_event_open", action, CTRACE, "--sample",
                 "--json", program, "all", input="\n")
    trace = Trace(result.stderr)
    assert (result.returncode, result.stdout) == (0, "ready\ndone\n")
    assert trace.omits("perf events were refused")
    assert_profile(trace, rounds=3)


def test_untraced_caller_is_named_and_the_rest_is_admitted(program, traced):
    trace = traced([program], "--sample", "--format=graph", "-e", "long_spin", input="\n")
    assert +edges_of(trace) == {("big_frame", "long_spin"): 1}
    assert trace.omits("samples were in no traced function")


def test_full_table_loses_no_call(build, traced):
    calls = traced([build("programs/many_edges.c")], "--sample", "-eadd*").calls
    assert calls == {f"add{number}": 20 * 600 for number in range(100, 200)}


@pytest.mark.unsanitized
@pytest.mark.parametrize("case", CASES)
def test_case_has_its_counts(case, traced, tmp_path):
    trace = traced(["./prog"], "--sample", "-e*", *selection(CASES[case]),
                   cwd=build_case(CASES[case], tmp_path))
    expected = counts(CASES[case], "calls")
    assert {name: trace.calls[name] for name in expected} == expected


def test_inlined_functions_and_lines_get_their_time(recorded):
    trace = Trace(must(CTRACE, "report", "--json", recorded))
    burn, hottest = rows_of(trace)["burn"], trace.of("line")[0]
    assert burn["inlined"] and burn["self_ns"] > rows_of(trace)["long_spin"]["self_ns"]
    assert (hottest["function"], hottest["line"]) == ("burn", HOT_LINE)


def test_text_marks_what_is_rough(recorded):
    text = must(CTRACE, "report", recorded)
    assert re.search(r" ~\S+ +~\S+ +400 +\d+  leaf ", text)
    assert re.search(r"^ *\d+\.\d +\d\S+ +\d\S+ +- +\d+  burn .*\(inlined\)$", text, re.MULTILINE)
    assert re.search(r" samples, slowed about [\d.]+x, longest pause ", text)


def test_exports_have_the_stacks(recorded, tmp_path):
    folded = must(CTRACE, "report", "--format=folded", recorded)
    assert re.search(r"^main;work;jumps_to_spin;short_spin;burn \d+$", folded, re.MULTILINE)
    assert "big_frame" in must(CTRACE, "report", "--format=flame", recorded)
    must(CTRACE, "report", "--format=callgrind", "-o", tmp_path / "out", recorded)
    annotated = must("callgrind_annotate", "--auto=yes", tmp_path / "out")
    assert re.search(r"^ *[\d,]+ \( *\d{2,3}\.\d+%\).*hot line", annotated, re.MULTILINE)


def test_report_can_narrow_a_profile(recorded):
    trace = Trace(must(CTRACE, "report", "--json", "-e", "work", "-e", "leaf", recorded))
    assert +trace.calls == {"work": 1, "leaf": 400}
    assert rows_of(trace)["work"]["self_ns"] > rows_of(trace)["leaf"]["self_ns"]


NEED_CALLS = ["-Fmain", "-D2", "--slower=1ms", "--last=1", "--raw-times", "--sort=p99", "--heap",
              "--format=tree", "--format=paths", "--format=chrome", "--args", "-k"]


@pytest.mark.parametrize("flag", [*NEED_CALLS, "--budget=5"])
def test_what_needs_single_calls_is_refused(flag):
    result = ctrace("--sample", flag, "true")
    assert result.returncode == 125 and "only counts calls" in result.stderr


@pytest.mark.parametrize("flag", NEED_CALLS)
def test_the_same_is_refused_of_a_recording(recorded, flag):
    result = ctrace("report", flag, recorded)
    assert result.returncode == 125 and "only counts calls" in result.stderr


def test_profile_passes_no_diff(recorded):
    result = ctrace("diff", recorded, recorded)
    assert result.returncode == 2 and "only counts calls" in result.stderr


@pytest.mark.parametrize("rate", ["0", "-1", "fast", "1000000"])
def test_bad_rate_is_refused(rate):
    result = ctrace(f"--sample={rate}", "true")
    assert result.returncode == 125 and "--sample" in result.stderr
