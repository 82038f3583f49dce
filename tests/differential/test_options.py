"""Each option of llvm-profdata 22 is implemented, or listed in docs/compatibility.md."""
import re

import pytest

from support.counts import write
from support.tools import ROOT, llvm_profdata, profmill

COMMANDS = ["merge", "show", "overlap", "order"]

# They act on profiles too, but LLVM lists them only among the options of its compiler.
GLOBAL_MERGE_OPTIONS = """
    correlate debug-file-directory enable-name-compression extbinary-write-vtable-type-prof
    fs-discriminator-pass generate-merged-base-profiles profile-isfs profile-summary-contextless
    profile-summary-cutoff-cold profile-summary-cutoff-hot profile-symbol-list-cutoff
    write-prev-version""".split()


def llvm_options(*command):
    """From the name of each option to the words that it takes, if it takes one of a list."""
    options = {}
    for line in llvm_profdata(*command, "--help-hidden").stdout.splitlines():
        if found := re.match(r" +--?([a-z][\w-]*)", line):
            words = options[found[1]] = []
        elif found := re.match(r" +=([\w-]+)", line):
            words.append(found[1])
    return options


def listed_options():
    page = (ROOT / "docs/compatibility.md").read_text()
    section = page.split("## Options that are not implemented\n")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (`.*?) \| \S.* \|$", section, re.M)
    return set(re.findall(r"`--([\w-]+)`", " ".join(rows)))


def is_implemented(command, name, words):
    for option in [f"--{name}={word}" for word in words] or [f"--{name}"]:
        complaint = profmill(command, option, status=None, input="").stderr
        if re.search(f"unknown option|--{name} (is not supported|takes)", complaint):
            return False
    return True


def options_of(command):
    options = llvm_options(command)
    assert {"output", "help"} < set(options)
    if command == "merge":
        everything = llvm_options()
        options.update({name: everything[name] for name in GLOBAL_MERGE_OPTIONS})
    return options


def test_the_commands_are_all_here():
    listing = llvm_profdata("--help").stdout.split("SUBCOMMANDS:")[1].split("OPTIONS:")[0]
    assert sorted(re.findall(r"^  (\w+) +- ", listing, re.M)) == sorted(COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_option_is_implemented_or_listed(command):
    options = options_of(command)
    missing = {name for name, words in options.items() if not is_implemented(command, name, words)}
    assert missing == listed_options() & set(options)


@pytest.mark.parametrize("command, names", [
    ("merge --text", "profiled-binary correlate debug-info binary-file function no-function "
                     "remapping-file input-files supplement-instr-with-sample prof-sym-list"),
    ("show", "profiled-binary debug-info function")], ids=["merge", "show"])
@pytest.mark.parametrize("kind, contents", [
    ("--instr", "f\n1\n1\n7\n"), ("--sample", "f:7:1\n 1: 7\n")], ids=["instr", "sample"])
def test_an_empty_value_is_none(command, names, kind, contents):
    call = [*command.split(), kind, write("profile", contents)]
    for name in names.split():
        expected = llvm_profdata(*call, f"--{name}=").stdout
        for empty in [f"--{name}="], [f"--{name}", ""]:
            result = profmill(*call, *empty)
            assert (result.stdout, result.stderr) == (expected, "")
