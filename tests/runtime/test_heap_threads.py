"""The heap runtime with threads and forks."""
import pytest

from support.heap_runtime import both_builds, build, build_main, pick, raw_files, read_dump


@both_builds
def test_a_forked_child_reports_only_its_own_blocks(kind):
    build("""
        NOINLINE void *make(int size) { return keep(malloc(size)); }
        int main(void) {
            free(keep(malloc(9000)));
            void *freed_twice = keep(malloc(1));
            keep(malloc(2));
            int child = -1;
            REPEAT(i, 3) { make(3); if (i == 0) child = fork(); if (child) break; }
            free(freed_twice);
            wait(NULL);
        }""", "-fno-unroll-loops", kind=kind).run()
    child, parent = sorted(map(read_dump, raw_files()), key=lambda dump: dump.peak)
    assert (parent.counts(), parent.peak) == ({9000: 1, 1: 1, 2: 1, 3: 1}, 9000)
    assert (child.counts(), child.peak) == ({3: 2}, 6) and child.run_id != parent.run_id


@both_builds
def test_forking_while_other_threads_allocate(kind):
    build("""
        static _Atomic int done;
        static void *_Atomic passed;
        void *work(void *number) {
            for (long i = 0; number && !done; i++) {
                free(__c11_atomic_exchange(&passed, keep(malloc(i % 7 ? 100 : 99999)), 5));
                if (i % 64 == 0) { fclose(fopen("/dev/null", "r")); fflush(NULL); }
            }
            for (int i = 0, status; !number && i < 40; i++) {
                if (!fork()) { free(passed); free(keep(malloc(55555))); keep(malloc(7)); exit(0); }
                assert(wait(&status) > 0 && status == 0);
            }
            done = 1;
            return NULL;
        }
        int main(void) { in_threads(4, work); }""", kind=kind).run()
    counts = [read_dump(path).counts() for path in raw_files()]
    assert len(counts) == 41 and counts.count({55555: 1, 7: 1}) == 40


@both_builds
def test_a_daemon_keeps_the_blocks_of_its_start(kind):
    # The run ends when the daemon, too, has closed its output.
    build_main("keep(malloc(11)); assert(daemon(0, 1) == 0); keep(malloc(22));", kind=kind).run()
    counts = [read_dump(path).counts() for path in raw_files()]
    assert sorted(counts, key=min) == [{11: 1}, {22: 1}]


@both_builds
def test_a_dump_in_the_background_leaves_a_child_no_locked_loader(kind):
    build("""
        #include <link.h>
        static int visit(struct dl_phdr_info *library, size_t size, void *unused) { return 0; }
        int main(void) {
            for (int i = 0, status; i < 300; i++) {
                raise(SIGUSR2);
                if (!fork()) { alarm(20); _exit(dl_iterate_phdr(visit, NULL)); }
                assert(wait(&status) > 0 && status == 0);
            }
        }""", kind=kind).run(shared="heap_dump_signal=USR2")
    assert len(raw_files()) == 1


EXCHANGE = """
    static void *_Atomic table[256];
    static long each;
    void *work(void *seed) {
        unsigned state = (long)seed;
        REPEAT(i, each) {
            char *block = keep(malloc(72));
            free(__c11_atomic_exchange(&table[rand_r(&state) % 256], block, 5));
            if (DUMPING && i % 1000 == 0 && !seed) __memprof_profile_dump();
        }
        return NULL;
    }
    int main(int argc, char **argv) {
        each = atol(argv[3]);
        REPEAT(round, atol(argv[1])) in_threads(atol(argv[2]), work);
        printf("%ld", megabytes_resident("VmHWM"));
    }
"""


@both_builds
def test_many_threads_lose_no_block_and_memory_does_not_follow_run_length(kind):
    program = build(EXCHANGE, "-DDUMPING=0", kind=kind)
    megabytes = []
    for rounds, threads, each in [(2, 100, 1000), (20, 100, 1000), (1, 3, 600_000)]:
        megabytes.append(int(program.run(rounds, threads, each).stdout))
        site = read_dump(*raw_files()).site(72)
        assert pick(site, "count", "live_blocks") == (rounds * threads * each, 256)
        assert 250 * 72 <= site["peak"] <= (256 + threads) * 72
    assert max(megabytes) < 16


def test_dumps_while_threads_allocate_change_nothing():
    site = build(EXCHANGE, "-DDUMPING=1").profile(1, 4, 50_000).site(72)
    assert pick(site, "count", "live_blocks") == (200_000, 256)


@both_builds
def test_two_threads_may_reach_libc_s_own_allocator_at_once(kind):
    program = build("""
        #include <malloc.h>
        static _Atomic int ready;
        void *work(void *unused) {
            for (ready++; ready < 2;) {}
            malloc_trim(0);
            return keep(malloc(9));
        }
        int main(void) { in_threads(2, work); }""", kind=kind)
    assert [program.profile().site(9)["count"] for _ in range(40)] == [2] * 40


@both_builds
def test_the_peak_spans_threads(kind):
    dump = build("""
        static pthread_barrier_t barrier;
        void *work(void *number) {
            void *blocks[100];
            REPEAT(turn, 4) {
                if (turn == (long)number) free(keep(malloc(30000)));
                pthread_barrier_wait(&barrier);
            }
            REPEAT(i, 100) blocks[i] = keep(malloc(101));
            pthread_barrier_wait(&barrier);
            REPEAT(i, 100) free(blocks[i]);
            pthread_barrier_wait(&barrier);
            return keep(malloc(10000));
        }
        int main(void) { pthread_barrier_init(&barrier, NULL, 4); in_threads(4, work); }
        """, "-fno-unroll-loops", kind=kind).profile()
    assert [dump.site(size)["peak"] for size in (30000, 101, 10000)] == [0, 40400, 0]


def test_threads_that_share_thousands_of_contexts_count_them_all():
    """There are too many for each thread to get tallies of its own."""
    dump = build("""
        NOINLINE void branch(int path, int depth) {
            if (depth == 0) { char *block = keep(malloc(5)); TOUCH(block, 0); free(block); }
            else if (path & 1) { branch(path >> 1, depth - 1); __asm__ volatile("nop"); }
            else branch(path >> 1, depth - 1);
        }
        static pthread_barrier_t barrier;
        void *work(void *unused) {
            REPEAT(i, 2 << 13) branch(i, 13);
            pthread_barrier_wait(&barrier);
            return NULL;
        }
        int main(void) { pthread_barrier_init(&barrier, NULL, 6); in_threads(6, work); }
        """, "-O0").profile()
    assert [pick(each, "count", "TotalAccessCount") for each in dump.sites(5)] == [
        (12, 12)] * 8192


@both_builds
def test_blocks_of_an_exiting_thread_s_destructors_count(kind):
    dump = build("""
        static pthread_key_t key;
        void destroy(void *block) { free(block); pthread_setspecific(key, keep(malloc(2))); }
        void *work(void *unused) { pthread_setspecific(key, keep(malloc(1))); return NULL; }
        int main(void) { pthread_key_create(&key, destroy); REPEAT(i, 10) in_threads(8, work); }
        """, kind=kind).profile()
    assert pick(dump.site(1), "count", "live_blocks") == (80, 0)
    assert pick(dump.site(2), "count", "live_blocks") == (4 * 80, 80)


def test_memory_moves_between_sizes_and_threads():
    build("""
        enum { TOTAL = 24 << 20 };
        static void **blocks;
        static long size;
        static pthread_barrier_t barrier;
        void *fill_then_sleep(void *unused) {
            REPEAT(i, TOTAL / size) {
                void **block = memset(malloc(size), 1, size);
                *block = blocks;
                blocks = block;
            }
            pthread_barrier_wait(&barrier);
            pause();
        }
        int main(void) {
            pthread_t thread;
            pthread_barrier_init(&barrier, NULL, 2);
            for (size = 256; size < 1 << 20; size *= 4) {
                pthread_create(&thread, NULL, fill_then_sleep, NULL);
                pthread_barrier_wait(&barrier);
                usleep(10000);
                for (void **next; blocks; blocks = next) { next = *blocks; free(blocks); }
            }
            assert(megabytes_resident("VmHWM") < 50);
        }""").run()


def test_a_thread_that_exits_gives_back_the_slots_of_others():
    build("""
        static void *blocks[20000];
        void *release(void *unused) { REPEAT(i, 20000) free(blocks[i]); return NULL; }
        int main(void) {
            in_threads(1, release); /* libc keeps some blocks for the next thread */
            __sanitizer_purge_allocator();
            const size_t before = __sanitizer_get_heap_size();
            REPEAT(i, 20000) blocks[i * 7919 % 20000] = keep(malloc(1 + i % 1000));
            in_threads(1, release);
            __sanitizer_purge_allocator();
            assert(__sanitizer_get_heap_size() == before);
        }""").run()


@pytest.mark.parametrize("frees_per_block", [3, 100])
def test_a_thread_that_mostly_frees_does_not_pin_the_spans_of_others(frees_per_block):
    build(f"""
        enum {{ COUNT = 100000, SIZE = 200, KEPT = COUNT / {frees_per_block} }};
        static void *blocks[COUNT];
        void *consume(void *unused) {{
            REPEAT(i, COUNT) {{
                free(blocks[i]);
                if (i % {frees_per_block} == 0) keep(malloc(SIZE));
            }}
            return NULL;
        }}
        int main(void) {{
            REPEAT(i, COUNT) blocks[i] = keep(malloc(SIZE));
            in_threads(1, consume);
            __sanitizer_purge_allocator();
            assert(__sanitizer_get_heap_size() < KEPT * SIZE * 3 / 2 + (1 << 20));
        }}""").run()


def test_spans_that_fill_and_empty_in_any_order_are_all_released():
    build_main("""
        static long *blocks[300];
        unsigned state = 1;
        REPEAT(round, 200) REPEAT(step, 600) {
            const long i = rand_r(&state) % 300;
            assert(!blocks[i] || *blocks[i] == i);
            free(blocks[i]);
            blocks[i] = round % 2 || round % 8 == 4 ? NULL : keep(malloc(30000));
            if (blocks[i]) *blocks[i] = i;
        }
        REPEAT(i, 300) free(blocks[i]);
        __sanitizer_purge_allocator();
        assert(__sanitizer_get_heap_size() == 0);""").run()
