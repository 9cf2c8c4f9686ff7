"""fixtures/cases in the guest, on an old CPU and on one that enforces branch protection."""
import re

import pytest

from batch import BOOT_TIMEOUT_S, CROSS_ENVIRONMENT, PROTECTED, Batch
from cases import MODES, assert_as_said, build_case, cases_in, selection

pytestmark = pytest.mark.timeout(BOOT_TIMEOUT_S)

X86_ONLY = {
    "cf-protection": "branch-protection has the landing pads of AArch64",
    "handler-moves-pc": "no jump covers more than one instruction",
    "own-gs-base": "there are no segments; thread-pointer has what is left of the hazard",
    "red-zone": "AAPCS64 keeps nothing below sp",
    "rip-relative-entry": "pc-relative-entry has the forms of AArch64",
}
CASES = {name: source for name, source in cases_in("core", "hard", "aarch64").items()
         if name not in X86_ONLY}
STATUSES = {"die-by-segv": 139, "seccomp-strict": 5}
# Each is a CPU, its number of cores, the size of a page, and the compiler's flags.
MACHINES = {"cortex-a72": ("cortex-a72", 1, "4k", ""), "max": ("max", 1, "16k", PROTECTED),
            "two-cores": ("max", 2, "4k", PROTECTED)}
# Selecting all of libc as well would take seconds for each case.
GUEST_MODES = ("named", "trap")


def machines_for(case, mode):
    """Emulation is slow, so each mode has one CPU, except in the cases that are about the CPU.

    Two cores cost twice as much, so they are for threads that record at the same time.
    """
    has_threads = re.search(r"pthread_create|\bclone\(|SYS_clone", CASES[case].read_text())
    new = "two-cores" if has_threads and mode == "named" else "max"
    if CASES[case].parent.name == "aarch64":
        return "cortex-a72", new
    return [new if mode == "named" else "cortex-a72"]


def boot(machine, request, tmp_path_factory):
    """Runs only what -k has left."""
    wanted = [item.callspec.params for item in request.session.items if item.function is test_case]
    cpu, cores, pages, flags = MACHINES[machine]
    batch = Batch(tmp_path_factory.mktemp(machine))
    for case, source in CASES.items():
        ways = {run["mode"]: MODES[run["mode"]] + selection(source)
                for run in wanted if (run["machine"], run["case"]) == (machine, case)}
        if ways:
            (batch.work / case).mkdir()
            build_case(source, batch.work / case, f"-DBRIEF {flags}", env=CROSS_ENVIRONMENT)
            batch.add_traced(case, "./prog", ways, before=f"cd {case};")
    return batch.run(cpu, cores, pages)


# A fixture each, because pytest remembers a failure too, and will not boot again for every test.
@pytest.fixture(scope="module", name="cortex-a72")
def old_cpu(request, tmp_path_factory):
    return boot("cortex-a72", request, tmp_path_factory)


@pytest.fixture(scope="module", name="max")
def new_cpu(request, tmp_path_factory):
    return boot("max", request, tmp_path_factory)


@pytest.fixture(scope="module", name="two-cores")
def two_cores(request, tmp_path_factory):
    return boot("two-cores", request, tmp_path_factory)


@pytest.mark.parametrize("machine, case, mode", [
    pytest.param(machine, case, mode, marks=pytest.mark.xdist_group(machine))
    for machine in MACHINES for case in CASES for mode in GUEST_MODES
    if machine in machines_for(case, mode)])
def test_case(request, machine, case, mode):
    step = request.getfixturevalue(machine).traced(case, mode)
    assert step.status == STATUSES.get(case, 0), step.stdout
    assert_as_said(CASES[case], step.report("--format=tree"), is_brief=True)
