"""Odd ways to fork and exec under `run`: which lines show as run, and what `run` claims."""
import re
import subprocess
from pathlib import Path

import pytest

from support.profiled import FRONT_END, build, built_once, native_only, read
from support.tools import PROFMILL, profmill, run, tool

pytestmark = native_only
COVERAGE = [FRONT_END, "-fcoverage-mapping"]

PRELUDE = """#define _GNU_SOURCE
    #include <dlfcn.h>
    #include <pty.h>
    #include <signal.h>
    #include <stdio.h>
    #include <sys/syscall.h>
    #include <sys/wait.h>
    #include <unistd.h>
    #define APART __attribute__((noinline))
    int __llvm_profile_write_file(void);
    static char *const args[] = {"true", 0};
"""


def marked_counts(source, *flags):
    """Runs the program, and returns the counts of the lines that end in a comment."""
    Path("p.c").write_text(PRELUDE + source)
    profmill("wrap", tool("clang-22"), "-w", *COVERAGE, "p.c", *flags, "-o", "p")
    profmill("run", "-o", "out", "--fail-on-loss", "./p")
    text = run(tool("llvm-cov-22"), "export", "-format=lcov", "p", "-instr-profile=out",
               "p.c").stdout
    lines = (PRELUDE + source).splitlines()
    return [int(count) for line, count in re.findall(r"^DA:(\d+),(\d+)", text, re.M)
            if lines[int(line) - 1].endswith("//")]


@pytest.mark.parametrize("fork", ["helper()", "forkpty(&(int){0}, 0, 0, 0)"])
def test_the_function_that_calls_exec_shows_what_the_child_ran(fork):
    assert marked_counts(f"""
        int helper(void) {{ return fork(); }}
        void spawn(void) {{
            if ({fork} != 0) {{
                wait(0);
            }} else {{
                execl("/bin/true", "true", "1", "2", "3", "4", "5", "6", "7", (char *)0); //
            }}
        }}
        int main(void) {{
            spawn(); //
        }}""") == [1, 1]


@pytest.mark.parametrize("call", ['execv("/bin/true", args)',
                                  'execveat(0, "/bin/true", args, 0, 0)'])
def test_an_exec_in_tail_position_does_not_multiply_the_callers_caller(call):
    assert marked_counts(f"""
        APART void spawn(void) {{ if (fork() == 0) {call}; }}
        int main(void) {{
            for (int i = 0; i < 5; i++)
                spawn(), wait(0); //
        }}""", "-O2") == [5]


def test_a_child_that_writes_before_its_exec_adds_everything_as_with_llvm():
    assert marked_counts("""
        int helper(void) { return fork(); }
        void become(void) { __llvm_profile_write_file(); execv("/bin/true", args); }
        int main(void) {
            if (helper() != 0) {
                wait(0);
            } else {
                become(); //
            }
        }""") == [1]


def test_the_exec_of_a_vforked_child_is_not_its_parents():
    assert marked_counts("""
        int helper(void) { return fork(); }
        void spawn_and_leave(void) { if (!vfork()) execv("/bin/true", args); wait(0); _exit(0); }
        int main(void) {
            if (helper() != 0) {
                wait(0);
            } else {
                spawn_and_leave(); //
            }
        }""") == [1]


@pytest.mark.parametrize("fork, linker", [
    ("_Fork()", "bfd"), *(("syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)", linker)
                          for linker in ("gold", "lld"))])
def test_a_fork_without_handlers_parts_the_counters_of_every_module(fork, linker):
    flags = [f"-fuse-ld={linker}", "-Wl,--gc-sections"]
    forker = build("libforker.so", f"{PRELUDE} int raw_fork(void) {{ return {fork}; }}",
                   *COVERAGE, "-fPIC", "-shared", *flags)
    assert marked_counts("""
        int raw_fork(void);
        int main(void) {
            if (raw_fork() == 0) {
                _exit(0); //
            } else {
                wait(0); //
            }
        }""", forker, *flags) == [1, 1]


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
@pytest.mark.parametrize("fork", ["_Fork", "fork"])
def test_a_static_program_forks_either_way(fork, linker):
    assert marked_counts(f"""
        int main(void) {{
            if ({fork}() == 0) {{
                _exit(0); //
            }} else {{
                wait(0); //
            }}
        }}""", "-static", f"-fuse-ld={linker}") == [1, 1]


@pytest.mark.parametrize("kind, may_lack", [("-fprofile-generate", True), (FRONT_END, False)])
def test_a_kill_in_an_optimized_loop_is_not_called_complete(kind, may_lack):
    program = build("p", PRELUDE + """
        APART int step(int i) { return i == 1000 ? raise(SIGKILL) : 0; }
        int main(int argc, char **argv) {
            for (int i = 0; i < argc * 5000; i++) step(i);
        }""", kind, "-O2")
    said = profmill("run", "-o", "out", "--", "sh", "-c", f"{program}; true").stderr
    assert ("may lack the counts of the loops" in said, "is complete" in said) == (may_lack,
                                                                                   not may_lack)
    assert may_lack or 1001 in read("out")["main"].counters


def test_a_fork_without_handlers_between_loads_and_unloads():
    plugin = build("a.so", "void enter(void) {}", FRONT_END, "-fPIC", "-shared")
    Path("b.so").write_bytes(plugin.read_bytes())
    marked_counts("""
        void split(void) { if (_Fork() == 0) _exit(0); wait(0); }
        int main(void) {
            void *a = dlopen("./a.so", RTLD_NOW), *b = dlopen("./b.so", RTLD_NOW);
            ((void (*)(void))dlsym(b, "enter"))();
            dlclose(a), split(), dlclose(b), split();
        }""")
    assert read("out")["enter"].counters == [2]


@pytest.mark.parametrize("launcher", [[], [PROFMILL, "run", "-o", "out"]], ids=["alone", "run"])
def test_thread_sanitizer_finds_no_race_with_a_thread_that_still_counts(launcher):
    program = built_once(PRELUDE + """
        #include <pthread.h>
        int turns;
        void *count(void *unused) {
            for (;;) __atomic_add_fetch(&turns, 1, __ATOMIC_RELAXED), usleep(100);
        }
        int main(void) {
            pthread_create(&(pthread_t){0}, 0, count, 0);
            while (!__atomic_load_n(&turns, __ATOMIC_RELAXED)) usleep(100);
            if (fork() == 0) execv("/bin/true", args);
            wait(0);
        }""", FRONT_END, "-fprofile-update=atomic", "-fsanitize=thread")
    result = run(*launcher, program, env={"TSAN_OPTIONS": "atexit_sleep_ms=0"})
    assert "ThreadSanitizer" not in result.stderr


SPAWNER = PRELUDE + """
    int main(int argc, char **argv) {
        for (const char *step = argv[1]; *step; step++)
            switch (*step) {
            case 'i': signal(SIGCHLD, SIG_IGN); break;
            case 'v': if (!vfork()) execve("/bin/true", args, 0); wait(0); break;
            case 'e': execve("/bin/true", args, 0); break;
            case 'E': execl(argv[0], argv[0], step + 1, (char *)0); break;
            case 'l': ((__typeof__(execve) *)dlsym(0, "execve"))("/bin/true", args, 0); break;
            case 'd': daemon(1, 1); break;
            case 'p': getchar(); break;
            case 'k': raise(SIGKILL);
            }
    }"""


@pytest.mark.parametrize("steps, knows", [
    ("k", True), ("E", True), *((steps, False) for steps in ("v", "iv", "e", "Ee", "l"))])
def test_no_loss_needs_certainty_that_no_other_program_ran(steps, knows):
    result = profmill("run", "-o", "out", built_once(SPAWNER, FRONT_END), steps, status=None)
    assert result.stderr.endswith("no loss\n" if knows else "each of these is complete\n")


def test_a_daemon_that_has_spawned_is_reported_and_keeps_a_private_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with subprocess.Popen([PROFMILL, "run", "-o", "out", built_once(SPAWNER, FRONT_END), "dvp"],
                          text=True, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.wait(60)
        messages = process.communicate("")[1]
    assert messages.endswith("lost: 1 process that still runs\n")
    [folder] = tmp_path.glob("profmill-run-*")
    assert folder.stat().st_mode & 0o777 == 0o700 and list(folder.glob("*/*.profraw"))
