"""The guide's commands run, and print what it says that they do."""
import os
import re
from pathlib import Path

from harness import CTRACE, ROOT, end, start

GUIDE = (ROOT / "man/ctrace-guide.7").read_text()
TEXT = "".join(re.findall(r"^\.Bd .*?\n(.*?)^\.Ed", GUIDE, re.M | re.S)).replace("\\e", "\\")
COMMAND = re.compile(r"^\$ (.*<<'END'\n(?:.*\n)*?END|(?:.*\\\n)*.*)\n", re.M)
# A reader sees that these are ready before typing on.
READY = {"redis-server": "redis-cli -s redis.sock ping >/dev/null 2>&1",
         "ctrace": "grep -q '^ctrace: attached' $step",
         "grep": "grep -qa events /proc/$!/cmdline && grep -q '^State:.S' /proc/$!/status"}
ANSWERS = [r" 8 +\d+  sqlite3VdbeExec", r"keysCommand\(\) \{", r"dictNext  x\d+",
           r'sleeping in openat\(AT_FDCWD, "events"', r" 400 .*syscall:fdatasync",
           r"unreachable: \d{5} bytes", r"<- Perl_reentrant_init", r"unreachable: 0 bytes",
           r"FAIL  allocations .*main;tally", r"count_for is now tally", r"status 1\n",
           r"first bad: Tidy"]


def test_commands_give_their_answers(tmp_path):
    script = ["set -e"]
    for number, command in enumerate(COMMAND.findall(TEXT)):
        script.append(f"step={tmp_path}/{number:02}.out; exec >>$step 2>&1\n{command}")
        if command.endswith("&"):
            script.append(f"until {READY[command.split()[0]]}; do kill -0 $!; sleep 0.02; done")
    (tmp_path / "work").mkdir()
    author = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER")
              for key, value in (("NAME", "guide"), ("EMAIL", "guide@localhost"))}
    env = {"PATH": f"{Path(CTRACE).parent}:{os.environ['PATH']}", "HOME": str(tmp_path), **author}
    with start("bash", "-c", "\n".join(script) + "\nwait", cwd=tmp_path / "work", env=env) as shell:
        try:
            shell.wait(timeout=240)
        finally:
            end(shell)
    output = "".join(path.read_text() for path in sorted(tmp_path.glob("*.out")))
    assert shell.returncode == 0, output
    assert re.findall(r"^ctrace: (?!attached|warning: skipped).*", output, re.M) == []
    for text in output, COMMAND.sub("", TEXT):
        assert [answer for answer in ANSWERS if not re.search(answer, text)] == [], text
