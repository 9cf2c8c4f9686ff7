"""--watch, used with keys in tmux."""
import os
import re
import shlex
import signal

import pytest

from harness import CTRACE, ctrace, must, proc_status, run, wait_until


class Terminal:
    def __init__(self, folder):
        self.folder = folder

    def tmux(self, *words):
        return must("tmux", "-S", "tmux", "-f", "/dev/null", *words, cwd=self.folder)

    def watch(self, *words):
        """The shell then shows ctrace's status, and whether the terminal is as it was."""
        command = shlex.join(map(str, [CTRACE, "--watch", "--interval=100ms", *words]))
        self.tmux("new-session", "-d", "-x", 120, "-y", 40, "sh", "-c",
                  f'old=$(stty -g); {command}; echo "status $?"; '
                  'until [ "$old" = "$(stty -g)" ]; do sleep 0.1; done; echo restored; read x')

    def type(self, *keys):
        self.tmux("send-keys", *keys)

    def shows(self, pattern):
        wait_until(lambda: re.search(pattern, self.tmux("capture-pane", "-p"), re.M))

    def format(self, name):
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()


@pytest.fixture
def terminal(tmp_path):
    yield Terminal(tmp_path)
    run("tmux", "-S", "tmux", "kill-server", cwd=tmp_path)


@pytest.fixture
def redis(start, tmp_path):
    """A server with a client that keeps it busy."""
    server = start("redis-server", "--port", "0", "--save", "", "--unixsocket", "socket",
                   cwd=tmp_path)
    assert any("ready to accept connections" in line.lower() for line in server.stdout)
    start("sh", "-c", "redis-benchmark -s socket -l -c 1 -P 4 -n 400 -t set,get >/dev/null",
          cwd=tmp_path)
    return server


def assert_unharmed(redis, folder):
    wait_until(lambda: proc_status(redis.pid, "TracerPid") == "0")
    assert must("redis-cli", "-s", "socket", input="SET a b\nGET a\n", cwd=folder) == "OK\nb\n"


def test_probes_are_added_and_dropped_while_redis_is_watched(terminal, redis, tmp_path):
    terminal.watch("-e", "setCommand", "-e", "call", "-p", redis.pid)
    terminal.shows(r" [1-9]\d* .* setCommand \[")
    assert "getCommand" not in terminal.tmux("capture-pane", "-p")
    terminal.type("a", "getCommand", "Enter")
    terminal.shows("added 1 function$")
    terminal.shows(r" [1-9]\d* .* getCommand \[")
    terminal.type("c", "/", "getCo", "Enter")
    terminal.shows("1 functions? called, by calls, with getCo")
    terminal.type("Enter")
    terminal.shows(r"<-  call \[|<-  \w+Command \[")
    terminal.type("d", *["BSpace"] * 30, "getCommand", "Enter")
    terminal.shows("dropped 1 function$")
    terminal.type("q")
    terminal.shows("status 0\nrestored")
    assert terminal.format("alternate_on") == "0"
    assert_unharmed(redis, tmp_path)


@pytest.mark.parametrize("ending", ["C-c", signal.SIGTERM, signal.SIGKILL, "the program's"])
def test_terminal_is_restored_however_it_ends(ending, terminal, redis, tmp_path):
    terminal.watch("-e", "setCommand", "-p", redis.pid)
    terminal.shows("setCommand")
    shell = terminal.format("pane_pid")
    if ending == "C-c":
        terminal.type(ending)
    elif ending == "the program's":
        redis.kill()
    else:
        os.kill(int(must("pgrep", "-P", shell)), ending)
    terminal.shows("restored")
    wait_until(lambda: terminal.format("alternate_on") == "0")
    if ending != "the program's":
        assert_unharmed(redis, tmp_path)


def test_watch_needs_a_terminal_and_a_process(demo, build, start):
    assert "needs -p PID" in ctrace("--watch", demo).stderr
    result = ctrace("--watch", "-p", start(build("programs/server.c")).pid)
    assert result.returncode == 125 and "terminal" in result.stderr
