"""The rest of LLVM's API: buffers, sections and side files."""
import re
from pathlib import Path

import pytest

from support.profiled import EMULATOR, FRONT_END, IR, build, calls, native_only, play, raws, read
from support.tools import BUILD, clang, run

PRELUDE = """#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>
uint64_t __llvm_profile_get_size_for_buffer(void);
int __llvm_profile_write_buffer(char *), __llvm_profile_write_file(void);
int __llvm_profile_check_compatibility(const char *, uint64_t);
int __llvm_profile_merge_from_buffer(const char *, uint64_t);
void __llvm_profile_initialize_file(void);
char *__llvm_profile_begin_data(void), *__llvm_profile_end_data(void);
char *__llvm_profile_begin_counters(void), *__llvm_profile_end_counters(void);
char *__llvm_profile_begin_names(void), *__llvm_profile_end_names(void);
char buffer[100000];
void work(void) {}
"""


def symbols(path, *options):
    return set(re.findall(r" [A-Za-z] (\w+)", run("nm", *options, path).stdout))


def archive(version):
    return BUILD / f"lib/profmill/libprofmill_profile_v{version}.a"


@native_only
@pytest.mark.parametrize("release, version",
                         [(14, 8), (16, 8), (18, 9), (19, 10), (22, 10), (23, 11)])
def test_every_call_of_llvms_runtime_exists(release, version):
    link = clang(release, "-###", IR, "-x", "c", "/dev/null").stderr
    stock = re.search(r'"([^"]*libclang_rt.profile[^"]*)"', link)[1]
    wanted = {name for name in symbols(stock, "-g", "--defined-only")
              if name.startswith("__llvm") and "_bias" not in name}
    assert wanted - symbols(archive(version), "-g", "--defined-only") == set()


def test_the_archive_takes_no_name_that_a_program_may_have():
    names = symbols(archive(10), "-g", "--defined-only")
    reserved = ("__llvm_", "__wrap_", "lprof", "pmrt_")
    assert {name for name in names if not name.startswith(reserved)} == {
        "_exit", "sigaction", "signal"}


@pytest.mark.parametrize("kind", [IR, FRONT_END])
def test_the_buffer_calls_link_without_files(kind):
    program = build("p", PRELUDE + """int __llvm_profile_runtime;
        int main(void) {
            uint64_t size = __llvm_profile_get_size_for_buffer();
            work();
            if (__llvm_profile_write_buffer(buffer) || buffer[size] ||
                __llvm_profile_check_compatibility(buffer, size) ||
                __llvm_profile_merge_from_buffer(buffer, size) ||
                __llvm_profile_write_buffer(buffer))
                return 1;
            return write(1, buffer, size) != size;
        }""", kind)
    run("sh", "-c", '"$@" > out', "sh", *EMULATOR, program)
    assert (calls("out"), raws()) == (2, [])
    if not EMULATOR:
        needed = {name for name in symbols(program, "-u") if not name.startswith("_")}
        assert not needed & {"open", "fopen", "getenv", "__cxa_atexit"}
        assert "pmrt_deliver" not in symbols(program)


def test_a_buffer_with_value_sites_is_readable():
    play(build("p", PRELUDE + """void (*target)(void) = work;
        int main(void) {
            uint64_t size = __llvm_profile_get_size_for_buffer();
            target();
            __llvm_profile_write_buffer(buffer);
            fwrite(buffer, 1, size, fopen("out", "w"));
        }""", IR))
    assert calls("out") == 1


ABSORBER = PRELUDE + """void (*target)(void) = work;
    void call(void) { target(); }
    int main(int argc, char **argv) {
        call();
        if (argc < 2) return 0;
        size_t size = fread(buffer, 1, sizeof buffer, fopen(argv[1], "r"));
        int unfit = __llvm_profile_check_compatibility(buffer, size);
        assert(__llvm_profile_merge_from_buffer(buffer, size) == unfit);
        return unfit;
    }"""


def test_merging_from_a_buffer_translates_call_targets():
    program = build("p", ABSORBER, IR)
    for _ in range(2):
        play(program, file="%m.profraw")
    play(program, raws(), "sum")
    assert (calls("sum"), read("sum")["call"].sites) == (3, [{"work": 3}])


def test_a_buffer_that_does_not_fit_changes_nothing():
    program = build("p", ABSORBER, IR)
    play(build("q", ABSORBER.replace("call", "cell"), IR), file="other")
    play(program, file="own")
    own = Path("own").read_bytes()
    for contents in (Path("other").read_bytes(), own[:-8], own[:200], own[:20], b"x" * 999, b""):
        Path("input").write_bytes(contents)
        play(program, "input", "sum", status=1)
        assert calls("sum") == 1


def test_a_program_that_starts_the_runtime_itself():
    program = build("p", PRELUDE + """int __llvm_profile_runtime;
        int main(void) {
            assert(__llvm_profile_write_file() == -1);
            __llvm_profile_initialize_file();
            work();
            assert(__llvm_profile_write_file() == 0);
            work();
        }""", FRONT_END)
    assert "no file name is set" in play(program, quiet=False).stderr
    assert calls() == 1


@pytest.mark.parametrize("release", [22, 23])
def test_a_devices_profile(release):
    play(build("p", PRELUDE + f"""
        #define BOUNDS(s) __llvm_profile_begin_##s(), __llvm_profile_end_##s()
        int __llvm_write_custom_profile();
        int main(void) {{
            work();
            return __llvm_write_custom_profile("gpu", BOUNDS(data), BOUNDS(counters),
                {"NULL, NULL," * (release == 23)} BOUNDS(names), NULL);
        }}""", FRONT_END, release=release), file="a/p.profraw")
    assert calls("a/gpu.p.profraw", release=release) == 1


@native_only
def test_the_order_file():
    source = "int __llvm_orderfile_dump(void); int main(void) { return __llvm_orderfile_dump(); }"
    for name in ("ours", "theirs"):
        play(build("p", source, "-O1", "-forder-file-instrumentation", "-mllvm",
                   "-enable-order-file-instrumentation", release=16, stock=name == "theirs"),
             file=name)
    # LLVM's runtime writes only the first half of the buffer.
    assert Path("ours.order").read_bytes()[:1 << 19] == Path("theirs.order").read_bytes()
