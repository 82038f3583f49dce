"""Profiles of real programs: LLVM's tools and compilers make the same of ours as of their own."""
import functools
from pathlib import Path

import pytest

from support.counts import CALLS, indexed_14, indexed_version, merged, parse_text, write
from support.tools import clang, llvm_profdata, profmill, run, tool

SOURCE = Path(__file__).parent / "programs/workload.c"
FRONT_END = "-fprofile-instr-generate -mllvm -enable-value-profiling"
COVERAGE = "-fprofile-instr-generate -fcoverage-mapping"
IR = "-O1 -fprofile-generate"

SHAPES = """
struct Shape { virtual int sides() const { return 0; } };
struct Square : Shape { int sides() const override { return 4; } };
__attribute__((noinline)) int ask(const Shape &shape) { return shape.sides(); }
int main() {
    Shape shape; Square square; volatile int sum = 0;
    for (int i = 0; i < 10; i++) sum = sum + ask(i % 3 ? square : shape);
}
"""

RUST = """
fn collatz(n: u64) -> u64 { if n % 2 == 0 { n / 2 } else { 3 * n + 1 } }
fn main() {
    let mut n: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    while n != 1 { n = collatz(n); }
}
"""


def train(program="./program", prefix="run"):
    paths = [f"{prefix}{rounds}.profraw" for rounds in (100, 333, 70)]
    for path in paths:
        run(program, path[len(prefix):-len(".profraw")], env={"LLVM_PROFILE_FILE": path})
    return paths


def build_and_train(release, flags, source=SOURCE, prefix="run"):
    clang(release, *flags.split(), source, "-o", "program")
    return train(prefix=prefix)


def merge_both(release, *arguments):
    messages = profmill("merge", *arguments, "-o", "ours").stderr.splitlines()
    assert ["binary id" in line for line in messages] == ([True] if release < 18 else [])
    llvm_profdata("merge", "-j", 1, *arguments, "-o", "theirs", release=release)


def optimised_ir(release, flags, profile):
    """Any function that the profile fails is an error."""
    strict = ["-Werror", "-Wprofile-instr-missing", "-Wprofile-instr-unprofiled"]
    use = flags.replace("-generate", f"-use={profile}")
    output = clang(release, *use.split(), *strict, "-S", "-emit-llvm", SOURCE, "-o", "-").stdout
    assert "branch_weights" in output
    return output


@pytest.mark.parametrize("release", [14, 16, 19, 22])
@pytest.mark.parametrize("flags", [FRONT_END, IR, IR + " -mllvm -pgo-instrument-entry"])
def test_clang_emits_the_same_ir(release, flags):
    merge_both(release, *build_and_train(release, flags))
    assert optimised_ir(release, flags, "ours") == optimised_ir(release, flags, "theirs")
    # With the release named, no hash is copied for the sake of another.
    profmill("merge", "ours", f"--llvm-version={release}", "-o", "named")
    assert (llvm_profdata("merge", "--text", "named", "-o", "-", release=release).stdout ==
            llvm_profdata("merge", "--text", "theirs", "-o", "-", release=release).stdout)


@pytest.mark.parametrize("flags", [FRONT_END, IR])
def test_clang_23_uses_it_in_full(flags):
    profmill("merge", *build_and_train(23, flags), "-o", "ours")
    assert '"function_entry_count", i64 3}' in optimised_ir(23, flags, "ours")


def test_clang_23_agrees_on_indexed_14():
    functions = merged(*build_and_train(23, FRONT_END))
    for function in functions:
        function.bitmap = bytes(range(11))
        for site in function.sites.get(CALLS, []):
            site.sort(key=lambda pair: -pair[1])
    profmill("merge", write("v14", indexed_14(functions, b"\0")), "-o", "ours")

    def weights(profile):
        return [line.split("=")[1] for line in optimised_ir(23, FRONT_END, profile).splitlines()
                if "branch_weights" in line or '"VP"' in line]

    assert weights("v14") == weights("ours")


@pytest.mark.parametrize("release, flags", [
    (14, COVERAGE), (16, COVERAGE), (19, COVERAGE + " -fcoverage-mcdc"),
    (22, COVERAGE + " -fcoverage-mcdc"), (22, COVERAGE + " -mllvm -enable-single-byte-coverage")])
def test_llvm_cov_gives_the_same_report(release, flags):
    merge_both(release, "-sparse", *build_and_train(release, flags))
    ours, theirs = (run(tool(f"llvm-cov-{release}"), "export", "program", "-instr-profile", profile)
                    for profile in ("ours", "theirs"))
    assert (ours.stdout, ours.stderr) == (theirs.stdout, "")


@pytest.mark.parametrize("flags", [
    FRONT_END, COVERAGE + " -fcoverage-mcdc", IR, IR + " -mllvm -pgo-block-coverage",
    IR + " -mllvm -pgo-function-entry-coverage", IR + " -mllvm -pgo-instrument-loop-entries",
    IR + " -mllvm -enable-name-compression=false"])
def test_the_file_is_llvms_byte_for_byte(flags):
    merge_inputs = build_and_train(22, flags)
    profmill("merge", *merge_inputs, "--llvm-version=22", "-o", "ours")
    llvm_profdata("merge", *merge_inputs, "-o", "theirs")
    assert Path("ours").read_bytes() == Path("theirs").read_bytes()


@pytest.mark.parametrize("flags", ["", "-mllvm -pgo-block-coverage"])
def test_temporal_traces(flags):
    paths = build_and_train(22, f"-fprofile-generate -mllvm -pgo-temporal-instrumentation {flags}")
    merge_both(22, *paths)
    shown = ["show", "--all-functions", "--counts", "--temporal-profile-traces"]
    assert "samples=3" in llvm_profdata(*shown, "ours").stdout
    assert llvm_profdata(*shown, "ours").stdout == llvm_profdata(*shown, "theirs").stdout
    assert profmill(*shown, paths[0]).stdout == llvm_profdata(*shown, paths[0]).stdout


def test_context_sensitive_second_round():
    profmill("merge", *build_and_train(22, IR), "-o", "first")
    paths = build_and_train(22, "-O1 -fprofile-use=first -fcs-profile-generate", prefix="cs")
    merge_both(22, "first", *paths)
    assert optimised_ir(22, IR, "ours") == optimised_ir(22, IR, "theirs")
    shown = ["show", "--showcs", "--all-functions", "--counts", "theirs"]
    assert profmill(*shown).stdout == llvm_profdata(*shown).stdout


def test_vtables():
    flags = IR + " -mllvm -enable-vtable-value-profiling -fno-rtti"
    paths = build_and_train(22, flags, write("shapes.cpp", SHAPES))
    merge_both(22, "--keep-vtable-symbols", *paths)
    shown = ["show", "--all-functions", "--show-vtables", "--ic-targets"]
    assert "_ZTV6Square" in llvm_profdata(*shown, "ours").stdout
    assert llvm_profdata(*shown, "ours").stdout == llvm_profdata(*shown, "theirs").stdout
    assert profmill(*shown, paths[0]).stdout == llvm_profdata(*shown, paths[0]).stdout


def test_call_targets_of_binaries_that_differ_only_in_a_vtable():
    source = write("v.cpp", """
        struct Base {
            virtual int f() { return 0; }
            MORE
        };
        Base one, *volatile chosen = &one;
        int main() { for (int i = 0; i < 100; i++) chosen->f(); }""")
    for name, more in ("p", ""), ("q", "virtual void g() = delete;"):
        run(tool("clang++-22"), "-O1", "-fprofile-generate", "-mllvm",
            "-enable-vtable-value-profiling", "-Wl,--build-id=none", f"-DMORE={more}", source,
            "-o", name)
        run(f"./{name}", env={"LLVM_PROFILE_FILE": f"{name}.profraw"})
    profmill("merge", "-j1", "p.profraw", "q.profraw", "-o", "ours")
    assert "_ZN4Base1fEv:200\n" in llvm_profdata("merge", "--text", "ours").stdout


def test_releases_mix_in_one_merge():
    paths = {release: build_and_train(release, IR, prefix=f"{release}-") for release in (14, 22)}
    for release, of_release in paths.items():
        llvm_profdata("merge", *of_release, "-o", f"by{release}", release=release)
    assert merged(*paths[14], *paths[22]) == parse_text(
        llvm_profdata("merge", "--text", "by14", "by22").stdout)


@pytest.mark.parametrize("options", [
    "", "--all-functions --counts --ic-targets --memop-sizes", "--function=ir --counts",
    "--text --all-functions", "--covered", "--topn=3 --hot-func-list", "--value-cutoff=400",
    "--value-cutoff=400 --list-below-cutoff", "--binary-ids --profile-version",
    "--detailed-summary", "--detailed-summary --detailed-summary-cutoffs=999999,5000"])
@pytest.mark.parametrize("flags", [FRONT_END, IR])
def test_show_prints_the_same_bytes(shown_files, flags, options):
    for path in shown_files(flags):
        assert (profmill("show", *options.split(), path).stdout ==
                llvm_profdata("show", *options.split(), path).stdout)


@pytest.fixture(scope="module")
def shown_files(tmp_path_factory):
    @functools.cache
    def make(flags):
        folder = tmp_path_factory.mktemp("show")
        first = Path(build_and_train(22, flags)[0]).rename(folder / "raw")
        llvm_profdata("merge", first, "-o", folder / "indexed")
        return first, folder / "indexed"

    return make


def rustc(*flags):
    return run(tool("rustc"), write("main.rs", RUST), "-o", "program", *flags, status=None)


def train_rust(*flags):
    if "profiler_builtins" in rustc(*flags).stderr:
        pytest.skip("this rustc has no profile runtime")
    paths = train()
    profmill("merge", *paths, "-o", "ours")
    return paths


def test_rust_coverage():
    train_rust("-Cinstrument-coverage")
    assert indexed_version("ours") < 13
    report = run(tool("llvm-cov-22"), "show", "program", "-instr-profile=ours")
    assert "|    151|fn collatz" in report.stdout and report.stderr == ""


def test_rust_pgo():
    train_rust("-O", "-Cprofile-generate")
    result = rustc("-O", f"-Cprofile-use={Path('ours').resolve()}", "--emit=llvm-ir",
                   "-Cllvm-args=-pgo-warn-missing-function")
    assert (result.returncode, result.stderr) == (0, "")
    assert "branch_weights" in Path("program").read_text()
