"""Many commands in one boot of the guest, and what each of them left."""
import os
import shlex
import warnings
from pathlib import Path

import guest
from harness import CTRACE, Trace, must

HERE = Path(__file__).parent
CROSS_ENVIRONMENT = {**os.environ, "PATH": f"{guest.CROSS}/bin:{os.environ['PATH']}"}
PROTECTED = "-mbranch-protection=standard"
BOOT_TIMEOUT_S = 900
STEPS_IN_A_BOOT = 60
# The guest itself ends a step that hangs, and says so. Longer silence is the emulator's or the
# kernel's, so it fails a test only if it comes twice.
SILENCE_S = 75


class Step:
    def __init__(self, folder):
        self.folder = folder
        self.stdout, self.stderr = self.read("stdout"), self.read("stderr")
        assert (folder / "status").exists(), f"it did not end in time\n{self.stderr}"
        self.status = int(self.read("status"))

    def read(self, name):
        return (self.folder / name).read_text(errors="replace")

    def report(self, *flags, name="data"):
        """The host reads what the guest recorded."""
        return Trace(must(CTRACE, "report", "--json", *flags, self.folder / name))


class Batch:
    """What is in `work` when it boots is in the guest's /work."""

    def __init__(self, folder):
        self.folder, self.work, self.lines = folder, folder / "work", []
        self.work.mkdir()

    def include(self, *paths):
        for path in paths:
            (self.work / path.name).symlink_to(path)

    def compile(self, name, source, *flags):
        must("cc", "-O2", "-g", "-w", "-pthread", "-o", self.work / name, source, *flags,
             env=CROSS_ENVIRONMENT)

    def add(self, name, command):
        self.lines.append(shlex.join(["./step.sh", name, command]))

    def add_traced(self, name, command, ways, before=""):
        """Runs the command untraced, and recorded in each way: its flags, by a name."""
        self.add(f"{name}/plain", f"{before} {command}")
        for way, flags in ways.items():
            self.add(f"{name}/{way}",
                     f"{before} ctrace record -o $OUT/data {shlex.join(flags)} -- {command}")

    def run(self, cpu):
        self.include(HERE / "step.sh")
        for first in range(0, len(self.lines), STEPS_IN_A_BOOT):
            script = "\n".join(self.lines[first:first + STEPS_IN_A_BOOT])
            try:
                self.boot(script, cpu)
            except guest.Frozen:
                warnings.warn(f"the emulated {cpu} machine froze, and was started again")
                self.boot(script, cpu)
        return self

    def boot(self, script, cpu):
        with (self.folder / "console").open("ab") as console:
            guest.boot(script, {path.name: path for path in self.work.iterdir()},
                       self.folder / "out", cpu=cpu, timeout_s=SILENCE_S, console=console)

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
