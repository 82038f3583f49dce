"""Merging lightweight profiles with their binary, beside llvm-profdata-22."""
from pathlib import Path

import harness
import programs
from harness import INPUTS, PROFMILL, cached, measure, run

LLVM = "llvm-profdata-22"
OPTIONS = {"binary": "--binary-file", "debug-info": "--debug-info"}


def training_runs(kind: str) -> Path:
    flags = [*programs.FRONT_END, "-mllvm", f"-profile-correlate={kind}"]
    flags += ["-g"] if kind == "debug-info" else []

    def make(folder: Path) -> None:
        objects = programs.unit_objects(f"correlate-{kind}", flags)
        programs.train(programs.link_program(objects, flags, folder / "program"), 200, folder)

    return cached(f"raws-correlate-{kind}", make)


def compare(kind: str) -> None:
    folder = training_runs(kind)
    inputs = [f"{OPTIONS[kind]}={folder / 'program'}", *map(str, sorted(folder.glob("*.profraw")))]
    ours, theirs = INPUTS / "correlate-ours.profdata", INPUTS / "correlate-theirs.profdata"
    our_cost = measure(PROFMILL, "merge", "-o", ours, *inputs, runs=15)
    their_cost = measure(LLVM, "merge", "-o", theirs, *inputs, runs=1)
    title = f"200 raws, 50,000 functions, {kind} correlation"
    harness.require_same(title, *(run(LLVM, "merge", "--text", path) for path in (ours, theirs)))
    harness.print_comparison(title, their_cost, our_cost)


def main() -> None:
    harness.print_comparison_header()
    for kind in OPTIONS:
        compare(kind)


if __name__ == "__main__":
    main()
