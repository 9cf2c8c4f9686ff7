"""Exit statuses, error messages, help, and what the program inherits."""
import re
import shutil
import signal
from pathlib import Path

import pytest

from harness import CTRACE, ctrace, must, proc_status

SILENT = ["-o", "/dev/null"]
TOUCH = ["touch", "touched"]
DEAD_PID = Path("/proc/sys/kernel/pid_max").read_text().strip()  # Ids stay below it.


def assert_fails(result, status, *causes):
    assert (result.returncode, result.stdout) == (status, "")
    [line] = result.stderr.splitlines()
    assert line.startswith("ctrace: ")
    for cause in causes:
        assert cause in line


@pytest.mark.parametrize("status", [0, 1, 42, 125, 127, 255])
def test_status_is_the_programs(status):
    result = ctrace(*SILENT, "sh", "-c", f"exit {status}")
    assert (result.returncode, result.stderr) == (status, "")


@pytest.mark.parametrize("name", ["INT", "TRAP", "ABRT", "KILL", "PIPE", "TERM"])
def test_fatal_signal_is_raised_again(name):
    result = ctrace(*SILENT, "sh", "-c", f"kill -{name} $$")
    assert (result.returncode, result.stderr) == (-signal.Signals[f"SIG{name}"], "")


@pytest.mark.parametrize("arguments, status, causes", [
    ([], 125, ["no command"]),
    (["--bogus", *TOUCH], 125, ["'--bogus'"]),
    (["-Z", *TOUCH], 125, ["'-Z'"]),
    (["--json", "-Zq", *TOUCH], 125, ["'-Z'"]),
    (["--json=yes", *TOUCH], 125, ["--json", "takes no value"]),
    (["--json", "--format=paths", *TOUCH], 125, ["--json", "--format=paths"]),
    (["--exact", *TOUCH], 125, ["--exact", "does not apply"]),
    (["-e"], 125, ["-e", "needs a value"]),
    (["--sort"], 125, ["--sort", "needs a value"]),
    (["-e", "", *TOUCH], 125, ["no function"]),
    (["-F", "job@", *TOUCH], 125, ["'job@'", "no module"]),
    (["-D", "0", *TOUCH], 125, ["-D", "'0'"]),
    (["-D", "2x", *TOUCH], 125, ["-D", "'2x'"]),
    (["--format=pie", *TOUCH], 125, ["--format", "'pie'", "summary"]),
    (["--sort=size", *TOUCH], 125, ["--sort", "'size'", "calls"]),
    (["--probe=two\nlines", *TOUCH], 125, ["--probe", r"'two\nlines'", "jump"]),
    (["--color=red", *TOUCH], 125, ["--color", "'red'", "never"]),
    *((["--duration", time, *TOUCH], 125, ["--duration", f"'{time}'"])
      for time in ("5x", "-1", "nan", "1e99")),
    (["-p", ""], 125, ["-p", "no process id"]),
    (["-p", "redis"], 125, ["-p", "'redis'"]),
    (["-p", DEAD_PID], 125, [DEAD_PID, "no such process"]),
    (["-p", DEAD_PID, *TOUCH], 125, ["not both"]),
    (["no-such-command"], 127, ["no-such-command", "not found"]),
    (["./missing"], 127, ["./missing"]),
    (["./kept"], 126, ["./kept", "Permission denied"]),
    (["/"], 126, ["Is a directory"]),
    (["list"], 125, ["no program"]),
    (["list", *TOUCH], 125, ["one program", "'touched'"]),
    (["list", "./kept"], 125, ["write over", "./kept"]),
    (["list", "/dev/null"], 125, ["/dev/null", "not an ELF"]),
    (["list", "no-such-command"], 127, ["no-such-command", "not found"]),
    (["list", "-p", DEAD_PID], 125, [DEAD_PID, "no such process"]),
    (["record"], 125, ["no command"]),
    (["record", "--json", *TOUCH], 125, ["--json", "does not apply to record"]),
    (["record", "./missing"], 127, ["./missing"]),
    (["record", "-p", DEAD_PID], 125, [DEAD_PID, "no such process"]),
    (["report"], 125, ["ctrace.data", "No such file"]),
    (["report", "kept"], 125, ["write over", "kept"]),
    (["report", "/"], 125, ["Is a directory"]),
    (["report", "one", "two"], 125, ["one file", "'two'"]),
    (["report", "--duration=1s"], 125, ["--duration", "does not apply to report"]),
    (["diff", "one"], 2, ["two files"]),
    (["diff", "one", "two"], 2, ["one", "No such file"]),
    (["diff", "/", "/"], 2, ["/: cannot read it: Is a directory"]),
    (["diff", "-", "-"], 2, ["only one side"]),
    (["diff", "--by=module", "one", "two"], 2, ["--by", "'module'", "function"]),
    (["diff", "--max-calls=-1", "one", "two"], 2, ["--max-calls", "'-1'"]),
    (["diff", "--time-floor=1ms", "one", "two"], 2, ["--time-floor", "--max-time"]),
], ids=repr)
def test_failure_is_one_line_and_changes_nothing(arguments, status, causes, tmp_path):
    kept = tmp_path / "kept"
    kept.write_text("an earlier trace")
    options_at = 1 if arguments[:1] in (["list"], ["record"], ["report"], ["diff"]) else 0
    result = ctrace(*arguments[:options_at], "-o", kept, *arguments[options_at:], cwd=tmp_path)
    assert_fails(result, status, *causes)
    assert list(tmp_path.iterdir()) == [kept]
    assert kept.read_text() == "an earlier trace"


@pytest.mark.parametrize("view", ["tree", "chrome"])
def test_failed_exec_keeps_the_output_file(view, tmp_path):
    script, kept = tmp_path / "script", tmp_path / "kept"
    script.write_text("#!/no/such/interpreter\n")
    script.chmod(0o755)
    kept.write_text("an earlier trace")
    assert ctrace(f"--format={view}", "-o", kept, script).returncode in (126, 127)
    assert kept.read_text() == "an earlier trace"


@pytest.mark.parametrize("command", ["record", "list", "-c", "--format=chrome", "--format=pprof"])
@pytest.mark.parametrize("target", [["-p", DEAD_PID], ["./script"]], ids=["attach", "exec"])
def test_failure_to_start_leaves_no_new_output_file(command, target, tmp_path):
    script = tmp_path / "script"
    script.write_text("#!/no/such/interpreter\n")
    script.chmod(0o755)
    assert ctrace(command, "-o", "new", *target, cwd=tmp_path).returncode in (125, 126, 127)
    assert list(tmp_path.iterdir()) == [script]


@pytest.mark.parametrize("words", [[], ["record"], ["list"]])
def test_output_may_not_be_the_program(words, demo, tmp_path):
    program = shutil.copy(demo, tmp_path)
    assert_fails(ctrace(*words, "-o", program, program), 125, "write over")
    assert (tmp_path / "app").read_bytes() == demo.read_bytes()


def test_32_bit_program_is_refused(build):
    assert_fails(ctrace(build("programs/fork_once.c", "-m32")), 125, "32-bit")


@pytest.mark.parametrize("output, cause", [("missing/out", "No such file"), (".", "a directory")])
def test_unwritable_output_keeps_the_program_from_starting(output, cause, tmp_path):
    assert_fails(ctrace("-o", output, *TOUCH, cwd=tmp_path), 125, output, cause)
    assert not list(tmp_path.iterdir())


def test_unwritable_output_leaves_a_process_alone(start, tmp_path):
    cat = start("cat")
    assert_fails(ctrace("-o", tmp_path, "-p", cat.pid), 125, str(tmp_path), "a directory")
    assert proc_status(cat.pid, "TracerPid") == "0"
    assert cat.communicate("still here\n")[0] == "still here\n"


@pytest.mark.parametrize("view", ["tree", "summary"])
def test_full_disk_is_an_error_but_the_program_finishes(view, tmp_path):
    result = ctrace(f"--format={view}", "-o", "/dev/full", *TOUCH, cwd=tmp_path)
    assert_fails(result, 125, "No space left")
    assert (tmp_path / "touched").exists()


def test_streams_are_the_programs():
    result = ctrace(*SILENT, "sh", "-c", "cat; echo complaint >&2", input="question\n")
    assert (result.stdout, result.stderr) == ("question\n", "complaint\n")


def test_options_after_the_command_are_the_programs():
    assert must(CTRACE, *SILENT, "printf", "%s,", "-c", "--help", "", "--") == "-c,--help,,--,"


@pytest.mark.parametrize("command", [
    "env",
    "cat /proc/self/cmdline /proc/self/limits /proc/self/personality",
    "grep -E '^(Sig(Blk|Ign)|Umask|NoNewPrivs|Seccomp):' /proc/self/status",
    "ls /proc/self/fd",
    "ls /proc/self/fd 7</dev/null",
    "ls /proc/self/fd <&- 2>&-",
])
def test_program_inherits_what_it_would_untraced(command, tmp_path):
    script = f"trap '' HUP CHLD; ulimit -Sn 100; exec \"$@\" {command}"
    plain = must("bash", "-c", script, "bash", "env")
    assert plain
    assert must("bash", "-c", script, "bash", CTRACE, "-o", tmp_path / "out") == plain


def test_help_fits_two_screens():
    result = ctrace("--help")
    assert (result.returncode, result.stderr, result.stdout) == (0, "", ctrace("-h").stdout)
    lines = result.stdout.splitlines()
    assert lines[0].startswith("Usage: ctrace")
    assert len(lines) <= 48 and max(map(len, lines)) <= 80


@pytest.mark.parametrize("flag", ["-V", "--version"])
def test_version(flag):
    assert re.fullmatch(r"ctrace \d+\.\d+\.\d+\n", must(CTRACE, flag))


def test_newer_options_leave_older_abbreviations_alone(demo):
    result = ctrace("--no-f", "--fo=paths", "--co=never", "--pr=auto", "--d=9m", demo)
    assert result.returncode == 0 and "# ctrace paths 1" in result.stderr
