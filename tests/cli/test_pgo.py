"""`profmill pgo`: its steps, its proof, its timing and its failures."""
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from support.projects import pgo, write_c_project, write_files
from support.tools import PROFMILL, llvm_profdata, profmill, run, tool

ALL_USED = "The build used 100.0% of the profile's counts"


@pytest.fixture(autouse=True)
def project(in_empty_folder, monkeypatch):
    tool("clang-22")
    write_c_project()
    Path("temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(Path("temporary").resolve()))
    yield
    assert not list(Path("temporary").glob("profmill*")) and not list(Path().glob("*.profraw"))


def test_the_printed_flags_repeat_the_build_in_another_checkout():
    result = pgo("make", "./app", "--train=./app twice", "-o", "my app.profdata")
    assert result.stderr.splitlines() == [
        "[1/3] building with instrumentation", "[2/3] training", "[3/3] building with the profile"]
    assert f"{ALL_USED}: 3 of 3 functions" in result.stdout
    assert "3,002  walk" in profmill("top", "my app.profdata").stdout
    assert "__llvm_prf" not in run("readelf", "-S", "app").stdout

    flags = shlex.split(result.stdout.splitlines()[-1])[1:]
    write_c_project("elsewhere")
    run("make", "-C", "elsewhere", f"CFLAGS=-O2 -Werror {shlex.join(flags)}")
    run("clang-22", "-O2", "-c", "walk.c", "-o", "plain.o")
    assert Path("walk.o").read_bytes() == Path("elsewhere/walk.o").read_bytes()
    assert Path("walk.o").read_bytes() != Path("plain.o").read_bytes()


def write_files_of_one_name(folder):
    """Both have a static step() of one structure, which only a pointer calls."""
    util = """
        static int step(int x) { return x % 3 ? x : x / 3; }
        int (*volatile NAME_step)(int) = step;
        int NAME(int count) { int sum = 0; while (count--) sum += NAME_step(count); return sum; }"""
    write_files({"a/util.c": util.replace("NAME", "a"), "b/util.c": util.replace("NAME", "b"),
                 "main.c": "int a(int), b(int); static int f(int n) { return n ? a(n) : 1; }\n"
                           "int main(void) { return !f(7000) || !b(20); }"}, folder)


@pytest.mark.parametrize("compiler, prefix, more", [
    ("clang-14", "", []), ("clang-22", "$PWD/", ["--context-sensitive"])])
def test_static_functions_in_files_of_one_name_keep_their_own_counts(compiler, prefix, more):
    build = f"{tool(compiler)} -O2 {prefix}a/util.c {prefix}b/util.c {prefix}main.c -o app"
    write_files_of_one_name(".")
    report = pgo(build, "./app", *more).stdout
    assert ALL_USED in report and "did not use" not in report
    shown = llvm_profdata("show", "--all-functions", "--ic-targets", "default.profdata").stdout
    assert re.findall(r"\[ *0, (\S+)[:;]step, +(\d+) \]", shown) in (
        [("a/util.c", "7000"), ("b/util.c", "20")], [("b/util.c", "20"), ("a/util.c", "7000")])
    assert os.getcwd() not in shown
    assert ("for each folder that it lies deeper" in report) == bool(prefix)

    flags = re.search(r"^  clang (.*)", report, re.M)[1]
    if prefix:
        flags = re.sub(r"(?<=dirname-prefix=)\d+", lambda depth: str(int(depth[0]) + 1), flags)
    write_files_of_one_name("deeper")
    run("sh", "-c", f"{build} {flags} -Wl,--build-id", cwd="deeper")
    assert Path("deeper/app").read_bytes() == Path("app").read_bytes()


def test_files_of_one_name_among_relative_and_absolute_paths():
    write_files_of_one_name(".")
    report = pgo("clang-22 -O2 -fno-inline a/util.c b/util.c $PWD/main.c", "./a.out").stdout
    assert ALL_USED in report and "the profile holds absolute paths" in report


@pytest.mark.parametrize("flags", ["-O2", "-O2 -flto=thin -fuse-ld=lld"])
def test_context_sensitive(flags):
    result = pgo(f"make CFLAGS='{flags}'", "./app", "--context-sensitive")
    assert ALL_USED in result.stdout
    assert "used 100.0% of the profile's context-sensitive counts" in result.stdout
    for more in ([], ["--showcs"]):
        assert "walk.c;step" in llvm_profdata("show", "--all-functions", *more,
                                              "default.profdata").stdout


def test_the_functions_that_the_build_did_not_use():
    result = pgo("make", "./app; sed -i 's/return x %/if (x == 7) return walk(2); &/' walk.c;"
                         "sed -i '1i int walk(int);' walk.c")
    assert "used 42.8% of the profile's counts: 2 of 3 functions" in result.stdout
    assert "did not use:\n   57.1%  step [walk.c]\n" in result.stdout


def test_a_build_that_misses_the_profile_fails():
    result = pgo("make", "./app; sed -i 's/walk(/stroll(/; s/step/pace/' walk.c main.c", status=1)
    assert "used 0.0% of the profile's counts" in result.stdout
    assert "step 3, building with the profile: the build used next to none" in result.stderr


def test_two_programs_with_a_main_under_werror():
    write_files({"other.c": "int main(int n, char **v) { while (n-- && v[n][0]) v++; return n; }"})
    assert ALL_USED in pgo("make && clang-22 -O2 -Werror other.c -o other", "./app").stdout


def test_a_build_that_does_not_optimize():
    assert "warning: the build does not optimize" in pgo("make CFLAGS=-g", "./app").stderr


@pytest.mark.parametrize("build, train, message", [
    ("echo the cause; exit 4", "./app", "step 1, building with instrumentation: 'echo"),
    ("make", "./app; echo the cause >&2; exit 4", "step 2, training: './app; echo"),
    ("make", "echo the cause", "the training must run a program that the build makes"),
])
def test_a_failed_step_shows_its_output_and_spares_the_old_profile(build, train, message):
    Path("default.profdata").write_text("old")
    errors = pgo(build, train, status=1).stderr
    assert "\nthe cause\n" in errors and message in errors
    assert Path("default.profdata").read_text() == "old"
    run("make")
    assert "__llvm_prf" not in run("readelf", "-S", "app").stdout


def test_a_compiler_error_in_the_last_build():
    errors = pgo("make", "./app; echo '#error the cause' >>walk.c", status=1).stderr
    assert "error: the cause" in errors and "step 3, building with the profile" in errors
    assert "1,001  walk" in profmill("top", "default.profdata").stdout


def test_a_build_that_deletes_profiles():
    assert ALL_USED in pgo("rm -f *.profdata; make", "./app").stdout
    assert "1,001  walk" in profmill("top", "default.profdata").stdout


def test_the_binary_output_of_a_failed_step_cannot_control_the_terminal():
    assert "\na?b?[2J\n" in pgo(r"printf 'a\0b\033[2J'; false", ":", status=1).stderr


def test_a_signal_stops_it():
    os.mkfifo("started")
    with subprocess.Popen([PROFMILL, "pgo", "--build=echo >started; exec sleep 600", "--train=:"],
                          stderr=subprocess.PIPE, text=True) as process:
        Path("started").read_text()
        process.send_signal(signal.SIGTERM)
        assert "stopped by a signal" in process.communicate(timeout=60)[1]


def test_measuring_runs_both_builds_in_turns():
    result = pgo("make", "./app", "--measure=./app && cksum <app >>sums", "--runs=4")
    check, *timed = Path("sums").read_text().splitlines()
    final = run("sh", "-c", "cksum <app").stdout.strip()
    assert check != final and timed == [check, final, final, check] * 2
    assert "in 4 runs of each" in result.stdout
    run("make", "--question")


# The command sleeps on its own, by which build is in place and by how often it has run.
SLEEPER = """
    ./app; echo >>turns; test -e plain || cp app plain
    if cmp -s app plain; then build=plain; else build=optimized; fi
    case $build:$(wc -l <turns) in $1) sleep 0.5; esac
"""


@pytest.mark.parametrize("slow, verdict", [
    ("plain:*", "The optimized build is faster"),
    ("optimized:*", "The optimized build is slower"),
    ("*:[24]", "The difference is within noise"),
])
def test_the_verdict_of_a_measurement(slow, verdict):
    write_files({"sleeper": SLEEPER})
    runs = 2 if "noise" in verdict else 7
    assert verdict in pgo("make", "./app", f"--measure=sh sleeper '{slow}'",
                          f"--runs={runs}").stdout


def test_a_failed_measurement_leaves_the_optimized_build():
    measure = "./app; echo >>turns; test -e plain || cp app plain; test $(wc -l <turns) = 1"
    result = pgo("make", "./app", f"--measure={measure}", status=1)
    assert "step 5, measuring" in result.stderr and ALL_USED in result.stdout
    assert Path("app").read_bytes() != Path("plain").read_bytes()


def test_measuring_a_copy_is_refused():
    errors = pgo("make && cp app copy", "./copy", "--measure=./copy", status=1).stderr
    assert "'./copy' runs no binary that the build linked" in errors


@pytest.mark.parametrize("arguments, message", [
    (["--train=x"], "--build is missing"),
    (["--build=x"], "--train is missing"),
    (["--build=make", "all", "--train=x"], "in quotes"),
    (["--build=x", "--train=x", "--runs=3"], "--runs needs --measure"),
    (["--build=x", "--train=x", "--measure=x", "--runs=1"], "at least 2"),
    (["--build=x", "--train=x", "-o", "-"], "must name a file"),
    (["--build=x", "--train=x", "-o", "absent/p"], "absent"),
])
def test_refusals(arguments, message):
    errors = profmill("pgo", *arguments, status=1).stderr
    assert message in errors and "[1/" not in errors
