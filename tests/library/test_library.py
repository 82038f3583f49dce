"""The library writes the same bytes as the command line, and exports only its API."""
import re
from pathlib import Path

import pytest

from support import correlation
from support.counts import COUNT_LIMIT, IR, VTABLES, Function, raw, text, write
from support.heap_profiles import build_profiled, record
from support.tools import BUILD, ROOT, SANITIZED, profmill, run

TEXT, SPARSE, VTABLE_NAMES, ALL_HEAP_FIELDS = 1, 2, 4, 8

ALLOCATING = """#include <stdlib.h>
void *volatile kept;
static inline __attribute__((always_inline)) void grab(int size) { kept = malloc(size); }
__attribute__((noinline)) void work(int size)
{
    grab(size);
}
int main(void) { for (volatile int i = 0; i < 3; i++) work(40); }
"""


def library_merge(*inputs, flags=0, llvm=0, binary="", **options):
    return run(BUILD / "tests/library/library_merge", "library.out", flags, llvm, binary, *inputs,
               **options)


def assert_same_as_command(*arguments):
    profmill("merge", "-o", "command.out", *arguments)
    assert Path("library.out").read_bytes() == Path("command.out").read_bytes()


@pytest.mark.parametrize("flags, llvm, options", [
    (0, 0, []), (TEXT, 0, ["--text"]), (SPARSE, 0, ["--sparse"]),
    (VTABLE_NAMES, 0, ["--keep-vtable-symbols"]), (0, 14, ["--llvm-version=14"])])
def test_counts(flags, llvm, options):
    functions = [Function("main", 1, [3, 4], sites={VTABLES: [[("_ZTV1A", 3)]]}),
                 Function("idle", 2, [0])]
    inputs = [write("a", raw(functions, variant=IR, vtables=["_ZTV1A"])),
              write("b", text([Function("other", 3, [5])], ":ir"))]
    library_merge(*inputs, flags=flags, llvm=llvm)
    assert_same_as_command(*options, *inputs)


def test_warnings_reach_the_callback():
    path = write("big", text([Function("main", 1, [COUNT_LIMIT])]))
    warnings = library_merge(path, path).stderr
    assert warnings and warnings == profmill("merge", "-o", "out", path, path).stderr


@pytest.mark.parametrize("kind", correlation.KINDS)
def test_lightweight_profiles(kind):
    profile = correlation.train(correlation.build("program", kind))
    library_merge(profile, binary="program")
    assert_same_as_command(correlation.OPTION[kind], "program", profile)
    assert library_merge(profile, status=1).stderr.startswith("error")


def test_heap_profiles():
    program = build_profiled(22, write("p.c", ALLOCATING), "program")
    runs = [record(program, "first"), record(program, "second")]
    for flags, options in (0, []), (ALL_HEAP_FIELDS, ["--memprof-full-schema"]):
        sites = library_merge(*runs, binary=program, flags=flags).stdout
        assert re.search("^6 240 grab:0:inline work:2 main:0", sites, re.M)
        assert_same_as_command("--profiled-binary", program, *options, *runs)

    inputs = [Path("command.out").rename("indexed"),
              write("counts", text([Function("main", 1, [3])], ":ir"))]
    again = library_merge(*inputs).stdout
    assert sorted(again.splitlines()) == sorted(re.sub(r" [^\s:]+:", " ?:", sites).splitlines())
    assert_same_as_command(*inputs)

    # Only the raw input has names, and yet its sites are those of the indexed one.
    for mixed in ["indexed", runs[0]], [runs[0], "indexed"]:
        sites = library_merge(*mixed, binary=program).stdout
        assert re.search("^9 360 grab:0:inline work:2 main:0", sites, re.M)
        assert_same_as_command("--profiled-binary", program, *mixed)


@pytest.mark.parametrize("library, table", [("libprofmill.so", "-D"), ("libprofmill.a", "-g")])
def test_exports_are_the_listed_ones(library, table):
    declared = re.findall(r"^PM_API[^(]*\b(pm_\w+)\(",
                          (ROOT / "include/profmill/profmill.h").read_text(), re.M)
    listed = re.findall(r"(pm_\w+);", (ROOT / "src/api/libprofmill.map").read_text())
    symbols = run("nm", table, "--defined-only", BUILD / "lib" / library).stdout
    exported = re.findall(r"^\w+ [^A] ([^@\n]+)", symbols, re.M)
    assert "pm_version" in declared
    assert sorted(exported) == sorted(listed) == sorted(declared)


@pytest.mark.skipif(SANITIZED, reason="sanitizers add symbols of their own")
def test_it_cannot_print_or_exit():
    needed = set(run("nm", "-u", BUILD / "lib/libprofmill.a").stdout.split())
    assert "malloc" in needed
    assert not needed & {"stdout", "stderr", "printf", "puts", "perror", "exit", "_exit", "abort",
                         "getenv", "signal", "sigaction"}
