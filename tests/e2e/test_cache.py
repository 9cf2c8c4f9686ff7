"""The plans that are kept from one run to the next."""
import os
import resource
import shutil

import pytest

from harness import CTRACE, TIMEOUT_S, Trace, must

NOBODY = 65534


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/ctrace"


def entries(folder):
    """A file that is written again gets a new inode."""
    return {path.name: path.stat().st_ino for path in folder.iterdir()}


def outcome(text):
    trace = Trace(text)
    assert trace.paths
    return trace.paths, [trace.stats[key] for key in ("functions", "jump_sites", "trap_sites")]


def shown(program, *flags, **options):
    command = program if isinstance(program, list) else [program]
    return outcome(must(CTRACE, "--json", "-o", "-", *flags, *command, **options))


@pytest.mark.parametrize("flags", [[], ["--probe=trap"], ["--probe=jump"], ["--args"]], ids=str)
def test_cold_warm_and_none_agree(demo, folder, flags):
    none = shown(demo, "--no-cache", *flags)
    assert not folder.exists()
    assert shown(demo, *flags) == none
    written = entries(folder)
    assert shown(demo, *flags) == none
    assert entries(folder) == written != {}


def test_one_cache_serves_every_kind_of_run(demo, folder):
    for flags in ["-ejob"], [], ["--probe=trap"], ["--args"], ["-ejob"]:
        must(CTRACE, "--sample", demo)
        assert shown(demo, *flags) == shown(demo, "--no-cache", *flags)


def cut(path, _):
    os.truncate(path, path.stat().st_size // 2)


def flip(path, _):
    data = bytearray(path.read_bytes())
    data[-20] ^= 1
    path.write_bytes(data)


SPOILERS = {"cut": cut, "flipped": flip,
            "empty": lambda path, _: os.truncate(path, 0),
            "another's": lambda path, other: path.write_bytes(other),
            "open to all": lambda path, _: path.chmod(0o666),
            "foreign": lambda path, _: os.chown(path, NOBODY, NOBODY)}


@pytest.mark.parametrize("how", SPOILERS)
def test_spoilt_entry_is_replaced(demo, folder, tmp_path, how):
    if how == "foreign" and os.geteuid():
        pytest.skip("only root can give a file away")
    expected, paths = shown(demo), sorted(folder.iterdir())
    contents = [path.read_bytes() for path in paths]
    for path, other in zip(paths, contents[1:] + contents[:1]):
        SPOILERS[how](path, other)
        os.link(path, tmp_path / path.name)
    assert shown(demo) == expected
    assert [path.stat().st_nlink for path in paths] == [1] * len(paths)


def test_folder_that_others_can_write_is_not_used(demo, folder):
    folder.mkdir(parents=True)
    folder.chmod(0o777)
    assert shown(demo) == shown(demo, "--no-cache")
    assert not entries(folder)


def test_file_with_the_same_build_id_and_time_gets_its_own_plan(build, folder, tmp_path):
    builds = [build("programs/crowd.c", "-Wl,--build-id=0x1234", level) for level in ("-O0", "-O2")]
    must("strip", "-o", tmp_path / "stripped", builds[1])
    program, seen = tmp_path / "program", []
    for source in *builds, tmp_path / "stripped":
        shutil.copy(source, program)
        os.utime(program, (1, 1))
        seen.append(shown([program, "forks", 2]))
        assert seen[-1] == shown([program, "forks", 2], "--no-cache")
    assert seen[0] != seen[1] != seen[2]


def test_several_ctraces_at_once(demo, folder, start):
    expected = shown(demo, "--no-cache")
    for tracer in [start(CTRACE, "--json", "-o", "-", demo) for _ in range(6)]:
        assert outcome(tracer.communicate(timeout=TIMEOUT_S)[0]) == expected
    written = entries(folder)
    assert shown(demo) == expected and entries(folder) == written
    assert not any(name.startswith("draft") for name in written)


def test_no_room_leaves_no_part_of_an_entry(demo, folder):
    listing = must(CTRACE, "list", demo,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    assert not entries(folder)
    assert listing == must(CTRACE, "list", demo)


@pytest.mark.parametrize("env", [{}, {"HOME": "/nonexistent"}, {"XDG_CACHE_HOME": "/proc/self"},
                                 {"XDG_CACHE_HOME": "/dev/null"}, {"XDG_CACHE_HOME": "near"}],
                         ids=str)
def test_nowhere_to_keep_plans(demo, env, tmp_path):
    assert shown(demo, env=env, cwd=tmp_path) == shown(demo, "--no-cache")
    assert not os.listdir(tmp_path) and not os.path.exists("/nonexistent/.cache")


def test_home_is_the_default(demo, tmp_path):
    shown(demo, env={"HOME": str(tmp_path)})
    assert entries(tmp_path / ".cache/ctrace")


def test_oldest_entries_go_at_the_bound(demo, folder):
    folder.mkdir(parents=True, mode=0o700)
    for age in range(3):
        with open(folder / f"{age}.plans", "wb") as file:
            file.truncate(400 << 20)
        os.utime(file.name, (1000 - age, 1000 - age))
    (folder / "notes").touch()
    shown(demo)
    assert {name for name in entries(folder) if len(name) < 10} == {"0.plans", "1.plans", "notes"}


def test_entries_that_are_cut_during_a_run_do_no_harm(folder):
    cut = ["sh", "-c", f"truncate -s 0 {folder}/*.plans; sh -c 'echo whole'"]
    must(CTRACE, "--probe=trap", "-c", "sh", "-c", "truncate --version")
    assert must(CTRACE, "--probe=trap", "-c", *cut) == "whole\n"
