"""How soon a window and the viewer's server answer, on large recordings."""
import json
import re
import statistics
import subprocess
import time
import urllib.request
from pathlib import Path

from timing import CTRACE, PATIENT_S, ROOT, once, output

SIZES = (200_000_000, 1_000_000_000)
CALLS_PER_REQUEST = 3


def seconds_for(address: str, low: int, high: int) -> float:
    """What the page asks for at each change of its range."""
    began = time.perf_counter()
    for kind in "timeline", "figures":
        urllib.request.urlopen(f"{address}{kind}?from={low}&to={high}&width=1440").read()
    return time.perf_counter() - began


def serve() -> None:
    began = time.perf_counter()
    with subprocess.Popen([CTRACE, "report", "--serve"], stdout=subprocess.PIPE,
                          text=True) as server:
        assert server.stdout
        address = next(word for word in server.stdout.readline().split() if "://" in word)
        length = json.load(urllib.request.urlopen(f"{address}meta"))["length"]
        seconds_for(address, 0, length)
        first = time.perf_counter() - began
        zooms = [seconds_for(address, length // 3, length // 3 + length // 4 ** step)
                 for step in range(1, 12)]
        peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())
        server.terminate()
    print(f"  served: first screen {first:.2f} s; a zoom {statistics.median(zooms):.3f} s, "
          f"at most {max(zooms):.3f} s; {int(peak[0]) / 1024:.0f} MB")


def exploring() -> None:
    output("cc", "-O2", "-pthread", "-o", "spike", ROOT / "fixtures/programs/spike.c")
    for calls in SIZES:
        output(CTRACE, "record", "-q", "./spike", calls // CALLS_PER_REQUEST, 12345)
        print(f"\n{calls:,} calls, at {Path('ctrace.data').stat().st_size / calls:.2f} bytes each")
        for name, flags in ("whole", []), ("10 ms", ["--from=2s", "--to=2010ms"]):
            if timing := once([CTRACE, "report", *flags], PATIENT_S):
                print(f"  {name}: {timing.seconds:.3f} s, {timing.peak_mb:.0f} MB")
        serve()
