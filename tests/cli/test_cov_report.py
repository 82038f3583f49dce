"""`profmill cov report`: which binaries and sources count, and whose counts are whose."""
import os
import shutil
from pathlib import Path

import pytest

from support.cov import (SIGN, build, cov, fraction, lcov_lines, line_fractions, lines, record,
                         sign_project, write)
from support.tools import clang, profmill, run

TOOL = "int main(void)\n{\n    int x = %d;\n    return x - x;\n}\n"
SIGN_LINES = {"src/lib/sign.c": (5, 10), "src/main.c": (5, 5)}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sign")
    sign_project(folder)
    record(folder / "raw/positive.profraw", folder / "build/app", "5")
    return folder


def three_programs(*flags):
    write({"a/tool.c": TOOL % 1, "b/tool.c": TOOL % 2,
           "c.c": "int main(void)\n{\n    int x = 3;\n    x++;\n    return x - x;\n}\n"})
    for name, source in [("a", "a/tool.c"), ("b", "b/tool.c"), ("c", "c.c")]:
        build(f"build/{name}", source, *flags)


def test_a_program_that_never_ran_is_uncovered():
    three_programs()
    record("raw/a", "build/a")
    profmill("merge", "-o", "a.profdata", "raw")
    for counts in ("raw", "a.profdata"):
        report = cov("report", counts, "--object=build")
        assert line_fractions(report) == {"a/tool.c": (4, 4), "b/tool.c": (0, 4), "c.c": (0, 5)}
        assert round(report["totals"]["lines"]["percent"]) == 31
        assert report["stderr"] == ""

    record("raw/b1", "build/b")
    record("raw/b2", "build/b")
    profmill("merge", "-o", "both.profdata", "raw")
    report = cov("report", "both.profdata", "--object=build")
    assert line_fractions(report) == {"a/tool.c": (4, 4), "b/tool.c": (4, 4), "c.c": (0, 5)}

    cov("report", "raw", "--object=build", "--save=shard")
    cov("report", "shard", "raw/a", "--object=build", "--lcov=cov.info")
    assert [counts[3] for counts in lcov_lines("cov.info").values()] == [2, 2, 0]
    cov("report", "raw/a", "--save=shard")
    assert cov("report", "shard", "--object=build")["totals"]["lines"]["covered"] == 4


def test_a_shard_from_an_old_clang_keeps_its_build_id():
    for name in "ab":
        write({f"{name}.c": "int main(void)\n{\n    return 0;\n}\n"})
        build(f"build/{name}", f"{name}.c", "-Wl,--build-id", release=14)
    record("raw/a", "build/a")
    cov("report", "raw", "--save=shard")
    report = cov("report", "shard", "--object=build")
    assert line_fractions(report) == {"a.c": (3, 3), "b.c": (0, 3)} and report["stderr"] == ""


def test_a_shard_remembers_that_counts_were_lost():
    sign_project()
    record("raw/1.profraw", "build/app")
    write({"raw/killed.profraw": ""})
    cov("report", "raw", "--save=shard")
    assert cov("report", "shard", "--fail-under=lines=1", status=1)["lost_counts"]
    cov("report", "raw/1.profraw", "--save=shard")
    assert not cov("report", "shard", "--fail-under=lines=1")["lost_counts"]


def test_a_merged_profile_of_programs_that_look_alike_invents_nothing():
    for name, arguments in [("a", ["x"]), ("b", [])]:
        write({f"{name}.c": "int main(int n, char **v)\n{\n    if (n > 1)\n        n++;\n}\n"})
        build(name, f"{name}.c")
        record(f"raw/{name}", f"./{name}", *arguments)
    assert line_fractions(cov("report", "raw")) == {"a.c": (4, 4), "b.c": (3, 4)}
    profmill("merge", "-o", "both.profdata", "raw")
    report = cov("report", "both.profdata")
    assert report["totals"]["lines"]["covered"] == 0 and report["lost_counts"]
    assert "cannot tell whether main ran" in report["stderr"]


def test_binaries_without_build_ids_go_by_their_functions():
    three_programs("-Wl,--build-id=none")
    write({"src/own.c": "static int own(void) { return 0; }\nint main(void) { return own(); }\n"})
    build("build/own", "src/own.c", "-Wl,--build-id=none")
    record("raw/own", "build/own")
    report = cov("report", "raw", "--object=build")
    assert (report["totals"]["lines"]["covered"], report["stderr"]) == (2, "")
    record("raw/a", "build/a")
    report = cov("report", "raw", "--object=build")
    assert report["totals"]["lines"]["covered"] == 2
    assert "link with --build-id" in report["stderr"]


def test_a_binary_that_ran_is_found_or_is_an_error():
    sign_project()
    write({"other.c": "int other(void) { return 0; }\nint main(void) { return other(); }\n"})
    build("build/other", "other.c")
    record("raw/app", "build/app", "5")
    record("raw/other", "build/other")
    profmill("merge", "-o", "all.profdata", "raw")
    assert line_fractions(cov("report", "raw")) == {"other.c": (2, 2), **SIGN_LINES}

    os.remove("build/other")
    for counts in ("raw", "all.profdata"):
        result = profmill("cov", "report", counts, "--object=build", "--lcov=cov.info", status=1)
        assert "cannot find the binary" in result.stderr and "--object" in result.stderr
        assert not Path("cov.info").exists()
    report = cov("report", "raw", "--allow-missing")
    assert line_fractions(report) == SIGN_LINES and "raw/other" in report["warnings"][0]


def test_shared_code_gets_each_count_once():
    sign_project()
    build("build/again", "src/lib/sign.c", "src/main.c", "-O1")
    shutil.copy("build/app", "build/copy")
    run("objcopy", "--only-keep-debug", "build/app", "build/a.debug")
    record("raw/1", "build/app", "5")
    record("raw/2", "build/again", "5", "6")
    profmill("merge", "-o", "all.profdata", "raw")
    for counts, expected in [(["raw"], 3), (["all.profdata"], 3), (["raw", "all.profdata"], 6)]:
        cov("report", *counts, "--object=build", "--lcov=cov.info")
        assert lcov_lines("cov.info")["src/lib/sign.c"][6] == expected


@pytest.mark.parametrize("flags, release", [
    (["-mllvm", "-profile-correlate=binary"], 22),
    (["-mllvm", "-enable-single-byte-coverage"], 22), ([], 14)])
def test_other_kinds_of_raw_profile(built, flags, release):
    build("app", built / "src/lib/sign.c", built / "src/main.c", *flags, release=release)
    record("raw/1", "./app", "5")
    report = cov("report", "raw", "--object=app", f"--root={built}", "--by-test")
    assert line_fractions(report) == SIGN_LINES
    sign = report["files"]["src/lib/sign.c"]
    assert sign["tests"] == [{"test": 0, "lines": sign["covered_lines"]}]


def test_shards_of_other_checkouts_add_up(built, tmp_path):
    sign_project("theirs")
    record("raw/negative", "theirs/build/app", "-5")
    profmill("merge", "-o", "shard.profdata", "raw")
    both = {"src/lib/sign.c": (6, 10), "src/main.c": (5, 5)}
    ours = [built / "raw", f"--object={built}/build", f"--root={built}"]
    assert line_fractions(cov("report", *ours, "shard.profdata")) == both
    assert line_fractions(cov("report", *ours, "raw", "--object=theirs/build")) == both
    shutil.rmtree("theirs/src")
    report = cov("report", *ours, "raw", "--object=theirs/build", "--lcov=cov.info")
    assert f"taking {tmp_path}/theirs/ for a checkout" in report["stderr"]
    assert fraction(report["totals"]["functions"]) == (2, 3)
    assert lcov_lines("cov.info")["src/lib/sign.c"][3] == 2


def test_a_shard_of_another_checkout_finds_its_program():
    for checkout in ("ours", "theirs"):
        for name in "ab":
            text = f"void {name}(void) {{}}\nint main(void) {{ {name}(); }}\n"
            write({f"{name}.c": text}, checkout)
            build(f"build/{name}", f"{name}.c", cwd=checkout)
    record("theirs/raw", "theirs/build/a")
    cov("report", "raw", "--save=../shard", cwd="theirs")
    report = cov("report", "../shard", "--object=build", cwd="ours")
    assert line_fractions(report) == {"a.c": (2, 2), "b.c": (0, 2)} and report["warnings"] == []


def test_another_project_with_the_same_names_is_no_checkout(built, tmp_path):
    sign_project("theirs", "\n" + SIGN)
    write({"theirs/src/main.c": "int main(void) { return 0; }\n"})
    build("theirs/build/app", "theirs/src/lib/sign.c", "theirs/src/main.c")
    record("raw/1", "theirs/build/app")
    arguments = ["raw", "--object=theirs/build", f"--root={built}"]
    result = profmill("cov", "report", *arguments, status=1)
    assert "no source in the project" in result.stderr and "--path-equivalence" in result.stderr
    report = cov("report", *arguments, f"--path-equivalence={tmp_path}/theirs,{built}")
    assert list(report["files"]) == list(SIGN_LINES)


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """A project, reached through a link, with code from outside it and code that was fetched."""
    folder = tmp_path_factory.mktemp("mixed")
    names = ["outside/far", "p/src/a", "p/src/deep/b_test", "p/tests/c",
             "p/build/_deps/x-src/src/d", "p/vendor/crate/e"]
    write({f"{name}.c": f"void f{n}(void) {{}}\n" for n, name in enumerate(names)}, folder)
    write({"main.c": "int main(void) { return 0; }\n", "vendor/crate/.cargo-checksum.json": "",
           ".git/HEAD": ""}, folder / "p")
    (folder / "link").symlink_to("p")
    build(folder / "p/build/app", folder / "link/src/../main.c", *(f"{n}.c" for n in names),
          cwd=folder)
    record(folder / "p/build/raw", folder / "p/build/app")
    return folder


@pytest.mark.parametrize("options, expected", [
    ([], "main a b_test c"),
    (["--exclude=tests"], "main a b_test"),
    (["--exclude=*_test.c", "--exclude=./tests/"], "main a"),
    (["--exclude=*/tests/*"], "main a b_test"),
    (["--exclude=src/**/a.c"], "main b_test c"),
    (["--exclude={}/p/src"], "main c"),
    (["--include=src"], "a b_test"),
    (["--include=*.c"], "main a b_test c"),
    (["--include=src", "--exclude=deep"], "a"),
    (["--include=.", "--include=vendor/crate"], "main a b_test c e"),
    (["--include=../outside"], "far main a b_test c"),
    (["--include={}/outside/*.c", "--exclude=."], "far"),
])
def test_sources_that_count(mixed, options, expected):
    report = cov("report", "raw", "--object=app", *(option.format(mixed) for option in options),
                 cwd=mixed / "link/build")
    assert " ".join(Path(path).stem for path in report["files"]) == expected
    assert report["stderr"] == "" and report["root"] == str(mixed / "p")


def test_patterns_that_miss_are_named(built):
    assert "--exclude=test matches no source" in cov("report", "raw", "--exclude=test",
                                                     cwd=built)["stderr"]
    assert "leave no source file" in profmill("cov", "report", "raw", "--exclude=src", status=1,
                                              cwd=built).stderr


def test_a_build_folder_is_not_taken_for_the_project_in_silence(built):
    write({"made.c": "void made(void) {}\n"})
    build("app", "made.c", built / "src/main.c", built / "src/lib/sign.c")
    record("raw", "./app")
    assert "--root names the project's folder" in cov("report", "raw")["warnings"][0]
    assert cov("report", "raw", "--root=.")["warnings"] == []


MARKED = """\
int f(int x)
{
    if (x == 1)
        return 1; // LCOV_EXCL_LINE
    // GCOVR_EXCL_START
    if (x == 2)
        return 2;
    // GCOVR_EXCL_STOP
    if (x == 3) /* GRCOV_EXCL_BR_LINE */
        return 3;
    // LCOV_EXCL_BR_START
    if (x == 4)
        return 4; // NOT_LCOV_EXCL_LINE, LCOV_EXCL_LINES
    // LCOV_EXCL_BR_STOP
    return 0;
}
int g(void) // GCOVR_EXCL_FUNCTION
{
    return 1;
}
// GRCOV_EXCL_START
int main(void)
{
    return f(0);
}
"""


@pytest.mark.parametrize("start, ending", [("", "\n"), ("\ufeff", "\r\n")])
def test_exclusion_markers(start, ending):
    write({"marked.c": start + MARKED.replace("\n", ending)})
    build("app", "marked.c")
    record("raw", "./app")
    report = cov("report", "raw", "--lcov=cov.info")
    file = report["files"]["marked.c"]
    assert lines(file["uncovered_lines"]) == [10, 13]
    assert lines(file["excluded_lines"]) == [4, 5, 6, 7, 17, 18, 19, 20]
    assert (fraction(file["branches"]), fraction(file["functions"])) == ((1, 2), (2, 2))
    assert sorted(lcov_lines("cov.info")["marked.c"]) == [2, 3, 9, 10, 12, 13, 15, 16, 23, 24, 25]
    assert report["warnings"] == [
        "marked.c:21: GRCOV_EXCL_START has no STOP after it, and so excludes nothing"]


def test_gates(built):
    def judge(*gates, status):
        return profmill("cov", "report", "raw", *(f"--fail-under={gate}" for gate in gates),
                        status=status, cwd=built).stderr

    judge("lines=66.66", " Functions = 66 % ", "regions=1", "branches=66.666666", status=0)
    said = judge("lines=80", "functions=50", "branches=66.666667", status=1)
    assert ("--fail-under=lines: 10 of 15 lines are covered, 66.66%: 13.34 points under 80%, "
            "which takes 2 more") in said
    assert "=branches" in said and "=functions" not in said
    assert "no MC/DC conditions were measured" in judge("mcdc=1", status=1)
    assert "needs --changed" in judge("changed=1", status=1)
    for bad in ["80", "line=80", "lines", "lines=101", "lines=-1", "lines=8,5", "lines=nan"]:
        assert "expected" in judge(bad, status=1)


def test_lost_counts_fail_a_gate(built):
    write({"killed.profraw": ""})
    arguments = [built / "raw", "killed.profraw", f"--root={built}"]
    assert cov("report", *arguments)["lost_counts"]
    report = cov("report", *arguments, "--fail-under=lines=1", status=1)
    assert "counts were lost" in report["stderr"]
    Path("killed.profraw").write_bytes((built / "raw/positive.profraw").read_bytes()[:200])
    assert "killed.profraw: truncated" in profmill("cov", "report", *arguments, status=1).stderr


def test_stale_counts_fail_a_gate(built):
    profmill("merge", "-o", "old.profdata", built / "raw")
    sign_project(sign=SIGN.replace("if (x < 0)", "while (x < 0)"))
    report = cov("report", "old.profdata", "--object=build", "--fail-under=lines=1", status=1)
    assert report["lost_counts"] and "sign" in report["warnings"][0]


def test_refusals(built):
    clang(22, built / "src/lib/sign.c", built / "src/main.c", "-o", "plain")
    raw = built / "raw/positive.profraw"
    for arguments, said in [
        ([], "needs profiles"),
        ([raw, "--object=plain"], "nothing in it was compiled with coverage"),
        ([raw, "--object=."], "nothing in it was compiled with coverage"),
        ([raw, "--object=absent"], "absent"),
        ([raw, f"--lcov={raw}"], "would replace the profile"),
        ([raw, "--lcov=x", "--markdown=./x"], "--lcov and --markdown both name"),
        ([raw, "--lcov=-", "--json"], "only one report"),
        ([raw, "--html=absent/x"], "cannot write"),
        ([raw, "--build=make"], "build"),
    ]:
        assert said in profmill("cov", "report", *arguments, status=1).stderr
