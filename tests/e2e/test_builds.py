"""One program gives the same call paths however it was built, and however it is probed."""
import pytest

from harness import must

PATHS = {
    "main": 1,
    "main;fib": 1, "main;fib;fib": 2, "main;fib;fib;fib": 4, "main;fib;fib;fib;fib": 2,
    "main;choose": 60, "main;choose;leaf": 10,
    "main;choose;wrapper": 10, "main;choose;wrapper;leaf": 10,
    "main;apply": 60, "main;apply;leaf": 60,
}
FUNCTIONS = {name for path in PATHS for name in path.split(";")}
LINKS = {"pie": ["-fPIE", "-pie"], "fixed": ["-fno-PIE", "-no-pie"], "static": ["-static"],
         "static-pie": ["-fPIE", "-static-pie"]}


def stripped(program, folder):
    """A copy without symbols, and the name that each function has in it."""
    copy = folder / "bare"
    must("strip", "-o", copy, program)
    symbols = (line.split() for line in must("nm", "--defined-only", program).splitlines())
    return copy, {name: name if name == "main" else f"bare+{int(address, 16):#x}"
                  for address, _, name in symbols if name in FUNCTIONS}


@pytest.mark.parametrize("symbols", ["named", "stripped"])
@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("level", [pytest.param("-O0", marks=pytest.mark.unsanitized), "-O2"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_paths_are_exact(compiler, level, link, symbols, build, traced, tmp_path):
    program = build("programs/shapes.c", level, *LINKS[link], compiler=compiler)
    names = {name: name for name in FUNCTIONS}
    if symbols == "stripped":
        program, names = stripped(program, tmp_path)
    expected = {";".join(map(names.get, path.split(";"))): calls for path, calls in PATHS.items()}

    for probe in "trap", "jump":
        trace = traced([program], f"--probe={probe}", *(f"-e{name}" for name in names.values()))
        trace.assert_whole()
        assert trace.paths == expected, probe
        assert (trace.stats["jump_sites"] > 0, trace.stats["trap_hits"] > 0) == (
            probe == "jump", probe == "trap")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_jumps_and_breakpoints_agree_inside_a_static_libc(compiler, build, traced):
    program = build("programs/shapes.c", "-static", compiler=compiler)
    by_trap, by_jump = (traced([program], f"--probe={probe}", "-F", "main").paths
                        for probe in ("trap", "auto"))
    assert by_trap == by_jump
    assert PATHS.items() <= by_jump.items()
    assert any(path.startswith("main;printf;") for path in by_jump)
