"""Copies of a program with less in them."""
from pathlib import Path

from harness import must


def without_symbols(program: Path, folder: Path) -> Path:
    must("strip", "-o", folder / "bare", program)
    return folder / "bare"


def drop_sections(program: Path) -> Path:
    data = bytearray(program.read_bytes())
    data[0x28:0x30] = bytes(8)  # e_shoff
    data[0x3c:0x40] = bytes(4)  # e_shnum and e_shstrndx
    program.write_bytes(data)
    return program


def without_sections(program: Path, folder: Path) -> Path:
    return drop_sections(without_symbols(program, folder))


def address_names(program: Path) -> dict[str, str]:
    """By symbol, what each function is called in such a copy."""
    symbols = (line.split() for line in must("nm", "--defined-only", program).splitlines())
    return {name: f"bare+{int(address, 16):#x}" for address, _, name in symbols} | {
        "main": "main"}


EDITS = {"stripped": without_symbols, "sectionless": without_sections}
