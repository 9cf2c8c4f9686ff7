"""Many commands in one boot of the guest, and what each of them left."""
import fcntl
import os
import shlex
from pathlib import Path

import guest
from harness import CTRACE, Trace, must

HERE = Path(__file__).parent
CROSS_ENVIRONMENT = {**os.environ, "PATH": f"{guest.CROSS}/bin:{os.environ['PATH']}"}
PROTECTED = "-mbranch-protection=standard"
TURNS = guest.CROSS / "turns.lock"
WORKERS = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1))
# With the wait for a turn.
BOOT_TIMEOUT_S = 1500
# The guest itself ends a step that hangs, and says so. Longer silence is the machine's.
SILENCE_S = 180


def pinning(flags):
    """At each breakpoint two emulated cores wait for each other, which on a busy host is ten times
    slower than taking turns on one."""
    return "taskset 1" if "--probe=trap" in flags else ""


class Step:
    def __init__(self, folder):
        self.folder = folder
        self.stdout, self.stderr = self.read("stdout"), self.read("stderr")
        assert (folder / "status").exists(), (
            f"it did not end in time\n{self.stderr}\n{self.read('threads')}")
        self.status = int(self.read("status"))

    def read(self, name):
        return (self.folder / name).read_text(errors="replace")

    def report(self, *flags, name="data"):
        """The host reads what the guest recorded."""
        return Trace(must(CTRACE, "report", "--json", *flags, self.folder / name))

    def tree(self):
        return must(CTRACE, "report", "-q", "--format=tree", self.folder / "data")


class Batch:
    """What is in `work` when it boots is in the guest's /work."""

    def __init__(self, folder):
        self.folder, self.work, self.lines = folder, folder / "work", []
        self.work.mkdir()

    def include(self, *paths):
        for path in paths:
            (self.work / path.name).symlink_to(path)

    def compile(self, name, source, *flags, compiler="cc"):
        must(compiler, "-O2", "-g", "-w", "-pthread", "-o", self.work / name, source, *flags,
             env=CROSS_ENVIRONMENT)

    def add(self, name, command):
        self.lines.append(shlex.join(["./step.sh", name, command]))

    def add_traced(self, name, command, ways, before=""):
        """Runs the command untraced, and recorded in each way: its flags, by a name."""
        self.add(f"{name}/plain", f"{before} {command}")
        for way, flags in ways.items():
            record = f"{pinning(flags)} ctrace record -o $OUT/data {shlex.join(flags)}"
            self.add(f"{name}/{way}", f"{before} {record} -- {command}")

    def run(self, cpu, cores=guest.CORES, pages="4k"):
        self.include(HERE / "step.sh")
        with (self.folder / "console").open("wb") as console, open(TURNS, "w") as turns:
            # Emulated cores wait for each other often, so they must not also wait for the host's.
            is_crowded = cores > 1 and len(os.sched_getaffinity(0)) < WORKERS * cores
            fcntl.flock(turns, fcntl.LOCK_EX if is_crowded else fcntl.LOCK_SH)
            guest.boot("\n".join(self.lines), {path.name: path for path in self.work.iterdir()},
                       self.folder / "out", cpu=cpu, cores=cores, pages=pages,
                       timeout_s=SILENCE_S, console=console)
        return self

    def step(self, name):
        return Step(self.folder / "out" / name)

    def succeeded(self, name):
        step = self.step(name)
        assert step.status == 0, step.stdout + step.stderr
        return step

    def traced(self, name, way):
        """Holds its output and status to those of the untraced run."""
        plain, step = self.step(f"{name}/plain"), self.step(f"{name}/{way}")
        assert (step.status, step.stdout) == (plain.status, plain.stdout), step.stderr
        return step
