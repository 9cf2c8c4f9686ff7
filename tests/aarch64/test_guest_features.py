"""The unit tests, real programs, attaching and every kind of recording, in the guest."""
import re

import pytest

import signatures
from batch import BOOT_TIMEOUT_S, HERE, PROTECTED, Batch, pinning
from guest import CROSS, SYSROOT
from harness import FIXTURES
from test_heap import FORMS, FORMS_BYTES, FORMS_LEAK, FORMS_PEAK, totals, under
from test_sample import EDGES, assert_probes_keep_their_stacks, assert_profile, edges_of
from test_stacks import callers_of
from test_usdt import ORDERS, arguments

pytestmark = pytest.mark.timeout(BOOT_TIMEOUT_S)
# Each group is one boot, so it must stay with one worker.
ON_PROGRAMS, ON_FEATURES = map(pytest.mark.xdist_group, ("programs", "features"))

PROBES = ("auto", "trap")
LEVELS = ("-O0", "-O2")
ATTACHES = [*((way, probe) for way in ("idle", "busy", "killed") for probe in PROBES),
            ("crowd", "auto"), ("tracer-killed", "jump")]
REAL_PROGRAMS = {
    "sqlite3": ("./sqlite3 -init /dev/null :memory: <insert.sql", "libsqlite3"),
    "openssl": ("./openssl dgst -sha256 sqlite3", "libcrypto"),
}
FOUR = {"cells": [1.5, 2.5, 3.5, 4.5]}
AAPCS64 = {
    "homogeneous": ([{"x": 1, "y": 2, "z": 3}, FOUR], {"x": 3, "y": 2, "z": 4.5}),
    "spilled": ([FOUR, 5, FOUR, 0.25], 11.25),
    "small": ([{"id": 7, "weight": 0.5}], {"id": 8, "weight": 1}),
    "large": ([1, {"a": 2, "b": 3, "c": 4}, 5], {"a": 4, "b": 1, "c": 5}),
    "aligned": ([1, -2, 3, 4, 5, 6, 7, -8], 16),
    "quad": ([1.25, -2], -2.5),
}


def by_each_probe(*flags):
    return {probe: [f"--probe={probe}", *flags] for probe in PROBES}


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    batch = Batch(tmp_path_factory.mktemp("programs"))
    batch.include(CROSS / "unit-tests", FIXTURES / "traces/v1.data",
                  *(SYSROOT / "usr/bin" / name for name in REAL_PROGRAMS))
    # A tenth of the rows is still over a million calls.
    sql = (FIXTURES / "workloads/insert.sql").read_text().replace("50000", "5000")
    (batch.work / "insert.sql").write_text(sql)
    batch.add("unit", "CK_TIMEOUT_MULTIPLIER=10 CK_TAP_LOG_FILE_NAME=$OUT/tap ./unit-tests")
    for view in "tree", "paths":
        batch.add(view, f"ctrace report --format={view} v1.data")
    for name, (command, _) in REAL_PROGRAMS.items():
        batch.add_traced(name, command, {"auto": []})
    return batch.run("cortex-a72")


@ON_PROGRAMS
def test_unit_tests_pass(programs):
    results = re.findall("^(ok|not ok) ", programs.succeeded("unit").read("tap"), re.M)
    assert set(results) == {"ok"}


@ON_PROGRAMS
@pytest.mark.parametrize("view", ["tree", "paths"])
def test_a_trace_from_x86_reads_the_same(programs, view):
    assert programs.succeeded(view).stdout == (FIXTURES / f"traces/v1.{view}").read_text()


@ON_PROGRAMS
@pytest.mark.parametrize("name", REAL_PROGRAMS)
def test_a_real_program_rarely_hits_a_breakpoint(programs, name):
    step = programs.traced(name, "auto")
    assert step.status == 0 and step.stdout
    trace = step.report("-c")
    assert any(row["module"].startswith(REAL_PROGRAMS[name][1]) for row in trace.of("function"))
    assert trace.stats["lost"] == 0
    assert trace.stats["trap_hits"] * 100_000 < trace.stats["calls"]


@pytest.fixture(scope="module")
def features(tmp_path_factory):
    batch = Batch(tmp_path_factory.mktemp("features"))
    batch.include(HERE / "attach.sh")

    def trace(name, source, compiler_flags, *flags):
        batch.compile(name, FIXTURES / source, PROTECTED, *compiler_flags)
        batch.add_traced(name, f"./{name}", by_each_probe(*flags))

    for seed, level in enumerate(LEVELS):
        signatures.write_program(batch.folder / "generated.c", seed, 30)
        trace(f"generated{level}", batch.folder / "generated.c", [level, "-Wno-psabi"],
              "--args", "-e", "exported_*", "-e", "local_*")
        trace(f"usdt{level}", "managed/usdt.c", [level], "-e", "usdt:shop:*", "-e", "order")
    trace("aapcs64", "programs/aapcs64.c", [], "--args", *(f"-e{name}" for name in AAPCS64))
    trace("callers", "programs/callers.c", [], "-k", "-e", "leaf")
    trace("heap", "programs/heap_forms.c", ["-fno-builtin"], "--heap")
    trace("syscalls", "programs/syscalls.c", [], "-e", "syscall:*")
    batch.compile("waiting", FIXTURES / "programs/waiting.c", PROTECTED)
    batch.add_traced("waiting", "./waiting locks", by_each_probe("--syscalls", "--waits"))
    batch.add("stacks", "(sleep 60 | ./waiting hang & echo $! >$OUT/pid) >$OUT/ready; "
              "until ctrace --stacks -p $(cat $OUT/pid) | grep Deadlock; do :; done; "
              "kill $(cat $OUT/pid)")
    batch.compile("phases", FIXTURES / "programs/phases.c", PROTECTED)
    (batch.work / "line").write_text("\n")
    batch.add_traced("phases", "./phases <line", {"auto": ["--sample"]})
    batch.compile("tiny", FIXTURES / "programs/tiny_calls.c", PROTECTED, "-DCALLS=2000000")
    batch.add_traced("tiny", "./tiny", {"auto": ["--sample"]})
    batch.compile("server", FIXTURES / "programs/server.c", PROTECTED)
    for way, probe in ATTACHES:
        flag = f"--probe={probe}"
        batch.add(f"{way}/{probe}", f"{pinning([flag])} ./attach.sh {way} {flag}")
    return batch.run("max", pages="16k")


@ON_FEATURES
@pytest.mark.parametrize("probe", PROBES)
@pytest.mark.parametrize("level", LEVELS)
def test_values_equal_what_the_program_prints(features, level, probe):
    step = features.traced(f"generated{level}", probe)
    assert not signatures.disagreements(step.report("--format=tree"), step.stdout,
                                        lambda name: level == "-O2" and name.startswith("local"))


@ON_FEATURES
@pytest.mark.parametrize("probe", PROBES)
def test_each_way_of_passing_a_value(features, probe):
    trace = features.traced("aapcs64", probe).report("--format=tree")
    assert {enter["function"]: (list(enter["args"].values()), leave["result"])
            for enter, leave in zip(trace.of("enter"), trace.of("leave"))} == AAPCS64


@ON_FEATURES
@pytest.mark.parametrize("probe", PROBES)
def test_stacks_pass_signal_handlers_and_signed_addresses(features, probe):
    stacks = callers_of(features.traced("callers", probe).report("--format=tree"), "leaf")
    own = {"inner", "outer", "recurse", "compare", "on_signal", "<signal handler called>", "fault",
           "in_thread", "finish", "ends_in_a_call", "main", "_start"}
    handler = "inner outer on_signal <signal handler called>"
    assert [" ".join(name for name in stack if name in own) for stack in stacks] == [
        "inner outer recurse recurse recurse main _start", "compare main _start",
        f"{handler} main _start", f"{handler} fault main _start", f"{handler} main _start",
        "in_thread", "finish ends_in_a_call main _start"]


@ON_FEATURES
@pytest.mark.parametrize("probe", PROBES)
def test_every_allocation_is_counted_once(features, probe):
    trace = features.traced("heap", probe).report("--heap")
    assert under(trace, *FORMS) == FORMS
    assert totals(trace) == (17, FORMS_BYTES, FORMS_PEAK, FORMS_LEAK, 13)
    # The scan for leaks stops once, at exit().
    assert (trace.stats["trap_hits"] > 1) == (probe == "trap")


@ON_FEATURES
@pytest.mark.parametrize("probe", PROBES)
@pytest.mark.parametrize("level", LEVELS)
def test_usdt_probes_fire_with_their_arguments(features, level, probe):
    trace = features.traced(f"usdt{level}", probe).report("--format=tree")
    assert trace.paths == {"order": 3, **{f"order;usdt:shop:{name}": 3
                                          for name in ("order", "stock", "bare")}}
    assert arguments(trace, "order") == ORDERS
    assert arguments(trace, "stock") == [{"arg0": 30, "arg1": n} for n in (20, 30, 40)]


@ON_FEATURES
@pytest.mark.parametrize("probe", PROBES)
def test_system_calls_have_their_arguments_and_results(features, probe):
    text = features.traced("syscalls", probe).tree()
    for line in ['openat(AT_FDCWD, "missing", O_WRONLY|O_APPEND|O_NOFOLLOW) = -1 ENOENT',
                 'pread64(4</work/folder/file>, "at", 256, 100) = 2',
                 'writev(4</work/folder/file>, [{iov_base="one ", iov_len=4}, {iov_base="two',
                 "write(4</work/folder/file>, 0x8, 1) = -1 EFAULT", "exit_group(0) = ?"]:
        assert f"syscall:{line}" in text


@ON_FEATURES
@pytest.mark.parametrize("probe", PROBES)
def test_waits_and_locks(features, probe):
    step = features.traced("waiting", probe)
    rows = {row["function"]: row for row in step.report("-c", "--waits").of("function")}
    assert rows["usleep"]["blocked_ns"] > 3e8
    locks = step.report("--format=locks").of("lock")
    assert {"accounts", "settings"} <= {row["name"] for row in locks}


@ON_FEATURES
def test_deadlock_is_found(features):
    assert features.succeeded("stacks").stdout == "Deadlock:\n"


@ON_FEATURES
def test_sampled_profile_has_its_edges_and_stacks(features):
    step = features.traced("phases", "auto")
    edges = edges_of(step.report("--format=graph"))
    assert {pair: edges[pair] for pair in EDGES} == EDGES
    assert_profile(step.report("-c"))


@ON_FEATURES
def test_sample_in_a_probe_has_its_callers(features):
    assert_probes_keep_their_stacks(features.traced("tiny", "auto").report("-c"))


@ON_FEATURES
@pytest.mark.parametrize("way, probe", ATTACHES)
def test_attach_leaves_the_program_as_it_was(features, way, probe):
    step = features.succeeded(f"{way}/{probe}")
    assert step.stderr.startswith("ctrace: attached to PID")
    assert step.read("after") == step.read("before")
    assert set(step.read("answers").split()) - {"1499999500000"} == {"1499500"}
    if way == "killed":
        return
    trace = step.report("--format=tree")
    trace.assert_whole()
    assert {"main;serve", "sleeper;await_nothing"} <= {";".join(trace.path(call))
                                                       for call in trace.of("open")}
    calls = trace.paths["main;serve;work"]
    assert calls >= 1000 if way == "busy" else calls == 1000
