"""`profmill cov run`: from projects that know nothing of coverage to a report."""
import os
import shutil
from pathlib import Path

import pytest

from support.cov import (MAIN, SIGN, build, commit_all, cov, fraction, lcov_lines,
                         line_fractions, lines, sign_project, write)
from support.tools import profmill, run, tool

HOST = """\
#include <dlfcn.h>
int main(void)
{
    return ((int (*)(void))dlsym(dlopen("./plugin.so", RTLD_NOW), "plugged"))();
}
"""

FILES = {
    "sign.c": SIGN, "main.c": MAIN, "host.c": HOST,
    "plugin.c": "int plugged(void)\n{\n    return 0;\n}\n",
    "spare.c": "int spare(int a, int b)\n{\n    return a && b;\n}\n",
    "idle.c": "int main(void)\n{\n    return 0;\n}\n",
    "Makefile": """\
all: app idle plugin.so
libsign.a: sign.o spare.o; ar rc $@ $^
app: main.o libsign.a; $(CC) -o $@ $^
plugin.so: plugin.c; $(CC) -shared -fPIC -o $@ $<
check: host; ./app 5 && env -i ./app -5 && env -i ./host && echo all passed
""",
}


def test_make():
    write(FILES)
    env = {"CC": tool("clang-22")}
    run("make", env=env)
    report = cov("run", "--build=make -B", "--mcdc", "--by-test", "--", "make", "check", env=env)
    assert line_fractions(report) == {"host.c": (3, 3), "idle.c": (0, 3), "main.c": (5, 5),
                                      "plugin.c": (3, 3), "sign.c": (6, 10), "spare.c": (0, 3)}
    assert fraction(report["totals"]["mcdc"]) == (0, 2)
    assert report["warnings"] == [] and "all passed" in report["stderr"]
    assert [test["name"] for test in report["tests"]] == ["./app -5", "./app 5", "./host"]
    assert [lines(test["lines"]) for test in report["files"]["sign.c"]["tests"]] == [
        [2, 3, 4], [2, 3, 5, 6, 8]]
    assert [test["test"] for test in report["files"]["plugin.c"]["tests"]] == [2]

    run("make", "all", "check", env=env)
    assert not list(Path().glob("*.profraw")), "the next plain build has no coverage"


def test_without_a_build_it_finds_what_ran():
    write(FILES)
    build("host", "host.c")
    build("plugin.so", "plugin.c", "-shared", "-fPIC")
    build("idle", "idle.c")
    report = cov("run", "./host")
    assert line_fractions(report) == {"host.c": (3, 3), "plugin.c": (3, 3)}
    assert "only the binaries that ran" in report["stderr"]
    assert line_fractions(cov("run", "--object=.", "./host"))["idle.c"] == (0, 3)
    result = profmill("cov", "run", "sh", "-c", "./host && ./idle && rm idle", status=1)
    assert "--allow-missing" in result.stderr and result.stdout == ""


def test_static_functions_of_one_name_in_files_of_one_name():
    helper = "static int helper(void) { return %d; }\n"
    write({"a/util.c": helper % 1 + "int a(void) { return helper(); }\n",
           "b/util.c": helper % 0 + "int main(void) { return helper(); }\n"})
    build("app", "a/util.c", "b/util.c")
    report = cov("run", "./app")
    assert report["files"]["a/util.c"]["covered_lines"] == []
    assert "two static functions named util.c:helper" in report["warnings"][0]

    clang = tool("clang-22")
    report = cov("run", f"--build={clang} -c a/util.c && {clang} util.o b/util.c -o app", "./app")
    assert line_fractions(report) == {"a/util.c": (0, 2), "b/util.c": (2, 2)}
    assert report["warnings"] == []


def test_a_failing_command_keeps_its_status_and_its_reports():
    sign_project()
    result = profmill("cov", "run", "--lcov=cov.info", "--markdown=cov.md", "--fail-under=lines=99",
                      "sh", "-c", "build/app 5; exit 3", status=3)
    assert "Total" in result.stdout and "under 99%" in result.stderr
    assert lcov_lines("cov.info")["src/lib/sign.c"][6] == 1
    assert "the command failed with status 3" in Path("cov.md").read_text()


def test_a_lost_process_fails_a_gate():
    sign_project()
    write({"killed.c": "#include <signal.h>\nint main(void) { raise(SIGKILL); }\n"})
    build("build/killed", "killed.c")
    command = ["sh", "-c", "build/killed; build/app 5"]
    assert cov("run", *command)["lost_counts"]
    assert "counts were lost" in cov("run", "--fail-under=lines=1", *command, status=1)["stderr"]


@pytest.mark.parametrize("options, said", [
    ([], "--build"), (["--build=true"], "nothing was compiled"),
    (["--build=gcc idle.c -o idle"], "gcc"), (["--build=exit 4"], "exit 4")])
def test_nothing_to_measure(options, said):
    write(FILES)
    assert said in profmill("cov", "run", *options, "true", status=1).stderr


def test_a_cmake_project():
    """googletest's samples, already configured. LLVM's tools check the counts."""
    if not Path("/usr/src/googletest").exists():
        pytest.skip("googletest is not installed")
    shutil.copytree("/usr/src/googletest", "project")
    os.chdir("project")
    with open("googletest/CMakeLists.txt", "a") as lists:
        lists.write("enable_testing()\nadd_test(prime sample1_unittest --gtest_filter=IsPrime*)\n"
                    "add_test(factorial sample1_unittest --gtest_filter=Factorial*)\n")
    run("cmake", "-B", "build", "-G", "Ninja", "-DBUILD_GMOCK=OFF", "-Dgtest_build_samples=ON",
        env={"CC": tool("clang-22"), "CXX": tool("clang++-22")})
    report = cov("run", "--build=cmake --build build -t sample1_unittest", "--by-test",
                 "--lcov=cov.info", "--", "ctest", "--test-dir", "build/googletest", timeout=500)
    assert report["warnings"] == []
    assert all(path.startswith("googletest/") for path in report["files"])
    sample = report["files"]["googletest/samples/sample1.cc"]
    names = [test["name"].split("=")[1].rstrip("'") for test in report["tests"]]
    assert names == ["Factorial*", "IsPrime*"]
    assert max(lines(sample["tests"][0]["lines"])) < min(lines(sample["tests"][1]["lines"]))

    program = "build/googletest/sample1_unittest"
    for name in names:
        run(program, f"--gtest_filter={name}", env={"LLVM_PROFILE_FILE": "raw/%p.profraw"})
    run(tool("llvm-profdata-22"), "merge", "raw", "-o", "llvm.profdata")
    Path("llvm.info").write_text(run(tool("llvm-cov-22"), "export", "-format=lcov", program,
                                     "-instr-profile=llvm.profdata").stdout)
    ours, theirs = lcov_lines("cov.info"), lcov_lines("llvm.info")
    for path in ["googletest/samples/sample1.cc", "googletest/src/gtest-port.cc"]:
        assert ours[path].keys() == theirs[f"{Path.cwd()}/{path}"].keys()
    assert ours[sample["path"]] == theirs[f"{Path.cwd()}/{sample['path']}"]


def test_a_test_binary_without_counters_is_no_sign_of_loss():
    write({"Cargo.toml": '[package]\nname = "one"\nversion = "0.1.0"\nedition = "2021"\n',
           "src/main.rs": "fn main() {}\n", "tests/runs.rs": "#[test]\nfn runs() {}\n"})
    report = cov("run", "--fail-under=lines=50", "--", tool("cargo"), "test", "--offline")
    assert line_fractions(report) == {"src/main.rs": (0, 1), "tests/runs.rs": (1, 1)}
    assert "each of these is complete" in report["stderr"]


def test_a_crate():
    """strsim, with a patch of which a test reaches one half."""
    crate = next(Path("/usr/share/cargo/registry").glob("strsim-*"), None)
    if not crate:
        pytest.skip("librust-strsim-dev is not installed")
    shutil.copytree(crate, "strsim")
    os.chdir("strsim")
    commit_all()
    source = Path("src/lib.rs").read_text()
    end = source.count("\n")
    Path("src/lib.rs").write_text(source + "pub fn half(x: u8) -> u8 {\n    if x > 9 {\n"
                                  "        return 0;\n    }\n    x / 2\n}\n")
    write({"tests/half.rs": "#[test]\nfn halves() { assert_eq!(strsim::half(4), 2); }\n"})
    report = cov("run", "--changed=main", "--fail-under=changed=90", "--by-test", "--",
                 tool("cargo"), "test", "--offline", "--tests", status=1, timeout=500)
    assert list(report["files"]) == ["src/lib.rs", "tests/half.rs", "tests/lib.rs"]
    assert lines(report["files"]["src/lib.rs"]["uncovered_changed_lines"]) == [end + 3]
    assert report["files"]["src/lib.rs"]["lines"]["percent"] > 95
    assert report["warnings"] == [] and not Path("target/debug").exists()
    (reaching,) = [test["name"] for test in report["tests"] if test["changed_lines"]]
    assert "/half-" in reaching
