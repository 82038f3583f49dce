"""A short run of both runtimes on aarch64, built by a cross compiler and run by qemu."""
import json
from pathlib import Path

import pytest
from support.records import functions
from support.tools import BUILD, ROOT, clang, profmill, run, tool

TARGET = "aarch64-linux-gnu"
CROSS = BUILD / "aarch64"

COUNTED = """
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>
void in_parent(void) {}
void in_child(void) {}
int main(int argc, char **argv)
{
    if (fork() == 0) {
        in_child();
        return argc > 1 ? raise(SIGKILL) : 0;
    }
    wait(0);
    for (int i = 0; i < 3; i++)
        in_parent();
}
"""

ALLOCATING = """
#include <stdlib.h>
void *volatile block;
__attribute__((noinline)) void allocate(void) { block = malloc(1000); }
__attribute__((noinline)) void caller(void) { allocate(); free(block); }
int main(void)
{
    for (int i = 0; i < 7; i++)
        caller();
}
"""


@pytest.fixture(scope="module")
def emulator():
    command = [tool("qemu-aarch64"), "-L", f"/usr/{TARGET}"]
    run("cmake", "-S", ROOT, "-B", CROSS, "-G", "Ninja", "-DCMAKE_SYSTEM_NAME=Linux",
        f"-DCMAKE_C_COMPILER={tool('clang-22')}", f"-DCMAKE_C_COMPILER_TARGET={TARGET}",
        "-DPROFMILL_DEMANGLE=OFF", "-DPROFMILL_WERROR=ON")
    run("ninja", "-C", CROSS, "profmill_profile_v10", "profmill_signals", "profmill_heap",
        "profmill_heap_preload", timeout=500)
    return command


def build(source, *flags, instrument=None):
    """Links as `wrap` does for this machine, but with the archives of the cross build."""
    if instrument:
        link = profmill("flags", tool("clang-22"), instrument).stdout
        link = link.replace(str(BUILD), str(CROSS)).split()
        flags = [*flags, instrument, "-noprofilelib", "-Qunused-arguments", *link]
    Path("p.c").write_text(source)
    clang(22, f"--target={TARGET}", "-g", "p.c", *flags, "-Wl,--build-id", "-o", "p")


def calls(profile):
    return [functions(profile)[name]["counters"][0] for name in ("in_parent", "in_child")]


def test_counts_add_up_in_a_pool(emulator):
    build(COUNTED, instrument="-fprofile-instr-generate")
    for _ in range(2):
        run(*emulator, "./p", env={"LLVM_PROFILE_FILE": "raw/%m"})
    profmill("merge", "raw", "-o", "out")
    assert calls("out") == [6, 2]


def test_counts_survive_a_kill_under_run(emulator):
    build(COUNTED, instrument="-fprofile-instr-generate")
    profmill("run", "-o", "out", "--", *emulator, "./p", "kill")
    assert calls("out") == [3, 1]


def test_the_function_that_calls_exec_is_added(emulator):
    build("""#include <sys/wait.h>
        #include <unistd.h>
        int helper(void) { return fork(); }
        void spawn(void)
        {
            if (helper()) wait(0);
            else execl("/bin/echo", "echo", "1", "2", "3", "4", "5", "6", "7", "8", (char *)0);
        }
        int main(void) { spawn(); }""", instrument="-fprofile-instr-generate")
    assert profmill("run", "-o", "out", "--", *emulator, "./p").stdout == "1 2 3 4 5 6 7 8\n"
    assert [functions("out")[name]["counters"] for name in ("main", "spawn")] == [[1], [2, 1]]


@pytest.mark.parametrize("linked", [True, False], ids=["linked", "preloaded"])
def test_heap_stacks_pass_signed_return_addresses(emulator, linked):
    build(ALLOCATING, "-mbranch-protection=standard",
          instrument="-fmemory-profile" if linked else None)
    preload = ["-E", f"LD_PRELOAD={CROSS}/lib/profmill/libprofmill_heap_preload.so"]
    run(*emulator, "-cpu", "max", *([] if linked else preload), "./p",
        env={"MEMPROF_OPTIONS": "log_path=heap"})
    report = json.loads(profmill("heap", "report", "--json", *Path().glob("heap.*")).stdout)
    site, = (site for site in report["sites"] if site["function"] == "allocate")
    stack = [report["frames"][index]["function"] for index in site["contexts"][0]["frames"]]
    assert stack[stack.index("allocate"):][:3] == ["allocate", "caller", "main"]
    assert site["amounts"]["bytes"] == 7000
