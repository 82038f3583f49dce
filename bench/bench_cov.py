"""`profmill cov report`, from raw files of googletest's binaries to lcov. It takes no arguments."""
import collections
from pathlib import Path

import coverage_programs
import programs
from harness import (INPUTS, PROFMILL, cached, duration, measure_in_turns, print_comparison,
                     print_comparison_header, print_header, print_row, require_same)

SUITES = coverage_programs.GOOGLETEST_SUITES
SOURCES = coverage_programs.GOOGLETEST


def shards(binaries: Path) -> list[Path]:
    """1,000 raw files, in turns of one from each binary. Each ran a 125th of its binary's tests."""
    def make(folder: Path) -> None:
        programs.run_all(["env", f"LLVM_PROFILE_FILE={folder}/{shard:03}-{suite}.profraw",
                          "GTEST_TOTAL_SHARDS=125", f"GTEST_SHARD_INDEX={shard}", "sh", "-c",
                          '"$0" --gtest_filter=-*DeathTest* >/dev/null 2>&1 || true',
                          binaries / suite] for shard in range(125) for suite in SUITES)
    return sorted(cached("cov-shards", make).glob("*.profraw"))


def read_counts(tracefile: Path) -> dict[tuple[str, str], int]:
    """By source, the count of each line, and under "calls" the sum over its functions."""
    counts: dict[tuple[str, str], int] = collections.defaultdict(int)
    source = ""
    for line in tracefile.read_text().splitlines():
        kind, _, fields = line.partition(":")
        first, _, second = fields.partition(",")
        if kind == "SF":
            source = fields.removeprefix(f"{SOURCES}/")
        elif kind == "DA":
            counts[source, first] += int(second)
        elif kind == "FNDA":
            counts[source, "calls"] += int(first)
    return counts


def what_ran(tracefile: Path) -> dict[tuple[str, str], bool]:
    return {key: count > 0 for key, count in read_counts(tracefile).items()}


def library_results(tracefile: Path) -> dict[tuple[str, str], int]:
    """Which lines of the library's .cc files ran, and how many calls each file got.

    LLVM hides some counts of templates and inline functions. It counts some lines with macros
    twice, and leaves others out.
    """
    return {(source, key): count if key == "calls" else count > 0
            for (source, key), count in read_counts(tracefile).items()
            if source.startswith("src/") and source.endswith(".cc")}


def main() -> None:
    binaries = coverage_programs.googletest()
    raws = shards(binaries)
    objects = [f"--object={binaries / suite}" for suite in SUITES]
    ours, theirs, by_test = (INPUTS / f"cov-{name}.info" for name in ("ours", "theirs", "by-test"))
    report = [str(PROFMILL), "cov", "report", f"--root={SOURCES}", *objects]

    merged = INPUTS / "cov-theirs.profdata"
    script = (f'llvm-profdata-22 merge -sparse "$@" -o {merged} && llvm-cov-22 export -format=lcov '
              f'-instr-profile={merged} {" ".join(objects)} >{theirs} 2>/dev/null')
    their_cost, our_cost = measure_in_turns(["sh", "-c", script, "sh", *raws[:400]],
                                            [*report, f"--lcov={ours}", *raws[:400]], runs=9)

    require_same("the library", library_results(theirs).items() - library_results(ours).items(),
                 set())
    print_comparison_header("LLVM 22: merge, export")
    print_comparison("400 raws of eight binaries to lcov", their_cost, our_cost)

    plain, tested = measure_in_turns([*report, f"--lcov={ours}", *raws],
                                     [*report, f"--lcov={by_test}", "--by-test", *raws], runs=9)
    require_same("the covered lines", what_ran(by_test), what_ran(ours))
    print_header("Work", "Without", "With `--by-test`", "Slower by")
    print_row("1,000 raws to lcov",
              *(f"{duration(cost.seconds)}, {cost.megabytes:.0f} MB" for cost in (plain, tested)),
              f"{tested.seconds / plain.seconds:.1f}×")


if __name__ == "__main__":
    main()
