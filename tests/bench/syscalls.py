"""What system calls cost under ctrace and under strace."""
from timing import CTRACE, PATIENT_S, Command, in_turn

COPIES = 100_000


def syscalls() -> None:
    dd = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", f"count={COPIES}"]
    tracers: dict[str, Command] = {
        "untraced": [],
        "ctrace -c": [CTRACE, "-c", "-e", "syscall:*"],
        "strace -c": ["strace", "-c"],
        "ctrace -o": [CTRACE, "-o", "log", "-e", "syscall:*"],
        "strace -o": ["strace", "-o", "log"],
    }
    timings = in_turn({name: [*tracer, *dd] for name, tracer in tracers.items()}, PATIENT_S)
    plain = timings.pop("untraced")
    print(f"\nAdded to each of dd's {2 * COPIES:,} system calls, start-up included")
    for name, timing in timings.items():
        wall, cpu = timing.seconds - plain.seconds, timing.cpu_seconds - plain.cpu_seconds
        print(f"  {name:10} {wall / COPIES / 2e-9:8,.0f} ns, CPU {cpu / COPIES / 2e-9:8,.0f} ns")
