"""Generated programs: our counts against what really ran, and against LLVM's runtime.

PROFMILL_PROPERTY_SEEDS raises the number of programs.
"""
import os
import re
import shutil
from pathlib import Path

import pytest

from support.generated_programs import C, ENDINGS, EXEC, EXIT, RUST, SUPPORT, generate
from support.profiled import FRONT_END, IR, read
from support.tools import PROFMILL, clang, llvm_profdata, profmill, run, tool

SEEDS = range(int(os.environ.get("PROFMILL_PROPERTY_SEEDS", "4")))
WITHOUT_EXEC = [ending for ending in ENDINGS if ending != EXEC]
COVERAGE = [FRONT_END, "-fcoverage-mapping"]
NEGATIVE = 2**62


@pytest.fixture(scope="module")
def support(tmp_path_factory):
    path = tmp_path_factory.mktemp("support") / "libsupport.a"
    clang(22, "-w", "-fPIC", "-c", "-x", "c", "-", "-o", path.with_suffix(".o"), input=SUPPORT)
    run("ar", "rc", path, path.with_suffix(".o"))
    return path


def build(program, support, flags=COVERAGE):
    """Makes ./stock and ./ours."""
    if program.language is RUST:
        Path("p.rs").write_text(program.text())
        command = [tool("rustc"), "-Cinstrument-coverage", "p.rs", "-L", support.parent,
                   "-lstatic=support"]
    else:
        Path("p.c").write_text(program.text())
        clang(22, *flags, "-c", "p.c")
        command = [tool("clang-22"), *flags, "p.o", support]
    run(*command, "-o", "stock")
    profmill("wrap", *command, "-o", "ours")


def play(*command, seed, **env):
    """Returns the exit status, and the lines that ran."""
    Path("log").write_bytes(bytes(4096))
    status = run(*command, status=None, env={"SEED": seed, **env}, timeout=30).returncode
    return status, {line for line, byte in enumerate(Path("log").read_bytes()) if byte}


def play_to_files(program, seed, pattern="%m", **env):
    """Returns the same, and leaves PROGRAM.profdata."""
    shutil.rmtree("raw", ignore_errors=True)
    Path("raw").mkdir()
    Path("raw/empty.proftext").write_text("")
    outcome = play(f"./{program}", seed=seed, LLVM_PROFILE_FILE=f"raw/{pattern}.profraw", **env)
    llvm_profdata("merge", "raw", "-o", f"{program}.profdata")
    return outcome


def play_under_run(seed):
    return play(PROFMILL, "run", "-o", "ours.profdata", "./ours", seed=seed)


def line_counts(program):
    text = run(tool("llvm-cov-22"), "export", "-format=lcov", program,
               f"-instr-profile={program}.profdata").stdout
    return {int(line): int(count) for line, count in re.findall(r"^DA:(\d+),(\d+)", text, re.M)}


def shown(counts):
    assert max(counts.values()) < NEGATIVE
    return {line for line, count in counts.items() if count}


def languages(seeds):
    return pytest.mark.parametrize("language, seed", [
        *(pytest.param(C, seed, id=f"c-{seed}") for seed in seeds),
        *(pytest.param(RUST, seed, id=f"rust-{seed}") for seed in seeds[::4])])


@languages(SEEDS)
def test_every_ending_counts_as_a_write_at_that_moment(language, seed, support):
    build(generate(seed, language, WITHOUT_EXEC), support)
    for run_seed in range(2):
        outcome = play_to_files("stock", run_seed)
        assert play_to_files("ours", run_seed) == outcome
        assert line_counts("ours") == line_counts("stock")

        assert play_to_files("stock", run_seed, WRITE_FIRST=1) == outcome
        assert play_under_run(run_seed) == outcome
        assert line_counts("ours") == line_counts("stock")
        assert language is RUST or outcome[1] <= shown(line_counts("ours"))


@languages(SEEDS)
def test_children_that_exec_show_all_that_they_ran(language, seed, support):
    build(generate(100 + seed, language, [EXEC, EXEC, *ENDINGS]), support)
    for run_seed in range(2):
        outcome = play_to_files("stock", run_seed, WRITE_FIRST=1)
        assert play_under_run(run_seed) == outcome
        ours, most = line_counts("ours"), line_counts("stock")
        if language is C:
            assert outcome[1] <= shown(ours) <= shown(most)
        assert all(ours[line] <= most[line] for line in ours)
        assert {line for line in outcome[1] if most[line]} <= {line for line in ours if ours[line]}


@pytest.mark.parametrize("seed", SEEDS[::2])
@pytest.mark.parametrize("pattern", ["%cp", "%c%m", "%c%p"])
def test_continuous_mode_is_right_after_forks(seed, pattern, support):
    build(generate(200 + seed, C, ENDINGS[:EXEC]), support,
          [*COVERAGE, "-mllvm", "-runtime-counter-relocation"])
    outcome = play_to_files("stock", seed, WRITE_FIRST=1)
    assert play_to_files("ours", seed, pattern) == outcome
    assert line_counts("ours") == line_counts("stock")
    assert outcome[1] <= shown(line_counts("ours"))


def edge_weights(program):
    code = clang(22, "-O1", "-w", f"-fprofile-use={program}.profdata", "-S", "-emit-llvm", "p.c",
                 "-o", "-").stdout
    return re.findall(r'!"(?:branch_weights|function_entry_count)".*', code)


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_edge_weights_equal_llvms(seed, support):
    build(generate(300 + seed, C, [EXIT, EXIT, *WITHOUT_EXEC]), support, [IR, "-O1"])
    play_to_files("stock", seed, WRITE_FIRST=1)
    expected = edge_weights("stock")
    assert any("branch_weights" in weights for weights in expected)
    play_to_files("ours", seed, WRITE_FIRST=1)
    assert edge_weights("ours") == expected
    play_under_run(seed)
    assert edge_weights("ours") == expected
    assert read("ours.profdata") == read("stock.profdata")
