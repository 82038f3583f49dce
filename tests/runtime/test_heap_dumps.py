"""When and where the heap runtime writes, and the options that decide it."""
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.heap_runtime import (DUMPED_AT_EXIT, LINKED, PRELOAD, PRELOADED, STOCK, Dump,
                                  both_builds, build, build_main, pick, raw_files, read_dump)
from support.tools import llvm_profdata, profmill, run, tool

ONE_BLOCK = "TOUCH(keep(malloc(24)), 0);"
TWO_DUMPS = ONE_BLOCK + """
    assert(__memprof_profile_dump() == 0);
    __memprof_profile_reset();
    assert(__memprof_profile_dump() == 0);"""
ON_SIGNAL = "write_on_signal=1"


def test_two_dumps_and_the_exit_count_a_live_block_once():
    program = build_main(TWO_DUMPS)
    dump = program.profile()
    assert pick(dump.site(24), "AllocCount", "TotalAccessCount") == (1, 1) and dump.sequence == 3
    listing = llvm_profdata("show", "--memory", *raw_files(), "--profiled-binary", program.path)
    assert re.findall(r"AllocCount: (\d+)", listing.stdout) == ["1"]


def test_dumps_to_a_stream_follow_each_other_and_profmill_takes_the_last():
    program = build_main(TWO_DUMPS)
    with open("stream", "wb") as stream:
        subprocess.run([program.path], env={"MEMPROF_OPTIONS": "log_path=stdout"}, stdout=stream,
                       check=True)
    data = Path("stream").read_bytes()
    assert data.count(b"\x81rforpm\xff") == 3 and not Dump(data).flags & DUMPED_AT_EXIT
    listing = profmill("show", "--memory", "stream", "--profiled-binary", program.path)
    assert re.findall(r"AllocCount: (\d+)", listing.stdout) == ["1"]


def test_the_program_can_move_its_profile_between_rounds():
    build_main(ONE_BLOCK + """
        __sanitizer_set_report_path("first");
        __memprof_profile_dump();
        assert(access(__sanitizer_get_report_path(), R_OK) == 0);
        __sanitizer_set_report_fd((void *)(long)creat("second", 0666));
        keep(malloc(25));""").run()
    assert read_dump(*Path().glob("first.*")).counts() == {24: 1}
    assert read_dump("second").counts() == {24: 1, 25: 1}


@both_builds
def test_every_way_to_exit_writes_and_keeps_the_status(kind):
    program = build_main(ONE_BLOCK + """
        if (!vfork()) _exit(0);
        if (!fork()) _exit(0);
        while (wait(NULL) > 0) continue;
        chdir("/");
        (void (*[])(int)){exit, _exit, _Exit, quick_exit}[atoi(argv[1])](7);""", kind=kind)
    for way in range(4):
        assert program.profile(way, status=7).counts() == {24: 1}
    program.run(0, status=7, options="dump_at_exit=0")
    assert raw_files() == []


@both_builds
def test_fatal_signals_write_when_asked(kind):
    program = build_main(ONE_BLOCK + "atoi(argv[1]) == SIGABRT ? abort() : raise(atoi(argv[1]));",
                         kind=kind)
    for number in (signal.SIGTERM, signal.SIGABRT, signal.SIGSEGV):
        dump = program.profile(int(number), status=-number, shared=ON_SIGNAL)
        assert dump.counts() == {24: 1} and not dump.flags & DUMPED_AT_EXIT
    program.run(int(signal.SIGTERM), status=-signal.SIGTERM)
    assert raw_files() == []


@both_builds
def test_the_program_does_not_see_the_handler(kind):
    dump = build_main(ONE_BLOCK + """
        struct sigaction old;
        assert(sigaction(SIGINT, NULL, &old) == 0 && old.sa_handler == SIG_DFL);
        assert(signal(SIGTERM, SIG_IGN) == SIG_DFL && signal(SIGTERM, SIG_DFL) == SIG_IGN);
        raise(SIGTERM);""", kind=kind).profile(status=-signal.SIGTERM, shared=ON_SIGNAL)
    assert dump.counts() == {24: 1}


def test_both_runtimes_in_one_program_write_on_a_signal():
    program = build_main("keep(malloc(777)); abort();", "-fprofile-instr-generate")
    assert program.profile(status=-signal.SIGABRT, shared=ON_SIGNAL).counts()[777] == 1
    assert "Maximum function count: 1" in profmill("show", "default.profraw").stdout


@both_builds
@pytest.mark.parametrize("handler, status",
                         [("SIG_DFL", -signal.SIGALRM), ("exit", signal.SIGALRM)])
def test_a_signal_that_lands_inside_malloc_still_gives_a_profile(kind, handler, status):
    program = build(f"""
        void *churn(void *unused) {{ for (;;) free(keep(malloc(40))); }}
        int main(void) {{
            pthread_t thread;
            keep(malloc(24));
            pthread_create(&thread, NULL, churn, NULL);
            signal(SIGALRM, {handler});
            free(keep(malloc(40)));
            ualarm(20000, 0);
            churn(NULL);
        }}""", kind=kind)
    for _ in range(3):
        counts = program.profile(status=status, shared=ON_SIGNAL, timeout=20).counts()
        assert counts[24] == 1 and counts[40] >= 1


def wait_for_blocks(count):
    deadline = time.monotonic() + 30
    while not (raw_files() and read_dump(*raw_files()).counts().get(24) == count):
        assert time.monotonic() < deadline
        time.sleep(0.01)


@both_builds
@pytest.mark.parametrize("shared", ["heap_dump_signal=USR2", "heap_dump_interval=1"])
def test_a_server_dumps_while_it_runs(kind, shared):
    program = build_main('for (char c; read(0, &c, 1) == 1; write(1, &c, 1)) keep(malloc(24));',
                         kind=kind)
    with subprocess.Popen([program.path], env=program.environment(shared=shared), bufsize=0,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        for count in (1, 2):
            server.stdin.write(b"x")
            assert server.stdout.read(1) == b"x"
            if "signal" in shared:
                server.send_signal(signal.SIGUSR2)
            wait_for_blocks(count)
    assert server.returncode == 0 and read_dump(*raw_files()).counts() == {24: 2}


def test_the_dump_thread_does_not_keep_the_program_alive():
    dump = build_main(ONE_BLOCK + "pthread_exit(NULL);").profile(shared="heap_dump_interval=900",
                                                                 timeout=20)
    assert dump.site(24)["count"] == 1


def test_file_names():
    program = build_main(ONE_BLOCK, "-fmemory-profile=built/in")
    program.run()
    program.run(options="log_path='new folder/heap':log_exe_name=1:log_suffix=.raw")
    (default,) = Path("built/in").iterdir()
    (chosen,) = Path("new folder").iterdir()
    assert re.fullmatch(r"memprof\.profraw\.\d+", default.name)
    assert re.fullmatch(r"heap\.program\.\d+\.raw", chosen.name)


def test_a_failed_dump_says_why_and_keeps_the_one_before():
    result = build("""
        #include <sys/resource.h>
        int main(void) {
            keep(malloc(24));
            __memprof_profile_dump();
            keep(malloc(25));
            setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, 100});
            errno = 1234;
            assert(__memprof_profile_dump() != 0 && errno == 1234);
        }""").run()
    assert re.search(r"cannot write the heap profile to .*\.\d+: File too large", result.stderr)
    assert read_dump(*raw_files()).counts() == {24: 1} and not list(Path().glob(".*"))


def test_later_sources_of_options_win():
    program = build("""
        const char *__memprof_default_options() { return "log_suffix=.b:malloc_context_size=7"; }
        int main(void) { keep(malloc(24)); }
        """, "-mllvm", "-memprof-runtime-default-options=log_path=a:log_suffix=.a")
    program.run(options="malloc_context_size=9")
    assert read_dump(*Path().glob("a.*.b")).stack_limit == 9


def test_help_and_warnings():
    program = build_main(ONE_BLOCK)
    stderr = program.run(options="help=1:colour=red:print_text=maybe:malloc_context_size=0").stderr
    assert "ignoring 'colour=red': unknown option" in stderr
    assert "ignoring 'print_text=maybe'" in stderr
    assert "malloc_context_size goes from 1 to 1024" in stderr
    assert "log_path='memprof.profraw'" in stderr and "dump_at_exit=1" in stderr
    assert "-lgcc_s" in program.run(options="fast_unwind_on_malloc=0").stderr
    assert "1 calls" in program.run(options="atexit=1").stderr


def test_options_that_change_the_allocator():
    build_main("assert(!keep(malloc(1048577)) && keep(realloc(keep(malloc(1048576)), 0)));").run(
        options="max_allocation_size_mb=1:allocator_may_return_null=1:"
                "allocator_frees_and_returns_null_on_realloc_zero=0")


def test_the_text_is_that_of_llvm_s_runtime():
    source = """
        static inline void *inlined(int size) { return keep(malloc(size)); }
        int main(void) {
            cpu_set_t here = {0};
            CPU_SET(sched_getcpu(), &here);
            sched_setaffinity(0, sizeof here, &here);
            REPEAT(i, 3) { char *block = inlined(8 + i * i); TOUCH(block, 0); free(block); }
        }"""

    def texts(kind):
        program = build(source, "-fno-unroll-loops", "-mllvm", "-memprof-histogram", kind=kind)
        for options in ("", "print_terse=1", "symbolize=0"):
            text = program.run(options="print_text=1:log_path=stdout:external_symbolizer_path="
                                       f"{tool('llvm-symbolizer-22')}:{options}").stdout
            if kind == STOCK:
                text = re.sub(r" +#0 .*\n", "", text)
            # LLVM's stacks end at the first function of libc, which has no frame pointer.
            text = re.sub(r"(libc.*\n)( +#.*\n)+", r"\1", text)
            yield re.sub(r"0x\w+|#\d|BuildId: \w+|(\./)?csu/|lifetime \(.*|overlaps: \d|"
                         r"(?<=/1\.00/1/1/).*|Histogram.*", "", text)

    ours = list(texts(LINKED))
    assert "size (ave/min/max) 9.66 / 8 / 12" in ours[0] and " in inlined " in ours[0]
    assert ours == list(texts(STOCK))


@pytest.mark.parametrize("kind", [LINKED, STOCK])
def test_preloading_leaves_an_instrumented_program_to_its_own_runtime(kind):
    program = build_main(ONE_BLOCK + "signal(SIGINT, SIG_IGN);", kind=kind)
    run(program.path, env={"LD_PRELOAD": PRELOAD, "PROFMILL_OPTIONS": ON_SIGNAL})
    assert read_dump(*raw_files()).site(24)["TotalAccessCount"] == 1


def test_llvm_reads_a_preloaded_program_s_profile():
    program = build_main(ONE_BLOCK, kind=PRELOADED)
    program.run()
    listing = llvm_profdata("show", "--memory", *raw_files(), "--profiled-binary", program.path)
    assert "TotalSize: 24" in listing.stdout
