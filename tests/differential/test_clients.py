"""The calls that other tools make to llvm-profdata, and a real one of them from end to end."""
import os
import re
import shlex
from pathlib import Path

import pytest

from support.counts import write
from support.tools import BUILD, ROOT, clang, llvm_profdata, profmill, run, tool

DROP_IN = BUILD / "libexec/profmill/llvm-profdata"

CALLS = {
    "cargo-llvm-cov": "merge -sparse -f list -o out -failure-mode=all",
    "grcov": "merge -f - -sparse -o out",
    "cargo-pgo": "merge -o out FILES",
    "CPython": "merge -output=out FILES",
    "Bazel": "merge -output out FILES",
    "Chromium": "merge -o out -sparse=true -f list",
    "OSS-Fuzz": "merge -j=1 -sparse FILES -o out",
    "Firefox": "merge -o out FILES",
}

PROGRAM = """
int never(int x) { return x ? 2 : 3; }
int main(int argc, char **argv) { while (argc-- > 1) argv++; return 0; }
"""

CRATE = """pub fn sign(n: i32) -> i32 {
    if n < 0 {
        return -1;
    }
    1
}
pub fn unused() {}
#[test]
fn positive() {
    for n in 0..3 {
        assert_eq!(sign(n), 1);
    }
}
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    clang(22, "-fprofile-instr-generate", "-fcoverage-mapping", "-x", "c", "-", "-o",
          folder / "program", input=PROGRAM)
    paths = [str(folder / f"code-{number}.profclangr") for number in range(4)]
    for number, path in enumerate(paths):
        run(folder / "program", *"x" * number, env={"LLVM_PROFILE_FILE": path})
    return paths


def call(program, client, files, **options):
    listing = "".join(f"{path}\n" for path in files)
    write("list", listing)
    words = shlex.split(CALLS[client].replace("FILES", shlex.join(files)))
    return run(program, *words, input=listing, **options)


def as_llvm_reads(path):
    return llvm_profdata("merge", "-j", 1, "--text", path).stdout


@pytest.mark.parametrize("client", CALLS)
def test_the_call_gives_llvms_profile(client, runs):
    call(tool("llvm-profdata-22"), client, runs)
    theirs = as_llvm_reads(Path("out").rename("theirs"))
    result = call(DROP_IN, client, runs)
    assert result.stdout + result.stderr == ""
    assert "main" in theirs and as_llvm_reads("out") == theirs


def test_cargo_pgo_gets_the_same_bytes_each_time(runs):
    call(DROP_IN, "cargo-pgo", runs)
    first = Path("out").read_bytes()
    call(DROP_IN, "cargo-pgo", runs[::-1])
    assert Path("out").read_bytes() == first


@pytest.mark.parametrize("client, status", [("Chromium", 1), ("cargo-llvm-cov", 0)])
def test_the_exit_status_on_a_bad_input(client, status, runs):
    files = [*runs, str(write("cut.profraw", Path(runs[0]).read_bytes()[:150]))]
    call(tool("llvm-profdata-22"), client, files, status=status)
    assert "cut.profraw" in call(DROP_IN, client, files, status=status).stderr


def test_oss_fuzz_merges_targets_and_then_the_project(runs):
    for name, files in ("first", runs[:1]), ("second", runs[1:]), ("flat", runs):
        call(DROP_IN, "OSS-Fuzz", files)
        Path("out").rename(name)
    call(DROP_IN, "OSS-Fuzz", ["first", "second"])
    assert Path("out").read_bytes() == Path("flat").read_bytes()


def test_firefox_finds_the_runtimes_errors_in_its_log():
    profmill("wrap", tool("clang-22"), "-fprofile-generate", write("p.c", PROGRAM), "-o", "program")
    log = run("./program", env={"LLVM_PROFILE_FILE": "p.c/not-a-folder.profraw"}).stderr
    assert log.startswith("LLVM Profile Error")


def grcov_lines(profdata, llvm_cov):
    """Debian's grcov takes its tools from the system root that $RUSTC names."""
    rustc = tool("rustc")
    host = re.search(r"host: (.*)", run(rustc, "-vV").stdout)[1]
    root = Path("sysroots", Path(profdata).name).resolve()
    tools = root / "lib/rustlib" / host / "bin"
    tools.mkdir(parents=True)
    (tools / "llvm-profdata").symlink_to(profdata)
    (tools / "llvm-cov").symlink_to(llvm_cov)
    stand_in = write(root / "rustc", f'#!/bin/sh\nexec "{rustc}" --sysroot "{root}" "$@"\n')
    stand_in.chmod(0o755)
    report = run(tool("grcov"), "raw", "-b", "target/debug", "-s", ".", "-t", "lcov",
                 env={"RUSTC": stand_in}).stdout
    return dict(re.findall(r"^DA:(\d+),(\d+)", report, re.M))


def test_grcov_on_a_crate():
    write("Cargo.toml", '[package]\nname = "sign"\nversion = "0.1.0"\nedition = "2021"\n')
    write("src/lib.rs", CRATE)
    for _ in range(2):
        run(tool("cargo"), "test", "--offline", "--lib", "--target-dir=target",
            env={"RUSTFLAGS": "-Cinstrument-coverage", "LLVM_PROFILE_FILE": "raw/%p.profraw",
                 "RUSTC_WRAPPER": BUILD / "bin/profmill-wrap"})
    lines = grcov_lines(DROP_IN, DROP_IN.with_name("llvm-cov"))
    assert (lines["1"], lines["3"], lines["5"], lines["7"]) == ("6", "0", "6", "0")
    if "LLVM version: 22." in run("rustc", "-vV").stdout:
        assert lines == grcov_lines(tool("llvm-profdata-22"), tool("llvm-cov-22"))


def test_the_sharded_example_equals_a_flat_merge(runs):
    tool("parallel")
    folders = ["machine a", "machine-b", "machine;c"]
    for number, path in enumerate(runs):
        write(f"{folders[number % 3]}/{number}.profraw", Path(path).read_bytes())
    script = ROOT / "examples/shards/merge-shards"
    env = {"PATH": f"{BUILD}/bin:{os.environ['PATH']}", "PARALLEL_HOME": Path.cwd()}
    run(script, "sharded", *folders, env=env)
    profmill("merge", "-o", "flat", *runs)
    assert Path("sharded").read_bytes() == Path("flat").read_bytes()

    write("machine-b/bad.profraw", b"\x81rforpl\xff")
    assert run(script, "incomplete", *folders, env=env, status=None).returncode != 0
    assert not Path("incomplete").exists()
