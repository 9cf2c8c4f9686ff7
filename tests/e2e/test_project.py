"""The layout of the sources."""
import collections
import graphlib
import os
import re
from pathlib import Path

import pytest

from harness import CTRACE, ROOT, Trace, must, run

TOP_LEVEL = {"Makefile", "README.md", "cmd", "tracer", "disasm", "tests", "fixtures", "man"}
MANUAL = (ROOT / "man/ctrace-internals.7").read_text()
LAYERS = re.findall(r"^\.It Pa (\S+)", MANUAL.split(".Sh LAYOUT")[1].split(".Sh")[0], re.MULTILINE)
SOURCES = [path.relative_to(ROOT) for top in ("cmd", "tracer", "disasm")
           for path in (ROOT / top).rglob("*") if path.suffix in (".c", ".h", ".S", ".inc")]
INCLUDES = [(source, Path(header)) for source in SOURCES
            for header in re.findall(r'#\s*include "(.*)"', (ROOT / source).read_text())]
FEATURES = sorted(path.name for path in (ROOT / "tracer/feature").iterdir() if path.is_dir())
MOST_PARTS = 16


def layer_of(path):
    return "/".join(path.parts[:2 if path.parts[0] == "tracer" else 1])


def part_of(path):
    """A source, its header, and their namesakes for each architecture are one part."""
    return Path(*(word for word in path.with_suffix("").parts if word not in ("x86_64", "aarch64")))


def feature_of(path):
    return path.parts[2] if layer_of(path) == "tracer/feature" and len(path.parts) > 3 else None


def test_manual_lists_every_folder():
    folders = {f"tracer/{folder.name}" for folder in (ROOT / "tracer").iterdir()}
    assert set(LAYERS) == folders | {"cmd", "disasm"}


def test_includes_are_whole_paths():
    assert [header for _, header in INCLUDES if header not in SOURCES] == []


@pytest.mark.parametrize("layer", LAYERS)
def test_folder_includes_only_those_below_it(layer):
    allowed = set(LAYERS[LAYERS.index(layer):])
    if layer == "tracer/view":
        allowed = {layer, "tracer/trace", "tracer/base"}
    elif layer != "cmd":
        allowed -= {"tracer/view"}
    if layer == "tracer/feature":
        allowed -= {"tracer/control"}
    includes = [pair for pair in INCLUDES if layer_of(pair[0]) == layer]
    assert includes
    assert [pair for pair in includes if layer_of(pair[1]) not in allowed] == []


def test_no_files_include_one_another_in_a_circle():
    order = graphlib.TopologicalSorter()
    for source, header in INCLUDES:
        if part_of(source) != part_of(header):
            order.add(part_of(source), part_of(header))
    assert len(list(order.static_order())) > len(LAYERS)


def test_only_a_feature_includes_its_own_files():
    assert FEATURES
    assert [(source, header) for source, header in INCLUDES
            if feature_of(header) not in (None, feature_of(source))] == []


def test_no_folder_is_a_long_list():
    counts = collections.Counter(part.parent for part in set(map(part_of, SOURCES)))
    assert {folder: count for folder, count in counts.items() if count > MOST_PARTS} == {}


@pytest.mark.unsanitized
@pytest.mark.parametrize("feature", FEATURES)
def test_program_traces_without_a_feature(feature, demo, tmp_path):
    lines = (ROOT / "cmd/feature_list.h").read_text().splitlines(keepends=True)
    lines.remove(f"FEATURE({feature})\n")
    (tmp_path / "cmd").mkdir()
    (tmp_path / "cmd/feature_list.h").write_text("".join(lines))
    program = tmp_path / "ctrace"
    gone = f"$(BUILD)/obj/tracer/feature/{feature}/% $(BUILD)/obj/cmd/features.o"
    rule = (f"smaller: ; $(CC) -I{tmp_path} $(SOURCE_FLAGS) cmd/features.c "
            f"$(filter-out {gone},$(PROGRAM_OBJECTS)) $(LIBS) -o {program}")
    must("make", f"BUILD={os.path.relpath(Path(CTRACE).parent, ROOT)}", "--eval", rule, "smaller",
         cwd=ROOT, env={"PATH": os.environ["PATH"]})

    assert Trace(must(program, "--json", "-o", "-", "-e", "job", demo)).calls == {"job": 2}
    for flag, owner in ("--heap", "heap"), ("--args", "values"), ("--budget=5", "budget"):
        result = run(program, flag, demo)
        assert result.returncode == (125 if owner == feature else 0)
        assert (f"needs the {owner} feature" in result.stderr) == (owner == feature)


def test_top_level_is_tidy():
    names = {entry.name for entry in ROOT.iterdir() if not entry.name.startswith(".")}
    assert names <= TOP_LEVEL | {"build"}
