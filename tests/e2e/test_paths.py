"""The paths view: the same work gives the same bytes."""
import pytest

from harness import CTRACE, ctrace, must

HEADER, END = "# ctrace paths 1", "# end lost=0"


def paths(*arguments):
    result = ctrace("--format=paths", "-o", "-", *arguments)
    first, *lines, last = result.stdout.split("\n")[:-1]
    assert (result.returncode, first, last) == (0, HEADER, END), result.stderr
    return lines


@pytest.fixture
def renamed(tmp_path):
    def renamed(program, **names):
        must("objcopy", *(f"--redefine-sym={old}={new}" for old, new in names.items()), program,
             tmp_path / "renamed")
        return tmp_path / "renamed"
    return renamed


def test_threads_and_forks_give_the_same_bytes_every_time(build):
    orders = build("programs/orders.c")
    first = paths(orders)
    assert {"main;serve;pthread_create 6", "worker;job;validate;checksum 300"} <= set(first)
    for _ in range(19):
        assert paths(orders) == first
    assert paths("--probe=trap", orders) == paths("--probe=jump", orders) == first


@pytest.mark.parametrize("name", ["main 0", "main 2", "main:", "main<", "é"])
def test_lines_are_in_the_order_of_sort(name, demo, renamed):
    """The names sort before, between and after "main 1" and "main;"."""
    lines = paths(renamed(demo, worker=name))
    assert f"{name};job 2" in lines
    assert must("env", "LC_ALL=C", "sort", input="\n".join(lines[::-1])).splitlines() == lines


@pytest.mark.parametrize("name, escaped", [
    ("a;b%c", "a%3Bb%25c"), ("#a#", "%23a#"), ("a\n\r\x1bb", "a%0A%0D%1Bb"),
    (" a 1 ", "%20a 1%20"), ("é\udcff", "é%FF")], ids=ascii)
def test_names_are_escaped_and_read_back(name, escaped, demo, renamed, tmp_path):
    recording, baseline = tmp_path / "trace", tmp_path / "paths"
    must(CTRACE, "record", "-o", recording, "-e", "!worker", "-D1", renamed(demo, job=name))
    must(CTRACE, "report", "--format=paths", "-o", baseline, recording)
    assert f"{escaped} 2" in baseline.read_text().split("\n")
    assert must(CTRACE, "diff", "--exact", baseline, recording) == ""


@pytest.mark.parametrize("symbol, name", [
    *((f"job{suffix}", "job") for suffix in (
        ".isra.0", ".constprop.3", ".part.0", ".constprop.0.isra.0", ".lto_priv.1", ".llvm.987")),
    ("_ZN4shop3jobEl.isra.0", "shop::job"),
    ("_ZN4shop3job17h0123456789abcdefE", "shop::job"),
    ("_ZN4shop3job17h0123456789abcdefE.llvm.987", "shop::job"),
    ("_RNvCs1234_4shop3job", "shop::job"),
    ("shop.part.job", "shop.part.job")])
def test_what_a_compiler_adds_to_a_name_is_dropped(symbol, name, demo, renamed):
    assert paths("-F", "worker", "-D2", renamed(demo, job=symbol)) == [
        "worker 2", f"worker;{name} 2"]


@pytest.mark.parametrize("symbol", ["job", "_Z3jobl"])
def test_function_split_in_two_is_one_call(symbol, build, renamed):
    program = renamed(build("programs/orders.c"), job=symbol, validate=f"{symbol}.part.0")
    assert paths("-F", "worker", program) == [
        "worker 6", "worker;job 300", "worker;job;checksum 300"]


def test_real_clones_match_a_build_without_them(build):
    cloned, plain = build("programs/split.c"), build("programs/split.c", "-O0")
    assert "scale.isra" in must("nm", cloned)
    assert paths(cloned) == paths(plain)


def test_unnamed_function_folds_into_its_caller(build, tmp_path):
    must("objcopy", "--strip-symbol=validate", build("programs/orders.c"), tmp_path / "stripped")
    assert paths("-F", "worker", tmp_path / "stripped") == [
        "worker 6", "worker;job 300", "worker;job;checksum 300"]


@pytest.mark.parametrize("depth", [2, 2000])
def test_recursion_folds(depth, build):
    assert paths("-F", "even", build("programs/orders.c"), "recurse", depth) == [
        f"even {depth // 2 + 1}", "even;checksum 1", f"even;odd {depth // 2}"]
