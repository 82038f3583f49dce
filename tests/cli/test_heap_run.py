"""`heap run` on real programs, and the reports that need a real run."""
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from support.heap_reports import function_names, report, report_json, site_names
from support.tools import BUILD, PROFMILL, clang, profmill, run, tool

SOURCE = """\
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
void *volatile kept;
static inline __attribute__((always_inline)) void lose(void) { kept = malloc(3000); }
__attribute__((noinline)) void leak(void) { lose(); }
__attribute__((noinline)) void spike(void) { free(kept = malloc(500000)); }
__attribute__((noinline)) void churn(void) { free(kept = malloc(1000)); }
int main(int argc, char **argv) {
    for (int i = atoi(argv[1]); i; i--) leak();
    for (int i = 0; i < 1000; i++) churn();
    spike();
    if (argc > 2 && write(1, "ready\\n", 6)) pause();
}
"""
FLAGS = ["-g", "-O1", "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls"]


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("builds")
    (folder / "app.c").write_text(SOURCE)
    clang(22, *FLAGS, "app.c", "-o", "plain", cwd=folder)
    clang(22, *FLAGS, "app.c", "-o", "stock", "-fmemory-profile", cwd=folder)
    profmill("wrap", tool("clang-22"), *FLAGS, "app.c", "-o", "ours", "-fmemory-profile",
             cwd=folder)
    return folder


@pytest.fixture(autouse=True)
def leaves_nothing_behind(in_empty_folder, monkeypatch):
    os.mkdir("it's tmp")
    monkeypatch.setenv("TMPDIR", "it's tmp")
    yield
    assert os.listdir("it's tmp") == []


def heap_run(*arguments, **options):
    return profmill("heap", "run", *arguments, **options)


def lines_of(result):
    return [" ".join(line.split()) for line in result.stdout.splitlines()]


def amounts(document, key):
    return {site["function"]: site["amounts"][key] for site in document["sites"]
            if site.get("file", "").endswith("app.c")}


@pytest.mark.parametrize("build", ["plain", "ours", "stock"])
def test_any_build(builds, build):
    result = heap_run("--json", "--", builds / build, 2)
    document = json.loads(result.stdout)
    assert amounts(document, "bytes") == {"churn": 1000000, "spike": 500000, "lose": 6000}
    assert ("lowest_density" in document["sites"][0]["coldness"]) == (build != "plain")
    assert not result.stderr


@pytest.mark.parametrize("release, flags", [(16, []), (22, ["-Wl,--build-id=none"])])
def test_llvms_runtime_without_build_ids(builds, release, flags):
    clang(release, *FLAGS, builds / "app.c", "-o", "app", "-fmemory-profile", *flags)
    assert amounts(json.loads(heap_run("--json", "./app", 2).stdout), "bytes")["lose"] == 6000


def test_peak_leaks_and_the_inline_chain(builds):
    heap_run("--keep=raw", "--", builds / "plain", 2)
    document = report_json("raw", "--by=peak")
    assert amounts(document, "peak_bytes") == {"spike": 500000, "lose": 6000, "churn": 0}
    assert amounts(document, "leaked_count") == {"spike": 0, "lose": 2, "churn": 0}
    assert site_names(document)[0] == "spike"
    assert lines_of(report("raw", "--by=leaks"))[3:6] == [
        "5.86 KiB 100.0% lose app.c:5", "inlined in leak app.c:6", "called by main app.c:10"]
    report("raw", "--pprof=heap.gz")
    traces = run(tool("go"), "tool", "pprof", "-traces", "-inuse_space", "heap.gz").stdout
    assert "5.86kB lose (inline) leak main" in " ".join(traces.split())


def test_diff_against_a_kept_run(builds):
    heap_run("--keep=before", builds / "plain", 2)
    text = heap_run("--diff=before", "--by=leaks", builds / "plain", 6).stdout
    assert "+11.7 KiB  +200%  lose" in text
    assert "not an empty folder" in heap_run("--keep=before", "true", status=1).stderr


def test_diff_after_a_rebuild_in_place(builds):
    shutil.copy(builds / "plain", "app")
    heap_run("--keep=before", "./app", 2)
    os.rename("app", "app.old")
    Path("app.c").write_text("\n\n" + SOURCE.replace("3000", "4024"))
    clang(22, *FLAGS, "app.c", "-o", "app")
    lines = lines_of(heap_run("--diff=before", "./app", 2))
    assert [line for line in lines if line.startswith("+")] == ["+2.00 KiB +34% lose app.c:7"]


def test_diff_when_lines_were_added_within_a_function():
    def build(body):
        Path("app.c").write_text("#include <stdlib.h>\nvoid *volatile kept;\n"
                                 f"int main(void) {{\n{body}}}\n")
        clang(22, "-g", "app.c", "-o", "app")

    def lines(*sizes):
        return "".join(f"kept = malloc({size});\n" if size else "\n" for size in sizes)

    build(lines(100, 200, 300))
    heap_run("--keep=before", "./app")
    os.makedirs("a/b/c")
    os.rename("app", "a/b/c/old")
    for sizes, expected in [((0, 100, 250, 300), [(100, 100), (200, 250), (300, 300)]),
                            ((50, 100, 200, 300), [(0, 50), (100, 100), (200, 200), (300, 300)]),
                            ((0, 0, 200, 300), [(100, 0), (200, 200), (300, 300)])]:
        build(lines(*sizes))
        result = heap_run("--json", "--diff=before", "--profiled-binary=a/b/c/old", "./app")
        assert sorted((site["base"]["bytes"], site["amounts"]["bytes"])
                      for site in json.loads(result.stdout)["sites"]) == expected
        assert not result.stderr


def test_all_processes_count_and_the_status_is_the_commands(builds):
    script = f"cd /; {builds}/plain 1; {builds}/ours 2; echo out; exit 7"
    result = heap_run("--folded", "--by=leaks", "-o", "stacks", "sh", "-c", script, status=7)
    assert result.stdout == "out\n"
    assert sorted(line.split(";main;")[1] for line in Path("stacks").read_text().splitlines()
                  if ";lose" in line) == ["leak;lose 3000", "leak;lose 6000"]


def test_a_script_around_an_instrumented_program_leaves_its_verdicts(builds):
    document = json.loads(heap_run("--json", "--cold-lifetime=0", "sh", "-c", "$0 1; :",
                                   builds / "stock").stdout)
    verdicts = {site["function"]: site["coldness"]["verdict"] for site in document["sites"]}
    assert verdicts["lose"] == "cold" and "unknown" in verdicts.values()


def test_a_server_that_is_stopped(builds):
    with subprocess.Popen([PROFMILL, "heap", "run", builds / "plain", "1", "wait"], text=True,
                          stdout=subprocess.PIPE) as server:
        assert server.stdout.readline() == "ready\n"
        server.terminate()
        assert "2.93 KiB not freed yet" in server.stdout.read()
    assert server.returncode == -signal.SIGTERM


def test_the_users_options_hold_but_cannot_divert_the_profile(builds):
    options = {"MEMPROF_OPTIONS": "log_path=elsewhere:print_text=1:malloc_context_size=1"}
    assert "churn 1000000" in lines_of(heap_run("--folded", builds / "plain", 0, env=options))


def test_an_installation_with_a_space_in_its_path(builds):
    for part in ("bin/profmill", "lib/profmill/libprofmill_heap_preload.so"):
        os.makedirs(Path("my tools", part).parent)
        shutil.copy(BUILD / part, Path("my tools", part))
    assert "churn" in run("my tools/bin/profmill", "heap", "run", builds / "plain", 0).stdout


def test_a_program_that_allocates_nothing():
    assert "Nothing was allocated" in heap_run("--html=page", "--pprof=profile", "true").stdout
    assert json.loads(heap_run("--json", "true").stdout)["sites"] == []


def test_when_there_is_no_profile(builds):
    clang(22, builds / "app.c", "-static", "-o", "static")
    assert "ignores LD_PRELOAD" in heap_run("./static", 0, status=1).stderr
    assert "absent" in heap_run("./absent", status=127).stderr
    assert "cannot write" in heap_run("--html=no/x", "touch", "ran", status=1).stderr
    assert not Path("ran").exists()


def test_a_failed_report_keeps_the_raw_files(builds):
    assert "the raw profiles are in" in heap_run("--by=peak", builds / "stock", 1, status=1).stderr
    (folder,) = Path("it's tmp").iterdir()
    assert site_names(report_json(folder, "--profiled-binary", builds / "stock"))[0] == "churn"
    shutil.rmtree(folder)


def test_a_cxx_site_is_the_users_line():
    Path("app.cpp").write_text("#include <vector>\n"
                               "namespace app { void fill() {"
                               "std::vector<int>().reserve(1e5); } }\n"
                               "int main() { app::fill(); }\n")
    clang(22, "--driver-mode=g++", "-g", "app.cpp", "-o", "app")
    lines = lines_of(heap_run("./app"))
    assert lines[3].endswith("% app::fill app.cpp:2")
    assert lines[4].startswith("via std::vector<int, std::allocator<int> >::reserve vector.tcc:")


def test_a_rust_site_is_the_users_line():
    Path("app.rs").write_text("fn fill() -> Vec<u8> { Vec::with_capacity(900000) }\n"
                              "fn main() { std::hint::black_box(fill()); }\n")
    run(tool("rustc"), "-g", "app.rs")
    document = json.loads(heap_run("--json", "./app").stdout)
    assert function_names(document, document["sites"][0]["frames"]) == ["app::fill"]


@pytest.mark.parametrize("command", [["heap", "run", "--html"], ["heap", "run", "-o"],
                                     ["run", "-o"]])
def test_an_output_never_replaces_the_program(builds, command):
    shutil.copy(builds / "plain", "app")
    assert "would replace" in profmill(*command, "app", "./app", 1, status=1).stderr
    assert Path("app").read_bytes() == (builds / "plain").read_bytes()
