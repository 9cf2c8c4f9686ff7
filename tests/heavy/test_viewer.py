"""The viewer, used with a mouse and keys in headless Chromium."""
import json
import shutil
from pathlib import Path

import pytest

from harness import CTRACE, FIXTURES, Trace, must
from recordings import HOSTILE
from serving import Served

REQUESTS, SLOW_ONE = 2_000_000, 1_234_567


def drive(address, *steps):
    """What the page shows at first, and after each step."""
    result = json.loads(must("node", Path(__file__).with_name("drive_viewer.js"),
                             shutil.which("chromium"), address,
                             *(word for step in steps for word in step)))
    assert result["problems"] == []
    return result["states"]


def page_of(recording, folder, *flags):
    must(CTRACE, "report", "--format=html", "-o", folder / "page.html", *flags, recording)
    assert (folder / "page.html").stat().st_size < 12_000_000
    return (folder / "page.html").as_uri()


@pytest.fixture(scope="module")
def spike(build, tmp_path_factory):
    path = tmp_path_factory.mktemp("spike") / "data"
    must(CTRACE, "record", "--args", "--lines", "-o", path, "-ehandle", "-erebuild_index",
         build("programs/spike.c", "-g"), REQUESTS, SLOW_ONE)
    return path


@pytest.mark.parametrize("is_served", [True, False])
def test_slow_call_is_found_from_the_histogram(is_served, spike, start, tmp_path):
    address = Served(start, spike).address if is_served else page_of(spike, tmp_path)
    first, chosen, found, again = drive(
        address, ("choose", "handle"), ("click", ".bins .bin:last-child"), ("reload", ""))
    calls = Trace(must(CTRACE, "report", "--json", spike)).calls
    assert {row[0]: int(row[3].replace(",", "")) for row in first["table"]} == calls
    assert calls["handle"] == REQUESTS and len(first["lanes"]) == 2
    assert first["slowest"][0][0] == "handle" and "handle" in first["flame"]
    assert is_served or "share a box" in first["note"]
    assert "spike.c:" in chosen["place"] and ["rebuild_index", "1"] == chosen["edges"][0][:2]
    assert found["values"].startswith(f"handle(id={SLOW_ONE})")
    assert found["address"] != chosen["address"] and again == found


def test_search_sorting_keys_and_theme(recordings, tmp_path):
    first, by_name, _, sought, _, zoomed, whole, dark = drive(
        page_of(recordings["demo"].file, tmp_path), ("click", "#table th"), ("press", "/"),
        ("type", "geo_"), ("press", "Enter"), ("press", "w"), ("press", "0"), ("click", "#theme"))
    names = [row[0] for row in by_name["table"]]
    assert names == sorted(row[0] for row in first["table"])
    assert [row[0] for row in sought["table"]] == [name for name in names if "geo_" in name]
    assert zoomed["address"] != sought["address"] == whole["address"]
    assert (first["theme"], dark["theme"]) == ("light", "dark")


def test_names_stay_text(recordings, tmp_path):
    [first] = drive(page_of(recordings["hostile"].file, tmp_path, "--names=full"))
    assert HOSTILE["job"][0].decode() in [row[0] for row in first["table"]]


def test_version_1_opens_with_its_heap(start):
    sample = FIXTURES / "traces/v1-details.data"
    [first] = drive(Served(start, sample).address)
    [heap] = Trace(must(CTRACE, "report", "--json", "--heap", sample)).of("heap")
    assert max(size for _, size in first["heap"]) == heap["peak_bytes"]
