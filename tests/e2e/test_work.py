"""diff --by work passes harmless changes, and fails regressions at the guilty function."""
import functools
import itertools
import json
import re
import sys

import pytest

from harness import CTRACE, FIXTURES, Trace, ctrace, must

COMMANDS = {"c": "gcc -O2 -g", "cc": "g++ -O2 -g -pthread", "rs": "rustc -O -g --edition=2021"}
HARMLESS = [
    ("c", "", "RENAME"), ("c", "", "NO_INLINE"), ("c", "NO_INLINE", ""), ("c", "", "INLINE"),
    ("c", "INLINE", ""), ("c", "", "SPLIT"), ("c", "", "GREETING"), ("c", "", "SLEEP"),
    ("c", "", "FEWER"), ("c", "", "clang"), ("c", "-O0", ""), ("c", "CRASH", "CRASH"),
    ("cc", "", "RENAME"), ("cc", "", "LAMBDA"), ("cc", "-O0", "-O0 LAMBDA"), ("cc", "", "RESERVE"),
    ("cc", "", "clang++"), ("cc", "clang++", ""), ("cc", "", "-O3"),
    ("rs", "", ""), ("rs", "-Copt-level=0", "-Copt-level=0"), ("rs", "", "no_inline")]
REGRESSIONS = [
    ("c", "", "QUADRATIC", "loops .*;load;dedupe  shop.c:"),
    ("c", "", "QUADRATIC clang", "loops .*;load;dedupe  shop.c:"),
    ("c", "", "UNBUFFERED", "system calls .* -> 2,000  main;emit;fprintf  shop.c:"),
    ("c", "", "STAT", "system calls .*;load;stat"), ("c", "", "TWICE", ".*main;validate"),
    ("c", "", "RENAME_AND_RISE", ".*main;check_email"),
    ("c", "", "CRASH", "killed by SIGSEGV in emit"), ("c", "", "GIVE_UP", "exited with 3"),
    ("cc", "", "HUGE", "bytes .*Ledger::add"), ("cc", "", "SCAN", ".*Ledger::lookup"),
    ("cc", "-O0", "-O0 SCAN", ".*Ledger::lookup"), ("cc", "", "COPY", ".*Ledger::measure"),
    ("cc", "POOL", "POOL HEAVY_JOB", "loops .*job  shop.cc:"),
    ("rs", "", "quadratic", ".*shop::distinct"), ("rs", "", "clone", ".*shop::tally"),
    ("rs", "", "unbuffered", "system calls .*shop::report")]


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    @functools.cache
    def built(language, change=""):
        program = tmp_path_factory.mktemp("shop") / "shop"
        command = COMMANDS[language].replace(" -O " if "opt-level" in change else "\0", " ").split()
        for word in change.split():
            if word.startswith("clang"):
                command[0] = word
            else:
                command.append(word if word[0] == "-" else
                               f"--cfg={word}" if language == "rs" else f"-D{word}")
        must(*command, FIXTURES / f"gate/shop.{language}", "-o", program)
        return program
    return built


def count(program, path, *flags):
    ctrace("--count=all", "--format=paths", "-o", path, *flags, program)
    return path


@pytest.fixture
def judge(built, tmp_path):
    def judge(language, before, after, *flags):
        return ctrace("diff", "--by", "work", *flags,
                      count(built(language, before), tmp_path / "old"),
                      count(built(language, after), tmp_path / "new"))
    return judge


@pytest.mark.parametrize("language, before, after", HARMLESS)
def test_harmless_change_passes(judge, language, before, after):
    result = judge(language, before, after)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    assert re.match(r"calls \S+, loops \S+, system calls \S+, allocations \S+", result.stdout)


@pytest.mark.parametrize("language, before, after, blame", REGRESSIONS)
def test_regression_fails_at_its_function(judge, language, before, after, blame):
    result = judge(language, before, after)
    assert result.returncode == 1
    assert re.match("FAIL  " + blame, result.stdout.splitlines()[1]), result.stdout


def test_rename_and_compiler_are_noted(judge):
    assert "note  validate is now check_email\n" in judge("c", "", "RENAME_AND_RISE").stdout
    assert re.search(r"note  the build was O2\+gcc\d+ and is clang", judge("c", "", "clang").stdout)


@pytest.mark.unsanitized
@pytest.mark.parametrize("change", ["POOL", "POOL -O0"])
def test_scheduling_is_not_work(built, start, tmp_path, change):
    program = built("cc", change)
    base = count(program, tmp_path / "old")
    start(sys.executable, "-c", "while True: pass")
    for _ in range(10):
        result = ctrace("diff", "--by=work", base, count(program, tmp_path / "new"))
        assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("change", ["", "-Copt-level=0"])
def test_a_hash_tables_order_is_not_work(built, tmp_path, change):
    runs = [count(built("rs", change), tmp_path / str(number)) for number in range(8)]
    assert len({run.read_text() for run in runs}) > 1
    for old, new in itertools.permutations(runs, 2):
        result = ctrace("diff", "--by=work", old, new)
        assert result.returncode == 0, result.stdout


def test_recordings_are_judged_as_their_paths_are(built, judge, tmp_path):
    for name, change in ("a", ""), ("b", "QUADRATIC"):
        must(CTRACE, "record", "--count=all", "-o", tmp_path / name, built("c", change))
    expected = judge("c", "", "QUADRATIC").stdout
    assert ctrace("diff", "--by=work", tmp_path / "a", tmp_path / "b").stdout == expected
    assert must(CTRACE, "report", "--format=paths", tmp_path / "b") == (
        tmp_path / "new").read_text()
    part = must(CTRACE, "report", "--format=paths", "-F", "load", tmp_path / "b")
    assert " counted=syscalls,allocations " in part and " loop=" not in part


def test_plain_diff_judges_only_calls(built, tmp_path):
    must(CTRACE, "--format=paths", "-o", tmp_path / "old", built("c"))
    assert must(CTRACE, "diff", "--exact", tmp_path / "old",
                count(built("c"), tmp_path / "new")) == ""


def test_stripped_program_is_trouble(judge):
    for sides, name in (("", "-s"), "new"), (("-s", ""), "old"):
        result = judge("c", *sides)
        assert (result.returncode, result.stdout) == (2, "")
        assert f"{name}: shop has no symbols" in result.stderr


@pytest.mark.parametrize("by", ["work", "path", "function"])
def test_ignored_and_small_rises_pass(built, tmp_path, by):
    sides = count(built("c"), tmp_path / "old"), count(built("c", "TWICE"), tmp_path / "new")
    statuses = [ctrace("diff", "--by", by, *flags, *sides).returncode for flags in (
        [], ["--ignore=valid*"], ["--ignore=emit"], ["--min-calls=5000"], ["--min-calls=100"])]
    assert statuses == [1, 0, 1, 0, 1]


def test_json_has_the_totals_and_the_places(judge):
    trace = Trace(judge("c", "", "QUADRATIC", "--json").stdout)
    loops, = (total for total in trace.of("total") if total["kind"] == "loops")
    place, = trace.of("work")
    assert loops["new"] - loops["old"] == place["new"] - place["old"] >= 1999 * 1000
    assert (place["path"], place["inlined"], place["file"]) == ("main;load", "dedupe", "shop.c")
    assert trace.stats["regressions"] == 1


@pytest.mark.parametrize("by", ["work", "path"])
def test_names_stay_text_in_markdown(tmp_path, by):
    for name, calls in ("old", 100), ("new", 900):
        (tmp_path / name).write_text(
            f"# ctrace paths 1\nmain 1\nmain;a|b`[c](d)%0A {calls}\n# end lost=0\n")
    result = ctrace("diff", "--by", by, "--format=markdown", tmp_path / "old", tmp_path / "new")
    rows = [line for line in result.stdout.splitlines() if line.startswith("|")]
    assert result.returncode == 1 and len(rows) == 3
    assert len({len(re.findall(r"(?<!\\)\|", row)) for row in rows}) == 1
    assert re.search(r"`` main;a\\\|b`\[c\].* ``", rows[2])


def iterations(text):
    return {name: int(number) for name, number in re.findall(r"^#@ (\S+) (\d+)", text, re.M)}


@pytest.mark.parametrize("flags", [["-O1"], ["-Os"], ["-O1", "-fcf-protection"]], ids=" ".join)
@pytest.mark.parametrize("probe", ["auto", "jump"])
def test_iterations_are_exact(build, tmp_path, flags, probe):
    """A signal may come at any instruction of a probe."""
    program = build("gate/loops.c", *flags)
    result = ctrace("--count=loops", "--format=paths", f"--probe={probe}", "-o", tmp_path / "paths",
                    program, input="\n")
    assert (result.returncode, result.stdout) == (0, must(program, input="\n"))
    found, wanted = iterations((tmp_path / "paths").read_text()), json.loads(result.stdout)
    assert {name: found[name] for name in wanted} == wanted


def test_iterations_are_counted_after_an_attach(build, start, tmp_path):
    target = start(build("gate/loops.c", "-O1"))
    tracer = start(CTRACE, "--count=all", "--format=paths", "-o", tmp_path / "paths",
                   "-p", target.pid)
    assert tracer.stderr.readline().startswith("ctrace: attached")
    print(file=target.stdin, flush=True)
    wanted = json.loads(target.stdout.readline())
    assert (target.wait(), tracer.wait()) == (0, 0)
    found = iterations((tmp_path / "paths").read_text())
    assert {name: found[name] for name in wanted} == wanted


@pytest.mark.parametrize("words, reason", [
    ("--count=all true", "--count applies only"), ("--count=cycles true", "takes one of"),
    ("--count=loops --format=paths --probe=trap true", "only by jumps"),
    ("record --count=loops -F main true", "for the whole run"),
    ("record --count=all --sample true", "does not go with"),
    ("diff --by work --exact a b", "do not apply"), ("diff --first --by work a b", "takes no"),
    ("--format=lcov -F main true", "needs every call"), ("--format=lcov -D1 true", "every call"),
    ("diff --format=flame a b", "takes one of text, markdown")])
def test_what_cannot_be_counted_is_refused(words, reason, tmp_path):
    result = ctrace(*words.split(), cwd=tmp_path)
    assert result.returncode in (2, 125) and reason in result.stderr


@pytest.mark.parametrize("flags", [[], ["-fno-pie", "-no-pie"], ["-O0"]], ids=" ".join)
def test_loops_through_tables_are_counted(build, flags):
    found = iterations(must(CTRACE, "--count=loops", "--format=paths", "-o", "-",
                            build("gate/tables.c", *flags), 5000))
    assert {found["skipping"], found["threaded"]} <= {5000, 5001}


@pytest.fixture
def judge_texts(tmp_path):
    def judge_texts(old, new, *flags):
        for name, text in ("old", old), ("new", new):
            (tmp_path / name).write_text(text)
        return ctrace("diff", "--by", "work", *flags, tmp_path / "old", tmp_path / "new")
    return judge_texts


def paths_text(calls=1, loops=9, ending=""):
    return (f"# ctrace paths 2\nmain 1\nmain;log 1\nmain;log;spin 1\nmain;spin {calls}\n"
            f"#@ spin {loops}\n# end lost=0 counted=loops {ending} whole=1\n")


def test_loops_under_an_ignored_function_are_not_blamed_on_another(judge_texts):
    sides = paths_text(), paths_text(loops=90000)
    assert judge_texts(*sides).returncode == 1
    result = judge_texts(*sides, "--ignore=log")
    assert result.returncode == 0 and "ignored ones call too" in result.stdout
    assert judge_texts(*sides, "--ignore=main").returncode == 2


def test_another_signal_fails(judge_texts):
    ended, crashed = (paths_text(ending=f"signal={name}") for name in ("SIGTERM", "SIGSEGV"))
    assert [judge_texts(ended, new).returncode for new in (ended, crashed)] == [0, 1]


def test_a_limit_of_0_is_the_tightest(judge_texts):
    sides = paths_text(1000000), paths_text(1040000)
    assert [judge_texts(*sides, *flags).returncode for flags in ([], ["--max-calls=0"])] == [0, 1]


SEED = "std::sys::random::linux::hashmap_random_keys"


def ordered_text(callee, loops, source="log", threaded=0):
    return (f"# ctrace paths 2\nmain 1\nmain;{source} 1\nmain;{callee} 1\n#@ {callee} {loops}\n"
            f"# end lost=0 counted=loops threaded={threaded} whole=1\n")


@pytest.mark.parametrize("source, is_random", [
    (SEED, True), ("getrandom", True), ("runtime.mapiterinit", True),
    ("syscall:getrandom", False), ("malloc;getrandom", False)])
def test_random_run_passes_a_small_rise_with_a_note(judge_texts, source, is_random):
    old, more, twice = (ordered_text("walk", loops, source) for loops in (9000, 13000, 18000))
    result = judge_texts(old, more)
    assert result.returncode == (not is_random)
    assert (f"note  1 rise passed as chance, from {source};" in result.stdout) == is_random
    assert judge_texts(old, more, "--max-calls=5").returncode == 1
    assert judge_texts(old, twice).returncode == 1
    assert "chance" not in judge_texts(old, old).stdout


@pytest.mark.parametrize("callee, is_sort", [
    ("qsort", True), ("std::sort<int*>", True), ("std::__1::__introsort<int*>", True),
    ("std::__introsort_loop<int*>", True), ("std::nth_element<int*>", True),
    ("alloc::slice::<impl [T]>::sort_by", True), ("<[u8]>::sort_unstable", True),
    ("core::slice::sort::stable::driftsort_main", True), ("sort.Slice", True),
    ("sort_orders", False), ("std::thread::_Invoker<sorter>", False)])
def test_threads_excuse_only_a_sort(judge_texts, callee, is_sort):
    def status(loops, threaded):
        return judge_texts(*(ordered_text(callee, each, threaded=threaded)
                             for each in (90000, loops))).returncode
    assert [status(120000, 1), status(180000, 1), status(120000, 0)] == [not is_sort, 1, 1]


def test_short_sort_may_double_by_chance(judge_texts):
    old, twice, long = (ordered_text("qsort", loops, SEED) for loops in (900, 1900, 9000))
    assert [judge_texts(old, new).returncode for new in (twice, long)] == [0, 1]


def test_file_that_is_cut_in_its_last_line_is_trouble(judge_texts):
    text = paths_text(ending="signal=SIGSEGV")
    for size in range(text.index("# end"), len(text) - 1, 3):
        assert judge_texts(paths_text(), text[:size]).returncode == 2


def test_version_2_reads_as_it_always_has_and_as_people_save_it(judge_texts):
    text = (FIXTURES / "traces/v2.paths").read_text()
    more = re.sub(r"^(#@ load) \d+", r"\1 900000", text, flags=re.M)
    clean = judge_texts(text, more)
    assert re.search(r"FAIL  loops [\d,]+ -> 900,000  main;load\S*  shop.c:\d+", clean.stdout)
    lines = more.splitlines()
    for saved in ("\ufeff" + "\r\n".join(lines), "".join(f"  {line} \t\n\n" for line in lines),
                  "\n".join(["# our baseline", *sorted(lines, reverse=True)])):
        assert judge_texts(text, saved).stdout == clean.stdout
