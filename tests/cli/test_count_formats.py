"""Reading and writing every version of the count profile formats."""
import struct
from pathlib import Path

import pytest

from support.counts import (BYTE_COVERAGE, CALLS, IR, SIZES, TEMPORAL, UNKNOWN, VTABLES, Function,
                            indexed_14, indexed_version, merged, raw, text, write)
from support.tools import profmill

PLAIN = [Function("helper", 7, [3], sites={SIZES: [[(8, 2), (64, 1)]]}),
         Function("main", 9, [1, 20, 0], sites={CALLS: [[], [("helper", 3)]]})]
RICH = [Function("helper", 7, [3], bitmap=bytes(range(1, 10))),
        Function("main", 9, [1, 2], sites={CALLS: [[("helper", 3)]], VTABLES: [[("_ZTV1A", 3)]]})]

SMALL_HASH, LONG_HASH, SHORT_HASH = 0x46d161f, 0x9d0f8a94fc88685a, 0x0d0f8a94fc88685a
SHORT_HASHES = [SHORT_HASH + 64 * i for i in range(8)]  # too many to be chance


def hashed(*hashes):
    return [Function(f"f{i}", value, [1]) for i, value in enumerate(hashes)]


@pytest.mark.parametrize("version", range(4, 12))
@pytest.mark.parametrize("bits, order, compress", [
    (64, "<", True), (64, ">", False), (32, "<", False), (32, ">", True)])
def test_raw_layouts(version, bits, order, compress):
    layout = dict(version=version, bits=bits, order=order, compress=compress)
    write("once", raw(PLAIN, **layout))
    write("moved", raw(PLAIN, base=0x700000, **layout))
    assert merged("once") == PLAIN
    assert merged("once", "moved") == merged("--weighted-input=2,once")


def test_version_7_with_relative_pointers():
    write("a", raw(PLAIN, version=7, relative=True))
    assert merged("a") == PLAIN


@pytest.mark.parametrize("version", [6, 7, 10, 11])
def test_binary_ids_are_gathered(version):
    write("a", raw(PLAIN, version=version, ids=[b"\xff" * 20, b"\1\2\3"]))
    profmill("merge", "a", "a", "--llvm-version=22", "-o", "out")
    assert profmill("show", "--binary-ids", "out").stdout.endswith(
        f"Binary IDs: \n010203\n{'ff' * 20}\n")


def test_versions_and_formats_mix():
    write("old", raw(PLAIN, version=4))
    write("two", raw(PLAIN, version=8) + bytes(16) + raw(PLAIN, version=11, bits=32))
    write("text", text(PLAIN))
    profmill("merge", "text", "-o", "indexed")
    assert merged("old", "two", "text", "indexed") == merged("--weighted-input=5,text")


def test_counters_behind_a_marker_byte():
    profile = bytearray(raw([Function("f", 1, [0, 0, 0])], version=8))
    struct.pack_into("<qQQI", profile, 88 + 16, -0x4000 + 7, 0, 0, 2)
    struct.pack_into("<QQ", profile, 88 + 48 + 7, 5, 6)
    assert merged(write("windows", profile)) == [Function("f", 1, [5, 6])]


@pytest.mark.parametrize("version", [10, 11])
def test_bitmaps_and_vtables_survive_indexing(version):
    write("a", raw(RICH, version=version, vtables=["_ZTV1B", "_ZTV1A"]))
    profmill("merge", "--keep-vtable-symbols", "a", "-o", "out")
    assert merged("--keep-vtable-symbols", "out") == RICH


def test_bitmaps_are_ored():
    for name, bitmap in (("a", b"\1\2"), ("b", b"\4\2")):
        write(name, raw([Function("f", 1, [1], bitmap)]))
    write("c", text([Function("f", 1, [1], b"\x10\0")]))
    assert merged("a", "b", "c") == [Function("f", 1, [3], b"\x15\2")]


def test_byte_coverage_counts_the_runs():
    write("a", raw([Function("f", 1, [0, 0xff, 0] * 30)], variant=IR | BYTE_COVERAGE))
    write("b", raw([Function("f", 1, [0, 0xff, 0xff] * 30)], variant=IR | BYTE_COVERAGE))
    assert merged("a", "b")[0].counters == [2, 0, 1] * 30


def test_call_targets_follow_each_runs_addresses():
    functions = [Function("a", 1, [1]), Function("b", 1, [1]),
                 Function("c", 1, [1],
                          sites={CALLS: [[("a", 1), ("b", 10), (0x99, 5), (0x77, 2)]]})]
    write("1", raw(functions))
    write("2", raw(functions, base=0x7f0000000000))
    write("3", raw(functions, addresses={"a": 0x5010, "b": 0x5000, "c": 0}))
    assert merged("-j", 1, "1", "2", "3")[2].sites == {
        CALLS: [[(UNKNOWN, 6), (UNKNOWN, 15), ("a", 3), ("b", 30)]]}


def test_equal_headers_do_not_make_one_binary():
    write("1", raw([Function("f", 1, [1]), Function("g", 2, [2])]))
    write("2", raw([Function("f", 1, [10]), Function("g", 3, [20])]))
    assert merged("1", "2", "1", "2") == [
        Function("f", 1, [22]), Function("g", 2, [4]), Function("g", 3, [40])]


def test_timestamps_become_traces():
    def run(*times):
        return raw([Function(name, 1, [time, 4]) for name, time in zip("abc", times)],
                   variant=IR | TEMPORAL)

    write("two-runs", run(2, 0, 1) + run(1, 2, 3))
    profmill("merge", "two-runs", "-o", "out")
    output = profmill("merge", "--text", "out").stdout
    assert "\nc,a,\n" in output and "\na,b,c,\n" in output
    assert merged("out")[0].counters == [8]


def test_indexed_14():
    plain = [Function(f.name, f.hash, f.counters, bytes(range(9)), f.sites) for f in PLAIN]
    result = profmill("merge", write("plain", indexed_14(plain)), "-o", "out")
    assert (merged("out"), result.stderr) == (plain, "")


@pytest.mark.parametrize("profile", [raw(PLAIN, version=11, uniform=3), indexed_14(PLAIN, b"\1")])
def test_gpu_uniformity_gets_a_warning(profile):
    assert "GPU uniform counters" in profmill("merge", write("gpu", profile), "-o", "out").stderr
    assert merged("out") == PLAIN


@pytest.mark.parametrize("release, version", [
    (12, 7), (14, 7), (15, 8), (16, 9), (17, 10), (18, 11), (19, 12), (21, 12), (22, 13), (23, 13)])
def test_each_release_gets_its_version(release, version):
    write("a", text(PLAIN))
    profmill("merge", "a", f"--llvm-version={release}", "-o", "flag")
    profmill("merge", "a", "-o", "variable", env={"PROFMILL_LLVM_VERSION": release})
    assert indexed_version("flag") == version
    assert Path("flag").read_bytes() == Path("variable").read_bytes()
    assert merged("flag") == PLAIN


@pytest.mark.parametrize("profile, version", [
    (raw(PLAIN, version=8), 7),
    (raw([Function("f", 1, [1, 1])], version=8, variant=IR | TEMPORAL), 10),
    (raw(PLAIN, version=9), 11),
    (raw(hashed(SHORT_HASH), variant=IR), 12),
    (raw(hashed(SMALL_HASH)), 12),
    (raw(hashed(SMALL_HASH, LONG_HASH)), 12),
    (raw(hashed(SHORT_HASH, LONG_HASH, LONG_HASH)), 12),
    (raw(hashed(SMALL_HASH, SHORT_HASH)), 12),
    (raw(hashed(*SHORT_HASHES)), 13),
    (raw([Function("_RNvC1a4main", SHORT_HASH, [1])]), 12),
    (raw(hashed(SHORT_HASH), version=8), 7),
    (raw(PLAIN, version=11), 13),
    (text(PLAIN), 7),
    (text(RICH), 12),
    (text(hashed(*SHORT_HASHES)), 13),
], ids=range(15))
def test_default_version_suits_the_inputs_compiler(profile, version):
    assert profmill("merge", write("a", profile), "-o", "out").stderr == ""
    assert indexed_version("out") == version


@pytest.mark.parametrize("option", ["-sparse", "--function=ran"])
@pytest.mark.parametrize("ran, idle, version", [(SHORT_HASH, [LONG_HASH], 12),
                                                (SMALL_HASH, SHORT_HASHES, 13)])
def test_dropped_functions_still_tell_the_compiler(option, ran, idle, version):
    functions = [Function("ran", ran, [1]), *(Function("idle", each, [0]) for each in idle)]
    messages = profmill("merge", option, write("a", raw(functions)), "-o", "out").stderr
    assert "warning" not in messages
    assert (merged("out"), indexed_version("out")) == (functions[:1], version)


@pytest.mark.parametrize("profile, release, words", [
    (raw(RICH, vtables=["_ZTV1A"]), 17, "cannot hold the MC/DC bitmaps of 1 function"),
    (raw(RICH, vtables=["_ZTV1A"]), 18, "cannot hold the vtable profiles"),
    (raw(RICH[:1], version=9), 19, "numbers MC/DC test vectors"),
    (raw(PLAIN, ids=[b"12345678"]), 14, "cannot hold the 1 binary id"),
    (raw([Function("f", 1, [1, 1])], variant=IR | TEMPORAL), 16, "cannot hold the 1 temporal"),
    (raw(hashed(LONG_HASH)), 22, "such as f0, come from a clang before 22"),
    (raw(hashed(*SHORT_HASHES)), 19, "such as f7, come from clang 22 or later"),
    (raw(PLAIN, version=4), 14, "a clang before 12"),
    (text(PLAIN, ":ir", ":instrument_loop_entries"), 19, "no loop-entry counters"),
], ids=range(9))
def test_what_a_release_would_lose_is_named(profile, release, words):
    result = profmill("merge", write("a", profile), "--llvm-version", release, "-o", "out")
    assert words in result.stderr
    assert [f.counters for f in merged("out")] == [f.counters for f in merged("a")]


@pytest.mark.parametrize("structure, releases", [(LONG_HASH, [22]), (SHORT_HASH, [22, 19])])
@pytest.mark.parametrize("name, warns", [("no_mangle", False), ("_Z1fv", True), ("a.c:f", True)])
def test_plain_names_beside_rust_are_not_blamed_on_clang(structure, releases, name, warns):
    write("a", raw([Function("_RNvC1m4main", LONG_HASH, [1]), Function(name, structure, [1])]))
    for release in releases:
        messages = profmill("merge", "a", "--llvm-version", release, "-o", "a").stderr
    assert (f"of 1 large function, such as {name}," in messages) if warns else messages == ""


@pytest.mark.parametrize("release", ["11", "24", "new", ""])
def test_unknown_releases_are_refused(release):
    result = profmill("merge", write("a", text(PLAIN)), f"--llvm-version={release}", "-o", "out",
                      status=1)
    assert "--llvm-version" in result.stderr


@pytest.mark.parametrize("change", [
    lambda t: t.replace("\n", "\r\n"),
    lambda t: ("# comment\n" + t).replace("\n", "\r"),
    lambda t: "\ufeff" + t,
    lambda t: "\n \n" + t.replace("\n", "\n\n"),
    lambda t: t.replace("\n", " \t\n"),
    lambda t: t.replace(":ir", ":IR"),
    lambda t: t.rstrip("\n"),
], ids=["crlf", "cr", "bom", "blank-lines", "trailing-space", "case", "no-last-newline"])
def test_text_as_people_save_it(change):
    functions = [Function("$s4main", 2, [1]), Function("größe", 1, [5], b"\1"), *PLAIN]
    clean = text(functions, ":ir")
    assert merged(write("a", change(clean))) == merged(write("b", clean)) == functions
