"""USDT probes, and the names of compiled code from a perf map."""
import os
from pathlib import Path

import pytest

from harness import Trace, ctrace

ORDERS = [{"arg0": -id, "arg1": 200 + id, "arg2": id + 0.5, "arg3": 7} for id in (1, 2, 3)]


def arguments(trace, name):
    return [call["args"] for call in trace.of("enter") if call["function"] == f"usdt:shop:{name}"]


@pytest.mark.parametrize("probe", ["auto", "trap", "jump"])
@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ["-O0"]), ("gcc", ["-O2"]), ("gcc", ["-O2", "-no-pie", "-fno-pie"]),
    ("clang", ["-O2"])])
def test_probes_fire_with_their_arguments(build, traced, compiler, flags, probe):
    program = build("managed/usdt.c", *flags, compiler=compiler)
    trace = traced([program], f"--probe={probe}", "-e", "usdt:shop:*", "-e", "order")
    trace.assert_whole()
    assert trace.paths == {"order": 3, **{f"order;usdt:shop:{name}": 3
                                          for name in ("order", "stock", "bare")}}
    assert arguments(trace, "order") == ORDERS
    assert arguments(trace, "stock") == [{"arg0": 30, "arg1": n} for n in (20, 30, 40)]
    assert trace.stats["functions"] == 4


def test_arguments_in_registers_need_no_breakpoint(build, traced):
    trace = traced([build("managed/usdt.c")], "-e", "usdt:shop:order")
    assert (trace.calls, trace.stats["trap_hits"]) == ({"usdt:shop:order": 3}, 0)


def test_wildcard_does_not_select_them(build, traced):
    calls = traced([build("managed/usdt.c")], "-e", "*@usdt").calls
    assert calls["order"] == 3 and not any(name.startswith("usdt:") for name in calls)


def test_semaphore_of_a_library_is_raised_once_its_data_is_mapped(build, traced):
    library = build("managed/usdt.c", "-shared", "-fPIC")
    script = f"import ctypes; ctypes.CDLL('{library}').serve(0)"
    trace = traced(["/usr/bin/python3", "-S", "-c", script], "-e", "usdt:shop:order")
    assert arguments(trace, "order") == ORDERS


def test_attach_raises_the_semaphore_and_detach_restores_it(build, start, attach):
    server = start(build("managed/usdt.c"), "serve")

    def semaphore():
        print(end="x", file=server.stdin, flush=True)
        return int(server.stdout.readline())

    assert semaphore() == 0
    tracer = attach(server.pid, "-e", "usdt:shop:order")
    assert semaphore() == 1
    assert arguments(tracer.detach(), "order") == [ORDERS[1]]
    assert semaphore() == 0


def test_list_shows_them(build):
    def rows(*flags):
        trace = Trace(ctrace("list", "--json", *flags, build("managed/usdt.c")).stdout)
        return {(row["type"], row["function"], row["probe"])
                for row in trace.of("usdt", "function") if "shop" in row["function"]}

    assert rows() == {("usdt", f"usdt:shop:{name}", "usdt") for name in ("order", "stock", "bare")}
    assert rows("-e", "usdt:shop:order") == {("function", "usdt:shop:order", "jump")}


def test_recording_keeps_the_arguments(build, tmp_path):
    data = tmp_path / "trace"
    assert ctrace("record", "-o", data, "-e", "usdt:*", build("managed/usdt.c")).returncode == 0
    trace = Trace(ctrace("report", "--format=tree", "--json", data).stdout)
    assert arguments(trace, "order") == ORDERS


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_perf_map_names_compiled_frames(build, tmp_path, ending):
    output = tmp_path / "trace.json"
    result = ctrace("--json", "-o", output, "-k", "-e", "leaf", build("managed/compiler.c"),
                    f"Script:\x1b[1m hot loop{ending}")
    Path(f"/tmp/perf-{int(result.stdout)}.map").unlink()
    [call] = Trace(output.read_text()).of("enter")
    assert [(frame["function"], frame["module"]) for frame in call["stack"][:2]] == [
        ("Script:\x1b[1m hot loop", "jit"), ("main", "compiler")]


def test_program_without_the_runtime_is_traced_and_that_is_said(demo, traced):
    trace = traced([demo], "--runtime=python")
    assert trace.calls["job"] == 2 and trace.omits("no traced process ran the python runtime")


def test_settings_are_said_in_one_line_and_leave_the_users_own(tmp_path):
    own = {"PATH": os.environ["PATH"], "TMPDIR": str(tmp_path), "DOTNET_ReadyToRun": "1",
           "JAVA_TOOL_OPTIONS": "-Xss2m -XX:+Inline"}

    def launch(runtime):
        result = ctrace(f"--runtime={runtime}", "-c", "-o", os.devnull, "env", env=own)
        [line] = result.stderr.splitlines()
        return line, dict(entry.split("=", 1) for entry in result.stdout.splitlines())

    line, given = launch("jvm")
    assert given == {**own, "JAVA_TOOL_OPTIONS": "-Xss2m -XX:+Inline -XX:+DTraceMethodProbes"}
    assert line == f"ctrace: set JAVA_TOOL_OPTIONS='{given['JAVA_TOOL_OPTIONS']}'"
    line, given = launch("dotnet")
    assert own.items() < given.items() and "ReadyToRun" not in line
    assert all(f"{name}={given[name]}" in line for name in given.keys() - own.keys())
    assert list(tmp_path.iterdir()) == []


def test_unknown_runtime_is_refused():
    result = ctrace("--runtime=ruby", "true")
    assert result.returncode == 125 and "jvm, python, dotnet" in result.stderr
