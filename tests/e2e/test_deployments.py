"""Other users, namespaces, replaced files, and programs that cannot be traced."""
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import CTRACE, Trace, ctrace, must, run

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can change user or namespace")


def ask(server):
    server.stdin.write("10\n")
    server.stdin.flush()
    assert server.stdout.readline() == "145\n"


@pytest.fixture
def public(build):
    """A folder that any user can read, with ctrace and the server in it."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        shutil.copy(CTRACE, name)
        shutil.copy(build("programs/server.c"), name)
        yield Path(name)


@as_root
def test_unprivileged_user_starts_a_program(public):
    result = run(*NOBODY, public / "ctrace", "-c", "--json", "sh", "-c", "echo 10 | ./server",
                 cwd=public)
    assert (result.returncode, result.stdout) == (0, "145\n")
    assert Trace(result.stderr).calls["work"] == 10


@as_root
def test_root_attaches_to_another_user_s_program(public, start, attach):
    server = start(*NOBODY, public / "server")
    ask(server)
    tracer = attach(server.pid, "-c")
    ask(server)
    trace = tracer.detach()
    assert (trace.calls["work"], trace.stats["trap_hits"]) == (10, 0)


@as_root
def test_another_user_s_program_is_refused_with_the_remedy(public, start):
    server = start(public / "server")
    result = run(*NOBODY, public / "ctrace", "-p", server.pid)
    assert result.returncode == 125
    assert "belongs to another user" in result.stderr and "as root" in result.stderr


@as_root
def test_setuid_program_keeps_its_privilege(public):
    program = Path(shutil.copy(shutil.which("id"), public))
    program.chmod(0o4755)
    named = run(*NOBODY, public / "ctrace", program, "-u")
    assert (named.returncode, named.stdout) == (125, "")
    assert "setuid" in named.stderr and "as root" in named.stderr

    by_shell = run(*NOBODY, public / "ctrace", "-c", "--json", "sh", "-c", f"{program} -u; true")
    assert by_shell.stdout == must(*NOBODY, program, "-u")
    assert Trace(by_shell.stderr).omits("setuid")


@as_root
@pytest.mark.parametrize("form", ["fexecve", "execveat", "/proc/self/fd", "/dev/fd", "script"])
@pytest.mark.parametrize("flags", [[], ["--program=absent"]], ids=str)
def test_setuid_program_keeps_its_privilege_by_any_way_in(public, build, form, flags):
    program = Path(shutil.copy(shutil.which("cat" if form == "script" else "id"), public))
    program.chmod(0o4755)
    command = [shutil.copy(build("programs/exec_forms.c"), public), form, program]
    if form == "script":
        (public / "script").write_text(f"#!{program} {public}/secret\n")
        (public / "script").chmod(0o755)
        (public / "secret").write_text("0\n")
        (public / "secret").chmod(0o600)
        command = ["env", public / "script"]
    result = run(*NOBODY, public / "ctrace", "-c", "--json", *flags, *command)
    assert result.stdout.startswith("0\n") and result.stdout == must(*NOBODY, *command)
    assert Trace(result.stderr).omits("setuid")


@as_root
def test_program_in_other_mount_and_pid_namespaces(public, start, attach):
    hidden = public / "hidden"
    hidden.mkdir()
    outer = start("unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c",
                  "mount -t tmpfs none hidden && cp server hidden && exec hidden/server",
                  cwd=public)
    ask(outer)
    assert not list(hidden.iterdir())
    tracer = attach(int(must("pgrep", "-P", outer.pid)))
    ask(outer)
    assert tracer.detach().paths["main;serve;work"] == 10
    ask(outer)


@pytest.mark.parametrize("is_replaced", [False, True])
def test_program_whose_file_has_gone(public, start, attach, is_replaced):
    server = start(public / "server")
    ask(server)
    (public / "server").unlink()
    if is_replaced:
        shutil.copy(shutil.which("cat"), public / "server")
    tracer = attach(server.pid)
    ask(server)
    assert tracer.detach().paths["main;serve;work"] == 10
    ask(server)


def test_32_bit_program_is_refused_or_left_alone(build, traced):
    program = build("programs/crowd.c", "-m32")
    named = ctrace(program, "forks", 1)
    assert named.returncode == 125 and "32-bit" in named.stderr
    assert traced(["sh", "-c", f"{program} forks 2; echo $?"], "-c").omits("32-bit")


@pytest.mark.parametrize("sanitizer", ["address", "undefined"])
@pytest.mark.parametrize("kind", ["forks", "threads"])
def test_sanitizer_build_keeps_its_status(build, traced, sanitizer, kind):
    """The threads leak their list, which LeakSanitizer turns into a status."""
    trace = traced([build("programs/crowd.c", f"-fsanitize={sanitizer}"), kind, 3], "-c")
    assert trace.calls["step"] == 3
