"""Man pages and completion know every command and option that --help does."""
import os
import pty
import re
import select
import subprocess
from pathlib import Path

import pytest

from support.counts import write
from support.tools import BUILD, ROOT, SANITIZED, profmill, run, tool

pytestmark = pytest.mark.skipif(SANITIZED, reason="these test scripts, not the tool")

ENV = {"PATH": f"{BUILD}/bin:{os.environ['PATH']}"}


def helps(*command):
    """Each command's words, with its help."""
    text = profmill(*command, "--help").stdout
    yield command, text
    for name in re.findall(r"^  (\w+)  ", text.partition("\nCommands:\n")[2], re.M):
        yield from helps(*command, name)


def options_in(text):
    return set(re.findall(r"^  (?:-\S+, )?(--[\w-]+)", text, re.M))


def test_each_page_has_all_words_of_the_help():
    pages = dict(helps())
    assert {("merge",), ("heap", "report")} < set(pages)
    for command, text in pages.items():
        page = BUILD / "share/man/man1" / ("-".join(["profmill", *command]) + ".1.gz")
        shown = run(tool("mandoc"), "-Tascii", "-Owidth=500", page).stdout
        shown = re.sub(".\b", "", shown)
        assert set(re.findall(r"[\w=|-]+", text)) - {"Usage", "Options", "Commands"} <= set(
            re.findall(r"[\w=|-]+", re.sub(r"profmill-(?:heap-|cov-)?(\w+)\(1\)", r"\1", shown)))
        complaints = run("mandoc", "-Tlint", "-Wwarning", page, status=None).stdout.splitlines()
        assert [line for line in complaints if "date" not in line] == []


def bash_completes(line):
    """Bash makes a word of "=", and gives the function what follows it."""
    words = line.replace("=", " = ").split(" ")
    words = words[:-1] if line.endswith("=") else words
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _profmill profmill "${COMP_WORDS[-1]#=}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    result = run("bash", "-c", script, ROOT / "packaging/profmill.bash", *words, env=ENV)
    assert result.stderr == ""
    return result.stdout.split()


def test_bash_offers_every_option():
    for command, text in helps():
        if options_in(text):
            offered = bash_completes(" ".join(["profmill", *command, "--"]))
            assert set(offered) == options_in(text) | {"--help"}


@pytest.mark.parametrize("line, offers", [
    ("profmill me", ["merge"]), ("profmill heap r", ["report", "run"]),
    ("profmill merge --spa", ["--sparse"]), ("profmill merge --failure-mode=a", ["any", "all"]),
    ("profmill merge --failure-mode=", ["any", "all", "warn"]),
    ("profmill merge --failure-mode w", ["warn"]), ("profmill merge -o ", []),
    ("profmill wrap profmill-w", ["profmill-wrap"]), ("profmill run -- make --spa", []),
    ("profmill run -- profmill-w", ["profmill-wrap"]), ("profmill nonsense x", [])])
def test_bash(line, offers):
    assert bash_completes(line) == offers


def zsh_completes(line):
    """Types the line and a tab into a real zsh, and then has it print the line."""
    Path("_profmill").symlink_to(ROOT / "packaging/profmill.zsh")
    write(".zshrc", """fpath=($PWD $fpath); autoload compinit; compinit -u -D
        report() { print -r -- "<<$BUFFER>>"; exit }; zle -N report; bindkey '^T' report
        PS1=ready""")
    ours, theirs = pty.openpty()
    env = {**os.environ, **ENV, "ZDOTDIR": str(Path.cwd()), "TERM": "vt100"}
    shell = subprocess.Popen([tool("zsh"), "-d", "-i"], stdin=theirs, stdout=theirs, stderr=theirs,
                             env=env, start_new_session=True)

    def read_until(pattern):
        screen = ""
        while not (found := re.search(pattern, screen)):
            assert select.select([ours], [], [], 60)[0], screen
            screen += os.read(ours, 4096).decode(errors="replace")
        return found

    try:
        read_until("ready")
        os.write(ours, f"{line}\t\x14".encode())
        return read_until("<<(.*)>>")[1].rstrip()
    finally:
        shell.kill()
        shell.wait()
        os.close(ours)
        os.close(theirs)


@pytest.mark.parametrize("line, rest", [
    ("profmill me", "rge"), ("profmill heap rep", "ort"),
    ("profmill heap report --by=sh", "ort-lived"),
    ("profmill merge --temporal-profile-m", "ax-trace-length="), ("profmill merge -o uni", "que"),
    ("profmill show --counts uni", "que"), ("profmill wrap profmill-w", "rap"),
    ("profmill run -o x -- profmill-w", "rap")])
def test_zsh(line, rest):
    write("unique", "")
    assert zsh_completes(line) == line + rest
