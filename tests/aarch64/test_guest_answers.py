"""Python, the gate, the leak scan and the ways to explore a recording, in the guest."""
import json
import re

import pytest

from batch import BOOT_TIMEOUT_S, PROTECTED, Batch
from guest import SYSROOT
from harness import FIXTURES, Trace
from test_leaks import LOST
from test_work import iterations

pytestmark = [pytest.mark.timeout(BOOT_TIMEOUT_S), pytest.mark.xdist_group("answers")]

COUNT = "ctrace --count=all --format=paths"
JUMPS = ["--probe=jump"]


def add_python(batch):
    (batch.work / "lib").mkdir()
    (batch.work / "lib/python3.11").symlink_to(SYSROOT / "usr/lib/python3.11")
    batch.include(SYSROOT / "usr/bin/python3.11", FIXTURES / "managed/app.py")
    batch.compile("libnative.so", FIXTURES / "managed/native.c", "-shared", "-fPIC")
    flags = [*JUMPS, "--runtime=python", "-e", "*@app.py", "-e", "*_*@libnative.so"]
    batch.add_traced("python", "./python3.11 -S app.py ./libnative.so 3", {"jump": flags},
                     before="PYTHONHOME=/work")


def add_gate(batch):
    batch.compile("loops", FIXTURES / "gate/loops.c", "-O1", PROTECTED)
    for cache in "cold", "warm":
        batch.add(cache, f"echo | {COUNT} -o $OUT/paths ./loops; ls $HOME/.cache/ctrace >$OUT/kept")
    for change in "SAME", "RENAME", "QUADRATIC":
        batch.compile(change, FIXTURES / "gate/shop.c", f"-D{change}")
        batch.add(change, f"{COUNT} -o {change}.txt ./{change} >/dev/null; "
                          f"ctrace diff --by work SAME.txt {change}.txt")


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    batch = Batch(tmp_path_factory.mktemp("answers"))
    add_python(batch)
    add_gate(batch)
    batch.compile("leaks", FIXTURES / "programs/heap_leaks.c", "-fno-builtin", PROTECTED)
    batch.add_traced("leaks", "./leaks return", {"jump": [*JUMPS, "--heap"]})
    batch.add("window", "ctrace record ./SAME >/dev/null; "
                        "ctrace report --json -o $OUT/whole; "
                        "ctrace report --format=html -o $OUT/page; "
                        "ctrace report --from 0 --to 1h --format=trace -o $OUT/data")
    return batch.run("max", cores=1, pages="16k")


def test_python_is_counted_exactly(answers):
    trace = answers.traced("python", "jump").report("--format=tree")
    trace.assert_whole()
    wanted = {"fib": 4 * 1973, "thrower": 9, "catcher": 3, "worker": 4, "two": 3, "native_leaf": 1}
    assert {name: trace.calls[name] for name in wanted} == wanted


@pytest.mark.parametrize("cache", ["cold", "warm"])
def test_iterations_are_exact(answers, cache):
    step = answers.succeeded(cache)
    found, wanted = iterations(step.read("paths")), json.loads(step.stdout)
    assert {name: found[name] for name in wanted} == wanted and step.read("kept")


def test_work_is_judged(answers):
    assert "validate is now check_email" in answers.succeeded("RENAME").stdout
    step = answers.step("QUADRATIC")
    assert step.status == 1 and re.search("^FAIL  loops .*;dedupe  shop.c:", step.stdout, re.M)


def test_unreachable_blocks_are_found(answers):
    [heap] = answers.traced("leaks", "jump").report("--heap").of("heap")
    assert heap["unreachable_bytes"] == LOST


def test_a_recording_can_be_cut_and_viewed(answers):
    step = answers.succeeded("window")
    assert step.report("-c").calls == Trace(step.read("whole")).calls != {}
    assert step.read("page").lower().startswith("<!doctype html")
