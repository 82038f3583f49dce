"""The generated program that the benchmarks instrument: many small functions in many units.

`PROGRAM SEED` calls about a tenth of the functions, a different tenth for each seed.
"""
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Iterable, Sequence

from harness import Word, cached, run

FUNCTIONS_PER_UNIT = 500
FRONT_END = ["-fprofile-instr-generate"]
IR = ["-fprofile-generate"]

SHAPES = [
    "if (x & 1) x += {n}; else x ^= {n}; for (unsigned i = 0; i < (x & 7); i++) sink += i;",
    "switch (x % 4) {{ case 0: sink++; break; case 1: sink += 2; break; default: sink ^= x; }}",
    "if (x > {n} && (x & 2)) sink -= x; while (x & 3) {{ x >>= 1; sink++; }}",
    "x = steps[x % 3](x); if (x & 4) sink += {n};",
    "memcpy(scratch, scratch + 64, x % 48); if (x & 8) sink++; if (x & 16) sink--;",
]

DECLARATIONS = """#include <stdlib.h>
#include <string.h>
extern volatile unsigned sink;
extern char scratch[128];
extern unsigned (*steps[3])(unsigned);
"""


def unit_source(unit: int) -> str:
    names = [f"subsystem_{unit}_process_item_{n}" for n in range(FUNCTIONS_PER_UNIT)]
    bodies = [f"unsigned {name}(unsigned x) {{ {SHAPES[n % len(SHAPES)].format(n=n)} return x; }}"
              for n, name in enumerate(names)]
    table = f"unsigned (*const unit_{unit}[])(unsigned) = {{{', '.join(names)}}};"
    return "\n".join([DECLARATIONS, *bodies, table, ""])


def main_source(units: Sequence[int], unit_size: int = FUNCTIONS_PER_UNIT) -> str:
    tables = "".join(f"extern unsigned (*const unit_{unit}[])(unsigned);\n" for unit in units)
    return DECLARATIONS + tables + f"""
volatile unsigned sink;
char scratch[128];
static unsigned twice(unsigned x) {{ return x * 2; }}
static unsigned half(unsigned x) {{ return x / 2; }}
static unsigned next(unsigned x) {{ return x + 1; }}
unsigned (*steps[3])(unsigned) = {{twice, half, next}};
static unsigned (*const *const units[])(unsigned) = {{{", ".join(f"unit_{u}" for u in units)}}};
static unsigned draw(unsigned *state) {{ return (*state = *state * 1664525 + 1013904223) >> 8; }}
int main(int argc, char **argv)
{{
    unsigned state = argc > 1 ? atoi(argv[1]) : 0;
    for (int i = 0; i < {len(units) * unit_size // 10}; i++) {{
        unsigned unit = draw(&state) % {len(units)};
        unsigned item = draw(&state) % {unit_size};
        for (int repeat = 0; repeat < 3; repeat++)
            units[unit][item](draw(&state));
    }}
    return 0;
}}
"""


def run_all(commands: Iterable[Sequence[Word]]) -> None:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda command: run(*command), commands))


def unit_objects(name: str, flags: Sequence[str], functions: int = 50_000) -> list[Path]:
    """The compiled units, without main. `name` keys the cache."""
    units = range(functions // FUNCTIONS_PER_UNIT)

    def make(folder: Path) -> None:
        for unit in units:
            (folder / f"{unit}.c").write_text(unit_source(unit))
        run_all(["clang-22", *flags, "-c", folder / f"{unit}.c", "-o", folder / f"{unit}.o"]
                for unit in units)

    folder = cached(f"units-{name}-{functions}", make)
    return [folder / f"{unit}.o" for unit in units]


def main_object(objects: Sequence[Path], flags: Sequence[str], output: Path) -> Path:
    """Compiles a main that calls into the units `objects`."""
    source = output.with_suffix(".c")
    source.write_text(main_source([int(path.stem) for path in objects]))
    run("clang-22", *flags, "-c", source, "-o", output)
    return output


def link_program(objects: Sequence[Path], flags: Sequence[str], program: Path) -> Path:
    main = main_object(objects, flags, program.with_suffix(".o"))
    run("clang-22", *flags, main, *objects, "-o", program)
    return program


def train(program: Path, runs: int, folder: Path) -> None:
    """Leaves one raw profile for each run in `folder`."""
    run_all(["env", f"LLVM_PROFILE_FILE={folder}/{program.name}-{seed}.profraw", program, str(seed)]
            for seed in range(runs))
