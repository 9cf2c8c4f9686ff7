"""--heap: exact figures on fixtures whose allocations are known, and real programs."""
import os
import re
import xml.etree.ElementTree
from pathlib import Path

import pytest

from harness import CTRACE, FIXTURES, TIMEOUT_S, Trace, ctrace, must, proc_status

FIGURES = ("allocations", "bytes", "peak_bytes", "leaked_bytes")
BUILDS = {
    "glibc": ("gcc",),
    "O0": ("gcc", "-O0", "-no-pie", "-g"),
    "static": ("gcc", "-static"),
    "musl": ("musl-gcc",),
    "musl-static": ("musl-gcc", "-static"),
    "jemalloc": ("gcc", "-Wl,--no-as-needed", "-l:libjemalloc.so.2"),
}
FORMS = {
    "plain": (5, 1548, 0, 0),
    "empty": (1, 0, 0, 0),
    "through_pointer": (2, 611, 11, 11),
    "refused": (1, 13, 13, 13),
    "moved": (4, 1002050, 1001000, 0),
    "shrunk_to_nothing": (1, 700, 0, 0),
    "inside_libc": (1, 17, 0, 17),
    "by_tail_call": (1, 19, 0, 19),
}
FORMS_PEAK, FORMS_LEAK, FORMS_BYTES = 1001024, 60, 1009958
FAMILY = {
    "in_child": (2, 50200, 50200, 200),
    "in_vfork_child": (1, 30, 0, 0),
    "before_exec": (1, 40000, 0, 40000),
    "after_exec": (4, 90010, 0, 10),
}
WAYS = [(source, probe) for source in ("launch", "attach", "record")
        for probe in ("auto", "trap", "jump")]


def names(site):
    return [frame["function"] for frame in site["stack"]]


def stacks(trace):
    return {";".join(names(site)[::-1]): site["bytes"] for site in trace.of("site")}


def under(trace, *functions):
    """The figures of all the stacks that hold each function."""
    return {function: tuple(sum(site[key] for site in trace.of("site") if function in names(site))
                            for key in FIGURES) for function in functions}


def totals(trace):
    heap, = trace.of("heap")
    assert [heap[key] for key in FIGURES] == [sum(site[key] for site in trace.of("site"))
                                              for key in FIGURES]
    assert trace.stats["lost"] == 0
    return tuple(heap[key] for key in FIGURES) + (heap["frees"],)


@pytest.fixture(scope="session")
def program(build):
    def program(name, kind="glibc"):
        compiler, *flags = BUILDS[kind]
        return build(f"programs/heap_{name}.c", "-w", "-fno-builtin", *flags, compiler=compiler)
    return program


@pytest.fixture
def profile(traced, start, attach, tmp_path):
    """The heap of a command, from any source."""
    def profile(command, *flags, source="launch"):
        if source == "launch":
            return traced(command, "--heap", *flags, input="")
        if source == "record":
            must(CTRACE, "record", "--heap", *flags, "--", *command, input="", cwd=tmp_path)
            return Trace(must(CTRACE, "report", "--heap", "--json", cwd=tmp_path))
        target = start(*command)
        assert target.stdout.readline() == "ready\n"
        tracer = attach(target.pid, "--heap", *flags)
        target.stdin.close()
        assert (target.wait(TIMEOUT_S), tracer.wait(TIMEOUT_S)) == (0, 0)
        return Trace(Path(tracer.args[tracer.args.index("-o") + 1]).read_text())
    return profile


@pytest.mark.parametrize("source, probe", WAYS)
def test_every_form_is_counted_once(source, probe, program, profile):
    trace = profile([program("forms")], f"--probe={probe}", source=source)
    assert under(trace, *FORMS) == FORMS
    # One block is older than an attach.
    older = source == "attach"
    assert totals(trace) == (17 - older, FORMS_BYTES - 5000 * older, FORMS_PEAK, FORMS_LEAK,
                             13 - older)
    assert trace.omits("attached time only") == older
    assert stacks(trace)["main;inside_libc;strdup"] == 17
    assert (trace.stats["trap_hits"] > 0) == (probe == "trap")


@pytest.mark.parametrize("kind", list(BUILDS)[1:])
def test_every_allocator_is_known(kind, program, profile):
    trace = profile([program("forms", kind)])
    expected = {**FORMS, "shrunk_to_nothing": (1 + kind.startswith("musl"), 700, 0, 0)}
    assert under(trace, *FORMS) == expected
    assert (trace.stats["lost"], trace.stats["trap_hits"]) == (0, 0)


@pytest.mark.parametrize("flags, lost", [((), 0), (("-DBY_POINTER",), 1)])
def test_allocator_that_ends_in_a_jump(flags, lost, build, profile):
    library = build("programs/heap_bump.c", "-shared", "-fPIC", "-fno-builtin", *flags)
    trace = profile([build("programs/heap_bump.c", "-DMAIN", "-fno-builtin", library)])
    assert (stacks(trace), trace.stats["lost"]) == ({} if lost else {"main": 24}, lost)
    assert trace.omits("the heap figures miss 1 call") == bool(lost)


def test_program_with_no_symbols_says_so(program, profile, tmp_path):
    must("strip", "-o", tmp_path / "bare", program("forms", "static"))
    trace = profile([tmp_path / "bare"])
    assert totals(trace) == (0, 0, 0, 0, 0)
    assert trace.omits("no allocator was found in bare")


@pytest.mark.parametrize("flags, source", [
    ((), "launch"), ((), "record"), (("-static",), "launch"), (BUILDS["jemalloc"][1:], "attach")])
def test_new_and_delete(flags, source, build, profile):
    trace = profile([build("programs/heap_new.cpp", *flags, compiler="g++")], source=source)
    figures = under(trace, "single", "array", "in_place", "leak", "thrown", "with_handler")
    kept = {name: (count, size, leaked) for name, (count, size, _, leaked) in figures.items()}
    # The exceptions are the runtime's affair. The handler frees a block from inside new.
    assert (kept.pop("thrown")[2], kept.pop("with_handler")[2]) == (0, 0)
    assert kept == {"single": (6, 63, 0), "array": (6, 6300, 0), "in_place": (0, 0, 0),
                    "leak": (1, 77, 77)}
    assert trace.stats["lost"] == 0


@pytest.mark.parametrize("source, probe, kind, rounds", [
    ("launch", "auto", "glibc", 50000), ("attach", "jump", "glibc", 20000),
    ("record", "auto", "glibc", 20000), ("launch", "trap", "glibc", 200),
    ("launch", "auto", "musl", 5000), ("launch", "auto", "jemalloc", 20000)])
def test_blocks_pass_between_threads(source, probe, kind, rounds, program, profile):
    trace = profile([program("threads", kind), rounds], f"--probe={probe}", source=source)
    assert under(trace, "pass", "hold") == {"pass": (8 * rounds, 4 * 3300 * rounds, 6600, 6600),
                                            "hold": (8, 4000040, 4000000, 40)}
    assert totals(trace)[-1] >= 8 * rounds + 1


@pytest.mark.parametrize("source, probe", WAYS[:3] + WAYS[3::3])
def test_fork_vfork_and_exec(source, probe, program, profile):
    trace = profile([program("family")], f"--probe={probe}", source=source)
    assert under(trace, *FAMILY) == FAMILY
    assert totals(trace) == (9, 181240, 51200, 40210, 5)


def test_no_follow_leaves_out_the_children(program, profile):
    assert totals(profile([program("family")], "--no-follow")) == (4, 86005, 45000, 40005, 2)


@pytest.mark.parametrize("probe", ["auto", "jump"])
def test_signals_lose_no_allocation(probe, program, profile):
    trace = profile([program("stacks"), 150000], f"--probe={probe}")
    assert under(trace, "interrupted") == {"interrupted": (450000, 150000 * 5100, 3000, 0)}
    assert trace.stats["lost"] == 0


@pytest.mark.parametrize("source", ["launch", "record"])
def test_hard_stacks(source, program, profile):
    trace = profile([program("stacks")], source=source)
    assert stacks(trace) == {"coroutine;in_coroutine": 99, "main;switch_stacks": 21,
                             ";".join(["descend"] * 256): 3, "main;through_pointer;callee": 5}
    assert trace.omits("cut to their innermost 256 calls")


@pytest.mark.parametrize("flags, expected", [
    (["-F", "inside_libc", "-F", "refused"], {"inside_libc;strdup": 17, "refused": 13}),
    (["-D", "1"], {"main": FORMS_BYTES}),
    (["-F", "inside_libc", "-D", "1"], {"inside_libc": 17}),
    (["-F", "main", "-D", "2", "-e", "main", "-e", "!malloc"],
     {"main": 5019, "main;strdup": 17, "main;plain": 1548, "main;empty": 0, "main;moved": 1002050,
      "main;through_pointer": 611, "main;refused": 13, "main;shrunk_to_nothing": 700}),
])
def test_selection_shapes_the_stacks(flags, expected, program, profile, tmp_path):
    assert stacks(profile([program("forms")], *flags)) == expected
    if "-e" not in flags:
        profile([program("forms")], source="record")
        report = must(CTRACE, "report", "--heap", "--json", *flags, cwd=tmp_path)
        assert stacks(Trace(report)) == expected


def test_focus_outlives_a_cut_stack(program, profile):
    site, = profile([program("stacks")], "-F", "dive").of("site")
    assert names(site) == ["descend"] * 256 + ["dive"]


@pytest.mark.parametrize("source", ["launch", "record"])
def test_lines_are_those_of_the_calls(source, program, profile):
    text = (FIXTURES / "programs/heap_stacks.c").read_text().splitlines()
    trace = profile([program("stacks", "O0")], "--lines", source=source)
    site, = (site for site in trace.of("site") if site["bytes"] == 5)
    assert [text[frame["line"] - 1].strip() for frame in site["stack"]] == [
        "kept = malloc(5);", "function();", "through_pointer(callee);"]


@pytest.fixture(scope="module")
def recorded(program, tmp_path_factory):
    path = tmp_path_factory.mktemp("heap") / "forms.data"
    must(CTRACE, "record", "--heap", "-o", path, program("forms"), input="")
    return path


@pytest.mark.parametrize("flag, status", [
    (f"--max-leak={FORMS_LEAK}", 0), (f"--max-leak={FORMS_LEAK - 1}", 1), ("--max-leak=0", 1),
    (f"--max-peak={FORMS_PEAK}", 0), (f"--max-peak={FORMS_PEAK - 1}", 1), ("--max-peak=1M", 0),
    ("--max-leak=-1", 125), ("--max-leak=", 125), ("--max-peak=lots", 125),
    ("--max-peak=99999999999999999999999", 125)])
def test_limits_set_the_status(flag, status, program, recorded):
    for result in ctrace(flag, program("forms"), input=""), ctrace("report", flag, recorded):
        assert result.returncode == status
        assert ("over the limit" in result.stderr) == (status == 1)


def test_limit_keeps_a_failed_programs_status():
    result = ctrace("--max-peak=0", "sh", "-c", "exit 7")
    assert result.returncode == 7 and "over the limit" in result.stderr


def test_limit_fails_an_attach(program, start, attach):
    target = start(program("forms"))
    assert target.stdout.readline() == "ready\n"
    tracer = attach(target.pid, "--max-leak=0")
    target.stdin.close()
    assert tracer.wait(TIMEOUT_S) == 1


@pytest.mark.parametrize("flag", ["-c", "--format=callgrind", "--budget=5", "--last=1"])
def test_what_cannot_show_a_heap_is_refused(flag):
    result = ctrace("--heap", flag, "true")
    assert result.returncode == 125 and "heap" in result.stderr


def test_recording_without_a_heap_passes_no_limit():
    result = ctrace("report", "--max-leak=0", FIXTURES / "traces/v1.data")
    assert result.returncode == 125 and "record --heap" in result.stderr


def test_text_view(recorded):
    text = must(CTRACE, "report", "--heap", recorded)
    assert f"peak:        {FORMS_PEAK} bytes (977.6 KiB)\n" in text
    assert "never freed: 60 bytes in 4 blocks; this includes memory that is still reachable" in text
    assert re.search(r"^  977.6 KiB \|.*#", text, re.M)
    assert re.search(r"^ +- +(\S+ B|-) +977.5 KiB +978.6 KiB +4 +\d\n    moved\n    <- main\n",
                     text, re.M)
    assert re.search(r" 19 B +(19 B|-) +19 B +1 +-\n    by_tail_call\n", text)


def test_exports_are_in_bytes(recorded, tmp_path):
    def export(name):
        must(CTRACE, "report", "--heap", f"--format={name}", "-o", tmp_path / name, recorded)
        return tmp_path / name

    assert "main;moved 1002050" in export("folded").read_text().splitlines()
    root = xml.etree.ElementTree.parse(export("flame")).find(".//*[@data-total]")
    assert int(root.get("data-total")) == FORMS_BYTES
    assert re.search(r"\(1,001,000B\) 0x0: moved .*\n.*\(1,001,000B\) 0x0: main",
                     must("ms_print", export("massif")))
    top = must("go", "tool", "pprof", "-top", "-unit=B", "-sample_index=alloc_space",
               export("pprof"))
    assert re.search(r"^ *1002050B .* moved$", top, re.M) and f"{FORMS_BYTES}B total" in top


def test_sqlite_peak_agrees_with_massif(tmp_path):
    def peak(path):
        return max(map(int, re.findall(r"^mem_heap_B=(\d+)", path.read_text(), re.M)))

    command = ["sqlite3", ":memory:", f".read {FIXTURES}/workloads/insert.sql"]
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    assert must(CTRACE, "--format=massif", "-o", ours, *command) == must(
        "valgrind", "--tool=massif", "--peak-inaccuracy=0", f"--massif-out-file={theirs}", *command)
    assert peak(ours) == pytest.approx(peak(theirs), rel=0.01)
    assert "sqlite3Malloc" in must("ms_print", ours)


@pytest.mark.skipif("avx512f" not in Path("/proc/cpuinfo").read_text(),
                    reason="this processor lacks AVX-512")
def test_avx512(build, profile):
    command = [build("programs/heap_avx512.c", "-mavx512f")]
    must(*command)
    assert totals(profile(command)) == (3, 192, 192, 192, 0)


def test_redis_names_the_stack_that_grows(start, attach, tmp_path):
    def client(commands):
        return must("redis-cli", "-s", "socket", cwd=tmp_path, input=commands)

    server = start("redis-server", "--port", "0", "--save", "", "--unixsocket", "socket",
                   cwd=tmp_path)
    assert any("ready to accept connections" in line.lower() for line in server.stdout)
    tracer = attach(server.pid, "--heap")
    assert client("".join(f"SET key{number} 1\n" for number in range(3000))) == "OK\n" * 3000
    trace = tracer.detach()

    largest = max(trace.of("site"), key=lambda site: site["leaked_bytes"])
    assert {"dbAdd", "setCommand"} <= set(names(largest))
    assert (largest["leaked_blocks"], trace.stats["lost"]) == (3000, 0)
    assert trace.stats["trap_hits"] < 300
    assert proc_status(server.pid, "TracerPid") == "0" and client("DBSIZE\n") == "3000\n"


@pytest.mark.unsanitized
def test_memory_does_not_follow_the_allocations(program, start):
    def peak_kib(rounds):
        tracer = start(CTRACE, "--heap", "-o", os.devnull, program("threads"), rounds)
        tracer.stdin.close()
        _, tracer.returncode, usage = os.wait4(tracer.pid, 0)
        assert tracer.returncode == 0
        return usage.ru_maxrss

    # That is under 9 bytes for each of the 2 million further allocations.
    assert peak_kib(300_000) < peak_kib(50_000) + 16 * 1024
