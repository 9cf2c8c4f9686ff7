"""Each version of CPython: Debian's has probes, and conda-forge's are traced by their stubs."""
import os
import shutil
from pathlib import Path

import pytest

import runtimes
from harness import CTRACE, Trace, ctrace, must
from test_runtimes import FIB_5_CALLS, assert_exact, endings, serve, under

STUBBED = ["3.12", "3.13", "3.14", "3.15"]
VERSIONS = ["3.11", *STUBBED]
FLAG = "--runtime=python"


def python(version):
    return ("/usr/bin/python3" if version == "3.11"
            else runtimes.FETCHED / f"python{version}/bin/python3")


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return runtimes.build_python(tmp_path_factory.mktemp("python"))[1:]


@pytest.fixture
def namesakes(tmp_path):
    source = runtimes.SOURCES / "namesakes.py"
    (tmp_path / "other").mkdir()
    return ["-B", source, shutil.copy(source, tmp_path / "other")]


def methods(stack):
    return [frame["function"] for frame in stack if frame["module"].endswith(".py")]


@pytest.mark.parametrize("version, probe", [*((version, "auto") for version in STUBBED),
                                            ("3.13", "jump"), ("3.14", "trap")])
def test_counts_and_nesting_are_exact(app, traced, version, probe):
    trace = traced([python(version), *app, 3], FLAG, f"--probe={probe}", "-e", "*@app.py",
                   "-e", "*_*@libnative.so", "-e", "brief*", input="")
    assert_exact(trace, 3)
    assert under(trace, "bridge")["bridge;native_twice;native_leaf"] == 1
    assert endings(trace, "thrower", "catcher") == {("thrower", "unwind"): 9,
                                                    ("catcher", "return"): 3}
    # One call makes the generator, two yield, and one finds it finished.
    assert trace.calls["two"] == 4
    assert [trace.calls[f"brief{number:03}"] for number in range(100)] == [1] * 100
    assert not Path(f"/tmp/perf-{trace.of('enter')[0]['pid']}.map").exists()


@pytest.mark.parametrize("version", VERSIONS)
def test_namesakes_are_apart_and_a_bare_name_selects_them(namesakes, tmp_path, version):
    data = tmp_path / "data"
    must(CTRACE, "record", FLAG, "-o", data, "-e", "speak", "-e", "twin@namesakes.py",
         python(version), *namesakes, 1)
    rows = Trace(must(CTRACE, "report", "--json", "-e", "speak", "-e", "*@namesakes.py", data))
    assert {(row["function"], row["module"]): row["calls"] for row in rows.of("function")} == {
        ("Cat.speak", "namesakes.py"): 1, ("Kœ.speak", "namesakes.py"): 2,
        ("犬.speak", "namesakes.py"): 3, ("twin", "namesakes.py"): 3,
        ("twin", "other/namesakes.py"): 1}
    assert len(Trace(must(CTRACE, "report", "--json", "-e", "speak", data)).calls) == 3


@pytest.mark.parametrize("version", STUBBED)
def test_stacks_have_methods_between_native_frames(namesakes, traced, version):
    trace = traced([python(version), *namesakes, 1], FLAG, "-k", "-e", "getppid", "-e", "hoard")
    stacks = [call["stack"] for call in trace.of("enter")]
    assert sorted(methods(stack)[:-1] for stack in stacks) == [
        ["main"], ["twin", "discard", "main"], ["twin", "main"], ["twin", "main"],
        ["twin", "part", "main"]]
    for stack in stacks:
        assert {"_PyEval_EvalFrameDefault", "_start"} <= {frame["function"] for frame in stack}


@pytest.mark.parametrize("version", VERSIONS)
def test_the_heap_has_methods(namesakes, traced, version):
    trace = traced([python(version), *namesakes, 1], FLAG, "--heap")
    largest = max(trace.of("site"), key=lambda site: site["bytes"])
    assert methods(largest["stack"]) == ["hoard", "main", "<module>"]


@pytest.mark.parametrize("version", STUBBED)
def test_samples_have_methods_with_exact_counts(app, tmp_path, version):
    data = tmp_path / "data"
    must(CTRACE, "record", "--sample", FLAG, "-o", data, python(version), *app, 3, 29, input="")
    rows = Trace(must(CTRACE, "report", "--json", data))
    assert (rows.calls["fib"], rows.calls["thrower"]) == (1664079 + 4 * 1973, 9)
    assert "<module>;main;fib;fib;" in must(CTRACE, "report", "--format=folded", data)


def test_samples_of_an_older_python_say_what_they_lack(app, traced):
    trace = traced([python("3.11"), *app, 3], "--sample", FLAG, input="")
    assert trace.omits("only from version 3.12") and trace.calls["_PyEval_EvalFrameDefault"]


@pytest.mark.parametrize("version", STUBBED)
def test_attach_needs_the_setting_that_it_names(app, start, attach, version):
    server, ask = serve(start, [python(version), *app])
    refusal = ctrace(FLAG, "-p", server.pid)
    assert refusal.returncode == 125 and "restart it with PYTHONPERFSUPPORT=1" in refusal.stderr
    ask()
    server, ask = serve(start, [python(version), *app],
                        env={**os.environ, "PYTHONPERFSUPPORT": "1"})
    for _ in range(2):
        tracer = attach(server.pid, FLAG, "-e", "*@app.py")
        ask()
        trace = tracer.detach()
        trace.assert_whole()
        assert sum(under(trace, "main").values()) == FIB_5_CALLS
    [thread] = Trace(must(CTRACE, "--stacks", "--json", "-p", server.pid)).of("thread")
    assert methods(thread["stack"])[-2:] == ["main", "<module>"]
    Path(f"/tmp/perf-{server.pid}.map").unlink()


def test_an_interpreter_that_ignores_the_setting_is_reported(traced):
    assert traced([python("3.13"), "-I", "-c", "pass"], FLAG, "-c").omits("with -X perf")
    trace = Trace(must(CTRACE, FLAG, "--json", "-o", "-", "-e", "f", python("3.13"), "-I",
                       "-X", "perf", "-c", "def f(): pass\nf()"))
    assert trace.calls == {"f": 1}
    # The user asked for this one, so it stays.
    Path(f"/tmp/perf-{trace.of('enter')[0]['pid']}.map").unlink()


def test_probes_serve_a_version_that_has_none_for_lines(build, traced):
    trace = traced([build("managed/probed_python.c", "-rdynamic")], FLAG, "-e", "*@app.py")
    assert trace.calls == {"outer": 1, "inner": 3} and not trace.stats["partial"]


def test_discarded_code_does_not_grow_the_tracer(namesakes, tmp_path):
    peaks = []
    for count in 100000, 400000:
        trace, peak = runtimes.with_peak(tmp_path, FLAG, "-c", "-e", "*@brief", "-e", "twin",
                                         python("3.13"), *namesakes, count)
        assert (trace.calls["<module>"], trace.calls["twin"]) == (count, 4)
        peaks.append(peak)
    assert peaks[1] < peaks[0] + (10 << 20)


@pytest.mark.parametrize("version, way", [
    *((version, "range") for version in STUBBED),
    *(("3.14", way) for way in ("close", "dup2", "fork", "threaded"))])
@pytest.mark.parametrize("flags", [["-c"], ["--sample", "--probe=jump"]], ids=" ".join)
def test_the_map_never_goes_into_a_file_of_the_programs(tmp_path, version, way, flags):
    result = ctrace(FLAG, *flags, "--json", "-o", tmp_path / "trace", python(version),
                    runtimes.SOURCES / "daemon.py", way, tmp_path / "file")
    assert (result.returncode, result.stdout) == (0, "mine\n") and "recursion" in result.stderr
    trace = Trace((tmp_path / "trace").read_text())
    assert trace.calls["later"] == (way != "threaded")
    assert bool(trace.omits("closed its perf map")) == (way == "threaded")


def test_what_stubs_miss_is_said(tmp_path):
    script = ("import sys\nclass Made:\n def __init__(self): pass\n"
              "for _ in range(1000): Made()\nsys.deactivate_stack_trampoline()\nMade()")
    for version in STUBBED:
        trace = Trace(must(CTRACE, FLAG, "-c", "--json", "-o", "-", python(version), "-c", script))
        assert (trace.calls["Made.__init__"] != 1000) == bool(trace.omits("__init__"))
        assert trace.omits("turned off their stubs")
