"""Merging and listing heap profiles, beside llvm-profdata-22."""
import hashlib
import subprocess
from pathlib import Path

import harness
from harness import PROFMILL, Word, cached, measure, measure_in_turns, run

LLVM = "llvm-profdata-22"
DUKTAPE = Path("/usr/share/duktape")
CLANG = ["clang-22", "-g", "-O2", "-fno-omit-frame-pointer", "-fmemory-profile"]
FUNCTIONS = 2000

# Each seed takes its own path through six of the functions, and allocates in the seventh.
WALKER = """
#include <stdint.h>
#include <stdlib.h>
typedef char *step(uint64_t seed, int depth);
extern step *const steps[];
static inline __attribute__((always_inline)) char *next(uint64_t seed, int depth) {
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    return steps[(seed >> 33) % FUNCTIONS](seed, depth - 1);
}
int main(int argc, char **argv) {
    for (int seed = atoi(argv[1]); seed; seed--)
        free(next(seed, 6));
}
"""
STEP = """
static char *step{number}(uint64_t seed, int depth) {{
    char *block = depth ? next(seed, depth) : calloc(1, {size});
    block[0]++;
    return block;
}}
"""

ENGINE = """
#include "duktape.h"
int main(int argc, char **argv) {
    duk_context *context = duk_create_heap_default();
    int failed = duk_peval_string(context, argv[1]);
    duk_destroy_heap(context);
    return failed;
}
"""
SCRIPT = r"""
function tree(depth) { return depth ? {left: tree(depth - 1), right: [tree(depth - 1)]} : "leaf"; }
var words = {};
for (var round = 0; round < 20; round++) {
    var text = JSON.stringify(tree(7), null, 1);
    JSON.parse(text, function (key, value) { return value; });
    text.replace(/(\w+)":/g, function (all, word) { words[word + round] = all.split(""); });
    Object.keys(words).sort(function (a, b) { return a.localeCompare(b); }).map(escape).join();
    eval("(function (x) { try { return [x, {a: (x + " + round + ") * 2}]; } finally {} })")(1);
    try { null.missing; } catch (error) { words[error.stack] = new Date(round).toISOString(); }
}
"""


def record(folder: Path, name: str, argument: str) -> None:
    run(folder / "program", argument, env={"MEMPROF_OPTIONS": f"log_path={folder}/{name}"})
    next(folder.glob(f"{name}.[0-9]*")).rename(folder / f"{name}.memprofraw")


def walker() -> Path:
    """A folder with `program`, two runs of 200,000 contexts and one of 2,000,000."""
    def make(folder: Path) -> None:
        steps = [STEP.format(number=number, size=16 + number % 200) for number in range(FUNCTIONS)]
        table = ", ".join(f"step{number}" for number in range(FUNCTIONS))
        (folder / "walker.c").write_text(
            f"{WALKER}{''.join(steps)}step *const steps[] = {{{table}}};\n")
        run(*CLANG, f"-DFUNCTIONS={FUNCTIONS}", folder / "walker.c", "-o", folder / "program")
        for name, contexts in [("first", 200_000), ("second", 200_000), ("tenfold", 2_000_000)]:
            record(folder, name, str(contexts))

    return cached("heap-walker", make)


def duktape() -> Path:
    def make(folder: Path) -> None:
        (folder / "engine.c").write_text(ENGINE)
        run(*CLANG, "-I", DUKTAPE, folder / "engine.c", DUKTAPE / "duktape.c", "-lm", "-o",
            folder / "program")
        record(folder, "first", SCRIPT)

    return cached("heap-duktape", make)


def digest_of_output(*command: Word) -> bytes:
    digest = hashlib.md5()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        while child.stdout and (piece := child.stdout.read(1 << 20)):
            digest.update(piece)
    harness.require_same(f"the exit status of {command[0]}", child.returncode, 0)
    return digest.digest()


def compare_show(title: str, runs: int, *arguments: Word) -> None:
    theirs, ours = ([tool, "show", "--memory", *arguments] for tool in (LLVM, str(PROFMILL)))
    harness.require_same(title, digest_of_output(*ours), digest_of_output(*theirs))
    harness.print_comparison(title, *measure_in_turns(theirs, ours, runs=runs))


def compare(title: str, folder: Path, runs: int) -> None:
    raw: list[Word] = [folder / "first.memprofraw", "--profiled-binary", folder / "program"]
    outputs = [folder / "llvm.profdata", folder / "profmill.profdata"]
    costs = measure_in_turns([LLVM, "merge", *raw, "-o", outputs[0]],
                             [PROFMILL, "merge", *raw, "-o", outputs[1]], runs=runs)
    harness.require_same(title, *(digest_of_output(LLVM, "show", "--memory", output)
                                  for output in outputs))
    harness.print_comparison(f"merge, {title}", *costs)
    compare_show(f"show, {title}", runs, *raw)
    compare_show(f"show of the indexed profile, {title}", runs, outputs[0])


def scaling(folder: Path) -> None:
    """LLVM has no counterpart: it drops every raw file but the first."""
    runs = ["first", "second"]
    harness.print_header("Merge", "Time", "Memory")
    for title, names in [("2 runs of 200,000 contexts", runs), ("20 such runs", runs * 10),
                         ("1 run of 2,000,000 contexts", ["tenfold"])]:
        cost = measure(PROFMILL, "merge", *(folder / f"{name}.memprofraw" for name in names),
                       "--profiled-binary", folder / "program", "-o", folder / "sum.profdata",
                       runs=3)
        harness.print_row(title, harness.duration(cost.seconds), f"{cost.megabytes:.0f} MB")


def main() -> None:
    harness.print_comparison_header()
    compare("200,000 contexts", walker(), runs=5)
    compare("duktape", duktape(), runs=21)
    scaling(walker())


if __name__ == "__main__":
    main()
