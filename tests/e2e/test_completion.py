"""Completion in bash, zsh and fish."""
import os
import re
import tempfile
from pathlib import Path

import pytest

from harness import CTRACE, ROOT, ctrace, must

pytestmark = pytest.mark.unsanitized
DRIVER = """
source /usr/share/bash-completion/bash_completion
source "$1"
COMP_LINE=$2 COMP_POINT=$3 COMP_CWORD=$4 COMP_WORDS=("${@:5}")
compopt() { :; }
_ctrace
printf '%s\\n' "${COMPREPLY[@]}"
"""
# zsh completes only in its line editor, so this types at one, and has each match printed.
ZSH_DRIVER = r"""
zmodload zsh/zpty
zpty editor zsh -f -i
zpty -w editor "fpath=($1 \$fpath); autoload compinit; compinit -u -D"
zpty -w editor 'compadd() { local -a m; (( ${@[(I)-[OAD]]} )) && { builtin compadd "$@"; return };'\
' builtin compadd -O m "$@"; print -rl -- "" "<:"${^m}":>"; builtin compadd "$@" }'
zpty -w editor 'finish() { _main_complete; print end$((6 * 7)) }; zle -C all complete-word finish'
zpty -w editor 'bindkey "^I" all'
zpty -w -n editor "$2"$'\t'
zpty -r editor text '*end42*'
zpty -d editor
print -r -- $text
"""
PATH = f"{Path(CTRACE).parent}:{os.environ['PATH']}"


@pytest.fixture(scope="module", autouse=True)
def scripts(tmp_path_factory):
    global SCRIPTS
    SCRIPTS = tmp_path_factory.mktemp("completion")
    must("make", "install-completion", f"BUILD={SCRIPTS}", f"ZSHDIR={SCRIPTS}", f"PREFIX={SCRIPTS}",
         cwd=ROOT, env={"PATH": PATH})


def in_zsh(line, cwd=ROOT):
    text = must("zsh", "-f", "-c", ZSH_DRIVER, "zsh", SCRIPTS, f"ctrace {line}", cwd=cwd,
                env={"PATH": PATH, "TERM": "dumb"})
    return set(re.findall(r"^<:(\S+):>", text, re.MULTILINE))


def in_fish(line, cwd=ROOT):
    with tempfile.TemporaryDirectory() as home:
        text = must("fish", "-N", "-c", "source $argv[1]; complete -C $argv[2]",
                    SCRIPTS / "completion.fish", f"ctrace {line}", cwd=cwd,
                    env={"PATH": PATH, "HOME": home})
    return {row.split("\t")[0] for row in text.splitlines()}


def complete(line: str, cwd: Path = ROOT) -> set[str]:
    """What is offered at the ^ in what follows `ctrace`, or else at its end."""
    line = f"ctrace {line}" + "^" * ("^" not in line)
    words = re.findall(r"[=:]+\^?|[^\s=:]+", line)
    index = next(i for i, word in enumerate(words) if "^" in word)
    return set(must("bash", "-c", DRIVER, "bash", SCRIPTS / "completion.bash",
                    line.replace("^", ""), line.index("^"), index,
                    *(word.replace("^", "") for word in words),
                    cwd=cwd, env={"PATH": PATH}).split())


@pytest.mark.parametrize("command", ["", "record", "report", "diff", "list"])
def test_options_are_those_that_the_parser_takes(command, options):
    taken = set()
    for name, has_value in options.items():
        result = ctrace(*command.split(), name, *["1"] * has_value, "--help")
        if "does not apply" not in result.stderr:
            taken.add(name + "=" * (has_value and name.startswith("--")))
    assert complete(f"{command} -") == taken
    for other in in_zsh, in_fish:
        assert other(f"{command} -") - {"-"} == {name.rstrip("=") for name in taken}


@pytest.mark.parametrize("words", ["--format", "--runtime", "--probe", "--color", "--sort",
                                   "--by", "diff --by", "diff --format", "record --format"])
def test_values_are_those_that_the_parser_takes(words):
    refusal = ctrace(*words.split(), "?").stderr
    taken = set(re.search(r"(\w+(, \w+)+), not", refusal)[1].split(", "))
    assert complete(f"{words}=") == complete(f"{words} ") == taken
    assert in_zsh(f"{words} ") == in_fish(f"{words} ") == taken


@pytest.mark.parametrize("other", [in_zsh, in_fish])
def test_zsh_and_fish_know_commands_files_and_functions(other, demo, start, tmp_path):
    must(CTRACE, "record", "-e", "geo_dist", demo, cwd=tmp_path)
    assert other("") == {"record", "report", "diff", "list"}
    assert "sqlite3" in other("-c -D 2 sqli") & other("list sqli") & other("record -- sqli")
    assert other("report c", tmp_path) == other("-o c", tmp_path) == {"ctrace.data"}
    assert other("report -F geo", tmp_path) == {"geo_dist"}
    assert "--per-thread" not in other("-c ls --")
    process = start("sqlite3")
    process.stdin.write("select 1;\n")
    process.stdin.flush()
    assert process.stdout.readline() == "1\n"
    assert "sqlite3_step" in other(f"-p {process.pid} -F sqlite3_ste")


def test_commands_programs_and_files(tmp_path):
    (tmp_path / "old.data").touch()
    assert complete("") == {"record", "report", "diff", "list"}
    assert {"record", "report", "readelf"} <= complete("re")
    assert "sqlite3" in complete("-c -D 2 sqli") & complete("list sqli") & complete("-- sqli")
    for line in "report o", "diff new.data o", "-o o", "--format=graph cat o":
        assert complete(line, tmp_path) == {"old.data"}
    assert complete("-D ") == set()


def test_the_options_after_a_program_are_its_own():
    assert complete("--format=graph ls --form") == {"--format="}
    assert complete("--format=graph ls --per-thr") == set()


def test_processes_and_their_functions(start):
    process = start("sqlite3")
    assert str(process.pid) in complete("-p ")
    process.stdin.write("select 1;\n")
    process.stdin.flush()
    assert process.stdout.readline() == "1\n"
    assert complete(f"-p {process.pid} -F sqlite3_ste") == {"sqlite3_step"}


def test_functions_of_a_program_and_its_libraries(demo):
    geo = {"geo_dist", "geo_label"}
    assert complete(f"-e geo_^ -D 3 -- {demo} 1") == complete(f"list {demo} -F geo_") == geo
    assert complete(f"record -e ^ {demo}") == complete(f"-e ^{demo}") >= geo | {"main", "job"}
    assert complete(f"-e \\!jo^ {demo}") == {"\\!job"}
    assert complete("-e geo_^ no-such-program") == complete("-e geo_") == set()


def test_functions_of_a_recording(demo, tmp_path):
    must(CTRACE, "record", "-e", "geo_dist", demo, cwd=tmp_path)
    assert complete("report -F geo", tmp_path) == {"geo_dist"}
