"""What the heap runtime records of each block."""
import os
import re

import pytest

from support.heap_runtime import (DUMPED_AT_EXIT, LINKED, NO_ACCESS_COUNTS, PRELOADED, SCANNED,
                                  STOCK, both_builds, build, build_main, pick, raw_files)
from support.tools import llvm_profdata, profmill

HISTOGRAM = ["-mllvm", "-memprof-histogram"]
CALLBACKS = ["-mllvm", "-memprof-use-callbacks"]

TWO_SITES = """
NOINLINE void *first(int size) { return keep(malloc(size)); }
NOINLINE void *second(void) { return keep(malloc(300)); }
int main(void) {
    REPEAT(i, 3) {
        char *block = first(20 + 40 * i);
        REPEAT(j, 5 + i) TOUCH(block, j);
        free(block);
    }
    TOUCH(second(), 299);
}
"""

UNTIMED = ["AllocCount", "TotalAccessCount", "MinAccessCount", "MaxAccessCount", "TotalSize",
           "MinSize", "MaxSize", "TotalAccessDensity", "MinAccessDensity", "MaxAccessDensity",
           "NumLifetimeOverlaps", "DataTypeId"]


@both_builds
def test_two_calls_give_exactly_two_sites_without_our_frames(kind):
    dump = build(TWO_SITES, "-fno-unroll-loops", kind=kind).profile()
    assert [dump.functions(each) for each in dump.contexts] == [["first", "main"],
                                                                ["second", "main"]]
    assert pick(dump.site(100), "count", "TotalSize", "MinSize", "live_blocks") == (3, 180, 20, 0)
    assert pick(dump.site(300), "AllocCount", "live_blocks", "live_bytes") == (1, 1, 300)
    assert dump.site(100)["TotalAccessCount"] == (18 if kind == LINKED else 0)
    assert dump.flags == DUMPED_AT_EXIT | SCANNED | (NO_ACCESS_COUNTS if kind == PRELOADED else 0)


@pytest.mark.parametrize("release", [14, 16, 19, 22, 23])
def test_every_clang_gives_a_profile_that_both_tools_read(release):
    program = build(TWO_SITES, "-fno-unroll-loops", release=release)
    assert program.profile().site(100)["TotalAccessCount"] == 18
    arguments = ["show", "--memory", *raw_files(), "--profiled-binary", program.path]
    reader = 19 if release <= 19 else 22
    for listing in (profmill(*arguments), llvm_profdata(*arguments, release=reader)):
        assert set(re.findall(r" TotalSize: (\d+)", listing.stdout)) == {"180", "300"}


@pytest.mark.parametrize("flags", [[], CALLBACKS, HISTOGRAM, HISTOGRAM + CALLBACKS],
                         ids=["inline", "callbacks", "histogram", "histogram-callbacks"])
def test_counts_match_llvm_s_runtime(flags):
    ours, theirs = (build(TWO_SITES, "-fno-unroll-loops", *flags, kind=kind).profile()
                    for kind in (LINKED, STOCK))
    assert ours.site(300)["histogram"] == theirs.site(300)["histogram"]
    for size in (100, 300):
        assert pick(ours.site(size), *UNTIMED) == pick(theirs.site(size), *UNTIMED)


@pytest.mark.parametrize("release, flags", [(19, CALLBACKS), (22, [])])
def test_histograms_add_up_over_freed_and_live_blocks(release, flags):
    program = build_main("""
        REPEAT(i, 3) {
            char *block = keep(malloc(8 + 12 * i));
            REPEAT(j, 300) TOUCH(block, 0);
            if (i > 0) memset(block + 8, 0, 9);
            if (i < 2) free(block);
            __memprof_profile_dump();
        }""", *HISTOGRAM, *flags, "-fno-unroll-loops", release=release)
    assert program.profile().site(32)["histogram"] == [3 * 255, 2, 2, 0]
    listing = llvm_profdata("show", "--memory", *raw_files(), "--profiled-binary", program.path,
                            release=release).stdout
    assert "AccessHistogramValues: 765 2 2 0" in listing


def test_a_reused_slot_and_an_empty_block_start_from_zero():
    dump = build_main("""
        REPEAT(i, 500) { char *block = keep(malloc(5)); TOUCH(block, 0); free(block); }
        free(keep(malloc(4)));
        REPEAT(i, 500) { char *block = keep(malloc(6)); TOUCH(block, 0); free(block); }
        free(keep(malloc(0)));
        char *large = keep(malloc(500001));
        TOUCH(large, 400000);
        free(large);
        free(keep(malloc(500002)));""", "-fno-unroll-loops").profile()
    accesses = {size: dump.site(size)["TotalAccessCount"] for size in dump.counts()}
    assert accesses == {5: 500, 4: 0, 6: 500, 0: 0, 500001: 1, 500002: 0}


def test_neighbours_and_successors_of_every_size_keep_their_own_counts():
    dump = build_main("""
        char *blocks[700];
        REPEAT(i, 700) { blocks[i] = keep(malloc(i + 1)); REPEAT(j, i + 1) TOUCH(blocks[i], j); }
        REPEAT(i, 700) keep(malloc(i + 2));
        REPEAT(i, 700) free(blocks[i]);
        REPEAT(i, 700) keep(malloc(i + 3));""", "-fno-unroll-loops").profile()
    assert pick(dump.site(700), "MinAccessDensity", "MaxAccessDensity") == (100, 100)
    assert [dump.site(size)["MaxAccessCount"] for size in (701, 702)] == [0, 0]


@both_builds
def test_a_block_of_5_gib_keeps_its_size(kind):
    dump = build_main("""
        char *block = keep(malloc(5UL << 30));
        if (block) TOUCH(block, (5UL << 30) - 1);
        free(block);
        assert(megabytes_resident("VmHWM") < 50);""",
                      kind=kind).profile(options="allocator_may_return_null=1")
    if not dump.contexts:
        pytest.skip("this machine does not grant 5 GiB")
    assert pick(dump.site(5 << 30), "TotalSize", "MaxSize", "peak", "TotalAccessCount") == (
        5 << 30, 2**32 - 1, 5 << 30, kind == LINKED)


def test_later_blocks_move_the_extremes_both_ways():
    site = build_main("""
        static const int sizes[] = {20, 10, 40, 25}, touches[] = {10, 30, 2, 5};
        REPEAT(i, 4) {
            char *block = keep(malloc(sizes[i]));
            REPEAT(j, touches[i]) TOUCH(block, 0);
            free(block);
        }""", "-fno-unroll-loops").profile().site(40)
    assert [pick(site, f"Min{name}", f"Max{name}", f"Total{name}")
            for name in ("Size", "AccessCount", "AccessDensity")] == [
        (10, 40, 95), (2, 30, 47), (5, 300, 375)]


def test_lifetimes_densities_and_overlaps():
    site = build("""
        NOINLINE char *make(void) { return keep(malloc(50)); }
        int main(void) {
            char *blocks[2];
            usleep(10000);
            REPEAT(i, 2) { blocks[i] = make(); REPEAT(j, 100) TOUCH(blocks[i], 0); usleep(30000); }
            free(blocks[1]);
            free(blocks[0]);
        }""", "-fno-unroll-loops").profile().site(50)
    short, long = pick(site, "MinLifetime", "MaxLifetime")
    assert 29 <= short <= long - 29 < 30000 and site["TotalLifetime"] == short + long
    assert 9 <= site["AllocTimestamp"] == site["DeallocTimestamp"] - long
    assert pick(site, "TotalAccessDensity", "NumLifetimeOverlaps") == (400, 1)
    assert pick(site, "MinLifetimeAccessDensity", "MaxLifetimeAccessDensity") == (
        200_000 // long, 200_000 // short)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_cpus_and_migrations():
    first, second = sorted(os.sched_getaffinity(0))[:2]
    site = build(f"""
        void move_to(int cpu) {{
            cpu_set_t set = {{0}};
            CPU_SET(cpu, &set);
            assert(sched_setaffinity(0, sizeof set, &set) == 0);
        }}
        int main(void) {{
            REPEAT(i, 4) {{
                move_to({first});
                void *block = keep(malloc(9));
                move_to(i ? {second} : {first});
                free(block);
            }}
        }}""", "-fno-unroll-loops").profile().site(9)
    assert pick(site, "AllocCpuId", "DeallocCpuId", "NumMigratedCpu", "NumSameAllocCpu",
                "NumSameDeallocCpu") == (first, second, 3, 3, 2)


@both_builds
def test_the_peak_and_each_share_of_it(kind):
    dump = build_main("""
        void *early = keep(malloc(1000));
        free(keep(malloc(5000)));
        void *growing = keep(malloc(3000));
        growing = keep(realloc(growing, 6000));
        void *last = keep(malloc(70));
        free(early);
        free(growing);
        keep(malloc(6999));""", kind=kind).profile()
    assert dump.peak == 7070
    assert {size: dump.site(size)["peak"] for size in dump.counts()} == {
        1000: 1000, 5000: 0, 3000: 0, 6000: 6000, 70: 70, 6999: 0}


@both_builds
def test_leaks_are_what_survives_every_destructor(kind):
    build("""
        static void *block;
        __attribute__((constructor)) void begin(void) { block = malloc(11); keep(malloc(12)); }
        __attribute__((destructor)) void finish(void) { free(block); }
        """, "-shared", "-fPIC", kind=kind, name="library.c")
    dump = build_main("", "-Wl,--no-as-needed", "./library.so", kind=kind).profile()
    assert {size: dump.site(size)["live_bytes"] for size in dump.counts()} == {11: 0, 12: 12}


# Each acts on `p`, which holds 100 letters: all are a, but for one b at 40.
LIBC_CALLS = {
    "memcpy(out, p, 100)": 13, "memcpy(p + 3, letters, 100)": 13, "memmove(p + 1, p, 100)": 26,
    "memset(p, 0, 100)": 13, "memcmp(p, letters, 100)": 13, "bcmp(p, letters, 100)": 13,
    "memchr(p, 'b', 100)": 6, "memrchr(p, 'b', 100)": 13, 'memmem(p, 100, "b", 1)': 13,
    "strlen(p)": 13, "strnlen(p, 50)": 7, "strcmp(p, letters)": 6, "strncmp(p, letters, 20)": 3,
    "strcasecmp(p, letters)": 6, "strncasecmp(p, letters, 20)": 3, "strchr(p, 'b')": 6,
    "strrchr(p, 'b')": 13, 'strstr(p, "b")': 6, 'strspn(p, "a")': 6, 'strcspn(p, "b")': 6,
    'strpbrk(p, "b")': 6, "strcpy(out, p)": 13, 'strncpy(p, "a", 64)': 8,
    "strncpy(out, p, 200)": 13,
    'strcat(p, "123456789")': 15, "strncat(p, letters, 20)": 16, "strdup(p)": 13,
    "strndup(p, 20)": 3, "read(zero, p, 100)": 13, "write(zero, p, 100)": 13,
    "pread(zero, p, 100, 0)": 13, "pwrite(zero, p, 100, 0)": 13, "read(-1, p, 100)": 0,
    "readv(zero, &(struct iovec){p, 50}, 1)": 7, "writev(zero, &(struct iovec){p, 50}, 1)": 7,
    "send(ends[0], p, 30, 0)": 4, "recv(ends[1], p, 100, 0)": 4,
    "sendto(ends[0], p, 20, 0, NULL, 0)": 3, "recvfrom(ends[1], p, 100, 0, NULL, NULL)": 3,
    "fread(p, 10, 10, file)": 13, "fwrite(p, 10, 10, file)": 13, "fputs(p, file)": 13,
    "fgets(p, 50, file)": 1, "puts(p)": 13, "(__memprof_record_access(p), 0)": 1,
    "(__memprof_record_access_range(p + 60, 33), 0)": 5, "__sanitizer_unaligned_load32(p + 1)": 1,
}


@pytest.mark.parametrize("kind", [LINKED, STOCK])
def test_libc_calls_count_as_with_llvm_s_runtime(kind):
    calls = "".join(f"p = fill(keep(aligned_alloc(64, {8192 + 64 * i}))); keep((void *){call});"
                    for i, call in enumerate(LIBC_CALLS))
    dump = build("""
        #include <sys/socket.h>
        #include <sys/uio.h>
        static char letters[101], out[256], *p;
        /* Neither runtime counts mempcpy. */
        char *fill(char *to) { mempcpy(to, letters, 101); mempcpy(to + 40, "b", 1); return to; }
        int main(void) {
            int zero = open("/dev/zero", O_RDWR), ends[2];
            FILE *file = fdopen(zero, "r+");
            socketpair(AF_UNIX, SOCK_DGRAM, 0, ends);
            memset(letters, 'a', 100);""" + calls + "}", kind=kind).profile()
    assert {call: dump.site(8192 + 64 * i)["TotalAccessCount"]
            for i, call in enumerate(LIBC_CALLS)} == LIBC_CALLS


def test_the_string_functions_that_we_implement_do_their_job():
    build_main(r"""
        char text[12];
        memset(text, 'x', sizeof text);
        assert(strncpy(text, "ab", 4) == text && memcmp(text, "ab\0\0x", 5) == 0);
        assert(strncpy(text, "cdefgh", 4) == text && memcmp(text, "cdefx", 5) == 0);
        assert(strcpy(text, "ab") == text && memcmp(text, "ab\0f", 4) == 0);
        assert(stpcpy(text, "abc") == text + 3 && memcmp(text, "abc\0x", 5) == 0);
        assert(strcat(text, "de") == text && memcmp(text, "abcde\0x", 7) == 0);
        assert(strncat(text, "fghi", 2) == text && memcmp(text, "abcdefg\0x", 9) == 0);
        assert(strcmp(strdup(text), "abcdefg") == 0 && strcmp(strndup(text, 2), "ab") == 0);
        assert(strlen(text) == 7);""").run()
