"""Damage that spoils only part of an input, or comes while the input is read."""
from pathlib import Path

import pytest

from support.counts import (CALLS, IR, SIZES, UNKNOWN, Function, merged, parse_text, raw, text,
                            write)
from support.tools import SANITIZER_OPTIONS, clang, profmill

WRAPPED = (1 << 64) - 4 * 10**18
TOLERANT = ["--failure-mode=warn", "--failure-mode=all", "--salvage"]


def run_with(count):
    return [Function("sound", 1, [5], sites={CALLS: [[("victim", 2)]]}),
            Function("victim", 2, [3, count], b"\1", {SIZES: [[(8, 3)]]}), Function("z", 3, [7])]


@pytest.mark.parametrize("option", TOLERANT)
@pytest.mark.parametrize("count", [WRAPPED, (1 << 64) - 1, (1 << 56) + 1])
def test_a_wrapped_counter_costs_only_its_function(option, count):
    result = profmill("merge", "--text", option, write("bad", raw(run_with(count))))
    assert [(f.name, f.counters) for f in parse_text(result.stdout)] == [("sound", [5]), ("z", [7])]
    assert "warning: bad: function victim has an excessively large count" in result.stderr


@pytest.mark.parametrize("option", TOLERANT)
def test_other_runs_keep_that_function(option):
    write("good", raw(run_with(1)))
    write("both", raw(run_with(WRAPPED)) + raw(run_with(1)))
    sound, victim, last = merged(option, "good", "--weighted-input=10,both")
    assert (sound.counters, sound.sites, last.counters) == ([105], {CALLS: [[("victim", 42)]]},
                                                            [147])
    assert (victim.counters, victim.sites) == ([33, 11], {SIZES: [[(8, 33)]]})


def test_a_wrapped_counter_fails_a_plain_merge():
    refusal = profmill("merge", "--text", write("bad", raw(run_with(WRAPPED))), status=1).stderr
    assert "function victim" in refusal and "--salvage" in refusal


def test_show_prints_a_wrapped_counter_and_warns():
    result = profmill("show", "--all-functions", "--counts", write("bad", raw(run_with(WRAPPED))))
    assert f"Block counts: [{WRAPPED}]" in result.stdout and "Function count: 7" in result.stdout
    assert "function victim has the excessively large count" in result.stderr


def test_salvage_of_a_file_that_is_both_cut_and_wrapped():
    cut = write("cut", raw(run_with(WRAPPED))[:-8])
    assert [f.name for f in merged("--salvage", cut)] == ["sound", "z"]


@pytest.mark.parametrize("refused", [
    raw([Function("f", 1, [1])], variant=IR) + raw([Function("g", 1, [1])]),
    raw([Function("f", 1, [1])], variant=IR) + raw([Function("g", 1, [1])], variant=IR)[:-8],
    text([Function("f", 1, [1])], ":ir") + "g\n"], ids=["mixed", "cut", "text"])
def test_a_refused_file_has_no_say_in_the_kind(refused):
    inputs = [write("refused", refused), write("good", raw([Function("h", 1, [4])]))]
    profmill("merge", "-j1", "--failure-mode=all", "-o", "out", *inputs)
    profmill("merge", "-o", "alone", "good")
    assert Path("out").read_bytes() == Path("alone").read_bytes()


@pytest.mark.parametrize("encode", [raw, text])
@pytest.mark.parametrize("kind, value", [(SIZES, 8), (SIZES, 0), (CALLS, "f")])
def test_a_value_repeated_within_a_site_is_added_up(encode, kind, value):
    write("in", encode([Function("f", 1, [7], sites={kind: [[(value, 2), (value, 5)]]})]))
    result = profmill("merge", "--text", "in", "in")
    assert parse_text(result.stdout)[0].sites == {kind: [[(value, 14)]]}
    assert "a value is repeated within a site of 1 function, such as f" in result.stderr


def test_unknown_targets_stay_apart():
    write("in", raw([Function("f", 1, [7], sites={CALLS: [[(64, 2), (128, 5)]]})]))
    result = profmill("merge", "--text", "in")
    assert parse_text(result.stdout)[0].sites == {CALLS: [[(UNKNOWN, 2), (UNKNOWN, 5)]]}
    assert result.stderr == ""


SHRINKER = """
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
static void shrink(int descriptor) {
    struct stat file, victim;
    if (fstat(descriptor, &file) == 0 && stat("victim", &victim) == 0 &&
        file.st_ino == victim.st_ino)
        truncate("victim", atol(getenv("SHRINK_TO")));
}
ssize_t read(int descriptor, void *to, size_t size) {
    shrink(descriptor);
    return syscall(SYS_read, descriptor, to, size);
}
void *mmap(void *at, size_t size, int access, int flags, int descriptor, off_t offset) {
    if (descriptor >= 0)
        shrink(descriptor);
    return (void *)syscall(SYS_mmap, at, size, access, flags, descriptor, offset);
}
"""


@pytest.fixture(name="shrinker", scope="module")
def fixture_shrinker(tmp_path_factory):
    """A library that truncates the file `victim` just after its size has been taken."""
    library = tmp_path_factory.mktemp("shrinker") / "shrinker.so"
    clang(22, "-shared", "-fPIC", "-xc", "-", "-o", library, input=SHRINKER)
    return {"LD_PRELOAD": library,
            "ASAN_OPTIONS": SANITIZER_OPTIONS["ASAN_OPTIONS"] + ":verify_asan_link_order=0"}


@pytest.mark.parametrize("counters", [10, 200_000], ids=["copied", "mapped"])
@pytest.mark.parametrize("form", ["raw", "indexed", "text"])
@pytest.mark.parametrize("lost", [0.5, 0], ids=["half", "last-bytes"])
def test_an_input_that_shrinks_is_one_bad_input(shrinker, counters, form, lost):
    functions = [Function("f", 1, [100_000] * counters, sites={SIZES: [[(8, 257 << 40)]]})]
    good = write("good", raw(functions))
    victim = write("victim", text(functions) if form == "text" else raw(functions))
    if form == "indexed":
        profmill("merge", "-o", victim, good)
    size = int(victim.stat().st_size * (1 - lost)) - 3
    result = profmill("merge", "--failure-mode=all", "-j1", "-o", "out", good, victim,
                      env={**shrinker, "SHRINK_TO": size})
    assert "warning: victim: the file shrank while it was being read" in result.stderr
    profmill("merge", "-o", "alone", good)
    assert Path("out").read_bytes() == Path("alone").read_bytes()


@pytest.mark.parametrize("command", [["show"], ["overlap", "good"], ["order"]])
@pytest.mark.parametrize("lost", [0.5, 0], ids=["half", "last-bytes"])
def test_other_commands_name_a_file_that_shrinks(shrinker, command, lost):
    contents = raw([Function("f", 1, [100_000] * 200_000)])
    write("good", contents)
    result = profmill(*command, write("victim", contents), status=1,
                      env={**shrinker, "SHRINK_TO": int(len(contents) * (1 - lost)) - 3})
    assert "error: victim: the file shrank while it was being read" in result.stderr
