"""Programs built for coverage. Each function gives their folder, which has `merged.profdata`."""
import subprocess
from pathlib import Path

import programs
from harness import ROOT, cached, run

COVERAGE = ["-fprofile-instr-generate", "-fcoverage-mapping"]
GOOGLETEST = Path("/usr/src/googletest/googletest")
GOOGLETEST_SUITES = [
    "gtest_unittest", "gtest_pred_impl_unittest", "googletest-printers-test",
    "googletest-death-test-test", "googletest-port-test", "googletest-filepath-test",
    "googletest-message-test", "googletest-options-test"]
DUKTAPE = Path("/usr/share/duktape")
FUNCTIONS_PER_FILE = 100


def run_and_merge(folder: Path, *commands: list[str]) -> None:
    for command in commands:
        # Some of googletest's own tests fail outside its build system, which does not matter here.
        subprocess.run(["env", f"LLVM_PROFILE_FILE={folder}/raw/{command[0]}-%m.profraw",
                        folder / command[0], *command[1:]], cwd=folder, capture_output=True)
    run("llvm-profdata-22", "merge", "-sparse", *sorted(folder.glob("raw/*")),
        "-o", folder / "merged.profdata")


def googletest() -> Path:
    """Eight of its test binaries, named as in GOOGLETEST_SUITES."""
    def make(folder: Path) -> None:
        sources = [GOOGLETEST / "src/gtest-all.cc", GOOGLETEST / "src/gtest_main.cc",
                   *(GOOGLETEST / f"test/{suite}.cc" for suite in GOOGLETEST_SUITES)]
        programs.run_all(["clang++-22", *COVERAGE, "-std=c++17", "-w", f"-I{GOOGLETEST}",
                          f"-I{GOOGLETEST}/include", "-c", source, "-o",
                          folder / f"{source.stem}.o"] for source in sources)
        run("ar", "rc", folder / "libgtest.a", folder / "gtest-all.o", folder / "gtest_main.o")
        programs.run_all(["clang++-22", *COVERAGE, folder / f"{suite}.o", folder / "libgtest.a",
                          "-o", folder / suite] for suite in GOOGLETEST_SUITES)
        run_and_merge(folder, *([suite] for suite in GOOGLETEST_SUITES))
    return cached("googletest", make)


def duktape() -> Path:
    """The JavaScript engine, as `engine`: one source file, and macros by the hundred thousand."""
    def make(folder: Path) -> None:
        demo = ROOT / "examples/pgo-demo"
        (folder / "engine.c").write_bytes((demo / "engine.c").read_bytes())
        run("clang-22", *COVERAGE, f"-I{DUKTAPE}", folder / "engine.c", DUKTAPE / "duktape.c",
            "-lm", "-o", folder / "engine")
        run_and_merge(folder, ["engine", str(demo / "workload.js"), "1", "1"])
    return cached("duktape", make)


def unit_source(unit: int) -> str:
    """As a person would write it, with a statement on each line."""
    names = [f"subsystem_{unit}_process_item_{n}" for n in range(FUNCTIONS_PER_FILE)]
    bodies = []
    for n, name in enumerate(names):
        body = programs.SHAPES[(n + unit) % len(programs.SHAPES)].format(n=n)
        comment = "\n" * ((n * 7 + unit) % 3)
        bodies.append(f"unsigned {name}(unsigned x)\n{{\n{comment}{' ' * (unit % 40)}"
                      + body.replace("; ", ";\n    ") + "\n    return x;\n}\n")
    table = f"unsigned (*const unit_{unit}[])(unsigned) = {{{', '.join(names)}}};"
    return "\n".join([programs.DECLARATIONS, *bodies, table, ""])


def link_units(units: range, objects: Path, program: Path) -> None:
    main = program.with_suffix(".c")
    main.write_text(programs.main_source(units, FUNCTIONS_PER_FILE))
    run("clang-22", *COVERAGE, main, *(objects / f"{unit}.o" for unit in units), "-o", program)


def generated() -> Path:
    """`large` has 50,000 functions in 500 files, and `small` a tenth of them."""
    def make(folder: Path) -> None:
        for unit in range(500):
            (folder / f"{unit}.c").write_text(unit_source(unit))
        run("clang-22", *COVERAGE, "-c", *(folder / f"{unit}.c" for unit in range(500)), cwd=folder)
        link_units(range(500), folder, folder / "large")
        link_units(range(50), folder, folder / "small")
        run_and_merge(folder, ["large", "1"])
    return cached("coverage-generated", make)


def sharing() -> Path:
    """Forty binaries, `tool0` to `tool39`, that each link the same 10,000 functions."""
    objects = generated()

    def make(folder: Path) -> None:
        for n in range(40):
            link_units(range(100), objects, folder / f"tool{n}")
        run_and_merge(folder, *([f"tool{n}", str(n)] for n in range(40)))
    return cached("coverage-sharing", make)
