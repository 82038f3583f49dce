"""`profmill cov` beside a project's past: --changed, --baseline and --by-test."""
import shutil
from pathlib import Path

import pytest

from support.cov import (MAIN, SIGN, build, commit_all, cov, fraction, git, lcov_lines, lines,
                         record, sign_project, write)
from support.tools import profmill, run, tool

# Three lines move everything down; 8 and 9 are new, and so is the text of 17.
EDITED = "/*\n-- like a diff's header\n*/\n" + SIGN.replace("2 * x", "x + x").replace(
    "    if (x > 0)", "    if (x == 7)\n        return 7;\n    if (x > 0)")


def rerun(*tests):
    shutil.rmtree("raw", ignore_errors=True)
    for argument in tests:
        record(f"raw/{argument}", "build/app", argument)


def test_changed_lines():
    sign_project()
    commit_all()
    git("checkout", "-b", "topic")
    git("checkout", "main")
    write({"src/main.c": MAIN.replace("return 0", "return 0 + 0")})
    commit_all()  # What main has gained since is not this patch.
    git("checkout", "topic")
    sign_project(sign=EDITED)
    rerun("5", "-5")
    for setting in ["color.ui=always", "diff.mnemonicPrefix=true", "diff.external=false",
                    "diff.interHunkContext=9"]:
        git("config", *setting.split("="))

    for _ in ("edited", "committed"):
        result = profmill("cov", "report", "../raw", "--changed=main", "--by-test",
                          "--fail-under=changed=50", "--cobertura=../build/cov.xml", status=1,
                          env={"GIT_DIFF_OPTS": "-u5"}, cwd="src")
        assert result.stdout.endswith("""
Changed since main: 1 of 3 lines covered (33.3%)
src/lib/sign.c:9: changed, and not covered
src/lib/sign.c:17: changed, and not covered

Tests that reach the patch: 1 of 2
../raw/5  (1 line)
""")
        assert "16.67 points under 50%, which takes 1 more" in result.stderr
        git("commit", "--allow-empty", "-am", "Edit")
    assert cov("report", "raw", "--changed=HEAD", "--fail-under=changed=100")["gates"][0]["passed"]

    git("config", "--remove-section", "diff")
    said = run(tool("diff-cover"), "build/cov.xml", "--compare-branch=main").stdout
    assert "src/lib/sign.c (33.3%): Missing lines 9,17" in said


def test_renamed_untracked_and_odd_files():
    sign_project()
    write({".gitattributes": "*.c -diff\n"})
    commit_all()
    odd = 'src/s "é\\ x.c'
    git("mv", "src/lib/sign.c", odd)
    write({odd: SIGN.replace("2 * x", "x + x").replace("\n", "\r\n", 2).rstrip(),
           "src/new one.c": "void fresh(void)\n{\n}\n", "src/unbuilt.c": "void no(void) {}\n"})
    build("build/app", odd, "src/main.c", "src/new one.c")
    rerun("5")
    report = cov("report", "raw", "--changed=main")
    assert {path: lines(file["uncovered_changed_lines"]) for path, file in report["files"].items()
            } == {odd: [12], "src/main.c": [], "src/new one.c": [2, 3]}
    assert report["warnings"] == ["changed, but in no binary, and so not counted: src/unbuilt.c"]
    report = cov("report", "raw", "--changed=main", "--root=src", "--object=build")
    assert fraction(report["totals"]["changed"]) == (0, 3)


def test_changes_in_a_submodule():
    write({"src/lib/sign.c": SIGN})
    commit_all("src/lib")
    commit_all()
    sign_project(sign=EDITED)
    rerun("5")
    report = cov("report", "raw", "--changed=main")
    assert lines(report["files"]["src/lib/sign.c"]["uncovered_changed_lines"]) == [9, 17]


def test_a_bad_revision_stops_before_the_command():
    command = ["--", "touch", "ran"]
    assert "not a git repository" in profmill("cov", "run", "--changed=main", *command, status=1,
                                              env={"LC_ALL": "C"}).stderr
    commit_all()
    for revision in ("nowhere", "--output=ran"):
        assert "git knows no revision" in profmill("cov", "run", f"--changed={revision}", *command,
                                                   status=1).stderr
    assert not Path("ran").exists()


def moves(*options):
    report = cov("report", "raw", "--object=build", "--baseline=old.info", *options)
    file = next(file for path, file in report["files"].items() if "main" not in path)
    return lines(file["lost_lines"]), lines(file["gained_lines"]), report["warnings"]


def test_the_baseline_follows_lines():
    sign_project()
    commit_all()
    rerun("-5")
    cov("report", "raw", "--lcov=old.info")
    sign_project(sign=EDITED)
    rerun("5")
    expected = ([7], [10, 11, 13], [])
    assert moves() == moves("--changed=main") == expected
    assert profmill("cov", "report", "raw", "--baseline=old.info").stdout.endswith("""
Since old.info: 1 line lost, 3 gained; line coverage was 53.3% and is 64.7%
src/lib/sign.c:7: lost
src/lib/sign.c:10: gained
src/lib/sign.c:11: gained
src/lib/sign.c:13: gained
""")

    # The same from CI's checkout, saved on Windows, with a record for each of two tests.
    text = Path("old.info").read_text().replace("SF:", "SF:/ci/work/")
    text += "\nTN:x\n" + text.replace(",1\n", ",0\n")
    write({"old.info": "\ufeff" + text.replace("\n", "\r\n")})
    assert moves() == expected

    git("mv", "src/lib/sign.c", "src/moved.c")
    commit_all()
    build("build/app", "src/moved.c", "src/main.c")
    rerun("5")
    assert moves("--changed=HEAD~") == expected


def test_without_a_patch_the_baseline_follows_functions():
    sign_project()
    rerun("-5")
    cov("report", "raw", "--lcov=old.info")
    twice = SIGN[SIGN.index("int twice"):]
    sign_project(sign=twice + "\n" + SIGN.replace(twice, ""))
    rerun("5")
    assert moves() == ([9], [10, 11, 13], [])
    sign_project(sign=EDITED)
    rerun("5")
    lost, gained, (warning,) = moves()
    assert lost == gained == [] and "7 lines of the baseline could not be followed" in warning


@pytest.mark.parametrize("text, said", [
    ("", "not an lcov tracefile"), ('{"data": []}', "not an lcov tracefile"),
    ("SF:a.c\nDA:1,1\n", "truncated"), ("SF:a.c\nDA:1,x\nend_of_record\n", "line 2: expected DA"),
    ("DA:1,1\n", "line 1: DA has no SF")])
def test_bad_baselines(text, said):
    write({"old.info": text})
    result = profmill("cov", "run", "--baseline=old.info", "true", status=1)
    assert f"old.info: {said}" in result.stderr


def test_each_test_has_the_lines_that_it_runs_alone():
    write({"app.cc": """\
#include <stdlib.h>
#define BIG(x) ((x) > 5 && \\
                (x) < 9)
template <class T> T half(T x)
{
    if (BIG(x))
        return x / 2;
    return x;
}
int main(int, char **argv)
{
    const int n = atoi(argv[1]);
    auto late = [](int x) {
        return half(x * 1.0);
    };
    switch (n % 3) {
    case 0:
        late(n);
        break;
    case 1:
        half(n);
    default:
        for (int i = 4; i < n; i++)
            if (i == 6)
                exit(0); // LCOV_EXCL_LINE
    }
}
"""})
    build("build/app", "app.cc")
    rerun(*"012678")
    report = cov("report", "raw", "--by-test", "--lcov=tests.info")
    assert len(report["tests"]) == len(report["files"]["app.cc"]["tests"]) == 6
    for entry in report["files"]["app.cc"]["tests"]:
        name = report["tests"][entry["test"]]["name"]
        assert entry["lines"] == cov("report", name)["files"]["app.cc"]["covered_lines"]
        in_lcov = lcov_lines("tests.info", name.replace("/", "_"))["app.cc"]
        assert list(in_lcov) == lines(entry["lines"])
    cov("report", "raw", "--lcov=plain.info")
    assert lcov_lines("tests.info") == lcov_lines("plain.info")
