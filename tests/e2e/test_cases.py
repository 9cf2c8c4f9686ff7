"""Every case of fixtures/cases, with each kind of probe."""
import functools
import itertools

import pytest

from cases import MODES, assert_as_said, build_case, cases_in, selection

CASES = cases_in("core", "hard")


@pytest.fixture(scope="module")
def folder_of(tmp_path_factory):
    return functools.cache(lambda case: build_case(CASES[case], tmp_path_factory.mktemp(case)))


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
    trace = traced(["./prog"], "--probe=jump", "-c", "-e", "*", cwd=folder_of(case))
    assert trace.stats["trap_hits"] == trace.stats["trap_sites"] == 0
