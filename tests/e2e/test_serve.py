"""The viewer's server: its figures, and whom it answers."""
import signal
from pathlib import Path

import pytest

from harness import CTRACE, FIXTURES, TIMEOUT_S, Trace, ctrace, must
from serving import Served

SAMPLES = FIXTURES / "traces"


def assert_same_figures(served, low, high, *words):
    rows = Trace(must(CTRACE, "report", "--json", *words)).of("function")
    keys = ("total", "self", "p50", "p99", "max")
    assert rows and {
        name: [row["calls"], *(row[key] for key in keys)]
        for name, row in served.figures(low, high).items()
    } == {row["short"]: [row["calls"], *(row[f"{key}_ns"] for key in keys)] for row in rows}


@pytest.mark.parametrize("sample", ["v1.data", "v1-details.data", "v2.data"])
def test_each_version_is_served_whole(sample, start):
    served = Served(start, SAMPLES / sample)
    length = served.json("meta")["length"]
    assert_same_figures(served, 0, length, SAMPLES / sample)
    assert served.json(f"timeline?from=0&to={length}&width=1000")["lanes"]


def test_large_recording_is_sketched_and_then_exact(build, start, tmp_path):
    must(CTRACE, "record", "-o", tmp_path / "data", build("programs/spike.c"), 1000000, -1)
    served = Served(start, tmp_path / "data")
    length = served.json("meta")["length"]
    assert served.json(f"timeline?from=0&to={length}&width=1000")["isSketch"]
    assert_same_figures(served, 0, length, tmp_path / "data")
    low, high = length // 4, length * 3 // 4
    assert_same_figures(served, low, high, f"--from={low}ns", f"--to={high}ns", tmp_path / "data")
    assert not served.json(f"timeline?from={low}&to={low + 1000}&width=1000")["isSketch"]


def test_only_the_holder_of_the_address_is_answered(start):
    served, other = (Served(start, SAMPLES / "v1.data") for _ in range(2))
    home = f"/{served.token}/"
    assert served.token != other.token and len(served.token) >= 32
    assert served.request(home)[0] == 200
    for path in "/", "/meta", f"/{other.token}/meta", f"/{served.token[:-1]}/meta":
        assert served.request(path)[0] == 403
    assert served.request(home + "meta", Host=f"example.com:{served.port}")[0] == 403
    for path in "../../etc/passwd", "page.js", "timeline?from=x", "figures?from=9&to=1":
        assert served.request(home + path)[0] in (400, 404)
    assert served.request(home + "meta", "POST")[0] >= 400
    listeners = [line.split()[1] for line in Path("/proc/net/tcp").read_text().splitlines()
                 if line.split()[3] == "0A" and line.split()[1].endswith(f":{served.port:04X}")]
    assert listeners == [f"0100007F:{served.port:04X}"]


def test_port_in_use_is_an_error_and_an_interrupt_is_none(start):
    served = Served(start, SAMPLES / "v1.data")
    result = ctrace("report", f"--serve={served.port}", SAMPLES / "v1.data")
    assert result.returncode == 125 and "in use" in result.stderr
    served.process.send_signal(signal.SIGINT)
    assert served.process.wait(TIMEOUT_S) == 0


def test_cut_file_is_served_and_says_so(demo, start, tmp_path):
    data = ctrace("record", "-o", "-", demo, 50000, text=False).stdout
    (tmp_path / "data").write_bytes(data[:len(data) * 3 // 4])
    served = Served(start, tmp_path / "data")
    meta = served.json("meta")
    assert any("cut short" in sentence for sentence in meta["stats"]["omissions"])
    assert served.figures(0, meta["length"])["job"]["calls"]
