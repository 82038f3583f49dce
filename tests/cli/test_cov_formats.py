"""The reports of `profmill cov`, as people and other tools read them."""
import itertools
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.cov import MAIN, SIGN, build, cov, fraction, lcov_lines, record, write
from support.terminal import screen
from support.tools import BUILD, profmill, run, tool

ODD = "src/<b>&\"`|é\x1b\udcff.c"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    steps = "".join(f"    if (x == {n})\n        x++;\n" for n in range(1, 40))
    files = {"src/lib/sign.c": SIGN, "src/main.c": MAIN.replace("i < argc", "i < argc && argv[i]"),
             "src/a_rather_long_folder/and_a_longer_name_for_a_file.c":
             f"__attribute__((constructor)) void steps(void)\n{{\n    int x = 0;\n{steps}}}\n",
             ODD: "void odd(void) {}\n"}
    write(files, folder)
    build("app", *files, "-fcoverage-mcdc", cwd=folder)
    record(folder / "raw/up", folder / "app", "5")
    record(folder / "raw/zero", folder / "app", "0")
    return folder


def test_table(built):
    assert profmill("cov", "report", "raw", "--include=sign.c", "--include=main.c",
                    cwd=built).stdout == """\
File                       Lines    Branches   Functions       MC/DC  Uncovered lines
src/                 73.3% 11/15   75.0% 6/8   66.7% 2/3   50.0% 1/2
  src/lib/           60.0%  6/10   75.0% 3/4   50.0% 1/2       -
    src/lib/sign.c   60.0%  6/10   75.0% 3/4   50.0% 1/2       -      4, 11-13
  src/main.c        100.0%   5/5   75.0% 3/4  100.0% 1/1   50.0% 1/2
Total                73.3% 11/15   75.0% 6/8   66.7% 2/3   50.0% 1/2
"""


@pytest.mark.parametrize("columns", [30, 50, 80, 160])
def test_the_table_fits(built, columns):
    shown = screen("cov", "report", str(built / "raw"), f"--root={built}", f"--object={built}",
                   "--exclude=*b>*", columns=columns)
    rows = re.sub("\x1b\\[[0-9;]*m", "", shown).splitlines()
    assert "\x1b[0;32m" in shown and max(map(len, rows)) <= columns
    assert re.match(r"Total +55\.2%", rows[-1])
    if columns >= 80:
        assert any(re.search(r"%.* 5, 7, .*\.\.\.$", row) for row in rows)


def test_names_stay_text(built):
    table = profmill("cov", "report", built / "raw", f"--root={built}", "--markdown=cov.md",
                     "--cobertura=cov.xml").stdout
    assert "\x1b" not in table
    names = [entry.get("filename") for entry in ElementTree.parse("cov.xml").iter("class")]
    assert "src/<b>&\"`|é\ufffd\ufffd.c" in names
    assert "| `` src/<b>&\"`\\|é?" in Path("cov.md").read_text(errors="replace")


def test_all_formats_agree(built):
    report = cov("report", built / "raw", f"--root={built}", "--exclude=*b>*", "--lcov=cov.info",
                 "--cobertura=cov.xml", "--markdown=cov.md", "--fail-under=mcdc=75", status=1)
    lines, branches = (fraction(report["totals"][metric]) for metric in ("lines", "branches"))

    root = ElementTree.parse("cov.xml").getroot()
    assert (int(root.get("lines-covered")), int(root.get("lines-valid"))) == lines
    assert {entry.get("filename"): {int(line.get("number")): int(line.get("hits"))
                                    for line in entry.find("lines")}
            for entry in root.iter("class")} == lcov_lines("cov.info")
    sides = re.findall(r"\((\d+)/(\d+)\)", Path("cov.xml").read_text())
    assert tuple(sum(map(int, column)) for column in zip(*sides)) == branches
    assert [entry.get("name") for entry in root.iter("package")] == [
        "src", "src/a_rather_long_folder", "src/lib"]

    markdown = Path("cov.md").read_text()
    assert "| 55.2%% (%d/%d) |" % lines in markdown and "**Gate on mcdc failed:**" in markdown
    assert ("| `src/lib/sign.c` | 60.0% (6/10) | 75.0% (3/4) | 50.0% (1/2) | - | 4, 11-13 |"
            in markdown)


@pytest.mark.parametrize("options", [[], ["--by-test"]])
def test_genhtml_reads_the_tracefile(built, tmp_path, options):
    totals = cov("report", "raw", "--exclude=*b>*", f"--lcov={tmp_path}/cov.info", *options,
                 cwd=built)["totals"]
    result = run(tool("genhtml"), tmp_path / "cov.info", "--branch-coverage", "--show-details",
                 "-o", tmp_path / "html", cwd=built)
    assert result.stderr == ""
    for metric in ("lines", "functions", "branches"):
        assert "(%d of %d %s)" % (*fraction(totals[metric]), metric) in result.stdout
    details = "".join(page.read_text() for page in Path("html").rglob("index-detail.html"))
    assert ("raw_zero" in details) == bool(options)


def test_each_allocation_fails_in_turn(built):
    """The command then says so, or gives the whole result."""
    command = ["cov", "report", built / "raw/up", f"--root={built}", f"--object={built}/app",
               "--include=sign.c", "--by-test", "--fail-under=lines=1", "--lcov=cov.info"]
    profmill(*command)
    shutil.copy("cov.info", "old.info")
    command.append("--baseline=old.info")
    whole = profmill(*command).stdout, Path("cov.info").read_text()
    for number in itertools.count(1):
        Path("cov.info").write_text("")
        result = run(BUILD / "tests/profmill_short_of_memory", *command, status=None,
                     env={"FAIL_ALLOCATION": number, "PATH": ""})
        if result.returncode:
            assert result.returncode == 1 and "memory" in result.stderr, (number, result.stderr)
        else:
            assert (result.stdout, Path("cov.info").read_text()) == whole, number
        if "[allocation failed]" not in result.stderr:
            break
    assert number > 100 and result.returncode == 0
