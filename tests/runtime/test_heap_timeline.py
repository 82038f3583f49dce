"""What the heap runtime records beside blocks' sums: the timeline, mappings and resident memory."""
import random

from support.heap_runtime import PRELOADED, both_builds, build, build_main, pick

MIB = 1 << 20
CLOCK = """
    #include <sys/mman.h>
    #include <time.h>
    #define MAP(size, protection) mmap(0, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
    long now_us(void) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        return now.tv_sec * 1000000 + now.tv_nsec / 1000;
    }
"""


@both_builds
def test_a_long_run_keeps_every_spike_and_shows_a_small_leak(kind):
    dump = build(CLOCK + """
        NOINLINE void spike(long size) { free(keep(malloc(size))); }
        NOINLINE void leak(void) { keep(malloc(8)); }
        int main(void) {
            keep(malloc(1000));
            REPEAT(step, 1200) {
                if (step % 100 == 50) spike((step / 100 % 5 + 1) * 1000000 + step);
                leak();
                usleep(1000);
            }
        }""", "-fno-unroll-loops", kind=kind).profile()
    ends = [point["end_ms"] for point in dump.timeline]
    assert 100 < len(ends) <= 513 and ends == sorted(ends) and ends[-1] == dump.duration
    # A spike that lasts into the next interval is in both.
    spikes = list({point["blocks"].most: point["blocks"] for point in dump.timeline
                   if point["blocks"].most > 500000}.values())
    steps = range(50, 1200, 100)
    sizes = [(step // 100 % 5 + 1) * 1000000 + step for step in steps]
    assert [level.most for level in spikes] == [size + 1000 + 8 * step
                                                for size, step in zip(sizes, steps)]
    assert [level.sites[0] for level in spikes] == [(dump.site(max(sizes)), size) for size in sizes]
    assert dump.peak == max(level.most for level in spikes) and dump.site(8)["peak"] == 8 * 950
    samples = dump.site(8)["samples"]
    assert len(samples) >= 16 and samples == sorted(samples) and samples[-1] > 4 * samples[0]
    assert dump.site(1000)["samples"] == []


@both_builds
def test_a_pause_is_a_flat_point_and_resident_memory_is_seen_at_its_height(kind):
    dump = build_main("""
        keep(malloc(7));
        free(keep(memset(malloc(40 << 20), 1, 40 << 20)));
        usleep(100000);""", kind=kind).profile()
    assert 40 * MIB < dump.max_rss < 60 * MIB
    assert max(point["rss"] for point in dump.timeline) == dump.max_rss
    starts = [0] + [point["end_ms"] for point in dump.timeline]
    (pause,) = [point["blocks"] for start, point in zip(starts, dump.timeline)
                if point["end_ms"] - start >= 90 and point["blocks"].most < MIB]
    assert (pause.most, pause.last, pause.sites) == (7, 7, [(dump.site(7), 7)])


@both_builds
def test_short_lived_blocks_are_counted_one_by_one(kind):
    dump = build(CLOCK + """
        NOINLINE void *make(void) { return keep(malloc(48)); }
        int main(void) {
            static void *kept[200];
            long quick = 0;
            REPEAT(i, 100000) {
                const long start = now_us();
                void *block = make();
                if (i % 500 == 0) { kept[i / 500] = block; continue; }
                free(block);
                quick += now_us() - start < 800;
            }
            usleep(1200);
            REPEAT(i, 200) free(kept[i]);
            keep(malloc(quick));
        }""", "-fno-unroll-loops", kind=kind).profile()
    certainly_quick = max(dump.counts())
    assert 99000 < certainly_quick <= dump.site(48)["short_lived"] <= 99800


@both_builds
def test_anonymous_mappings_count_while_they_are_accessible(kind):
    dump = build(CLOCK + """
        NOINLINE char *plain(void) { return keep(MAP(8 << 20, 3)); }
        NOINLINE char *reserve(void) { return keep(MAP(1L << 32, PROT_NONE)); }
        NOINLINE void commit(char *at) { assert(mprotect(at, 2 << 20, 3) == 0); }
        NOINLINE void stretch(char *at) { keep(mremap(at, 4 << 20, 5 << 20, MREMAP_MAYMOVE)); }
        int main(int argc, char **argv) {
            char *first = plain(), *space = reserve();
            mmap(0, 4096, PROT_READ, MAP_PRIVATE, open(argv[0], O_RDONLY), 0);
            free(keep(malloc(50 << 20)));
            commit(space + (1 << 20));
            mprotect(space + (1 << 20), 1 << 20, PROT_READ);
            munmap(first + (1 << 20), 3 << 20);
            assert(munmap(first + 1, 4096) == -1 && errno == EINVAL);
            stretch(first + (4 << 20));
            mprotect(space + (2 << 20), 8 << 20, PROT_NONE);
        }""", kind=kind).profile()
    assert {dump.functions(each)[0]: pick(each, "count", "total", "peak", "live_bytes")
            for each in dump.mappings} == {"plain": (1, 8 * MIB, 8 * MIB, MIB),
                                           "commit": (1, 2 * MIB, 2 * MIB, MIB),
                                           "stretch": (1, 5 * MIB, 0, 5 * MIB)}
    assert dump.peak_mapped == max(point["mapped"].most for point in dump.timeline) == 10 * MIB
    assert dump.timeline[-1]["mapped"].last == 7 * MIB and dump.counts() == {50 * MIB: 1}


def test_the_most_that_a_context_had_mapped_needs_no_peak_of_the_process():
    dump = build("""
        #include <sys/mman.h>
        #define MAP(size) mmap(0, size, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
        int main(void) {
            void *pages[5];
            munmap(MAP(1 << 20), 1 << 20);
            REPEAT(round, 2) {
                REPEAT(i, 5) pages[i] = MAP(4096);
                REPEAT(i, 5) munmap(pages[i], 4096);
            }
        }""", "-O0").profile()
    assert sorted(each["most"] for each in dump.mappings) == [5 * 4096, MIB]


def test_random_changes_to_mappings_agree_with_a_model():
    generator = random.Random(1)
    pages, peak, calls = [None] * 300, 0, []
    for _ in range(3000):
        start, how = generator.randrange(290), generator.randrange(4)
        count = generator.randint(1, 10)
        if how > 1 and None in pages[start:start + count]:
            continue
        pages[start:start + count] = [[None, True, False, True][how]] * count
        peak = max(peak, pages.count(True))
        calls.append(f"{{{start}, {count}, {how}}}")
    dump = build(CLOCK + f"""
        static const int calls[][3] = {{{", ".join(calls)}}};
        int main(void) {{
            char *const base = (char *)(1L << 40);
            for (const int (*call)[3] = calls; call < calls + {len(calls)}; call++) {{
                char *const start = base + (*call)[0] * 4096L;
                const long size = (*call)[1] * 4096, how = (*call)[2];
                if (how == 0) munmap(start, size);
                if (how == 1) mmap(start, size, 3, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
                if (how > 1) assert(mprotect(start, size, how == 2 ? PROT_NONE : 3) == 0);
            }}
        }}""", kind=PRELOADED).profile()
    assert dump.peak_mapped == peak * 4096
    assert sum(each["live_bytes"] for each in dump.mappings) == pages.count(True) * 4096
