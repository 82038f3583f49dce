"""`profmill run`, on real programs with LLVM's runtime and with ours."""
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support import correlation
from support.records import functions
from support.terminal import on_terminal, read_screen
from support.tools import PROFMILL, clang, llvm_profdata, profmill, run, tool

# Each letter of the argument is a step.
PROGRAM = r"""
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
volatile int interrupts;
void work(void) {}
void other(void) {}
void (*volatile target)(void) = work;
void call(void) { target(); }
void note(int number) { interrupts++; }
int main(int argc, char **argv)
{
    for (const char *step = argv[1]; *step; step++)
        switch (*step) {
        case 'w': call(); break;
        case 'o': other(); break;
        case 'k': raise(SIGKILL); break;
        case 'a': abort();
        case 'h': signal(SIGINT, note); signal(SIGTERM, note); break;
        case 'r': puts("ready"); fflush(stdout); break;
        case 'p': while (!interrupts) usleep(1000); break;
        case 's': usleep(400000); break;
        case 'i': printf("%d interrupts\n", interrupts); break;
        case 'd': if (fork()) _exit(0); break;
        case 'f': if (fork() == 0) { call(); exit(0); } break;
        case 'F': for (int i = 0; i < 60; i++)
                      if (fork() == 0) { usleep(i * 3000); call(); exit(0); }
        }
}
"""


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    (folder / "p.c").write_text(PROGRAM)
    clang(22, "-fprofile-generate", "-c", "p.c", cwd=folder)
    clang(22, "-fprofile-generate", "p.o", "-o", "stock", cwd=folder)
    profmill("wrap", tool("clang-22"), "-fprofile-generate", "p.o", "-o", "ours", cwd=folder)
    clang(22, "-fprofile-instr-generate", "p.c", "-o", "front-end", cwd=folder)
    return folder


@pytest.fixture(autouse=True)
def spool(programs, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{programs}:{os.environ['PATH']}")
    (tmp_path / "spool").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "spool"))
    return tmp_path / "spool"


VERDICT = {"stock": "processes that write files, as with LLVM's runtime, can be lost unseen\n",
           "ours": "each of these is complete\n"}
either_runtime = pytest.mark.parametrize("program", ["stock", "ours"])


def collect(script, *options, output="out", **settings):
    return profmill("run", "-o", output, *options, "--", "sh", "-c", script, **settings)


def calls(name="work", path="out"):
    return functions(path)[name]["counters"][0]


def as_text(*paths):
    return llvm_profdata("merge", "--text", "-o", "-", *paths).stdout


@either_runtime
def test_equals_llvm_on_one_file_for_each_process(program, spool):
    script = f"for i in 1 2 3 4 5 6; do {program} wwo & {program} w; done; wait"
    result = collect(script)
    assert result.stderr == ("profmill: wrote out from 12 processes and 1 binary; "
                             + VERDICT[program])
    run("sh", "-c", script, env={"LLVM_PROFILE_FILE": "raw/%p.profraw"})
    assert as_text("out") == as_text("raw")
    assert "work:18" in as_text("out")
    assert not list(spool.iterdir())


@either_runtime
def test_files_are_folded_while_the_command_runs(program):
    gone = 'while [ -n "$(ls "$TMPDIR"/*)" ]; do sleep 0.05; done'
    collect(f"for i in $(seq 300); do {program} w; done; {gone}", timeout=60)
    assert calls() == 300


def test_folds_processes_that_nobody_waits_for():
    script = ("import glob, os, time\n"
              "pid = os.spawnlp(os.P_NOWAIT, 'stock', 'stock', 'w')\n"
              "os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)\n"
              "while glob.glob(os.environ['TMPDIR'] + '/*/*'): time.sleep(0.02)")
    profmill("run", "-o", "out", "python3", "-c", script, timeout=30)
    assert calls() == 1


@either_runtime
def test_children_that_outlive_their_parent(program):
    assert "lost:" not in collect(f"{program} F").stderr
    assert calls() == 60


def test_a_parent_and_its_child_are_one_binary():
    assert "2 processes and 1 binary;" in collect("ours wfsw").stderr
    assert calls() == 4


@either_runtime
def test_a_daemon_is_no_loss(program):
    assert "lost:" not in collect(f"{program} dsw").stderr
    assert calls() == 1


def test_shared_libraries_and_older_compilers_are_binaries_of_their_own():
    Path("lib.c").write_text("void shared(void) {}")
    Path("main.c").write_text("void shared(void); int main(void) { shared(); }")
    clang(22, "-fprofile-generate", "-shared", "-fPIC", "lib.c", "-o", "lib.so")
    clang(14, "-fprofile-generate", "main.c", "./lib.so", "-o", "main")
    assert "from 3 processes and 3 binaries;" in collect("./main; ./main; stock w").stderr
    assert (calls("shared"), calls()) == (2, 1)


def test_rust():
    Path("main.rs").write_text("#[no_mangle] fn work() {} fn main() { work(); work(); }")
    run(tool("rustc"), "-Cinstrument-coverage", "main.rs")
    collect("./main; ./main")
    assert calls() == 4


@pytest.mark.parametrize("kind", correlation.KINDS)
def test_lightweight_profiles(kind, spool):
    correlation.build("light", kind)
    collect("./light", f"{correlation.OPTION[kind]}=light")
    assert correlation.merged("out") == correlation.ordinary_profile()

    messages = collect("./light", output="none", status=1).stderr
    assert correlation.OPTION[kind] in messages and "kept 1 raw file in" in messages
    assert correlation.merged(correlation.OPTION[kind], "light", spool) == correlation.merged("out")


def test_passes_on_input_output_arguments_and_status():
    result = profmill("run", "-o", "out", "sh", "-c", 'stock w; cat; echo "$@"; exit 7', "-",
                      "@x", "-o", "--help", input="in\n", status=7)
    assert result.stdout == "in\n@x -o --help\n"
    assert calls() == 1


def test_takes_the_options_of_merge():
    collect("stock w", "--sparse", "--llvm-version=14")
    assert "other" not in functions("out")
    llvm_profdata("show", "out", release=14)


def test_a_killed_process_with_llvms_runtime_is_named():
    result = collect("stock w; stock wsk; stock wsk; stock w")
    assert "'stock wsk' (2 times) ended without writing its profile" in result.stderr
    assert result.stderr.endswith("and 1 binary; lost: 2 processes that wrote nothing\n")
    assert calls() == 2
    collect("stock w; stock wk; true", "--fail-on-loss", status=1)


def test_a_killed_process_with_our_runtime_loses_only_its_values():
    result = collect("ours w; ours wk; ours wa; ours ok; true", "--fail-on-loss")
    assert "'ours wk' did not exit normally" in result.stderr and "'ours ok'" not in result.stderr
    assert "and 1 binary; lost: 2 processes' value profiles; a process that" in result.stderr
    assert (calls(), calls("other")) == (3, 1)


def test_no_loss_is_claimed_only_where_no_process_can_have_gone_unseen():
    assert profmill("run", "-o", "out", "ours", "w").stderr.endswith("; no loss\n")
    assert "no loss" not in profmill("run", "-o", "out", "stock", "w").stderr
    unseen = profmill("run", "-o", "out", "sh", "-c", "env -i $(which ours) w; exec ours w")
    assert "no loss" not in unseen.stderr
    seen = collect("front-end w; env -i $(which front-end) w", "--fail-on-loss", status=1)
    assert "lost: 1 default.profraw" in seen.stderr


def test_a_name_of_dev_null_keeps_a_process_out():
    assert "from 1 process " in collect("ours w; LLVM_PROFILE_FILE=/dev/null ours ww").stderr
    assert calls() == 1


@pytest.mark.parametrize("also_alone", [False, True], ids=["group", "as-timeout-does"])
def test_a_signal_to_the_group_arrives_once(also_alone):
    with subprocess.Popen([PROFMILL, "run", "-o", "out", "ours", "hrpsi"], stdout=subprocess.PIPE,
                          start_new_session=True) as process:
        assert process.stdout.readline() == b"ready\n"
        process.send_signal(signal.SIGSTOP)  # so that no delay of ours parts the two signals
        if also_alone:
            process.terminate()
        os.killpg(process.pid, signal.SIGTERM)
        process.send_signal(signal.SIGCONT)
        assert process.stdout.read() == b"1 interrupts\n"


@pytest.mark.parametrize("command, number, status", [
    (["stock", "whrp"], signal.SIGTERM, 0),
    (["ours", "wrp"], signal.SIGTERM, -signal.SIGTERM),
    (["ours", "wrp"], signal.SIGHUP, -signal.SIGHUP),
])
def test_signals_reach_the_command(command, number, status):
    with subprocess.Popen([PROFMILL, "run", "-o", "out", *command],
                          stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        process.send_signal(number)
        assert process.wait(20) == status
    assert calls() == 1


def test_ctrl_c_arrives_once_and_the_server_may_shut_down_slowly():
    command = ["sh", "-c", "trap 'exit 3' INT; stock hrpswi & wait"]
    with on_terminal("run", "-o", "out", *command) as (process, terminal):
        read_screen(terminal, until="ready")
        os.write(terminal, b"\x03")
        text = read_screen(terminal)
    assert "1 interrupts" in text and "lost:" not in text
    assert process.returncode == 3 and calls() == 1


def test_a_process_that_still_runs_is_reported_and_left_alone():
    script = "stock w; stock hrpi & echo $! > pid"
    with subprocess.Popen([PROFMILL, "run", "-o", "out", "sh", "-c", script], text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.wait(30) == 0
        os.kill(int(Path("pid").read_text()), signal.SIGTERM)
        output, messages = process.communicate()
    assert messages.endswith("lost: 1 process that still runs\n")
    assert output == "ready\n1 interrupts\n"


@pytest.mark.parametrize("wrap", [[], [PROFMILL, "wrap"]], ids=["stock", "ours"])
def test_continuous_mode_survives_a_kill(wrap, programs):
    run(*wrap, tool("clang-22"), "-fprofile-instr-generate", "-fprofile-continuous",
        programs / "p.c")
    assert "lost:" not in collect("./a.out wwk; ./a.out w",
                                  env={"LLVM_PROFILE_FILE": "%c"}).stderr
    assert calls() == 3
    profmill("run", "-o", "out", "env", "./a.out", "wwk", status=-signal.SIGKILL)
    assert calls() == 2


def test_the_command_inherits_our_signal_settings_and_no_descriptor():
    script = "grep -E 'SigBlk|SigIgn' /proc/self/status; ls /proc/self/fd"

    def settings(output):
        """glibc keeps signals 32 and 33 for itself, and claims 33 once a thread starts."""
        return re.sub(r"\b[0-9a-f]{16}\b", lambda mask: hex(int(mask[0], 16) & ~(3 << 31)), output)

    assert settings(collect(script, status=1).stdout) == settings(run("sh", "-c", script).stdout)


def test_a_damaged_file_is_kept_and_spoils_nothing_else(spool):
    Path("cut.sh").write_text('own=$(echo "$TMPDIR"/*)/$$; mkdir $own; head -c -8 raw > $own/x')
    run("stock", "ww", env={"LLVM_PROFILE_FILE": "raw"})
    messages = collect("stock w; sh cut.sh").stderr
    assert "truncated" in messages and messages.endswith("lost: 1 damaged file\n")
    assert calls() == 1
    profmill("merge", "--salvage", "-o", "all", "out", spool)
    assert calls(path="all") == 3


def test_profiles_of_another_kind_are_kept(spool):
    messages = collect("stock w; sleep 0.3; front-end ww", status=1).stderr
    assert "front-end instrumentation" in messages
    assert messages.endswith("lost: 1 file that does not merge\n")
    profmill("merge", "-o", "rest", spool)
    assert sorted([calls(), calls(path="rest")]) == [1, 2]


def test_the_sum_is_kept_if_the_output_cannot_be_written():
    Path("folder").mkdir()
    messages = collect("stock ww; rmdir folder", output="folder/out", status=1).stderr
    assert calls(path=re.search(r"the profile is in (.*) instead", messages)[1]) == 2


def test_the_command_may_clear_the_temporary_folder(spool):
    collect('rm -r "$TMPDIR"/*; sleep 0.1; stock w')
    assert calls() == 1 and not list(spool.iterdir())


@pytest.mark.parametrize("command, status, advice", [
    (["true"], 1, "-fprofile-generate"),
    (["sh", "-c", "exit 5"], 5, "-fprofile-generate"),
    (["stock", "wk"], -signal.SIGKILL, "profmill wrap"),
    (["./absent"], 127, "cannot run ./absent: No such file"),
    (["./spool"], 126, "cannot run ./spool: Permission denied"),
])
def test_without_a_profile_it_says_what_to_do(command, status, advice, spool):
    Path("out").write_text("old")
    assert advice in profmill("run", "-o", "out", *command, status=status).stderr
    assert Path("out").read_text() == "old" and not list(spool.iterdir())


@pytest.mark.parametrize("options, env, cause", [
    ([], {}, "-o before the command"),
    (["-o", "absent/out"], {}, "cannot write absent/out"),
    (["-o", "spool"], {}, "Is a directory"),
    (["-o", "-"], {}, "standard output"),
    (["-o", "out", "--binary-file=absent"], {}, "absent"),
    (["-o", "out"], {"TMPDIR": "absent"}, "set TMPDIR"),
])
def test_slips_show_before_the_command_runs(options, env, cause):
    assert cause in profmill("run", *options, "touch", "ran", env=env, status=1).stderr
    assert not Path("ran").exists()
