"""--own makes a Rust program that uses a library of generics readable."""
import shutil

import pytest

from harness import FIXTURES, must
from screen import shown
from test_reading import check_fits

MANIFEST = """
[package]
name = "app"
version = "0.1.0"
edition = "2021"
[dependencies]
serde_json = "1"
[profile.release]
debug = true
"""
DEBIAN = """
[source.crates-io]
replace-with = "debian"
[source.debian]
directory = "/usr/share/cargo/registry"
"""


@pytest.mark.parametrize("profile", ["debug", "release"])
def test_it_fits_three_screens(tmp_path, profile):
    for path, text in ("Cargo.toml", MANIFEST), (".cargo/config.toml", DEBIAN), ("src/main.rs", ""):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text)
    shutil.copy(FIXTURES / "programs/reads_json.rs", tmp_path / "src/main.rs")
    must("cargo", "build", "--offline", *["--release"] * (profile == "release"), cwd=tmp_path)
    check_fits(shown("--own", tmp_path / "target" / profile / "app"),
               "app::main", "app::load", "app::read_order", "app::print")
