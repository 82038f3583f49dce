"""`heap report` on made-up profiles: the table, JSON, folded stacks and pprof."""
import fcntl
import gzip
import os
import pty
import re
import shutil
import struct
import subprocess
import termios
from pathlib import Path

import pytest
from support.heap_profiles import with_extension
from support.heap_reports import (SYMBOLS, Program, blocks, function_names, report, report_json,
                                  site_names)
from support.mutation import assert_survives_damage
from support.tools import PROFMILL, profmill, run, tool

COLD = {"lifetime": 200_000, "density": 0.04}
MIXED = [
    ("main a", blocks(5000, count=2)),
    ("main b a", blocks(3000, count=1)),
    ("main b", blocks(1000, count=100)),
    ("main c", blocks(700, count=50, lifetime=0)),
    ("main d", blocks(300, **COLD)),
]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("heap") / "prog")


@pytest.fixture
def program(built, in_empty_folder):
    shutil.copy(built.path, "prog")
    built.write("mixed", MIXED)
    return built


def table_rows(text):
    return re.findall(r"^ +([-+\d.,]+(?: \w*B)?) +(\S+)  (\S+)", text, re.M)


def test_the_table(program):
    assert report("mixed", "-n", 2).stdout == """\
Allocated 9.77 KiB in 154 blocks from 5 contexts, 50 short-lived, 300 B cold.

    Allocated  Share  Site
     7.81 KiB  80.0%  a  prog.c:2
                      e.g. from  main  prog.c:1
                      7.81 KiB in 3 blocks from 2 contexts
                      not cold: lifetime 5 ms (needs 200 s), access density 1.00 (needs under 0.05)

       1000 B  10.0%  b  prog.c:3
                      called by  main  prog.c:1
                      1000 B in 100 blocks
                      not cold: lifetime 5 ms (needs 200 s), access density 1.00 (needs under 0.05)

That is 2 of 4 sites; --topn=0 lists all. Clang takes 1 of 5 contexts for cold. \
It hints only those that allocate with operator new, not with malloc.
"""


@pytest.mark.parametrize("metric, rows", [
    ("count", [("100", "64.9%", "b"), ("50", "32.5%", "c"), ("3", "1.9%", "a"),
               ("1", "0.6%", "d")]),
    ("short-lived", [("50", "100.0%", "c")]),
])
def test_rankings(program, metric, rows):
    assert table_rows(report("mixed", "--by", metric).stdout) == rows


def test_cold_sites_come_first_and_then_the_nearest_misses(program):
    program.write("raw", [("main a", blocks(900, lifetime=10)), ("main b", blocks(1, **COLD)),
                          ("main c", blocks(5, lifetime=190_000, density=0)),
                          ("main d", blocks(2, **COLD))])
    assert site_names(report_json("raw", "--by=cold")) == ["d", "b", "c", "a"]


def test_short_lived_blocks_are_those_that_the_sums_prove(program):
    program.write("raw", [("a", {"AllocCount": 100, "TotalLifetime": 5003, "MaxLifetime": 5000})])
    assert report_json("raw")["amounts"]["short_lived_count"] == 96


@pytest.mark.parametrize("contexts, verdict", [
    ([COLD], "cold: lifetime 200 s, access density 0.04"),
    ([{**COLD, "lifetime": 199_999}], "not cold: lifetime 199.9 s (needs 200 s)"),
    ([{**COLD, "density": 0.05}], "not cold: access density 0.05 (needs under 0.05)"),
    ([COLD, {**COLD, "lifetime": 1}],
     "partly cold: of 2 contexts, 1 cold, 1 with a lifetime under 200 s"),
    ([{**COLD, "density": 3}, {**COLD, "lifetime": 1}],
     "not cold: of 2 contexts, 0 cold, 1 with a lifetime under 200 s, "
     "1 with an access density of 0.05 or more"),
])
def test_verdicts_name_the_threshold_that_is_missed(program, contexts, verdict):
    program.write("raw", [(f"{caller} a", blocks(8, **fields))
                          for caller, fields in zip("bc", contexts)])
    assert f"  {verdict}\n" in report("raw").stdout


def test_a_short_run_is_told_why_it_gets_no_hints(program):
    program.write("raw", [("a", blocks(8, lifetime=3500, density=0.1))])
    assert "no hints: it needs an average lifetime of 200 s, and the longest is 3.5 s" in \
        report("raw").stdout
    assert "accessed too often" in report("raw", "--cold-lifetime=3").stdout
    text = report("raw", "--cold-lifetime=3", "--cold-density=0.2").stdout
    assert "  cold: " in text and "-memprof-ave-lifetime-cold-threshold=3" in text


def test_uncounted_accesses_are_not_taken_for_none(program):
    program.write("raw", [("a", blocks(8, lifetime=300_000, density=0))])
    Path("raw").write_bytes(with_extension(Path("raw").read_bytes(), program.path, [1], flags=3))
    document = report_json("raw")
    assert document["sites"][0]["coldness"]["verdict"] == "unknown"
    assert document["amounts"]["cold_bytes"] == 0


def test_callers_split_a_site(program):
    document = report_json("mixed", "--callers=1", "-n", 2)
    assert [(function_names(document, site["frames"]), site["amounts"]["bytes"])
            for site in document["sites"]] == [(["a", "main"], 5000), (["a", "b"], 3000)]


def test_json(program):
    document = report_json("mixed", "mixed")
    site = document["sites"][0]
    assert (document["version"], document["runs"], document["ranked_by"]) == (1, 2, "bytes")
    assert document["amounts"] == {"bytes": 20000, "count": 308, "short_lived_count": 100,
                                   "cold_bytes": 600}
    assert (site["function"], Path(site["file"]).name, site["line"]) == ("a", "prog.c", 2)
    assert [(function_names(document, context["frames"]), context["amounts"]["bytes"])
            for context in site["contexts"]] == [(["a", "main"], 10000), (["a", "b", "main"], 6000)]
    assert {key: value for key, value in site["coldness"].items() if key != "reason"} == {
        "verdict": "not cold", "contexts": 2, "cold": 0, "miss_lifetime": 2, "miss_density": 2,
        "longest_lifetime_ms": 5, "lowest_density": 1}


def test_folded(program):
    assert sorted(report("mixed", "--folded", "--by=count").stdout.splitlines()) == [
        "main;a 2", "main;b 100", "main;b;a 1", "main;c 50", "main;d 1"]


def test_names_stay_text(program):
    program.write("raw", [("less markup odd", blocks(8))])
    document = report_json("raw")
    assert function_names(document, document["sites"][0]["contexts"][0]["frames"]) == [
        SYMBOLS["odd"], SYMBOLS["markup"], "ns::operator<"]
    assert report("raw", "--folded").stdout == \
        f"ns::operator<;{SYMBOLS['markup']};two:parts?[31m \\ größe 8\n"
    assert "two;parts?[31m \\ größe" in report("raw").stdout


def pprof(*arguments):
    return run(tool("go"), "tool", "pprof", *arguments).stdout


def test_pprof_reads_the_profile(program):
    report("mixed", "--pprof=heap.pb.gz")
    assert gzip.decompress(Path("heap.pb.gz").read_bytes())
    rows = r"^ +(\d+)B? +\S+ +\S+ +(\d+)B? +\S+ +(\w+) \S*prog.c:(\d+)"
    assert re.findall(rows, pprof("-top", "-lines", "-unit=B", "heap.pb.gz"), re.M) == [
        ("8000", "8000", "a", "2"), ("1000", "4000", "b", "3"), ("700", "700", "c", "4"),
        ("300", "300", "d", "5"), ("0", "10000", "main", "1")]
    assert "of 154 total" in pprof("-top", "-alloc_objects", "heap.pb.gz")


def test_diff_across_builds(program):
    Program("new", preamble="\nint added(void) { return 1; }\n").write("later", [
        *MIXED[:2], ("main b", blocks(4000)), ("main c", blocks(100)), ("main e", blocks(2048))])
    arguments = ["later", "--diff", "mixed"]
    result = report(*arguments, "--pprof=diff.gz", "--profiled-binary=new",
                    "--profiled-binary=prog")
    assert table_rows(result.stdout) == [("+2.93 KiB", "+300%", "b"), ("+2.00 KiB", "new", "e")]
    assert "b  prog.c:5" in result.stdout and not result.stderr
    assert [(site["function"], site["base"]["bytes"], site["amounts"]["bytes"])
            for site in report_json(*arguments)["sites"]] == [
        ("b", 1000, 4000), ("e", 0, 2048), ("a", 8000, 8000), ("d", 300, 0), ("c", 700, 100)]
    assert "main;d 300 0\n" in report(*arguments, "--folded").stdout
    assert "No site grew" in report("mixed", "--diff", "mixed").stdout
    assert re.search(r"-600B .* c\n", pprof("-top", "-unit=B", "diff.gz"))


@pytest.mark.parametrize("binary, raw", [("target/release/app", "raw"),
                                         ("../x[1]/app", "../x[1]/raw")])
def test_the_binary_is_found_nearby(program, binary, raw, monkeypatch):
    os.mkdir("here")
    monkeypatch.chdir("here")
    os.makedirs(os.path.dirname(binary))
    os.rename("../prog", binary)
    assert site_names(report_json(program.write(raw, MIXED)))[0] == "a"


def test_a_missing_binary(program):
    os.remove("prog")
    message = report("mixed", status=1).stderr
    assert program.binary.build_id.hex() in message and "--profiled-binary" in message
    assert site_names(report_json("mixed", "--profiled-binary", program.path))[0] == "a"

    Path("ours").write_bytes(with_extension(Path("mixed").read_bytes(), "/gone/prog", [1] * 5))
    result = report("ours")
    assert "/gone/prog was rebuilt or removed" in result.stderr
    assert f"prog+0x{program.addresses['a']:x}" in result.stdout


def test_an_indexed_profile_has_guids_for_names(program):
    profmill("merge", "mixed", "--profiled-binary=prog", "-o", "indexed")
    assert table_rows(report("indexed").stdout)[0] == ("7.81 KiB", "80.0%", "0xa8b6f1c0b975c10c")


def on_terminal(columns, *arguments, **variables):
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    subprocess.run([PROFMILL, "heap", "report", *arguments], stdout=slave, check=True,
                   env={"TERM": "xterm", **variables})
    os.close(slave)
    text = b""
    with open(master, "rb", buffering=0) as terminal, pytest.raises(OSError):
        while True:
            text += terminal.read(4096)
    return text.decode()


@pytest.mark.parametrize("columns", [60, 80, 200])
def test_the_table_fits_the_terminal(program, columns):
    program.write("raw", [("markup less long", blocks(1 << 40, count=1 << 30)), *MIXED[:2]])
    text = on_terminal(columns, "raw", NO_COLOR="1")
    assert max(map(len, text.splitlines())) <= columns and "\033" not in text
    assert "ns::Table<...>::insert  prog.c:9" in text and "ns::operator<  prog.c:8" in text
    coloured = on_terminal(columns, "raw")
    assert coloured != text and re.sub("\033\\[[0-9;]*m", "", coloured) == text


@pytest.mark.parametrize("arguments, message", [
    ([], "needs a heap profile"),
    (["prog"], "prog: not a heap profile"),
    (["mixed", "--by=leaks"], "tells nothing of peaks and leaks"),
    (["mixed", "--folded", "-n", "3"], "--topn applies only"),
    (["mixed", "--cold-density=0"], "above 0"),
    (["mixed", "--html=mixed"], "would replace this profile"),
    (["mixed", "--html=prog", "--profiled-binary=prog"], "would replace this binary"),
    (["mixed", "--html=x", "--pprof=x"], "two outputs"),
    (["mixed", "--html=x", "--pprof=./x"], "two outputs"),
    (["mixed", "--html=prog"], "would replace this binary"),
    (["mixed", "--folded", "--callers=2"], "--callers applies only"),
    (["mixed", "--folded", "--cold-lifetime=2"], "need --by=cold"),
    (["mixed", "--json", "--html=-"], "two outputs"),
    (["mixed", "--html=no/x"], "cannot write no/x"),
    (["mixed", "--diff=absent"], "absent: No such file"),
])
def test_refusals(program, arguments, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = report(*arguments, status=1)
    assert message in result.stderr and not result.stdout
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_damaged_profiles(program):
    data = with_extension(Path("mixed").read_bytes(), program.path, [1] * 5)
    assert_survives_damage(data, "heap", "report", "damaged", "--diff=mixed", "--html=h",
                           "--pprof=p", count=60)
