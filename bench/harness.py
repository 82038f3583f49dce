"""What the benchmarks share: a cache of generated inputs, timing, and Markdown tables."""
import functools
import os
import platform
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Mapping, Optional, Sequence, Union

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("PROFMILL_BUILD", ROOT / "build/release")).resolve()
PROFMILL = BUILD / "bin/profmill"
INPUTS = Path(os.environ.get("PROFMILL_BENCH_INPUTS", ROOT / "build/bench")).resolve()

Word = Union[str, Path]


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


def run(*command: Word, env: Optional[Mapping[str, str]] = None,
        cwd: Optional[Path] = None) -> bytes:
    """Runs a command that must succeed, and returns its output."""
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, cwd=cwd,
                          env={**os.environ, **(env or {})}).stdout


def cached(name: str, make: Callable[[Path], None]) -> Path:
    """A folder of inputs, which `make` fills the first time."""
    folder = INPUTS / name
    done = INPUTS / f"{name}.done"
    if not done.exists():
        print(f"preparing {name}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        make(folder)
        done.touch()
    return folder


def measure_in_turns(*commands: Sequence[Word], runs: int = 5,
                     env: Optional[Mapping[str, str]] = None,
                     cwd: Optional[Path] = None) -> list[Cost]:
    """The median times of `runs` runs, after one that warms the caches and gives peak memory.

    The commands take turns, so that a busy spell of the machine slows all alike.
    """
    def timed(words: Sequence[Word]) -> tuple[float, float]:
        environment = {**os.environ, **(env or {})}
        with tempfile.TemporaryFile("w+") as said:
            start = time.perf_counter()
            child = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=said, env=environment,
                                     cwd=cwd)
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - start
            child.returncode = os.waitstatus_to_exitcode(status)
            if child.returncode:
                said.seek(0)
                sys.exit(f"{said.read()}{words[0]} failed with status {child.returncode}")
        return seconds, usage.ru_utime + usage.ru_stime

    # A child of Python inherits its peak memory, so a small parent has to take the figure.
    def megabytes(words: Sequence[Word]) -> float:
        with tempfile.NamedTemporaryFile("r") as report:
            timed(["time", "-f", "%M", "-o", report.name, *words])
            return int(report.read()) / 1024

    peaks = [megabytes(command) for command in commands]
    turns = [[timed(command) for command in commands] for _ in range(runs)]
    return [Cost(statistics.median(wall for wall, _ in times),
                 statistics.median(cpu for _, cpu in times), peak)
            for times, peak in zip(zip(*turns), peaks)]


def measure(*command: Word, runs: int = 5, env: Optional[Mapping[str, str]] = None,
            cwd: Optional[Path] = None) -> Cost:
    return measure_in_turns(command, runs=runs, env=env, cwd=cwd)[0]


def require_same(what: str, ours: object, theirs: object) -> None:
    if ours != theirs:
        sys.exit(f"{what}: the two sides gave different results")


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def processor() -> str:
    """Ratios do not carry over between processors, so each script's output names its own."""
    listing = run("lscpu", env={"LC_ALL": "C"}).decode()
    model = re.search(r"^Model name:\s*(.+)$", listing, re.M)
    return f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores"


@functools.cache
def name_processor_once() -> None:
    print(f"\n`{Path(sys.argv[0]).name}` on {processor()}")


def print_header(*titles: str) -> None:
    name_processor_once()
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_comparison_header(peer: str = "LLVM 22") -> None:
    print_header("Work", peer, "profmill", "Faster by")


def print_comparison(work: str, theirs: Cost, ours: Cost) -> None:
    sides = [f"{duration(cost.seconds)}, {cost.megabytes:.0f} MB" for cost in (theirs, ours)]
    print_row(work, *sides, f"{theirs.seconds / ours.seconds:.1f}×")
