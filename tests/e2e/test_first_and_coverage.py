"""diff --first finds where two runs part, and --format=lcov agrees with gcov."""
import json
import re

import pytest

from harness import CTRACE, FIXTURES, Trace, ctrace, must


@pytest.fixture
def record(build, tmp_path):
    def record(name, turn, *flags):
        must(CTRACE, "record", *flags, "-o", tmp_path / name, build("gate/parting.c", "-O0", "-g"),
             input=f"{turn}\n")
        return tmp_path / name
    return record


def test_like_runs_do_not_differ(record):
    assert must(CTRACE, "diff", "--first", record("a", 7, "--args"), record("b", 7, "--args")) == ""


@pytest.mark.parametrize("turn", [0, 2046, 2047, 2048, 9000])
def test_first_call_that_differs_is_found(record, turn):
    result = ctrace("diff", "--first", "--json", record("a", 99999), record("b", turn))
    fork, = Trace(result.stdout).of("first")
    assert result.returncode == 1 and fork["events"] == 2 + 4 * turn
    assert (fork["old"]["function"], fork["new"]["function"]) == ("usual", "odd")
    assert fork["new"]["stack"] == ["step", "worker"]


def test_value_that_differs_comes_before_the_call(record):
    sides = record("a", 99999, "--args"), record("b", 5000, "--args")
    result = ctrace("diff", "--first", "--ignore=*scanf", *sides)
    assert re.search(r"old  calls step\(number=5000, is_odd=0, where=0x.*\n"
                     r"  new  calls step\(number=5000, is_odd=1, .*\n   in  worker\n$",
                     result.stdout)
    assert ctrace("diff", "--first", "--ignore=step", "--ignore=*scanf", *sides).returncode == 0


def test_text_that_looks_like_an_address_is_compared(tmp_path):
    for name in "0xdeadbeef00", "0xcafe000100":
        ctrace("record", "--args", "-e", "open*", "-o", name, "cat", f"no/{name}", cwd=tmp_path)
    result = ctrace("diff", "--first", "0xdeadbeef00", "0xcafe000100", cwd=tmp_path)
    assert result.returncode == 1 and "no/0xcafe000100" in result.stdout


def test_first_refuses_a_partial_recording(build, tmp_path):
    data = tmp_path / "data"
    must(CTRACE, "record", "--duration=1ms", "-o", data, "sh", "-c",
         "while grep -q 'TracerPid:.[1-9]' /proc/$$/status; do :; done")
    result = ctrace("diff", "--first", data, data)
    assert result.returncode == 2 and "incomplete" in result.stderr


def test_first_needs_recordings(record):
    result = ctrace("diff", "--first", record("a", 1), FIXTURES / "traces/v1.paths")
    assert result.returncode == 2 and "v1.paths: it is not a recording" in result.stderr


def covered(text, source):
    part, = (part for part in text.split("end_of_record") if f"SF:{source}\n" in part)
    return {name: int(calls) for calls, name in re.findall(r"^FNDA:(\d+),(.*)", part, re.M)}


@pytest.mark.parametrize("name, compiler", [("shop.c", "gcc"), ("shop.cc", "g++")])
@pytest.mark.parametrize("way", ["live", "sampled", "recorded"])
def test_coverage_agrees_with_gcov(name, compiler, way, tmp_path):
    source = FIXTURES / "gate" / name
    must(compiler, "-O0", "-g", "--coverage", source, "-o", "counting", cwd=tmp_path)
    must(compiler, "-O0", "-g", source, "-o", "plain", cwd=tmp_path)
    must("./counting", cwd=tmp_path)
    files = json.loads(must("gcov", "-jt", *tmp_path.glob("*.gcda"), cwd=tmp_path))["files"]
    wanted = {function["name"]: function["execution_count"] for file in files
              for function in file["functions"] if file["file"] == str(source)}
    if way == "recorded":
        must(CTRACE, "record", "--lines", "./plain", cwd=tmp_path)
    words = {"live": ["./plain"], "sampled": ["--sample", "./plain"], "recorded": []}[way]
    must(CTRACE, *([] if words else ["report"]), "--format=lcov", "-o", "info", *words,
         cwd=tmp_path)
    assert covered((tmp_path / "info").read_text(), source) == wanted
    assert name == "shop.c" or 0 in wanted.values()
    assert re.search(r"functions\.+: \d", must("genhtml", "-o", "pages", "info", cwd=tmp_path))


def test_coverage_says_what_it_lacks(build, tmp_path):
    program = build("gate/parting.c")
    assert "build with -g" in ctrace("--format=lcov", program, input="1").stderr
    must(CTRACE, "record", program, input="1", cwd=tmp_path)
    assert "record --lines" in ctrace("report", "--format=lcov", cwd=tmp_path).stderr
    optimised = build("gate/shop.cc", "-g", compiler="g++")
    assert "build with -O0" in ctrace("--format=lcov", optimised).stderr
