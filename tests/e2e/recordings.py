"""Recorded runs that are hard on an export, each with the summary that its totals must match."""
import collections
import os

import pytest

from harness import CTRACE, Trace, must

# The name in the program, and how a format that escapes only what is not text shows it.
HOSTILE = {
    "job": (b"(1) a;b\n]]><script>\"'&%", "(1) a;b\\n]]><script>\"'&%"),
    "worker": (b" \xff\x1b\xef\xbf\xbe\\ 7", " \\xff\\x1b\\xef\\xbf\\xbe\\ 7"),
}
RUNS = ["demo", "hostile", "deep", "wide", "coroutines", "fork", "empty"]


class Recording:
    def __init__(self, folder, *arguments):
        self.file = folder / "ctrace.data"
        must(CTRACE, "record", "-o", self.file, *arguments)
        self.rows = self.view("summary").of("function")
        self.calls = sum(row["calls"] for row in self.rows)
        self.self_ns = sum(row["self_ns"] for row in self.rows)

    def view(self, name):
        return Trace(must(CTRACE, "report", "--json", f"--format={name}", self.file))

    def export(self, name):
        output = self.file.with_name(f"export.{'svg' if name == 'flame' else name}")
        must(CTRACE, "report", f"--format={name}", "--names=full", "-o", output, self.file)
        return output

    def by_function(self, key):
        return add_up((row["function"], row[key]) for row in self.rows)


def add_up(pairs):
    """The sum for each name, without those that come to 0."""
    sums = collections.Counter()
    for name, number in pairs:
        sums[name] += number
    return +sums


@pytest.fixture(scope="session")
def recordings(build, demo, tmp_path_factory):
    hostile = tmp_path_factory.mktemp("hostile") / "<a&\n\"pp"
    must("objcopy", *(f"--redefine-sym={old}={os.fsdecode(new)}"
                      for old, (new, _) in HOSTILE.items()), demo, hostile)
    no_loops = "-fno-optimize-sibling-calls"
    commands = {
        "demo": [demo, 200],
        # Without the waits, beside which the rest could be too narrow for a flame graph.
        "hostile": ["-e", "!main", "-e", "!pthread_*", hostile, 1000],
        "deep": [build("cases/core/deep-recursion.c", no_loops)],
        "wide": ["-e", "left", "-e", "right", build("programs/wide.c", no_loops), 14],
        "coroutines": [build("cases/hard/ucontext-coroutines.c")],
        "fork": [build("programs/fork_once.c")],
        "empty": ["-e", "job", demo, 0],
    }
    return {name: Recording(tmp_path_factory.mktemp(name), *commands[name]) for name in RUNS}


@pytest.fixture(params=RUNS)
def recording(request, recordings):
    return recordings[request.param]
