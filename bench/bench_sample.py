"""Sample profiles, beside llvm-profdata-22. Arguments choose rows by part of their title."""
import random
import sys
from pathlib import Path
from typing import Callable, Iterator

import harness
from harness import INPUTS, PROFMILL, Word, cached, measure, run

LLVM = "llvm-profdata-22"
FUNCTIONS = 20_000
HOSTS = 10
COMPACT = ["--use-md5", "--compress-all-sections"]


def mangled(number: int) -> str:
    return f"_ZN6server{number % 40 + 10}subsystem5Class{number // 8}6methodEPKcm{number}"


def body(shape: random.Random, host: random.Random, depth: int, inlining: bool) -> Iterator[str]:
    """All hosts run the same code, which `shape` draws. Each misses a tenth of its lines."""
    indent = " " * depth
    for line in range(1, shape.randrange(3, 24 // depth)):
        place = f"{line}.{shape.randrange(1, 5)}" if shape.random() < 0.3 else f"{line}"
        heat = int(shape.paretovariate(0.6)) % 10**7 + 2
        targets = shape.sample(range(FUNCTIONS), shape.choice([0] * 12 + [1, 1, 3]))
        if host.random() < 0.9:
            calls = "".join(f" {mangled(target)}:{host.randrange(heat)}" for target in targets)
            yield f"{indent}{place}: {host.randrange(heat)}{calls}\n"
    for line in range(shape.choice([0, 0, 1, 3]) if inlining and depth < 5 else 0):
        yield f"{indent}{30 + line}: {mangled(shape.randrange(2000))}:{host.randrange(10**4)}\n"
        yield from body(shape, host, depth + 1, inlining)


def function(number: int, host: random.Random) -> Iterator[str]:
    yield f"{mangled(number)}:{host.randrange(10**6)}:{host.randrange(1000)}\n"
    yield from body(random.Random(number), host, 1, inlining=True)


def context(number: int, host: random.Random) -> Iterator[str]:
    """Contexts form a tree in which each calls three others."""
    leaf = number % 5000
    frames = [mangled(leaf)]
    while number:
        number, line = divmod(number - 1, 3)
        frames.insert(0, f"{mangled(number % 5000)}:{line + 1}")
    yield f"[{' @ '.join(frames)}]:{host.randrange(10**6)}:{host.randrange(1000)}\n"
    yield from body(random.Random(leaf), host, 1, inlining=False)
    yield f" !CFGChecksum: {leaf + 1}\n"


def hosts(record: Callable[[int, random.Random], Iterator[str]], encoding: str) -> list[Path]:
    def make(folder: Path) -> None:
        for number in range(HOSTS):
            host, text = random.Random(number), folder / f"{number}.text"
            with text.open("w") as out:
                for index in host.sample(range(FUNCTIONS), FUNCTIONS * 9 // 10):
                    out.writelines(record(index, host))
            run(LLVM, "merge", "--sample", text, "-o", text.with_suffix(".ext"))
            run(LLVM, "merge", "--sample", *COMPACT, text, "-o", text.with_suffix(".md5"))

    return sorted(cached(f"samples-{record.__name__}", make).glob(f"*.{encoding}"))


MERGES: dict[str, Callable[[], list[Word]]] = {
    "Merge 10 extensible profiles, 20,000 functions": lambda: [*hosts(function, "ext")],
    "The same, on one thread": lambda: ["-j", "1", *hosts(function, "ext")],
    "The same, from text": lambda: [*hosts(function, "text")],
    "The same, compressed and with MD5 names": lambda: [*COMPACT, *hosts(function, "md5")],
    "Merge 10 context-sensitive profiles, 20,000 contexts": lambda: [*hosts(context, "ext")],
    "The same, and nest them":
        lambda: ["--convert-sample-profile-layout=nest", *hosts(context, "ext")],
    "Convert one profile from text": lambda: [hosts(function, "text")[0]],
}

REPORTS: dict[str, Callable[[], list[Word]]] = {
    "Show one profile": lambda: ["show", "--sample", hosts(function, "ext")[0]],
    "Overlap of two profiles": lambda: ["overlap", "--sample", *hosts(function, "ext")[:2]],
}


def compare(title: str, arguments: list[Word], result: Callable[[Path], bytes]) -> None:
    ours, theirs = INPUTS / "ours.sample", INPUTS / "theirs.sample"
    our_cost = measure(PROFMILL, *arguments, "-o", ours)
    their_cost = measure(LLVM, *arguments, "-o", theirs, runs=3)
    harness.require_same(title, result(ours), result(theirs))
    harness.print_comparison(title, their_cost, our_cost)


def as_text(profile: Path) -> bytes:
    return run(LLVM, "merge", "--sample", "--text", profile)


def main() -> None:
    harness.print_comparison_header()
    for title, arguments in {**MERGES, **REPORTS}.items():
        if not any(part in title for part in sys.argv[1:] or [""]):
            continue
        if title in MERGES:
            compare(title, ["merge", "--sample", *arguments()], as_text)
        else:
            compare(title, arguments(), Path.read_bytes)


if __name__ == "__main__":
    main()
