"""File names, and each event once through writes, forks, libraries, destructors and signals."""
import os
import re
import resource
import signal
from pathlib import Path

import pytest

from support.profiled import (FRONT_END, IR, RELOCATABLE, actor, build, calls, calls_and_targets,
                              library, native_only, play, play_together, raws, read)
from support.tools import run

either_file = pytest.mark.parametrize("file", ["p.profraw", "%m.profraw"])
ON_SIGNAL = {"PROFMILL_OPTIONS": "write_on_signal=1"}


def written():
    return {str(path) for path in Path().rglob("*") if path.is_file() and path.stat().st_size}


def test_specifiers():
    pid = play(actor(), "pid", "%t/a/b/%h-%p-%b%q.x", env={"TMPDIR": Path.cwd()}).stdout.strip()
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", actor()).stdout)[1]
    assert written() == {f"a/b/{os.uname().nodename}-{pid}-{build_id}.x"}


@pytest.mark.parametrize("flag, variable, script, expected", [
    (FRONT_END, None, [], "default.profraw"),
    (FRONT_END, "100%z%", [], "100%z%"),
    (FRONT_END + "=built/in", None, [], "built/in"),
    (FRONT_END + "=built/in", "", [], "built/in"),
    (FRONT_END + "=built/in", "variable", [], "variable"),
    (FRONT_END + "=built/in", "variable", ["name", "new/call"], "new/call"),
    (FRONT_END + "=built/in", None, ["name", "call", "name", ""], "default.profraw"),
])
def test_precedence(flag, variable, script, expected):
    play(actor(flag), script, variable)
    assert written() == {expected}


@pytest.mark.parametrize("pattern, cause", [("%m%2m", "only once"), ("%t/x", "TMPDIR"),
                                            pytest.param("x" * 5000, "too long", id="long")])
def test_an_unusable_pattern_falls_back_to_the_default(pattern, cause, monkeypatch):
    monkeypatch.delenv("TMPDIR", raising=False)
    assert cause in play(actor(), "call 1", pattern, quiet=False).stderr
    assert calls("default.profraw") == 1


def test_the_name_as_the_program_sees_it():
    result = play(actor(), "tell name here tell chdir / tell", "a/b.profraw")
    assert result.stdout.splitlines() == ["a/b.profraw|a/", "here|",
                                          f"{Path.cwd()}/here|{Path.cwd()}/"]


def test_folder_mode():
    play(actor(), "mode 700 name private/p")
    assert Path("private").stat().st_mode & 0o777 == 0o700


def test_a_process_makes_its_own_folder_at_once():
    pid = play(actor(), "pid _exit", "%p/%m.profraw").stdout.strip()
    assert Path(pid).is_dir()


@either_file
def test_a_relative_name_is_resolved_at_start(file):
    Path("elsewhere").mkdir()
    play(actor(), "call 3 chdir elsewhere", file)
    assert (calls(), raws("elsewhere")) == (3, [])


@native_only
def test_a_run_replaces_the_last_but_adds_to_its_children():
    play(actor(), "call 100")
    play(actor(), ["call", 1, "system", f"{actor()} call 20", "system", f"{actor()} call 300"])
    assert calls() == 321


@native_only
@pytest.mark.parametrize("flags", [[], ["-no-pie"]])
def test_a_child_with_a_clean_environment_empties_the_file_and_both_still_count(flags):
    program = actor(IR, *flags)
    play(program, ["call", 100, "write", "system", f"env -i {program} call 20", "call", 3], None)
    assert calls_and_targets() == (123, 123)


@pytest.mark.parametrize("call", ["signal(SIGINT, SIG_IGN)", "sigaction(SIGINT, 0, 0)"])
def test_the_private_signal_calls_leave_dlerror_alone(call):
    play(build("p", f"""#include <dlfcn.h>
        #include <signal.h>
        int main(void) {{ dlopen("/missing.so", RTLD_NOW); {call}; return !dlerror(); }}""",
               IR, "-ldl"))


def test_failure_keeps_errno_and_the_exit_status():
    Path("file").touch()
    result = play(actor(), "write", "file/p.profraw", quiet=False)
    assert result.stdout == "-1 77\n"
    assert re.match('LLVM Profile Error: .*"/.*/file/p.profraw": Not a directory', result.stderr)


def test_devices_and_pipes():
    play(actor(), "write", "/dev/null")
    piped = play(actor(), "call 4", "/dev/stdout", text=True).stdout
    assert piped.startswith("\udc81rforpl")


@either_file
def test_repeated_writes_count_each_event_once(file):
    play(actor(), "call 40 write call 30 copy 1 write write call 30 copy 9", file)
    assert calls_and_targets() == (100, 100)
    assert read()["copy"].sites == [{"1": 1, "9": 1}]


def test_repeated_writes_do_not_make_a_file_grow():
    play(actor(), "call 1 write " * 20, "often")
    play(actor(), "call 20", "once")
    assert Path("often").stat().st_size == Path("once").stat().st_size


@pytest.mark.parametrize("ending", ["", "-%m"])
def test_each_file_gets_everything_once(ending):
    play(actor(), f"name a{ending} call 1 write name b{ending} call 2 write name a{ending} call 4")
    assert [calls_and_targets(*Path().glob(f"{name}*")) for name in "ab"] == [(7, 7), (3, 3)]


def test_a_file_that_was_moved_away_is_started_again():
    play(actor(), "call 1 write rename p.profraw old call 2")
    assert (calls("old"), calls()) == (1, 3)


@either_file
def test_reset_and_dump_pick_out_stretches(file):
    play(actor(), "call 1 reset call 20 dump call 300 write reset call 4000 dump call 50000", file)
    assert calls_and_targets() == (4020, 4020)


@pytest.mark.parametrize("mode", ["wb", "ab"])
def test_a_file_object_without_merging(mode):
    play(actor(), f"object mine {mode} 0 call 1 write call 2")
    assert (calls_and_targets("mine"), written()) == ((3, 3), {"mine"})


@either_file
@pytest.mark.parametrize("script", ["call 100 child 0 child 0 wait _exit",
                                    "call 100 child 1 wait call 20 child 3 wait call 4000",
                                    "call 100 child 1 wait reset call 20"])
def test_a_child_repeats_what_it_inherited_as_with_llvm(file, script):
    play(actor(stock=True), script, "stock/%m")
    play(actor(), script, file)
    assert calls_and_targets() == calls_and_targets(*Path("stock").iterdir())


@either_file
def test_a_daemon_keeps_what_was_counted_before(file):
    play(actor(), "call 100 daemon call 1", file)  # returns when the daemon closes its output
    assert calls_and_targets() == (101, 101)


def test_a_child_has_its_own_pid():
    pids = play(actor(), "pid call 100 child 1 child 2 wait call 5", "%p.profraw").stdout.split()
    assert [calls(f"{pid}.profraw") for pid in pids] == [105, 101, 102]


def test_forks_and_writes_from_many_threads():
    play(build("p", """#include <pthread.h>
        #include <stdlib.h>
        #include <sys/wait.h>
        #include <unistd.h>
        int __llvm_profile_write_file(void);
        void work(void) {}
        void *thread(void *unused) {
            for (int i = 0; i < 20; i++) {
                __llvm_profile_write_file();
                pid_t child = fork();
                if (!child) { work(); __llvm_profile_write_file(); _exit(0); }
                waitpid(child, 0, 0);
            }
            return 0;
        }
        int main(void) {
            pthread_t threads[4];
            for (int i = 0; i < 4; i++) pthread_create(&threads[i], 0, thread, 0);
            for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
        }""", FRONT_END, "-fprofile-update=atomic", "-pthread"), file="%m.profraw")
    assert calls() == 80


@either_file
def test_destructors_are_counted(file):
    play(actor(), "call 1 destructor 10", file)
    assert calls_and_targets() == (11, 11)


@either_file
def test_a_destructor_that_leaves_by_exit_loses_nothing(file):
    play(actor(), "call 3 destructor -1", file)
    assert calls_and_targets() == (3, 3)


def test_a_library_destructor_that_calls_back_is_counted():
    called = build("libcalling.so", """void (*callback)(void);
        void own(void) {}
        __attribute__((destructor)) void last(void) { own(); callback(); }""",
                   IR, "-shared", "-fPIC")
    play(build("p", """extern void (*callback)(void);
        void work(void) {}
        int main(void) { callback = work; }""", IR, called))
    assert (calls(), calls(name="own")) == (1, 1)


@either_file
def test_libraries_opened_and_closed(file):
    alpha, beta = library("alpha"), library("beta")
    play(actor(), f"call 1 open {alpha} enter 2 close open {beta} enter 3 child 0 wait "
                  f"open {alpha} enter 4 close child 0 wait", file)
    assert [calls(name=name) for name in ("work", "alpha", "beta")] == [3, 6, 9]


@native_only
def test_a_library_with_llvms_runtime_shares_the_file():
    play(actor(), f"call 1 write open {library('alpha', stock=True)} enter 2 close call 4")
    assert (calls(), calls(name="alpha")) == (5, 2)


def continuous(release=22):
    return actor(IR, *RELOCATABLE, release=release)


@pytest.mark.parametrize("release", [14, 22])
@pytest.mark.parametrize("file, total", [("%cp.profraw", 13), ("%c%m.profraw", 26)])
def test_continuous_mode_survives_a_kill_even_with_value_sites(release, file, total):
    for _ in range(2):
        result = play(continuous(release), "continuous call 4 write child 2 wait call 3 raise 9",
                      file, status=-signal.SIGKILL)
        assert result.stdout.startswith("1\n")
    assert (len(raws()), calls(release=release)) == (1 + ("%m" in file), total)


def test_continuous_mode_with_many_processes():
    program = actor(FRONT_END, *RELOCATABLE, "-fprofile-update=atomic")
    play_together(program, "call 1000", 20, "%c%m.profraw")
    assert calls() == 20000


def test_continuous_mode_keeps_bitmaps():
    program = build("p", """#include <unistd.h>
        int main(int c, char **v) { _exit(c > 1 && c > 2 ? 0 : 0); }""",
                    FRONT_END, "-fcoverage-mapping", "-fcoverage-mcdc", "-fprofile-continuous")
    for script in ("", "a", "a b"):
        play(program, script, "%c%m.profraw")
    assert read()["main"].bitmap == [7]


def test_continuous_mode_gives_a_child_its_own_file():
    pids = play(continuous(), "pid call 5 child 2 wait call 1 _exit", "%c%p.profraw").stdout.split()
    assert [calls(f"{pid}.profraw") for pid in pids] == [6, 7]


@pytest.mark.parametrize("file", ["%cp.profraw", "%c%m.profraw"])
def test_continuous_mode_does_not_grow_with_children_that_take_turns(file):
    play(continuous(), "child 1 wait", f"one/{file}")
    play(continuous(), "child 1 wait " * 30, file)
    assert [path.stat().st_size for path in raws()] == [path.stat().st_size for path in raws("one")]
    assert calls() == 30


def test_continuous_mode_set_by_the_program():
    play(continuous(), "call 1 name %clate call 2 name ignored _exit")
    assert (calls("late"), written()) == (3, {"late"})


def test_continuous_mode_with_a_file_object():
    for _ in range(2):
        play(continuous(), "call 1 object mine a+b 1 call 20 _exit", "%cp.profraw")
    assert (calls(), calls("mine")) == (1, 40)


def test_continuous_mode_with_several_libraries():
    alpha, beta = (library(name, IR, *RELOCATABLE) for name in ("alpha", "beta"))
    for _ in range(2):
        play(continuous(), f"call 1 open {alpha} enter 2 open {beta} enter 3 _exit", "%cp.profraw")
    assert [calls(name=name) for name in ("work", "alpha", "beta")] == [1, 2, 3]


def test_continuous_mode_without_the_compile_flag():
    result = play(actor(), "continuous call 3", "%cp.profraw", quiet=False)
    assert re.fullmatch("LLVM Profile Note: .*written at exit.*\n", result.stderr)
    assert (result.stdout, calls_and_targets()) == ("0\n", (3, 3))


def test_continuous_mode_where_no_file_can_be_made():
    # Unlike a folder without write permission, this one also refuses root.
    result = play(continuous(), "call 1 _exit", "/proc/self/%cp.profraw", quiet=False)
    assert result.stderr.startswith("LLVM Profile Error")


FATAL = [("raise 15", signal.SIGTERM), ("raise 2", signal.SIGINT), ("abort", signal.SIGABRT),
         ("crash", signal.SIGSEGV), ("overflow", signal.SIGSEGV),
         ("reraise-on 15 raise 15", signal.SIGTERM)]


@pytest.fixture
def no_core_files():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits SIG_IGN


@pytest.mark.usefixtures("no_core_files")
@pytest.mark.parametrize("script, number", FATAL)
def test_write_on_signal(script, number):
    play(actor(), f"call 5 {script}", "%m.profraw", status=-number)
    assert raws() == []
    play(actor(), f"call 5 write call 2 {script}", "%m.profraw", env=ON_SIGNAL, status=-number)
    assert calls_and_targets() == (7, 7)


@pytest.mark.parametrize("flags", [[IR], [IR, "-DSTATIC", "-static"]])
def test_the_program_keeps_its_own_handlers(flags):
    result = play(actor(*flags), "is-default 15 leave-on 15 is-default 15 call 5 raise 15",
                  env=ON_SIGNAL, status=7)
    assert result.stdout == "1\n0\n"
    assert "-static" in flags or calls() == 5


def test_an_ignored_signal_stays_ignored():
    play(actor(), "call 1 raise 15 call 2", env=ON_SIGNAL,
         preexec_fn=lambda: signal.signal(signal.SIGTERM, signal.SIG_IGN))
    assert calls() == 3


def test_a_signal_writes_every_module_that_is_still_loaded():
    script = f"call 1 open {library('alpha')} enter 2 close open {library('beta')} enter 3 raise 15"
    play(actor(), script, env=ON_SIGNAL, status=-signal.SIGTERM)
    assert [calls(name=name) for name in ("work", "alpha", "beta")] == [1, 2, 3]


def test_the_handler_outlives_the_library_that_installed_it():
    host = build("host", f"""#include <dlfcn.h>
        #include <signal.h>
        int main(void) {{
            void *first = dlopen("{library('alpha')}", RTLD_NOW);
            void *second = dlopen("{library('beta')}", RTLD_NOW);
            ((void (*)(int))dlsym(second, "enter"))(3);
            dlclose(first);
            raise(SIGTERM);
        }}""", "-ldl")
    play(host, env=ON_SIGNAL, status=-signal.SIGTERM)
    assert calls(name="beta") == 3


@pytest.mark.parametrize("options, warning", [
    (" Write_On_Signal = TRUE\r\n", ""), ("heap_dump_interval=5,write_on_signal='1'", ""),
    ("colour=red:write_on_signal=1", "'colour=red': unknown option"),
    ("write_on_signal=1 write_on_signal=maybe", "must be 0 or 1")])
def test_options(options, warning):
    result = play(actor(), "call 1 raise 15", env={"PROFMILL_OPTIONS": options},
                  status=-signal.SIGTERM)
    assert warning in result.stderr and bool(warning) == bool(result.stderr)
    assert calls() == 1
