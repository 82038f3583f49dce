"""The preloaded runtime leaves a program its allocator, and changes nothing that it can see."""
import pytest

from support.heap_runtime import (OWN_ALLOCATOR, PRELOAD, PRELOADED, SANITIZER, both_builds, build,
                                  build_main, pick, raw_files, read_dump, supervised)
from support.tools import run


def same_without_us(program):
    output = program.run().stdout
    assert output == run(program.path).stdout
    return read_dump(*raw_files())


def lives(dump, *sizes):
    return [pick(dump.site(size), "count", "live_blocks") for size in sizes]


@pytest.mark.parametrize("binding", ["-Wl,-z,now", "-Wl,-z,lazy", "-fno-plt"])
def test_jemalloc_s_own_calls_mix_with_malloc_and_new(binding):
    dump = same_without_us(build("""
        #include <jemalloc/jemalloc.h>
        #include <new>
        int main() {
            void *block = malloc(5001);
            printf("%zu %zu", sallocx(block, 0), malloc_usable_size(block));
            dallocx(block, 0);
            free(mallocx(5002, 0));
            sdallocx(rallocx(malloc(5003), 5004, 0), 5004, 0);
            assert(xallocx(mallocx(5005, 0), 1 << 20, 0, 0) < 1 << 20);
            free(((void *(*)(size_t, int))dlsym(RTLD_DEFAULT, "mallocx"))(5006, 0));
            operator delete(keep(operator new(5007)), 5007);
            try { keep(operator new(1L << 50)); } catch (const std::bad_alloc &) { puts("full"); }
            REPEAT(i, 100) keep(malloc(8));
        }""", "-ljemalloc", "-fno-unroll-loops", binding, kind=PRELOADED, name="program.cpp"))
    assert lives(dump, *range(5001, 5008)) == [(1, 0)] * 4 + [(1, 1), (1, 0), (1, 0)]
    assert all(dump.functions(dump.site(size)) == ["main"] for size in range(5001, 5008))
    assert lives(dump, 8) == [(100, 100)] and dump.mappings == []


def test_mimalloc_s_own_calls():
    dump = same_without_us(build("""
        #include <mimalloc.h>
        int main() {
            void *block = malloc(5001);
            printf("%zu %d", mi_usable_size(block), mi_is_in_heap_region(block));
            mi_free(block);
            free(mi_recalloc(mi_malloc_aligned(5002, 256), 1, 5003));
            mi_heap_t *heap = mi_heap_new();
            keep(mi_heap_calloc(heap, 2, 2502));
            mi_heap_destroy(heap);
            operator delete(keep(mi_new(5005)));
            keep(operator new(5006));
        }""", "-lmimalloc", kind=PRELOADED, name="program.cpp"))
    assert lives(dump, *range(5001, 5007)) == [(1, 0)] * 5 + [(1, 1)] and dump.mappings == []


def test_tcmalloc_s_own_calls():
    dump = same_without_us(build("""
        extern "C" { void *tc_malloc(size_t), tc_free(void *), *tc_new(size_t); }
        int main() {
            void *block = malloc(5001);
            printf("%zu", malloc_usable_size(block));
            tc_free(block);
            free(tc_malloc(5002));
            operator delete(keep(tc_new(5003)));
            keep(operator new[](5004));
        }""", "-l:libtcmalloc_minimal.so.4", kind=PRELOADED, name="program.cpp"))
    assert lives(dump, *range(5001, 5005)) == [(1, 0)] * 3 + [(1, 1)]


def test_a_program_finds_no_allocator_that_it_lacks():
    same_without_us(build("""
        __attribute__((weak)) void mallocx(), sdallocx(), mi_malloc(), tc_malloc(), free_sized();
        int main(void) {
            printf("%d", !!mallocx + !!sdallocx + !!mi_malloc + !!tc_malloc + !!free_sized);
            printf("%d %zu", !!dlerror(), malloc_usable_size(malloc(1)));
            REPEAT(i, 1000) keep(malloc(100));
            printf(" %zu", mallinfo2().uordblks);
        }""", kind=PRELOADED))


@both_builds
def test_a_plug_in_with_deep_binding_trades_blocks_with_the_program(kind):
    build("void *trade(void *block) { free(block); return keep(malloc(5002)); }", "-shared",
          "-fPIC", kind=PRELOADED, name="library.c")
    dump = build_main("""
        void *(*trade)(void *) = dlsym(dlopen("./library.so", RTLD_NOW | RTLD_DEEPBIND), "trade");
        free(trade(malloc(5001)));""", kind=kind).profile()
    assert lives(dump, 5001, 5002) == [(1, 0)] * 2
    assert dump.functions(dump.site(5002)) == ["trade", "main"]


def test_a_large_calloc_stays_untouched():
    dump = build_main("""
        static char *volatile blocks[20];
        REPEAT(i, 20) *(blocks[i] = calloc(1, 50000000)) = 1;
        keep(malloc(1));""", "-fno-unroll-loops", kind=PRELOADED).profile()
    assert dump.counts()[50000000] == 20 and dump.max_rss < 50000000


@pytest.mark.parametrize("flags", [["-fsanitize=address"], ["-fsanitize=thread"],
                                   ["-fsanitize=memory"], ["-fsanitize=leak"]])
def test_a_program_with_a_sanitizer_runs_and_is_told_apart(flags):
    program = build("""
        void *work(void *unused) { free(keep(malloc(9))); return NULL; }
        int main(void) { in_threads(2, work); system("true"); puts("done"); return 3; }
        """, *flags, kind=PRELOADED)
    result, dumps = supervised(program.path, status=3)
    assert result.stdout == "done\n" and "sanitizer" in result.stderr
    assert [dump.command for dump in dumps if dump.flags & SANITIZER] == [[str(program.path)]]
    assert "sanitizer" in program.run(status=3).stderr


def test_a_malloc_in_the_executable_is_noticed_and_its_mappings_count():
    dump = build_main("free(keep(malloc(5001)));", "-l:libjemalloc_pic.a", "-lm",
                      kind=PRELOADED).profile()
    assert dump.flags & OWN_ALLOCATOR and dump.contexts == [] and dump.peak_mapped > 0


def test_the_library_exports_only_what_libc_has():
    def exports(path):
        lines = run("nm", "-D", "--defined-only", path).stdout.splitlines()
        return {line.split()[-1].split("@")[0] for line in lines}

    libc = run("cc", "-print-file-name=libc.so.6").stdout.strip()
    assert {name for name in exports(PRELOAD) - exports(libc) if not name.startswith("__")} == set()
