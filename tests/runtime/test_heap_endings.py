"""However a process ends or confines itself, its heap profile survives."""
import os
import re
import signal

import pytest

from support.heap_runtime import (FORKED, NO_ACCESS_COUNTS, PRELOADED, both_builds, build,
                                  build_main, pick, raw_files, read_dump, supervised)
from support.tools import llvm_profdata, profmill

STEPS = """
    #include <linux/filter.h>
    #include <linux/seccomp.h>
    #include <sys/prctl.h>
    #include <sys/resource.h>
    #include <sys/syscall.h>
    NOINLINE void branch(int path, int depth) {
        if (depth == 0) free(keep(malloc(5)));
        else if (path & 1) { branch(path >> 1, depth - 1); __asm__ volatile("nop"); }
        else branch(path >> 1, depth - 1);
    }
    #define ALLOW(name) BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##name, 0, 1), \\
                        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), ALLOW(brk), ALLOW(mmap), ALLOW(munmap),
        ALLOW(madvise), ALLOW(getpid), ALLOW(clock_gettime), ALLOW(exit_group),
        BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS)};
    int main(int argc, char **argv) {
        TOUCH(keep(malloc(123456)), 0);
        for (char **step = argv + 1; *step; step++) {
    #define IS(word) (strcmp(*step, word) == 0)
            if (IS("kill")) raise(SIGKILL);
            if (IS("term")) raise(SIGTERM);
            if (IS("exec")) execl("/bin/true", "true", NULL);
            if (IS("fail")) assert(execl("/", "folder", NULL) == -1 && errno == EACCES);
            if (IS("fork") && fork()) return wait(NULL) < 0;
            if (IS("clone") && syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)) return wait(NULL) < 0;
            if (IS("user") && geteuid() == 0) assert(setuid(65534) == 0);
            if (IS("root")) assert((geteuid() == 0 || !unshare(CLONE_NEWUSER)) && !chroot("jail"));
            if (IS("descriptors")) setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
            if (IS("seccomp"))
                assert(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
                       !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                              &(struct sock_fprog){sizeof filter / sizeof *filter, filter}));
            if (IS("work")) REPEAT(i, 2048) branch(i, 11);
        }
    }"""


@both_builds
def test_under_heap_run_nothing_takes_the_records(kind):
    program = build(STEPS, "-O0", kind=kind)
    os.mkdir("jail")
    for steps in ["work kill", "work exec", "fail work", "user work", "root work", "clone work",
                  "descriptors work", "seccomp work", "root descriptors fork work kill"]:
        _, dumps = supervised(program.path, *steps.split(),
                              status=-signal.SIGKILL if steps == "work kill" else 0)
        ours = [dump for dump in dumps if dump.command[0] == str(program.path)]
        sites = [site for dump in ours for site in dump.contexts if not site["inherited"]]
        assert sorted(pick(site, "max_size", "count", "live_blocks") for site in sites) == [
            (5, 1, 0)] * 2048 + [(123456, 1, 1)], steps
        assert len(ours) == 1 + ("fork" in steps or "clone" in steps)


def test_only_sigkill_costs_an_instrumented_process_its_access_counts():
    program = build(STEPS, "-O0")
    _, (dump,) = supervised(program.path, "kill", status=-signal.SIGKILL)
    assert dump.flags & NO_ACCESS_COUNTS
    assert dump.site(123456)["TotalLifetimeAccessDensity"] == 100
    _, (dump,) = supervised(program.path, "term", status=-signal.SIGTERM)
    assert not dump.flags & NO_ACCESS_COUNTS and dump.site(123456)["TotalAccessCount"] == 1


@both_builds
def test_without_heap_run_a_program_s_profile_survives_its_exec(kind):
    program = build(STEPS, "-O0", kind=kind)
    program.run("exec")
    (dump,) = [dump for dump in map(read_dump, raw_files()) if dump.command[0] != "true"]
    assert pick(dump.site(123456), "live_blocks", "TotalAccessCount") == (1, kind != PRELOADED)
    assert program.profile("fail", "work").counts() == {123456: 1, 5: 2048}


def test_heap_run_installs_no_handler():
    result, _ = supervised("grep", "SigCgt", "/proc/self/status")
    plain = os.popen("grep SigCgt /proc/self/status").read()
    assert result.stdout == plain


@pytest.mark.parametrize("number, options, writes", [
    (signal.SIGSEGV, "", True), (signal.SIGBUS, "", True), (signal.SIGFPE, "", True),
    (signal.SIGABRT, "", False), (signal.SIGABRT, "handle_abort=1", True),
    (signal.SIGSEGV, "handle_segv=0", False)])
def test_the_linked_build_writes_on_the_signals_that_llvm_s_does(number, options, writes):
    program = build_main(f"""
        struct sigaction old;
        assert(sigaction({number}, NULL, &old) == 0 && old.sa_handler == SIG_DFL);
        TOUCH(keep(malloc(24)), 0);
        raise({number});""")
    assert program.run(options=options, status=-number).stderr == ""
    assert [read_dump(path).site(24)["TotalAccessCount"] for path in raw_files()] == [1] * writes


def test_the_default_options_can_be_called_and_the_module_map_printed():
    program = build_main('keep(malloc(24)); return *__memprof_default_options();')
    stderr = program.run(options="print_module_map=1").stderr
    assert "Process memory map follows" in stderr and f"\t{program.path}\n" in stderr
    assert read_dump(*raw_files()).counts() == {24: 1}


def test_a_worker_s_accesses_to_a_table_from_before_the_fork_count():
    program = build("""
        #include <new>
        NOINLINE char *make(int size) { return (char *)keep(operator new(size)); }
        int main() {
            char *table = make(4096), *freed = make(100), *unused = make(200);
            TOUCH(table, 0);
            TOUCH(unused, 0);
            if (!fork()) {
                REPEAT(i, 2000000) TOUCH(table, i % 4096);
                TOUCH(freed, 0);
                operator delete(freed);
                _exit(0);
            }
            wait(NULL);
        }""", name="program.cpp")
    program.run()
    parent, child = sorted(map(read_dump, raw_files()), key=lambda dump: dump.flags & FORKED)
    assert parent.site(4096)["TotalAccessCount"] == 1
    assert {each["max_size"]: pick(each, "inherited", "TotalAccessCount", "live_bytes")
            for each in child.contexts} == {4096: (True, 2000000, 0), 100: (True, 1, 0)}
    assert child.site(4096)["stack"] == parent.site(4096)["stack"]
    profmill("merge", *raw_files(), "--profiled-binary", program.path, "-o", "merged")
    densities = re.findall(r"TotalLifetimeAccessDensity: (\d+)",
                           llvm_profdata("show", "--memory", "merged").stdout)
    assert max(map(int, densities)) >= child.site(4096)["TotalLifetimeAccessDensity"] > 100
