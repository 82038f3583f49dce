"""The build job reaches the compiler of each kind of project, and edits nothing."""
import shutil
from pathlib import Path

import pytest

from support.projects import pgo, write_c_project, write_files
from support.tools import BUILD, run, tool

ALL_USED = "The build used 100.0% of the profile's counts: 3 of 3 functions"
PARTIAL = "not the whole program: the profile has no counts for 1 file "
CMAKE = """
    cmake_minimum_required(VERSION 3.18)
    project(app C)
    add_library(walk SHARED walk.c)
    add_executable(app main.c)
    target_link_libraries(app walk)
"""


@pytest.fixture(autouse=True)
def project(in_empty_folder, monkeypatch):
    write_c_project()
    monkeypatch.setenv("CC", tool("clang-22"))
    monkeypatch.setenv("CCACHE_DIR", str(Path("cache").resolve()))
    for name in ("RUSTFLAGS", "CARGO_TARGET_DIR"):
        monkeypatch.delenv(name, raising=False)


def assert_optimized(build, train):
    result = pgo(build, train)
    assert ALL_USED in result.stdout and "warning" not in result.stderr


def test_cmake_that_is_configured_and_has_filled_ccache():
    write_files({"CMakeLists.txt": CMAKE})
    run(tool("cmake"), "-B", "b", "-G", "Ninja", "-DCMAKE_BUILD_TYPE=Release",
        f"-DCMAKE_C_COMPILER_LAUNCHER={tool('ccache')}")
    run("cmake", "--build", "b")
    plain = Path("b/libwalk.so").read_bytes()
    assert_optimized("cmake --build b --clean-first", "b/app")
    assert Path("b/libwalk.so").read_bytes() != plain
    run("cmake", "--build", "b", "--clean-first")
    assert Path("b/libwalk.so").read_bytes() == plain


def test_cmake_that_the_command_configures():
    write_files({"CMakeLists.txt": CMAKE})
    assert_optimized("cmake -B b -DCMAKE_BUILD_TYPE=Release && cmake --build b", "b/app")
    assert "profmill_" not in next(Path("b").rglob("CMakeCCompiler.cmake")).read_text()


def test_a_build_that_already_uses_wrap():
    assert_optimized(f"make CC='{BUILD}/bin/profmill wrap clang-22'", "./app")


def test_an_installation_with_a_space_in_its_path():
    for part in ("bin", "lib"):
        shutil.copytree(BUILD / part, f"a b/{part}", symlinks=True)
    assert ALL_USED in run("a b/bin/profmill", "pgo", "--build=make", "--train=./app").stdout


def test_a_project_that_makes_a_compiler():
    assert_optimized("make && cp app my-cc", "./my-cc")


def test_a_generator_in_the_build_adds_no_counts():
    assert_optimized("make && ./app 1 2 3", "./app")
    assert "1,001  walk" in run(BUILD / "bin/profmill", "top", "default.profdata").stdout
    assert not list(Path().glob("*.profraw"))


def test_a_build_that_is_up_to_date():
    run("make")
    errors = pgo("make", "./app", status=1).stderr
    assert "nothing was compiled with instrumentation" in errors and "make -B" in errors


def test_an_object_that_is_up_to_date():
    run("make", "main.o")
    result = pgo("make", "./app")
    assert "1 older file that it did not compile with instrumentation" in result.stderr
    assert "main.o" in result.stderr and PARTIAL in result.stdout


def test_a_library_that_is_up_to_date_and_linked_by_its_name():
    run("sh", "-c", "make walk.o && mkdir lib && ar rc lib/libwalk.a walk.o")
    result = pgo("clang-22 -O2 main.c -L. -L lib -lwalk -lm", "./a.out")
    assert "lib/libwalk.a" in result.stderr and PARTIAL in result.stdout


def test_gcc():
    errors = pgo(f"make CC={tool('gcc')}", "./app", status=1).stderr
    assert "the compiler is gcc" in errors and "CC=clang" in errors


def test_gcc_for_a_part():
    result = pgo("make main.o CC=gcc && make", "./app")
    assert "gcc built 1 file" in result.stderr and "main.o" in result.stderr
    assert PARTIAL in result.stdout


def write_crate(configuration, folder="."):
    write_files({
        "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n',
        ".cargo/config.toml": configuration,
        "src/main.rs": """
            #[cfg(mine)]
            fn main() { for i in 0..999 { if std::hint::black_box(i) < 0 { println!(); } } }"""},
        folder)


BY_TARGET = "target.'cfg(unix)'.rustflags = ['--cfg=mine']"


def test_cargo_with_a_configuration_that_only_another_folder_sees():
    write_crate(BY_TARGET, "inner")
    errors = pgo(f"cd inner && {tool('cargo')} build", "true", status=1).stderr
    assert "put that table's rustflags in the variable RUSTFLAGS" in errors


@pytest.mark.parametrize("configuration, variable", [
    ("build.rustflags = ['--cfg=mine']", ""), (BY_TARGET, ""), ("", "RUSTFLAGS=--cfg=mine")])
def test_cargo_keeps_the_projects_flags_and_its_ordinary_build(configuration, variable):
    write_crate(configuration)
    build = f"env {variable} {tool('cargo')} build --release --offline"
    run(*build.split())
    plain = Path("target/release/app").read_bytes()
    result = pgo(build, "target/release/app", "--runs=2",
                 "--measure=target/release/app && cksum <target/release/app >>sums")
    assert "The build used 100.0%" in result.stdout
    assert len(set(Path("sums").read_text().splitlines())) == 2
    run(*build.split())
    assert Path("target/release/app").read_bytes() == plain


@pytest.mark.parametrize("edition", [2021, 2024])
def test_the_documentation_tests_of_a_crate_count(edition):
    if edition == 2024 and "--edition <2015|2018|2021|2024" not in run(tool("rustc"), "-h").stdout:
        edition = 2018
    write_files({
        "Cargo.toml": f'[package]\nname = "app"\nversion = "0.1.0"\nedition = "{edition}"\n',
        "build.rs": "fn main() {}",
        "src/lib.rs": """
            /// ```
            /// app::tested();
            /// ```
            pub fn tested() {}
            pub fn untested() {}"""})
    result = run(BUILD / "bin/profmill", "cov", "run", "--lcov=info", "--", tool("cargo"), "test",
                 "--offline")
    lines = [line for line in Path("info").read_text().split() if line.startswith(("SF", "DA"))]
    assert lines == ["SF:src/lib.rs", "DA:4,1", "DA:5,0"] and "warning" not in result.stderr
    assert not Path("target/debug").exists()
