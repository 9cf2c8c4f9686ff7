"""The self-checking programs of fixtures/cases, whose first comments say what a trace must show.

build: a command, with {src} and {exe}.  calls: f=3, exact counts.  unwound: f=2, calls skipped.
nest: g<f, of the counted functions the one nearest above g is always f.
"""
import collections
import functools
import itertools

import pytest

from harness import FIXTURES, must

CASES = {path.stem: path for path in sorted(FIXTURES.glob("cases/*/*"))}
MODES = {"named": [], "trap": ["--probe=trap"], "all": ["-e", "*"]}


def said(case, key):
    prefix = f"// {key}: "
    lines = CASES[case].read_text().splitlines()
    return [line.removeprefix(prefix) for line in lines if line.startswith(prefix)]


def counts(case, key):
    words = " ".join(said(case, key)).split()
    return {word.split("=")[0]: int(word.split("=")[1]) for word in words}


@pytest.fixture(scope="module")
def folder_of(tmp_path_factory):
    @functools.cache
    def build(case):
        folder = tmp_path_factory.mktemp(case)
        for command in said(case, "build"):
            command = command.replace("{src}", str(CASES[case])).replace("{exe}", "prog")
            must("sh", "-c", command, cwd=folder)
        return folder
    return build


def runs():
    """The sanitizers see every case with all its functions, and the hard ones by breakpoint."""
    for case, mode in itertools.product(CASES, MODES):
        is_sanitized = mode == "all" or (mode == "trap" and CASES[case].parent.name == "hard")
        yield pytest.param(case, mode, marks=[] if is_sanitized else [pytest.mark.unsanitized])


@pytest.mark.parametrize("case, mode", runs())
def test_case(case, mode, folder_of, traced):
    expected = counts(case, "calls")
    trace = traced(["./prog"], *MODES[mode], *(f"-e{name}" for name in expected),
                   cwd=folder_of(case))
    trace.assert_whole()
    calls = trace.calls
    assert {name: calls[name] for name in expected} == expected

    unwound = collections.Counter(c["function"] for c in trace.of("leave") if c["how"] == "unwind")
    for name, count in counts(case, "unwound").items():
        assert unwound[name] == count

    callers = dict(pair.split("<") for pair in " ".join(said(case, "nest")).split())
    for call in trace.of("enter"):
        if call["function"] in callers:
            above = trace.opened[call["parent"]]
            while above["function"] not in expected:
                above = trace.opened[above["parent"]]
            assert above["function"] == callers[call["function"]]


@pytest.mark.unsanitized
@pytest.mark.parametrize("case", CASES)
def test_case_is_unharmed_without_breakpoints(case, folder_of, traced):
    trace = traced(["./prog"], "--probe=jump", "-c", "-e", "*", cwd=folder_of(case))
    assert trace.stats["trap_hits"] == trace.stats["trap_sites"] == 0
