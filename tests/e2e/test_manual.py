"""The README, the manual and the help say what the program does."""
import os
import re
import shlex
import shutil
import signal
from pathlib import Path

import pytest

from harness import CTRACE, ROOT, TIMEOUT_S, ctrace, must, run, wait_until

pytestmark = pytest.mark.unsanitized
MANUAL = (ROOT / "man/ctrace.1").read_text()
README = (ROOT / "README.md").read_text()
EXAMPLES = {"manual": re.findall(r"^\.Dl \$ (.*)", MANUAL, re.MULTILINE),
            "readme": re.findall(r"^    (ctrace .*?) *#", README, re.MULTILINE)}
EXAMPLES["readme"] += re.findall(r"^\|.*\? \| `(ctrace .*?)`", README, re.MULTILINE)


def test_options_are_the_parsers(options):
    items = re.findall(r"^\.It Fl .*", MANUAL, re.MULTILINE)
    documented = {f"-{name}" for name in re.findall(r"Fl (\S+)", " ".join(items))}
    offered = set(re.findall(r"(?<![\w-])--?[A-Za-z][a-z-]*", must(CTRACE, "--help")))
    assert documented == {*options, "-h", "-V", "-tt", "-ttt"}
    assert offered == documented - {"-f", "-h", "--help", "--version"}


def test_every_format_is_described():
    formats = re.search(r"(\w+(, \w+)+), not", ctrace("--format=?").stderr)[1].split(", ")
    output = MANUAL.split(".Sh OUTPUT")[1].split(".Sh")[0]
    for text in output, must(CTRACE, "--help"):
        assert set(formats) <= set(re.findall(r"\w+", text))


@pytest.mark.parametrize("page", EXAMPLES)
def test_examples_run(page, demo, start, tmp_path):
    shutil.copy(demo, tmp_path / "app")
    must("sqlite3", tmp_path / "db", "create table t(a)")
    socket = tmp_path / "socket"
    server = start("redis-server", "--port", "0", "--unixsocket", socket, "--save", "")
    wait_until(socket.exists)
    place = {"cwd": tmp_path, "env": {"PATH": f"{Path(CTRACE).parent}:{os.environ['PATH']}"}}

    assert EXAMPLES[page]
    for example in EXAMPLES[page]:
        line = re.sub(r"PID|\$pid", str(server.pid), example)
        if "--runtime" in line:
            # The runtimes are only there for tests/heavy, so the parser alone judges this.
            must(CTRACE, *shlex.split(line.split(" -- ")[0])[1:], "--help")
        elif "--stacks" in line:
            assert "redis-server" in must(*shlex.split(line), **place)
        elif line != example:
            tracer = start(*shlex.split(line), **place)
            assert tracer.stderr.readline().startswith("ctrace: attached"), example
            must("redis-cli", "-s", socket, "set", "key", "value")
            tracer.send_signal(signal.SIGINT)
            text = tracer.communicate(timeout=TIMEOUT_S)[1]
            assert tracer.returncode == 0 and "functions traced" in text, example
        else:
            result = run("bash", "-o", "pipefail", "-c", line, **place)
            assert result.returncode == 0 and "ctrace:" not in result.stderr, (example, result)


def test_the_example_view_works(demo, tmp_path):
    internals = (ROOT / "man/ctrace-internals.7").read_text()
    code = re.search(r"^#include.*?(?=^\.Ed)", internals, re.MULTILINE | re.DOTALL)[0]
    row = re.search(r"^\.Li (\{ .*\})", internals, re.MULTILINE)[1]
    table = (ROOT / "tracer/view/views.c").read_text().replace("{ 0 },", f"{row}, {{ 0 }},")
    (tmp_path / "views.c").write_text((code + table).replace("\\e", "\\").replace("\\&", ""))

    build = os.path.relpath(Path(CTRACE).parent, ROOT)
    objects = f"$(filter-out %/views.o,$(PROGRAM_OBJECTS)) {tmp_path}/views.c"
    rule = f"example: ; $(CC) -Wall -Werror $(SOURCE_FLAGS) {objects} $(LIBS) -o {tmp_path}/ctrace"
    must("make", f"BUILD={build}", "--eval", rule, "example", cwd=ROOT,
         env={"PATH": os.environ["PATH"]})
    text = must(tmp_path / "ctrace", "--format=depth", "-o", "-", demo)
    assert text.startswith("4 levels\n# ")
