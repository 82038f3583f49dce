"""The options of merge, and the rules by which counts add up."""
import os
import pty
import random
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from support.counts import (CALLS, COUNT_LIMIT, IR, SIZES, TEMPORAL, Function, merged, parse_text,
                            raw, text, write)
from support.mutation import cap_memory
from support.tools import BUILD, PROFMILL, profmill, run

HOT, WARM = (1 << 64) - 1, (1 << 64) - 2


def one(*counters, name="f", **more):
    return [Function(name, 1, list(counters), **more)]


def merged_bytes(*arguments):
    profmill("merge", *arguments, "-o", "merged.out")
    return Path("merged.out").read_bytes()


@pytest.fixture
def inputs():
    write("a", text(one(1, 2) + one(0, name="idle")))
    write("b", raw(one(10, 20)))


@pytest.mark.parametrize("spelling", [
    "-sparse -o out a b", "--sparse=true --output=out a b", "a -output out b -sparse=1",
    "-o=out -sparse=TRUE -j 2 -- a b", "--o out -j=1 -instr -binary -sparse a b",
    "-j2 -sparse -o out a b",
    "-num-threads=0x2 -failure-mode=all --extbinary -sparse -o out a b"])
def test_llvms_spellings(inputs, spelling):
    profmill("merge", *spelling.split())
    assert merged("out") == one(11, 22)


@pytest.mark.parametrize("arguments, words", [
    ("-spars a", "unknown option '-spars'"), ("-sparse=maybe a", "true or false"),
    ("a -j", "needs a value"), ("-j many a", "whole number"), ("--text --binary a", "exclude"),
    ("--failure-mode=some a", "any|all|warn"), ("--function=( a", "regular expression"),
    ("--weighted-input=0,a", "positive integer"), ("--weighted-input=a", "WEIGHT,FILE"),
    ("--gcc a", "sample"), ("", "no input files")])
def test_bad_command_lines(inputs, arguments, words):
    assert words in profmill("merge", "-o", "out", *arguments.split(), status=1).stderr
    assert not Path("out").exists()


def test_acts_as_llvm_profdata(inputs):
    run(BUILD / "libexec/profmill/llvm-profdata", "merge", "-sparse=false", "a", "-o", "out")
    assert len(merged("out")) == 2


def test_help_and_version():
    assert "merge" in profmill("--help").stdout
    assert "--weighted-input=WEIGHT,FILE" in profmill("merge", "-h").stdout
    assert profmill("--version").stdout == profmill("show", "-version").stdout != ""


def test_folders_lists_and_weights(inputs):
    write("tree/deep/größe, 1.bin", raw(one(100, 0)))
    write("list", "\ufeff# comment\r\n\r\n 3, a \r\nb\r\ntree/deep/größe, 1.bin\r\n")
    assert merged("-f", "list", "tree", "--weighted-input=2,tree")[0].counters == [313, 26]
    assert merged("-f", "", "b") == one(10, 20)
    assert merged("-f", "-", input="b\n2,b\n") == one(30, 60)
    assert profmill("merge", "--dump-input-file-list", "b", "--weighted-input=4,a").stdout == (
        "1,b\n4,a\n")
    write("list", "a\n-1,b\n")
    assert "list: line 2" in profmill("merge", "-f", "list", "-o", "out", status=1).stderr


def test_response_files(inputs):
    write("with space", raw(one(5, 5)))
    write("inner", "'with space' with\\ space\r\n")
    write("outer", '\ufeff--sparse "b"\n@inner')
    assert merged("@outer") == one(20, 30)
    assert parse_text(profmill(f"@{write('command', 'merge --text b')}", "b").stdout) == one(20, 40)
    write("inner", "@outer")
    assert "nest" in profmill("merge", "@outer", status=1).stderr


def test_standard_streams(inputs):
    piped = subprocess.run([PROFMILL, "merge", "-", "-o", "-"], input=Path("b").read_bytes(),
                           capture_output=True, check=True).stdout
    assert piped == merged_bytes("b")


def test_filters():
    write("a", text([f for name in ("parse", "parse_int", "print") for f in one(1, name=name)]))
    assert [f.name for f in merged("a", "--function=^pa.se", "--no-function=int$")] == ["parse"]


def test_remapping_adds_up_and_renames_targets():
    write("a", text(one(1, name="old") + one(2, name="new") + one(
        1, name="z", sites={CALLS: [[("old", 1), ("new", 2)]]})))
    write("names", "# comment\r\nold\tnew \r\n")
    assert merged("a", "-r", "names") == one(3, name="new") + one(
        1, name="z", sites={CALLS: [[("new", 3)]]})
    write("names", "\nold\n")
    assert "names: line 2" in profmill("merge", "a", "-r", "names", "--text", status=1).stderr


def test_weights_apply_to_values_new_and_old():
    write("a", text(one(1, sites={SIZES: [[(8, 1)]]})))
    write("b", text(one(1, sites={SIZES: [[(8, 1), (4, 1)]]})))
    assert merged("-j", 1, "a", "--weighted-input=5,b") == one(6, sites={SIZES: [[(4, 5), (8, 6)]]})


@pytest.mark.parametrize("arguments", [
    ["text", "text"], ["--weighted-input=2,text"], ["raw"] * 256, ["--weighted-input=256,raw"]],
    ids=["sum", "weight", "raw-sum", "raw-weight"])
def test_counts_saturate_with_a_warning(arguments):
    write("text", text(one(1 << 63, 128)))
    write("raw", raw(one(1 << 56, 1)))
    result = profmill("merge", "--text", *arguments)
    assert parse_text(result.stdout) == one(COUNT_LIMIT, 256)
    assert "f: counter overflow" in result.stderr


@pytest.mark.parametrize("first, second, expected", [
    (one(100), one(1, 2), one(1, 2)),
    (one(100), one(0, 0), one(0, 0)),
    (one(HOT), one(0), one(0)),
    (one(1), one(0, bitmap=b"\2"), one(1, bitmap=b"\2")),
    (one(1), one(0, sites={SIZES: [[(1, 1)]]}), one(1, sites={SIZES: [[(1, 1)]]})),
    (one(HOT, 0), one(1), one(1)),
    (one(1, bitmap=b"\1"), one(1, bitmap=b"\2\2"), one(2, bitmap=b"\2\2")),
    (one(1, sites={SIZES: [[(1, 1)]]}), one(1), one(2, sites={SIZES: [[(1, 1)]]}))])
def test_the_larger_of_two_shapes_wins(first, second, expected):
    write("a", text(first))
    write("b", text(second))
    for order in ("ab", "ba"):
        result = profmill("merge", "--text", "-j", 1, *order)
        assert parse_text(result.stdout) == expected
        assert "f: counter mismatch" in result.stderr


def test_pseudo_counts_stay_pseudo():
    write("hot", text(one(HOT, 0)))
    write("warm", text(one(WARM, 0)))
    assert merged("warm", "--weighted-input=3,warm") == one(WARM, 0)
    assert merged("warm", "hot") == one(HOT, 0)


def random_runs(generator, binaries, runs, most_values):
    """Raw files of binaries that share functions, and the counters that they add up to."""
    shapes = {f"f{i}": generator.randint(1, 20) for i in range(40)}
    programs = [generator.sample(sorted(shapes), 25) for _ in range(binaries)]
    paths, totals = [], {}
    for number in range(runs):
        names = generator.choice(programs)
        functions = []
        for name in names:
            counts = [generator.choice([0, 0, 1, 999, 1 << 40]) for _ in range(shapes[name])]
            totals[name] = [a + b for a, b in zip(totals.get(name, [0] * 20), counts)]
            sizes = generator.sample(range(most_values), generator.randrange(30))
            functions.append(Function(name, 1, [generator.randrange(4), *counts], sites={
                CALLS: [[(generator.choice(names), 2), (0x11, generator.randint(1, 9)), (0x22, 3)]],
                SIZES: [[(size, generator.randint(1, 3)) for size in sizes]]}))
        paths.append(write(f"run{number}", raw(functions, variant=IR | TEMPORAL,
                                               base=generator.randrange(1, 99) << 20)))
    return paths, totals


@pytest.mark.parametrize("binaries, most_values", [(1, 2000), (3, 2000), (100, 100)])
def test_bytes_depend_on_neither_order_nor_threads(binaries, most_values):
    generator = random.Random(binaries)
    paths, totals = random_runs(generator, binaries, 150, most_values)
    expected = merged_bytes("-j", 1, *paths)
    assert {f.name: f.counters for f in merged("merged.out")} == totals
    for threads in (1, 2, 7):
        generator.shuffle(paths)
        assert merged_bytes("-j", threads, *paths) == expected


def test_shards_add_up_to_one_flat_merge():
    paths, _ = random_runs(random.Random(5), 4, 60, 200)
    few = "--temporal-profile-trace-reservoir-size=7"
    for shard in range(3):
        profmill("merge", few, *paths[shard::3], "-o", f"shard{shard}")
    assert merged_bytes(few, "shard2", "shard0", "shard1") == merged_bytes(few, *paths)


def test_a_full_site_keeps_its_most_frequent_values():
    write("a", text(one(1, sites={SIZES: [[(size, 5) for size in range(255)] + [(999, 3)]]})))
    write("b", text(one(1, sites={SIZES: [[(999, 3)]]})))
    result = profmill("merge", "--text", "a", "b")
    assert parse_text(result.stdout)[0].sites[SIZES] == [
        [(size, 5) for size in range(254)] + [(999, 6)]]
    assert "255 most frequent values" in result.stderr


def test_a_site_with_thousands_of_values_adds_up_exactly():
    generator = random.Random(1)
    sites = [[(generator.randrange(3000), generator.randrange(1, 10**6)) for _ in range(20)]
             + [(3000, generator.randrange(10**4)) for _ in range(i // 200)] for i in range(1000)]
    totals = Counter()
    for site in sites:
        for value, count in site:
            totals[value] += count
    expected = sorted(totals.most_common(255))
    write("a", text([Function("f", 1, [1], sites={SIZES: [site]}) for site in sites]))
    assert merged("a") == one(1000, sites={SIZES: [expected]})


def test_ever_new_values_do_not_take_quadratic_time():
    """It would be minutes, and run into the time limit of every command."""
    count = 500_000
    write("a", "".join(f"f\n1\n1\n1\n1\n1\n1\n1\n{count - i}:{i}\n" for i in range(count)))
    assert merged("a") == one(count, sites={SIZES: [[(i, count - i) for i in range(1, 256)]]})


def many_profiles(count):
    """Of `count` binaries, twice over. A merge does not keep that many decoded."""
    return b"".join(raw(one(1, i, name=f"f{i:05}")) for i in range(count)) * 2


@pytest.mark.parametrize("command, words", [
    ("merge --text a",
     "f19999\n# Func Hash:\n1\n# Num Counters:\n2\n# Counter Values:\n2\n39998\n"),
    ("show a", "Total functions: 40000\n"), ("check a", "40000 profiles")],
    ids=["merge", "show", "check"])
def test_many_small_profiles_in_one_file_take_little_memory(command, words):
    write("a", many_profiles(20_000))
    assert words in profmill(*command.split(), **cap_memory(100)).stdout


@pytest.mark.parametrize("threads", [1, 4])
def test_binaries_that_leave_the_cache_and_come_back_lose_nothing(threads):
    """Each takes about a third of the first budget, and all have the same names."""
    def functions(binary, count):
        return [Function(f"f{i}", binary, [count] * 400) for i in range(100)]
    paths = [write(f"run{binary}", raw(functions(binary, binary))) for binary in range(1, 21)]
    result = merged(*paths[:5] * 2, *paths * 2, "-j", threads)
    assert {(each.name, each.hash): each.counters for each in result} == {
        (each.name, binary): each.counters for binary in range(1, 21)
        for each in functions(binary, binary * (4 if binary <= 5 else 2))}


def test_a_weight_reaches_every_profile_of_a_long_file():
    write("a", b"".join(raw(one(i)) for i in range(1, 1501)))
    assert merged("--weighted-input=3,a") == one(3 * sum(range(1, 1501)))


def test_a_late_fault_among_many_profiles_adds_nothing():
    write("good", raw(one(5)))
    write("cut", many_profiles(1000)[:-9])
    assert merged("good", "cut", "--failure-mode=all") == one(5)
    write("mixed", many_profiles(1000) + raw(one(1), variant=IR))
    assert "IR instrumentation" in profmill("merge", "--text", "mixed", status=1).stderr


def test_trace_limits():
    write("a", text(one(1) + one(1, name="g"), ":ir", ":temporal_prof_traces", 3, 10,
                    1, "f,g", 1, "f, g", 2, "g,f"))
    profmill("merge", "a", "a", "--temporal-profile-trace-reservoir-size=2",
             "--temporal-profile-max-trace-length=1", "-o", "out")
    shown = profmill("show", "--temporal-profile-traces", "out").stdout
    assert "(samples=2 seen=20)" in shown
    assert "(weight=1 count=1):\n    f\n" in shown and "(weight=2 count=1):\n    g\n" in shown


def test_a_terminal_gets_progress_but_no_binary(inputs):
    os.mkfifo("slow")
    terminal, other_end = pty.openpty()
    merge = subprocess.Popen([PROFMILL, "merge", "-j", "1", "a", "slow", "b", "-o", "out"],
                             stderr=other_end)
    with open("slow", "wb") as slow:
        time.sleep(0.6)
        slow.write(raw(one(1, 1)))
    assert merge.wait(30) == 0
    assert b"merging: 2 of 3 files" in os.read(terminal, 1000)
    refusal = subprocess.run([PROFMILL, "merge", "a"], stdout=other_end, stderr=subprocess.PIPE)
    assert refusal.returncode == 1 and b"terminal" in refusal.stderr


@pytest.mark.parametrize("moved", [0, 127, 128, 299])
def test_one_function_that_moved_apart_from_the_others(moved):
    """Runs are compared in pieces, and a stray address in any of them must be seen."""
    functions = [Function(f"f{i}", 1, [1]) for i in range(300)]
    functions[0].sites = {CALLS: [[(f"f{moved}", 5), ("f200", 1)]]}
    addresses = {f.name: 0x900000 + 16 * i for i, f in enumerate(functions)}
    addresses[f"f{moved}"] = addresses["f100"]
    addresses["f100"] = 0x50
    inputs = [write("a", raw(functions)), write("b", raw(functions, addresses=addresses))]
    assert merged("-j1", *inputs)[0].sites == {CALLS: [sorted([(f"f{moved}", 10), ("f200", 2)])]}
