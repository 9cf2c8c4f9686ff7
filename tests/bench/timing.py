"""Runs commands in turn, so that a change in the machine's load falls on all of them alike."""
import os
import signal
import statistics
import subprocess
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Optional, Union

ROOT = Path(__file__).resolve().parents[2]
WORKLOADS = ROOT / "fixtures/workloads"
CTRACE = os.environ.get("CTRACE", str(ROOT / "build/ctrace"))
# BENCH_BESIDE names another build, for the benchmarks that compare two.
BUILDS = {"ctrace": CTRACE} | ({"beside": path} if (path := os.getenv("BENCH_BESIDE")) else {})
ROUNDS = int(os.environ.get("BENCH_ROUNDS", 5))
LIMIT_S = 60
PATIENT_S = 180  # for tracers that stop the program at each call

Command = Sequence[Union[str, int, Path]]


@dataclass
class Timing:
    seconds: float
    cpu_seconds: float  # of every process, the tracer's too
    peak_mb: float


def words(command: Command) -> list[str]:
    return [str(word) for word in command]


def output(*command: Union[str, int, Path]) -> str:
    return subprocess.run(words(command), stdout=subprocess.PIPE, text=True, check=True).stdout


def build(name: str) -> str:
    output("cc", "-O2", "-pthread", "-o", name, WORKLOADS / f"{name}.c")
    return f"./{name}"


def once(command: Command, limit_s: float = LIMIT_S) -> Optional[Timing]:
    """None if it fails, or passes the limit."""
    start = time.perf_counter()
    process = subprocess.Popen(words(command), stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                               stderr=subprocess.DEVNULL, start_new_session=True)
    timer = threading.Timer(limit_s, os.killpg, (process.pid, signal.SIGKILL))
    timer.start()
    _, process.returncode, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    timer.cancel()
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return None if process.returncode else Timing(seconds, cpu_seconds, usage.ru_maxrss / 1024)


def in_turn(commands: dict[str, Command], limit_s: float = LIMIT_S) -> dict[str, Timing]:
    """Medians. A command that fails once is left out."""
    runs: dict[str, list[Timing]] = {name: [] for name in commands}
    for _ in range(ROUNDS):
        for name in list(runs):
            if timing := once(commands[name], limit_s):
                runs[name].append(timing)
            else:
                del runs[name]
    return {name: Timing(statistics.median(timing.seconds for timing in timings),
                         statistics.median(timing.cpu_seconds for timing in timings),
                         statistics.median(timing.peak_mb for timing in timings))
            for name, timings in runs.items()}
