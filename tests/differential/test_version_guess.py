"""The indexed version that is chosen by default suits the tools of every input."""
import random
import re
from pathlib import Path

import pytest
from support.counts import Function, raw
from support.llvm_cov import llvm_cov, real_llvm_cov
from support.records import shown
from support.tools import clang, llvm_profdata, profmill, run, tool


def large_function(name, seed):
    """Its hash is an MD5, because it has more than ten statement kinds."""
    choose = random.Random(seed).choice
    body = "".join(choose(["if (x & 1) x++;", "while (x > 99) x /= 2;", "x = x > 5 ? x : 7;",
                           "x += x > 1 && x < 4;"]) for _ in range(14))
    return f"int {name}(int x) {{ {body} return x; }}\n"


def train(release, name, functions, unused=()):
    calls = "".join(f"{function}(argc);" for function in functions if function not in unused)
    Path(f"{name}.c").write_text("".join(large_function(*item) for item in functions.items())
                                 + f"int main(int argc, char **argv) {{ {calls} }}\n")
    clang(release, "-fprofile-instr-generate", "-fcoverage-mapping", f"{name}.c", "-o", name)
    run(f"./{name}", env={"LLVM_PROFILE_FILE": f"{name}.profraw"})
    return f"{name}.profraw"


def assert_fully_used(release, name, profile):
    clang(release, f"-fprofile-instr-use={profile}", "-Werror=profile-instr-missing",
          "-Werror=profile-instr-out-of-date", "-Werror=profile-instr-unprofiled", "-c",
          f"{name}.c")
    result = run(tool(f"llvm-cov-{release}"), "export", "-format=lcov", name,
                 f"-instr-profile={profile}")
    assert result.stderr == ""
    assert set(re.findall(r"FNDA:(\d+),f", result.stdout)) == {"1"}


def seeds_by_top_bits():
    """A seed whose function clang 19 gives a short hash by chance, and one with a long hash."""
    functions = shown(train(19, "survey", {f"f{seed}": seed for seed in range(99)}))["functions"]
    seeds = {f["hash"][2] == "0": int(f["name"][1:]) for f in functions if f["name"] != "main"}
    return seeds[True], seeds[False]


def test_a_short_hash_by_chance_does_not_pass_for_clang_22():
    short, _ = seeds_by_top_bits()
    profmill("merge", "-o", "out", train(19, "p", {f"f{i}": short for i in range(9)}))
    assert shown("out")["version"] == 12
    assert_fully_used(19, "p", "out")


@pytest.mark.parametrize("count, version", [(1, 12), (3, 12), (9, 13)])
def test_clang_22_finds_its_functions_with_or_without_proof(count, version):
    inputs = train(22, "p", {f"f{i}": i for i in range(count)})
    assert profmill("merge", "-o", "out", inputs).stderr == ""
    assert shown("out")["version"] == version
    assert_fully_used(22, "p", "out")


@pytest.mark.parametrize("sharded", [False, True])
def test_two_clangs_share_one_profile(sharded):
    _, long = seeds_by_top_bits()
    inputs = [train(19, "old", {"fa": long}), train(22, "new", {f"f{i}": i for i in range(9)})]
    profmill("merge", "-o", "flat", *inputs)
    for name in inputs if sharded else []:
        profmill("merge", "-o", name, name)
    assert profmill("merge", "-o", "out", *inputs).stderr == ""
    assert Path("out").read_bytes() == Path("flat").read_bytes()
    assert_fully_used(19, "old", "out")
    assert_fully_used(22, "new", "out")


def test_a_program_without_large_functions_may_be_an_older_clangs():
    inputs = [train(19, "old", {}), train(22, "new", {f"f{i}": i for i in range(9)})]
    profmill("merge", "-o", "flat", *inputs)
    assert_fully_used(22, "new", "flat")
    clang(19, "-fprofile-instr-use=flat", "-Werror=profile-instr-unprofiled", "-c", "old.c")
    for name in inputs:
        profmill("merge", "-o", name, name)
    profmill("merge", "-o", "sharded", *inputs)
    assert Path("sharded").read_bytes() == Path("flat").read_bytes()


def test_functions_of_the_older_clang_that_never_ran_are_not_forgotten():
    functions = {f"f{i}": i for i in range(12)}
    inputs = [train(19, "old", functions, unused=functions), train(22, "new", functions)]
    profmill("merge", "-o", "once", *inputs)
    profmill("merge", "-o", "again", "once")
    arguments = ["report", "old", "-instr-profile=again"]
    ours = llvm_cov(*arguments, rules="llvm", release=19)
    assert (ours.stdout, ours.stderr) == (real_llvm_cov(*arguments, release=19).stdout, "")


SHORT, LONG = 0x0d0f8a94fc88685a, 0x9d0f8a94fc88685a


def counts(profile):
    return {int(f["hash"], 16): f["counters"] for f in shown(profile)["functions"]}


def test_copies_count_once_wherever_they_are_read():
    Path("raw").write_bytes(raw([Function("f", SHORT, [5, 2])]))
    profmill("merge", "-o", "once", "raw")
    listing = llvm_profdata("show", "--all-functions", "once").stdout
    assert listing.count("Hash: ") == 16
    assert counts("once") == {SHORT: [5, 2]}
    assert shown("once")["summary"]["total_count"] == 7
    llvm_profdata("merge", "--text", "-o", "text", "once")
    profmill("merge", "-o", "thrice", "once", "raw", "text")
    assert counts("thrice") == {SHORT: [15, 6]}
    assert "functions overlap: 1\n" in profmill("overlap", "once", "thrice").stdout
    assert profmill("merge", "--text", "once").stdout.count("# Func Hash") == 1


@pytest.mark.parametrize("merge", [profmill, llvm_profdata])
def test_a_real_record_among_the_copies_keeps_its_counts(merge):
    Path("new").write_bytes(raw([Function("f", SHORT, [5, 2])]))
    Path("old").write_bytes(raw([Function("f", LONG, [100, 0])]))
    profmill("merge", "-o", "copied", "new")
    merge("merge", "-o", "out", "copied", "old")
    assert counts("out") == {SHORT: [5, 2], LONG: [100, 0]}


def test_one_long_hash_proves_an_older_clang_even_if_it_is_dropped():
    functions = [Function(f"f{i}", SHORT + 64 * i, [1]) for i in range(3)]
    Path("raw").write_bytes(raw([*functions, Function("idle", LONG, [0])]))
    profmill("merge", "--sparse", "-o", "out", "raw")
    assert shown("out")["version"] == 12
    assert llvm_profdata("show", "--all-functions", "out").stdout.count("Hash: ") == 3


def test_an_input_without_functions_casts_no_doubt():
    Path("raw").write_bytes(raw([Function(f"f{i}", SHORT + 64 * i, [1]) for i in range(9)]))
    Path("none").write_bytes(raw([]))
    assert profmill("merge", "-o", "out", "raw", "none").stderr == ""
    assert shown("out")["version"] == 13


def test_inputs_of_a_release_that_cannot_read_the_output_are_noted():
    inputs = {"older": 8, "newer": 10}
    for name, version in inputs.items():
        Path(name).write_bytes(raw([Function("f", 1, [1])], version=version))
    assert "may not read indexed version 12" in profmill("merge", "-o", "out", *inputs).stderr
    assert profmill("merge", "--llvm-version=14", "-o", "out", *inputs).stderr == ""


def test_binary_ids_that_version_7_cannot_hold_are_named():
    Path("raw").write_bytes(raw([Function("f", 1, [1])], version=8, ids=[b"\xab" * 20]))
    assert "cannot hold the 1 binary id" in profmill("merge", "-o", "out", "raw").stderr
    assert profmill("merge", "--llvm-version=14", "-o", "out", "raw").stderr == ""
    assert profmill("merge", "--llvm-version=16", "-o", "out", "raw").stderr == ""
    assert "ab" * 20 in llvm_profdata("show", "--binary-ids", "out", release=16).stdout
