"""What values, conditions and the calls outside a focus cost."""
import statistics

from server import requests_a_second, server, traced_rate
from timing import BUILDS, CTRACE, PATIENT_S, ROOT, ROUNDS, Command, in_turn, output

CALLS = 1_000_000
STOPS = 20_000


def conditions() -> None:
    output("cc", "-O2", "-g", "-pthread", "-o", "requests", ROOT / "fixtures/programs/requests.c")
    runs: dict[str, tuple[Command, int]] = {
        "a condition on a string": ([CTRACE, "-e", 'look_up if u->name == "bob"'], CALLS),
        "--args, with a struct": ([CTRACE, "--args", "-e", "look_up"], CALLS),
        "-k": ([CTRACE, "-k", "-e", "look_up"], CALLS // 10),
    }
    if "beside" in BUILDS:
        runs["beside: --args"] = ([BUILDS["beside"], "--args", "-e", "look_up"], STOPS)
    timings = in_turn({f"{name}{calls}": [*tracer, "-o", "/dev/null", "./requests", calls]
                       for name, (tracer, count) in runs.items() for calls in (0, count)})
    print("\nAdded to each call")
    for name, (_, count) in runs.items():
        idle, busy = timings[f"{name}0"], timings[f"{name}{count}"]
        print(f"  {name:24} {(busy.seconds - idle.seconds) / count * 1e9:8,.0f} ns,"
              f" CPU {(busy.cpu_seconds - idle.cpu_seconds) / count * 1e9:8,.0f} ns")


def library_calls() -> None:
    tracers: dict[str, Command] = {"untraced": [], "ctrace --args": [CTRACE, "--args", "-o", "log"],
                                   "ltrace": ["ltrace", "-o", "log"]}
    print("\nls -l /usr/bin")
    for name, timing in in_turn({name: [*tracer, "ls", "-l", "/usr/bin"]
                                 for name, tracer in tracers.items()}, PATIENT_S).items():
        print(f"  {name:14} {timing.seconds:6.3f} s, CPU {timing.cpu_seconds:6.3f} s")


def focus() -> None:
    with server() as pid:
        shares = [traced_rate(pid, "-F", "lolwutCommand") / requests_a_second()
                  for _ in range(ROUNDS)]
    print(f"\nUnder a -F that is never called, redis keeps {statistics.median(shares):.0%}")
