"""--syscalls, held against strace."""
import collections
import re
import shutil
import socket
import threading

import pytest

from cases import assert_as_said, build_case, selection
from harness import CTRACE, FIXTURES, ROOT, TIMEOUT_S, Trace, ctrace, must, run, wait_until
from test_meant_values import made
from test_cases import CASES

ONLY_CALLS = ["-e", "syscall:*"]
# strace's summary has only calls that return, and it sees the exec that starts the program.
UNCOUNTED = {"execve", "exit", "exit_group", "rt_sigreturn"}
# These depend on how threads happen to meet.
RACY = {"futex", "mmap", "munmap", "mprotect", "madvise", "brk", "nanosleep", "sched_yield",
        "tgkill", "getpid", "clone", "gettid", "sigaltstack", "rt_sigprocmask", "epoll_pwait"}


def counts_of(trace):
    return collections.Counter({name.removeprefix("syscall:"): count
                                for name, count in trace.calls.items() if "syscall:" in name})


def counts_by_strace(command, folder):
    must("strace", "-f", "-c", "-U", "calls,name", "-o", folder / "strace", *command)
    rows = re.findall(r"^ *(\d+) (\w+)$", (folder / "strace").read_text(), re.M)
    return collections.Counter({name: int(count) for count, name in rows if name != "total"})


def assert_counts_are_straces(command, traced, folder, ignored=frozenset()):
    trace = traced(command, "-c", "--probe=jump", *ONLY_CALLS)
    ours, theirs = ({name: count for name, count in counts.items()
                     if name not in UNCOUNTED | ignored}
                    for counts in (counts_of(trace), counts_by_strace(command, folder)))
    assert len(ours) >= 3 and ours == theirs
    assert trace.stats["lost"] == trace.stats["trap_hits"] == 0


@pytest.mark.parametrize("words", [["find", ROOT / "fixtures", "-size", "+1"],
                                   ["tar", "-cf", "/dev/zero", "-C", ROOT, "fixtures"]],
                         ids=["find", "tar"])
def test_counts_of_a_real_program(words, traced, tmp_path):
    assert_counts_are_straces(words, traced, tmp_path)


def test_counts_of_git(traced, tmp_path):
    tree = shutil.copytree(ROOT / "fixtures/demo", tmp_path / "tree")
    must("git", "init", tree)
    status = ["git", "--no-optional-locks", "-C", tree, "status"]
    assert_counts_are_straces(status, traced, tmp_path)


def test_counts_of_go(traced, tmp_path):
    must("go", "build", "-o", tmp_path / "calls", ROOT / "fixtures/programs/calls.go")
    assert_counts_are_straces([tmp_path / "calls"], traced, tmp_path, RACY)


@pytest.mark.parametrize("compiler", ["gcc", "musl-gcc"])
def test_counts_of_a_static_program(compiler, build, traced, tmp_path):
    program = build("programs/waiting.c", "-static", "-s", compiler=compiler)
    assert_counts_are_straces([program, "split"], traced, tmp_path, {"clock_gettime"})


def between_marks(lines):
    """Without what differs from run to run, or where ctrace is briefer than strace."""
    calls = []
    for line in "\n".join(lines).split("getppid()")[1].rsplit("\n", 1)[0].splitlines()[1:]:
        line = re.sub(r"^.*?syscall:|<[^<>]*>(\(deleted\))?$| \([^()]*\)$|, \.\.\.(?=})", "", line)
        line = re.sub(r"(?:htons|inet_addr)\((.*?)\)", r"\1", re.sub("<socket.*?>", "<s>", line))
        line = re.sub(r"AT_FDCWD<[^>]*>", "AT_FDCWD", re.sub(r"\) +=", ") =", line))
        calls.append(re.sub(r"0x[0-9a-f]{9,}|(?<=:\[)\d+", "N", line))
    return calls


@pytest.fixture
def spelled(build, tmp_path):
    def spelled(*tracer):
        must(*tracer, build("programs/syscalls.c", "-w"), cwd=tmp_path)
        return between_marks((tmp_path / "log").read_text().splitlines())
    return spelled


@pytest.mark.parametrize("way", ["auto", "jump", "trap", "recorded", "filtered"])
def test_arguments_read_as_straces(way, spelled, build, tmp_path):
    theirs = spelled("strace", "-y", "-o", "log")
    if way == "recorded":
        script = '"$0" record -e "syscall:*" "$1" && "$0" report --format=tree -o log'
        ours = spelled("sh", "-c", script, CTRACE)
    elif way == "filtered":
        ours = spelled(CTRACE, *ONLY_CALLS, "-o", "log", build("programs/filtered.c"),
                       "process_vm_readv", "kill")
    else:
        ours = spelled(CTRACE, f"--probe={way}", *ONLY_CALLS, "-o", "log")
    assert ours == theirs and len({line.split("(")[0] for line in ours}) >= 50


def test_json_has_arguments_outputs_and_errno(traced, tmp_path):
    (tmp_path / "file").write_text("text\n")
    trace = traced(["cat", "file", "missing"], "-e", "syscall:openat", "-e", "syscall:read",
                   cwd=tmp_path)
    trace.assert_whole()
    ends = [(trace.opened[end["id"]], end) for end in trace.of("leave")]
    assert {start["module"] for start, _ in ends} == {"kernel"}
    assert [(end["result"], end.get("errno")) for start, end in ends
            if start["args"].get("pathname") == "missing"] == [(-1, "ENOENT")]
    assert [end["outputs"]["buf"] for start, end in ends
            if start["args"].get("fd") == f"3<{tmp_path}/file>"] == ["text\n", ""]


def test_calls_nest_under_functions_and_can_be_the_focus(build, traced):
    program = [build("programs/waiting.c"), "split"]
    trace = traced(program, "--syscalls")
    assert trace.paths["main;work_and_sleep;usleep;syscall:clock_nanosleep"] == 1
    assert traced(program, "-F", "syscall:*sleep").paths == {"syscall:clock_nanosleep": 1}


def test_stack_is_taken_at_the_call(build, traced):
    trace = traced([build("programs/waiting.c"), "split"], "-k", "-e", "syscall:clock_nanosleep")
    assert "work_and_sleep" in [frame["function"] for frame in trace.of("enter")[0]["stack"]]


def test_go_threads_end_unharmed(traced, tmp_path):
    program = made("go build", FIXTURES / "programs/threads_end.go", tmp_path)
    assert traced([program], "-c", "-e", "syscall:*").calls["syscall:clone"] > 700


@pytest.mark.unsanitized
@pytest.mark.parametrize("case", CASES)
def test_case_holds_with_system_calls_and_waits(case, traced, tmp_path):
    trace = traced(["./prog"], "--syscalls", "--waits", *selection(CASES[case]),
                   cwd=build_case(CASES[case], tmp_path))
    assert_as_said(CASES[case], trace)
    assert counts_of(trace)


def test_attach_finds_a_call_in_progress(build, start, attach):
    server = start(build("programs/waiting.c"), "hang")
    assert server.stdout.readline() == "ready\n"
    wait_until(lambda: "read" in must(CTRACE, "--stacks", "-p", server.pid).split("\n")[0])
    tracer = attach(server.pid, "--syscalls", "--probe=jump")
    for line in "one\n", "two\n":
        print(line, end="", file=server.stdin, flush=True)
        assert server.stdout.readline() == line
    trace = tracer.detach()
    trace.assert_whole()
    reads = [end for end in trace.of("leave") if end.get("outputs")]
    assert [end["outputs"]["buf"] for end in reads] == ["one\n", "two\n"]
    assert trace.opened[reads[0]["id"]]["type"] == "open"
    assert trace.opened[reads[1]["id"]]["args"]["fd"].startswith("0<pipe:[")
    assert set(counts_of(trace)) == {"read", "write"}
    assert server.communicate("three\n", TIMEOUT_S)[0] == "three\n"


def test_nginx_shows_the_request_and_the_wait_for_its_upstream(start, attach, tmp_path):
    (tmp_path / "conf").write_text(f"""
        daemon off; master_process off; pid {tmp_path}/pid; error_log stderr; events {{}}
        http {{ access_log off;
            {"".join(f"{kind}_temp_path {tmp_path};" for kind in
                     ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))}
            server {{ listen unix:{tmp_path}/front;
                      location / {{ proxy_pass http://unix:{tmp_path}/back; }} }} }}""")
    with socket.socket(socket.AF_UNIX) as back, socket.socket(socket.AF_UNIX) as client:
        back.bind(f"{tmp_path}/back")
        back.listen()
        nginx = start("/usr/sbin/nginx", "-e", "stderr", "-c", tmp_path / "conf")
        wait_until((tmp_path / "pid").exists)
        tracer = attach(nginx.pid, *ONLY_CALLS, "--waits")
        client.connect(f"{tmp_path}/front")
        client.sendall(b"GET /slow HTTP/1.0\r\n\r\n")
        with back.accept()[0] as upstream:
            upstream.recv(4096)
            threading.Event().wait(0.3)
            upstream.sendall(b"HTTP/1.0 200 OK\r\n\r\n")
        assert b"200 OK" in client.recv(4096)
    trace = tracer.detach()
    ends = trace.of("leave")
    assert any("GET /slow" in str(end.get("outputs")) for end in ends)
    connect = next(call for call in trace.of("enter") if call["function"] == "syscall:connect")
    assert connect["args"]["addr"]["sun_path"] == f"{tmp_path}/back"
    assert any(end["id"] > connect["id"] and end["blocked_ns"] > 1e8 and end["how"] == "return"
               for end in ends if "epoll" in end["function"])


@pytest.mark.parametrize("flag", ["--syscalls", "-esyscall:read"])
def test_sampling_refuses_them(flag):
    result = ctrace("--sample", flag, "true")
    assert result.returncode == 125 and "only counts calls" in result.stderr


def test_list_names_them():
    trace = Trace(must(CTRACE, "list", "--json", "-e", "syscall:open*", "true"))
    assert "syscall:openat" in [row["function"] for row in trace.of("function")]
    assert "syscall:openat" in run(CTRACE, "-e", "syscall:opnat", "true").stderr
