"""Sample profiles: the same command, given to profmill and to llvm-profdata."""
import gzip
import random
import re
from pathlib import Path

import pytest

from support import samples
from support.public import public_profiles
from support.samples import SHAPES, random_text, write
from support.tools import clang, llvm_profdata, profmill

NEST = "--convert-sample-profile-layout=nest"
FLAT = "--convert-sample-profile-layout=flat"
MERGE_COLD = "--sample-merge-cold-context"
TRIM_COLD = "--sample-trim-cold-context"


def inputs(shape, count=3):
    return [write(f"{shape}{seed}.txt", random_text(seed, shape)) for seed in range(count)]


def assert_same_output(*arguments):
    ours = profmill(*arguments).stdout
    assert ours == llvm_profdata(*arguments).stdout
    return ours


def merge_with_both(*arguments):
    profmill("merge", *arguments, "-o", "ours")
    llvm_profdata("merge", *arguments, "-o", "theirs")


def as_llvm_sees(profile):
    return [llvm_profdata("show", "--sample", "--detailed-summary", profile).stdout,
            llvm_profdata("merge", "--sample", "--text", profile).stdout]


@pytest.mark.parametrize("path", public_profiles("sample"))
def test_public_profile(path):
    expected = gzip.decompress(Path(f"{path}.expected.gz").read_bytes()).decode()
    text = profmill("merge", "--sample", "--text", path).stdout
    # Older releases wrote functions and call targets in another order.
    assert sorted(text.split()) == sorted(expected.split())
    assert text == llvm_profdata("merge", "--sample", "--text", path).stdout
    assert_same_output("show", "--sample", path)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("flags", [
    [], [FLAT], [NEST], [NEST, "--generate-merged-base-profiles"], ["--split-layout"],
    ["--output-size-limit=6000"], ["--function=fn[12]", "--no-function=fn1$"],
    [TRIM_COLD, "--profile-summary-cutoff-cold=900000"],
], ids=" ".join)
def test_merge_to_text(shape, flags):
    first, *rest = inputs(shape)
    assert assert_same_output("merge", "--sample", "--text", f"--weighted-input=3,{first}", *rest,
                              *flags)


@pytest.mark.parametrize("shape", ["contexts", "contexts+probes"])
@pytest.mark.parametrize("flags", [
    [MERGE_COLD], [MERGE_COLD, "--profile-summary-cold-count=20000"],
    [MERGE_COLD, TRIM_COLD, "--profile-summary-cold-count=20000",
     "--sample-frame-depth-for-cold-context=2", NEST],
], ids=" ".join)
def test_cold_contexts(shape, flags):
    files = inputs(shape)
    reduced = assert_same_output("merge", "--sample", "--text", *files, *flags)
    assert reduced != profmill("merge", "--sample", "--text", *files).stdout


@pytest.mark.parametrize("option", ["--function", "--no-function"])
def test_a_name_of_msvc_is_no_regular_expression(option):
    names = ["??$f@H@@YAXXZ", "?g@@YAXXZ"]
    sampled = write("sampled", "".join(f"{name}:1:1\n" for name in names))
    counted = write("counted", "".join(f"{name}\n1\n1\n1\n" for name in names))
    for profile in (["--sample", sampled], [counted]):
        kept = assert_same_output("merge", "--text", *profile, f"{option}=??$f@")
        assert [name in kept for name in names] == [option == "--function", option != "--function"]


def test_remapping():
    write("names", "_Z1fn1 _Z2fn2\n_Z3fn3 renamed\n_Z4fn4 _Z1fn1\n")
    assert "renamed" in assert_same_output("merge", "--sample", "--text", "-r", "names",
                                           *inputs("plain"))


@pytest.mark.parametrize("flags", [
    [], ["--binary"], ["--use-md5"], ["--split-layout"], ["--prof-sym-list=symbols"],
    ["--gen-partial-profile", "--profile-isfs"], ["--output-size-limit=2000"],
    ["--extbinary-write-vtable-type-prof"],
], ids=" ".join)
def test_binary_output_has_the_same_bytes(flags):
    write("symbols", "zeta\nalpha\n\n  beta \nalpha\n")
    merge_with_both("--sample", *inputs("plain"), *flags)
    assert Path("ours").read_bytes() == Path("theirs").read_bytes()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("flags", [[], ["--use-md5", "--compress-all-sections"], [NEST]],
                         ids=" ".join)
def test_each_reads_what_the_other_writes(shape, flags):
    merge_with_both("--sample", *inputs(shape), *flags)
    theirs = as_llvm_sees("theirs")
    assert as_llvm_sees("ours") == theirs
    assert profmill("show", "--sample", "--detailed-summary", "theirs").stdout == theirs[0]
    assert profmill("merge", "--sample", "--text", "theirs").stdout == theirs[1]
    sections = [assert_same_output("show", "--sample", "--show-sec-info-only", name)
                for name in ("ours", "theirs")]
    assert re.findall("{.*}", sections[0]) == re.findall("{.*}", sections[1])


@pytest.mark.parametrize("release", [14, 16, 19])
@pytest.mark.parametrize("shape, flags", [
    ("plain", ["--binary"]), ("plain", ["--extbinary", "--use-md5"]),
    ("contexts+probes", ["--extbinary"]),
], ids=str)
def test_older_releases(release, shape, flags):
    # They do not add up a function that a text file repeats.
    text = write("text", profmill("merge", "--sample", "--text", *inputs(shape, 1)).stdout)
    profmill("merge", "--sample", text, *flags, "-o", "ours")
    llvm_profdata("merge", "--sample", text, *flags, "-o", "theirs", release=release)
    llvm_profdata("merge", "--sample", "ours", "--text", "-o", "ours.txt", release=release)
    llvm_profdata("merge", "--sample", "theirs", "--text", "-o", "theirs.txt", release=release)
    assert Path("ours.txt").read_text() == Path("theirs.txt").read_text()
    assert_same_output("merge", "--sample", "--text", "theirs")


def test_gcc_input():
    assert_same_output("merge", "--sample", "--text", write("gcc", samples.GCC_EXAMPLE))


def test_vtables():
    text = write("vtables", samples.VTABLE_EXAMPLE)
    merge_with_both("--sample", "--extbinary-write-vtable-type-prof", text, text)
    assert Path("ours").read_bytes() == Path("theirs").read_bytes()
    assert "vtables: v:6 w:4" in assert_same_output("show", "--sample", "theirs")
    assert_same_output("merge", "--sample", "--text", "theirs")


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("flags", [
    ["--all-functions", "--detailed-summary"], ["--show-format=json"], ["--topn=5"],
], ids=" ".join)
def test_show(shape, flags):
    assert_same_output("show", "--sample", *inputs(shape, 1), *flags)


@pytest.mark.parametrize("flags", [[], ["--use-md5"]], ids=" ".join)
def test_show_one_function_and_the_symbols(flags):
    write("symbols", "b\na\n")
    llvm_profdata("merge", "--sample", *inputs("plain"), *flags, "--prof-sym-list=symbols",
                  "-o", "p")
    assert_same_output("show", "--sample", "--function=_Z1fn1", "--show-prof-sym-list",
                       "--hot-func-list", "p")


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("flags", [
    [], ["--similarity-cutoff=200000"], ["--value-cutoff=5000"], ["--function=fn2"],
], ids=" ".join)
def test_overlap(shape, flags):
    arguments = ["overlap", "--sample", *inputs(shape, 2), *flags]
    ours, theirs = (run(*arguments).stdout.splitlines() for run in (profmill, llvm_profdata))
    # LLVM leaves functions of equal weight in the order of a hash table.
    assert sorted(ours) == sorted(theirs)
    assert [line[:8] for line in ours] == [line[:8] for line in theirs]


def counted_profile(seed):
    """Counters, mostly cold, for the functions of random_text(); a third of them static."""
    generator = random.Random(seed)
    text = ":ir\n"
    for number in range(0, 30, 1 + seed % 2):
        top = generator.choice([1, 2, 4, 30, 10**9])
        counters = [generator.randrange(top) * generator.choice([0, 1, 1])
                    for _ in range(generator.randrange(1, 20))]
        text += "\n".join(map(str, [f"{'a.c;' * (number % 3 == 0)}_Z{number % 7}fn{number}", 7,
                                    len(counters), *counters])) + "\n\n"
    return text


@pytest.mark.parametrize("seed, shape", enumerate(SHAPES))
@pytest.mark.parametrize("flags", [
    [], ["--suppl-min-size-threshold=0", "--instr-prof-cold-threshold=30"],
    ["--zero-counter-threshold=0.4", "--suppl-min-size-threshold=3"],
], ids=" ".join)
def test_supplement(seed, shape, flags):
    counted = write("counted", counted_profile(seed))
    merge_with_both("--text", counted, f"--supplement-instr-with-sample={inputs(shape, 1)[0]}",
                    *flags)
    assert Path("ours").read_text() == Path("theirs").read_text()


@pytest.mark.parametrize("counted_suffix", [False, True])
@pytest.mark.parametrize("sampled_suffix", [False, True])
def test_supplement_matches_unique_names(counted_suffix, sampled_suffix):
    suffix = ".__uniq.276699478366846449772231447066107882794"  # the MD5 of "test.c"
    write("counted", f":ir\ntest.c;f{suffix * counted_suffix}\n1\n2\n0\n0\n\nmain\n2\n1\n9\n")
    write("sampled", f"f{suffix * sampled_suffix}:900:0\n 1: 900\n")
    merge_with_both("--text", "counted", "--supplement-instr-with-sample=sampled",
                    "--suppl-min-size-threshold=0")
    assert str(2**64 - 1) in Path("ours").read_text()
    assert Path("ours").read_text() == Path("theirs").read_text()


PROGRAM = """
int sink(int);
static int leaf(int x) {
    if (x & 1)
        return sink(x);
    return x * 3;
}
int work(int n, int (*pick)(int)) {
    int sum = 0;
    for (int i = 0; i < n; i++)
        sum += leaf(i);
    if (sum > 9)
        sum = pick(sum);
    return sum;
}
int idle(int x) { return x ? sink(x) : 2; }
"""
BY_LINE = """work:90000:100
 1: 100
 2: 9000
 4: 100
 5: 80 sink:70 idle:10
 3: leaf:20000
  1: 9000
  2: 1000 sink:1000
  3: 8000
"""
BY_CONTEXT = """[work]:30000:100
 1: 100
 2: 9000
 3: 9000
 4: 9000 leaf:9000
 !CFGChecksum: {work}
[work:4 @ leaf]:20000:9000
 1: 9000
 2: 1000
 3: 1000 sink:1000
 4: 8000
 !CFGChecksum: {leaf}
 !Attributes: 2
"""


@pytest.mark.parametrize("probes, flags", [
    (False, []), (False, ["--binary"]), (False, ["--text"]), (False, [FLAT]),
    (False, ["--use-md5", "--compress-all-sections", "--split-layout", "--prof-sym-list=symbols"]),
    (True, []), (True, ["--use-md5", "--compress-all-sections"]), (True, [NEST]), (True, [FLAT]),
], ids=str)
def test_clang_gives_the_same_ir(probes, flags):
    write("program.c", PROGRAM)
    write("symbols", "work\nidle\n")
    compile_to_ir = ["-O2", "-g", "-S", "-emit-llvm", "-o", "-", "program.c"]
    if probes:
        compile_to_ir += ["-fpseudo-probe-for-profiling", "-fno-unique-internal-linkage-names"]
    checksums = re.findall(r'!{i64 -?\d+, i64 (\d+), !"(\w+)"}', clang(22, *compile_to_ir).stdout)
    write("sampled", BY_CONTEXT.format(**{name: checksum for checksum, name in checksums})
          if probes else BY_LINE)
    merge_with_both("--sample", "sampled", "--weighted-input=2,sampled", *flags)
    ours, theirs = (clang(22, *compile_to_ir, f"-fprofile-sample-use={name}").stdout
                    for name in ("ours", "theirs"))
    assert ours == theirs
    assert '"function_entry_count", i64 30' in ours and "branch_weights" in ours


@pytest.mark.parametrize("flags", [[], ["--use-md5"]], ids=str)
def test_clang_finds_a_static_function_by_its_unique_name(flags):
    """With MD5 names, llvm-profdata's own output loses it."""
    write("program.c", PROGRAM.replace("static", "__attribute__((noinline)) static"))
    compile_to_ir = ["-O2", "-g", "-funique-internal-linkage-names", "-S", "-emit-llvm", "-o", "-",
                     "program.c"]
    name = re.search(r"\w+\.__uniq\.\d+", clang(22, *compile_to_ir).stdout)[0]
    profmill("merge", "--sample", write("text", f"{name}:900:76\n 1: 76\n"), *flags, "-o", "ours")
    ours, direct = (clang(22, *compile_to_ir, f"-fprofile-sample-use={profile}").stdout
                    for profile in ("ours", "text"))
    assert ours == direct and '"function_entry_count", i64 76' in ours
