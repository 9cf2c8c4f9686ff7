"""The source tarball, built from scratch and installed."""
import os
import shutil

import pytest

from harness import ROOT, Trace, must

TOP_LEVEL = {"Makefile", "README.md", "cmd", "tracer", "disasm", "tests", "fixtures", "man"}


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
                        "opt/tools/share/man/man7/ctrace-guide.7",
                        "opt/tools/share/bash-completion/completions/ctrace",
                        "opt/tools/share/zsh/site-functions/_ctrace",
                        "opt/tools/share/fish/vendor_completions.d/ctrace.fish"}

    shutil.rmtree(sources)
    trace = Trace(must(stage / "opt/tools/bin/ctrace", "--json", "-o", "-", "-e", "job", demo))
    assert trace.calls == {"job": 2}

    make(ROOT, "uninstall")
    assert staged() == set()
