"""`profmill top`, and `show` as JSON."""
import json
import re
from pathlib import Path

import pytest

from support.records import record, shown, write_text
from support.terminal import screen
from support.tools import profmill

LONG = "_ZN7storage6engine10compaction9Scheduler13pick_next_jobERKNS0_8ManifestEPNS0_5StatsEmmb"
RUST = "_ZN4core3fmt5write17h0123456789abcdefE"
OUTSIDE = "** External Symbol **"


@pytest.fixture
def profile():
    return write_text(
        "p.txt", record("idle", [0, 0]), record(RUST, [1000]), record("src/a.cc;_ZL4stepi", [2500]),
        record(LONG, [500]),
        record("main", [1, 5999], [{RUST: 50, OUTSIDE: 20, "idle": 1}, {RUST: 20, LONG: 9}]))


def test_table(profile):
    assert profmill("top", "-n", 3, profile).stdout == """\
 Share  Cumul.  Counts  Function
 60.0%   60.0%   6,000  main
                          ->  70% core::fmt::write
                          ->  20% (outside the profile)
                          ->   9% storage::engine::compaction::Scheduler::pick_next_job(\
storage::engine::Manifest const&, storage::engine::Stats*, unsigned long, unsigned long, bool)
 25.0%   85.0%   2,500  step(int) [src/a.cc]
 10.0%   95.0%   1,000  core::fmt::write
4 of 5 functions ran; -n 0 lists them all
"""


def test_inputs_are_added_up(profile):
    more = write_text("more.txt", record("idle", [5000, 5000]))
    assert " 50.0%   50.0%  10,000  idle\n" in profmill("top", profile, more).stdout


def test_empty_files_alone_are_an_error(profile):
    Path("empty").touch()
    assert profmill("top", "empty", profile).stdout == profmill("top", profile).stdout
    result = profmill("top", "--json", "empty", "empty", status=1)
    assert result.stdout == "" and "every input is empty" in result.stderr


def test_a_number_may_be_joined_to_its_option(profile):
    assert profmill("top", "-n1", profile).stdout == profmill("top", "-n", 1, profile).stdout
    assert "whole number, not '1x'" in profmill("top", "-n1x", profile, status=1).stderr


def test_json(profile):
    top = json.loads(profmill("top", "--json", "-n", 0, profile).stdout)
    assert (top["function_count"], top["functions_run"]) == (5, 4)
    assert [row["cumulative_share"] for row in top["functions"]] == [0.6, 0.85, 0.95, 1]
    assert top["functions"][0]["targets"][:2] == [
        {"name": RUST, "demangled": "core::fmt::write", "calls": 70}, {"calls": 20}]


@pytest.mark.parametrize("columns", [60, 80, 120])
def test_fits_the_terminal(profile, columns):
    text = screen("top", profile, columns=columns, env={"NO_COLOR": "1"})
    assert max(map(len, text.splitlines())) <= columns
    assert text.count("next_job") == 2 and "\033" not in text


def test_colour_changes_nothing_else(profile):
    coloured = screen("top", profile)
    assert "\033[" in coloured
    assert re.sub(r"\033\[[0-9;]*m", "", coloured) == screen("top", profile, env={"TERM": "dumb"})


def test_names_stay_text():
    name = 'a"\\\033[2J</script>é'
    write_text("p.txt", record(name, [1]), record("bad\udcff", [2]), record("-[A b:c:]", [3]))
    text = profmill("top", "p.txt").stdout
    assert 'a"\\?[2J</script>é\n' in text and "  -[A b:c:]\n" in text
    assert [f["name"] for f in shown("p.txt")["functions"]] == [name, "bad\ufffd", "-[A b:c:]"]


def test_pseudo_and_context_sensitive_counts_stay_out():
    write_text("p.txt", record("first", [3]), record("second", [9], hash=1 << 60),
               record("pseudo", [2**64 - 1]), header=":csir\n")
    assert "100.0%  100.0%       3  first\n1 of 2" in profmill("top", "p.txt").stdout
    assert "9  second\n1 of 1" in profmill("top", "--showcs", "p.txt").stdout
    assert shown("p.txt")["functions"][1] == {"name": "pseudo", "hash": f"0x{1:016x}",
                                              "pseudo": "hot"}


def test_nothing_ran():
    write_text("p.txt", record("idle", [0]))
    assert profmill("top", "p.txt").stdout == "0 of 1 function ran\n"


def test_refusals(profile):
    assert "absent: No such file" in profmill("top", profile, "absent", status=1).stderr
    assert "-fcs-profile-generate" in profmill("top", "--showcs", profile, status=1).stderr
    assert "--text" in profmill("show", "--json", "--text", profile, status=1).stderr


@pytest.mark.parametrize("options, names", [
    (["--function=ai"], ["main"]),
    (["--topn=2"], ["main", "src/a.cc;_ZL4stepi"]),
    (["--value-cutoff=1001"], ["src/a.cc;_ZL4stepi", "main"]),
    (["--value-cutoff=501", "--list-below-cutoff"], ["idle", LONG]),
    (["--function=ai", "--covered"], [RUST, "src/a.cc;_ZL4stepi", LONG, "main"]),
])
def test_show_chooses_among_functions(profile, options, names):
    listing = shown(profile, *options)
    assert [function["name"] for function in listing["functions"]] == names
    assert listing["summary"]["total_count"] == 10000
