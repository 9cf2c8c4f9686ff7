"""--args shows the libraries' types as their languages mean them, with no stop."""
import os
import re
import shlex

import pytest

import compiled
import library_types
from harness import CTRACE, FIXTURES, Trace, ctrace, must

PROGRAMS = FIXTURES / "programs"
CHOSEN = ("--args", "-e", "take_*", "-e", "make_string*", "-e", "throw_*", "-e", "*::take_*",
          "-e", "main.take*")
CPP = """\
take_string(s="hello world, long enough", copy="hi", view="hello") = 31
make_string(n=5) = "xxxxx"
take_containers(v=[1, 2, 3], m=[(1, "a"), (2, "b")], s=[7, 8, 9], u=[(4, 5)]) = 9
take_pointers(own={age=7, name="bob"}, shared={age=8, name="al"}, none=NULL) = 15
take_optional(o=4) = 5
take_optional(o=NULL) = NULL
take_variant(v=string("v")) = 1
take_variant(v=int(3)) = 0
take_enums(c=Green, f=A|C) = Green
take_outputs(out=0x, same=5, s="", buf="old") = true -> out=42, s="filled", buf="done"
throw_through(n=1) {
throw_one(n=1) (unwound by std::runtime_error)
} throw_through (unwound by std::runtime_error)
throw_through(n=0) {
throw_one(n=0) (unwound by Mistake)
} throw_through (unwound by Mistake)"""
RUST = """\
take_numbers(a=-1, b=2, f=3) = 4
take_text(part="hello", own="abc", lent="def") = "abc"
take_items(slice=[1, 2, 3], all=["a"], boxed=-7) = 4
take_option(o=3) = 4
take_option(o=NULL) = NULL
take_result(s="12") = Ok(12)
take_result(s="x") = Err{kind=InvalidDigit}
take_shape(s=Dot) = true
take_shape(s=Circle(1.5)) = false
take_shape(s=Rect{w=2, h=3}) = false
take_output(o=0) -> o=9"""
GO = """\
main.takeText(s="hello", n=-3) = 2
main.takeSlices(s=[1, 2, 3], names=["a", "b"]) = [2, 3]
main.takeDivisor(a=6, b=3) = (2, NULL)
main.takeDivisor(a=1, b=0) = (0, "divide by zero")
main.takeError(e="divide by zero") = "outer: divide by zero"
main.takeAfterBlank(b=2) = 2"""


def made(command, source, folder, *libraries):
    env = {**os.environ, "GOCACHE": str(compiled.CACHE / "go"), "GOFLAGS": ""}
    line = shlex.join([*command.split(), "-o", "program", str(source), *libraries])
    return compiled.outputs([line], source, folder, env) / "program"


def calls_in(tree):
    """Less what differs from run to run."""
    lines = re.findall(r"^\[\S+\] +(?:[\d.]+[num]?s +)?(.*)", tree, re.MULTILINE)
    return [re.sub(r"(?<=0x)[0-9a-f]{9,}|\[abi:cxx11\]|library_values::| \[libc.so.6\]", "", line)
            for line in lines]


def lines_of(*arguments):
    result = ctrace("-q", *arguments)
    assert result.returncode == 0, result.stderr
    return calls_in(result.stderr)


def check_cpp(lines):
    assert lines[:-4] == CPP.splitlines()
    assert all(line.startswith("take_corrupt(") and len(line) < 1000 for line in lines[-4:])


def check_generated(traced, folder, language, command, seed, *libraries):
    source = folder / f"generated.{dict(Cpp='cpp', Rust='rs', Go='go')[language.__name__]}"
    expected = language(seed).write(source, 15)
    trace = traced([made(command, compiled.stable_copy(source), folder, *libraries)], *CHOSEN)
    values = {call["id"]: call["value"] for call in trace.of("leave")}
    right, total = library_types.count_right(
        [[list(call["values"].values()), values[call["id"]]] for call in trace.of("enter")],
        [[arguments, result] for _, arguments, result in expected])
    assert right >= 0.85 * total
    assert trace.stats["trap_hits"] == 0


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cpp_reads_as_its_source_does(tmp_path, compiler, level):
    program = made(f"{compiler} -std=c++17 -g {level}", PROGRAMS / "library_values.cpp", tmp_path)
    for probe in "auto", "trap":
        check_cpp(lines_of(*CHOSEN, f"--probe={probe}", program))


@pytest.mark.parametrize("level", ["0", "2"])
def test_rust_reads_as_its_source_does(tmp_path, level):
    program = made(f"rustc --edition 2021 -g -Copt-level={level} --crate-name library_values",
                   PROGRAMS / "library_values.rs", tmp_path)
    for probe in "auto", "trap", "jump":
        assert lines_of(*CHOSEN, f"--probe={probe}", program) == RUST.splitlines()


@pytest.mark.parametrize("command", ["go build", "go build -gcflags=-N"])
def test_go_reads_as_its_source_does(tmp_path, command):
    program = made(command, PROGRAMS / "library_values.go", tmp_path)
    assert lines_of(*CHOSEN, program) == GO.splitlines()


def test_fortran_has_its_scalars(tmp_path):
    assert lines_of(*CHOSEN, made("gfortran -g", PROGRAMS / "library_values.f90", tmp_path)) == [
        "take_scalars_(w=2, h=1.5, n=3, flag=true, k=7) = 3 -> n=10"]


@pytest.mark.parametrize("language, command, seed", [
    (library_types.Cpp, "g++ -std=c++17 -g", 1),
    (library_types.Cpp, "clang++ -std=c++17 -g -O2", 2),
    (library_types.Rust, "rustc --edition 2021 -g", 3),
    (library_types.Rust, "rustc --edition 2021 -g -O", 11),
    (library_types.Go, "go build", 10), (library_types.Go, "go build -gcflags=-N", 4)])
def test_generated_programs_show_no_wrong_value(traced, tmp_path, language, command, seed):
    check_generated(traced, tmp_path, language, command, seed)


def test_json_keeps_the_raw_fields_beside_the_values_and_so_does_a_recording(traced, tmp_path):
    program = made("g++ -std=c++17 -g -O0", PROGRAMS / "library_values.cpp", tmp_path)
    assert ctrace("record", "-o", tmp_path / "data", *CHOSEN, program).returncode == 0
    report = (CTRACE, "report", "-q", "--format=tree", tmp_path / "data")
    check_cpp(calls_in(must(*report)))
    for trace in traced([program], *CHOSEN), Trace(must(*report, "--json")):
        calls = {call["function"]: call for call in trace.of("enter")}
        ends = {call["function"]: call for call in trace.of("leave")}
        assert calls["take_string"]["args"]["s"]["_M_string_length"] == 24
        assert calls["take_containers"]["values"]["m"] == [[1, "a"], [2, "b"]]
        assert calls["take_variant"]["values"] == {"v": {"int": 3}}
        assert calls["take_enums"]["args"] == {"c": "Green", "f": 5}
        assert calls["take_enums"]["values"] == {"c": "Green", "f": "A|C"}
        assert ends["take_optional"]["value"] is None
        assert ends["take_outputs"]["outputs"] == {"out": 42, "s": "filled", "buf": "done"}
        assert ends["throw_one"]["exception"] == "Mistake"


def check_libc(lines):
    assert {'open("/no/such/file", O_WRONLY|O_TRUNC|O_CLOEXEC) = -1 ENOENT',
            r'write(3, "abc\n", 4) = 4', r'recv(4, "abc\n", 64, MSG_DONTWAIT) = 4',
            r'printf("%s %d %.1f %*lx\n", "x", -3, 2.5, 4, 255) = 14',
            'getenv("COLOUR") = "blue"', 'fopen("/dev/null", "r") = 0x', "fclose(0x) = 0",
            } <= set(lines), lines
    assert any(re.match(r"fstat\(5, \{st_mode=S_IFCHR\|0666", line) for line in lines)


def test_the_c_library_needs_no_debug_information(build):
    program = build("programs/libc_calls.c", "-w", "-O0", "-fno-builtin")
    check_libc(lines_of("--args", "-F", "main", program))


@pytest.mark.parametrize("flags", [["--args"], ["-k"], ["--args", "-k"]])
def test_memory_and_stacks_are_read_with_no_stop(build, traced, flags):
    trace = traced([build("programs/requests.c", "-g"), "3000"], "-e", "look_up", *flags)
    calls = trace.of("enter")
    assert len(calls) == 3000 and trace.stats["trap_hits"] <= 1
    if "-k" in flags:
        assert {call["stack"][0]["function"] for call in calls} == {"main"}
    if "--args" in flags:
        assert [call["values"]["u"]["name"] for call in calls[998:1001]] == ["ann", "bob", "ann"]
