"""Wherever and however DWARF is kept, it is found; and its absence is said once."""
import http.server
import os
import re
import shutil
import threading

import pytest

from harness import FIXTURES, ctrace, must

SOURCE = "programs/callers.c"


def assert_described(traced, program, **options):
    trace = traced([program], "--args", "-k", "--lines", "-e", "leaf", **options)
    call = trace.of("enter")[0]
    assert call["args"] == {"number": 1}
    assert [(frame["function"], os.path.basename(frame["file"])) for frame in call["stack"][:3]] \
        == [(name, "callers.c") for name in ("inner", "outer", "recurse")]
    assert not trace.omits("DWARF")


@pytest.fixture
def program(build, tmp_path):
    return shutil.copy(build(SOURCE, "-g", "-Wl,--build-id"), tmp_path / "app")


def split_off(program, debug_file):
    must("objcopy", "--only-keep-debug", "--compress-debug-sections", program, debug_file)
    must("objcopy", "--strip-debug", program)


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-gz"), ("gcc", "-gz=zlib-gnu"), ("gcc", "-gdwarf-3"), ("gcc", "-gdwarf64"),
    ("gcc", "-gsplit-dwarf"), ("gcc", "-gsplit-dwarf -gdwarf-4"), ("clang", "-gsplit-dwarf"),
    ("gcc", "-fdebug-types-section"), ("clang", "-ffunction-sections -Wl,--gc-sections"),
])
def test_forms_of_dwarf(traced, tmp_path, compiler, flags):
    must(compiler, "-O2", "-g", *flags.split(), "-pthread", FIXTURES / SOURCE, cwd=tmp_path)
    assert_described(traced, tmp_path / "a.out")


@pytest.mark.parametrize("folder", [".", ".debug"])
def test_by_debug_link(traced, program, tmp_path, folder):
    debug_file = tmp_path / folder / "other-name.dbg"
    debug_file.parent.mkdir(exist_ok=True)
    split_off(program, debug_file)
    must("objcopy", f"--add-gnu-debuglink={debug_file}", program)
    assert_described(traced, program)


def test_the_debug_file_of_another_build_is_not_used(build, traced, program, tmp_path):
    split_off(program, tmp_path / "app.debug")
    must("objcopy", f"--add-gnu-debuglink={tmp_path}/app.debug", program)
    must("objcopy", "--only-keep-debug", build(SOURCE, "-g", "-O0"), tmp_path / "app.debug")
    trace = traced([program], "--args", "-e", "leaf")
    assert "args" not in trace.of("enter")[0] and trace.omits("no DWARF")


def test_shared_by_dwz(traced, program, tmp_path):
    must("dwz", "-m", tmp_path / "common", program, shutil.copy(program, tmp_path / "twin"))
    assert "gnu_debugaltlink" in must("readelf", "-SW", program)
    assert_described(traced, program)
    assert "inner is inlined" in ctrace("-e", "inner", program).stderr


def test_without_its_shared_part_dwz_gives_no_wrong_values(traced, program, tmp_path):
    must("dwz", "-m", tmp_path / "common", program, shutil.copy(program, tmp_path / "twin"))
    (tmp_path / "common").unlink()
    call = traced([program], "--args", "-e", "leaf").of("enter")[0]
    assert list(call.get("args", {0: 1}).values()) in ([1], ["<unavailable>"])


@pytest.fixture
def debuginfod(program, tmp_path):
    """Serves the program's debug file. Yields the environment to find it by, and the requests."""
    build_id = re.search(r"Build ID: (\w+)", must("readelf", "-n", program))[1]
    served = tmp_path / "served/buildid" / build_id / "debuginfo"
    served.parent.mkdir(parents=True)
    split_off(program, served)
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=tmp_path / "served")

        def log_message(self, *_):
            requests.append(self.path)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield {"PATH": os.environ["PATH"], "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"),
               "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}"}, requests
        server.shutdown()


def test_from_debuginfod_only_when_it_is_needed(traced, program, debuginfod):
    environment, requests = debuginfod
    assert traced([program], "-e", "leaf", env=environment).calls["leaf"] == 7
    assert not requests
    assert_described(traced, program, env=environment)
    assert requests


def test_libc_by_build_id(build, traced):
    trace = traced([build("programs/slow_calls.c", "-fno-builtin"), "1"], "--args")
    calls = {call["function"]: list(call.get("args", {}).values()) for call in trace.of("enter")}
    if trace.omits("libc.so.6"):
        pytest.skip("libc6-dbg is not installed")
    # One is written in C, and the other is an IFUNC for assembly.
    assert calls["strcmp"] == ["1", "crash"]
    assert calls.get("atol", calls.get("strtol"))[0] == "1"


@pytest.mark.parametrize("flags", ["-g0", "-g1"])
def test_missing_types_are_said_once(build, flags):
    text = ctrace("--args", "-e", "*@callers", build(SOURCE, flags)).stderr
    assert len(re.findall("no DWARF.*callers.*--signature", text)) == 1
    assert re.search(r" leaf\n", text)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_source_named_by_a_relative_path_is_shown_in_full(traced, tmp_path, compiler):
    must(compiler, "-g", "-o", tmp_path / "callers", "../programs/callers.c", cwd=FIXTURES / "demo")
    [call, *_] = traced([tmp_path / "callers"], "-k", "--lines", "-e", "leaf").of("enter")
    assert {os.path.normpath(place["file"]) for place in (call, call["stack"][0])} == {
        str(FIXTURES / SOURCE)}
