"""The heap profilers, on sqlite."""
import re
from pathlib import Path

from programs import SQLITE
from timing import CTRACE
from tools import Tool, compare, json_lines, ratio


def heap() -> None:
    timings = compare("The heap of sqlite3", SQLITE, {
        "ctrace --heap": Tool([CTRACE, "--heap", "--json", "-o", "heap.json", "--", *SQLITE]),
        "ctrace record --heap": Tool([CTRACE, "record", "--heap", "--", *SQLITE]),
        "ctrace record --format=heap": Tool([CTRACE, "record", "--format=heap", "--", *SQLITE]),
        "massif": Tool(["valgrind", "--tool=massif", "--peak-inaccuracy=0",
                        "--massif-out-file=massif.txt", *SQLITE]),
        "heaptrack": Tool(["heaptrack", "-o", "heaptrack", *SQLITE]),
    })
    ratio("recorded to live", timings, "ctrace record --heap", "ctrace --heap")
    ratio("recorded alone to live", timings, "ctrace record --format=heap", "ctrace --heap")
    ratio("ctrace to massif", timings, "ctrace --heap", "massif")
    ratio("ctrace to heaptrack", timings, "ctrace --heap", "heaptrack")
    if "ctrace --heap" in timings and "massif" in timings:
        ours = json_lines(Path("heap.json").read_text())[0]["peak_bytes"]
        sizes = re.findall(r"^mem_heap_B=(\d+)", Path("massif.txt").read_text(), re.M)
        print(f"  => peak {ours:,} bytes; massif says {max(map(int, sizes)):,}")
