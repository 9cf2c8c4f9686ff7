"""Short names, --fold, --own, --inlined, --by, and what is done for stripped programs."""
import collections
import re
import shutil

import pytest

from harness import CTRACE, FIXTURES, Trace, ctrace, must
from screen import Screen, shown
from test_meant_values import calls_in, lines_of

PARSE = "shop::v2::Reader<{}, std::char_traits<char> >::parse"


@pytest.fixture
def namesakes(build):
    return build("programs/namesakes.cpp", "-g", compiler="g++")


@pytest.fixture
def repeats(build):
    return build("programs/repeats.c", "-g", "-fno-optimize-sibling-calls")


@pytest.fixture(params=["live", "recorded"])
def view(request, tmp_path):
    """The output of a view. `kept` are the flags that the recording needs."""
    def view(program, *flags, kept=()):
        if request.param == "live":
            return must(CTRACE, "-o-", *flags, program)
        must(CTRACE, "record", "-o", tmp_path / "data", *kept, program)
        return must(CTRACE, "report", "--format=tree", *flags, tmp_path / "data")
    return view


def test_json_has_both_names(namesakes, view):
    names = {call["function"]: call["short"]
             for call in Trace(view(namesakes, "--json")).of("enter")}
    assert names[PARSE.format("char")] == "shop::Reader::parse"
    assert names[PARSE.format("long")] == "shop::Reader<long>::parse"
    assert len(set(names.values())) == len(names)


@pytest.mark.parametrize("format", ["tree", "summary", "graph", "folded", "chrome", "callgrind"])
def test_names_are_full_in_a_pipe_unless_asked(namesakes, view, format):
    assert "char_traits<char> >::parse" in view(namesakes, f"--format={format}")
    text = view(namesakes, f"--format={format}", "--names=short")
    assert "shop::Reader<int>::parse" in text and "char_traits" not in text


def test_names_are_short_on_a_terminal_and_in_pictures(namesakes):
    assert "char_traits" not in shown("-c", namesakes)
    assert "char_traits" not in must(CTRACE, "-o-", "--format=flame", namesakes)
    assert "char_traits" in shown("-c", "--names=full", namesakes)


def test_a_pattern_takes_the_instances_of_a_template(namesakes, view):
    assert len(Trace(view(namesakes, "--json", "-e", "*Reader::parse")).calls) == 3


def test_a_pattern_may_be_the_end_of_a_name_unless_it_is_a_whole_one(namesakes, view):
    assert len(Trace(view(namesakes, "--json", "-e", "Reader::parse")).calls) == 3
    assert Trace(view(namesakes, "--json", "-e", "getpid")).calls == {"getpid": 1}
    assert "'print' was taken as the end of shop::" in ctrace("-e", "print", namesakes).stderr
    assert "shop::Reader::parse" in ctrace("-e", "Reader::prase", namesakes).stderr


def test_a_pattern_may_name_a_file(namesakes, view):
    calls = Trace(view(namesakes, "--json", "-e", "file:programs/names*.cpp",
                       kept=["--lines"])).calls
    assert "main" in calls and "getpid" not in calls
    assert "debug information" in ctrace("-e", "file:other.c", namesakes).stderr


def test_inlined_callers_appear_and_are_not_counted(namesakes, view):
    trace = Trace(view(namesakes, "--json", "--inlined", "--lines", kept=["--inlined", "--lines"]))
    trace.assert_whole()
    greet, = (call for call in trace.of("enter") if call["function"] == "shop::v2::greet")
    first, second = (call for call in trace.of("enter") if call["parent"] == greet["id"])
    source = (FIXTURES / "programs/namesakes.cpp").read_text().split("\n")
    assert greet["inlined"] and trace.path(greet) == ["main", "shop::v2::greet"]
    assert "the first call" in source[first["call_line"] - 1]
    assert "greet()" in source[greet["call_line"] - 1]
    assert second["call_line"] == first["call_line"] + 1
    assert trace.stats["calls"] == Trace(view(namesakes, "--json")).stats["calls"]


def test_a_call_says_where_it_was_made(repeats):
    assert re.search(r"rare at \S+repeats.c:\d+ from repeats.c:\d+\n",
                     ctrace("--lines", "-F", "serve", repeats).stderr)


def test_own_starts_at_main(namesakes, view):
    paths = Trace(view(namesakes, "--json", "--own")).paths
    assert paths and all(path.startswith("main") for path in paths)


@pytest.mark.unsanitized
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_program_of_templates_fits_three_screens(build, level):
    program = build("programs/reads_json.cpp", "-g", level, compiler="g++")
    check_fits(shown("--own", program), "main", "load", "read_order", "print")
    profile = Trace(must(CTRACE, "-o-", "--json", "--sample", "--own", program))
    assert "main" in profile.calls and not any("lexer" in name for name in profile.calls)


def check_fits(text, *own):
    lines = [line for line in text.splitlines() if line.startswith("[") and "---" not in line]
    assert f" {own[0]}() {{" in lines[0] and len(lines) <= 72 and max(map(len, lines)) <= 120
    assert all(f" {name}(" in text for name in own)


def counts_in(folded):
    counts = collections.Counter()
    for line in calls_in(folded):
        name, count = re.match(r"(?:\} )?(\S+).*?(?: x(\d+), slowest.*)?$", line).groups()
        if not line.endswith("{") and name[0] not in "(+-":
            counts[name] += int(count or 1)
    return counts


def test_runs_are_shown_once_with_exact_counts(repeats, view):
    text = view(repeats, "--fold")
    assert len(text.splitlines()) < 50 and re.search(r" leaf  x4, slowest \d", text)
    assert counts_in(text) == Trace(view(repeats, "--json", "-c")).calls


def test_calls_with_different_values_stay_apart(repeats):
    lines = lines_of("--fold", "--args", "-D2", repeats)
    assert [line.split(",")[0] for line in lines[1:3]] == ["leaf(n=0)  x2", "leaf(n=1)  x2"]


@pytest.mark.parametrize("flags", [["--slowest=1"], ["--slower=100ms"],
                                   ["--slowest=1", "--last=999"]])
def test_the_slow_path_stands_out(repeats, view, flags):
    lines = calls_in(view(repeats, "-q", "--fold", "-F", "serve", *flags))
    assert [line.split()[0] for line in lines] == ["serve()", "usleep", "(negligible)", "}"]


def test_a_terminal_folds_unless_told_not_to(repeats):
    assert len(shown("-F", "serve", repeats).splitlines()) < len(
        shown("-F", "serve", "--no-fold", repeats).splitlines())


def test_a_resting_thread_is_shown_before_it_goes_on(repeats):
    with Screen(repeats, "rest") as screen:
        assert "rare" in screen.read("rare")
        screen.process.stdin.write("\n")
        screen.process.stdin.flush()
        assert "exited with 0" in screen.read()


def test_the_summary_by_module_or_file(demo, repeats, view):
    functions = Trace(view(demo, "--json", "-c")).of("function")
    modules = Trace(view(demo, "--json", "-c", "--by=module")).of("module")
    assert {row["module"]: row["calls"] for row in modules} == {
        name: sum(row["calls"] for row in functions if row["module"] == name)
        for name in {row["module"] for row in functions}}
    files = Trace(view(repeats, "--json", "-c", "--by=file", kept=["--lines"])).of("file")
    own, = (row for row in files if row["file"].endswith("repeats.c"))
    assert own["total_ns"] == max(row["total_ns"] for row in files) >= own["self_ns"]


@pytest.fixture
def stripped(build, tmp_path):
    """It is run through a link."""
    must("strip", "-o", tmp_path / "real", build("programs/waiting.c"))
    (tmp_path / "link").symlink_to("real")
    return tmp_path / "link"


def test_a_stripped_program_has_main_and_the_name_that_it_was_run_by(stripped, view):
    main, = (row for row in Trace(view(stripped, "--json", "-c")).of("function")
             if row["function"] == "main")
    assert main["module"] == "link"
    for pattern in "main", "main@real", f"real+{main['address']}", f"link+{main['address']}":
        assert Trace(view(stripped, "--json", "-e", pattern)).calls == {"main": 1}
    assert "main" not in view(stripped, "--format=paths")


def test_a_function_with_no_name_gets_a_hint(build, tmp_path):
    program = shutil.copy(build("programs/waiting.c", "-O0"), tmp_path / "bare")
    must("strip", program)
    text = shown("-c", "--top=all", program, "split")
    assert "(wraps clock_gettime)" in text and "names are missing in bare; install" in text
    with Screen("list", program) as screen:
        assert '(has "' in screen.read()
    assert "wraps" not in must(CTRACE, "-o-", "-c", program, "split")


@pytest.mark.parametrize("flags, words", [(["--by=file", "--format=tree"], "only to the summary"),
                                          (["--names=tiny"], "short, full")])
def test_refusals(flags, words):
    result = ctrace(*flags, "true")
    assert result.returncode == 125 and words in result.stderr
