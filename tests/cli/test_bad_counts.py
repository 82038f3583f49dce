"""Bad count profiles are named with their cause, and nothing is lost."""
import gzip
import resource
import signal
import struct
import zlib
from pathlib import Path

import pytest

from support.counts import (BYTE_COVERAGE, CALLS, ENTRY_FIRST, IR, LOOP_ENTRIES, SIZES, TEMPORAL,
                            VTABLES, Function, merged, pad, raw, text, uleb128, write)
from support.mutation import assert_survives_damage, cap_memory
from support.tools import PROFMILL, SANITIZED, profmill, run, tool

FUNCTIONS = [Function("helper", 7, [1, 3], b"\5", {SIZES: [[(8, 2), (64, 1)]]}),
             Function("main", 9, [2, 20, 0], sites={CALLS: [[], [("helper", 3)]],
                                                    VTABLES: [[("_ZTV1A", 3)]]})]
RAW = raw(FUNCTIONS, variant=IR | TEMPORAL, ids=[b"0123456789"], vtables=["_ZTV1A"])
SIMPLE = raw([Function("f", 1, [5, 6])])


def patched(profile, offset, code, *values):
    profile = bytearray(profile)
    struct.pack_into(code, profile, offset, *values)
    return bytes(profile)


def indexed():
    profmill("merge", "--keep-vtable-symbols", write("source", RAW), "-o", "source")
    return Path("source").read_bytes()


def refusal(*arguments, **options):
    result = profmill("merge", *arguments, "-o", "out", status=1, **options)
    assert not Path("out").exists()
    return result.stderr


@pytest.mark.parametrize("make", [lambda: RAW, indexed], ids=["raw", "indexed"])
def test_every_cut_says_truncated(make):
    whole = make()
    for size in range(1, len(whole)):
        write(f"cuts/{size}", whole[:size])
    lines = [line for line in refusal("cuts").splitlines() if line.startswith("error: cuts/")]
    assert len(lines) == len(whole) - 1
    for line in lines:
        size = int(line.split(":")[1].split("/")[1])
        assert "truncated" in line and f"has {size} byte" in line
        assert size < int(line.split("needs ")[1].split()[0]) <= len(whole)


@pytest.mark.parametrize("contents, words", [
    (patched(SIMPLE, 8, "<I", 12), "raw profile version 12"),
    (patched(SIMPLE, 12, "<I", 1), "unknown kind of instrumentation"),
    (patched(SIMPLE, 24, "<Q", 1 << 60), "impossible section sizes"),
    (patched(SIMPLE, 128, "<Q", 1), "byte 128: a function's name is not in the names section"),
    (patched(SIMPLE, 128 + 48, "<I", 3), "function f has its counters outside"),
    (patched(SIMPLE, 128 + 48, "<I", 0), "function f has no counters"),
    (patched(SIMPLE, 192, "<Q", (1 << 56) + 1), "function f has the excessively large count"),
    (patched(SIMPLE, 212, "<B", 0), "compressed data is damaged"),
    (SIMPLE + b"garbage!", "what follows the last profile"),
    (b"\xfflprofi\x81" + struct.pack("<8Q", 15, *[0] * 7), "indexed profile version 15"),
    (bytes(4096), "starts with zeros"),
    (gzip.compress(SIMPLE), "gzip"),
    (b"\177ELF\2\1\1" + bytes(60), "ELF binary"),
    (b"\3\2\1 noise", "unrecognized format"),
    ("f\n1\n1\n5\n".encode("utf-16"), "UTF-16"),
    ("f\n1\n2\n5\n\nx5\n", "line 6: expected a count, but found 'x5'"),
    ("f\n1\n1\n18446744073709551616\n", "line 4"),
    ("f\n1\n2\n5\n", "line 4: truncated"),
    ("f\n1\n1\n5\n77\n", "line 5: expected a name"),
    ("f\n1\n4000000000\n5\n", "line 3: truncated"),
    ("f\n1\n1\n5\n1\n2\n1\n1\na\1b:5\n", "line 9: expected a vtable name without"),
    (":ri\n", "line 1: expected a directive"),
    ("main:100:10\n 1: 10\n", "--sample"),
], ids=lambda value: value[:30] if isinstance(value, str) else "")
def test_causes(contents, words):
    message = refusal(write("bad", contents), **cap_memory())
    assert "error: bad: " in message and words in message


def test_counters_without_records_are_refused():
    header = patched(patched(raw([]), 40, "<Q", 2), 72, "<Q", 0)
    assert "--binary-file" in refusal(write("correlated", header + bytes(16)))


def with_names(section):
    return patched(SIMPLE[:208], 72, "<Q", len(section)) + pad(section)


@pytest.mark.parametrize("size, text_size, words", [
    (1 << 40, 10, "cannot inflate"), (20 << 20, 20 << 20, "beyond reason")])
def test_inflated_names_are_refused_in_little_memory(size, text_size, words):
    packed = zlib.compress(b"f\1" * (text_size // 2))
    write("bomb", with_names(uleb128(size) + uleb128(len(packed)) + packed))
    assert words in refusal("bomb", **cap_memory(128))


def test_a_bad_file_adds_nothing():
    write("good", SIMPLE)
    write("second-half-bad", SIMPLE + SIMPLE[:-8])
    write("same-binary-bad", patched(SIMPLE, 200, "<Q", 1 << 60))
    write("text", text([Function("f", 1, [1, 1])]) + "g\n")
    assert merged("--failure-mode=all", *Path().iterdir()) == [Function("f", 1, [5, 6])]


def test_failure_modes():
    write("good", SIMPLE)
    write("bad1", SIMPLE[:100])
    write("bad2", "f\n")
    write("empty", "")
    message = refusal("good", "bad1", "bad2", "empty")
    assert all(words in message for words in [
        "error: bad1: ", "error: bad2: ", "warning: empty: ", "--failure-mode=all merges it"])
    assert "bad1" in refusal("--failure-mode=all", "bad1", "bad2")
    assert "absent: No such file" in refusal("--failure-mode=warn", "good", "absent")
    message = profmill("merge", "--failure-mode=all", "good", "bad1", "empty", "-o", "out").stderr
    assert message.splitlines()[-1] == "note: skipped 2 of 3 inputs: 1 bad, 1 empty"
    assert merged("--failure-mode=warn", "bad1") == []
    assert merged("good", "empty") == merged("good")


@pytest.mark.parametrize("first, second, words", [
    (0, IR, "front-end"), (IR, IR | BYTE_COVERAGE, "single-byte"),
    (IR, IR | ENTRY_FIRST, "entry-first"), (IR, IR | LOOP_ENTRIES, "loop-entry")])
def test_different_instrumentation_is_refused(first, second, words):
    write("first", raw([Function("f", 1, [0])], variant=first))
    write("second", raw([Function("f", 1, [0])], variant=second))
    message = refusal("--failure-mode=all", "first", "second")
    assert "first has" in message and "second has" in message and words in message


def test_a_profile_without_functions_conflicts_with_none():
    assert profmill("merge", "--text", write("none", raw([])),
                    write("ir", text(FUNCTIONS[:1], ":ir"))).stdout.splitlines()[1] == ":ir"


def test_the_output_may_be_an_input_or_a_link():
    profmill("merge", write("a", SIMPLE), "-o", "real")
    Path("link").symlink_to("real")
    Path("real").chmod(0o640)
    profmill("merge", "a", "link", "-o", "link")
    assert Path("link").is_symlink() and Path("real").stat().st_mode & 0o777 == 0o640
    assert merged("real")[0].counters == [10, 12]


def test_a_full_disk_leaves_the_old_output():
    write("a", SIMPLE)
    write("out", "old")
    result = profmill("merge", "a", "-o", "out", status=1,
                      preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    assert "cannot write out" in result.stderr
    assert Path("out").read_text() == "old"
    assert sorted(path.name for path in Path().iterdir()) == ["a", "out"]
    assert "No space left" in profmill("merge", "a", "-o", "/dev/full", status=1).stderr


@pytest.mark.skipif(SANITIZED, reason="LeakSanitizer does not work under strace")
@pytest.mark.parametrize("call", ["write", "/^rename"])
def test_a_kill_leaves_the_old_output(call):
    write("out", "old")
    run(tool("strace"), "-o", "/dev/null", f"--inject={call}:signal=KILL", PROFMILL, "merge",
        write("a", SIMPLE), "-o", "out", status=-signal.SIGKILL)
    assert Path("out").read_text() == "old"


@pytest.mark.parametrize("make", [lambda: RAW, indexed, lambda: text(FUNCTIONS, ":ir").encode()],
                         ids=["raw", "indexed", "text"])
def test_damage(make):
    write("whole", make())
    assert_survives_damage(make(), "merge", "whole", "damaged", "-o", "out", count=150)
    assert_survives_damage(make(), "show", "damaged", "--all-functions", "--ic-targets",
                           "--temporal-profile-traces", "--detailed-summary", count=50, seed=2)
