"""Profiles from another checkout, and what `check`, `overlap` and `top` give to scripts."""
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from support.counts import CALLS, VTABLES, Function, parse_text, text
from support.projects import write_files
from support.tools import clang, profmill, run

SOURCES = {
    "main.c": """
        int left(int), right(int);
        int main(void) { return left(100) + right(1000) == 0; }""",
    **{f"{side}/util.c": f"""
        static int step(int x) {{ return x % 3 ? x : 1; }}
        static int (*volatile target)(int) = step;
        int {side}(int n) {{ int sum = 0; while (n--) sum += target(n); return sum; }}"""
       for side in ("left", "right")}}


def checkout(folder, *flags):
    write_files(SOURCES, folder)
    clang(22, "-fprofile-generate", "-mllvm", "-pgo-temporal-instrumentation", *flags,
          *(Path(folder, name).resolve() for name in SOURCES), "-o", f"{folder}/app")
    run(f"{folder}/app", env={"LLVM_PROFILE_FILE": f"{folder}.profraw"})


def as_text(*arguments):
    return profmill("merge", "--text", *arguments).stdout


@pytest.mark.parametrize("flags", [[], ["-mllvm", "-static-func-full-module-prefix=false"]])
def test_check_gives_the_option_that_follows_a_moved_checkout(flags):
    checkout("old", *flags)
    checkout("the new")
    check = ["check", "--against=the new", "old.profraw"]
    errors = profmill(*check, "--min-share=100", status=1).stderr
    if flags:
        assert "-static-func-full-module-prefix=false" in errors
        return
    assert "collect the profile again" not in errors
    options = shlex.split(re.search("merge with (.*)", errors)[1])
    assert as_text(*options, "old.profraw") == as_text("the new.profraw") != as_text("old.profraw")
    assert json.loads(profmill(*check, "--json").stdout)["against"]["prefix_maps"] == [
        {"old": str(Path("old").resolve()), "new": str(Path("the new").resolve())}]


@pytest.mark.parametrize("maps, name, expected", [
    (["/a=/b"], "/a/x.c;f", "/b/x.c;f"),
    (["/a/=/b//"], "/a/x.c:f", "/b/x.c:f"),
    (["/a=/b", "/a/c=/d"], "/a/c/x.c;f", "/d/x.c;f"),
    (["/a/c=/d", "/a=/b"], "/a/c/x.c;f", "/d/x.c;f"),
    (["/a="], "/a/x.c;f", "x.c;f"),
    (["=/b"], "src/x.c;f", "/b/src/x.c;f"),
    (["/=/b"], "/x.c;f", "/b/x.c;f"),
    (["/a=/"], "/a/x.c;f", "/x.c;f"),
    (["/a/x.c=/a/y.c"], "/a/x.c;f", "/a/y.c;f"),
    (["/a=/b"], "/ab/x.c;f", None),
    (["=/b"], "/a/x.c;f", None),
    (["=/b"], "f", None),
])
def test_prefix_map(maps, name, expected):
    def profile(name):
        sites = {CALLS: [[(name, 5)]], VTABLES: [[(f"{name}3", 2)]]}
        return text([Function(name, 1, [5]), Function("main", 1, [1], sites=sites)], ":ir")
    Path("before").write_text(profile(name))
    Path("after").write_text(profile(expected or name))
    result = profmill("merge", "--text", "--keep-vtable-symbols", "before",
                      *(f"--prefix-map={each}" for each in maps))
    assert result.stdout == as_text("--keep-vtable-symbols", "after")
    assert "External" not in result.stdout
    assert ("has no effect" in result.stderr) == (expected is None)


def test_shards_from_two_checkouts_add_up():
    Path("p").write_text(text([Function("/a/x.c;f", 1, [5]), Function("/b/x.c;f", 1, [2])], ":ir"))
    assert parse_text(as_text("--prefix-map=/a=/b", "p")) == [Function("/b/x.c;f", 1, [7])]


@pytest.mark.parametrize("arguments, message", [
    (["--prefix-map=/a"], "OLD=NEW"),
    (["--prefix-map=/a=/b", "--prefix-map=/a/=/c"], "two new places"),
    (["--prefix-map=/a=/b", "--sample"], "does not apply")])
def test_prefix_map_refusals(arguments, message):
    Path("p").write_text("f\n1\n1\n1\n")
    assert message in profmill("merge", "--text", "p", *arguments, status=1).stderr


def test_check_as_json_against_a_folder():
    checkout("tree")
    write_files({"tree/left/util.c": "int left(int n) { return n; }"})
    clang(22, "-fprofile-generate", "-mllvm", "-pgo-temporal-instrumentation",
          *(Path("tree", name).resolve() for name in SOURCES), "-o", "tree/app")
    Path("plain").mkdir()
    for folder in ("tree", "plain"):
        shutil.copy("/bin/true", folder)
    Path("cut").write_bytes(Path("tree.profraw").read_bytes()[:200])

    result = json.loads(profmill("check", "--json", "--against=tree", "tree.profraw", "cut",
                                 status=1).stdout)
    assert [(file["path"], file["verdict"], "problem" in file) for file in result["files"]] == [
        ("tree.profraw", "whole", False), ("cut", "damaged", True)]
    against = result["against"]
    assert [against[key] for key in ("matching", "stale", "gone", "missing")] == [3, 1, 1, 0]
    assert against["prefix_maps"] == []
    assert against["share"] + sum(f["share"] for f in against["functions"]) == pytest.approx(1)
    assert "no instrumented binary" in profmill("check", "--against=plain", "cut", status=1).stderr


def test_overlap_as_json():
    Path("a").write_text(text([Function("f", 1, [30, 10]), Function("g", 1, [60])], ":ir"))
    Path("b").write_text(text([Function("f", 1, [10, 10]), Function("g", 2, [20]),
                               Function("h", 1, [10])], ":ir"))
    result = json.loads(profmill("overlap", "--json", "--function=f", "a", "b").stdout)
    assert result["overlap"]["edges"] == pytest.approx(0.3)
    assert (result["base_counts"]["edges"], result["test_counts"]["edges"]) == (100, 50)
    assert result["mismatched"]["share"]["edges"] == pytest.approx(0.4)
    assert result["test_only"]["share"]["edges"] == pytest.approx(0.2)
    assert [(f["name"], f["overlap"]["edges"]) for f in result["functions"]] == [("f", 0.75)]
    Path("zero").write_text(text([Function("f", 1, [0, 0])], ":ir"))
    assert json.loads(profmill("overlap", "--json", "a", "zero").stdout)["overlap"]["edges"] == 0


def test_overlap_of_samples_as_json():
    Path("a").write_text("f:40:1\n 1: 30\n 2: 10\ng:60:1\n 1: 60\n")
    Path("b").write_text("f:20:1\n 1: 10\n 2: 10\n")
    result = json.loads(profmill("overlap", "--sample", "--json", "--function=f", "a", "b").stdout)
    printed = profmill("overlap", "--sample", "a", "b").stdout
    assert f"similarity: {result['similarity']:.3%}" in printed
    assert (result["overlap"], result["base_only_samples"]) == (0.2, 60)
    assert result["all_functions"] == {"shared": 1, "base_only": 1, "test_only": 0}
    assert [f["name"] for f in result["functions"]] == ["f"]


@pytest.mark.parametrize("samples", [
    "main:100:1\n 1: 10 leaf:7 puts:3\n 2: leaf:90\n  1: 90\nleaf:50:7\n 1: 50\n",
    "[main]:10:1\n 1: 10 leaf:7 puts:3\n[main:2 @ leaf]:90:1\n 1: 90\n[leaf]:50:7\n 1: 50\n"])
def test_top_of_samples(samples):
    Path("text").write_text(samples)
    profmill("merge", "--sample", "text", "-o", "binary")
    expected = [" Share  Cumul.  Samples  Function", " 93.3%   93.3%      140  leaf",
                "  6.7%  100.0%       10  main", "                           ->  70% leaf",
                "                           ->  30% puts", "2 of 2 functions had samples"]
    for result in (profmill("top", "text"), profmill("top", "binary"),
                   profmill("top", "--sample", "-", input=samples)):
        assert result.stdout.splitlines() == expected
    assert json.loads(profmill("top", "--json", "text", "binary").stdout)["functions"][0][
        "counts"] == 280


def test_top_of_the_context_sensitive_pass_alone():
    write_files(SOURCES)
    clang(22, "-O1", "-fcs-profile-generate", *SOURCES)
    run("./a.out", env={"LLVM_PROFILE_FILE": "p"})
    assert profmill("top", "p").stdout == profmill("top", "--showcs", "p").stdout
    assert "5 of 5 functions ran" in profmill("top", "p").stdout
