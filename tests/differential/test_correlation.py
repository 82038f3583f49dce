"""A correlated build gives the profile of an ordinary one, however it was compiled and linked."""
import os
import re
import shutil
import struct
from pathlib import Path

import pytest

from support.correlation import (FRONT_END, IR, KINDS, OPTION, PROGRAM, build, build_id,
                                 correlate_flags, merged, ordinary_profile, refusal, train)
from support.counts import parse_text
from support.tools import clang, llvm_profdata, profmill, run, tool

HEADER = """
namespace n {
struct Shape { int v; Shape(int x) : v(x) {} int get() const { return v > 2 ? v : 1; } };
template <class T> T twice(T x) { return x > 0 ? x + x : x; }
inline int shared(int x)
{
    struct Local { int f(int y) { return y ? 1 : 2; } };
    return [&](int y) { return y > 1 ? x : y; }(x) + Local().f(x);
}
inline int unused(int x) { return x ? 1 : 2; }
}
"""
UNITS = {
    "a.cc": "int dead(int x) { return x ? n::twice(2.0) : 3; }\n"
            "__attribute__((weak)) int replaced(int x) { return x ? 1 : 2; }\n"
            "int other(int x) { return n::twice(x) + n::shared(x); }",
    "b.cc": "int other(int);\nint replaced(int x) { return x > 4 ? 5 : x ? 1 : 2; }\n"
            "int main(int c, char **) {\n"
            "return n::Shape(c).get() + n::twice(c) + n::shared(c) + other(2) + replaced(1) < 0; }"
}


def build_cxx(name, kind, *flags):
    Path("include").mkdir(exist_ok=True)
    Path("include/h.h").write_text(HEADER)
    for unit, source in UNITS.items():
        Path(unit).write_text('#include "include/h.h"\n' + source)
    clang(22, "-g", *FRONT_END, *correlate_flags(kind), *UNITS, *flags, "-o", name)
    return name


def correlated(kind, program):
    return merged(OPTION[kind], program, train(program))


@pytest.mark.parametrize("release, kind, mode", [
    (14, "debug-info", IR), (16, "debug-info", IR), (16, "debug-info", FRONT_END),
    *[(release, kind, mode) for release in (19, 22, 23) for kind in KINDS
      for mode in (IR, FRONT_END)]])
def test_every_release(release, kind, mode):
    options = {"mode": mode, "release": release}
    assert correlated(kind, build("p", kind, **options)) == ordinary_profile(**options)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("flag", ["-pgo-block-coverage", "-pgo-function-entry-coverage",
                                  "-pgo-temporal-instrumentation"])
def test_other_counters(kind, flag):
    assert correlated(kind, build("p", kind, "-mllvm", flag)) == ordinary_profile("-mllvm", flag)


@pytest.mark.parametrize("kind", KINDS)
def test_single_byte_source_coverage(kind):
    options = {"mode": [*FRONT_END, "-mllvm", "-enable-single-byte-coverage"]}
    assert correlated(kind, build("p", kind, **options)) == ordinary_profile(**options)


@pytest.mark.parametrize("kind", KINDS)
def test_same_as_llvm(kind):
    inputs = [OPTION[kind], build("p", kind), train("p", "1.raw"), train("p", "2.raw", "x")]
    profmill("merge", "-o", "ours", *inputs)
    llvm_profdata("merge", "-o", "theirs", *inputs)
    ours, theirs = (llvm_profdata("show", "--all-functions", "--counts", "--binary-ids", path)
                    for path in ("ours", "theirs"))
    assert set(ours.stdout.splitlines()) == set(theirs.stdout.splitlines())
    assert merged(*inputs) == llvm_profdata("merge", "--text", *inputs).stdout


@pytest.mark.parametrize("kind", KINDS)
def test_files_merged_online(kind):
    for program in (build("p", kind), build("ordinary", None)):
        for arguments in ([], ["x"], ["x", "y"]):
            train(program, f"{program}-runs/%m.profraw", *arguments)
    assert merged(OPTION[kind], "p", "p-runs") == merged("ordinary-runs")


@pytest.mark.parametrize("release, kind", [(19, "binary"), (22, "binary"), (23, "binary"),
                                           (23, "debug-info")])
def test_mcdc_bitmaps(release, kind):
    options = {"mode": [*FRONT_END, "-fcoverage-mcdc"], "release": release}
    text = correlated(kind, build("p", kind, **options))
    assert "Bitmap Byte Values" in text and text == ordinary_profile(**options)


def test_llvm_cov_reports_mcdc():
    def total(program, *options):
        profmill("merge", *options, train(program), "-o", "out")
        report = run(tool("llvm-cov-22"), "report", "--show-mcdc-summary", "-instr-profile=out",
                     program)
        return report.stdout.split()[-1]

    mode = [*FRONT_END, "-fcoverage-mcdc"]
    ours = total(build("p", "binary", mode=mode), "--binary-file=p")
    assert ours == total(build("ordinary", None, mode=mode)) != "0.00%"


def test_debug_info_without_mcdc_bitmaps_warns():
    build("p", "debug-info", mode=[*FRONT_END, "-fcoverage-mcdc"])
    messages = profmill("merge", "--debug-info=p", train("p"), "-o", "out").stderr
    assert "MC/DC" in messages and "-profile-correlate=binary" in messages


@pytest.mark.parametrize("flags", [
    "-fuse-ld=bfd -no-pie", "-fuse-ld=gold", "-fuse-ld=gold -no-pie -O2",
    "-fuse-ld=bfd -ffunction-sections -Wl,--gc-sections -O1",
    "-fuse-ld=lld -ffunction-sections -Wl,--gc-sections -O1", "-fuse-ld=lld -flto -O2"])
def test_linkers_with_inline_and_weak_functions(flags):
    expected = merged(train(build_cxx("ordinary", None, *flags.split())))
    for kind in KINDS:
        assert correlated(kind, build_cxx("p", kind, *flags.split())) == expected


@pytest.fixture(scope="module")
def cxx_profile(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("ordinary"))
        return merged(train(build_cxx("ordinary", None)))


@pytest.mark.parametrize("flags", [
    "-Wl,--compress-debug-sections=zlib-gnu",
    "-gdwarf-4", "-gdwarf64", "-gline-tables-only", "-fdebug-types-section", "-gz=zlib",
    "-gz=zstd -fuse-ld=lld", "-gsplit-dwarf", "-gsplit-dwarf -gdwarf-4",
    "-gsplit-dwarf -gdwarf-4 -fsplit-dwarf-inlining", "-gsplit-dwarf -gz=zstd -fuse-ld=lld"])
def test_forms_of_debug_info(flags, cxx_profile):
    assert correlated("debug-info", build_cxx("p", "debug-info", *flags.split())) == cxx_profile


@pytest.mark.parametrize("version", [4, 5])
def test_dwarf_package(version, cxx_profile):
    build_cxx("p", "debug-info", "-gsplit-dwarf", f"-gdwarf-{version}")
    run(tool("llvm-dwp-22"), "-e", "p", "-o", "p.dwp")
    for path in Path().glob("*.dwo"):
        path.unlink()
    assert correlated("debug-info", "p") == cxx_profile


def test_split_units_that_stay_in_the_object_file():
    expected = ordinary_profile()
    clang(22, *IR, build("p.o", "debug-info", "-gsplit-dwarf=single", "-c"), "-o", "p")
    assert correlated("debug-info", "p") == expected


@pytest.mark.parametrize("packaged", [False, True])
def test_split_units_beside_a_stripped_binary(packaged, cxx_profile):
    raw = train(build_cxx("p", "debug-info", "-gsplit-dwarf"))
    os.makedirs("shipped/.debug")
    run("objcopy", "--only-keep-debug", "p", "shipped/.debug/p.dbg")
    run("objcopy", "--strip-debug", "--add-gnu-debuglink=shipped/.debug/p.dbg", "p", "shipped/p")
    if packaged:
        run(tool("llvm-dwp-22"), "-e", "p", "-o", "shipped/p.dwp")
    for path in list(Path().glob("*.dwo")):
        path.unlink() if packaged else shutil.move(path, "shipped")
    assert merged("--debug-info=shipped/p", raw) == cxx_profile


def test_moved_stale_and_missing_dwo_files(cxx_profile):
    raw = train(build_cxx("p", "debug-info", "-gsplit-dwarf"))
    os.mkdir("moved")
    for name in ("p", "p-a.dwo", "p-b.dwo"):
        shutil.move(name, "moved")
    assert merged("--debug-info=moved/p", raw) == cxx_profile
    shutil.copy("moved/p-a.dwo", "moved/p-b.dwo")
    messages = profmill("merge", "--debug-info=moved/p", raw, "-o", "out").stderr
    assert "1 .dwo file is missing or from another build, such as p-b.dwo" in messages
    os.remove("moved/p-a.dwo")
    assert "put the .dwo files, or moved/p.dwp, beside" in refusal("--debug-info=moved/p", raw)


@pytest.mark.parametrize("kind", KINDS)
def test_partly_correlated_program(kind):
    Path("library.c").write_text("int library(int x) { return x ? 1 : 2; }")
    clang(22, *IR, "-c", "library.c")
    source = "int library(int);" + PROGRAM.replace("work(9", "work(library(1) + 9")
    assert (correlated(kind, build("p", kind, "library.o", source=source))
            == ordinary_profile("library.o", source=source))
    alone = profmill("merge", "p.profraw", "-o", "out", status=int(kind == "debug-info"))
    assert OPTION[kind] in alone.stderr


def test_inline_functions_with_both_a_record_and_a_probe(cxx_profile):
    build_cxx("p", None)
    clang(22, *FRONT_END, "-c", "a.cc")
    for kind in KINDS:
        clang(22, "-g", *FRONT_END, *correlate_flags(kind), "a.o", "b.cc", "-o", "p")
        assert correlated(kind, "p") == cxx_profile


def test_both_kinds_in_one_program(cxx_profile):
    build_cxx("p", None)
    clang(22, *FRONT_END, *correlate_flags("binary"), "-c", "a.cc")
    clang(22, "-g", *FRONT_END, *correlate_flags("debug-info"), "a.o", "b.cc", "-o", "p")
    assert merged("--binary-file=p", "--debug-info=p", train("p")) == cxx_profile


@pytest.mark.parametrize("kind", [None, *KINDS])
def test_a_weak_function_in_two_objects_counts_once(kind):
    weak = "__attribute__((weak)) int twin(int x) { return x + 1; }\n"
    Path("other.c").write_text(weak)
    source = weak + "int main(void) { return twin(twin(twin(-3))); }"
    raw = train(build("p", kind, "other.c", source=source))
    result = profmill("merge", "--text", raw, *([f"{OPTION[kind]}=p"] if kind else []))
    assert {f.name: f.counters for f in parse_text(result.stdout)} == {"main": [1], "twin": [3]}
    assert result.stderr == ""


TEMPORAL_BLOCKS = [*IR, "-mllvm", "-pgo-temporal-instrumentation", "-mllvm", "-pgo-block-coverage"]


@pytest.mark.parametrize("kind", [None, *KINDS])
def test_the_padding_of_replaced_functions_has_not_run(kind):
    Path("other.c").write_text("__attribute__((weak)) int f(int x) { return x; }\n"
                               "__attribute__((weak)) int g(int x) { return x; }\n")
    source = ("int f(int x) { return x; }\nint g(int x) { return x; }\n"
              "int main(void) { return f(0); }")
    raw = train(build("p", kind, "other.c", source=source, mode=TEMPORAL_BLOCKS))
    result = profmill("merge", "--text", raw, *([f"{OPTION[kind]}=p"] if kind else []))
    assert {f.name: f.counters for f in parse_text(result.stdout)} == {
        "main": [1], "f": [1], "g": [0]}
    assert result.stderr == ""


@pytest.mark.parametrize("mode", [IR, TEMPORAL_BLOCKS], ids=["counts", "temporal blocks"])
def test_left_out_counts_are_reported_whichever_run_has_them(mode):
    Path("library.c").write_text("int library(int x) { return x; }")
    clang(22, *mode, *correlate_flags("binary"), "-c", "library.c")
    source = "int library(int); int main(int c, char **v) { return c > 1 ? library(0) : 0; }"
    build("p", None, "library.o", source=source, mode=mode)
    idle, busy = train("p", "idle"), train("p", "busy", "argument")
    assert profmill("merge", idle, "-o", "out").stderr == ""
    for inputs in [idle, busy], [busy, idle]:
        assert "have no record" in profmill("merge", "-j", 1, *inputs, "-o", "out").stderr
        for command in "check", "top":
            assert "have no record" in profmill(command, *inputs).stderr


def test_counters_that_nothing_describes_are_reported():
    source = PROGRAM.replace("int work", "__attribute__((nodebug)) int work")
    raw = train(build("p", "debug-info", source=source))
    messages = profmill("merge", "--debug-info=p", raw, "-o", "out").stderr
    assert re.search(r"p: 3 of its \d+ counters belong to no function", messages)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("target, order, magic", [
    ("powerpc64", ">", 0xff6c70726f667281), ("powerpc", ">", 0xff6c70726f665281),
    ("i386", "<", 0xff6c70726f665281), ("aarch64", "<", 0xff6c70726f667281)])
def test_other_word_sizes_and_byte_orders(kind, target, order, magic):
    """No such machine is at hand, so the counters of a native run get a foreign header."""
    native = Path(train(build("native", kind, mode=FRONT_END))).read_bytes()
    build("p", kind, f"--target={target}-linux-gnu", "-fuse-ld=lld", "-nostdlib", "-noprofilelib",
          "-static", "-Wl,-e,main", "-Wl,--build-id=sha1", "-gz=zlib", mode=FRONT_END)
    header = [magic, *struct.unpack_from("<15Q", native, 8), 20]
    counters = struct.unpack(f"<{header[5]}Q", native[-8 * header[5]:])
    Path("foreign").write_bytes(struct.pack(f"{order}17Q24s{len(counters)}Q", *header,
                                            bytes.fromhex(build_id("p")), *counters))
    assert merged(OPTION[kind], "p", "foreign") == ordinary_profile(mode=FRONT_END)


def test_several_note_segments():
    note = ('__asm__(".pushsection .note.first,\\"a\\",@note; .balign 8; .long 4, 8, 3;"\n'
            '".asciz \\"XYZ\\"; .quad 7; .popsection");')
    build("p", "binary", source=note + PROGRAM)
    assert run("readelf", "-lW", "p").stdout.count(" NOTE ") > 1
    result = profmill("merge", "--text", "--binary-file=p", train("p"))
    assert (result.stdout, result.stderr) == (ordinary_profile(), "")


@pytest.mark.parametrize("flags", ["-gdwarf-4", "-gdwarf-5 -O2"])
def test_show(flags):
    build_cxx("p", "debug-info", *flags.split())
    for options in ([], ["--show-format=yaml"], ["--show-prof-sym-list"], ["--detailed-summary"]):
        command = ["show", "--debug-info=p", *options]
        assert profmill(*command).stdout == llvm_profdata(*command).stdout


def test_show_is_the_same_for_split_dwarf():
    whole, split = (profmill("show", "--show-format=yaml", "--debug-info",
                             build_cxx("p", "debug-info", *flags)).stdout
                    for flags in ([], ["-gsplit-dwarf"]))
    assert "File:            b.cc" in whole and split == whole


def test_warning_limit():
    raw = train(build_cxx("p", "debug-info", "-O2", "-fno-coverage-mapping"))
    for limit in ([], *([f"--max-debug-info-correlation-warnings={n}"] for n in (2, 0))):
        for command in (["show"], ["merge", "-o", "out", raw]):
            ours, theirs = (re.findall(r"address of function \w+|Suppressed \d+",
                                       runner(*command, "--debug-info=p", *limit).stderr)
                            for runner in (profmill, llvm_profdata))
            assert ours == theirs and len(ours) > 2
