"""`overlap` on count profiles and `order`, beside llvm-profdata-22."""
import random
import re
from pathlib import Path
from typing import Callable

import bench_merge
import harness
import programs
from harness import PROFMILL, Word, cached, measure, run

LLVM = "llvm-profdata-22"
FUNCTIONS = 20_000
TRACES = 100
TEST_TRACES = 20

Traces = list[list[int]]


def features(draw: random.Random) -> Traces:
    """Groups of functions that run together, each in some of the runs."""
    functions = draw.sample(range(FUNCTIONS), FUNCTIONS)
    groups = [(draw.random() ** 2, draw.random(), functions[start:start + 50])
              for start in range(0, FUNCTIONS, 50)]
    return [[f for _, group in sorted((when + draw.gauss(0, 0.15), group)
                                      for chance, when, group in groups if draw.random() < chance)
             for f in group if draw.random() < 0.9] for _ in range(TRACES)]


def call_graph(draw: random.Random) -> Traces:
    """Depth-first walks through one call graph, in which each call has its own chance."""
    calls = [[(min(FUNCTIONS - 1, caller + 1 + int(draw.expovariate(15 / FUNCTIONS))),
               draw.choice([1, 1, 1, 0.9, 0.5, 0.1, 0.02])) for _ in range(draw.randint(0, 5))]
             for caller in range(FUNCTIONS)]

    def walk() -> list[int]:
        entered: dict[int, None] = {}
        pending = [root for root in range(200) if draw.random() < 0.4]
        while pending:
            function = pending.pop()
            if function not in entered:
                entered[function] = None
                pending += [callee for callee, chance in calls[function] if draw.random() < chance]
        return list(entered)

    return [walk() for _ in range(TRACES)]


def temporal_profile(workload: Callable[[random.Random], Traces]) -> Path:
    def make(folder: Path) -> None:
        traces = "".join("1\n" + ",".join(f"f{n}" for n in trace) + "\n"
                         for trace in workload(random.Random(1)))
        records = "".join(f"\nf{n}\n1\n1\n1\n" for n in range(FUNCTIONS))
        (folder / "text").write_text(
            f":ir\n:temporal_prof_traces\n{TRACES}\n{TRACES}\n{traces}{records}")
        run(LLVM, "merge", folder / "text", "-o", folder / "indexed")

    return cached(f"traces-{workload.__name__}", make) / "indexed"


def compare_order(workload: Callable[[random.Random], Traces]) -> None:
    command: list[Word] = ["order", temporal_profile(workload), f"--num-test-traces={TEST_TRACES}"]
    outputs = [run(PROFMILL, *command), run(LLVM, *command)]
    harness.require_same("the ordered functions",
                         *(sorted(re.findall(rb"(?m)^f\d+$", output)) for output in outputs))
    ours, theirs = (float(re.findall(rb"curve: (.*)", output)[0]) for output in outputs)
    harness.print_comparison(
        f"`order`, {TRACES} traces of {workload.__name__.replace('_', ' ')}: "
        f"{ours / theirs:.1%} of LLVM's page-fault area",
        measure(LLVM, *command), measure(PROFMILL, *command))


def indexed_pair(name: str, raws: list[Path]) -> list[Path]:
    def make(folder: Path) -> None:
        for half in range(2):
            run(LLVM, "merge", "-o", folder / f"{half}.profdata", *raws[half:10:2])

    return bench_merge.files(cached(f"overlap-{name}", make))


def compare_overlap(title: str, pair: list[Path]) -> None:
    harness.require_same(title, run(PROFMILL, "overlap", *pair), run(LLVM, "overlap", *pair))
    harness.print_comparison(f"`overlap`, 50,000 functions, {title}",
                             measure(LLVM, "overlap", *pair, runs=9),
                             measure(PROFMILL, "overlap", *pair, runs=15))


def main() -> None:
    front_end = bench_merge.front_end()
    with_values = bench_merge.runs_of_one_program("ir", programs.IR, 50_000, 200)
    harness.print_comparison_header()
    compare_overlap("indexed", indexed_pair("fe", front_end))
    compare_overlap("indexed with value profiles", indexed_pair("ir", with_values))
    compare_overlap("raw", front_end[:2])
    for workload in (features, call_graph):
        compare_order(workload)


if __name__ == "__main__":
    main()
