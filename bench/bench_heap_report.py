"""Each form of heap report on 200,000 contexts, beside llvm-profdata-22 show --memory."""
import json
import subprocess

import harness
from bench_heap import LLVM, walker
from harness import PROFMILL, Word, measure, run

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


def main() -> None:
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
    main()
