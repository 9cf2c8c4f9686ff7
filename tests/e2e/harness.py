"""Builds fixtures, runs the real ctrace on them, and reads what it wrote."""
import collections
import json
import os
import signal
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "fixtures"
CTRACE = os.environ.get("CTRACE", str(ROOT / "build/ctrace"))
TIMEOUT_S = 60


def start(*command, **options):
    """A process in a session of its own, with pipes of text for its streams."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    defaults = {**pipes, "text": True, "start_new_session": True}
    return subprocess.Popen([str(word) for word in command], **{**defaults, **options})


def end(process):
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def run(*command, input=None, **options):
    with start(*command, **options) as process:
        try:
            out, err = process.communicate(input, timeout=TIMEOUT_S)
        finally:
            end(process)
    return subprocess.CompletedProcess(command, process.returncode, out, err)


def ctrace(*arguments, **options):
    return run(CTRACE, *arguments, **options)


def must(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def wait_until(condition):
    """For a state of the kernel's that no pipe can announce."""
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def proc_status(pid, key):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(line.split()[1] for line in lines if line.startswith(f"{key}:"))


class Trace:
    """The JSON Lines of any view."""

    def __init__(self, text):
        self.lines = [json.loads(line) for line in text.split("\n") if line]
        self.stats = self.lines[-1]
        assert self.stats["type"] == "stats"
        self.opened = {call["id"]: call for call in self.of("enter", "open")}

    def of(self, *types):
        return [line for line in self.lines if line["type"] in types]

    @property
    def calls(self):
        """By function, from a tree or a summary."""
        counts = collections.Counter(call["function"] for call in self.of("enter"))
        for row in self.of("function"):
            counts[row["function"]] += row["calls"]
        return counts

    def path(self, call):
        names = []
        while call:
            names.append(call["function"])
            call = self.opened.get(call["parent"])
        return names[::-1]

    @property
    def paths(self):
        return collections.Counter(";".join(self.path(call)) for call in self.of("enter"))

    def omits(self, words):
        return any(words in sentence for sentence in self.stats["omissions"])

    def assert_whole(self):
        assert self.stats["lost"] == 0
        assert sorted(call["id"] for call in self.of("leave")) == sorted(self.opened)
        latest = {}
        for event in self.of("enter", "leave"):
            assert event["ts_ns"] >= latest.get(event["tid"], 0)
            latest[event["tid"]] = event["ts_ns"]
