"""The flame graph, used with a mouse and keys in headless Chromium."""
import json
import shutil
from pathlib import Path

import pytest

from harness import must
from recordings import HOSTILE, Recording


def drive(recording, *steps):
    """What the page shows at first, and after each step."""
    result = json.loads(must("node", Path(__file__).with_name("drive_flame.js"),
                             shutil.which("chromium"), recording.export("flame"),
                             *(word for step in steps for word in step)))
    assert result["problems"] == []
    return result["states"]


@pytest.fixture(scope="module")
def jobs(demo, tmp_path_factory):
    """With no waiting in it, so that scheduling cannot make the frames too narrow to click."""
    return Recording(tmp_path_factory.mktemp("jobs"), "-F", "worker", demo, 200000)


def test_hover_zoom_and_reset(jobs):
    totals = jobs.by_function("total_ns")
    first, hovered, zoomed, reset, _, escaped = drive(
        jobs, ("hover", "geo_label"), ("zoom", "geo_label"), ("click", "#reset"),
        ("zoom", "geo_label"), ("press", "Escape"))
    for name, ns in totals.items():
        assert first["widths"].get(name, 0) == pytest.approx(ns / jobs.self_ns, abs=1e-4)
    assert "400000 calls" in hovered["details"] and "geo_label [libgeo.so]" in hovered["details"]
    assert zoomed["widths"] == pytest.approx(
        {"all": 1, "worker": 1, "job": 1, "geo_label": 1,
         "snprintf": totals["snprintf"] / totals["geo_label"]}, abs=1e-4)
    assert reset["widths"] == escaped["widths"] == first["widths"]


def test_search_counts_a_match_inside_another_once(jobs):
    totals = jobs.by_function("total_ns")
    *_, found, broken, cleared = drive(jobs, ("press", "/"), ("type", "^geo_|printf"),
                                       ("type", "("), ("press", "Escape"))
    assert found["marked"] == ["geo_dist", "geo_label", "snprintf"]
    assert float(found["matched"].split("%")[0]) == pytest.approx(
        100 * (totals["geo_dist"] + totals["geo_label"]) / jobs.self_ns, abs=0.01)
    assert (broken["marked"], broken["matched"]) == ([], "0.00% matched")
    assert (cleared["marked"], cleared["matched"]) == ([], "")


def test_hostile_name_is_found_as_text(recordings):
    name = HOSTILE["job"][1]
    *_, found = drive(recordings["hostile"], ("click", "#search"), ("type", name))
    assert found["marked"] == [name]


@pytest.mark.parametrize("name", ["deep", "wide", "empty"])
def test_extremes_load_and_search(name, recordings):
    assert drive(recordings[name], ("press", "/"), ("type", "e"))[-1]["matched"].endswith("matched")
