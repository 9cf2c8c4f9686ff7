"""What ctrace adds to programs that do nearly nothing, with its cache warm and cold."""
import shutil

from timing import BUILDS, CTRACE, WORKLOADS, Command, in_turn, once

COLD = ["sh", "-c", 'XDG_CACHE_HOME=$(mktemp -d -p "$PWD") exec "$@"', "cold"]
PROGRAMS: dict[str, Command] = {
    "git --version": ["git", "--version"],
    "node -e 1": ["node", "-e", "1"],
    "clang --version": ["clang", "--version"],
    "200 short programs": ["sh", WORKLOADS / "programs.sh"],
}


def start_up() -> None:
    flags = ["-c", "-o", "/dev/null"]
    for name, command in PROGRAMS.items():
        if not shutil.which(command[0]):
            continue
        commands: dict[str, Command] = {key: [program, *flags, *command]
                                        for key, program in BUILDS.items()}
        once(commands["ctrace"])
        timings = in_turn({"untraced": command, **commands,
                           "cold": [*COLD, CTRACE, *flags, *command],
                           "only followed": [CTRACE, "--program=none", *flags, *command]})
        print(f"\n{name}")
        for key, timing in timings.items():
            print(f"  {key:14} {timing.seconds:6.3f} s {timing.cpu_seconds:6.3f} s of CPU",
                  f"{timing.peak_mb:5.0f} MB", flush=True)
