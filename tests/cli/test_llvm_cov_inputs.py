"""llvm-cov on damaged objects, mappings at the limits, and sources as people save them."""
import json
import re
import shutil
from pathlib import Path

import pytest

from support.cov import write
from support.llvm_cov import (LLVM_COV, build_all, compile_program, counter, covmapping,
                              expansion, lcov, llvm_cov, mapping, objects, parse_lcov,
                              run_and_merge)
from support.mutation import cap_memory, mutations
from support.tools import clang, run, tool

SOURCE = """\
#define ODD(x) (x % 2 && x > 0)
static int pick(int x) {
\tif (x > 5 && ODD(x)) return 1; /* é */
    return 0;
}
int main(void) { return pick(1); }
"""
GOOD = mapping([(counter(0), 1, 1, 2, 2)])
SUBTRACT, ADD, DECISION, CONDITION = 2, 3, 5 << 3, 6 << 3


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    write({"a.c": SOURCE}, folder)
    compile_program("a.o", "-c", "a.c", "-fcoverage-mcdc", "-mllvm",
                    "-enable-name-compression=false", cwd=folder)
    compile_program("a", "a.o", cwd=folder)
    run_and_merge("a", folder=folder)
    return folder


def export_by_hand(functions, counts=(1,), path="/x.c", **options):
    Path("hand").write_bytes(covmapping(path, functions))
    write({"text": "".join(f"{name}\n1\n{len(counts)}\n" + "".join(f"{n}\n" for n in counts) + "\n"
                           for name in functions)})
    return llvm_cov("export", "-format=lcov", "hand", "-instr-profile=text", "-j=1", timeout=20,
                    **cap_memory(), **options)


def nested(depth):
    return mapping(*([(expansion(n + 1), 1, 1, 0, 5)] for n in range(depth)),
                   [(counter(0), 1, 1, 0, 5)])


@pytest.mark.parametrize("bad, cause", [
    (GOOD[:-2], "cut short"),
    (mapping([]), "no regions"),
    (mapping([(counter(0), 1, 9, 0, 2)]), "ends before it starts"),
    (mapping([(counter(0), 1, 1, 2**24, 2)]), "past line 16777216"),
    (mapping([(7 << 3, 1, 1, 0, 2)]), "unknown kind"),
    (mapping([(5 << 2 | ADD, 1, 1, 0, 2)]), "expression that does not exist"),
    (mapping([(ADD, 1, 1, 0, 2)], expressions=[(ADD, 1)]), "depends on itself"),
    (mapping([(expansion(9), 1, 1, 0, 2)]), "file id that does not exist"),
    (mapping([(expansion(1), 1, 1, 0, 2)], [(expansion(0), 1, 1, 0, 2)]), "circle"),
    (mapping([(expansion(1), 1, 1, 0, 2)] * 2, [(1, 1, 1, 0, 2)]), "open the same file id"),
    (nested(1001), "more than 1000 deep"),
    (mapping([(1, 1, 1, 0, 9), (DECISION, 2, 1, 0, 1, 0, 9),
              (CONDITION, 1, 1, 1, 1, 0, 0, 1, 0, 2)]), "do not fit together"),
    (b"\1\7" + GOOD[2:], "file that its table lacks"),
    (b"\xff\xff\xff\x7f" + GOOD, "number of files"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_bad_record_is_named_and_the_rest_reported(bad, cause):
    result = export_by_hand({"bad": bad, "good": GOOD})
    assert re.fullmatch(f"warning: hand: the record of bad: .*{cause}.*\n", result.stderr)
    assert parse_lcov(result.stdout)["x.c"].functions == {"good": 1}
    assert cause in export_by_hand({"bad": bad, "good": GOOD}, rules="llvm", status=1).stderr


def test_work_follows_the_size_of_a_mapping():
    size = 200_000
    chain = [(counter(0), counter(0))] + [(n << 2 | ADD, counter(0)) for n in range(size - 1)]
    staircase = [(counter(0), 1, 1, size, 1)] * size
    result = export_by_hand({
        "deep": mapping([((size - 1) << 2 | ADD, 1, 1, 0, 2)], expressions=chain),
        "nested": nested(1000).replace(b"\1\1\0\5", b"\2\1\0\5"),
        "crossing": mapping([(counter(0), 3, 1, 0, 2), *staircase]),
        "wide": mapping([(expansion(n + 1), 1, 3, 0, 4) for n in range(size)],
                        *[[(counter(0), 9, 5, 0, 6)]] * size),
        "greedy": mapping([(counter(2**30 - 1), 5, 7, 0, 8)]),
    })
    assert parse_lcov(result.stdout)["x.c"].functions == {
        "deep": size + 1, "nested": 1, "crossing": 1, "wide": 1, "greedy": 0}
    assert "greedy counts as not run" in result.stderr


def test_a_huge_count_is_not_taken_for_a_negative_one():
    both = mapping([(SUBTRACT, 1, 1, 0, 2)], expressions=[(counter(0), counter(1))])
    result = export_by_hand({"f": both}, counts=(2**63 + 9, 2))
    assert (parse_lcov(result.stdout)["x.c"].lines, result.stderr) == ({1: 2**63 + 7}, "")


def coverage_sections(path):
    listing = run(tool("readelf"), "-SW", path).stdout
    found = re.findall(r"__llvm_(?:cov\w+|prf_names) +\w+ +\w+ (\w+) (\w+)", listing)
    return [(int(offset, 16), int(size, 16)) for offset, size in found]


@pytest.mark.parametrize("rules", ["profmill", "llvm"])
def test_damage_never_crashes(built, rules):
    whole = (built / "a.o").read_bytes()
    cases = [(damaged, (built / "profile").read_bytes()) for damaged in mutations(whole, 10)]
    cases += [(whole, damaged) for damaged in mutations((built / "profile").read_bytes(), 20)]
    for offset, size in coverage_sections(built / "a.o"):
        cases += [(whole[:offset] + part[:size].ljust(size, b"\0") + whole[offset + size:],
                   cases[0][1]) for part in mutations(whole[offset:offset + size], 25, len(rules))]
    calls = ["export", "export -format=lcov", "show -format=html -show-expansions -show-mcdc",
             "show -show-expansions -show-mcdc -show-regions -show-branches=count -use-color"]
    complaints = 0
    for number, (damaged, profile) in enumerate(cases):
        Path("damaged").write_bytes(damaged)
        Path("profile").write_bytes(profile)
        result = llvm_cov(*calls[number % len(calls)].split(), "damaged", "-instr-profile=profile",
                          "-j=1", rules=rules, status=None, timeout=20, **cap_memory())
        assert result.returncode == 0 or (result.returncode == 1 and "error: " in result.stderr)
        assert "out of memory" not in result.stderr
        complaints += bool(result.stderr)
    assert len(cases) > 100 and complaints > 30


def test_an_archive_with_other_members(built):
    write({"plain.c": "int plain;\n", "junk.o": "\x7fELF\2\1\1" + "?" * 90})
    clang(22, "-c", "plain.c")
    run("ar", "rcS", "lib.a", "plain.o", "junk.o", built / "a.o")
    result = llvm_cov("export", "-format=lcov", "lib.a", "-instr-profile", built / "profile")
    assert "lib.a(junk.o)" in result.stderr and "plain" not in result.stderr
    assert parse_lcov(result.stdout)["a.c"].functions["main"] == 1


@pytest.mark.parametrize("arguments, message", [
    ("absent -empty-profile", "absent: No such file"),
    ("/bin/sh -empty-profile", "no coverage data found"),
    ("OBJECT", "exactly one of -instr-profile and -empty-profile"),
    ("OBJECT -instr-profile=absent", "absent: No such file"),
    ("OBJECT -instr-profile=.", "holds no profile"),
    ("-empty-profile", "no filenames"),
    ("OBJECT -empty-profile -ignore-filename-regex=(", "not a regular expression"),
    ("OBJECT -empty-profile -path-equivalence=a", "FROM,TO"),
    ("OBJECT -empty-profile -Xdemangler=absent", "the demangler"),
    ("OBJECT -empty-profile -format=html -coverage-watermark=5,9", "HIGH,LOW"),
    ("OBJECT -empty-profile -arch=a -arch=b", "--arch is given 2 times"),
])
def test_refusals(built, arguments, message):
    result = llvm_cov("show", *arguments.replace("OBJECT", str(built / "a")).split(), status=1)
    assert message in result.stderr and not result.stdout


def test_functions_of_a_source_without_coverage_are_refused(built):
    result = llvm_cov("report", built / "a", "-empty-profile", "-show-functions", __file__,
                      status=1)
    assert "a source file that has coverage" in result.stderr and not result.stdout


def test_every_kind_of_profile_gives_the_same(built):
    run(tool("llvm-profdata-22"), "merge", "-text", built / "profile", "-o", "text")
    compile_program("light", built / "a.c", "-fcoverage-mcdc", "-mllvm",
                    "-profile-correlate=binary")
    run("./light", env={"LLVM_PROFILE_FILE": "light.raw"})
    expected = lcov(built / "a", profile=built / "profile")["a.c"].lines
    assert expected == {1: 0, 2: 1, 3: 1, 4: 1, 5: 1, 6: 1}
    for profile in built / "raw", built / "raw/0.profraw", "text":
        assert lcov(built / "a", profile=profile)["a.c"].lines == expected
    assert lcov("light", profile="light.raw")["a.c"].lines == expected
    assert lcov(built / "a", "-instr-profile=text", profile=built / "raw")["a.c"].lines[2] == 2


def listing_of(source, *options):
    Path("s.c").write_bytes(source)
    build_all({}, {"s": "s.c"})
    run_and_merge("s")
    return llvm_cov("show", "s", "-instr-profile=profile", "-show-line-counts-or-regions", *options)


def test_sources_display_alike_however_they_were_saved():
    source = ("int f(int x) { return x ? 1 : 2; }\n"
              "int main(void) {\n\treturn /*é*/ f(1) ? 0 : 1;\n}\n")
    clean = listing_of(source.encode(), "-use-color").stdout
    assert "\n              \t" + " " * 24 + "^0\n" in clean
    for saved in ("\ufeff" + source, source.replace("\n", "\r\n"), source.replace("\n", "\r"),
                  source[:-1]):
        result = listing_of(saved.encode(), "-use-color")
        assert (result.stdout, result.stderr) == (clean, "")
    text = listing_of(source.encode().replace("é".encode(), b"\xff\x1b[2J")).stdout
    assert "/*\udcff?[2J*/" in text


def test_missing_and_short_sources_are_named(built):
    call = ["show", built / "a", "-instr-profile", built / "profile",
            f"-path-equivalence={built},."]
    assert re.fullmatch("warning: .*a.c: No such file.*\n", llvm_cov(*call).stderr)
    write({"a.c": "".join(SOURCE.splitlines(True)[:3])})
    assert "a.c has 3 lines, but its mapping reaches line 6" in llvm_cov(*call).stderr
    assert "|#define ODD" in llvm_cov(*call, "a.c").stdout


@pytest.mark.parametrize("path", ["../../../out.c", "/../../out.c", 'a"<b>\\\nSF:c\x1b.c'])
def test_a_recorded_path_stays_text_and_inside_the_folder(path):
    assert export_by_hand({"f": GOOD}, path=path).stdout.count("\nSF:") == 0
    call = ["hand", "-instr-profile=text"]
    assert json.loads(llvm_cov("export", *call).stdout)["data"][0]["files"][0]["filename"] == path
    assert "\x1b" not in llvm_cov("report", *call).stdout
    write({"top/a/b/c/keep": "", "top/out.c": "one\ntwo\nthree\n"})
    for name in "hand", "text":
        shutil.copy(name, "top/a/b/c")
    before = set(Path().rglob("*"))
    for kind in "text", "html":
        llvm_cov("show", *call, f"-format={kind}", "-output-dir=report", cwd="top/a/b/c")
    assert all("report" in new.parts for new in set(Path().rglob("*")) - before)


def test_threads_do_not_change_the_output():
    sources = {f"{n}.c": "".join(f"int f{n}_{i}(int x) {{ return x ? 1 : {i}; }}\n"
                                 for i in range(300)) for n in range(6)}
    write(sources)
    clang(22, "-fprofile-instr-generate", "-fcoverage-mapping", "-c", *sources)
    inputs = [*objects(*(f"{n}.o" for n in range(6))), "-empty-profile"]
    for call in ["export"], ["export", "-format=lcov"], ["report"], ["show"]:
        assert len({llvm_cov(*call, *inputs, f"-j={threads}").stdout for threads in (1, 5)}) == 1
    full = run("sh", "-c", '"$@" > /dev/full', "-", LLVM_COV, "export", *inputs,
               status=1)
    assert "No space left" in full.stderr
