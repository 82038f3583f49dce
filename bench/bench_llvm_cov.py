"""The llvm-cov drop-in beside llvm-cov 22. Output goes to /dev/null, or for HTML to a folder."""
import hashlib
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Sequence

import coverage_programs as programs
from harness import (BUILD, Cost, Word, duration, measure, print_comparison,
                     print_comparison_header, print_header, print_row, require_same)

OURS = BUILD / "libexec/profmill/llvm-cov"
THEIRS = "llvm-cov-22"
LCOV = ["export", "-format=lcov"]
FUZZ_INTROSPECTOR = ["show", "-line-coverage-gt=0", "--show-branches=count", "--show-expansions"]


def inputs(folder: Path, names: Sequence[str]) -> list[Word]:
    return [f"-instr-profile={folder}/merged.profdata", *(f"-object={folder / n}" for n in names)]


def timed_digest(*command: Word) -> tuple[str, Cost]:
    """Runs it once, and gives a hash of its output and what the run cost without that hashing."""
    with tempfile.NamedTemporaryFile("r") as report, tempfile.TemporaryFile() as output:
        subprocess.run(["time", "-f", "%e %U %M", "-o", report.name, *command], stdout=output,
                       stderr=subprocess.DEVNULL, check=True,
                       env={**os.environ, "PROFMILL_COV_RULES": "llvm"})
        seconds, cpu_seconds, kilobytes = map(float, report.read().split())
        output.seek(0)
        digest = hashlib.sha256()
        while block := output.read(1 << 20):
            digest.update(block)
    return digest.hexdigest(), Cost(seconds, cpu_seconds, kilobytes / 1024)


def compare(work: str, *arguments: Word) -> None:
    """Our side is timed under the default rules, and checked under LLVM's."""
    expected, theirs = timed_digest(THEIRS, *arguments)
    require_same(work, timed_digest(OURS, *arguments)[0], expected)
    if theirs.seconds < 3:
        theirs = measure(THEIRS, *arguments, runs=1)
    print_comparison(work, theirs, measure(OURS, *arguments))


def compare_pages(work: str, *arguments: Word) -> None:
    costs, pages = [], []
    for tool, runs in (THEIRS, 1), (OURS, 5):
        with tempfile.TemporaryDirectory() as folder:
            costs.append(measure(tool, "show", "-format=html", f"-output-dir={folder}", *arguments,
                                 runs=runs))
            pages.append({page.relative_to(folder) for page in Path(folder).rglob("*.html")})
    require_same(work, *pages)
    print_comparison(work, *costs)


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
    compare_pages("HTML: googletest", *googletest)
    compare("OSS-Fuzz's `show`: duktape", *FUZZ_INTROSPECTOR, *duktape)
    compare("lcov: 40 binaries", *LCOV, *inputs(programs.sharing(), tools))

    print_header("Work", "A tenth", "All")
    print_growth("Full JSON: 50,000 functions", ["export", *small], ["export", *large])
    print_growth("lcov: 40 binaries", [*LCOV, *inputs(programs.sharing(), tools[:4])],
                 [*LCOV, *inputs(programs.sharing(), tools)])


if __name__ == "__main__":
    main()
