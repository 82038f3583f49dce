"""`heap run` gets every process however it ends, and says what it cannot see; `heap snapshot`."""
import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from support.heap_reports import report_json
from support.tools import BUILD, PROFMILL, clang, profmill, run

SOURCE = r"""
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
void *volatile kept, *volatile list;
void hold(void) { kept = malloc(1000); }
void lose(void) { for (int i = 0; i < 100; i++) *(volatile char *)malloc(64) = 0; }
void map(void) { memset(mmap(0, 8 << 20, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, 8 << 20); }
void grow(void) { void **node = malloc(4000); *node = list; list = node; }
void spike(void) { free(kept = malloc(30 << 20)); }
void branch(int depth) {
    if (depth == 0) free(kept = malloc(1));
    else branch(depth - 1), branch(depth - 1);
}
/* Two contexts take turns to replace one block. Their records have a thousand others between. */
void swap(int overlaps) {
    void *volatile block = 0, *volatile next;
    for (long i = 0; i % 1000 || poll(&(struct pollfd){.events = POLLIN}, 1, 0) == 0; i++) {
        if (!overlaps) free(block), block = 0;
        next = malloc(100000), free(block), block = next;
        if (i == 0) branch(10);
        if (!overlaps) free(block), block = 0;
        next = malloc(100000), free(block), block = next;
        if (i == 0) printf("%d\n", getpid()), fflush(stdout);
    }
}
long now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}
int main(int argc, char **argv) {
    for (char **step = argv + 1; *step; step++) {
#define IS(word) (strcmp(*step, word) == 0)
        if (IS("hold")) hold();
        if (IS("lose")) lose();
        if (IS("map")) map();
        if (IS("spike")) spike();
        if (IS("swap")) swap(step[1] != 0);
        if (IS("touch")) memset(kept = malloc(200 << 20), 1, 200 << 20);
        if (IS("kill")) raise(SIGKILL);
        if (IS("crash")) raise(SIGSEGV);
        if (IS("exec")) execv(step[1], step + 1);
        if (IS("fork") && fork()) return wait(0) < 0;
        if (IS("wait") && printf("%d\n", getpid()) && !fflush(stdout)) getchar();
        if (IS("grow"))
            for (long start = now_ms(), done = 0; done < 2000; usleep(1000))
                for (; done < now_ms() - start; done++) grow();
    }
}
"""


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("builds")
    (folder / "app.c").write_text(SOURCE)
    for name, *flags in ["app"], ["static", "-static"], ["stock", "-fmemory-profile"]:
        clang(22, "-g", "app.c", "-o", name, *flags, cwd=folder)
    return folder


@pytest.fixture(autouse=True)
def programs(builds, in_empty_folder):
    for name in "app", "static", "stock":
        os.symlink(builds / name, name)


def heap_run(*command, options=(), **more):
    result = profmill("heap", "run", "--json", "-o", "report", *options, "--", *command, **more)
    return json.loads(Path("report").read_text()), result.stderr


def amount(document, function, key="count"):
    return sum(site["amounts"][key] for site in document["sites"] if site["function"] == function)


def endings(document):
    return {process["command"]: (process.get("end"), process.get("signal"))
            for process in document["processes"]}


def test_exec_loses_nothing():
    document, warnings = heap_run("./app", "hold", "exec", "./app", "hold", "hold")
    assert amount(document, "hold") == 3 and not warnings
    assert endings(document) == {"./app hold exec ./app hold hold": ("exec", None),
                                 "./app hold hold": ("exit", None)}


def test_a_killed_command_is_reported_without_a_figure_for_lost():
    document, warnings = heap_run("./app", "hold", "kill", status=-9)
    assert amount(document, "hold") == 1 and "lost_bytes" not in document["amounts"]
    assert "was killed by SIGKILL" in warnings


@pytest.mark.parametrize("command, crashed", [
    (["sh", "-c", "./app hold crash 2>&-; ./app hold; :"], "./app hold crash"),
    (["./app", "hold", "fork", "hold", "crash"], "./app hold fork hold crash")])
def test_a_crash_further_down_is_told(command, crashed):
    document, warnings = heap_run(*command)
    assert amount(document, "hold") == 2
    assert [process["command"] for process in document["processes"]
            if process.get("signal") == 11] == [crashed]
    assert "crashed with SIGSEGV" in warnings


@pytest.mark.parametrize("words, status", [("touch kill", -9), ("fork touch kill", 0)])
def test_a_killed_process_has_its_last_resident_memory(words, status):
    document, _ = heap_run("./app", *words.split(), status=status)
    assert [process["end"] for process in document["processes"]
            if 199 << 20 < process["max_rss_bytes"]] == ["signal"]


def test_many_processes_and_choosing_among_them():
    script = "for i in $(seq 60); do ./app hold & done; wait; ./app lose"
    document, warnings = heap_run("sh", "-c", script, options=["--keep=raw"])
    assert amount(document, "hold") == 60 and not warnings
    assert report_json("raw", "--process=./app lose")["amounts"]["bytes"] == 6400


@pytest.mark.parametrize("script, cause", [
    ("./static hold; :", "is a static program"),
    ("exec ./static hold", "is a static program"),
    ("env -i ./app hold", "was started with a cleared environment"),
    ("env -u LD_PRELOAD ./app hold", "was started with a cleared environment"),
    ("valgrind -q --tool=none ./app hold", "ran under valgrind"),
    ("./stock hold kill; :", "has LLVM's heap runtime")])
def test_what_is_not_seen_is_said_with_its_cause(script, cause):
    document, warnings = heap_run("sh", "-c", script, options=["--keep=raw"])
    (note,) = document["notes"]
    assert cause in note and " hold" in note and note in warnings
    assert report_json("raw")["notes"] == [note]


def test_merge_takes_a_folder_with_an_unseen_program():
    heap_run("./app", "hold", "exec", "./static", options=["--keep=raw"])
    assert "no cold hint" in profmill("merge", "raw", "-o", "merged").stderr


def test_scripts_and_chains_of_exec_raise_no_false_alarm():
    Path("script").write_text('#!/usr/bin/env sh\nexec env ./app "$@"\n')
    os.chmod("script", 0o755)
    document, warnings = heap_run("sh", "-c", "./script hold; ./absent 2>&-; exec ./script hold")
    assert amount(document, "hold") == 2 and not warnings


def test_llvms_runtime_among_ours():
    document, warnings = heap_run("sh", "-c", "./stock hold; ./app hold")
    assert amount(document, "hold") == 2 and not warnings


def test_a_dump_that_the_user_asks_for_is_not_counted_again():
    options = {"PROFMILL_OPTIONS": "heap_dump_interval=1"}
    script = 'until [ -n "$(find raw -name "memprof.profraw.$1")" ]; do sleep 0.1; done'
    with server(PROFMILL, "heap", "run", "--keep=raw", "-o", "table", "./app", "hold", "wait",
                env=options) as (_, pid):
        run("sh", "-c", script, "-", pid)
    assert amount(report_json("raw"), "hold") == 1


def test_a_folder_that_takes_no_files_costs_no_part_of_the_report():
    document, message = heap_run("sh", "-c", "rmdir raw; ./app hold", options=["--keep=raw"],
                                 status=1)
    assert amount(document, "hold") == 1 and "the report is whole, but that folder lacks" in message


def test_lost_mapped_and_resident_memory_and_their_budgets():
    budgets = ["--budget=lost=0", "--budget=rss=1G", "--budget=mapped=7M"]
    document, warnings = heap_run("./app", "hold", "lose", "map", options=budgets, status=1)
    assert amount(document, "hold", "lost_bytes") == 0
    assert amount(document, "lose", "lost_count") >= 99
    assert amount(document, "map", "mapped_bytes") == 8 << 20 < document["max_rss_bytes"]
    assert [each["outcome"] for each in document["budgets"]] == ["exceeded", "met", "exceeded"]
    assert "  lose  " in warnings and "  map  " in warnings


def test_growth_and_a_spike_in_a_real_run():
    document, _ = heap_run("./app", "hold", "spike", "grow")
    assert [site["function"] for site in document["sites"] if site["growing"]] == ["grow"]
    assert [spike["sites"][0]["function"] for spike in document["spikes"]] == ["spike"]
    assert max(point["live_bytes"] for point in document["timeline"]) == (30 << 20) + 1000


@contextmanager
def server(*command, env=None):
    """Gives the pid of the command and that of the program, which waits until the block ends."""
    with subprocess.Popen(command, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          env={**os.environ, **(env or {})}) as process:
        yield process.pid, int(process.stdout.readline())
    assert process.returncode == 0


def snapshot(*arguments):
    return json.loads(profmill("heap", "snapshot", "--json", *arguments).stdout)


def test_a_snapshot_of_a_running_server():
    with server(PROFMILL, "heap", "run", "-o", "table", "sh", "-c",
                "./app hold hold wait hold; :") as (supervisor, pid):
        document = snapshot(pid, "--keep=early")
        assert amount(document, "hold", "leaked_bytes") == 2000
        assert endings(document) == {"./app hold hold wait hold": ("running", None)}
        assert "lost_bytes" not in document["amounts"] and not document["written_at_exit"]
        both = snapshot(supervisor, pid, "--diff=early")
        assert (both["runs"], amount(both, "hold")) == (2, 2)
    assert "2.93 KiB in 3 blocks" in Path("table").read_text()


def test_a_snapshot_of_a_busy_server_invents_no_peak():
    with server(PROFMILL, "heap", "run", "-o", "table", "./app", "swap") as (_, pid):
        peaks = [snapshot("--topn=1", pid)["amounts"]["peak_bytes"] for _ in range(30)]
    assert 100000 <= min(peaks) and max(peaks) < 110000


def test_a_snapshot_of_a_busy_server_misses_no_block():
    with server(PROFMILL, "heap", "run", "-o", "table", "./app", "swap", "overlap") as (_, pid):
        live = {amount(snapshot(pid), "swap", "leaked_bytes") // 100000 for _ in range(30)}
    assert live <= {1, 2}


def test_a_snapshot_without_heap_run():
    preload = {"LD_PRELOAD": str(BUILD / "lib/profmill/libprofmill_heap_preload.so")}
    with server("./app", "hold", "wait", env=preload) as (pid, _):
        assert amount(snapshot(pid), "hold") == 1


def test_a_snapshot_needs_the_profiler():
    with server("./app", "wait") as (pid, _):
        assert "does not run in it" in profmill("heap", "snapshot", pid, status=1).stderr
    assert "no such process" in profmill("heap", "snapshot", pid, status=1).stderr
    assert "takes pids" in profmill("heap", "snapshot", "redis", status=1).stderr
    assert "heap snapshot" in profmill("--help").stdout
