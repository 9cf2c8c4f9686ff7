"""Library types, conditions, spans and a focus, in the guest."""
import os

import pytest

from batch import BOOT_TIMEOUT_S, PROTECTED, Batch
from harness import must
from test_meant_values import CHOSEN, GO, PROGRAMS, calls_in, check_cpp, check_libc

pytestmark = [pytest.mark.timeout(BOOT_TIMEOUT_S), pytest.mark.xdist_group("values")]

QUESTIONS = {
    "condition": ["-e", 'handle if r->user->name == "bob" && result == 200',
                  "-e", 'look_up if u->name ~ "*"'],
    "focus": ["-F", "handle", "-k"],
    "span": ["--span", "start_request(r)..free_request(r)"],
}


@pytest.fixture(scope="module")
def values(tmp_path_factory):
    batch = Batch(tmp_path_factory.mktemp("values"))
    batch.compile("cpp", PROGRAMS / "library_values.cpp", PROTECTED, "-std=c++17", compiler="c++")
    batch.add_traced("cpp", "./cpp", {"auto": CHOSEN, "trap": ["--probe=trap", *CHOSEN]})
    must("go", "build", "-o", batch.work / "go", PROGRAMS / "library_values.go",
         env={**os.environ, "GOCACHE": str(batch.folder / "cache"), "GOARCH": "arm64"})
    batch.add_traced("go", "./go", {"auto": CHOSEN})
    batch.compile("libc", PROGRAMS / "libc_calls.c", "-O0", "-g0", "-fno-builtin")
    batch.add_traced("libc", "./libc", {"auto": ["--args", "-F", "main"]})
    batch.compile("requests", PROGRAMS / "requests.c", PROTECTED)
    batch.add_traced("requests", "./requests", QUESTIONS, before="echo |")
    return batch.run("max")


@pytest.mark.parametrize("probe", ["auto", "trap"])
def test_cpp_reads_as_its_source_does(values, probe):
    check_cpp(calls_in(values.traced("cpp", probe).tree()))


def test_go_reads_as_its_source_does(values):
    assert calls_in(values.traced("go", "auto").tree()) == GO.splitlines()


def test_the_c_library_needs_no_debug_information(values):
    check_libc(calls_in(values.traced("libc", "auto").tree()))


def test_a_condition_takes_no_stop(values):
    trace = values.traced("requests", "condition").report("-c")
    assert trace.calls == {"handle": 3} and trace.stats["trap_hits"] == 0
    assert trace.omits("could not be judged for 3 calls")


def test_a_focus_has_its_calls_and_their_stacks(values):
    trace = values.traced("requests", "focus").report("--format=tree")
    assert trace.paths == {"handle": 10, "handle;parse": 10, "handle;usleep": 1}
    assert all("main" in [frame["function"] for frame in call["stack"]]
               for call in trace.of("enter"))


def test_a_span_pairs_its_keys(values):
    assert values.traced("requests", "span").report("-c").calls["start_request..free_request"] == 10
