"""The layout of the sources, and their installation."""
import os
import re
import shutil

import pytest

from harness import ROOT, Trace, must

TOP_LEVEL = {"Makefile", "README.md", "cmd", "tracer", "disasm", "tests", "fixtures", "man"}
MANUAL = (ROOT / "man/ctrace-internals.7").read_text()
LAYERS = re.findall(r"^\.It Pa (\S+)", MANUAL.split(".Sh LAYOUT")[1].split(".Sh")[0], re.MULTILINE)


def layer_of(path):
    return "/".join(path.parts[:2 if path.parts[0] == "tracer" else 1])


def test_manual_lists_every_folder():
    folders = {f"tracer/{folder.name}" for folder in (ROOT / "tracer").iterdir()}
    assert set(LAYERS) == folders | {"cmd", "disasm"}


@pytest.mark.parametrize("layer", LAYERS)
def test_folder_includes_only_those_below_it(layer):
    allowed = LAYERS[LAYERS.index(layer):]
    if layer == "tracer/view":
        allowed = [layer, "tracer/trace", "tracer/base"]
    includes = [(source, header) for source in (ROOT / layer).rglob("*.[chS]")
                for header in re.findall(r'#\s*include "(.*)"', source.read_text())]
    assert includes
    assert [(source.name, header) for source, header in includes
            if layer_of((ROOT / header).resolve().relative_to(ROOT)) not in allowed] == []


def test_top_level_is_tidy():
    names = {entry.name for entry in ROOT.iterdir() if not entry.name.startswith(".")}
    assert names <= TOP_LEVEL | {"build"}


@pytest.mark.unsanitized
def test_tarball_installs_what_outlives_it_and_uninstall_removes_that(demo, tmp_path):
    sources, stage = tmp_path / "sources", tmp_path / "staging area"
    sources.mkdir()
    must("make", "dist", f"BUILD={tmp_path}", cwd=ROOT, env={"PATH": os.environ["PATH"]})
    must("tar", "-xf", *tmp_path.glob("ctrace-*.tar.gz"), "--strip-components=1", "-C", sources)
    assert {entry.name for entry in sources.iterdir()} >= TOP_LEVEL | {".ci"}

    def make(folder, goal):
        # An outer make passes its flags and variables down in the environment.
        must("make", f"-j{len(os.sched_getaffinity(0))}", goal, "CFLAGS=-O0", "PREFIX=/opt/tools",
             f"DESTDIR={stage}", cwd=folder, env={"PATH": os.environ["PATH"]})

    def staged():
        return {str(path.relative_to(stage)) for path in stage.rglob("*") if not path.is_dir()}

    make(sources, "install")
    assert staged() == {"opt/tools/bin/ctrace", "opt/tools/share/man/man1/ctrace.1",
                        "opt/tools/share/man/man5/ctrace.5",
                        "opt/tools/share/man/man7/ctrace-internals.7",
                        "opt/tools/share/bash-completion/completions/ctrace"}

    shutil.rmtree(sources)
    trace = Trace(must(stage / "opt/tools/bin/ctrace", "--json", "-o", "-", "-e", "job", demo))
    assert trace.calls == {"job": 2}

    make(ROOT, "uninstall")
    assert staged() == set()
