"""The scan at exit: which blocks are lost. Each has a size of its own; memcheck is the oracle."""
import pytest

from support.heap_runtime import (PRELOADED, SCANNED, both_builds, build, build_main, memcheck,
                                  raw_files, read_dump)


def lost(dump):
    assert dump.flags & SCANNED
    return {each["max_size"]: each["lost_blocks"] for each in dump.contexts if each["lost_blocks"]}


def check(program, expected, *arguments):
    dump = program.profile(*arguments)
    assert lost(dump) == expected
    assert dump.total("lost_bytes") == sum(size * count for size, count in expected.items())
    if program.kind == PRELOADED:
        assert memcheck(program.path, *arguments).lost_bytes == dump.total("lost_bytes")


ROOTS = """
    #include <sys/mman.h>
    void **global, *interior, *past_the_end, *empty, **sparse;
    __thread void *thread_local;
    void **make(size_t size) { return calloc(1, size); }
    void fill(void) {
        void **a = make(101), **b = make(102);
        *a = b, *b = a;
        b[1] = make(103);
        global = make(201);
        global[2] = make(202);
        interior = (char *)make(203) + 77;
        global[3] = (char *)make(100000) + 99999;
        past_the_end = (char *)make(104) + 104;
        empty = malloc(0);
        thread_local = make(204);
        pthread_key_t key;
        pthread_key_create(&key, NULL);
        pthread_setspecific(key, make(205));
        void **pages = mmap(0, 8192, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        pages[0] = make(206);
        pages[1000] = make(105);
        munmap(pages + 512, 4096);
        *(void **)sbrk(4096) = make(209);
        sparse = make(4 << 20);
        sparse[300000] = make(207);
        void **freed = make(300);
        freed[20] = make(106);
        free(freed);
        char *guarded = global[4] = valloc(3 * 4096);
        mprotect(guarded + 4096, 4096, PROT_NONE);
        putenv(strcpy((char *)make(208), "PATH=/"));
        dlopen("libm.so.6", RTLD_NOW);
        REPEAT(i, 50) make(107);
        make(200000);
        make(24);
    }
    int main(void) { fill(); }"""


@both_builds
def test_cycles_interior_pointers_and_every_kind_of_root(kind):
    check(build(ROOTS, "-O0", kind=kind),
          {101: 1, 102: 1, 103: 1, 104: 1, 105: 1, 106: 1, 107: 50, 200000: 1, 24: 1})


@both_builds
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_local_of_main_is_lost_after_a_return_but_not_during_exit(kind, level):
    program = build("""
        NOINLINE void maybe_exit(int how) { if (how) (how == 1 ? exit : _exit)(0); }
        int main(int argc, char **argv) {
            void *volatile local = malloc(40);
            maybe_exit(atoi(argv[1]));
            keep(local);
        }""", level, kind=kind)
    check(program, {40: 1}, 0)
    check(program, {}, 1)
    check(program, {}, 2)


@both_builds
def test_memory_from_raw_system_calls_is_a_root_but_that_of_libc_is_not(kind):
    check(build("""
        #include <sys/mman.h>
        #include <sys/syscall.h>
        void **raw(size_t size, int flags, int fd) {
            return (void **)syscall(SYS_mmap, 0L, size, 3L, (long)flags, (long)fd, 0L);
        }
        void *work(void *unused) {
            void **freed = malloc(300), *volatile deep[4000];
            freed[20] = malloc(101);
            free(freed);
            deep[0] = malloc(102);
            return NULL;
        }
        void fill(void) {
            raw(4096, MAP_PRIVATE | MAP_ANONYMOUS, -1)[511] = malloc(201);
            ((void **)malloc(1 << 20))[9] = malloc(103);
            raw(40 << 20, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1)[4 << 20] = malloc(202);
            void **footed = raw(65536, MAP_PRIVATE | MAP_ANONYMOUS, -1); /* like a stack's top */
            footed[0] = malloc(205);
            footed[8180] = footed, footed[8181] = (void *)65536;
            footed[8184] = (void *)4096, footed[8185] = footed + 8190;
            int fd = syscall(SYS_memfd_create, "code", 0);
            ftruncate(fd, 4096);
            *(void **)(*raw(8192, MAP_SHARED, fd) = malloc(203)) = malloc(204);
            in_threads(2, work);
            malloc(24);
        }
        int main(void) { fill(); }""", "-O0", kind=kind),
          {101: 2, 102: 2, 103: 1, 1 << 20: 1, 24: 1})


THREADS = """
    static pthread_barrier_t ready;
    static __thread void *thread_local;
    void *ended(void *unused) {
        void *volatile deep[400];
        deep[0] = malloc(111);
        return NULL;
    }
    NOINLINE void drop(void) { void *volatile deep[4000]; deep[0] = malloc(112); }
    void *waiting(void *unused) {
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, NULL);
        void *volatile on_stack = malloc(211);
        thread_local = malloc(212);
        drop();
        free(keep(malloc(1)));
        pthread_barrier_wait(&ready);
        sleep(100);
        write(1, "woke", 4);
        return on_stack;
    }
    void *spinning(void *unused) {
        void *in_register = malloc(213);
        pthread_barrier_wait(&ready);
        for (;;) { in_register = keep(in_register); sched_yield(); }
    }
    int main(int argc, char **argv) {
        pthread_t thread;
        pthread_barrier_init(&ready, NULL, 3);
        pthread_create(&thread, NULL, waiting, NULL);
        pthread_create(&thread, NULL, spinning, NULL);
        pthread_barrier_wait(&ready);
        in_threads(2, ended);
    }"""


@both_builds
def test_threads_that_run_wait_and_have_ended(kind):
    program = build(THREADS, kind=kind)
    check(program, {111: 2, 112: 1})
    assert program.run().stdout == ""


@both_builds
def test_blocks_that_other_threads_are_moving_still_reach_theirs(kind):
    program = build("""
        static _Atomic int started;
        void *work(void *unused) {
            void **holder = calloc(1, 16);
            *holder = malloc(77);
            started++;
            for (long i = 0;; i++) holder = keep(realloc(holder, i % 2 ? 16 : 60000));
        }
        int main(void) {
            pthread_t thread;
            REPEAT(i, 3) pthread_create(&thread, NULL, work, NULL);
            while (started < 3) sched_yield();
        }""", kind=kind)
    for _ in range(5):
        assert lost(program.profile()) == {}


@both_builds
def test_the_last_thread_may_outlive_the_first(kind):
    program = build("""
        void *volatile global;
        void *work(void *first) {
            pthread_join((pthread_t)first, NULL);
            global = malloc(21);
            REPEAT(i, 9) keep(malloc(22));
            exit(0);
        }
        int main(void) {
            pthread_t thread;
            pthread_create(&thread, NULL, work, (void *)pthread_self());
            pthread_exit(NULL);
        }""", "-fno-unroll-loops", kind=kind)
    assert lost(program.profile()) in ({22: 8}, {22: 9})


@both_builds
def test_a_child_s_block_is_reached_through_its_parent_s(kind):
    build("""
        void **inherited;
        void fill(void) { *inherited = malloc(32); REPEAT(i, 2) malloc(33); }
        int main(void) {
            inherited = calloc(1, 31);
            if (!fork()) fill();
            wait(NULL);
        }""", "-O0", kind=kind).run()
    assert sorted((lost(read_dump(path)) for path in raw_files()), key=len) == [{}, {33: 2}]


@both_builds
def test_without_a_scan_nothing_is_called_lost(kind):
    program = build("""
        int main(int argc, char **argv) {
            keep(malloc(24));
            if (argc > 1) raise(SIGTERM);
        }""", kind=kind)
    for dump in (program.profile(options="detect_leaks=0"),
                 program.profile("die", status=-15, shared="write_on_signal=1")):
        assert not dump.flags & SCANNED and dump.total("lost_bytes") == 0


@both_builds
def test_the_exit_does_not_wait_long_for_a_thread_that_sleeps_with_every_signal_blocked(kind):
    dump = build("""
        #include <sys/syscall.h>
        static _Atomic int is_deaf;
        void *work(void *unused) {
            syscall(SYS_rt_sigprocmask, SIG_BLOCK, &(long){-1}, NULL, 8);
            is_deaf = 1;
            sleep(2);
            syscall(SYS_exit_group, 9);
            return NULL;
        }
        int main(void) {
            pthread_t thread;
            keep(malloc(24));
            pthread_create(&thread, NULL, work, NULL);
            while (!is_deaf) sched_yield();
        }""", kind=kind).profile()
    assert not dump.flags & SCANNED


def test_a_reused_slot_holds_no_pointer_of_the_allocator():
    assert lost(build_main("""
        static void *kept;
        void *blocks[2] = {malloc(40), malloc(40)};
        free(blocks[0]);
        free(blocks[1]);
        kept = malloc(41);
        malloc(42);""", "-O0").profile()) == {42: 1}
