"""`check`, `merge --salvage` and `show` as JSON, on real programs and beside LLVM's tools."""
import re
import struct
from pathlib import Path

import pytest

from support import correlation, samples
from support.mutation import assert_survives_damage
from support.public import public_profiles
from support.records import functions, record, shown, write_text
from support.tools import clang, llvm_profdata, profmill, run

RELEASES = [14, 16, 19, 22]

PROGRAM = """
volatile int sink;
char text[64];
void leaf(int x) { if (x & 1) sink++; }
void (*volatile target)(int) = leaf;
void first(int n) { for (int i = 0; i < n; i++) target(i); }
void second(int n) { for (int i = 0; i < n; i++) sink += i; }
void renamed(int n) { if (n) sink--; }
void last(int n) { target(n); __builtin_memcpy(text, text + 32, n); }
int main(int argc, char **argv) { first(100); second(1000); renamed(1); last(argc); }
"""
EDITED = (PROGRAM.replace("sink += i;", "if (sink) sink += i;").replace("renamed", "fresh")
          .replace("if (x & 1) sink++;", "if (x & 1) sink += 2;"))
IR = ["-fprofile-generate"]


def build(name="app", source=PROGRAM, mode=IR, kind=None, release=22):
    return correlation.build(name, kind, source=source, mode=mode, release=release)


@pytest.fixture(scope="module")
def whole_raw(tmp_path_factory):
    folder = tmp_path_factory.mktemp("program")
    clang(22, *IR, "-xc", "-", "-o", "app", input=PROGRAM, cwd=folder)
    return Path(correlation.train(folder / "app")).read_bytes()


@pytest.fixture
def raw(whole_raw):
    return write("raw", whole_raw)


def write(path, data):
    Path(path).write_bytes(data)
    return path


def counters_at(data):
    """Where the counters of a version 10 profile start and end."""
    ids, records, padding, counters = struct.unpack_from("<4Q", data, 16)
    start = 128 + ids + records * 64 + padding
    return start, start + counters * 8


def claimed_readers(report):
    first, rest = re.search(r"read by LLVM (\d+)(.*)", report).groups()
    last = 99 if rest == " and later" else int(rest.split()[-1]) if rest else int(first)
    return [release for release in RELEASES if int(first) <= release <= last]


def real_readers(path, *options):
    return [release for release in RELEASES
            if llvm_profdata("show", *options, path, release=release, status=None).returncode == 0]


@pytest.mark.parametrize("release", RELEASES)
def test_names_the_releases_that_really_read_a_file(release):
    correlation.train(build(release=release), "raw")
    llvm_profdata("merge", "raw", "-o", "indexed", release=release)
    for path in ("raw", "indexed"):
        assert claimed_readers(profmill("check", path).stdout) == real_readers(path)
    assert f"build id {correlation.build_id('app')}\n" in profmill("check", "raw").stdout


def test_report(raw, whole_raw):
    start, _ = counters_at(whole_raw)
    write("cut", whole_raw * 2 + whole_raw[:start + 8])
    write("empty", b"")
    write("notes", b"Dear reader,\nthis is no profile.\n")
    text = profmill("check", raw, "cut", "empty", "notes", "absent", status=1).stdout
    third = 2 * len(whole_raw)
    assert re.sub(r"    build id .*\n|, but needs \d+", "", text) == f"""\
raw: whole
    raw count profile, version 10, IR level, 6 functions
    read by LLVM 19 to 22
cut: damaged
    raw count profile, version 10, IR level
    read by LLVM 19 to 22
    profile 3, from byte {third}: truncated in the counters: the file has {third + start + 8} bytes
empty: damaged
    an empty file
    note: the program was killed, or the disk was full, before it was written
notes: unusable
    not a profile, but some other text
absent: unusable
    No such file or directory
5 files: 1 whole, 2 damaged, 2 unusable
"""


def every_cut(data):
    Path("cuts").mkdir()
    return [write(f"cuts/{size:05}", data[:size]) for size in range(1, len(data))]


def test_every_cut_of_a_raw_file_is_damage(whole_raw):
    count = len(every_cut(whole_raw))
    assert profmill("check", "cuts", status=1).stdout.endswith(f"files: {count:,} damaged\n")


def test_an_overwritten_raw_counter(whole_raw):
    start, _ = counters_at(whole_raw)
    write("bad", whole_raw[:start] + b"overflow" + whole_raw[start + 8:])
    assert f"at byte {start}: function leaf has" in profmill("check", "bad", status=1).stdout


def test_implausible_counts_in_a_merged_profile():
    write_text("text", record("fine", [1 << 56]), record("wild", [1, 1 << 60]),
               record("pseudo", [2**64 - 1]))
    profmill("merge", "text", "-o", "indexed")
    report = profmill("check", "text", "indexed", status=1).stdout
    assert report.count(f"1 function counted past 2^56; wild has the largest count, {1 << 60}") == 2
    assert report.endswith("2 files: 2 implausible\n")


def test_a_changed_counter_contradicts_the_summary():
    llvm_profdata("merge", write_text("text", record("f", [1, 2, 777777, 9999999])), "-o", "good")
    data = Path("good").read_bytes()
    at = data.rindex(struct.pack("<Q", 777777))
    write("bad", data[:at] + struct.pack("<Q", 777778) + data[at + 8:])
    profmill("check", "good")
    assert "the counters add up to 10777780" in profmill("check", "bad", status=1).stdout


def test_llvms_short_summary_of_front_end_profiles_is_no_damage():
    write_text("text", record("counted", [1]), record("left_out", [2], hash=1 << 60), header="")
    llvm_profdata("merge", "text", "-o", "theirs", release=19)
    profmill("merge", "text", "-o", "ours")
    profmill("check", "theirs", "ours")


def test_files_that_do_not_merge_with_each_other_are_still_whole(raw):
    other = correlation.train(build(mode=correlation.FRONT_END))
    assert profmill("check", raw, other).stdout.endswith("2 whole\n")


@pytest.mark.parametrize("kind", correlation.KINDS)
def test_lightweight_profiles(kind):
    light = correlation.train(build(kind=kind, mode=correlation.IR))
    build("edited", EDITED, correlation.IR, kind)
    option = correlation.OPTION[kind]
    assert "lightweight" in profmill("check", light).stdout
    profmill("check", option, "app", light)
    assert ": unusable" in profmill("check", option, "edited", light, status=1).stdout
    assert "stale    second" in profmill("check", option, "app", "--against=edited", light).stdout


@pytest.mark.parametrize("flags, kind", [(["--text"], "sample profile in text"),
                                         (["--binary"], "binary sample profile, version 103"),
                                         ([], "extensible sample profile, version 103")])
def test_sample_profiles(flags, kind):
    write("text", b"main:10:1\n 1: 10\nother:5:1\n 2: 5 main:3\n")
    llvm_profdata("merge", "--sample", *flags, "text", "-o", "whole")
    report = profmill("check", "whole").stdout
    assert f"{kind}, 2 functions" in report
    assert claimed_readers(report) == real_readers("whole", "--sample")
    write("cut", Path("whole").read_bytes()[:-2])
    assert "cut: damaged" in profmill("check", "cut", status=1).stdout


def test_samples_with_vtables():
    write("text", samples.VTABLE_EXAMPLE.encode())
    assert claimed_readers(profmill("check", "text").stdout) == real_readers("text", "--sample")


def test_heap_profiles():
    source = "#include <stdlib.h>\nint main(void) { char *volatile p = malloc(9); free(p); }"
    build(source=source, mode=["-fmemory-profile", "-no-pie"])
    run("./app", env={"MEMPROF_OPTIONS": "log_path=heap"})
    heap = next(Path().glob("heap.*"))
    llvm_profdata("merge", heap, "--profiled-binary=app", "-o", "indexed")
    write("yaml", llvm_profdata("show", "--memory", "indexed").stdout.encode())
    report = profmill("check", heap, "indexed", "yaml").stdout
    assert "raw heap profile, version 5" in report and correlation.build_id("app") in report
    assert "heap data version 3, 1 context" in report and "in YAML, 1 context" in report
    cuts = [write(f"cut-{path}", Path(path).read_bytes()[:-60]) for path in (heap, "indexed")]
    assert profmill("check", *cuts, status=1).stdout.endswith("2 damaged\n")


@pytest.mark.parametrize("path", public_profiles("raw", "indexed", "instr-text", "sample"))
def test_no_public_profile_is_called_damaged(path):
    verdict = profmill("check", path, status=None).stdout.splitlines()[0].split()[-1]
    assert verdict in ("whole", "implausible")


@pytest.mark.parametrize("release", [14, 22])
def test_against_lists_what_clang_would_not_use(release):
    raw = correlation.train(build(release=release))
    assert profmill("check", "--against=app", "--min-share=100", raw).stdout.endswith(
        "100.0% of the counts still apply. Functions: 6 matching, 0 stale, 0 gone, 0 missing\n")

    build("edited", EDITED, release=release)
    profmill("merge", raw, "-o", "indexed")
    weights = {name: sum(function["counters"]) for name, function in functions("indexed").items()}
    share = 100 - 100 * (weights["second"] + weights["renamed"]) / sum(weights.values())
    report = profmill("check", "--against=edited", f"--min-share={share - 0.01}", "indexed").stdout
    listed = re.findall(r"  (stale|gone|missing) +(\w+)\n", report)
    assert listed == [("stale", "second"), ("gone", "renamed"), ("missing", "fresh")]
    assert f"\n{int(share * 10) / 10}% of the counts still apply" in report
    assert "--min-share" in profmill("check", "--against=edited", f"--min-share={share + 0.01}",
                                     "indexed", status=1).stderr

    warnings = clang(release, "-fprofile-use=indexed", "-mllvm", "-pgo-warn-missing-function",
                     "-c", "p.c").stderr
    assert set(re.findall(r"(\w+) Hash = ", warnings)) == {"second", "fresh"}


def test_against_follows_clang_across_the_change_of_hashes():
    source = "int main(int n, char **v) { " + "if (n > 9) n--; " * 20 + "}"
    raw = correlation.train(build(source=source, mode=correlation.FRONT_END, release=19))
    build("new", source, correlation.FRONT_END)
    assert functions(raw)["main"]["hash"] != functions(correlation.train("new"))["main"]["hash"]
    profmill("check", "--against=new", "--min-share=100", raw)


def test_against_takes_shared_libraries():
    correlation.build("lib.so", None, "-shared", "-fPIC", source="void shared(void) {}")
    correlation.build("app", None, "./lib.so", source="void shared(void); int main() { shared(); }")
    raw = correlation.train("app")
    assert "gone     shared" in profmill("check", "--against=app", raw).stdout
    profmill("check", "--against=app", "--against=lib.so", "--min-share=100", raw)


def test_against_refusals(raw):
    build("plain", mode=[])
    assert "not instrumented" in profmill("check", "--against=plain", raw, status=1).stderr
    assert "needs --against" in profmill("check", "--min-share=9", raw, status=1).stderr
    build("other", mode=correlation.FRONT_END)
    assert "nothing matches" in profmill("check", "--against=other", raw).stderr
    assert "0 to 100" in profmill("check", "--against=other", "--min-share=101", raw,
                                  status=1).stderr


def notes_of(messages):
    """For each file, the functions and counts that are said to be taken from its cut part."""
    return {path: (int(count or 0), int(counts or 0)) for path, count, counts in re.findall(
        r"note: (\S+): took (?:.*cut one, )?(?:nothing|(\d+) functions? with (\d+))", messages)}


def total_of(path):
    return shown(path)["summary"]["total_count"]


@pytest.mark.parametrize("form", ["raw", "indexed"])
def test_salvage_takes_what_it_says_at_every_cut(raw, form):
    llvm_profdata("merge", raw, "-o", "indexed")
    cuts = every_cut(Path(form).read_bytes())
    assert "--salvage" in profmill("merge", raw, "cuts", "-o", "out", status=1).stderr
    notes = notes_of(profmill("merge", "--salvage", raw, "cuts", "-o", "out").stderr)
    taken = [notes[cut] for cut in cuts]
    assert taken == sorted(taken) and taken[0] == (0, 0) and taken[-1] == (6, total_of(raw))
    assert len(set(taken)) == 7
    assert total_of("out") == total_of(raw) + sum(counts for _, counts in taken)
    for name, function in functions("out").items():
        own = functions(raw)[name]["counters"]
        assert function["counters"] == [n * sum(function["counters"]) // sum(own) for n in own]


def test_salvage_keeps_whole_value_profiles(raw, whole_raw):
    messages = profmill("merge", "--salvage", write("cut", whole_raw[:-8]), "-o", "out").stderr
    assert f"took 6 functions with {total_of(raw)} counts; 1 taken without value" in messages
    assert functions("out")["first"] == functions(raw)["first"]
    assert functions("out")["last"]["indirect_calls"] == [[]]
    llvm_profdata("show", "out")


def test_salvage_needs_names_from_somewhere(raw, whole_raw):
    cut = whole_raw[:counters_at(whole_raw)[1] + 5]
    messages = profmill("merge", "--salvage", write("cut", cut), "-o", "out", status=1).stderr
    assert "took nothing; 6 left out for lack of names" in messages and not Path("out").exists()

    messages = profmill("merge", "--salvage", write("both", whole_raw + cut), "-o", "out").stderr
    assert "took 1 whole profile and, from the cut one, 6 functions" in messages
    profmill("merge", raw, "-o", "indexed")
    profmill("merge", "--salvage", "--weighted-input=3,-", "indexed", "-o", "out",
             input=cut.decode(errors="surrogateescape"))
    assert total_of("out") == 4 * total_of(raw)


def test_salvage_of_a_lightweight_coverage_profile():
    mode = [*correlation.IR, "-mllvm", "-pgo-block-coverage"]
    light = Path(correlation.train(build(kind="binary", mode=mode)))
    profmill("merge", "--binary-file=app", light, "-o", "whole")
    data = light.read_bytes()
    write("cut", data[:counters_at(data)[0] + 3])
    profmill("merge", "--salvage", "--binary-file=app", "cut", "-o", "out")
    assert 0 < len(functions("out")) < 6
    assert all(function == functions("whole")[name] for name, function in functions("out").items())


def test_other_damage_in_a_cut_file_follows_the_failure_mode(raw, whole_raw):
    start, _ = counters_at(whole_raw)
    write("bad", whole_raw + whole_raw[:start - 16] + bytes(32))
    profmill("merge", "--salvage", raw, "bad", "-o", "out", status=1)
    messages = profmill("merge", "--salvage", "--failure-mode=all", raw, "bad", "-o", "out").stderr
    assert "has no counters" in messages
    assert "1 whole profile and, from the cut one, no" in messages
    assert total_of("out") == 2 * total_of(raw)


def test_salvage_of_text():
    write_text("cut", record("whole", [1, 2]), record("cut", [3, 4])[:-3])
    messages = profmill("merge", "--salvage", "cut", "-o", "out").stderr
    assert "took 1 function with 3 counts" in messages
    assert list(functions("out")) == ["whole"]


def test_damage_does_no_harm(whole_raw):
    assert_survives_damage(whole_raw[:-40], "merge", "--salvage", "-o", "out", "damaged", count=60)


def test_json_holds_what_llvm_shows(raw):
    theirs = llvm_profdata("show", "--all-functions", "--counts", "--ic-targets", "--memop-sizes",
                           "--detailed-summary", "--binary-ids", raw).stdout
    ours = shown(raw)
    assert (ours["version"], ours["level"], ours["flags"]) == (10, "ir", [])
    assert [(f["name"], f["hash"], str(f["counters"])) for f in ours["functions"]] == re.findall(
        r"  (\w+):\n    Hash: (\w+)\n(?:.*\n)*?    Block counts: (.*)", theirs)
    values = [(str(value.get("name", value.get("size"))), str(value["count"]))
              for f in ours["functions"] for kind in ("indirect_calls", "memop_sizes")
              for site in f.get(kind, []) for value in site]
    assert values == re.findall(r"\[ *\d+, +(\w+), +(\d+) \]", theirs) and len(values) == 3
    assert [(str(c["blocks"]), str(c["min_count"])) for c in ours["summary"]["cutoffs"]] == (
        re.findall(r"(\d+) blocks .* >= (\d+)", theirs))
    assert f"Total count: {ours['summary']['total_count']}\n" in theirs
    assert ours["binary_ids"] == theirs.split("Binary IDs: \n")[1].split()


def test_json_has_bitmaps_and_traces():
    write_text("text", "f\n1\n1\n5\n$2\n0x1\n0xa0\n",
               header=":temporal_prof_traces\n1\n4\n2\nf,lost\n")
    listing = shown("text")
    assert listing["functions"][0]["mcdc_bitmap"] == "01a0"
    assert listing["traces_seen"] == 4
    assert listing["traces"] == [{"weight": 2, "functions": ["f", None]}]
