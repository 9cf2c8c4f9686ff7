"""Every case of fixtures/cases, with each kind of probe."""
import functools
import itertools
import os

import pytest

from cases import MODES, assert_as_said, build_case, cases_in, counts, selection
from harness import CTRACE, Trace, must

CASES = cases_in("core", "hard")
# Those that cannot be traced to their end without breakpoints.
DETACHED = {"own-gs-base": "it uses the segment register",
            "sandboxed-worker": "it turns off the timestamp counter",
            "seccomp-strict": "it turns off the timestamp counter"}


@pytest.fixture(scope="module")
def folder_of(tmp_path_factory):
    return functools.cache(lambda case: build_case(CASES[case], tmp_path_factory.mktemp(case)))


def assert_skipped(function, trace, folder):
    """A report names only the first function that has each reason, and a list has them all."""
    rows = [row for file in [folder / "prog", *folder.glob("*.so")] for row in Trace(
        must(CTRACE, "list", "--json", "--probe=jump", "-e", function, file)).of("function")]
    skipped = [row for row in rows if row["probe"] == "skip"]
    assert skipped and all(trace.omits(row["reason"]) for row in skipped), function
    # It may have a namesake that is traced.
    assert (trace.calls[function] > 0) == (len(skipped) < len(rows)), function


def runs():
    """The sanitizers see every case with all its functions, and the hard ones by breakpoint."""
    for case, mode in itertools.product(CASES, MODES):
        is_sanitized = mode == "all" or (mode == "trap" and CASES[case].parent.name == "hard")
        yield pytest.param(case, mode, marks=[] if is_sanitized else [pytest.mark.unsanitized])


@pytest.mark.parametrize("case, mode", runs())
def test_case(case, mode, folder_of, traced):
    trace = traced(["./prog"], *MODES[mode], *selection(CASES[case]), cwd=folder_of(case))
    assert_as_said(CASES[case], trace)


@pytest.mark.unsanitized
@pytest.mark.parametrize("case", CASES)
def test_case_is_unharmed_without_breakpoints(case, folder_of, traced):
    flags, folder = ["--probe=jump", "-e", "*", *selection(CASES[case])], folder_of(case)
    trace = traced(["./prog"], "-c", *flags, cwd=folder)
    assert trace.stats["trap_hits"] == trace.stats["trap_sites"] == trace.stats["lost"] == 0
    assert trace.calls

    expected = counts(CASES[case], "calls")
    missed = {name for name, count in expected.items() if trace.calls[name] != count}
    assert all(trace.calls[name] < expected[name] for name in missed)
    assert trace.omits("was detached early") == (case in DETACHED)
    if case in DETACHED:
        assert trace.stats["partial"] and trace.omits(f"was detached early: {DETACHED[case]}")
        return
    for name in missed:
        if not trace.omits(f"{name} lost its probes: "):
            assert_skipped(name, trace, folder)


@pytest.mark.unsanitized
@pytest.mark.parametrize("case", CASES)
def test_cache_changes_no_plan(case, folder_of, tmp_path):
    command = [CTRACE, "list", "--json", *selection(CASES[case]), "-e", "*@prog"]
    options = {"cwd": folder_of(case), "env": {**os.environ, "XDG_CACHE_HOME": str(tmp_path)}}
    cold, warm = (must(*command, "./prog", **options) for _ in range(2))
    assert list(tmp_path.glob("ctrace/*.plans"))
    assert cold == warm == must(*command, "--no-cache", "./prog", **options)
