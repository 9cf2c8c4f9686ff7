"""Functions are found however little a file says of them, and nothing else is taken for one."""
import os

import pytest

import compiled
from elf_edits import EDITS, address_names, without_sections
from harness import FIXTURES

CALLS = {"main": 1, "starting": 1, "direct": 20, "between": 20, "jumper": 20, "by_jump": 20,
         "repeat": 2, "by_argument": 30, "by_table": 40}
BUILDS = {"pie": ("gcc", []), "fixed": ("gcc", ["-fno-pie", "-no-pie"]),
          "static": ("gcc", ["-static"]), "lld": ("gcc", ["-fuse-ld=lld"]),
          "musl": ("musl-gcc", []), "musl-static": ("musl-gcc", ["-static"])}
GO = FIXTURES / "programs"
GO_BUILDS = [f"go build -o named {GO}/keys.go",
             f"go build -o stripped -ldflags='-s -w' {GO}/keys.go",
             "go build -o pie -ldflags='-s -w -linkmode=external -extldflags=-fuse-ld=lld' "
             f"-buildmode=pie {GO}/steps.go"]


# Only a section header leads to a static program's array of constructors.
@pytest.mark.parametrize("kind, edit", [(kind, edit) for kind in BUILDS for edit in EDITS
                                        if edit == "stripped" or "static" not in kind])
def test_stripped_program_without_unwind_tables(kind, edit, build, traced, tmp_path):
    compiler, flags = BUILDS[kind]
    program = build("programs/uncalled.c", "-fno-asynchronous-unwind-tables", *flags,
                    compiler=compiler)
    names = address_names(program)
    trace = traced([EDITS[edit](program, tmp_path)])
    assert {name: trace.calls[names[name]] for name in CALLS} == CALLS
    assert trace.omits("neither symbols nor unwind tables")
    if "static" not in kind:
        assert {name for name in trace.calls if name.startswith("bare+")} <= set(names.values())


@pytest.mark.parametrize("flags", [
    [], ["-Wl,--hash-style=sysv"], ["-fno-pie", "-no-pie"], ["-fuse-ld=lld"], ["-fuse-ld=mold"],
    ["-fcf-protection", "-Wl,-z,ibtplt"], ["-fuse-ld=lld", "-Wl,-z,retpolineplt"]], ids=" ".join)
def test_plt_is_no_function_with_or_without_sections(flags, build, traced, tmp_path):
    program = build("programs/uncalled.c", *flags)
    names = address_names(program)
    named, bare = traced([program]), traced([without_sections(program, tmp_path)])
    assert named.paths["main;puts"] == bare.paths[names["main"] + ";puts"] == 3
    assert named.calls == {**CALLS, "puts": 3}


@pytest.mark.parametrize("probe", ["auto", "trap"])
def test_basic_block_sections_are_parts(probe, build, traced):
    program = build("programs/parts.cpp", "-fbasic-block-sections=all", compiler="clang++")
    trace = traced([program], f"--probe={probe}", "-e", "*@parts", "-F", "main")
    assert trace.paths == {"main": 1, "main;catcher": 12, "main;catcher;thrower": 12,
                           "main;catcher;leaf": 12}
    assert sum(call["how"] == "return" for call in trace.of("leave")) == 37 - 6


@pytest.fixture(scope="module")
def go_programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("go")
    env = {**os.environ, "GOCACHE": str(compiled.CACHE / "go"), "GOEXPERIMENT": "boringcrypto"}
    compiled.outputs(GO_BUILDS[:2], GO / "keys.go", folder, env)
    return compiled.outputs(GO_BUILDS[2:], GO / "steps.go", folder, env)


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", ["named", "stripped"])
def test_go_with_boringcrypto(name, go_programs, traced):
    trace = traced([go_programs / name], "-c")
    assert trace.calls["main.main"] == 1
    assert trace.omits("the program checksums its code")


@pytest.mark.unsanitized
def test_go_needs_no_symbols_or_sections(go_programs, traced, tmp_path):
    trace = traced([without_sections(go_programs / "pie", tmp_path)], "-e", "main.*")
    assert trace.paths == {"main.main": 1, "main.main;main.cold": 12}


@pytest.mark.parametrize("link", ["-no-pie", "-fuse-ld=lld"])
@pytest.mark.parametrize("magic", ["0xfffffffa", "0xfffffff0", "0xfffffff1"])
def test_each_format_of_go_table(magic, link, build, traced):
    program = build("programs/go_table.c", f'-DMAGIC="{magic}"', link, "-s")
    assert traced([program], "-e", "main.*").calls == {"main.up": 2, "main.down": 1}
