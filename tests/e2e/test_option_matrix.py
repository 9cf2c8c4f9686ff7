"""No option is accepted and ignored: with each format it acts, is refused, or gets a warning."""
import re

import pytest

from harness import CTRACE, FIXTURES, ROOT, Trace, ctrace, must

FORMATS = re.findall(r'^\t\{ "(\w+)", ', (ROOT / "tracer/view/views.c").read_text(), re.M)
VIEWS = [[f"--format={name}"] for name in FORMATS if name not in ("locks", "lcov")] + [
    *([f"--format={name}", "--json"] for name in ("tree", "summary", "graph", "heap")),
    *([f"--format={name}", "--heap"] for name in ("folded", "flame", "pprof"))]
# Each of these would change what any view shows of the recordings below, if it applied.
OF_REPORT = ["--sort=name", "--top=1", "--per-thread", "--raw-times", "--color=always", "--json",
             "--heap", "-D1", "-Fmoved", "-emoved", "--last=1", "--slower=1h", "--max-leak=0",
             "--max-peak=0", "-tt", "-r"]
# These need a live trace, and each leaves a sign in what is shown.
OF_RECORD = {"--args": rb'main\(\)|"args":\{\}|,"\(\) = \d', "-k": rb"\b_start",
             "--lines": rb"heap_forms\.c"}

pytestmark = pytest.mark.unsanitized


@pytest.fixture(scope="module")
def program(build):
    return build("programs/heap_forms.c", "-w", "-g", "-fno-builtin")


@pytest.fixture(scope="module")
def recorded(program, tmp_path_factory):
    path = tmp_path_factory.mktemp("matrix") / "data"
    must(CTRACE, "record", "--heap", "-o", path, program, input="")
    return path


def report(*words):
    return ctrace("report", *words, text=False)


@pytest.mark.parametrize("view", VIEWS, ids=" ".join)
def test_option_acts_or_says_that_it_does_not(view, recorded):
    assert_each_acts_or_says(view, recorded)


def test_options_of_the_locks(build, tmp_path):
    program = build("programs/waiting.c")
    must(CTRACE, "record", "--syscalls", "-o", tmp_path / "data", program, "locks")
    # What tracing adds to a wait is lost in the rounding.
    assert_each_acts_or_says(["--format=locks"], tmp_path / "data", "--raw-times")


def test_options_of_the_coverage(program, tmp_path):
    must(CTRACE, "record", "--lines", "-o", tmp_path / "data", program, input="")
    assert_each_acts_or_says(["--format=lcov"], tmp_path / "data")


def assert_each_acts_or_says(view, recorded, *unseen):
    plain = report(*view, recorded)
    assert (plain.returncode, plain.stderr) == (0, b"")
    implied = {*view, *(["--heap"] if view[0] in ("--format=heap", "--format=massif") else [])}
    for option in sorted(set(OF_REPORT) - implied - set(unseen)):
        result = report(*view, option, recorded)
        is_idle = (result.returncode, result.stdout) == (0, plain.stdout)
        assert (b"has no effect" in result.stderr) == is_idle, option
        assert result.returncode == 0 or result.stderr, option


@pytest.mark.parametrize("view", [view for view in VIEWS if view != ["--format=trace"]],
                         ids=" ".join)
def test_detail_is_shown_or_said_to_be_left_out(view, program, recorded):
    for option, sign in OF_RECORD.items():
        result = ctrace(*view, option, "-o-", "-emain", "-emoved", program, input=b"", text=False)
        assert result.returncode == 0
        is_shown = bool(re.search(sign, result.stdout))
        assert (option.encode() in result.stderr) != is_shown, option
        assert option.encode() in report(*view, option, recorded).stderr


@pytest.mark.parametrize("words, warning", [
    (["-s9", "true"], "-s has no effect"), (["record", "-s9", "true"], "-s has no effect"),
    (["record", "--color=always", "true"], "--color=always has no effect"),
    (["list", "--json", "--color=always", "true"], "--color=always has no effect"),
    (["diff", "--exact", "--max-calls=5", *[FIXTURES / "traces/v1.paths"] * 2], "--max-calls has"),
    (["-s9", "--args", "true"], None),
    (["--format=paths", "--raw-times", "--slower=1", "true"], None),
    (["--format=paths", "--color=never", "true"], None)])
def test_idle_option_keeps_the_status(words, warning, tmp_path):
    result = ctrace(*words, cwd=tmp_path)
    assert result.returncode == 0
    assert warning in result.stderr if warning else "no effect" not in result.stderr


@pytest.mark.parametrize("key, order", [
    ("self", lambda site: -site["bytes"]), ("total", lambda site: -site["bytes"]),
    ("calls", lambda site: -site["allocations"]),
    ("name", lambda site: [frame["function"] for frame in site["stack"]])])
def test_heap_is_sorted(key, order, recorded):
    sites = Trace(must(CTRACE, "report", "--heap", "--json", f"--sort={key}", recorded)).of("site")
    assert len(sites) > 5 and sites == sorted(sites, key=order)
    text = must(CTRACE, "report", "--heap", f"--sort={key}", recorded)
    assert re.search(r"temporary\n.*\n +(\w+)", text)[1] in (
        frame["function"] for frame in sites[0]["stack"]) or key == "name"


@pytest.mark.parametrize("key", ["p50", "p99", "max"])
def test_heap_is_not_sorted_by_a_time(key):
    result = ctrace("--heap", f"--sort={key}", "true")
    assert result.returncode == 125 and "--sort" in result.stderr
