"""Job control, under an interactive shell on a pseudo-terminal."""
import fcntl
import os
import re
import select
import termios

import pytest

from harness import CTRACE, TIMEOUT_S, wait_until

CTRL_C, CTRL_D, CTRL_Z = "\x03", "\x04", "\x1a"


class Terminal:
    def __init__(self, start):
        self.fd, inner = os.openpty()
        self.unread = ""
        self.shell = start("bash", "--norc", "--noediting", "-i",
                           stdin=inner, stdout=inner, stderr=inner,
                           env={**os.environ, "PS1": "<shell>", "HISTFILE": ""},
                           preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        os.close(inner)
        self.type("", "<shell>")

    def type(self, keys, awaited):
        """Returns what was shown before `awaited`."""
        os.write(self.fd, keys.encode())
        while awaited not in self.unread:
            assert select.select([self.fd], [], [], TIMEOUT_S)[0], self.unread
            self.unread += os.read(self.fd, 4096).decode()
        before, self.unread = self.unread.split(awaited, 1)
        return before

    def status(self):
        self.type("echo $?'<'end\n", "end\r\n")
        return int(self.type("", "<end"))


@pytest.fixture
def terminal(start):
    terminal = Terminal(start)
    yield terminal
    os.close(terminal.fd)


@pytest.mark.parametrize("probe", ["auto", "trap", "jump"])
def test_interactive_program(terminal, build, probe):
    terminal.type(f"{CTRACE} -c --probe={probe} {build('programs/prompt.c')}\n", "<ready>")
    terminal.type("one\n", "<one after 0>")
    terminal.type(CTRL_C, "<interrupted>")
    terminal.type("two\n", "<two after 1>")
    assert "Stopped" in terminal.type(CTRL_Z, "<shell>")
    terminal.type("fg\n", "<continued>")
    terminal.type("three\n", "<three after 1>")
    assert "on_signal" in terminal.type(CTRL_D, "<shell>")
    assert terminal.status() == 3


def test_ctrl_c_kills_the_program_and_the_report_follows(terminal):
    terminal.type(f"{CTRACE} -c sed s/ping/pong/\nping\n", "pong\r\n")
    assert "functions traced" in terminal.type(CTRL_C, "<shell>")
    assert terminal.status() == 130


def test_ctrl_z_on_an_attach_leaves_the_program_running(terminal, build, start):
    server = start(build("programs/server.c"))
    terminal.type(f"{CTRACE} -c -e work -p {server.pid}\n", "attached")
    assert "Stopped" in terminal.type(CTRL_Z, "<shell>")
    server.stdin.write("200000\n")
    server.stdin.flush()
    assert server.stdout.readline() == "59999900000\n"
    terminal.type("fg\n", "-e work")
    wait_until(lambda: os.tcgetpgrp(terminal.fd) != terminal.shell.pid)
    assert "200000" in terminal.type(CTRL_C, "<shell>")
    assert terminal.status() == 0


def test_a_summary_fits_the_screen(terminal):
    def summary(flags):
        return terminal.type(f"{CTRACE} -c {flags} sqlite3 :memory: 'select 1'\n", "<shell>")

    short, whole = summary(""), summary("--top=all")
    hidden = int(re.search(r"# (\d+) more rows, with [\d.]+% of self time", short)[1])
    rows = [len(re.findall(r"^ *\d+\.\d\b", text, re.MULTILINE)) for text in (short, whole)]
    assert rows == [20, 20 + hidden] and "more rows" not in whole


def test_record_says_where_the_trace_is(terminal, tmp_path):
    command = f"{CTRACE} record -o {tmp_path}/data"
    assert f"recorded in {tmp_path}/data" in terminal.type(f"{command} true\n", "<shell>")
    assert "recorded" not in terminal.type(f"{command} -q true\n", "<shell>")
