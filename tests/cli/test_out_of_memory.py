"""Each allocation fails in turn. The command then fails cleanly, or gives the whole result."""
import itertools
from pathlib import Path

import pytest

from support.counts import CALLS, IR, SIZES, TEMPORAL, VTABLES, Function, raw, text, write
from support.tools import BUILD, profmill, run

FUNCTIONS = [Function("helper", 7, [1, 3], b"\5", {SIZES: [[(8, 2), (64, 1)]]}),
             Function("main", 9, [2, 2000, 0], sites={CALLS: [[], [("helper", 3)]],
                                                      VTABLES: [[("_ZTV1A", 3)]]})]
SAMPLES = "main:100:10\n 1: 10 helper:7\n 2: inlined:90\n  1: 90\nhelper:7:7\n 1: 7\n"


@pytest.mark.parametrize("command", [
    "merge -j 1 --failure-mode=all --keep-vtable-symbols -r names raws indexed text bad",
    "merge -j 1 --text -f list",
    "show --all-functions --ic-targets --topn=1 --detailed-summary raws/1",
    "merge -j 1 --sample --compress-all-sections samples samples",
    "overlap indexed indexed",
    "order indexed",
], ids=["merge", "text", "show", "sample", "overlap", "order"])
def test_each_allocation_fails_in_turn(command):
    for number in (1, 2):
        write(f"raws/{number}", raw(FUNCTIONS, variant=IR | TEMPORAL, base=number << 20,
                                    ids=[b"id"], vtables=["_ZTV1A"]))
    profmill("merge", "--keep-vtable-symbols", "raws", "-o", "indexed")
    write("text", text([Function("other", 1, [1], b"\1", FUNCTIONS[1].sites)], ":ir"))
    write("bad", "f\n")
    write("names", "other another\n")
    write("list", "2,text\n")
    write("samples", SAMPLES)
    profmill(*command.split(), "-o", "out")
    whole = Path("out").read_bytes()

    for number in itertools.count(1):
        write("out", "old")
        result = run(BUILD / "tests/profmill_short_of_memory", *command.split(), "-o", "out",
                     env={"FAIL_ALLOCATION": number}, status=None)
        if result.returncode:
            assert (result.returncode, Path("out").read_text()) == (1, "old"), result.stderr
            assert "memory" in result.stderr, number
        else:
            assert Path("out").read_bytes() == whole, number
        if "[allocation failed]" not in result.stderr:
            break
    assert number > 10 and result.returncode == 0
