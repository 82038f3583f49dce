"""Heap profiles of real programs: our listings beside LLVM's, and what clang makes of our files."""
import re
from pathlib import Path

import pytest

from support.heap_profiles import (HINTED_PROGRAM, YAML_EXAMPLE, build_profiled, guid,
                                   indexed_blocks, raw_contexts, record, stack_names)
from support.tools import clang, llvm_profdata, profmill, run, tool

HINTED_STACKS = [["_Z4busyv", "main"], ["_Z4idlev", "main"],
                 ["_ZL5freshi", "_Z4makei", "_Z11busy_callerv", "main"],
                 ["_ZL5freshi", "_Z4makei", "_Z11idle_callerv", "main"]]

# Equal contexts from different addresses, a function inlined into itself, and a dump half way.
TANGLED_PROGRAM = """
#include <stdlib.h>
int __memprof_profile_dump(void);
void *volatile kept;
static inline __attribute__((always_inline)) void take(int size) { free(kept = malloc(size)); }
static inline __attribute__((always_inline)) void nest(int depth) {
    if (depth) nest(depth - 1); else take(8);
    kept = 0;
}
static int by_allocating(const void *a, const void *b) { take(16); return 0; }
int main(int argc, char **argv) {
    for (int round = 0; round < 2 + argc; round++) {
#pragma unroll
        for (int i = 1; i < 4; i++) take(i * 100);
        nest(round);
        qsort(argv, 2, sizeof(*argv), by_allocating);
        if (argc > 1) __memprof_profile_dump();
    }
}
"""


@pytest.fixture(scope="module")
def hinted(tmp_path_factory):
    """For a release of clang: the source, and the arguments that name a profile of it."""
    made = {}

    def make(release):
        if release not in made:
            folder = tmp_path_factory.mktemp(f"hinted{release}")
            (folder / "app.cpp").write_text(HINTED_PROGRAM)
            binary = build_profiled(release, folder / "app.cpp", folder / "app", "-Wl,--build-id")
            made[release] = (folder / "app.cpp",
                             [record(binary, folder / "raw"), "--profiled-binary", binary])
        return made[release]

    return make


def same_listing(*arguments, clean=str):
    ours = profmill("show", "--memory", *arguments).stdout
    assert clean(ours) == clean(llvm_profdata("show", "--memory", *arguments).stdout)
    return ours


def same_merge(*arguments):
    profmill("merge", *arguments, "-o", "ours")
    llvm_profdata("merge", *arguments, "-o", "theirs")
    listing = same_listing("theirs")
    assert same_listing("ours") == listing
    return listing


@pytest.mark.parametrize("release", [19, 22, 23])
def test_raw_listing(hinted, release):
    assert stack_names(same_listing(*hinted(release)[1])) == HINTED_STACKS


@pytest.mark.parametrize("release", [14, 16])
def test_raw_versions_that_llvm_22_refuses(hinted, release):
    def sizes(release):
        listing = profmill("show", "--memory", *hinted(release)[1]).stdout
        return sorted((frames, fields["TotalSize"]) for frames, fields in raw_contexts(listing))

    assert sizes(release) == sizes(22)


@pytest.mark.parametrize("flags", [["-O2", "-no-pie"], ["-O2", "-pie", "-fPIE", "-fuse-ld=lld"]])
def test_tangled_program(flags):
    Path("app.c").write_text(TANGLED_PROGRAM)
    build_profiled(22, "app.c", "app", "-Wl,--build-id", *flags)
    for arguments in ([], ["dump"]):
        inputs = [record("app", "raw", *arguments), "--profiled-binary", "app"]
        stacks = stack_names(same_listing(*inputs))
        assert stacks.count(["take", "main"]) == 3
        same_merge(*inputs)
    profmill("merge", "ours", "theirs", "-o", "twice")
    totals = {fields["TotalSize"] for fields in
              indexed_blocks(profmill("show", "--memory", "twice").stdout).values()}
    assert 2 * 4 * (100 + 200 + 300) in totals


@pytest.mark.parametrize("release", [19, 22])
def test_histograms(hinted, release):
    build_profiled(release, hinted(release)[0], "app", "-mllvm", "-memprof-histogram")
    listing = same_listing(record("app", "raw"), "--profiled-binary", "app",
                           clean=lambda text: re.sub(r"AccessHistogram: \d+", "", text))
    assert re.search(r"AccessHistogramValues:( \d+){13}\n", listing)
    assert release == 19 or "AccessHistogramValues: 8 8 8 8 8 " in listing


@pytest.mark.parametrize("schema", [[], ["--memprof-full-schema"]])
@pytest.mark.parametrize("version", [2, 3, 4])
def test_indexed_versions(hinted, version, schema):
    assert "TotalSize:       400" in same_merge(*hinted(22)[1], f"--memprof-version={version}",
                                                *schema)
    Path("example.yaml").write_text(YAML_EXAMPLE)
    listing = same_merge("example.yaml", f"--memprof-version={version}", *schema)
    Path("listed.yaml").write_text(listing)
    assert same_merge("listed.yaml", f"--memprof-version={version}", *schema) == listing


def test_many_records_come_in_llvms_order():
    Path("many.yaml").write_text("---\nHeapProfileRecords:\n" +
                                 "".join(f"  - GUID: f{i}\n" for i in range(300)))
    assert same_merge("many.yaml").count("GUID") == 300


@pytest.mark.parametrize("release, flags", [(16, []), (19, ["--memprof-version=0"]),
                                            (19, ["--memprof-version=1"])])
def test_indexed_versions_that_llvm_22_refuses(hinted, release, flags):
    raw, _, binary = hinted(release)[1]
    if release == 16:  # it takes addresses as they are
        binary = build_profiled(16, hinted(16)[0], "fixed", "-no-pie")
        raw = record(binary, "raw")
    llvm_profdata("merge", raw, "--profiled-binary", binary, *flags, "-o", "old", release=release)
    for name, inputs in [("converted", ["old"]), ("direct", [raw, "--profiled-binary", binary])]:
        profmill("merge", *inputs, "--memprof-version=3", "-o", name)
    converted, direct = (indexed_blocks(same_listing(name)) for name in ("converted", "direct"))
    assert converted == direct and len(direct) == 6


def test_random_hotness():
    site = ("      - Callstack: [{{Function: f, LineOffset: {}, Column: 1, IsInlineFrame: no}}]\n"
            "        MemInfoBlock: {{AllocCount: 1}}\n")
    Path("in.yaml").write_text("---\nHeapProfileRecords:\n  - GUID: f\n    AllocSites:\n" +
                               "".join(site.format(line) for line in range(20)))
    listing = same_merge("in.yaml", "--memprof-random-hotness", "--memprof-random-hotness-seed=7")
    assert 0 < int(re.search(r"cold contexts: (\d+)", listing)[1]) < 20


def compile_with(release, source, profile, *flags):
    use = [f"-fmemory-profile-use={profile}", "-mllvm", "-memprof-ave-lifetime-cold-threshold=0"]
    if release == 16:
        use = [f"-fprofile-use={profile}", "-mllvm", "-memprof-min-lifetime-cold-threshold=0",
               "-mllvm", "-memprof-accesses-per-byte-cold-threshold=0.1"]
    return clang(release, "--driver-mode=g++", "-g", "-O2", "-fno-optimize-sibling-calls", source,
                 *use, *flags)


def hints_in(code):
    """The hint on each call of operator new, by the function that holds it."""
    hints = dict(re.findall(r'attributes #(\d+) = .*"memprof"="(\w+)"', code))
    return {name: hints.get(number) for name, body in
            re.findall(r"define [^@]*@([\w.]+)(.*?)\n}", code, re.S)
            for number in re.findall(r"@_Znam\(.*\) #(\d+)", body)}


@pytest.mark.parametrize("release", [16, 19, 22, 23])
def test_the_clang_that_made_the_input_takes_our_output(hinted, release):
    source, inputs = hinted(release)
    profmill("merge", *inputs, "-o", "ours")
    code = compile_with(release, source, "ours", "-S", "-emit-llvm", "-o", "-").stdout
    hints = hints_in(code)
    assert (hints["_Z4busyv"], hints["_Z4idlev"]) == ("notcold", "cold")
    if release in (19, 22):
        llvm_profdata("merge", *inputs, "-o", "theirs", release=release)
        assert code == compile_with(release, source, "theirs", "-S", "-emit-llvm", "-o", "-").stdout


@pytest.mark.parametrize("release", [19, 22])
def test_thinlto_clones_a_site_for_its_hot_and_its_cold_caller(hinted, release):
    source, inputs = hinted(release)
    profmill("merge", *inputs, "-o", "ours")
    llvm_profdata("merge", *inputs, "-o", "theirs", release=release)
    profmill("merge", "ours", "theirs", *inputs, "-o", "summed")

    def hints_after_linking(profile):
        compile_with(release, source, profile, "-flto=thin", "-c", "-o", "app.o")
        clang(22, "--driver-mode=g++", "-O2", "-flto=thin", "-fuse-ld=lld", "app.o", "-o", "app",
              "-Wl,--save-temps,-mllvm,-enable-memprof-context-disambiguation",
              "-Wl,-mllvm,-supports-hot-cold-new")
        return hints_in(run(tool("llvm-dis-22"), "app.o.4.opt.bc", "-o", "-").stdout)

    hints = hints_after_linking("ours")
    assert (hints["_Z4makei"], hints["_Z4makei.memprof.1"]) == ("notcold", "cold")
    assert hints == hints_after_linking("theirs") == hints_after_linking("summed")


@pytest.mark.parametrize("release, counting", [(19, "-fprofile-instr-generate"),
                                               (22, "-fprofile-generate")])
def test_together_with_counts(hinted, release, counting):
    source, inputs = hinted(release)
    clang(release, "--driver-mode=g++", "-O2", counting, source, "-o", "counting")
    run("./counting", env={"LLVM_PROFILE_FILE": "counts.profraw"})
    profmill("merge", "counts.profraw", *inputs, "-o", "both")
    llvm_profdata("merge", "counts.profraw", *inputs, "-o", "theirs", release=release)
    ours, theirs = (llvm_profdata("show", "--all-functions", "--counts", name,
                                  release=release).stdout for name in ("both", "theirs"))
    assert ours == theirs and "_Z4idlev" in ours
    code = compile_with(release, source, "both", "-S", "-emit-llvm", "-o", "-").stdout
    assert hints_in(code)["_Z4idlev"] == "cold"

    profmill("merge", "both", "both", "-o", "twice")
    blocks = indexed_blocks(same_listing("twice"))
    assert [fields["TotalSize"] for (function, _), fields in blocks.items()
            if function == guid("_Z4idlev")] == [800]
    assert profmill("merge", "--text", "twice", status=1).stderr.count("--text cannot hold") == 1
    profmill("merge", "counts.profraw", "counts.profraw", "-o", "doubled")
    assert profmill("show", "twice").stdout == profmill("show", "doubled").stdout
