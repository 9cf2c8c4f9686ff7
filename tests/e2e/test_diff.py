"""What diff reports, and when it fails."""
import os
import shutil

import pytest

from harness import CTRACE, ROOT, Trace, ctrace, must, run

BASE = {"main": 1, "main;job": 100, "main;job;check": 1000, "main;job;check;sum": 1000}


def text_of(counts, end="# end lost=0\n"):
    return "# ctrace paths 1\n" + "".join(f"{path} {n}\n" for path, n in counts.items()) + end


@pytest.fixture
def diff(tmp_path):
    """Each input is the counts by path, or a file's whole text."""
    def diff(old, new, *flags):
        for name, given in ("old", old), ("new", new):
            text = given if isinstance(given, str) else text_of(given)
            (tmp_path / name).write_bytes(text.encode())
        return ctrace("diff", *flags, "old", "new", cwd=tmp_path)
    return diff


@pytest.fixture
def record(build, tmp_path):
    def record(*arguments):
        recording = tmp_path / "-".join(map(str, arguments))
        must(CTRACE, "record", "-o", recording, build("programs/orders.c"), *arguments)
        return recording
    return record


def changes(result):
    return [(change["kind"], change["path"], change["consequences"])
            for change in Trace(result.stdout).of("change")]


def test_one_extra_call_fails(record):
    old, new = record("validate", 0), record("validate", 1)
    assert must(CTRACE, "diff", "--exact", old, record("validate", "00")) == ""
    result = ctrace("diff", "--json", old, new)
    assert result.returncode == 1
    assert Trace(result.stdout).of("change") == [{
        "type": "change", "kind": "calls", "path": "worker;job;validate", "function": "validate",
        "old_calls": 300, "new_calls": 301, "consequences": 1, "regression": True}]
    assert ctrace("diff", new, old).returncode == 0


def test_text_has_failures_first_and_only_their_causes(diff):
    result = diff({**BASE, "main;log": 2, "main;log;write": 2}, {
        "main": 1, "main;job": 110, "main;job;check": 1100, "main;job;check;sum": 1100,
        "main;job;retry": 3, "main;job;retry;wait": 3})
    assert (result.returncode, result.stdout.splitlines()) == (1, [
        "           old       new    change  path",
        "FAIL       100       110    +10.0%  main;job (and 2 paths under it)",
        "FAIL         0         3       new  main;job;retry (and 1 path under it)",
        "ok           2         0      gone  main;log (and 1 path under it)",
        "# 3 changes, 2 past the limits"])


@pytest.mark.parametrize("jobs, checks, is_a_cause", [
    (101, 1010, False), (101, 1015, False), (101, 1100, True), (200, 2100, False),
    (200, 3000, True), (99, 990, False), (99, 900, True), (99, 1001, True)])
def test_callee_is_a_cause_if_it_outruns_its_caller(jobs, checks, is_a_cause, diff):
    new = {"main": 1, "main;job": jobs, "main;job;check": checks, "main;job;check;sum": checks}
    assert {path for _, path, _ in changes(diff(BASE, new, "--json"))} == {
        "main;job", *(["main;job;check"] if is_a_cause else [])}


@pytest.mark.parametrize("edit, flags, status", [
    ({}, "--exact", 0),
    ({"main;job": 99}, "", 0), ({"main;job": 99}, "--exact", 1),
    ({"main;job;check;sum": 0}, "", 0), ({"main;job;check;sum": 0}, "--exact", 1),
    ({"main;job": 105}, "--max-calls 5", 0), ({"main;job": 106}, "--max-calls 5%", 1),
    ({"main;job": 105, "main;job;check": 1051}, "--max-calls 5", 1),
    ({"main;log": 1}, "", 1), ({"main;log": 1}, "--max-calls 1000", 1),
    ({"main;job;check;sum": 990, "main;sum": 10}, "", 1),
    ({"main;job;check;sum": 990, "main;sum": 10}, "--exact --by function", 0),
    ({"main;job;check;sum": 990, "main;sum": 11}, "--by function", 1)], ids=str)
def test_limits(edit, flags, status, diff):
    result = diff(BASE, {**BASE, **edit}, *flags.split())
    assert (result.returncode, result.stderr) == (status, "")


def test_max_time_blames_the_slow_callee(record):
    fast, slow = record("sleep", 0), record("sleep", 1000)
    limits = ["--max-time", "50", "--time-floor"]
    result = ctrace("diff", "--json", *limits, "500ms", fast, slow)
    assert (result.returncode, changes(result)) == (1, [("time", "main;fetch;usleep", 0)])
    assert Trace(result.stdout).of("change")[0]["new_ns"] > 900_000_000
    for arguments in ([fast, slow], [*limits, "500ms", slow, fast], [*limits, "1h", fast, slow],
                      ["--max-time", "1e15", fast, slow]):
        assert must(CTRACE, "diff", *arguments) == ""


def test_max_time_needs_trace_files(diff):
    result = diff(BASE, BASE, "--max-time", "10")
    assert result.returncode == 2 and "no times" in result.stderr


@pytest.mark.parametrize("source", ["record", "--format=paths"])
def test_input_may_come_through_a_pipe(source, build, record):
    script = '"$0" $1 -o - "$2" validate $3 | "$0" diff "$4" -'
    baseline = record("validate", 5)
    assert [run("sh", "-c", script, CTRACE, source, build("programs/orders.c"), extra,
                baseline).returncode for extra in (5, 6)] == [0, 1]


BAD_INPUTS = {
    "it is empty": "",
    "it has no call": text_of({}),
    "cut short": text_of(BASE, end=""),
    "7 calls were lost": text_of(BASE, end="# end lost=7\n"),
    "was not traced": text_of(BASE, end="# end lost=0 partial=1\n"),
    "neither a trace nor a paths file": "main 1\n",
    "needs a newer ctrace": text_of(BASE).replace("paths 1", "paths 3"),
    "line 3: 'many' is not a count": text_of({"main": 1, "main;job": "many"}),
    "line 2: the name '50%'": text_of({"50%": 1}),
    "line 6: its path has been given before": text_of(BASE, end="main 2\n# end lost=0\n"),
    "longer than the limit": "a" * (17 << 20),
}


@pytest.mark.parametrize("cause", BAD_INPUTS)
def test_bad_input_is_trouble(cause, diff):
    bad = BAD_INPUTS[cause]
    for name, result in ("old", diff(bad, BASE)), ("new", diff(BASE, bad)):
        assert (result.returncode, result.stdout) == (2, "")
        assert result.stderr.startswith(f"ctrace: {name}: ") and cause in result.stderr


def test_cut_or_unfinished_recording_is_trouble(record, tmp_path):
    whole, cut, early = record("validate", 0), tmp_path / "cut", tmp_path / "early"
    cut.write_bytes(whole.read_bytes()[:whole.stat().st_size // 2])
    until_detached = 'until grep -q "TracerPid:.0" /proc/$$/status; do :; done'
    must(CTRACE, "record", "-o", early, "--duration=1ms", "sh", "-c", until_detached)
    for given, cause in (cut, "cut short"), (early, "incomplete"):
        result = ctrace("diff", whole, given)
        assert result.returncode == 2 and cause in result.stderr


EDITS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "BOM": lambda text: "\ufeff" + text,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n"),
    "comments": lambda text: "# ours\n" + text.replace("\n", "\n# main 5\n"),
    "spaces": lambda text: text.replace("\n", " \n\t").replace("main 1", "main\t 1"),
    "another order": lambda text: "\n".join(text.splitlines()[::-1]),
}


@pytest.mark.parametrize("edit", EDITS)
def test_edited_paths_file_reads_as_a_clean_one(edit, diff):
    result = diff(EDITS[edit](text_of(BASE)), BASE, "--exact")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_gate_in_the_readme(build, tmp_path):
    section = (ROOT / "README.md").read_text().split("## A regression gate")[1].split("\n## ")[0]
    baseline, *gate = [line for line in section.splitlines() if line.startswith("    ctrace ")]
    assert len(gate) == 2
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/ctrace").symlink_to(CTRACE)

    def shell(*lines):
        return run("sh", "-ec", "\n".join(lines), cwd=tmp_path,
                   env={**os.environ, "PATH": f"{tmp_path}/bin:{os.environ['PATH']}"})

    shutil.copy(build("gate/shop.c", "-g"), tmp_path / "app")
    assert shell(baseline, *gate).returncode == 0
    shutil.copy(build("gate/shop.c", "-g", "-DQUADRATIC"), tmp_path / "app")
    result = shell(*gate)
    assert result.returncode == 1
    assert result.stdout.splitlines()[-1] in section
