"""What --runtime costs: at start-up, and for each call of a small recursive method."""
import os
import sys
from pathlib import Path

from timing import ROOT, in_turn
from tools import ctrace


def runtimes() -> None:
    """The programs are those of the heavy tests. Their exceptions are left out, as rounds are 0."""
    sys.path += [str(ROOT / "tests/e2e"), str(ROOT / "tests/heavy")]
    import runtimes as programs

    os.environ.update(programs.DOTNET_ENVIRONMENT)
    for name, depth in ("jvm", 34), ("python", 30), ("dotnet", 34):
        command = getattr(programs, f"build_{name}")(Path.cwd())
        short, long = [*command, 0], [*command, 0, depth]
        tools = [ctrace(run, f"--runtime={name}", path=f"{len(run)}.json") for run in (short, long)]
        timings = in_turn({"short": short, "long": long, "traced short": tools[0].command,
                           "traced long": tools[1].command})
        seconds = {run: timing.seconds for run, timing in timings.items()}
        start_up = seconds["traced short"] - seconds["short"]
        added = seconds["traced long"] - seconds["long"] - start_up
        print(f"\n{name}\n  start-up takes {seconds['short']:.2f} s, and {start_up:.2f} s more",
              f"with its {tools[0].count():,} calls traced\n ",
              f"=> {added * 1e9 / (tools[1].count() - tools[0].count()):.0f} ns added to a call")
