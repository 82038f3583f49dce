"""`profmill wrap`, profmill-wrap and `profmill flags` get the runtime into real builds."""
import shutil
import signal
from pathlib import Path

import pytest

from support.profiled import FRONT_END, IR, actor, build, calls, native_only, play, raws, read
from support.tools import BUILD, clang, profmill, run, tool

pytestmark = native_only
WRAP = BUILD / "bin/profmill-wrap"
SOURCE = """volatile int sink;
    __attribute__((noinline)) void work(void) { sink++; }
    int main(void) { work(); }
"""
RUST = """#[no_mangle] #[inline(never)] pub extern "C" fn work() { std::hint::black_box(1); }
    #[allow(unconditional_recursion)]
    fn deep(n: u64) -> u64 { std::hint::black_box(deep(n + 1)) + 1 }
    fn main() { work(); if std::env::args().count() > 1 { deep(0); } }
"""


@pytest.fixture(autouse=True)
def source(in_empty_folder):
    Path("m.c").write_text(SOURCE)


def has_our_runtime(program):
    names = run("nm", program).stdout
    return "pmrt_own_module" in names and "lprofWriteData" not in names


def assert_ours_and_counting(program="./a.out"):
    assert has_our_runtime(program)
    for _ in range(2):
        play(program, file="%m.profraw")
    assert calls(release=None) == 2


def recorder(name):
    """A compiler that notes how it is called."""
    Path(name).write_text('#!/bin/sh\nprintf "<%s>" "$@" >> log; echo >> log; cat; exit 3\n')
    Path(name).chmod(0o755)
    return f"./{name}"


@pytest.mark.parametrize("compiler, arguments", [
    ("clang", ["-c", IR, "a b.c", "", "@missing", "--help"]),
    ("clang", ["a.o", "-fprofile-use=x", "-o", "a"]),
    ("clang", ["@compile", IR]),
    ("rustc", ["-vV"]),
    ("rustc", ["a.rs", "-Cprofile-generate", "--crate-type", "lib"]),
    ("rustc", ["a.rs", "-C", "instrument-coverage=off"]),
    ("rustc", ["a.rs", "-Cinstrument-coverage", "--emit=dep-info,metadata"]),
    ("rustc", ["-", "-Cinstrument-coverage", "--print=file-names", "--crate-type", "bin"]),
])
def test_other_calls_pass_through_untouched(compiler, arguments):
    Path("compile").write_text("-c a.c")
    result = profmill("wrap", recorder(compiler), *arguments, input="typed", status=3)
    assert (result.stdout, result.stderr) == ("typed", "")
    assert Path("log").read_text() == "".join(f"<{word}>" for word in arguments) + "\n"


ATOMIC = "-fprofile-update=atomic"
STACKS = ["-fno-omit-frame-pointer", "-fno-optimize-sibling-calls"]


@pytest.mark.parametrize("compiler, arguments, added", [
    ("clang", ["-fcoverage-mapping"], [ATOMIC]),
    ("clang", ["-fcoverage-mapping", "-fprofile-update=single"], []),
    ("clang", ["-fcoverage-mapping", "-fno-coverage-mapping"], []),
    ("clang", ["-fmemory-profile=folder"], STACKS),
    ("clang", ["-fomit-frame-pointer", "-fmemory-profile"], STACKS[1:]),
    ("clang", ["-foptimize-sibling-calls", "-fmemory-profile"], STACKS[:1]),
    ("rustc", ["-Cinstrument-coverage", "--crate-type=lib"],
     ["-Cllvm-args=-instrprof-atomic-counter-update-all"]),
])
def test_compile_flags_yield_to_the_users(compiler, arguments, added):
    profmill("wrap", recorder(compiler), "-c", *arguments, input="", status=3)
    assert Path("log").read_text() == "".join(f"<{w}>" for w in ["-c", *arguments, *added]) + "\n"


def test_threads_lose_no_coverage_counts():
    Path("m.c").write_text("""#include <pthread.h>
        void work(void) {}
        void *loop(void *unused) { for (int i = 0; i < 2000000; i++) work(); return 0; }
        int main(void) {
            pthread_t other;
            pthread_create(&other, 0, loop, 0), loop(0), pthread_join(other, 0);
        }""")
    profmill("wrap", tool("clang-22"), FRONT_END, "-fcoverage-mapping", "-pthread", "m.c")
    play("./a.out")
    assert calls() == 4000000


@pytest.mark.parametrize("script", [
    f'"$@" @<(echo {IR} m.c)',
    f'echo {IR} m.c | "$@" @/dev/stdin',
    f'echo "\'m.c\' @/dev/fd/7" >outer; "$@" @outer 7< <(echo {IR})',
])
def test_arguments_from_a_pipe(script):
    run("bash", "-c", script, "bash", WRAP, tool("clang-22"))
    assert_ours_and_counting()


def test_rustc_reads_one_argument_from_each_line():
    Path("it's m.rs").write_text(RUST)
    Path("arguments").write_text("it's m.rs\n--crate-name=m\n-C\ninstrument-coverage\n")
    run(WRAP, tool("rustc"), "@arguments")
    assert_ours_and_counting("./m")


def test_a_gcov_object_in_another_kind_of_link():
    Path("old.c").write_text("void old(void) {}")
    clang(22, "--coverage", "-c", "old.c")
    profmill("wrap", tool("clang-22"), IR, "m.c", "old.o")
    assert_ours_and_counting()
    assert Path("old.gcda").exists()


def test_the_libraries_that_come_with_llvms_heap_runtime():
    Path("m.c").write_text("#include <math.h>\nint main(int n, char **v) { return cbrt(n) != 1; }")
    profmill("wrap", tool("clang-22"), "-fmemory-profile", "m.c")
    play("./a.out")


def test_a_library_on_llvms_shared_heap_runtime():
    profmill("wrap", tool("clang-22"), "-fmemory-profile", "-fPIC", "-shared", "-shared-libsan",
             "m.c")
    assert "libclang_rt.memprof" in run("readelf", "-d", "a.out").stdout


@pytest.mark.parametrize("arguments", [
    [FRONT_END, "-fcoverage-mapping", "-Werror", "-x", "c", "m.c"],
    ["@arguments"],
    [IR, "-Xlinker", "-E", "--", "m.c"],
    ["-fcs-profile-generate", "-O1", "m.c"],
])
def test_instrumented_links(arguments):
    Path("arguments").write_text(f"'{IR}'\r\nm.c\r\n")
    profmill("wrap", tool("clang-22"), *arguments)
    assert_ours_and_counting()


@pytest.mark.parametrize("sanitizer", ["address,undefined", "thread", "memory"])
def test_sanitizers_find_nothing_to_report(sanitizer):
    program = actor(IR, f"-fsanitize={sanitizer}")
    script = "call 1 copy 9 write child 2 wait tell name %m.profraw write object mine wb 0 write"
    errors = [play(program, script, "plain", env={"ASAN_OPTIONS": "detect_leaks=0"}).stderr,
              play(program, "call 4 is-default 15 raise 15", "%m.profraw", status=-signal.SIGTERM,
                   env={"PROFMILL_OPTIONS": "write_on_signal=1"}).stderr]
    assert errors == ["", ""]
    assert (calls("plain"), calls(), calls("mine")) == (4, 5, 1)


def test_a_leak_report_does_not_cost_the_profile():
    program = build("p", """#include <stdlib.h>
        void *volatile lost;
        void work(void) { lost = malloc(9); }
        int main(void) { for (int i = 0; i < 9; i++) work(); }""", IR, "-fsanitize=address")
    assert "LeakSanitizer" in play(program, status=99).stderr
    assert calls() == 9


@pytest.mark.parametrize("release", [14, 22])
@pytest.mark.parametrize("flags", [[], [FRONT_END]])
def test_gcov(release, flags):
    profmill("wrap", tool(f"clang-{release}"), "--coverage", *flags, "m.c")
    play("./a.out")
    assert len(list(Path().glob("*.gcda"))) == 1
    assert not flags or (has_our_runtime("a.out") and calls(release=release) == 1)


def test_the_compiler_decides_whether_a_runtime_is_linked():
    profmill("wrap", tool("clang-22"), IR, "-noprofilelib", "m.c")
    assert not has_our_runtime("a.out")


def test_gcc_keeps_its_own_runtime():
    assert profmill("wrap", tool("gcc"), IR, "m.c").stderr == ""
    assert not has_our_runtime("a.out")


def test_another_target_keeps_llvms_runtime_with_a_warning():
    result = profmill("wrap", tool("clang-22"), "--target=riscv64-linux-gnu", IR, "m.c", "-###")
    assert "not for the target riscv64" in result.stderr and "libprofmill" not in result.stderr


def test_both_runtimes_in_one_program():
    profmill("wrap", tool("clang-22"), "-fmemory-profile", IR, "m.c")
    assert_ours_and_counting()
    assert "__sanitizer::" not in run("nm", "-C", "a.out").stdout
    assert len(list(Path().glob("memprof.profraw.*"))) == 2


@pytest.mark.parametrize("command, message", [
    (["wrap"], "no compiler"), (["wrap", "no-such-cc", "-c"], "cannot run no-such-cc"),
    (["wrap", "-x"], "-x"), (["flags", "true"], "neither clang nor rustc")])
def test_refusals(command, message):
    assert message in profmill(*command, status=1).stderr


def test_a_moved_installation():
    for part in ("bin", "lib"):
        shutil.copytree(BUILD / part, f"a b,c/{part}", symlinks=True)
    run("a b,c/bin/profmill-wrap", tool("clang-22"), IR, "m.c")
    assert_ours_and_counting()
    shutil.rmtree("a b,c/lib")
    assert "lib/profmill" in run("a b,c/bin/profmill-wrap", tool("clang-22"), IR, "m.c",
                                 status=1).stderr


@pytest.mark.parametrize("release", [16, 22])
def test_flags_before_or_after_the_objects(release):
    flags = profmill("flags", tool(f"clang-{release}")).stdout.split()
    Path("m.c").write_text(SOURCE + "int __llvm_profile_dump(); void *p = __llvm_profile_dump;")
    for arguments in ([*flags, "m.c"], ["m.c", *flags]):
        clang(release, IR, *arguments)
        assert has_our_runtime("a.out")
        play("./a.out")
        assert calls(release=release) == 1


def test_as_cc_for_make():
    run(tool("make"), "m", f"CC={BUILD}/bin/profmill wrap {tool('clang-22')}", f"CFLAGS={IR}")
    assert_ours_and_counting("./m")


def test_as_cmake_linker_launcher():
    Path("CMakeLists.txt").write_text("""cmake_minimum_required(VERSION 3.21)
        project(m C)
        add_executable(m m.c)""")
    run(tool("cmake"), "-B", "b", f"-DCMAKE_C_COMPILER={tool('clang-22')}", f"-DCMAKE_C_FLAGS={IR}",
        f"-DCMAKE_C_LINKER_LAUNCHER={WRAP}", "-DCMAKE_C_COMPILER_WORKS=1")
    run("cmake", "--build", "b")
    assert_ours_and_counting("b/m")


@pytest.mark.parametrize("flags", ["-Cinstrument-coverage", "-C profile-generate=unused"])
def test_as_rustc_wrapper(flags):
    Path("src").mkdir()
    Path("src/main.rs").write_text(RUST)
    Path("Cargo.toml").write_text('[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n')
    run(tool("cargo"), "build", "--offline",
        env={"RUSTC_WRAPPER": WRAP, "RUSTFLAGS": flags, "CARGO_TARGET_DIR": "target"})
    assert_ours_and_counting("target/debug/m")

    # Rust reports a stack overflow only if it finds no handler installed.
    result = play("target/debug/m", "overflow", "%m.profraw", status=-signal.SIGABRT,
                  env={"PROFMILL_OPTIONS": "write_on_signal=1"})
    assert "overflowed its stack" in result.stderr
    assert calls(release=None) == 3


def test_a_rust_library_by_flags():
    Path("l.rs").write_text(RUST)
    run(tool("rustc"), "l.rs", "--crate-type=cdylib", "-Cinstrument-coverage", "-Awarnings",
        *profmill("flags", "rustc").stdout.split())
    play(build("p", "void work(void); int main(void) { work(); }", Path("libl.so").resolve()))
    assert has_our_runtime("libl.so") and read(*raws(), release=None)["work"].counters == [1]


def test_a_rust_static_library_behind_the_flags():
    Path("l.rs").write_text(RUST)
    Path("m.c").write_text("void work(void); int main(void) { work(); }")
    run(WRAP, tool("rustc"), "l.rs", "--crate-type=staticlib", "-Cinstrument-coverage")
    clang(22, "m.c", *profmill("flags", tool("clang-22")).stdout.split(), "libl.a")
    assert_ours_and_counting()
