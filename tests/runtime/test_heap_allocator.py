"""The heap runtime as an allocator: the malloc family, operator new, failures and statistics."""
import re

import pytest

from support.heap_runtime import (LINKED, PRELOADED, both_builds, build, build_main, pick,
                                  raw_files, read_dump)
from support.tools import tool

MAY_FAIL = "allocator_may_return_null=1"


@both_builds
def test_the_malloc_family(kind):
    dump = build_main("""
        #define ALIGNED(block, alignment) assert((uintptr_t)keep(block) % (alignment) == 0)
        void *block = NULL;
        errno = 1234;
        ALIGNED(malloc(1), 16);
        ALIGNED(calloc(2, 1), 16);
        ALIGNED(realloc(NULL, 3), 16);
        ALIGNED(reallocarray(NULL, 2, 2), 16);
        ALIGNED(memalign(100, 5), 128);
        ALIGNED(aligned_alloc(1 << 16, 6), 1 << 16);
        assert(posix_memalign(&block, 1 << 22, 7) == 0);
        ALIGNED(block, 1 << 22);
        ALIGNED(valloc(8), getpagesize());
        assert(malloc_usable_size(strdup("12345678")) >= 9 && malloc_usable_size(NULL) == 0);
        assert(malloc_usable_size(pvalloc(1)) >= getpagesize());
        assert(realloc(keep(malloc(10)), 0) == NULL);
        assert(posix_memalign(&block, 24, 1) == EINVAL && posix_memalign(&block, 4, 1) == EINVAL);
        free(NULL);
        assert(errno == 1234);""", kind=kind).profile()
    assert sorted(dump.counts())[:-1] == list(range(1, 11))
    assert [dump.site(size)["live_blocks"] for size in (9, 10)] == [1, 0]
    assert dump.functions(dump.site(9)) == ["main"]


@both_builds
def test_random_calls_keep_contents_and_agree_with_a_model(kind):
    program = build(r"""
        enum { COUNT = 500 };
        static struct { unsigned char *block, mark; size_t size; } table[COUNT];
        static size_t live, peak, total, calls;
        void check(unsigned char *block, size_t size, int mark) {
            for (size_t i = 0; i < size; i += 1 + i / 8) assert(block[i] == mark);
            assert(size == 0 || block[size - 1] == mark);
        }
        int main(void) {
            REPEAT(step, 20000) {
                __typeof__(*table) *entry = &table[random() % COUNT];
                size_t size = 1 + random() % (2L << random() % (step % 64 ? 12 : 21));
                size_t alignment = 16L << random() % 11;
                int how = random() % 4;
                check(entry->block, entry->size, entry->mark);
                if (how > 0) free(entry->block);
                entry->block = how == 0 ? realloc(entry->block, size) : how == 1 ? malloc(size)
                             : how == 2 ? calloc(size, 1) : memalign(alignment, size);
                size_t kept = size < entry->size ? size : entry->size;
                if (how == 0) check(entry->block, kept, entry->mark);
                if (how == 2) check(entry->block, size, 0);
                assert((uintptr_t)entry->block % (how == 3 ? alignment : 16) == 0);
                memset(entry->block, entry->mark = 1 + step % 255, size);
                live += size - entry->size, total += size, calls++, entry->size = size;
                if (live > peak) peak = live;
            }
            char line[99];
            write(1, line, sprintf(line, "%zu %zu %zu %zu", calls, total, live, peak));
        }""", kind=kind)
    expected = [int(word) for word in program.run().stdout.split()]
    dump = read_dump(*raw_files())
    assert [sum(each[field] for each in dump.contexts)
            for field in ("count", "TotalSize", "live_bytes", "peak")] == expected


OVERSIZED = """
    void *block = keep(malloc(33));
    assert(!keep(malloc(1UL << 50)) && errno == ENOMEM);
    assert(!keep(malloc(SIZE_MAX)) && !keep(calloc(1UL << 33, 1UL << 33)));
    assert(!keep(pvalloc(SIZE_MAX)));
    assert(!keep(realloc(block, SIZE_MAX)) && !keep(reallocarray(block, SIZE_MAX / 2, 4)));
    assert(posix_memalign(&block, 1UL << 62, 1) == ENOMEM && malloc_usable_size(block) >= 33);
"""


def test_an_oversized_malloc_ends_the_program_with_a_message_and_a_whole_profile():
    result = build('void __memprof_on_error(void) { write(1, "told", 4); }'
                   f"int main(void) {{ {OVERSIZED} }}").run(
        status=1, options=f"external_symbolizer_path={tool('llvm-symbolizer-22')}")
    assert result.stdout == "told"
    assert "requested allocation size 0x4000000000000 exceeds maximum" in result.stderr
    assert "allocator_may_return_null=1" in result.stderr
    assert re.search(r"#0 0x\w+ in main .*program\.c:\d+", result.stderr)
    assert read_dump(*raw_files()).counts() == {33: 1}


@pytest.mark.parametrize("kind, options", [(LINKED, MAY_FAIL), (PRELOADED, "")])
def test_an_oversized_malloc_may_return_null(kind, options):
    assert build_main(OVERSIZED, kind=kind).profile(options=options).counts() == {33: 1}


@both_builds
def test_running_out_of_address_space_loses_nothing(kind):
    program = build("""
        #include <sys/resource.h>
        int main(void) {
            struct rlimit limit;
            getrlimit(RLIMIT_AS, &limit);
            rlim_t before = limit.rlim_cur;
            limit.rlim_cur = (megabytes_resident("VmSize") + 80) << 20;
            setrlimit(RLIMIT_AS, &limit);
            int count = 0;
            while (keep(malloc(20000))) count++;
            assert(errno == ENOMEM);
            limit.rlim_cur = before;
            setrlimit(RLIMIT_AS, &limit);
            char line[99];
            write(1, line, sprintf(line, "%d", count));
        }""", kind=kind)
    count = int(program.run(options=MAY_FAIL).stdout)
    assert count > 1000 and sum(read_dump(*raw_files()).counts().values()) == count


def test_bad_frees_are_reported_and_not_counted():
    program = build_main("""
        char *block = keep(malloc(200));
        free(keep(block + 16));
        free(block);
        free(keep(block));
        assert(keep(malloc(201)) != keep(malloc(202)));""")
    assert program.run().stderr.count("already freed, or never allocated") == 2
    assert read_dump(*raw_files()).counts() == {200: 1, 201: 1, 202: 1}


@both_builds
def test_every_form_of_new_and_delete(kind):
    dump = build("""
        #include <new>
        const std::align_val_t wide{256};
        const auto &nothrow = std::nothrow;
        void *aligned(void *block) { assert((uintptr_t)keep(block) % 256 == 0); return block; }
        int main() {
            operator delete(keep(operator new(1)));
            operator delete(keep(operator new(2)), 2);
            operator delete(keep(operator new(3, nothrow)), nothrow);
            operator delete[](keep(operator new[](4)));
            operator delete[](keep(operator new[](5)), 5);
            operator delete[](keep(operator new[](6, nothrow)), nothrow);
            operator delete(aligned(operator new(7 * 256, wide)), wide);
            operator delete(aligned(operator new(8 * 256, wide)), 8 * 256, wide);
            operator delete(aligned(operator new(9 * 256, wide, nothrow)), wide, nothrow);
            operator delete[](aligned(operator new[](10 * 256, wide)), wide);
            operator delete[](aligned(operator new[](11 * 256, wide)), 11 * 256, wide);
            operator delete[](aligned(operator new[](12 * 256, wide, nothrow)), wide, nothrow);
        }""", kind=kind, name="program.cpp").profile()
    sites = [dump.site(size if size < 7 else size * 256) for size in range(1, 13)]
    assert [pick(site, "live_blocks", "by_new") for site in sites] == [(0, True)] * 12
    assert dump.functions({"stack": [site["stack"][0] for site in sites]}) == ["main"] * 12


FAILING_NEW = """
    #include <exception>
    #include <new>
    static int calls;
    static const size_t huge = 1UL << 50;
    #define THROWS(call) try { keep(call); abort(); } catch (const std::bad_alloc &) {}
    extern "C" int check() {
        THROWS(operator new(huge));
        THROWS(operator new[](huge, std::align_val_t{64}));
        assert(!keep(operator new(huge, std::nothrow)));
        std::set_new_handler([] { if (++calls == 3) std::set_new_handler(nullptr); });
        THROWS(operator new[](huge));
        assert(calls == 3);
        std::set_new_handler([] { calls++; throw std::bad_alloc(); });
        assert(!keep(operator new[](huge, std::nothrow)));
        assert(!keep(operator new(huge, std::align_val_t{64}, std::nothrow)));
        assert(std::uncaught_exceptions() == 0);
        return calls - 5;
    }
"""


@pytest.mark.parametrize("kind, flags", [(LINKED, []), (LINKED, ["-static-libstdc++"]),
                                         (PRELOADED, [])])
def test_new_handlers_and_bad_alloc(kind, flags):
    source = FAILING_NEW + "int main() { return check(); }"
    build(source, *flags, kind=kind, name="program.cpp").run()


@both_builds
def test_bad_alloc_in_a_cxx_library_that_a_c_program_opens(kind):
    build(FAILING_NEW, "-shared", "-fPIC", kind=kind, name="library.cpp")
    build_main('return ((int (*)(void))dlsym(dlopen("./library.so", RTLD_NOW), "check"))();',
               kind=kind).run()


@both_builds
def test_a_program_s_own_new_and_delete_serve_the_other_forms(kind):
    dump = build("""
        #include <new>
        void *operator new(size_t size) {
            if (size == 99) throw std::bad_alloc();
            return (char *)keep(malloc(size + 16)) + 16;
        }
        void operator delete(void *block) noexcept { free((char *)block - 16); }
        int main() {
            operator delete[](keep(operator new[](1)), 1);
            operator delete(keep(operator new[](2, std::nothrow)), 2);
            assert(!keep(operator new(99, std::nothrow)));
        }""", kind=kind, name="program.cpp").profile()
    assert [dump.site(size)["live_blocks"] for size in (17, 18)] == [0, 0]
    assert dump.functions(dump.site(17)) == ["operator new(unsigned long)", "main"]


def test_the_allocator_s_statistics():
    result = build_main("""
        size_t before = __sanitizer_get_current_allocated_bytes();
        char *small = keep(malloc(100)), *large = keep(malloc(3 << 20));
        assert(__sanitizer_get_current_allocated_bytes() == before + 100 + (3 << 20));
        assert(__sanitizer_get_ownership(small) && !__sanitizer_get_ownership(small + 1));
        assert(!__sanitizer_get_ownership(&before) && !__sanitizer_get_allocated_begin(&before));
        assert(__sanitizer_get_allocated_begin(small + 99) == small);
        assert(!__sanitizer_get_allocated_begin(small + 100));
        assert(__sanitizer_get_allocated_begin(large + (2 << 20)) == large);
        assert(__sanitizer_get_allocated_size(large) == 3 << 20);
        assert(__sanitizer_get_allocated_size_fast(small) == 100);
        assert(__sanitizer_get_estimated_allocated_size(77) == 77);
        free(small);
        free(large);
        assert(!__sanitizer_get_ownership(small) && __sanitizer_get_free_bytes() > 3 << 20);
        __sanitizer_purge_allocator();
        assert(__sanitizer_get_heap_size() == 0 && __sanitizer_get_unmapped_bytes() > 0);
        __memprof_print_accumulated_stats();""").run()
    assert "Stats: 3M malloced by 2 calls" in result.stderr


def test_mlockall_does_not_lock_the_shadow():
    build("""
        #include <sys/mman.h>
        int main(void) {
            assert(mlockall(MCL_CURRENT | MCL_ONFAULT) == 0 && megabytes_resident("VmLck") == 0);
        }""").run()


def test_hooks_see_each_block():
    dump = build("""
        static size_t bytes, frees;
        static void *protected;
        void __sanitizer_malloc_hook(const volatile void *block, size_t size) { bytes += size; }
        int __sanitizer_ignore_free_hook(const volatile void *block) { return block == protected; }
        void on_malloc(const volatile void *block, size_t size) { bytes += 1000 * size; }
        void on_free(const volatile void *block) { frees += __sanitizer_get_allocated_size(block); }
        int main(void) {
            assert(__sanitizer_install_malloc_and_free_hooks(on_malloc, on_free) == 1);
            free(keep(realloc(keep(malloc(1)), 2)));
            free(protected = keep(malloc(4)));
            assert(bytes == 7007 && frees == 3);
        }""").profile()
    assert [dump.site(size)["live_blocks"] for size in (1, 2, 4)] == [0, 0, 1]
