"""The trace file: old samples, damage, and outputs that fail while it is written."""
import ctypes
import os
import pty
import struct
import time

import pytest

from harness import CTRACE, FIXTURES, TIMEOUT_S, Trace, ctrace, must, proc_status, wait_until

SAMPLES = FIXTURES / "traces"
SAMPLE = (SAMPLES / "v1.data").read_bytes()
HEADER = b"\x89ctrace\n" + struct.pack("<I", 1)
CUT = "ctrace: warning: the trace file was cut short, so the later calls are missing\n"
# From here on, as ctrace(5) has it.
RETURN, SWITCH, FACT, ENTER = 0, 9, 12, 16
FUNCTION, STATS = 0, 3


def lead(size):
    return struct.pack("<II", size, size ^ 0xffffffff)


def column(data):
    zstd, size_t, checksum_flag = ctypes.CDLL("libzstd.so.1"), ctypes.c_size_t, 201
    zstd.ZSTD_createCCtx.restype = ctypes.c_void_p
    context = ctypes.c_void_p(zstd.ZSTD_createCCtx())
    frame = ctypes.create_string_buffer(2 * len(data) + 100)
    zstd.ZSTD_CCtx_setParameter(context, checksum_flag, 1)
    size = zstd.ZSTD_compress2(context, frame, size_t(len(frame)), bytes(data), size_t(len(data)))
    zstd.ZSTD_freeCCtx(context)
    return lead(size) + frame.raw[:size]


def fact(kind, **texts):
    """With at most one key, so that the GVariant needs little framing."""
    data = b""
    for key, text in texts.items():
        data = (key.encode() + b"\0").ljust(8, b"\0") + text + b"\0\0ay" + bytes([len(key) + 1])
        data += bytes([len(data)])
    return bytes([FACT, kind, len(data)]) + data


FIRST = column(fact(FUNCTION, name=b"f") + bytes([SWITCH, 0, 0])) + column(b"")
ONE_CALL = column([ENTER, RETURN]) + column([1, 100])
LAST = column(fact(STATS)) + column(b"")


@pytest.fixture
def read(tmp_path):
    def read(data, *flags):
        (tmp_path / "ctrace.data").write_bytes(data)
        return ctrace("report", *flags, cwd=tmp_path)
    return read


@pytest.mark.parametrize("view", ["tree", "paths"])
def test_version_1_reads_as_it_always_has(view, read):
    result = read(SAMPLE, f"--format={view}")
    assert (result.returncode, result.stdout) == (0, (SAMPLES / f"v1.{view}").read_text())


@pytest.mark.parametrize("view, flags", [("tree", ["--args", "-k", "--lines"]), ("heap", [])])
def test_version_1_with_values_stacks_and_a_heap_reads_as_it_always_has(view, flags):
    shown = must(CTRACE, "report", f"--format={view}", *flags, SAMPLES / "v1-details.data")
    assert shown == (SAMPLES / f"v1-details.{view}").read_text()


def test_version_2_reads_as_it_always_has():
    shown = must(CTRACE, "report", "--format=tree", "--from=64ms", "--to=64002us",
                 SAMPLES / "v2.data")
    assert shown == (SAMPLES / "v2.window").read_text()
    assert must(CTRACE, "report", SAMPLES / "v2.data") == (SAMPLES / "v2.summary").read_text()


def test_version_1_of_paths_reads_as_it_always_has():
    assert must(CTRACE, "diff", "--exact", SAMPLES / "v1.paths", SAMPLES / "v1.data") == ""


def test_unknown_facts_and_keys_are_skipped(read):
    later = column(bytes([FACT, 99, 3]) + b"any" + fact(STATS, colour=b"red")) + column(b"")
    result = read(HEADER + FIRST + ONE_CALL + later, "--json")
    assert (result.returncode, result.stderr) == (0, "")
    [row] = Trace(result.stdout).of("function")
    assert (row["function"], row["calls"], row["total_ns"]) == ("f", 1, 100)


@pytest.mark.parametrize("kept", [0, 3, 8, 12, len(ONE_CALL) // 2 + 2, len(ONE_CALL) - 1])
def test_cut_file_gives_its_whole_chunks_and_a_warning(kept, read):
    result = read(HEADER + FIRST + 3 * ONE_CALL + ONE_CALL[:kept], "--json")
    assert (result.returncode, result.stderr) == (0, CUT)
    trace = Trace(result.stdout)
    assert trace.calls == {"f": 3} and trace.stats["partial"] and trace.omits("cut short")


def test_cut_recording_closes_its_calls_and_marks_its_paths(demo, read):
    data = ctrace("record", "-o", "-", demo, 50000, text=False).stdout
    data = data[:len(data) // 2]
    trace = Trace(read(data, "--json", "--format=tree", "-D1").stdout)
    trace.assert_whole()
    assert trace.calls["worker"] and "detach" in {call["how"] for call in trace.of("leave")}
    result = read(data, "--format=paths")
    assert result.stdout.endswith("\n# end lost=0 partial=1\n") and result.stderr == CUT


def test_flipped_bit_never_changes_what_is_read(read):
    whole = HEADER + FIRST + ONE_CALL + LAST
    expected, refusals = read(whole).stdout, 0
    for at in range(len(HEADER + FIRST), len(whole) - len(LAST)):
        result = read(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1:])
        is_refused = result.returncode == 125 and "it is corrupt" in result.stderr
        # A zstd frame has a few bits that mean nothing.
        assert is_refused or (result.returncode, result.stdout) == (0, expected), at
        refusals += is_refused
    assert refusals > len(ONE_CALL) - 4


BAD_FILES = {
    "it is empty": b"",
    "not a trace file": b"\x7fELF" + bytes(100),
    "cut short in its header": HEADER[:9],
    "version 3, which needs a newer ctrace": HEADER[:8] + struct.pack("<I", 3) + SAMPLE[12:],
    "length is damaged": HEADER + struct.pack("<II", 100, 100),
    "passes the limit of 64 MiB": HEADER + lead(0xfffffff0),
    "passes 64 MiB": HEADER + lead(13) + b"\x28\xb5\x2f\xfd\xe4" + struct.pack("<Q", 1 << 40),
    "makes no sense": HEADER + FIRST + column([ENTER + 1]) + column([1]),
    "something follows its end": SAMPLE + SAMPLE,
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_bad_file_is_refused_with_its_cause(cause, read):
    result = read(BAD_FILES[cause])
    assert result.returncode == 125
    assert result.stderr.startswith("ctrace: ctrace.data: ") and cause in result.stderr


def ask(server, count):
    print(count, file=server.stdin, flush=True)
    assert int(server.stdout.readline()) == count * (3 * count - 1) // 2


def test_full_disk_detaches_from_a_started_program(build, start):
    tracer = start(CTRACE, "record", "-o", "/dev/full", "sh", "-c", 'echo $$; exec "$0"',
                   build("programs/server.c"))
    pid = int(tracer.stdout.readline())
    wait_until(lambda: ask(tracer, 100000) or proc_status(pid, "TracerPid") == "0")
    ask(tracer, 10)
    assert "No space left" in tracer.communicate(timeout=TIMEOUT_S)[1]
    assert tracer.returncode == 125


@pytest.mark.parametrize("output, cause", [("/dev/full", "No space left"), ("-", "too slowly")])
def test_failed_or_stalled_output_ends_an_attach(output, cause, build, start):
    server = start(build("programs/server.c"))
    ask(server, 1)
    tracer = start(CTRACE, "record", "-o", output, "-p", server.pid)
    assert tracer.stderr.readline().startswith("ctrace: attached")
    wait_until(lambda: ask(server, 1_000_000) or tracer.poll() is not None)
    assert tracer.returncode == 125 and cause in tracer.stderr.read()
    assert proc_status(server.pid, "TracerPid") == "0"
    ask(server, 10)


def test_record_will_not_write_to_a_terminal(demo):
    screen, terminal = pty.openpty()
    with open(screen, "rb"), open(terminal, "wb"):
        result = ctrace("record", "-o", "-", demo, stdout=terminal)
    assert result.returncode == 125 and "terminal" in result.stderr


def test_slow_report_shows_progress_on_a_terminal_and_erases_it(start):
    screen, terminal = pty.openpty()
    with open(screen, "rb"), open(terminal, "wb"):
        reader = start(CTRACE, "report", "--json", "-", stderr=terminal, text=False)
        # More than a pipe holds, so the report has begun before the pause does.
        reader.stdin.write(HEADER + FIRST + 3000 * ONE_CALL)
        reader.stdin.flush()
        time.sleep(0.6)
        assert Trace(reader.communicate(LAST, TIMEOUT_S)[0].decode()).calls == {"f": 3000}
        os.write(terminal, b"end")
        shown = b""
        while not shown.endswith(b"end"):
            shown += os.read(screen, 4096)
    assert b"million calls read" in shown and shown.endswith(b"\r\x1b[Kend")
