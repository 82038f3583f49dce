"""The llvm-cov drop-in beside llvm-cov 22. HTML has bench_coverage_html.py.

With arguments, it measures only the work whose name has one of them in it, such as `duktape`.
"""
import hashlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Sequence

import coverage_programs as programs
from harness import (BUILD, Cost, Word, duration, measure, measure_in_turns, print_comparison,
                     print_comparison_header, print_header, print_row, require_same)

OURS = BUILD / "libexec/profmill/llvm-cov"
THEIRS = "llvm-cov-22"
LCOV = ["export", "-format=lcov"]
FUZZ_INTROSPECTOR = ["show", "-line-coverage-gt=0", "--show-branches=count", "--show-expansions"]


def inputs(folder: Path, names: Sequence[str]) -> list[Word]:
    return [f"-instr-profile={folder}/merged.profdata", *(f"-object={folder / n}" for n in names)]


def is_chosen(work: str) -> bool:
    return len(sys.argv) == 1 or any(word in work for word in sys.argv[1:])


def timed_digest(*command: Word) -> tuple[bytes, Cost]:
    """Runs it once under LLVM's rules, and gives a hash of its output and what the run cost."""
    digest = hashlib.sha256()
    with tempfile.NamedTemporaryFile("r") as report:
        with subprocess.Popen(["time", "-f", "%e %U %M", "-o", report.name, *command],
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                              env={**os.environ, "PROFMILL_COV_RULES": "llvm"}) as child:
            while child.stdout and (block := child.stdout.read(1 << 20)):
                digest.update(block)
        if child.returncode:
            sys.exit(f"{command[0]} failed with status {child.returncode}")
        seconds, cpu_seconds, kilobytes = map(float, report.read().split())
    return digest.digest(), Cost(seconds, cpu_seconds, kilobytes / 1024)


def compare(work: str, *arguments: Word) -> None:
    """Our side is timed under the default rules. A slow run of LLVM's is not repeated."""
    if not is_chosen(work):
        return
    expected, theirs = timed_digest(THEIRS, *arguments)
    require_same(work, timed_digest(OURS, *arguments)[0], expected)
    if theirs.seconds < 3:
        print_comparison(work, *measure_in_turns([THEIRS, *arguments], [OURS, *arguments], runs=11))
    else:
        print_comparison(work, theirs, measure(OURS, *arguments))


def print_growth(work: str, small: Sequence[Word], large: Sequence[Word]) -> None:
    costs = [measure(OURS, *arguments) for arguments in (small, large)]
    print_row(work, *(f"{duration(cost.seconds)}, {cost.megabytes:.0f} MB" for cost in costs))


def main() -> None:
    googletest = inputs(programs.googletest(), programs.GOOGLETEST_SUITES)
    large, small = (inputs(programs.generated(), [name]) for name in ("large", "small"))
    duktape = inputs(programs.duktape(), ["engine"])
    tools = [f"tool{n}" for n in range(40)]

    print_comparison_header("llvm-cov 22")
    for name, arguments in ("googletest", googletest), ("50,000 functions", large):
        compare(f"`report`: {name}", "report", *arguments)
        compare(f"lcov: {name}", *LCOV, *arguments)
        compare(f"Full JSON: {name}", "export", *arguments)
    compare("Full JSON: duktape", "export", *duktape)
    compare("OSS-Fuzz's `show`: duktape", *FUZZ_INTROSPECTOR, *duktape)
    compare("lcov: 40 binaries", *LCOV, *inputs(programs.sharing(), tools))

    print_header("Work", "A tenth", "All")
    print_growth("Full JSON: 50,000 functions", ["export", *small], ["export", *large])
    print_growth("lcov: 40 binaries", [*LCOV, *inputs(programs.sharing(), tools[:4])],
                 [*LCOV, *inputs(programs.sharing(), tools)])


if __name__ == "__main__":
    main()
