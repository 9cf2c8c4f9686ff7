"""--args reads the types of clang's own C++ library."""
import os

import pytest

import library_types
from test_meant_values import CHOSEN, PROGRAMS, check_cpp, check_generated, lines_of, made

LLVM = os.environ["LIBCXX"]
CLANG = f"clang++ -std=c++17 -g -nostdinc++ -nostdlib++ -isystem {LLVM}/include/c++/v1"
LIBRARIES = (f"{LLVM}/lib/libc++.a", f"{LLVM}/lib/libc++abi.a")


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_it_reads_as_its_source_does(tmp_path, level):
    program = made(f"{CLANG} {level}", PROGRAMS / "library_values.cpp", tmp_path, *LIBRARIES)
    check_cpp(lines_of(*CHOSEN, program))


def test_a_generated_program_shows_no_wrong_value(traced, tmp_path):
    check_generated(traced, tmp_path, library_types.Cpp, CLANG, 5, *LIBRARIES)
