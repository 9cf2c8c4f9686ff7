"""The longest that a program waits over an attach and a detach, as it measures that itself."""
import contextlib
import functools
import glob
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import server
from timing import BUILDS, ROUNDS, WORKLOADS, Command, build, output, words
from tools import stats

QUIET = subprocess.DEVNULL
BACKENDS = 8

Measure = Callable[[Command], float]


def compare(name: str, pids: Sequence[int], measure: Measure) -> None:
    """`measure` runs a command, and returns the longest stall meanwhile in seconds."""
    flags = ["-c", "--json", "-o", "stall.json", "--duration", "200ms", *(f"-p{p}" for p in pids)]
    stalls: dict[str, list[tuple[float, float]]] = {key: [] for key in ("untraced", *BUILDS)}
    for _ in range(ROUNDS):
        stalls["untraced"].append((measure(["sleep", "0.5"]), 0))
        for key, program in BUILDS.items():
            stall = measure([program, *flags])
            stalls[key].append((stall, stats("stall.json").get("pause_ns", 0) / 1e9))
    print(f"\n{name}: the longest stall, and pause_ns")
    for key, pairs in stalls.items():
        stall, pause = (statistics.median(column) * 1e3 for column in zip(*pairs))
        print(f"  {key:10} {stall:7.1f} ms {pause:7.1f} ms", flush=True)


def self_timed(name: str, command: Command) -> None:
    with subprocess.Popen(words(command), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          bufsize=0) as process:
        def ask() -> float:
            assert process.stdin and process.stdout
            process.stdin.write(b"\n")
            return int(process.stdout.readline()) / 1e9

        def measure(tracer: Command) -> float:
            time.sleep(0.3)
            ask()
            subprocess.run(words(tracer), stderr=QUIET, check=True)
            time.sleep(0.1)
            return ask()

        ask()
        compare(name, [process.pid], measure)


@contextlib.contextmanager
def postgres() -> Iterator[tuple[Callable[..., subprocess.Popen[bytes]], Path]]:
    """A server on a Unix socket. Gives a way to start its programs, and their folder."""
    user = "nobody" if os.geteuid() == 0 else None
    programs = max(glob.glob("/usr/lib/postgresql/*/bin"))
    with tempfile.TemporaryDirectory() as folder:
        def start(name: str, *arguments: str) -> subprocess.Popen[bytes]:
            return subprocess.Popen([f"{programs}/{name}", *arguments], user=user, cwd=folder,
                                    env={"PGHOST": folder, "PGDATABASE": "postgres"},
                                    stdout=QUIET, stderr=QUIET)

        if user:
            shutil.chown(folder, user)
        start("initdb", "--no-sync", "data").wait()
        with start("postgres", "-D", "data", "-k", folder, "-h", "") as master:
            try:
                while start("pgbench", "-i").wait() and master.poll() is None:
                    time.sleep(0.1)
                yield start, Path(folder)
            finally:
                master.terminate()


def longest_query(start: Callable[..., subprocess.Popen[bytes]], folder: Path,
                  tracer: Command) -> float:
    """Each round has backends of its own, so it swaps them for the pids in the command."""
    master = (folder / "data/postmaster.pid").read_text().split()[0]
    with start("pgbench", "-nSl", f"-c{BACKENDS}", "-R1000", "-T7") as clients:
        time.sleep(0.7)
        pids = output("pgrep", "-P", master, "-f", r"\[local\]").split()
        began = time.time()
        subprocess.run(words([*tracer, *(f"-p{pid}" for pid in pids if tracer[0] != "sleep")]),
                       stderr=QUIET, check=True)
        ended = time.time() + 0.1
    rows = [[int(word) for word in line.split()] for line in
            (folder / f"pgbench_log.{clients.pid}").read_text().splitlines()]
    return max(took - lag for _, _, took, _, seconds, micros, lag in rows
               if began < seconds + micros / 1e6 < ended) / 1e6


def stalls() -> None:
    with server.server() as pid:
        compare("redis-server", [pid], lambda tracer: server.longest_stall(tracer)[0])
    self_timed("1,000 threads", [build("stalls"), 1000, 100_000])
    output("go", "build", "-o", "stalls-go", WORKLOADS / "stalls.go")
    self_timed("Go with a heap of 1 GiB", ["./stalls-go"])
    with postgres() as (start, folder):
        compare(f"{BACKENDS} PostgreSQL backends", [],
                functools.partial(longest_query, start, folder))
