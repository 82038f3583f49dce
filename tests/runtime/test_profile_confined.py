"""Programs that give up what a runtime needs: their user, root folder, descriptors or calls."""
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from support.profiled import FRONT_END, IR, actor, build, built_once, calls, library, native_only
from support.profiled import play, raws, read
from support.tools import PROFMILL, profmill, run, tool

pytestmark = native_only
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can confine a program")
NOBODY = 65534

# Each letter of the argument is a step. After `f`, the child does the rest while the parent waits.
CONFINED = r"""
#define _GNU_SOURCE
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#define OK(n) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##n, 0, 1), \
              BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
struct sock_filter rules[] = { /* what LLVM's runtime and a fork need */
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), OK(read), OK(write), OK(openat), OK(close), OK(lseek),
    OK(newfstatat), OK(fcntl), OK(ftruncate), OK(mmap), OK(munmap), OK(brk), OK(getpid), OK(prctl),
#ifdef SYS_mkdir
    OK(mkdir),
#else
    OK(mkdirat),
#endif
    OK(clone), OK(set_robust_list), OK(wait4), OK(exit_group),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
volatile int sink;
__attribute__((noinline)) void work(void) { sink++; }
void (*volatile target)(void) = work;
__attribute__((noinline)) void call(void) { target(); }
__attribute__((noinline)) void tick(int i) { if (i & 1) sink++; }
__attribute__((noinline)) void in_child(void) { sink++; }
__attribute__((noinline)) void spawn(void)
{
    if (fork() == 0) { in_child(); execl("/bin/true", "true", (char *)0); }
    wait(0);
}
__attribute__((noinline)) void storm(void) { for (int i = 0; i < 300; i++) tick(i), spawn(); }
void check(int failed) { if (failed) _exit(9); }
void follow(pid_t child) { int status; if (child) { wait(&status); _exit(status >> 8); } }
char stack[1 << 16] __attribute__((aligned(16)));
int late(void *parent) { while (getppid() == (long)parent) usleep(1000); call(); return 0; }
int main(int argc, char **argv)
{
    for (const char *step = argv[1]; *step; step++)
        switch (*step) {
        case 'w': call(); break;
        case 'f': follow(fork()); break;
        case 'F': follow(_Fork()); break;
        case 'C': clone(late, stack + sizeof stack, SIGCHLD, (void *)(long)getpid()); break;
        case 'v': if (vfork() == 0) { call(); _exit(0); } break;
        case 'u': check(setuid(65534)); break;
        case 'r': check(chroot("jail") || chdir("/")); break;
        case 'c': closefrom(0); break;
        case 'm': umask(0777); break;
        case 'n': check(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0})); break;
        case 'a': check(setrlimit(RLIMIT_AS, &(struct rlimit){1 << 25, 1 << 25})); break;
        case 'p': check(unshare(CLONE_NEWPID)); break;
        case 's': check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
                        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                              &(struct sock_fprog){sizeof rules / sizeof *rules, rules})); break;
        case 'S': storm(); break;
        case 'k': raise(SIGKILL); break;
        case 'x': _exit(0);
        }
}
"""


def confined(*flags):
    return built_once(CONFINED, *(flags or [IR]))


def collect(*command, status=0):
    return profmill("run", "-o", "out", "--fail-on-loss", "--", *command, status=status).stderr


@pytest.fixture
def public_folder(monkeypatch):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        monkeypatch.chdir(folder)
        yield Path(folder)


@pytest.mark.parametrize("steps", ["cmn", "cna", "s", pytest.param("rucmna", marks=as_root),
                                   pytest.param("pru", marks=as_root)])
def test_a_confined_process_and_its_children_keep_their_counts(steps):
    Path("jail").mkdir()
    collect(confined(), f"{steps}fwx")
    assert calls("out") == 1
    assert "lost" not in collect(confined(), f"{steps}fww").replace("1 process's value", "")
    assert read("out")["call"].sites == [{"work": 2}]


@pytest.mark.parametrize("steps, total", [("wFwx", 3), ("wvwx", 3), ("wCw", 4), ("fffwk", 1)])
def test_each_kind_of_fork(steps, total):
    collect(confined(), steps)
    assert calls("out") == total


@as_root
@pytest.mark.parametrize("launcher", [
    f"setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups ./", "chroot . /",
    "unshare --pid --fork --mount-proc ./", "unshare --user --net ./"])
def test_a_program_that_starts_confined(launcher, public_folder):
    shutil.copy(confined(FRONT_END, "-static"), "p")
    summary = collect("sh", "-c", f"for i in 1 2 3; do {launcher}p wx; done")
    assert "from 3 processes and 1 binary" in summary
    assert calls("out") == 3


@pytest.mark.parametrize("flags", [
    ["-flto", "-fuse-ld=lld"], ["-flto=thin", "-fuse-ld=lld"], ["-flto", "-fuse-ld=gold"],
    ["-flto", "-fuse-ld=bfd"], ["-fuse-ld=mold"], ["-static", "-Wl,--gc-sections"],
    ["-fsanitize=address"], ["-mllvm", "-pgo-temporal-instrumentation"]], ids=" ".join)
def test_each_way_to_link(flags):
    if "-fuse-ld=mold" in flags:
        tool("mold")
    collect(confined(IR, "-O1", *flags), "wfwfwk" if "-static" in flags else "wFwfwk")
    assert calls("out") == 1 + 2 + 3


def test_coverage_bytes_of_a_killed_child():
    collect(confined(FRONT_END, "-mllvm", "-enable-single-byte-coverage"), "fwk")
    assert (calls("out"), calls("out", name="tick")) == (1, 0)


@pytest.mark.parametrize("lightweight", [False, True])
def test_spawning_does_not_multiply_the_profile(lightweight):
    program = confined(FRONT_END, *["-mllvm", "-profile-correlate=binary"] * lightweight)
    options = [f"--binary-file={program}"] * lightweight
    assert "from 301 processes" in profmill("run", "-o", "out", *options, program, "S").stderr
    functions = read("out")
    assert [functions[name].counters for name in ("tick", "storm", "in_child")] == [
        [300, 150], [1, 300], [300]]


@pytest.mark.parametrize("script, total", [
    ("call 1 reset call 20 dump call 300 write reset call 4000 dump call 50000", 4020),
    ("call 1 write call 20 write reset call 300 write call 4000", 4321),
    ("call 1 child 20 wait reset call 300", 321), ("call 1 name mine call 20", 21),
    ("call 1 destructor 20", 21), ("call 1 destructor -1", 1), ("call 1 write _exit", 1)])
def test_the_programs_own_calls_mean_the_same_under_run(script, total):
    collect(actor(), *script.split())
    functions = read("out")
    assert (functions["work"].counters[0], functions["call"].sites[0]["work"]) == (total, total)
    assert "mine" not in script or calls("mine") == total


def test_libraries_under_run():
    alpha, beta = library("alpha"), library("beta")
    script = f"open {alpha} enter 2 close open {beta} enter 3 child 0 wait open {alpha} enter 4"
    assert "2 processes and 3 binaries" in collect(actor(), *script.split(), "_exit")
    assert [calls("out", name=name) for name in ("alpha", "beta")] == [6, 6]


def test_a_file_of_its_own_in_continuous_mode_is_named_as_a_loss():
    program = actor(IR, "-mllvm", "-runtime-counter-relocation")
    messages = collect("sh", "-c", f"{program} call 1; {program} name %cown call 2", status=1)
    assert "name %cown call 2' chose a file name with %c" in messages
    assert (calls("out"), calls("own")) == (1, 2)


def test_only_the_environment_lets_a_process_in():
    spoil = """PROFMILL_STORE=$(echo "$PROFMILL_STORE" | awk -F: -v OFS=: \\
        '{$1 = "/absent"; $4 = sprintf("%032d", 0); print}')"""
    messages = collect("sh", "-c", f'stat -c %a "${{PROFMILL_STORE##*:}}" >&2; {confined()} w; '
                                   f"{spoil} {confined()} wwx", status=1)
    assert messages.split()[0] == "700"
    assert calls("out") == 1 and "1 process that wrote nothing" in messages


AS_NOBODY = f"setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups"


@as_root
def test_another_user_reaches_neither_the_memory_nor_the_folder(public_folder):
    shutil.copy(confined(), "p")
    spoil = """$(echo "$PROFMILL_STORE" | awk -F: -v OFS=: '{$4 = sprintf("%032d", 0); print}')"""
    collect("sh", "-c", f"""umask 0; ./p w
        {AS_NOBODY} head -c 1 "${{PROFMILL_STORE%%:*}}" || echo memory >> refused
        {AS_NOBODY} ls "${{PROFMILL_STORE##*:}}" || echo folder >> refused
        PROFMILL_STORE={spoil} {AS_NOBODY} ./p ww""")
    assert Path("refused").read_text().split() == ["memory", "folder"]
    assert calls("out") == 1


@as_root
@pytest.mark.parametrize("ancestor, chosen", [(0, "named"), (NOBODY, "default")])
def test_only_an_ancestor_of_the_same_user_may_name_the_file(ancestor, chosen):
    launcher = built_once("""#include <stdlib.h>
        #include <unistd.h>
        int main(int argc, char **argv) {
            int ends[2];
            pipe(ends);
            int child = fork();
            if (child) setuid(atoi(argv[1]));
            close(ends[1]);
            if (child) return wait(0) < 0;
            read(ends[0], ends, 1);
            execve(argv[2], argv + 2, 0);
        }""", "-include", "sys/wait.h", stock=True)
    program = confined(IR, "-Wl,-u,pmrt_ancestor_variable")
    play(launcher, [ancestor, program, "w"], "named.profraw", env={"PROFMILL_STORE": "none"})
    assert [path.name[:len(chosen)] for path in raws()] == [chosen]


UNLOADING_HOST = """#include <dlfcn.h>
    #include <pthread.h>
    #include <sys/wait.h>
    #include <unistd.h>
    volatile int stop;
    void *forker(void *unused) {
        while (!stop) { if (!fork()) _exit(0); wait(0); }
        return 0;
    }
    int main(int argc, char **argv) {
        pthread_t threads[3];
        for (int i = 0; i < 3; i++) pthread_create(threads + i, 0, forker, 0);
        for (int i = 0; i < 200; i++) {
            void *library = dlopen(argv[1], RTLD_NOW);
            ((void (*)(int))dlsym(library, "enter"))(1);
            dlclose(library);
        }
        stop = 1;
        for (int i = 0; i < 3; i++) pthread_join(threads[i], 0);
    }"""


def test_a_library_is_unloaded_while_other_threads_fork():
    host = build("host", UNLOADING_HOST, "-ldl", "-pthread")
    play(host, [library("alpha", FRONT_END)], "%m.profraw")
    collect(host, library("alpha", FRONT_END))
    assert (calls(name="alpha"), calls("out", name="alpha")) == (200, 200)


@pytest.mark.parametrize("file", ["p.profraw", "new/%m.profraw"])
def test_a_seccomp_filter_made_for_llvms_runtime(file):
    for _ in range(2):
        play(confined(), "wsfw", file)
    assert calls(*Path().rglob("*.profraw")) == (4 if "%m" in file else 2)


def test_a_launchers_seccomp_filter():
    launcher = build("launcher", """#include <linux/filter.h>
        #include <linux/seccomp.h>
        #include <sys/prctl.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        #define NO(n) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##n, 0, 1), \\
                      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)
        struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), NO(rt_sigprocmask),
            NO(getcwd), NO(pwrite64), NO(madvise), NO(mremap), NO(socket), NO(clock_gettime),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
        int main(int argc, char **argv) {
            prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
            struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
            return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) || execv(argv[1], argv + 1);
        }""", stock=True)
    play(launcher, [confined(), "wfw"], "%m.profraw")
    collect(launcher, confined(), "wfw")
    assert (calls(), calls("out")) == (2, 3)


def test_mocks_of_libc_do_not_see_the_runtime():
    names = ["syscall", "mmap", "munmap", "open", "write", "pwrite", "close", "fcntl", "getpid",
             "clock_gettime", "pthread_mutex_lock", "prctl", "fork"]
    mocks = "".join(f"void __wrap_{name}(void) {{ __builtin_trap(); }}\n" for name in names)
    program = build("p", mocks + """void work(void) {}
        void (*volatile target)(void) = work;
        int main(void) { target(); }""", IR, *(f"-Wl,--wrap={name}" for name in names))
    for _ in range(2):
        play(program, file="%m.profraw")
    collect(program)
    assert (calls(), calls("out")) == (2, 1)


def test_a_library_whose_references_have_no_versions():
    forker = build("libforker.so", "int fork(void); int forks(void) { return fork(); }", "-shared",
                   "-fPIC", "-nostdlib", stock=True)
    play(build("p", "int forks(void); int main(void) { forks(); }", IR, forker, "-fuse-ld=bfd"))


@pytest.mark.parametrize("linker", ["bfd", "lld"])
@pytest.mark.parametrize("is_static", [True, False])
def test_a_link_with_musl(is_static, linker):
    machine = os.uname().machine
    folder = Path(f"/usr/lib/{machine}-linux-musl")
    tool("musl-gcc")
    kind = ["-static"] if is_static else [f"-Wl,-dynamic-linker,/lib/ld-musl-{machine}.so.1"]
    program = build("p", """#include <signal.h>
        void work(void) {}
        int main(void) { work(); if (signal(SIGTERM, SIG_DFL) == SIG_DFL) raise(SIGTERM); }""",
                    FRONT_END, *kind, f"-B{folder}", f"-L{folder}", f"-fuse-ld={linker}",
                    "-Wl,--gc-sections")
    play(program, env={"PROFMILL_OPTIONS": "write_on_signal=1"}, status=-signal.SIGTERM)
    collect(program, status=-signal.SIGTERM)
    assert (calls(), calls("out")) == (1, 1)


def test_the_folder_of_a_pool_exists_from_the_start():
    play(actor(), "_exit", "a/b/%m.profraw")
    assert Path("a/b").is_dir()


@as_root
def test_a_relative_name_below_a_folder_that_cannot_be_searched(public_folder):
    Path("closed/open").mkdir(parents=True)
    os.chmod("closed", 0o700)
    os.chmod("closed/open", 0o777)
    play(confined(), "uw", "%m.profraw", cwd="closed/open")
    assert calls(*raws("closed/open")) == 1


@as_root
def test_a_pool_on_a_full_tmpfs():
    Path("small").mkdir()
    program = built_once("char pad[1 << 18] __attribute__((section(\"__llvm_prf_cnts\")));"
                         "void work(void) {} void (*volatile target)(void) = work;"
                         "int main(void) { target(); }", IR)
    run("unshare", "--mount", "sh", "-ec", f"""mount -t tmpfs -o size=4m none small
        {program}; {program}; cat /dev/zero > small/fill || true
        {program}; {program}; {PROFMILL} merge -o out small/*.profraw""",
        env={"LLVM_PROFILE_FILE": "small/%m.profraw"})
    assert calls("out") >= 2


ON_SIGNAL = {"PROFMILL_OPTIONS": "write_on_signal=1"}


def test_a_library_sees_the_default_action_where_our_handler_stands():
    polite = build("libpolite.so", """#include <signal.h>
        #include <unistd.h>
        static void leave(int number) { _exit(7); }
        void enter(int number) {
            struct sigaction old;
            sigaction(number, 0, &old);
            if (old.sa_handler == SIG_DFL) signal(number, leave);
        }""", "-shared", "-fPIC", stock=True)
    play(actor(), f"open {polite} enter 15 raise 15", env=ON_SIGNAL, status=7)

    Path("p.rs").write_text("""extern "C" { fn enter(number: i32); fn raise(number: i32); }
        pub fn main() { unsafe { enter(15); raise(15); } }""")
    rustc = ["wrap", tool("rustc"), "-Cinstrument-coverage", "p.rs", "-L.", "-lpolite"]
    profmill(*rustc)
    play("./p", env={**ON_SIGNAL, "LD_LIBRARY_PATH": "."}, status=7)
    profmill(*rustc, "--crate-type=cdylib")
    assert "sigaction" not in run("nm", "-D", "--defined-only", "libp.so").stdout


def test_a_signal_that_arrives_in_sigsuspend_ends_the_program():
    program = build("p", """#include <signal.h>
        int main(void) {
            sigset_t all, none;
            sigfillset(&all), sigemptyset(&none);
            sigprocmask(SIG_BLOCK, &all, 0);
            raise(SIGTERM);
            sigsuspend(&none);
        }""", FRONT_END)
    play(program, env=ON_SIGNAL, status=-signal.SIGTERM)
    assert calls(name="main") == 1


@pytest.mark.parametrize("env", [{}, ON_SIGNAL])
def test_libfuzzer_keeps_its_handlers(env):
    program = built_once("""#include <stdlib.h>
        int LLVMFuzzerTestOneInput(const char *data, size_t size) {
            if (size) abort();
            return 0;
        }""",
                         FRONT_END, "-fsanitize=fuzzer")
    profmill("run", "-o", "out", program, env=env, status=77)
    assert list(Path().glob("crash-*"))
    assert calls("out", name="LLVMFuzzerTestOneInput") >= 1
