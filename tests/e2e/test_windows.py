"""Parts of a recording: by time, by thread, by period, and as a smaller file."""
import collections
import datetime
import struct

import pytest

from harness import CTRACE, FIXTURES, Trace, ctrace, must

REQUESTS = 150000


def report(*words):
    return Trace(must(CTRACE, "report", "--json", *words))


class Spike:
    def __init__(self, program, folder):
        self.file = folder / "data"
        must(CTRACE, "record", "-o", self.file, "-ehandle", "-eparse", "-eserve", "-emain",
             program, REQUESTS, -1)
        tree = report("--format=tree", "-e!parse", self.file)
        self.start_ns = tree.lines[0]["ts_ns"]
        self.handles = sorted((call for call in tree.of("enter") if call["function"] == "handle"),
                              key=lambda call: call["ts_ns"])

    def window(self, first, last):
        """Options for the times of two calls, and how many start from the one to the other."""
        low, high = (self.handles[at]["ts_ns"] for at in (first, last))
        return ([f"--from={low - self.start_ns}ns", f"--to={high - self.start_ns}ns"],
                sum(low <= call["ts_ns"] <= high for call in self.handles))


@pytest.fixture(scope="module")
def spike(build, tmp_path_factory):
    return Spike(build("programs/spike.c"), tmp_path_factory.mktemp("spike"))


@pytest.mark.parametrize("first, last", [(0, 100), (70000, 70500), (20000, 140000), (-300, -1)])
def test_window_has_its_calls_with_or_without_the_index(first, last, spike):
    window, count = spike.window(first, last)
    indexed = must(CTRACE, "report", "--json", *window, spike.file)
    piped = must("sh", "-c", 'f=$1; shift; cat "$f" | "$@" -', "sh", spike.file, CTRACE, "report",
                 "--json", *window)
    assert Trace(indexed).calls["handle"] == count
    assert Trace(indexed).of("function") == Trace(piped).of("function")


def test_calls_that_began_before_a_window_are_open(spike):
    window, count = spike.window(100000, 100100)
    tree = report("--format=tree", *window, spike.file)
    tree.assert_whole()
    assert {"main", "serve"} <= {call["function"] for call in tree.of("open")}
    assert tree.calls["handle"] == count and not tree.calls["serve"]
    assert all("serve" in tree.path(call) for call in tree.of("enter"))


def test_window_reads_only_its_part_of_the_file(spike, tmp_path):
    data = bytearray(spike.file.read_bytes())
    data[len(data) // 2] ^= 0xff
    (tmp_path / "data").write_bytes(data)
    assert "corrupt" in ctrace("report", tmp_path / "data").stderr
    window, count = spike.window(0, 100)
    assert report(*window, tmp_path / "data").calls["handle"] == count


@pytest.mark.parametrize("offset", [0, 13, 1 << 62])
def test_window_does_not_trust_a_damaged_trailer(offset, spike, tmp_path):
    data = spike.file.read_bytes()
    (tmp_path / "data").write_bytes(data[:-16] + struct.pack("<Q", offset) + data[-8:])
    window, count = spike.window(90000, 90100)
    result = ctrace("report", "--json", *window, tmp_path / "data")
    assert Trace(result.stdout).calls["handle"] == count


def test_window_of_a_cut_file(spike, tmp_path):
    (tmp_path / "data").write_bytes(spike.file.read_bytes()[:-200])
    window, count = spike.window(10, 100)
    assert report(*window, tmp_path / "data").calls["handle"] == count


def test_window_by_the_time_of_day(spike):
    window, _ = spike.window(70000, 70001)
    seconds = must(CTRACE, "report", "--format=tree", "-ttt", *window, spike.file).split()
    moment = next(float(word) for word in seconds if word[:10].isdigit())
    clock = datetime.datetime.fromtimestamp(moment).strftime("%H:%M:%S.%f")
    before, after = (report(f"--{end}={clock}", spike.file).calls["handle"]
                     for end in ("to", "from"))
    # A call of each thread may start at that very moment, and be in both.
    assert 0 <= before + after - REQUESTS <= 2 and abs(before - 70000) < 1000


def test_one_thread(spike):
    for tid, count in collections.Counter(call["tid"] for call in spike.handles).items():
        assert report(f"--tid={tid}", spike.file).calls["handle"] == count == REQUESTS // 2


def test_part_is_kept_as_a_smaller_recording(spike, tmp_path):
    window, count = spike.window(50000, 51000)
    must(CTRACE, "report", "--format=trace", "-e!parse", "-o", tmp_path / "part", *window,
         spike.file)
    assert report(tmp_path / "part").calls == {"handle": count}
    assert (tmp_path / "part").stat().st_size < spike.file.stat().st_size / 20


@pytest.mark.parametrize("sample", ["v1.data", "v1-details.data"])
def test_version_1_is_rewritten_whole(sample, tmp_path):
    old = FIXTURES / "traces" / sample
    must(CTRACE, "report", "--format=trace", "-o", tmp_path / "new", old)
    assert report("--format=tree", tmp_path / "new").lines == report("--format=tree", old).lines


@pytest.mark.parametrize("words, status, cause", [
    (["--from=1h"], 0, "ends before the window"), (["--tid=1"], 0, "no such thread"),
    (["--from=2s", "--to=1s"], 125, "--to"), (["--from=25:00"], 125, "--from"),
    (["--interval=1ms", "--format=tree"], 125, "--interval")])
def test_empty_or_senseless_part_is_explained(words, status, cause, spike):
    result = ctrace("report", *words, spike.file)
    assert result.returncode == status and cause in result.stderr


def test_periods_add_up_to_the_whole(spike):
    trace = report("--interval=1ms", spike.file)
    periods = trace.of("interval")
    assert trace.lines[0] == periods[0] and len(periods) > 2
    assert all(a["to_ns"] <= b["from_ns"] for a, b in zip(periods, periods[1:]))
    assert trace.calls == report(spike.file).calls


def test_periods_are_printed_while_the_program_runs(build, start):
    server = start(build("programs/server.c"))
    tracer = start(CTRACE, "-c", "--interval=100ms", "-o-", "-p", server.pid)
    assert tracer.stderr.readline().startswith("ctrace: attached")
    print(7, file=server.stdin, flush=True)
    assert next(line for line in tracer.stdout if line.strip()).startswith("# from 0.000 s")
    assert tracer.poll() is None


def test_periods_of_the_heap_add_up(build, traced):
    command = [build("programs/heap_threads.c", "-w"), 5000]
    periods = traced(command, "--heap", "--interval=1ms", input="").of("heap")
    [whole] = traced(command, "--heap", input="").of("heap")
    assert len(periods) > 1
    assert sum(period["allocations"] for period in periods) == whole["allocations"]
