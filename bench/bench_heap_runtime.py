"""The heap runtime against LLVM's on the same objects, and the preloaded one against heaptrack.

Arguments choose tables: llvm, heaptrack, stress.
"""
import re
import struct
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from harness import (BUILD, PROFMILL, Cost, Word, cached, duration, measure_in_turns, print_header,
                     print_row, require_same, run)

SOURCES = Path(__file__).resolve().parent / "heap_programs"
DUKTAPE = Path("/usr/share/duktape")
PRELOAD = BUILD / "lib/profmill/libprofmill_heap_preload.so"
INSTRUMENT = ["-fmemory-profile", "-fno-omit-frame-pointer"]

PROGRAMS = {
    "duktape": ("clang-22", [SOURCES / "run_script.c", DUKTAPE / "duktape.c"]),
    "json": ("clang++-22", [SOURCES / "json.cpp"]),
    "threads": ("clang-22", [SOURCES / "threads.c"]),
}


@dataclass
class Work:
    title: str
    program: str
    arguments: Sequence[str]


WORKS = [
    Work("duktape", "duktape", [str(SOURCES / "script.js")]),
    Work("nlohmann-json", "json", []),
    Work("2 threads, own blocks", "threads", ["own", "2", "1000000"]),
    Work("2 threads, each other's blocks", "threads", ["shared", "2", "1000000"]),
    Work("2 threads, growing", "threads", ["grow", "2", "1000000"]),
]


def link(program: str, flags: Sequence[str], output: Path, *extra: Word,
         wrapper: Sequence[Word] = ()) -> Path:
    compiler, sources = PROGRAMS[program]

    def make(folder: Path) -> None:
        run(compiler, "-O2", "-g", *flags, "-I", DUKTAPE, "-c", *sources, cwd=folder)

    folder = cached(f"heap-runtime-{program}-{'instrumented' if flags else 'plain'}", make)
    run(*wrapper, compiler, *flags, *sorted(folder.glob("*.o")), *extra, "-lm", "-o", output)
    return output


def allocations_in(folder: Path) -> int:
    """Adds up the first field of every info block of the only raw file, and removes that."""
    (path,) = folder.glob("memprof.profraw.*")
    data = path.read_bytes()
    path.unlink()
    (start,) = struct.unpack_from("<Q", data, 32)
    (count,) = struct.unpack_from("<Q", data, start)
    return sum(struct.unpack_from("<I", data, start + 16 + 152 * i)[0] for i in range(count))


def require_same_count(work: Work, ours: int, theirs: int) -> None:
    """The others also count a few allocations of their own."""
    require_same(f"{work.title}: {ours} and {theirs} allocations", abs(ours - theirs) < 20, True)


def timed(folder: Path, *commands: Sequence[Word]) -> list[Cost]:
    costs = measure_in_turns(*commands, runs=5, cwd=folder)
    for path in folder.glob("memprof.profraw.*"):
        path.unlink()
    return costs


def cell(cost: Cost) -> str:
    return f"{duration(cost.seconds)}, {cost.megabytes:.0f} MB"


def compare_with_llvm(work: Work, folder: Path) -> None:
    floor_object = folder / "floor.o"
    run("clang-22", "-O2", "-c", SOURCES / "floor.c", "-o", floor_object)
    programs = [link(work.program, INSTRUMENT, folder / "stock"),
                link(work.program, INSTRUMENT, folder / "ours", wrapper=[PROFMILL, "wrap"]),
                link(work.program, INSTRUMENT, folder / "floor", floor_object,
                     "-fno-sanitize-link-runtime")]
    commands: list[list[Word]] = [[program, *work.arguments] for program in programs]
    (their_output, their_count), (our_output, our_count) = (
        (run(*command, cwd=folder), allocations_in(folder)) for command in commands[:2])
    require_same(work.title, our_output, their_output)
    require_same_count(work, our_count, their_count)
    stock, ours, floor = timed(folder, *commands)
    print_row(work.title, cell(stock), cell(ours), f"{stock.seconds / ours.seconds:.1f}×",
              cell(floor))


def compare_with_heaptrack(work: Work, folder: Path) -> None:
    command: list[Word] = [link(work.program, [], folder / "plain"), *work.arguments]
    ours: list[Word] = ["env", f"LD_PRELOAD={PRELOAD}", *command]
    heaptrack: list[Word] = ["sh", "-c", 'exec heaptrack -o trace "$@" 2>&1', "sh"]
    run(*ours, cwd=folder)
    (their_count,) = re.findall(rb"\tallocations:\s*(\d+)", run(*heaptrack, *command, cwd=folder))
    require_same_count(work, allocations_in(folder), int(their_count))
    # With --raw it only records, as we do, and leaves symbols for later.
    plain, theirs, whole, unscanned = (cost.cpu_seconds for cost in timed(
        folder, command, [*heaptrack, "--raw", *command], ours,
        ["env", "MEMPROF_OPTIONS=detect_leaks=0", *ours[1:]]))
    print_row(work.title, duration(plain), duration(theirs - plain), duration(whole - plain),
              f"{(whole - plain) / (theirs - plain):.2f}", duration(unscanned - plain))


def show_memory_over_run_length(folder: Path) -> None:
    program = link("threads", INSTRUMENT, folder / "ours", wrapper=[PROFMILL, "wrap"])
    print_header("200 threads, each other's blocks", "profmill")
    for each in (10_000, 100_000):
        (cost,) = timed(folder, [program, "shared", "200", str(each)])
        print_row(f"{200 * each:,} allocations", cell(cost))


def main(parts: Sequence[str]) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if "llvm" in parts:
            print_header("Work", "LLVM 22", "profmill", "Faster by", "Shadow only")
            for work in WORKS:
                compare_with_llvm(work, folder)
        if "heaptrack" in parts:
            print_header("Work", "CPU time", "heaptrack --raw adds", "profmill adds", "Ratio",
                         "Adds without the scan")
            for work in WORKS:
                compare_with_heaptrack(work, folder)
        if "stress" in parts:
            show_memory_over_run_length(folder)


if __name__ == "__main__":
    main(sys.argv[1:] or ["llvm", "heaptrack", "stress"])
