"""Merging count profiles, beside llvm-profdata-22 and beside `cat` of the same files.

Arguments choose rows by part of their title.
"""
import hashlib
import random
import re
import sys
from pathlib import Path
from typing import Callable, Optional

import harness
import programs
from harness import INPUTS, PROFMILL, Cost, Word, cached, measure, measure_in_turns, run

LLVM = "llvm-profdata-22"
OURS, THEIRS = INPUTS / "ours.profdata", INPUTS / "theirs.profdata"
GOOGLETEST = Path("/usr/src/googletest/googletest")


def files(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.prof*"))


def runs_of_one_program(name: str, flags: list[str], functions: int, runs: int) -> list[Path]:
    def make(folder: Path) -> None:
        objects = programs.unit_objects(name, flags, functions)
        programs.train(programs.link_program(objects, flags, folder / "program"), runs, folder)

    return files(cached(f"raws-{name}-{functions}", make))


def front_end() -> list[Path]:
    return runs_of_one_program("fe", programs.FRONT_END, 50_000, 200)


def ten_times_the_functions() -> list[Path]:
    return runs_of_one_program("fe", programs.FRONT_END, 500_000, 20) * 10


def googletest() -> list[Path]:
    def make(folder: Path) -> None:
        sources = [GOOGLETEST / "src/gtest-all.cc", GOOGLETEST / "src/gtest_main.cc",
                   GOOGLETEST / "test/gtest_all_test.cc"]
        objects = [folder / f"{source.stem}.o" for source in sources]
        clang = ["clang++-22", "-w", "-fprofile-instr-generate", "-fcoverage-mapping"]
        programs.run_all([*clang, "-I", GOOGLETEST, "-I", GOOGLETEST / "include", "-c", source,
                          "-o", output] for source, output in zip(sources, objects))
        run(*clang, *objects, "-o", folder / "suite")
        programs.run_all(["env", f"LLVM_PROFILE_FILE={folder}/{shard}.profraw",
                          "GTEST_TOTAL_SHARDS=400", f"GTEST_SHARD_INDEX={shard}", "sh", "-c",
                          '"$0" >/dev/null 2>&1 || true', folder / "suite"] for shard in range(400))

    return files(cached("raws-googletest", make))


def binaries_that_share_objects() -> list[Path]:
    def make(folder: Path) -> None:
        library = programs.unit_objects("fe", programs.FRONT_END)[:16]
        for number in range(60):
            objects = random.Random(number).sample(library, 10)
            program = programs.link_program(objects, programs.FRONT_END, folder / f"test{number}")
            programs.train(program, 1, folder)

    return files(cached("raws-shared", make))


def indexed() -> list[Path]:
    def make(folder: Path) -> None:
        for shard in range(10):
            run(LLVM, "merge", "-o", folder / f"{shard}.profdata", *front_end()[shard:30:10])

    return files(cached("indexed", make))


def tiny() -> list[Path]:
    def make(folder: Path) -> None:
        (folder / "tiny.c").write_text("int main(void) { return 0; }\n")
        run("clang-22", *programs.FRONT_END, folder / "tiny.c", "-o", folder / "tiny")
        programs.train(folder / "tiny", 1, folder)

    return files(cached("raws-tiny", make))


WORK: dict[str, Callable[[], list[Path]]] = {
    "200 front-end raws, 50,000 functions": front_end,
    "200 IR raws, with value profiles and ASLR":
        lambda: runs_of_one_program("ir", programs.IR, 50_000, 200),
    "400 raws of googletest's suite": googletest,
    "60 binaries that share objects": binaries_that_share_objects,
    "One large raw": lambda: front_end()[:1],
    "Ten indexed files": indexed,
    "One tiny raw": tiny,
}

# These name each file ten times. LLVM would need minutes for them.
SCALING: dict[str, Callable[[], list[Path]]] = {
    "2,000 raws, 50,000 functions": lambda: front_end() * 10,
    "200 raws, 500,000 functions": ten_times_the_functions,
}


def contents(profile: Path) -> str:
    """A digest of LLVM's text for a profile, less what LLVM leaves to the order of its inputs: the
    order of equally hot values, and which values a full site keeps."""
    text = run(LLVM, "merge", "--text", "-o", "-", profile)
    text = re.sub(rb"(?m)^255\n(.*:\d+\n){255}", b"a full site\n", text)
    return hashlib.sha256(re.sub(rb"(?m)^.*:(\d+)$", rb"\1", text)).hexdigest()


def cell(cost: Cost) -> str:
    return f"{harness.duration(cost.seconds)}, {cost.megabytes:.0f} MB"


def print_result(title: str, ours: Cost, reading: Cost, theirs: Optional[Cost] = None) -> None:
    harness.print_row(title, cell(ours), harness.duration(reading.seconds),
                      f"{ours.seconds / reading.seconds:.2f}×", cell(theirs) if theirs else "",
                      f"{theirs.seconds / ours.seconds:.1f}×" if theirs else "")


def compare(title: str, inputs: list[Path]) -> None:
    ours: list[Word] = [PROFMILL, "merge", "-o", OURS, *inputs]
    theirs: list[Word] = [LLVM, "merge", "-o", THEIRS, *inputs]
    if len(inputs) > 100:  # LLVM needs seconds, so one timed run tells enough
        costs = [*measure_in_turns(ours, ["cat", *inputs], runs=11), measure(*theirs, runs=1)]
    else:
        costs = measure_in_turns(ours, ["cat", *inputs], theirs, runs=11)
    harness.require_same(title, contents(OURS), contents(THEIRS))
    print_result(title, *costs)


def scale(title: str, inputs: list[Path]) -> None:
    def make(folder: Path) -> None:
        run(LLVM, "merge", "-o", THEIRS, *(f"--weighted-input=10,{path}" for path in set(inputs)))
        (folder / "digest").write_text(contents(THEIRS))

    expected = cached(f"expected-{inputs[0].parent.name}", make) / "digest"
    costs = measure_in_turns([PROFMILL, "merge", "-o", OURS, *inputs], ["cat", *inputs], runs=3)
    harness.require_same(title, contents(OURS), expected.read_text())
    print_result(title, costs[0], costs[1])


def chosen(work: dict[str, Callable[[], list[Path]]]) -> dict[str, list[Path]]:
    return {title: make() for title, make in work.items()
            if any(part in title for part in sys.argv[1:] or [""])}


def main() -> None:
    work, scaling = chosen(WORK), chosen(SCALING)
    harness.print_header("Work", "profmill", "`cat`", "Times `cat`", "LLVM 22", "Faster by")
    for title, inputs in work.items():
        compare(title, inputs)
    for title, inputs in scaling.items():
        scale(title, inputs)


if __name__ == "__main__":
    main()
