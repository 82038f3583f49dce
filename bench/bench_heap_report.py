"""Each form of heap report on 200,000 contexts, beside llvm-profdata-22 show --memory, and
how long `heap snapshot` stalls a server. Arguments choose tables: forms, snapshot.
"""
import json
import subprocess
import sys
import time
from pathlib import Path

import harness
from bench_heap import LLVM, walker
from harness import PROFMILL, Word, cached, duration, measure, run

FORMS = {"table": "--topn=10", "page": "--html=-", "pprof": "--pprof=-", "JSON": "--json",
         "folded stacks": "--folded"}


def totals_of_listing(*command: Word) -> tuple[int, int]:
    """Blocks and bytes. No allocation of the walker is inlined, so each context is listed once."""
    sums = {b"AllocCount": 0, b"TotalSize": 0}
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        for line in child.stdout or []:
            if line.startswith((b"        AllocCount:", b"        TotalSize:")):
                name, value = line.split(b":")
                sums[name.strip()] += int(value)
    return sums[b"AllocCount"], sums[b"TotalSize"]


def show_stall() -> None:
    source = Path(__file__).resolve().parent / "heap_programs/server.c"

    def make(folder: Path) -> None:
        run("clang-22", "-O2", "-g", source, "-o", folder / "server")

    command: list[Word] = [PROFMILL, "heap", "run", "-o", "/dev/null",
                           cached("heap-server", make) / "server"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          bufsize=0) as server:
        def longest_pause() -> float:
            assert server.stdin and server.stdout
            server.stdin.write(b"\n")
            return int(server.stdout.readline()) / 1e6

        longest_pause()
        start = time.monotonic()
        reports = [run(PROFMILL, "heap", "snapshot", "--json", str(server.pid)) for _ in range(5)]
        seconds, during = time.monotonic() - start, longest_pause()
        time.sleep(seconds)
        without = longest_pause()
    for amounts in (json.loads(report)["amounts"] for report in reports):
        harness.require_same("the live blocks", abs(amounts["leaked_count"] - 5_000_000) < 10, True)
        harness.require_same("the peak, but for stdio's buffers", amounts["peak_bytes"] // 10_000,
                             5_000_000 * 32 // 10_000)
    harness.print_header("5,000,000 live blocks", "One snapshot takes", "Longest pause meanwhile",
                         "Longest pause without")
    harness.print_row("heap snapshot", duration(seconds / 5), duration(during), duration(without))


def compare_forms() -> None:
    folder = walker()
    raw: list[Word] = [folder / "first.memprofraw", "--profiled-binary", folder / "program"]
    show: list[Word] = [LLVM, "show", "--memory", *raw]
    report: list[Word] = [PROFMILL, "heap", "report", *raw]
    amounts = json.loads(run(*report, "--json", "--topn=1"))["amounts"]
    harness.require_same("the totals", (amounts["count"], amounts["bytes"]),
                         totals_of_listing(*show))
    theirs = measure(*show, runs=3)
    harness.print_comparison_header("LLVM 22 show --memory")
    for title, option in FORMS.items():
        harness.print_comparison(f"heap report on 200,000 contexts, {title}", theirs,
                                 measure(*report, option))


if __name__ == "__main__":
    for table in sys.argv[1:] or ["forms", "snapshot"]:
        {"forms": compare_forms, "snapshot": show_stall}[table]()
