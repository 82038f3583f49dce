"""Coverage as HTML: writing googletest's beside llvm-cov, and opening a large page in Chromium."""
import os
import re
import tempfile
from pathlib import Path

import coverage_programs
from harness import (BUILD, PROFMILL, Word, duration, measure_in_turns, print_comparison,
                     print_comparison_header, print_header, print_row, require_same, run)

LLVM_COV = BUILD / "libexec/profmill/llvm-cov"
CHROMIUM = ["chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
            "--disable-sync", "--disable-background-networking", "--disable-component-update",
            "--log-level=3", "--window-size=1280,900", *["--no-sandbox"] * (os.geteuid() == 0)]

# What precedes the number of a line that never ran, in each tool's markup.
OUR_UNCOVERED = r'<div class="line miss" id="L(\d+)"'
THEIR_UNCOVERED = r"<pre>(\d+)</pre></a></td><td class='uncovered-line'><pre>0<"


def uncovered_lines(folder: Path, pattern: str) -> dict[Path, set[str]]:
    return {page.relative_to(folder): set(re.findall(pattern, page.read_text(errors="replace")))
            for page in folder.glob("coverage/**/*.html")}


def compare_writing(scratch: Path) -> None:
    folder = coverage_programs.googletest()
    objects = [f"-object={folder / name}" for name in coverage_programs.GOOGLETEST_SUITES]
    show = ["show", "-format=html", f"-instr-profile={folder}/merged.profdata", *objects]
    ours: list[Word] = [LLVM_COV, *show, f"-output-dir={scratch}/ours"]
    theirs: list[Word] = ["llvm-cov-22", *show, f"-output-dir={scratch}/theirs"]

    # llvm-cov's instantiations repeat line numbers, and its counts follow its own rules.
    run(*ours, "-show-instantiations=false", env={"PROFMILL_COV_RULES": "llvm"})
    run(*theirs, "-show-instantiations=false")
    require_same("HTML", uncovered_lines(scratch / "ours", OUR_UNCOVERED),
                 uncovered_lines(scratch / "theirs", THEIR_UNCOVERED))
    print_comparison_header()
    print_comparison("HTML of googletest", *measure_in_turns(theirs, ours, runs=11))
    details = ["-show-expansions", "-show-branches=count"]
    print_comparison("The same, with macros and branches",
                     *measure_in_turns([*theirs, *details], [*ours, *details]))


def time_opening(scratch: Path) -> None:
    """From Chromium's start to a screenshot, less the same for an empty page."""
    folder = coverage_programs.generated()
    page, empty = scratch / "cov.html", scratch / "empty.html"
    run(PROFMILL, "cov", "report", "merged.profdata", "--object=large", f"--html={page}",
        cwd=folder)
    empty.touch()
    full, base = measure_in_turns(*(
        ["sh", "-c", '"$@" 2>/dev/null', "sh", *CHROMIUM, f"--user-data-dir={scratch}/chromium",
         f"--screenshot={scratch}/page.png", each.as_uri()] for each in (page, empty)))
    print_header("Page", "Size", "Opens in")
    print_row("50,000 functions in 500 files", f"{page.stat().st_size / 1e6:.1f} MB",
              duration(full.seconds - base.seconds))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        compare_writing(Path(name))
        time_opening(Path(name))
