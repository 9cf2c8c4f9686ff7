"""`make bench`. Name benchmarks in BENCH to run only those; BENCH_ROUNDS is 5 unless set."""
import os
import sys
import tempfile

from exploring import exploring
from gate import gate
from heap import heap
from managed import runtimes
from programs import clang, hot, real, sqlite, traps, true_times
from sampling import footer, sampled, true_shares
from server import redis
from stalls import stalls
from start_up import start_up
from syscalls import syscalls
from values import conditions, focus, library_calls
from waiting import idle

BENCHMARKS = {run.__name__: run
              for run in (hot, traps, sqlite, real, sampled, true_shares, footer, clang, true_times,
                          start_up, stalls, redis, idle, syscalls, conditions, library_calls,
                          focus, exploring, gate, heap, runtimes)}


def main(names: list[str]) -> None:
    if not set(names) <= set(BENCHMARKS):
        sys.exit(f"The benchmarks are: {' '.join(BENCHMARKS)}")
    os.environ.pop("DEBUGINFOD_URLS", None)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["XDG_CACHE_HOME"] = folder
        for name in names or BENCHMARKS:
            BENCHMARKS[name]()


main(sys.argv[1:])
