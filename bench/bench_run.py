"""Collecting the profiles of many processes, beside LLVM's two ways.

An argument sets the number of small processes. With `large`, it times only the
program of 50,000 functions.
"""
import json
import os
import shutil
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Callable, Sequence

import harness
import programs
from harness import PROFMILL, Word, cached, run

LLVM = "llvm-profdata-22"
FUNCTIONS = 1000
# With its default, LLVM's runtime runs out of room for this program's call targets.
FLAGS = [*programs.IR, "-Qunused-arguments", "-mllvm", "-vp-counters-per-site=8"]


def make_program(folder: Path) -> None:
    objects = programs.unit_objects("roomy", FLAGS, FUNCTIONS)
    programs.link_program(objects, FLAGS, folder / "stock")


def disk_use(folder: str) -> int:
    total = 0
    try:
        for entry in os.scandir(folder):
            total += entry.stat().st_blocks * 512 + (disk_use(entry.path) if entry.is_dir() else 0)
    except FileNotFoundError:
        pass  # folded in meanwhile
    return total


def peak_disk_use(folder: Path, work: Callable[[], None]) -> int:
    """Looks every 20 ms, and once at the end."""
    done = threading.Event()
    sizes: list[int] = []

    def watch() -> None:
        while not done.wait(0.02):
            sizes.append(disk_use(str(folder)))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        work()
    finally:
        done.set()
        watcher.join()
    return max([*sizes, disk_use(str(folder))])


def contents(profile: Path) -> tuple[dict[str, list[int]], float]:
    """The counters, and the share of indirect calls whose target is known."""
    functions = json.loads(run(PROFMILL, "show", "--json", profile))["functions"]
    targets = [target for function in functions if function["name"] != "main"
               for site in function.get("indirect_calls", []) for target in site]
    calls = sum(function["counters"][0] for function in functions
                if function["name"].endswith((";twice", ";half", ";next")))
    return ({function["name"]: function["counters"] for function in functions},
            sum(target["count"] for target in targets if target["name"]) / calls)


def compare(processes: int, scratch: Path) -> None:
    stock = cached("run-program", make_program) / "stock"
    ours, raw, output = scratch / "ours", scratch / "raw", scratch / "out.profdata"
    run(PROFMILL, "wrap", "clang-22", *programs.IR, stock.with_suffix(".o"),
        *programs.unit_objects("roomy", FLAGS, FUNCTIONS), "-o", ours)

    def suite(program: Path) -> list[Word]:
        return ["sh", "-c", f'seq {processes} | xargs -n 1 -P {os.cpu_count()} "$0" 2>/dev/null',
                program]

    def with_llvm(pattern: str) -> None:
        run(*suite(stock), env={"LLVM_PROFILE_FILE": f"{raw}/{pattern}.profraw"})
        run(LLVM, "merge", "-o", output, raw)

    def with_run(program: Path) -> None:
        run(PROFMILL, "run", "-o", output, "--", *suite(program), env={"TMPDIR": str(raw)})

    ways: dict[str, Callable[[], None]] = {
        "LLVM: `%p`, then merge": lambda: with_llvm("%p"),
        "LLVM: `%m`, then merge": lambda: with_llvm("%m"),
        "`profmill run`, LLVM's runtime": lambda: with_run(stock),
        "`profmill run`, profmill's runtime": lambda: with_run(ours),
    }
    harness.print_header(f"{processes:,} processes", "Time", "Peak disk use", "Call targets kept")
    expected = None
    for title, work in ways.items():
        raw.mkdir()
        start = time.perf_counter()
        work()
        seconds = time.perf_counter() - start
        counters, kept = contents(output)
        expected = expected or counters
        harness.require_same(title, counters, expected)
        # Watching costs time, so it gets a run of its own, unless files only pile up.
        peak = disk_use(str(raw)) or peak_disk_use(raw, work)
        shutil.rmtree(raw)
        harness.print_row(title, harness.duration(seconds), f"{peak / 1e6:,.1f} MB", f"{kept:.1%}")


SPAWNER = """#include <sys/wait.h>
#include <unistd.h>
int train(int, char **);
void tick(void) {}
int main(int argc, char **argv)
{
    train(argc, argv);
    for (int i = 0; i < 300; i++) {
        tick();
        if (fork() == 0)
            execl("/bin/true", "true", (char *)0);
        wait(0);
    }
}
"""


def link_both(objects: Sequence[Word], flags: Sequence[str], scratch: Path) -> None:
    programs.run_all([["clang-22", *flags, *objects, "-o", scratch / "stock"],
                      [PROFMILL, "wrap", "clang-22", *flags, *objects, "-o", scratch / "ours"]])


def compare_large(work: str, script: str, scratch: Path, differing: str = "") -> None:
    """`script` starts the program $0. The counts of the function `differing` need not agree."""
    theirs, ours = harness.measure_in_turns(
        ["sh", "-c", f"rm -rf raw; export LLVM_PROFILE_FILE=raw/%m.profraw; {script} 2>/dev/null; "
                     f"{LLVM} merge -o theirs.profdata raw", "./stock"],
        ["sh", "-c", f"{PROFMILL} run -o ours.profdata sh -c '{script}' ./ours 2>/dev/null"],
        runs=7, cwd=scratch)
    sides = [{function["name"]: function["counters"] for function in json.loads(
        run(PROFMILL, "show", "--json", scratch / f"{side}.profdata"))["functions"]
        if function["name"] != differing} for side in ("ours", "theirs")]
    harness.require_same(work, *sides)
    harness.print_row(work, harness.duration(theirs.seconds), harness.duration(ours.seconds),
                      f"{theirs.seconds / ours.seconds:.2f}×")


def large_programs(scratch: Path) -> None:
    harness.print_header("50,000 functions", "LLVM: `%m`, then merge", "`profmill run`",
                         "Faster by")
    for title, kind, flags in ("front end", "fe", programs.FRONT_END), ("IR", "ir", programs.IR):
        units = programs.unit_objects(kind, flags)
        link_both([programs.main_object(units, flags, scratch / "main.o"), *units], flags, scratch)
        compare_large(f"300 processes, {title}", f"seq 300 | xargs -n 1 -P {os.cpu_count()} $0",
                      scratch)
        programs.main_object(units, [*flags, "-Dmain=train"], scratch / "main.o")
        (scratch / "spawner.c").write_text(SPAWNER)
        link_both([scratch / "spawner.c", scratch / "main.o", *units], flags, scratch)
        compare_large(f"300 times fork and exec, {title}", "$0", scratch, differing="main")


def main() -> None:
    harness.INPUTS.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=harness.INPUTS) as scratch:
        large_programs(Path(scratch))
    if sys.argv[1:] != ["large"]:
        with tempfile.TemporaryDirectory(dir=harness.INPUTS) as scratch:
            compare(int(sys.argv[1]) if sys.argv[1:] else 2_000, Path(scratch))


if __name__ == "__main__":
    main()
