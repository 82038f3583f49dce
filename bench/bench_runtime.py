#!/usr/bin/env python3
"""What the profile runtime adds to a program's time, beside clang 22's.

The same objects are linked three ways: with a runtime that does nothing, with LLVM's and with ours.
The large programs run 200 times, 16 at a time, into one %m file.
The three take turns, so that a busy machine slows all alike. What a runtime adds is the median
of its differences from the idle one in the same turn.

Arguments choose the rows whose title contains one of them: `bench_runtime.py IR "front end"`.
PROFMILL_BENCH_ROUNDS sets the number of turns.
"""
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Sequence

from harness import PROFMILL, ROOT, duration, print_header, print_row, require_same, run
from programs import FRONT_END, IR, main_object, run_all, unit_objects

ROUNDS = int(os.environ.get("PROFMILL_BENCH_ROUNDS", "41"))
SIDES = ("idle", "stock", "ours")

SMALL = """int main(int argc, char **argv) { return argc > 2 && argv[2][0] == 'x'; }"""

HOOKS = """#include <string.h>
#define TARGET(n) static unsigned target_##n(unsigned x) { return x + n; }
#define EIGHT(X, n) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7) X(n##8)
#define ALL(X) EIGHT(X, 1) EIGHT(X, 2) EIGHT(X, 3) EIGHT(X, 4)
#define NAME(n) target_##n,
ALL(TARGET)
unsigned (*targets[])(unsigned) = {ALL(NAME)};
char from[1024], to[1024];
int main(void)
{
    unsigned sum = 0, state = 1;
    for (int i = 0; i < 20000000; i++) {
        state = state * 1664525 + 1013904223;
        WORK;
    }
    return sum == 1;
}
"""


def chosen(title: str) -> bool:
    return any(part in title for part in sys.argv[1:] or [""])


def rewrite(program: Path) -> None:
    """The pattern of a linker's writes decides the size of a file's pieces in the page cache, and
    so the cost of every page fault. That can differ between two links by more than a runtime adds.
    """
    contents = program.read_bytes()
    program.unlink()
    program.write_bytes(contents)
    program.chmod(0o755)


def link_sides(objects: Sequence[Path], flags: Sequence[str], folder: Path) -> None:
    idle = folder / "idle.o"
    run("clang-22", "-O2", "-c", ROOT / "bench/idle_runtime.c", "-o", idle)
    run_all([["clang-22", *flags, *objects, idle, "-noprofilelib", "-o", folder / "idle"],
             ["clang-22", *flags, *objects, "-o", folder / "stock"],
             [PROFMILL, "wrap", "clang-22", *flags, *objects, "-o", folder / "ours"]])
    for side in SIDES:
        rewrite(folder / side)


def time_runs(program: Path, name: str, runs: int, at_once: int) -> float:
    """The time of all runs, from an empty folder."""
    raws = program.with_suffix(".raws")
    shutil.rmtree(raws, ignore_errors=True)
    raws.mkdir()
    seeds = "\n".join(map(str, range(runs))).encode()
    start = time.perf_counter()
    # LLVM's runtime warns each time that it runs out of room for values.
    subprocess.run(["xargs", "-n1", f"-P{at_once}", program], input=seeds, check=True,
                   stderr=subprocess.DEVNULL, env={"LLVM_PROFILE_FILE": f"{raws}/{name}"})
    return time.perf_counter() - start


def counters(raws: Path) -> list[bytes]:
    """Without the values, which LLVM's runtime gets wrong when it merges."""
    merged = raws.with_suffix(".profdata")
    run("llvm-profdata-22", "merge", raws, "-o", merged)
    listing = run("llvm-profdata-22", "show", "--all-functions", "--counts", merged)
    return [line for line in listing.splitlines() if b" count" in line or line.endswith(b":")]


def compare(work: str, folder: Path, name: str, runs: int, at_once: int,
            turns: int = ROUNDS) -> None:
    rounds = [[time_runs(folder / side, name, runs, at_once) for side in SIDES]
              for _ in range(turns)]
    with ThreadPoolExecutor() as pool:
        require_same(work, *pool.map(counters, [folder / "ours.raws", folder / "stock.raws"]))
    idle = statistics.median(turn[0] for turn in rounds)
    stock, ours = (statistics.median(turn[side] - turn[0] for turn in rounds) for side in (1, 2))
    print_row(work, duration(idle), duration(stock), duration(ours), f"{ours / stock:.2f}")


def build(source: str, flags: Sequence[str], folder: Path) -> None:
    (folder / "main.c").write_text(source)
    run("clang-22", "-O2", *flags, "-c", folder / "main.c", "-o", folder / "main.o")
    link_sides([folder / "main.o"], flags, folder)


def room_for_values(folder: Path) -> Path:
    """An object that enlarges the pool of value nodes, so that LLVM's runtime drops none."""
    source = folder / "room.c"
    source.write_text('__attribute__((section("__llvm_prf_vnds"))) long room[3 * 100000];')
    run("clang-22", "-c", source, "-o", folder / "room.o")
    return folder / "room.o"


def large_programs(folder: Path) -> None:
    unit_flags = {"fe": FRONT_END, "ir": IR, "ir-no-values": [*IR, "-mllvm", "-disable-vp"]}
    cases: list[tuple[str, str, list[str], list[str]]] = [
        ("front end", "fe", FRONT_END, []),
        ("IR, one value site", "ir-no-values", IR, []),
        ("IR, 20,000 value sites, of which clang 22 drops values", "ir", IR, []),
        ("IR, 20,000 value sites, with room for all", "ir", IR, [str(room_for_values(folder))])]
    for case, kind, flags, extra in cases:
        if chosen(title := f"50,000 functions, {case}"):
            units = unit_objects(kind, unit_flags[kind])
            objects = [main_object(units, flags, folder / "main.o"), *units]
            link_sides(objects, flags + extra, folder)
            compare(title, folder, "%m.profraw", 200, 16)


def small_programs(folder: Path) -> None:
    for pattern in ("%m", "%p"):
        if chosen(title := f"One function: 50 runs, {pattern}"):
            build(SMALL, IR, folder)
            # The machine's speed drifts by more than these runtimes add, so turns must be short.
            compare(title, folder, f"{pattern}.profraw", 50, 1, 10 * ROUNDS)


def value_hooks(folder: Path) -> None:
    works = {f"indirect calls to {count} of 32 targets":
             f"sum += targets[(state >> 16) % {count}](sum)" for count in (1, 2, 4, 32)}
    works["copies of 0 to 99 bytes"] = "memcpy(to, from, (state >> 16) % 100)"
    for case, work in works.items():
        if chosen(title := f"20 million {case}"):
            build(HOOKS.replace("WORK", work), IR, folder)
            compare(title, folder, "%m.profraw", 1, 1)


def main() -> None:
    print_header("Work", "Idle runtime", "clang 22 adds", "profmill adds", "Share")
    with tempfile.TemporaryDirectory() as folder:
        for part in (large_programs, small_programs, value_hooks):
            part(Path(folder))


if __name__ == "__main__":
    main()
