"""The tree, the summary and the list, as text and as JSON."""
import os
import pty
import re
import shutil
import signal

import pytest

from harness import Trace, ctrace, must

TIME = r"[\d.]+(?:ns|us|ms|s)\b"
EVENT = {"type", "ts_ns", "pid", "tid"}
CALL = {"short"} | EVENT | {"id", "function", "module"}
FUNCTION = {"type", "function", "short", "module", "address"}
TIMES = {"total_ns", "self_ns", "p50_ns", "p99_ns", "max_ns"}
STATS = {"type", "functions", "skipped", "jump_sites", "trap_sites", "calls", "trap_hits", "lost",
         "partial", "overhead_ns", "pause_ns", "slowdown", "omissions"}


def steady(text):
    """The lines, with ids and figures replaced. A duration keeps the width of its column."""
    text = re.sub(rf"(?<=slowed about )[\d.]+x, longest pause {TIME}", "P", text).replace("~", " ")
    text = re.sub(rf" *{TIME}", lambda match: "T".rjust(len(match[0])), text)
    return re.sub(r"/\d+\]", "/N]", text).splitlines()


def test_tree_text(demo):
    lines = steady(ctrace("-e", "main", "-e", "pthread_join", demo).stderr)
    assert lines == [
        f"[app/N]           --- exec {demo} ---",
        "[app/N]           main() {",
        "[app/N]        T    pthread_join [libc.so.6]",
        "[app/N]        T    pthread_join [libc.so.6]",
        "[app/N]        T  } main",
        "[app/N]           +++ exited with 0 +++",
        "# 2 of 2 functions traced, 3 calls, 0 lost, 0 trap hits, slowed about P"]


def test_tree_json_has_the_documented_keys(build):
    trace = Trace(ctrace("--json", build("programs/fork_once.c")).stderr)
    opening = CALL | {"parent", "depth"}
    keys = {"enter": opening, "open": opening, "leave": CALL | {"duration_ns", "how"},
            "exec": EVENT | {"path"}, "fork": EVENT | {"child_pid"}, "signal": EVENT | {"signal"},
            "exit": EVENT | {"status"}, "stats": STATS}
    assert {line["type"] for line in trace.lines} == set(keys)
    for line in trace.lines:
        assert set(line) == keys[line["type"]]


def test_tree_json_agrees_with_itself(build):
    trace = Trace(ctrace("--json", build("programs/fork_once.c")).stderr)
    trace.assert_whole()
    [fork] = trace.of("fork")
    assert {call["pid"] for call in trace.of("open")} == {fork["child_pid"]}
    assert trace.stats["calls"] == len(trace.of("enter"))
    for leave in trace.of("leave"):
        call = trace.opened[leave["id"]]
        assert call["depth"] == len(trace.path(call)) - 1
        assert leave["duration_ns"] <= leave["ts_ns"] - call["ts_ns"]


@pytest.mark.parametrize("flag", ["-c", "--format=summary"])
def test_summary_text(flag, demo):
    header, *rows, footer = steady(ctrace(flag, "--sort=calls", "-ejob", "-esquare", demo).stderr)
    assert header.split() == "self% self total calls p50 p99 max function module".split()
    assert [row.split()[1:] for row in rows] == [
        "T T 4 T T T square libgeo.so".split(), "T T 2 T T T job app".split()]
    assert sum(float(row.split()[0]) for row in rows) == pytest.approx(100, abs=0.11)
    assert footer == "# 2 of 2 functions traced, 6 calls, 0 lost, 0 trap hits, slowed about P"


def test_summary_json(demo, traced):
    trace = traced([demo, "50"], "-c")
    rows = {row["function"]: row for row in trace.of("function")}
    for row in rows.values():
        assert set(row) == FUNCTION | TIMES | {"calls", "rough"}
        assert row["p50_ns"] <= row["p99_ns"] <= row["max_ns"] <= row["total_ns"]
    assert (rows["job"]["calls"], rows["job"]["module"]) == (100, "app")
    assert f"{int(rows['job']['address'], 16):016x} T job" in must("nm", demo)
    assert rows["geo_dist"]["total_ns"] == rows["geo_dist"]["self_ns"] + rows["square"]["total_ns"]
    assert trace.stats["calls"] == sum(trace.calls.values())


@pytest.mark.parametrize("flags, key", [
    ([], "self_ns"), (["--sort", "calls"], "calls"), (["--sort", "name"], "function"),
    *((["--sort", key.removesuffix("_ns")], key) for key in sorted(TIMES))])
def test_summary_order(flags, key, demo, traced):
    column = [row[key] for row in traced([demo, "50"], "-c", *flags).of("function")]
    assert len(column) > 8
    assert column == sorted(column, reverse=key != "function")


def test_summary_per_thread(demo, traced):
    first, second = traced([demo, "7"], "-c", "--per-thread", "-e", "job").of("function")
    assert (first["calls"], second["calls"], first["thread"]) == (7, 7, "app")
    assert first["pid"] == second["pid"] and first["tid"] != second["tid"]
    header, *rows, _ = ctrace("-c", "--per-thread", "-e", "job", demo).stderr.splitlines()
    assert header.split()[-3:] == ["thread", "function", "module"]
    assert len({re.search(r" app/(\d+) +job ", row)[1] for row in rows}) == 2


def test_quiet_tree_has_only_calls(build):
    result = ctrace("-q", "-e", "in_*", build("programs/fork_once.c"))
    assert sorted(line.split()[1:] for line in steady(result.stderr)) == [
        ["T", "in_child"], ["T", "in_parent"]]


@pytest.mark.parametrize("flags, environment, is_coloured", [
    ([], {}, True), (["--color=never"], {}, False), ([], {"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(flags, environment, is_coloured, demo):
    screen, terminal = pty.openpty()
    with open(screen, "rb"), open(terminal, "wb"):
        ctrace("-q", "-e", "main", *flags, demo, stderr=terminal,
               env={**os.environ, "TERM": "xterm", **environment})
        os.write(terminal, b"end")
        shown = b""
        while not shown.endswith(b"end"):
            shown += os.read(screen, 4096)
    assert b"main" in shown
    assert (b"\x1b[" in shown) == is_coloured


def test_colour_in_a_pipe_only_when_asked_for(demo):
    plain, coloured = (ctrace(*flags, "-e", "main", demo).stderr
                       for flags in ([], ["--color=always"]))
    assert "\x1b" not in plain and "\x1b" in coloured
    assert steady(re.sub(r"\x1b\[\d*m", "", coloured)) == steady(plain)


def test_output_replaces_a_file(demo, tmp_path):
    (tmp_path / "out").write_text("older and longer\n" * 1000)
    result = ctrace("--json", "-e", "job", "-o", tmp_path / "out", demo)
    assert (result.stdout, result.stderr) == ("8 digits\n", "")
    assert Trace((tmp_path / "out").read_text()).calls == {"job": 2}


def test_output_to_stdout_moves_the_programs_to_stderr(demo):
    result = ctrace("--json", "-e", "job", "-o", "-", demo)
    assert result.stderr == "8 digits\n"
    assert Trace(result.stdout).calls == {"job": 2}


@pytest.mark.parametrize("view", ["tree", "summary"])
def test_crash_stack_includes_untraced_frames(view, build, traced):
    crash, flags = build("programs/crash.c"), [f"--format={view}", "-e", "main"]
    [death] = traced([crash], *flags).of("exit")
    assert death["signal"] == "SIGSEGV"
    assert [frame["function"] for frame in death["stack"][:3]] == ["load", "parse", "main"]

    result = ctrace(*flags, crash)
    assert result.returncode == -signal.SIGSEGV
    assert "+++ killed by SIGSEGV +++" in result.stderr
    assert re.findall(r"#(\d) +(\w+)", result.stderr)[:3] == [
        ("0", "load"), ("1", "parse"), ("2", "main")]
    assert not re.search("SIGSEGV|#0", ctrace("-q", *flags, crash).stderr)


@pytest.mark.parametrize("view", ["--format=tree", "--format=summary", "list"])
def test_control_characters_in_names_stay_text(view, demo, tmp_path):
    name = "red\x1b[31m\n\x9b\"job"
    program = tmp_path / "a\x1b[2J\rpp"
    must("objcopy", "--redefine-sym", f"job={name}", demo, program)

    text, lines = (ctrace(view, *flags, "-o", "-", "-e", "red*", program).stdout
                   for flags in ([], ["--json"]))
    assert r'red\x1b[31m\n\xc2\x9b"job' in text
    assert all(line.isprintable() for line in (text + lines).split("\n"))
    assert {(line["function"], line["module"]) for line in Trace(lines).of("enter", "function")
            } == {(name, program.name)}


def test_newline_in_a_module_name(demo, traced, tmp_path):
    program = shutil.copy(demo, tmp_path / "a\npp")
    assert {call["module"] for call in traced([program], "-e", "job").of("enter")} == {"a\npp"}


def test_list_text_and_the_program_does_not_run(demo):
    result = ctrace("list", "-e", "job", "-e", "square", demo)
    assert (result.returncode, result.stderr) == (0, "")
    assert [line.split() for line in re.sub("0x[0-9a-f]+", "A", result.stdout).splitlines()] == [
        "probe address function module reason".split(),
        "jump A job app".split(),
        "jump A square libgeo.so".split(),
        "# 2 functions: 2 by jump, 0 by trap, 0 skipped".split()]


@pytest.mark.parametrize("flags", [[], ["--probe=trap"], ["-e", "*"], ["--probe=jump", "-e", "*"]],
                         ids=" ".join)
def test_list_foretells_the_trace(flags, demo, traced):
    listed = Trace(ctrace("list", "--json", *flags, demo).stdout)
    trace = traced([demo], "-c", *flags)
    for row in listed.of("function"):
        assert set(row) == FUNCTION | {"probe", "reason"}
        assert bool(row["reason"]) == (row["probe"] != "jump")
    probed = {row["function"] for row in listed.of("function") if row["probe"] != "skip"}
    assert {"job", "square", "snprintf"} <= set(trace.calls) <= probed
    for key in "functions", "skipped", "jump_sites", "trap_sites":
        assert listed.stats[key] == trace.stats[key], key


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_list_of_a_process_is_that_of_its_program(flags, start):
    cat = start("cat")
    print("ready", file=cat.stdin, flush=True)
    assert cat.stdout.readline() == "ready\n"
    result = ctrace("list", *flags, "-p", cat.pid)
    assert (result.returncode, result.stderr) == (0, "")
    assert "setlocale" in result.stdout
    assert sorted(result.stdout.splitlines()) == sorted(
        ctrace("list", *flags, "cat").stdout.splitlines())
    assert cat.communicate("still here\n")[0] == "still here\n"


def test_list_counts_one_function_in_the_singular(demo):
    assert "\n# 1 function: 1 by jump" in ctrace("list", "-e", "job", demo).stdout
