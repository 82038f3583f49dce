"""What the atomic counters that `wrap` gives a coverage build cost."""
from pathlib import Path

from harness import (PROFMILL, ROOT, cached, duration, measure_in_turns, print_header, print_row,
                     require_same, run)

DEMO = ROOT / "examples/pgo-demo"
DUKTAPE = ["-w", "-I/usr/share/duktape", "/usr/share/duktape/duktape.c", f"{DEMO}/engine.c", "-lm"]
THREADS = """#include <pthread.h>
__attribute__((noinline)) void step(volatile int *x) { ++*x; }
void *loop(void *unused) { int x = 0; while (x < 20000000) step(&x); return unused; }
int main(void) { pthread_t other; pthread_create(&other, 0, loop, 0); loop(0);
                 return pthread_join(other, 0); }
"""
MODES: dict[str, list[str]] = {"racing": ["-fprofile-update=single"], "atomic": []}
ENVIRONMENT = {"LLVM_PROFILE_FILE": "/dev/null"}


def compare(title: str, name: str, flags: list[str], arguments: list[str]) -> None:
    def make(folder: Path) -> None:
        (folder / "threads.c").write_text(THREADS)
        for mode, more in MODES.items():
            run(PROFMILL, "wrap", "clang-22", "-fprofile-instr-generate", "-fcoverage-mapping",
                *flags, *more, "-o", mode, cwd=folder)
    folder = cached(f"wrap-{name}", make)
    commands = [[str(folder / mode), *arguments] for mode in MODES]
    outputs = [run(*command, env=ENVIRONMENT) for command in commands]
    require_same(title, outputs[0], outputs[1])
    racing, atomic = measure_in_turns(*commands, runs=7, env=ENVIRONMENT)
    print_row(title, duration(racing.seconds), duration(atomic.seconds),
              f"{atomic.seconds / racing.seconds:.1f}×")


def main() -> None:
    script = [f"{DEMO}/workload.js", "1", "1"]
    print_header("Coverage build", "Racing counters", "Atomic counters", "Slower by")
    compare("duktape, -O0", "O0", ["-O0", *DUKTAPE], script)
    compare("duktape, -O2", "O2", ["-O2", *DUKTAPE], script)
    compare("Two threads in one tiny function", "threads", ["-O2", "-pthread", "threads.c"], [])


if __name__ == "__main__":
    main()
