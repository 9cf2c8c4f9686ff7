"""Unreachable blocks, temporaries, mappings and a program's own allocators."""
import os
import re

import pytest

from harness import CTRACE, FIXTURES, Trace, ctrace, must
from test_meant_values import made

LOST = 13 * 40 + 77 + 24 + (1 << 20)


@pytest.fixture
def program(build):
    return build("programs/heap_leaks.c", "-w", "-fno-builtin")


def unreachable_by_function(trace):
    found = {}
    for site in trace.of("site"):
        name = site["stack"][0]["function"]
        found[name] = found.get(name, 0) + site["unreachable_bytes"]
    return {name: size for name, size in found.items() if size}


@pytest.mark.parametrize("way, lost", [
    ("return", LOST), ("exit", LOST), ("threads", LOST + 500), ("none", 0)])
def test_unreachable_bytes_are_those_that_valgrind_has_lost(program, traced, way, lost):
    report = must("valgrind", "--leak-check=summary", "--log-fd=1", program, way)
    sizes = re.findall(r"(?:definitely|indirectly) lost: ([\d,]+)", report)
    assert sum(int(size.replace(",", "")) for size in sizes) == lost
    for probe in "auto", "jump", "trap":
        [heap] = traced([program, way], "--heap", f"--probe={probe}").of("heap")
        assert heap["unreachable_bytes"] == lost < heap["leaked_bytes"] and heap["scan_ns"]


def test_child_keeps_its_blocks_through_those_of_its_parent(program, traced):
    assert traced([program, "fork"], "--heap").of("heap")[0]["unreachable_bytes"] == LOST


def test_static_program_is_scanned(build, traced):
    program = build("programs/heap_leaks.c", "-w", "-fno-builtin", "-static")
    found = unreachable_by_function(traced([program], "--heap"))
    assert (found["lose"], found["make_list"]) == (24 + (1 << 20), 13 * 40)


@pytest.mark.parametrize("command, name, text", [
    ("g++ -Wl,--no-as-needed", "empty.cc", "int main() {}"), ("rustc", "empty.rs", "fn main() {}")])
def test_empty_program_has_no_leak(command, name, text, tmp_path):
    (tmp_path / name).write_text(text)
    result = ctrace("--max-unreachable=0", made(command, tmp_path / name, tmp_path))
    assert result.returncode == 0 and "unreachable: 0 bytes" in result.stderr


def test_limit_fails_live_and_recorded(program, tmp_path):
    must(CTRACE, "record", "--heap", program, cwd=tmp_path)
    for words in [program], ["report"]:
        statuses = [ctrace(*words[:words == ["report"]], f"--max-unreachable={limit}",
                           *words[words == ["report"]:], cwd=tmp_path).returncode
                    for limit in (LOST, LOST - 1)]
        assert statuses == [0, ctrace("--max-leak=0", program).returncode] != [0, 0]
    old = ctrace("report", "--max-unreachable=0", FIXTURES / "traces/v1-details.data")
    assert old.returncode == 125 and "no scan" in old.stderr


def test_attached_leak_is_told_from_a_cache(program, start, attach):
    server = start(program, "serve")
    for is_traced in False, True:
        tracer = is_traced and attach(server.pid, "--heap")
        print(file=server.stdin, flush=True)
        assert server.stdout.readline() == "served\n"
    trace = tracer.detach()
    found = unreachable_by_function(trace)
    assert set(found) == {"lose"} and 990 * 64 <= found["lose"] <= 1000 * 64
    assert trace.of("heap")[0]["leaked_bytes"] == 200 * 4000 + 1000 * 64
    assert trace.stats["pause_ns"] >= trace.of("heap")[0]["scan_ns"]
    print(file=server.stdin, flush=True)
    assert server.stdout.readline() == "served\n"


def test_temporaries_agree_with_heaptrack(build, traced, tmp_path):
    program = build("gate/shop.cc", "-DCOPY", "-pthread", compiler="g++")
    must("heaptrack", "-o", tmp_path / "heap", program)
    report = must("heaptrack_print", *tmp_path.glob("heap.*"))
    theirs = int(re.search(r"^temporary memory allocations: (\d+)", report, re.M)[1])
    [heap] = traced([program], "--heap").of("heap")
    # It also counts what the C library's own clean-up frees, which a program's exit skips.
    assert heap["temporary"] == 2000 and theirs - heap["temporary"] in (0, 1)


def test_mappings_are_shown_apart(program, traced):
    trace = traced([program, "none"], "--heap")
    [mapping] = trace.of("mapping")
    assert mapping["stack"][0]["function"] == "keep_shapes"
    assert (mapping["bytes"], mapping["leaked_bytes"]) == (8192, os.sysconf("SC_PAGESIZE"))
    assert "mmap gave 8192 bytes" in ctrace("--heap", program, "none").stderr


def test_stacks_start_at_own_code_and_come_once(build):
    text = ctrace("--heap", "--top=all", "--names=short",
                  build("gate/shop.cc", "-O0", "-DCOPY", "-pthread", compiler="g++")).stderr
    stacks = re.findall(r"^    \S.*(?:\n    <- .*)*", text, re.M)
    assert len(set(stacks)) == len(stacks) > 4
    assert any(re.fullmatch(r"    Ledger::measure, through .*\n    <- main", each)
               for each in stacks)
    assert not any(re.search(r"^    (<- )?std::", each, re.M) for each in stacks)


@pytest.mark.parametrize("key, field", [
    ("unreachable", "unreachable_bytes"), ("leaked", "leaked_bytes"), ("peak", "peak_bytes"),
    ("temporary", "temporary")])
def test_heap_is_sorted_and_cut(program, traced, key, field):
    whole = [site[field] for site in traced([program], "--heap").of("site")]
    first = traced([program], "--heap", f"--sort={key}", "--top=3").of("site")
    assert [site[field] for site in first] == sorted(whole, reverse=True)[:3]
    assert "needs --heap" in ctrace("-c", f"--sort={key}", "true").stderr


@pytest.mark.parametrize("flags, allocator, block", [
    ([], "pool_get(arg2)", "arg2"), (["-g"], "pool_get(size)", "block"),
    (["-g"], "pool_serve(request->size)", "block"), ([], "pool_*(48)", "arg2")])
def test_own_allocator(build, tmp_path, flags, allocator, block):
    allocator = allocator.replace("*", "[gs]*")
    must(CTRACE, "record", "--allocator", allocator, "--deallocator", f"pool_put({block})",
         build("programs/heap_pool.c", *flags), cwd=tmp_path)
    [heap] = Trace(must(CTRACE, "report", "--heap", "--json", cwd=tmp_path)).of("heap")
    assert [heap[key] for key in ("allocations", "bytes", "frees", "unreachable_bytes")] == [
        100, 4800, 97, 3 * 48]


@pytest.mark.parametrize("allocator, reason", [
    ("pool_get", "takes NAME(SIZE)"), ("pool_get(1 +)", "column"), ("pool_get(result)", "entry"),
    ("pool_get(sise)", "size"), ("no_such(arg1)", "no function matches")])
def test_own_allocator_that_does_not_fit_is_named(build, allocator, reason):
    result = ctrace("--max-leak=1G", "--allocator", allocator, build("programs/heap_pool.c", "-g"))
    assert result.returncode == 125 and reason in result.stderr and "--allocator" in result.stderr


def test_a_recording_of_only_the_heap_gives_the_same_figures(demo, tmp_path):
    data = tmp_path / "data"
    must(CTRACE, "record", "--format=heap", "-o", data, "sqlite3", ":memory:", "select 1")
    live = Trace(must(CTRACE, "--heap", "--json", "-o", "-", "sqlite3", ":memory:", "select 1"))
    recorded = Trace(must(CTRACE, "report", "--heap", "--json", data))
    for key in "allocations", "bytes", "peak_bytes", "unreachable_bytes", "temporary":
        assert recorded.of("heap")[0][key] == live.of("heap")[0][key]
    calls = Trace(must(CTRACE, "report", "--json", data))
    assert not calls.calls and calls.omits("allocations and no calls")
    assert "keeps no calls" in ctrace("record", "--format=heap", "--args", demo).stderr


@pytest.mark.parametrize("flags", [[], ["-static"]], ids=str)
def test_read_only_memory_holds_pointers(build, traced, flags):
    [heap] = traced([build("programs/heap_corners.c", *flags), "read"], "--heap").of("heap")
    assert heap["unreachable_bytes"] == 0 and heap["leaked_bytes"] >= 1000


def test_blocks_at_an_exec_are_said_to_be_unscanned(build, traced):
    assert traced([build("programs/heap_corners.c"), "exec"], "--heap").omits("not scanned")


def test_pool_block_may_start_where_its_chunk_does(build, traced):
    [heap] = traced([build("programs/heap_corners.c", "-g"), "pool"], "--heap",
                    "--allocator=bump(size)", "--deallocator=drop(block)").of("heap")
    assert (heap["allocations"], heap["frees"], heap["leaked_bytes"]) == (3, 1, 1000 + 4096)
