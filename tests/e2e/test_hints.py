"""The hints that a new user gets after a likely mistake."""
import pytest

from harness import CTRACE, Trace, ctrace, must


@pytest.mark.parametrize("words, status, hint", [
    (["app"], 127, "write ./app"), (["list", "app"], 127, "write ./app"),
    (["seq 3 | wc"], 127, "sh -c"), (["help"], 127, "ctrace --help"),
    (["-p", "server"], 125, "pidof"), (["--top", "3", "true"], 125, "--format=tree"),
    (["-c", "--args", "true"], 0, "only the tree"),
])
def test_hint(tmp_path, words, status, hint):
    (tmp_path / "app").touch()
    result = ctrace(*words, cwd=tmp_path)
    assert result.returncode == status and hint in result.stderr


@pytest.mark.parametrize("kept, lacking", [([], ["--args", "-k"]), (["--args"], ["-k"]),
                                           (["--args", "-k"], [])])
def test_report_says_what_was_not_recorded(build, tmp_path, kept, lacking):
    must(CTRACE, "record", *kept, "-e", "leaf", build("programs/callers.c", "-g"), cwd=tmp_path)
    result = ctrace("report", "--format=tree", "--json", "--args", "-k", cwd=tmp_path)
    assert len(Trace(result.stdout).of("enter")) == 7
    assert [line.split()[-2] for line in result.stderr.splitlines()] == lacking


def test_report_stays_a_summary_and_says_where_values_show(demo, tmp_path):
    must(CTRACE, "record", "--args", demo, cwd=tmp_path)
    result = ctrace("report", "--json", "--args", cwd=tmp_path)
    assert Trace(result.stdout).of("function") and "only the tree" in result.stderr


def test_top_keeps_the_first_rows(demo):
    def rows(*flags):
        trace = Trace(must(CTRACE, "-c", "--json", "--sort=calls", "-o", "-", *flags, demo))
        return [(row["function"], row["calls"]) for row in trace.of("function")]

    assert rows("--top", "2") == rows()[:2]
