"""Methods of the real JVM, CPython and CLR."""
import collections
import functools
import os
import re
import signal
from pathlib import Path

import pytest

import runtimes
import stress
from harness import CTRACE, Trace, ctrace, must, run

os.environ.update(runtimes.DOTNET_ENVIRONMENT)
RUNTIMES = ["jvm", "python", "dotnet"]
OWN = {"jvm": "demo.App.*", "python": "*@app.py", "dotnet": "Demo.App.*"}
FIB_15_CALLS, FIB_5_CALLS = 1973, 15
NODES = 4 * 40 * 1023


@pytest.fixture(scope="session")
def command(tmp_path_factory):
    @functools.cache
    def command(runtime):
        return getattr(runtimes, f"build_{runtime}")(tmp_path_factory.mktemp(runtime))
    return command


def short(name):
    return name.removeprefix("demo.App.").removeprefix("Demo.App.").lower()


def under(trace, root):
    """Counts the paths from the function `root` down."""
    paths = ([short(name) for name in trace.path(call)] for call in trace.of("enter"))
    return collections.Counter(";".join(path[path.index(root):]) for path in paths if root in path)


def endings(trace, *names):
    return collections.Counter((short(call["function"]), call["how"]) for call in trace.of("leave")
                               if short(call["function"]) in names)


def assert_exact(trace, rounds):
    trace.assert_whole()
    throwers = [";".join(["catcher", *["thrower"] * depth]) for depth in range(4)]
    assert under(trace, "catcher") == {path + leaf: rounds
                                       for path in throwers for leaf in ("", ";leaf")}
    workers = under(trace, "worker")
    assert workers.pop("worker") == 4 and sum(workers.values()) == 4 * FIB_15_CALLS
    assert max(path.count("fib") for path in workers) == 15


@pytest.mark.parametrize("runtime, probe", [
    *((runtime, "auto") for runtime in RUNTIMES), ("jvm", "jump"), ("python", "jump"),
    ("python", "trap"), ("dotnet", "trap")])
def test_counts_and_nesting_are_exact(command, traced, runtime, probe):
    trace = traced([*command(runtime), 3], f"--runtime={runtime}", f"--probe={probe}",
                   "-e", OWN[runtime], "-e", "*_*@libnative.so", input="")
    assert_exact(trace, 3)
    native = "twice;java_demo_app_twice" if runtime == "jvm" else "native_twice"
    assert under(trace, "bridge")[f"bridge;{native};native_leaf"] == 1
    if runtime != "python":
        assert endings(trace, "thrower", "catcher") == {("thrower", "unwind"): 9,
                                                        ("catcher", "return"): 3}


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_everything_is_traced_by_default_and_can_be_recorded(command, tmp_path, runtime):
    data = tmp_path / "trace"
    result = ctrace("record", f"--runtime={runtime}", "-o", data, *command(runtime), 3, input="")
    assert result.returncode == 0, result.stderr
    whole = Trace(ctrace("report", "--json", data).stdout)
    assert len(whole.calls) > 200 and whole.calls["native_leaf"] == 1
    assert whole.stats["trap_hits"] < whole.stats["calls"] / 10
    own = ctrace("report", "--format=tree", "--json", "-e", OWN[runtime], data)
    assert_exact(Trace(own.stdout), 3)


@pytest.mark.parametrize("compilers",
                         ["-Xint", "-XX:TieredStopAtLevel=1", "-XX:-TieredCompilation"])
def test_jvm_is_exact_in_each_compiler(command, traced, compilers):
    java, *rest = command("jvm")
    trace = traced([java, compilers, "-Xbatch", "-XX:CompileThresholdScaling=0.02", *rest, 1500],
                   "--runtime=jvm", "-e", OWN["jvm"], input="")
    assert_exact(trace, 1500)
    assert endings(trace, "thrower", "leaf", "overrun") == {
        ("thrower", "unwind"): 4500, ("leaf", "return"): 7500, ("overrun", "return"): 1500}
    assert trace.stats["trap_hits"] == 0


def test_python_names_code_that_is_freed_at_once(command, traced):
    trace = traced([*command("python"), 1], "--runtime=python", "-e", "brief*", "-e", "two",
                   input="")
    assert trace.calls == {"two": 3, **{f"brief{number:03}": 1 for number in range(100)}}


def test_python_shows_the_c_library_under_its_functions(traced):
    script = ("import os\ndef ask(): os.getppid()\nask()\n"
              "if not os.fork(): ask(); os._exit(0)\nos.wait()")
    trace = traced(["/usr/bin/python3", "-c", script], "--runtime=python")
    assert under(trace, "ask")["ask;getppid"] == 2


def test_dotnet_faults_and_callbacks_nest(command, traced):
    trace = traced([*command("dotnet"), 4], "--runtime=dotnet", "-e", OWN["dotnet"],
                   "-e", "native_*", input="")
    assert under(trace, "fault") == {"fault": 4, "fault;left": 4, "fault;leaf": 4}
    assert under(trace, "choose") == {"choose": 4, "choose;leaf": 2}
    assert under(trace, "bridge")["bridge;native_call_back;calledback;leaf"] == 1


def test_dotnet_bodies_of_every_tier_add_up(command, traced):
    tiered = {**os.environ, "DOTNET_TieredCompilation": "1", "DOTNET_JITMinOpts": "0",
              "DOTNET_TC_CallCountingDelayMs": "0", "DOTNET_ReadyToRun": "1"}
    trace = traced([*command("dotnet"), "allocate"], "--runtime=dotnet", "-c", "-e", OWN["dotnet"],
                   env=tiered)
    assert trace.calls["Demo.App.Allocate"] == 4 and trace.calls["Demo.App.Build"] > NODES / 2
    assert trace.omits("inlined methods are not seen; restart it with DOTNET_JITMinOpts=1")


def test_dotnet_stack_has_the_il_offset_of_the_call(command, tmp_path):
    output = tmp_path / "trace.json"
    result = ctrace("--runtime=dotnet", "--json", "-o", output, "-k", "-e", "Demo.App.Target",
                    *command("dotnet"), "site")
    [call] = Trace(output.read_text()).of("enter")
    site, main, *native = call["stack"]
    assert site == {"function": "Demo.App.Site", "module": "App", "il_offset": int(result.stdout)}
    assert main["function"] == "Demo.App.Main" and main["il_offset"] > 0
    assert "libcoreclr.so" in {frame["module"] for frame in native}


def test_dotnet_crash_shows_managed_frames(command):
    result = ctrace("--runtime=dotnet", "-e", "Demo.App.Main", *command("dotnet"), "crash")
    assert result.returncode == -signal.SIGSEGV
    assert re.search(r"native_crash.*Demo\.App\.Crash\+IL_0000.*Demo\.App\.Main\+IL_",
                     result.stderr, re.DOTALL), result.stderr


@pytest.mark.parametrize("number", range(10 * stress.SCALE))
def test_dotnet_outlives_collections_on_four_threads(command, tmp_path, number):
    """Most runs leave the framework precompiled, since it is its start-up that takes the time."""
    output = tmp_path / "summary.json"
    quick = {"DOTNET_ReadyToRun": "1", "DOTNET_EnableEventPipe": "0"} if number % 10 else {}
    result = ctrace("--runtime=dotnet", "-c", "--json", "-o", output, *command("dotnet"),
                    "allocate", env={**os.environ, **quick})
    assert (result.returncode, result.stdout) == (0, f"{NODES + 4 * 5 * 2}\n"), result.stderr
    calls = Trace(output.read_text()).calls
    assert (calls["Demo.Node..ctor"], calls["Demo.App.Count"]) == (NODES, 2 * NODES + 4 * 40)


def serve(start, command, **options):
    """Returns the process once it waits for input, and a way to have it call fib(5)."""
    server = start(*command, 1, **options)
    server.stdout.readline()

    def ask():
        print(end="x", file=server.stdin, flush=True)
        assert server.stdout.readline() == "5\n"

    return server, ask


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_attach_works_with_the_settings_that_it_names(command, start, attach, tmp_path, runtime):
    program, *rest = command(runtime)
    words = []
    if runtime != "python":
        server, ask = serve(start, command(runtime))
        refusal = ctrace(f"--runtime={runtime}", "-p", server.pid)
        assert refusal.returncode == 125
        words = refusal.stderr.split("restart it with ")[1].split()
        ask()
    environment = {**os.environ, "DOTNET_PerfMapJitDumpPath": str(tmp_path),
                   **dict(word.split("=", 1) for word in words if word[0] != "-")}
    server, ask = serve(start, [program, *(word for word in words if word[0] == "-"), *rest],
                        env=environment, cwd=tmp_path)
    for _ in range(2):
        tracer = attach(server.pid, f"--runtime={runtime}", "-e", OWN[runtime])
        ask()
        trace = tracer.detach()
        trace.assert_whole()
        assert sum(under(trace, "fib").values()) == FIB_5_CALLS
        ask()
    server.stdin.close()
    assert server.wait() == 0


NEWER_JAVA = runtimes.FETCHED / "openjdk/bin/java"


@pytest.mark.parametrize("own", [None, "-Xss4m", "-Dnote=-XX:+DTraceMethodProbes"])
def test_a_jvm_that_would_refuse_the_flag_runs_unchanged(command, tmp_path, own):
    environment = {**os.environ, **({"JAVA_TOOL_OPTIONS": own} if own else {})}
    words = ["sh", "-c", '"$@"; exit $((3 + $?))', "sh", NEWER_JAVA, *command("jvm")[1:], 3]
    plain = run(*words, env=environment, input="")
    output = tmp_path / "trace.json"
    result = ctrace("-q", "--runtime=jvm", "-c", "--json", "-o", output, *words, env=environment,
                    input="")
    assert (result.returncode, result.stdout, result.stderr) == (3, plain.stdout, plain.stderr)
    assert Trace(output.read_text()).omits("built without -XX:+DTraceMethodProbes")


def test_a_flag_inside_another_word_does_not_count(command, start, traced):
    note = "-Dnote=-XX:-DTraceMethodProbes"
    trace = traced([*command("jvm"), 3], "--runtime=jvm", "-e", OWN["jvm"], input="",
                   env={**os.environ, "JAVA_TOOL_OPTIONS": note})
    assert_exact(trace, 3)
    java, *rest = command("jvm")
    server, _ = serve(start, [java, note.replace(":-", ":+"), *rest])
    assert "restart it with" in ctrace("--runtime=jvm", "-p", server.pid).stderr


@pytest.mark.parametrize("runtime, program", [("jvm", None), ("jvm", NEWER_JAVA), ("dotnet", None)])
def test_samples_name_compiled_methods(command, tmp_path, runtime, program):
    usual, *rest = command(runtime)
    output = tmp_path / "trace.json"
    result = ctrace("--sample", f"--runtime={runtime}", "--per-thread", "--json", "-o", output,
                    program or usual, *rest, 1, 40, input="")
    assert result.returncode == 0, result.stderr
    hottest = max(Trace(output.read_text()).of("function"), key=lambda row: row["samples"])
    assert (short(hottest["function"]), hottest["uncounted"]) == ("fib", True)
    assert not Path(f"/tmp/perf-{hottest['pid']}.map").exists()


def test_samples_name_what_node_compiles(tmp_path):
    trace = Trace(must(CTRACE, "--sample", "--json", "-o", "-", "--per-thread", "-e", "*@jit",
                       "-e", "main", "node", "--perf-basic-prof", runtimes.SOURCES / "fib.js",
                       cwd=tmp_path))
    hottest = max(trace.of("function"), key=lambda row: row["samples"])
    Path(f"/tmp/perf-{hottest['pid']}.map").unlink()
    assert "fib" in hottest["function"] and hottest["module"] == "jit"


def test_discarded_methods_do_not_grow_the_tracer(command, tmp_path):
    quick = {**os.environ, "DOTNET_ReadyToRun": "1", "DOTNET_EnableEventPipe": "0"}
    peaks = []
    for count in 1000, 8000:
        trace, peak = runtimes.with_peak(tmp_path, "--runtime=dotnet", "-c", "-e", "*Brief",
                                         *command("dotnet"), "discard", count, env=quick)
        assert sum(trace.calls.values()) == count
        peaks.append(peak)
    assert peaks[1] < peaks[0] + (5 << 20)
