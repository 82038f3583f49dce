"""The stacks that the heap runtime records, and the segments that explain them."""
from pathlib import Path

import pytest

from support.heap_profiles import Binary
from support.heap_runtime import (LINKED, PRELOAD, PRELOADED, both_builds, build, build_main,
                                  raw_files, read_dump)
from support.tools import run

DEEP = """
NOINLINE void *dive(int left, int size) { return keep(left ? dive(left - 1, size) : malloc(size)); }
int main(void) { dive(100, 1); dive(200, 2); dive(201, 3); }
"""


@both_builds
def test_deep_stacks_are_kept_and_cut_ones_are_counted(kind):
    program = build(DEEP, kind=kind)
    stderr = program.run().stderr
    dump = read_dump(*raw_files())
    assert dump.functions(dump.site(1)) == ["dive"] * 101 + ["main"]
    assert [(each["count"], each["cut"]) for each in dump.contexts] == [(1, 0), (2, 1)]
    assert len(dump.site(3)["stack"]) == dump.stack_limit == 128
    assert ("1 of 2 allocation stacks were cut" in stderr) == (kind == LINKED)

    assert program.run(options="malloc_context_size=300").stderr == ""
    depths = [len(each["stack"]) for each in read_dump(*raw_files()).contexts]
    assert depths == [depths[0], depths[0] + 100, depths[0] + 101]
    exact = program.profile(options=f"malloc_context_size={depths[0]}")
    assert exact.site(1)["cut"] == 0


AWKWARD = """
#include <alloca.h>
#include <ucontext.h>
NOINLINE void leaf(int size) { keep(malloc(size)); }
NOINLINE void variable_frame(int size) { keep(alloca(size * 99)); leaf(size); }
NOINLINE void realigned(int size) { _Alignas(256) char c[300]; keep(c); variable_frame(size); }
NOINLINE void huge_frame(int size) { char bytes[1 << 20]; keep(bytes); realigned(size); }
int compare(const void *a, const void *b) { leaf(2); return 0; }
void handler(int number) { leaf(3); }
void *worker(void *unused) { leaf(4); return NULL; }
void coroutine(void) { leaf(5); }
int main(void) {
    REPEAT(i, 2) huge_frame(1);
    qsort((int[]){1, 2}, 2, sizeof(int), compare);
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
    in_threads(1, worker);
    static ucontext_t here, there;
    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
    there.uc_link = &here;
    makecontext(&there, coroutine, 0);
    swapcontext(&here, &there);
}
"""


@pytest.mark.parametrize("kind, flags, options", [
    (PRELOADED, [], ""),
    (LINKED, ["-fomit-frame-pointer", "-Wl,--no-as-needed", "-lgcc_s"], "fast_unwind_on_malloc=0")])
def test_code_without_frame_pointers_is_unwound(kind, flags, options):
    dump = build(AWKWARD, "-fno-unroll-loops", *flags, kind=kind).profile(options=options)
    assert [dump.functions(dump.site(size)) for size in range(1, 6)] == [
        ["leaf", "variable_frame", "realigned", "huge_frame", "main"], ["leaf", "compare", "main"],
        ["leaf", "handler", "main"], ["leaf", "worker"], ["leaf", "coroutine"]]


def test_stacks_pass_through_libraries_without_frame_pointers_by_default():
    dump = build(AWKWARD, "-fno-unroll-loops").profile()
    assert [dump.functions(dump.site(size)) for size in (1, 2, 4, 5)] == [
        ["leaf", "variable_frame", "realigned", "huge_frame", "main"], ["leaf", "compare", "main"],
        ["leaf", "worker"], ["leaf", "coroutine"]]


def test_code_without_unwind_tables_is_walked_by_its_frame_pointers():
    dump = build(AWKWARD, "-fno-unroll-loops", "-fno-asynchronous-unwind-tables",
                 "-fno-unwind-tables").profile()
    assert [dump.functions(dump.site(size)) for size in (1, 4, 5)] == [
        ["leaf", "variable_frame", "realigned", "huge_frame", "main"], ["leaf", "worker"], ["leaf"]]


def test_a_thread_may_begin_by_asking_for_its_own_stack():
    dump = build("""
        void *worker(void *unused) {
            pthread_attr_t attributes;
            assert(pthread_getattr_np(pthread_self(), &attributes) == 0);
            return keep(malloc(1));
        }
        int main(void) { in_threads(1, worker); }""").profile(timeout=10)
    assert dump.functions(dump.site(1)) == ["worker"]


def test_cached_unwinding_agrees_with_libgcc_on_an_installed_program():
    def stacks(options):
        run("sort", "-R", "--random-source=/dev/zero", "--parallel=1", __file__,
            env={"LD_PRELOAD": PRELOAD, "MEMPROF_OPTIONS": options, "LC_ALL": "C.UTF-8"})
        (path,) = raw_files()
        dump = read_dump(path)
        path.unlink()
        return [[address - dump.segment_of(address).load_bias for address in each["stack"]]
                for each in dump.contexts]

    cached = stacks("fast_unwind_on_malloc=1")
    assert len(cached) > 10 and cached == stacks("fast_unwind_on_malloc=0")


@both_builds
def test_libraries_that_take_turns_at_one_address_stay_apart(kind):
    for name, size in [("red", 1), ("blue", 2)]:
        build(f"""NOINLINE void *{name}(void) {{ return keep(malloc({size})); }}
                  void entry(void) {{ free({name}()); }}""", "-shared", "-fPIC", kind=kind,
              name=f"{name}.c")
    dump = build_main("""
        REPEAT(i, 600) {
            void *library = dlopen(i % 2 ? "./blue.so" : "./red.so", RTLD_NOW);
            ((void (*)(void))dlsym(library, "entry"))();
            dlclose(library);
        }""", "-fno-unroll-loops", kind=kind).profile()
    for name, size in [("red", 1), ("blue", 2)]:
        (site,) = [each for each in dump.sites(size) if each["count"] == 300]
        segment = dump.segment_of(site["stack"][0])
        assert dump.functions(site) == [name, "entry", "main"]
        assert Path(segment.path).samefile(f"{name}.so")
        assert segment.build_id == Binary(f"{name}.so").build_id.hex()


@both_builds
def test_segments_name_the_program_and_idle_libraries(kind):
    build("int nothing;", "-shared", "-fPIC", kind=kind, name="idle.c")
    program = build_main('assert(dlopen("./idle.so", RTLD_NOW));', "-no-pie", kind=kind)
    dump = program.profile()
    assert (dump.segments[0].path, dump.segments[0].load_bias) == (str(program.path), 0)
    assert dump.segments[0].build_id == Binary(program.path).build_id.hex()
    assert Binary("idle.so").build_id.hex() in [each.build_id for each in dump.segments]


@both_builds
def test_calls_that_pass_through_the_runtime_leave_no_frame(kind):
    build("__attribute__((destructor)) void finish(void) { keep(malloc(1)); }", "-shared", "-fPIC",
          kind=kind, name="library.c")
    flags = ["-Wl,--no-as-needed", "-lgcc_s"]
    dump = build_main('puts(""); dlclose(dlopen("./library.so", RTLD_NOW));', *flags,
                      kind=kind).profile(options="fast_unwind_on_malloc=0")
    frames = {address for each in dump.contexts for address in each["stack"]}
    ours = [address for address in frames if dump.segment_of(address) == dump.segments[0]]
    assert set(dump.functions({"stack": ours})) == {"main"}
    assert not any(dump.segment_of(address).path == str(PRELOAD) for address in frames)


def test_lld_with_link_time_optimization():
    dump = build_main('keep(strdup("abc"));', "-flto=thin", "-fuse-ld=lld", "-Wl,--gc-sections",
                      "-no-pie").profile()
    assert dump.functions(dump.site(4)) == ["main"]


def test_the_runtimes_need_only_libc():
    def needed(path):
        lines = run("readelf", "-d", path).stdout.splitlines()
        return {line.split("[")[1] for line in lines if "NEEDED" in line and "ld-linux" not in line}

    assert needed(PRELOAD) == {"libc.so.6]"}
    # The driver implies the other two for -fmemory-profile, and programs count on it.
    assert needed(build_main("").path) <= {"libc.so.6]", "libm.so.6]", "libresolv.so.2]"}
