"""What counting all work costs, beside Callgrind."""
from sampling import long_runs
from timing import CTRACE
from tools import Tool, callgrind, compare, ratio


def gate() -> None:
    runs = long_runs()
    for name in "sqlite3", "lua":
        timings = compare(name, runs[name], {
            "ctrace --count=all": Tool([CTRACE, "--count=all", "--format=paths", "-o", "work.txt",
                                        "--", *runs[name]]),
            "callgrind": callgrind(runs[name])})
        ratio("ctrace to callgrind", timings, "ctrace --count=all", "callgrind")
