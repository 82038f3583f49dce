"""Names in count profiles: chosen alike in text and JSON, and harmless wherever they are put."""
import re
from pathlib import Path

import pytest
from support.counts import CALLS, IR, Function, raw
from support.records import functions, record, shown, write_text
from support.terminal import screen
from support.tools import profmill

PSEUDO_HOT = (1 << 64) - 1


@pytest.mark.parametrize("options", [
    "--function=a", "--function=a --value-cutoff=6", "--covered", "--covered --function=a",
    "--covered --value-cutoff=6", "--topn=2", "--topn=1 --function=idle",
    "--topn=1 --all-functions", "--topn=9", "--list-below-cutoff --value-cutoff=6 --function=a",
    "--all-functions --value-cutoff=6"])
def test_json_and_text_choose_the_same_functions(options):
    write_text("p", record("fn_a", [5]), record("fn_ab", [7]), record("fn_c", [9]),
               record("fn_idle", [0]), record("fn_marked", [PSEUDO_HOT]))
    in_text = set(re.findall(r"fn_\w+", profmill("show", *options.split(), "p").stdout))
    assert in_text
    assert {function["name"] for function in shown("p", *options.split())["functions"]} == in_text


@pytest.mark.parametrize("name", ["#a.c;f", " f", "f ", "a\nb", "a\rb", "12", "0x1f", "$3", ":ir",
                                  "a\x02b"])
def test_text_refuses_a_name_that_would_not_read_back(name):
    Path("raw").write_bytes(raw([Function("a", 1, [1]), Function(name, 1, [2])]))
    result = profmill("merge", "--text", "-o", "out", "raw", status=1)
    assert "text cannot hold the name" in result.stderr and not Path("out").exists()


@pytest.mark.parametrize("name", ["a#b", "-[Shape area:]", "a,b.c;f", "1f", "$s4main", "é\tf"])
def test_text_keeps_other_odd_names(name):
    Path("raw").write_bytes(raw([Function(name, 1, [2], sites={CALLS: [[(name, 2)]]})], variant=IR))
    profmill("merge", "--text", "-o", "out", "raw")
    assert functions("out") == functions("raw")


@pytest.mark.parametrize("command", [
    "show --all-functions --ic-targets raw", "show --covered raw", "show --topn=1 raw",
    "show --text --all-functions raw", "show --json raw", "merge --text raw",
    "overlap --value-cutoff=1 raw raw", "top raw"])
def test_no_name_controls_the_terminal(command):
    name = "evil\x1b]0;title\x1b[2J\u009b1m"
    Path("raw").write_bytes(raw([Function(name, 1, [2], sites={CALLS: [[(name, 2)]]})], variant=IR))
    seen = screen(*command.split(), env={"NO_COLOR": "1"})
    assert "evil" in seen and "\x1b" not in seen and "\u009b" not in seen


def test_overlap_tells_the_hashes_of_one_name_apart():
    write_text("base", *(record("main", [n + 1], hash=n) for n in range(5000)))
    write_text("test", *(record("main", [n + 1], hash=n) for n in range(1, 5002)),
               record("other", [1]))
    report = profmill("overlap", "base", "test").stdout
    assert "overlap: 4999\n" in report and "mismatch: 2\n" in report
    assert "only in test_profile: 1\n" in report
