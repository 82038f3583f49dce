"""Cold hints beside glibc and jemalloc alone: last-level cache misses, and memory touched."""
import re
import sys
from pathlib import Path

from harness import PROFMILL, ROOT, cached, print_header, print_row, require_same, run

ALLOCATORS = {"glibc": "glibc", "jemalloc": "jemalloc alone", "hints": "jemalloc with hints"}
CACHES = ["--I1=32768,8,64", "--D1=32768,8,64", "--LL=4194304,16,64"]
ROUNDS = "100"


def build(name: str, training_rounds: int) -> Path:
    """All three programs use the count profile, so only their allocation differs."""
    def make(folder: Path) -> None:
        compiler = ["clang++-22", "-O2", "-gdwarf-4", "-flto=thin", "-fuse-ld=lld",
                    str(ROOT / f"bench/hint_programs/{name}.cpp")]
        report = run(PROFMILL, "pgo", "--heap", f"--build={' '.join(compiler)} -o hints",
                     f"--train=./hints {training_rounds}", cwd=folder)
        print(report.decode(), file=sys.stderr)
        counts = ["-fprofile-use=default.profdata", "-mllvm",
                  "-static-func-full-module-prefix=false"]
        run(*compiler, *counts, "-o", "glibc", cwd=folder)
        run(*compiler, *counts, "-o", "jemalloc", "-ljemalloc", cwd=folder)
    return cached(f"hints-{name}", make)


def misses(program: Path) -> int:
    log = program.with_suffix(".log")
    run("valgrind", "--tool=cachegrind", "--cache-sim=yes", *CACHES, f"--log-file={log}",
        "--cachegrind-out-file=/dev/null", program, ROUNDS)
    return int(re.findall(r"LL misses: +([\d,]+)", log.read_text())[0].replace(",", ""))


def compare(title: str, folder: Path) -> None:
    outputs = [run(folder / program, ROUNDS).split() for program in ALLOCATORS]
    for result, _ in outputs:
        require_same(title, result, outputs[0][0])
    print_row(title, *(f"{misses(folder / program) / 1e6:.2f} million, {int(kib) / 1024:.1f} MiB"
                       for program, (_, kib) in zip(ALLOCATORS, outputs)))


def main() -> None:
    folders = {"A list among cold records of the same size": build("nodes", 4000),
               "One field of each record in nlohmann-json": build("people", 600)}
    print_header("Last-level misses, memory touched", *ALLOCATORS.values())
    for title, folder in folders.items():
        compare(title, folder)


if __name__ == "__main__":
    main()
