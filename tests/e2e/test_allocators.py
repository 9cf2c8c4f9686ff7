"""--heap knows each library's entry points, and a limit passes only if it saw them all."""
import pytest

import test_heap
from harness import CTRACE, TIMEOUT_S, Trace, ctrace, must

profile, under = test_heap.profile, test_heap.under

LIBRARIES = {"mimalloc": "libmimalloc.so.2", "tcmalloc": "libtcmalloc_minimal.so.4",
             "jemalloc": "libjemalloc.so.2", "glibc": "libc.so.6"}
WAYS = [("launch", "auto"), ("launch", "trap"), ("attach", "jump"), ("record", "auto")]


@pytest.fixture
def vendor(build):
    return lambda name: [build("programs/heap_vendors.c", "-Wl,--no-as-needed",
                               f"-l:{LIBRARIES[name]}"), name]


@pytest.mark.parametrize("name, source, probe", [
    *(("mimalloc", *way) for way in WAYS), *((name, *WAYS[0]) for name in list(LIBRARIES)[1:])])
def test_every_entry_point_is_counted(name, source, probe, vendor, profile):
    rows = map(str.split, must(*vendor(name), input="").splitlines()[1:])
    expected = {function: int(size) for function, size in rows}
    trace = profile(vendor(name), f"--probe={probe}", source=source)
    assert expected and trace.stats["lost"] == 0
    assert {name: row[-1] for name, row in under(trace, *expected).items()} == expected
    assert not trace.omits("mi_heap_destroy")


def test_a_destroyed_heap_is_admitted(vendor, profile):
    assert profile([*vendor("mimalloc"), "destroy"]).omits("mi_heap_destroy")


@pytest.fixture
def wrapped(build):
    def part(*flags):
        return build("programs/heap_wrapper.c", "-fno-builtin", *flags)

    def library(*flags):
        return part("-shared", "-fPIC", *flags)

    def wrapped(layout):
        if layout in ("direct", "nested"):
            return part("-DMAIN", "-DPOOL", "-DWRAPPER", f"-D{layout.upper()}")
        if layout == "own PLT":
            return part("-DMAIN", library("-DPOOL", "-DWRAPPER"))
        libraries = [library("-DPOOL"), library("-DWRAPPER")]
        return part("-DMAIN", "-Wl,--no-as-needed", *libraries[::1 if "first" in layout else -1])
    return wrapped


@pytest.mark.parametrize("source, probe", WAYS)
@pytest.mark.parametrize("layout", ["direct", "nested", "own PLT", "pool first", "pool last"])
def test_allocator_that_leaves_the_work_to_another(layout, source, probe, wrapped, profile):
    trace = profile([wrapped(layout)], f"--probe={probe}", source=source)
    assert (under(trace, "leak"), trace.stats["lost"]) == ({"leak": (6, 530, 530, 530)}, 0)


@pytest.mark.parametrize("limit", ["--max-leak=1M", "--max-peak=1M"])
@pytest.mark.parametrize("flags, cause", [
    (["-DCLONED"], "miss 1 call of an allocator"), (["-DUNDECODABLE"], "the calls of mallocx"),
    (["-static", "-s"], "no allocator was found")])
def test_limit_does_not_pass_what_was_not_seen(limit, flags, cause, build, tmp_path):
    program = build("programs/heap_gaps.c", "-fno-builtin", *flags)
    must(CTRACE, "record", "--heap", program, cwd=tmp_path)
    for command in [limit, "-o", "out", program], ["report", limit, "-o", "out"]:
        result = ctrace(*command, cwd=tmp_path)
        assert result.returncode == 125
        assert "cannot tell" in result.stderr and cause in result.stderr
    assert ctrace("--heap", program).returncode == 0
    assert ctrace(limit, program, "fail", "twice").returncode == 2


def test_limit_does_not_pass_an_untraced_program(build):
    foreign = build("programs/heap_gaps.c", "-m32")
    result = ctrace("--max-leak=1M", "-o", "/dev/null", "sh", "-c", f"{foreign}; true")
    assert result.returncode == 125 and "32-bit" in result.stderr


def test_limit_does_not_pass_a_recording_that_was_cut(build, tmp_path):
    data = tmp_path / "data"
    must(CTRACE, "record", "--heap", "-o", data, build("programs/heap_threads.c", "-w"), 20000,
         input="")
    must(CTRACE, "report", "--max-leak=1G", data)
    data.write_bytes(data.read_bytes()[:data.stat().st_size // 2])
    result = ctrace("report", "--max-leak=1G", "--json", data)
    assert result.returncode == 125 and "cut short" in result.stderr
    assert Trace(result.stdout).of("heap")


def test_limit_passes_an_attach(wrapped, start, attach):
    target = start(wrapped("direct"))
    assert target.stdout.readline() == "ready\n"
    assert attach(target.pid, "--max-leak=0").detach().omits("attached time only")
    tracer = attach(target.pid, "--max-leak=530")
    target.stdin.close()
    assert tracer.wait(TIMEOUT_S) == 0
