import collections
import contextlib
import functools
import itertools
import os
import re
import resource
import shutil
import signal

import pytest

import compiled
import harness
import stress
from harness import CTRACE, FIXTURES, Trace, run
from recordings import recording, recordings  # noqa: F401

pytest.register_assert_rewrite("cases")
os.environ.pop("DEBUGINFOD_URLS", None)
os.environ.pop("NO_COLOR", None)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
# A shell's background jobs and nohup ignore these, and the programs under test would inherit that.
for number in signal.SIGINT, signal.SIGQUIT, signal.SIGHUP:
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


def pytest_addoption(parser):
    parser.addoption("--every", type=int, default=1, metavar="N",
                     help="of a test with many sets of parameters, run only every Nth")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    numbers = collections.defaultdict(itertools.count)
    items[:] = [item for item in items
                if next(numbers[item.function]) % config.getoption("every", 1) == 0]


def pytest_terminal_summary(terminalreporter):
    if stress.SCALE > 1:
        terminalreporter.write_line(f"CTRACE_SEED={stress.SEED}")


@pytest.fixture(scope="session", autouse=True)
def plan_cache(tmp_path_factory):
    """The user's own is left alone."""
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Compiles a file of fixtures/, once for each set of flags."""
    @functools.cache
    def compile(source, *flags, compiler="gcc"):
        folder = tmp_path_factory.mktemp("build")
        return compiled.program(compiler, FIXTURES / source, flags, folder)
    return compile


@pytest.fixture(scope="session")
def demo(build):
    """fixtures/demo/app, linked with its library."""
    library = build("demo/geo.c", "-shared", "-fPIC", "-Wl,-soname,libgeo.so", "-lm")
    library = compiled.stable_copy(shutil.copy(library, library.with_name("libgeo.so")))
    return build("demo/app.c", library, f"-Wl,-rpath,{library.parent}")


@pytest.fixture
def start():
    """Starts a process that ends with the test."""
    with contextlib.ExitStack() as stack:
        def start(*command, **options):
            process = stack.enter_context(harness.start(*command, **options))
            stack.callback(harness.end, process)
            return process
        yield start


@pytest.fixture
def traced(tmp_path):
    """Traces a command as JSON, and holds its output and status to those of an untraced run."""
    def traced(command, *flags, **options):
        plain = run(*command, **options)
        output = tmp_path / "trace.json"
        result = run(CTRACE, "--json", "-o", output, *flags, "--", *command, **options)
        assert (result.returncode, result.stdout) == (plain.returncode, plain.stdout), result.stderr
        return Trace(output.read_text())
    return traced


@pytest.fixture
def attach(start, tmp_path):
    """Returns ctrace's process once the probes are live. Its detach() returns the Trace."""
    numbers = itertools.count()

    def attach(pid, *flags):
        output = tmp_path / f"attach{next(numbers)}.json"
        tracer = start(CTRACE, "--json", "-o", output, *flags, "-p", pid)
        line = tracer.stderr.readline()
        assert line.startswith(f"ctrace: attached to PID {pid}"), line

        def detach(ending=signal.SIGINT):
            tracer.send_signal(ending)
            assert tracer.wait(harness.TIMEOUT_S) == 0, tracer.stderr.read()
            return Trace(output.read_text())

        tracer.detach = detach
        return tracer
    return attach


@pytest.fixture(scope="session")
def options():
    """The parser's table: whether each option takes a value."""
    source = (harness.ROOT / "cmd/options/flags.c").read_text()
    rows = re.findall(r'\{ "(-[\w-]+)", \S+, (\w*VALUE),', source)
    assert len(rows) == source.count('{ "-') > 0
    return {name: has_value == "VALUE" for name, has_value in rows}
