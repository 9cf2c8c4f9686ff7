"""The Debian package and the static program, made from the objects that are already built."""
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import CTRACE, ROOT, Trace, must
from serving import Served

pytestmark = pytest.mark.unsanitized
BUILD = Path(CTRACE).parent


def make(goal: str) -> None:
    folder = os.path.relpath(BUILD, ROOT)
    # An outer make passes its flags and variables down in the environment.
    must("make", goal, f"BUILD={folder}", cwd=ROOT, env={"PATH": os.environ["PATH"]})


def assert_answers(program, demo, start, folder):
    def calls(*flags):
        return Trace(must(program, "--json", "-o", "-", *flags, demo, cwd=folder)).calls

    assert calls("-e", "job") == {"job": 2}
    assert calls("--sample")["job"] == 2 and calls("--syscalls")["syscall:write"]
    must(program, "record", demo, cwd=folder)
    served = Served(start, folder / "ctrace.data", program=program)
    assert served.request(f"/{served.token}/")[0] == 200
    assert "job" in [row[0] for row in served.json("meta")["functions"].values()]


def test_package_has_its_files_and_depends_on_each_library(demo, start, tmp_path):
    make("deb")
    version = must(CTRACE, "--version").split()[1]
    package, = BUILD.glob(f"ctrace_{version}_*.deb")
    must("dpkg-deb", "--extract", package, tmp_path)
    files = {str(path.relative_to(tmp_path / "usr")) for path in tmp_path.rglob("*")}
    assert files >= {"share/man/man1/ctrace.1.gz", "share/man/man5/ctrace.5.gz",
                     "share/man/man7/ctrace-internals.7.gz", "share/doc/ctrace/copyright",
                     "share/bash-completion/completions/ctrace", "share/man/man7/ctrace-guide.7.gz",
                     "share/zsh/vendor-completions/_ctrace",
                     "share/fish/vendor_completions.d/ctrace.fish"}

    program = tmp_path / "usr/bin/ctrace"
    depends = {words.split()[0] for words in must("dpkg-deb", "-f", package, "Depends").split(",")}
    shipped = {Path(path).name for path in must("dpkg-query", "--listfiles", *depends).split("\n")}
    needed = set(re.findall(r"NEEDED.*\[(.*)\]", must("readelf", "--dynamic", program)))
    assert "libdw.so.1" in needed and needed <= shipped
    assert_answers(program, demo, start, tmp_path)


def test_static_program_needs_nothing_and_reads_separate_debug_files(build, demo, start, tmp_path):
    make("static")
    static = BUILD / "ctrace-static"
    assert not re.search("INTERP|NEEDED", must("readelf", "--segments", "--dynamic", static))
    assert_answers(shutil.copy(static, tmp_path / "ctrace"), demo, start, tmp_path)

    program = shutil.copy(build("programs/callers.c", "-g"), tmp_path / "app")
    must("objcopy", "--only-keep-debug", "--compress-debug-sections", program, f"{program}.debug")
    must("objcopy", "--strip-all", f"--add-gnu-debuglink={program}.debug", program)
    trace = Trace(must(static, "--json", "-o", "-", "--args", "-k", "-e", "leaf", program))
    call = trace.of("enter")[0]
    assert call["args"] == {"number": 1}
    assert [(frame["function"], Path(frame["file"]).name) for frame in call["stack"][:3]] \
        == [(name, "callers.c") for name in ("inner", "outer", "recurse")]
