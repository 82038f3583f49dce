"""Builds and runs programs with the profile runtime, and reads back what they counted.

To test the aarch64 archives under qemu-user, set PROFMILL_AARCH64_BUILD to a build of them.
"""
import functools
import os
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from support.tools import PROFMILL, llvm_profdata, profmill, run, tool

CROSS_BUILD = os.environ.get("PROFMILL_AARCH64_BUILD")
EMULATOR = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"] if CROSS_BUILD else []
native_only = pytest.mark.skipif(bool(CROSS_BUILD), reason="needs more than qemu-user offers")

IR = "-fprofile-generate"
FRONT_END = "-fprofile-instr-generate"
RELOCATABLE = ("-mllvm", "-runtime-counter-relocation")

# Does what its arguments say, one after the other. Each `call` makes one indirect call of work().
ACTOR = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
int __llvm_profile_write_file(void), __llvm_profile_dump(void);
int __llvm_profile_set_file_object(FILE *, int), __llvm_profile_is_continuous_mode_enabled(void);
void __llvm_profile_reset_counters(void), __llvm_profile_set_filename(const char *);
void __llvm_profile_set_dir_mode(unsigned);
const char *__llvm_profile_get_filename(void), *__llvm_profile_get_path_prefix(void);

volatile int sink;
int calls_in_destructor;
char from[600], to[600];
__attribute__((noinline)) void work(void) { sink++; }
void (*volatile target)(void) = work;
__attribute__((noinline)) void call(void) { target(); }
__attribute__((noinline)) void copy(size_t size) { memcpy(to, from, size); }
void repeat(int count) { while (count-- > 0) call(); }
__attribute__((destructor(101), no_profile_instrument_function)) void last(void)
{
    if (calls_in_destructor < 0) _exit(0);
    if (calls_in_destructor) repeat(calls_in_destructor);
}
int overflow(volatile char *up) { volatile char pad[999] = {*up}; return overflow(pad) + pad[1]; }
void leave(int number) { _exit(7); }
void reraise(int number) { signal(number, SIG_DFL); raise(number); }

int main(int argc, char **argv)
{
    void *library = NULL;
    setbuf(stdout, NULL);
#define ON(word) else if (strcmp(*argv, word) == 0)
#define NUMBER atoi(*++argv)
    while (*++argv) {
        if (0) {}
        ON("call") repeat(NUMBER);
        ON("copy") copy(NUMBER);
        ON("destructor") calls_in_destructor = NUMBER;
        ON("write") { errno = 77; int result = __llvm_profile_write_file();
                      printf("%d %d\n", result, errno); }
        ON("dump") __llvm_profile_dump();
        ON("reset") __llvm_profile_reset_counters();
        ON("name") { ++argv; __llvm_profile_set_filename(**argv ? *argv : NULL); }
        ON("tell") printf("%s|%s\n", __llvm_profile_get_filename(),
                          __llvm_profile_get_path_prefix());
        ON("mode") __llvm_profile_set_dir_mode(strtol(*++argv, NULL, 8));
        ON("continuous") printf("%d\n", __llvm_profile_is_continuous_mode_enabled());
        ON("object") { __llvm_profile_set_file_object(fopen(argv[1], argv[2]), atoi(argv[3]));
                       argv += 3; }
        ON("chdir") chdir(*++argv);
        ON("rename") { rename(argv[1], argv[2]); argv += 2; }
        ON("system") system(*++argv);
        ON("pid") printf("%d\n", getpid());
        ON("child") { int count = NUMBER; pid_t child = fork();
                      if (!child) { repeat(count); exit(0); }
                      printf("%d\n", child); }
        ON("wait") while (wait(NULL) > 0) {}
        ON("daemon") daemon(1, 1);
        ON("_exit") _exit(0);
        ON("pause") { puts("ready"); getchar(); }
        ON("limit") { int size = NUMBER; setrlimit(RLIMIT_FSIZE, &(struct rlimit){size, size}); }
        ON("raise") raise(NUMBER);
        ON("abort") abort();
        ON("crash") *(volatile int *)0 = 0;
        ON("overflow") overflow("");
        ON("leave-on") signal(NUMBER, leave);
        ON("reraise-on") signal(NUMBER, reraise);
        ON("is-default") { struct sigaction old; sigaction(NUMBER, NULL, &old);
                           printf("%d\n", old.sa_handler == SIG_DFL); }
#ifndef STATIC
        ON("open") library = dlopen(*++argv, RTLD_NOW);
        ON("enter") ((void (*)(int))dlsym(library, "enter"))(NUMBER);
        ON("close") dlclose(library);
#endif
        else return 2;
    }
    return 0;
}
"""

LIBRARY = """
volatile int NAME_sink;
__attribute__((noinline)) void NAME(void) { NAME_sink++; }
void (*volatile NAME_pointer)(void) = NAME;
void enter(int count) { while (count-- > 0) NAME_pointer(); }
"""


def cross_flags(release):
    if release in (18, 23):
        pytest.skip("this clang has no aarch64 system root")
    archive = f"{CROSS_BUILD}/lib/profmill/libprofmill_profile_v{8 if release < 18 else 10}.a"
    return ["--target=aarch64-linux-gnu", "-noprofilelib",
            f"-Wl,-u,__llvm_profile_runtime,{archive}"]


def build(output, source, *flags, release=22, language="c", stock=False):
    """Compiles and links `source`, with our runtime unless `stock`."""
    compiler = tool(f"clang{'++' if language == 'c++' else ''}-{release}")
    output = Path(output).resolve()
    wrapper = [] if stock or CROSS_BUILD else [PROFMILL, "wrap"]
    run(*wrapper, compiler, "-w", "-x", language, "-", "-x", "none", *flags, "-o", output,
        *(cross_flags(release) if CROSS_BUILD else []), input=source)
    return output


@functools.cache
def shared_folder():
    return tempfile.TemporaryDirectory()


@functools.cache
def built_once(source, *flags, **options):
    folder = tempfile.mkdtemp(dir=shared_folder().name)
    return build(Path(folder, "program"), source, *flags, **options)


def actor(*flags, release=22, stock=False):
    return built_once(ACTOR, *(flags or [IR]), "-ldl", release=release, stock=stock)


def library(name, *flags, release=22, stock=False):
    return built_once(LIBRARY.replace("NAME", name), *(flags or [IR]), "-fPIC", "-shared",
                      release=release, stock=stock)


def play(program, script="", file="p.profraw", env=None, quiet=True, **options):
    """Runs a program on the words of `script`. If `quiet`, the runtime must print nothing."""
    words = script.split() if isinstance(script, str) else script
    env = {**({} if file is None else {"LLVM_PROFILE_FILE": file}), **(env or {})}
    result = run(*EMULATOR, program, *words, env=env, **options)
    assert not (quiet and "LLVM Profile" in result.stderr), result.stderr
    return result


def start(program, script, file="p.profraw", **options):
    return subprocess.Popen([*EMULATOR, program, *script.split()], stdout=subprocess.PIPE,
                            env={**os.environ, "LLVM_PROFILE_FILE": file}, **options)


def play_together(program, script, count, file="p.profraw"):
    """Starts `count` actors, and lets them all exit at the same moment."""
    gate, key = os.pipe()
    actors = [start(program, f"{script} pause", file, stdin=gate, stderr=subprocess.STDOUT)
              for _ in range(count)]
    greetings = {process.stdout.readline() for process in actors}
    os.close(key)
    os.close(gate)
    endings = {(process.communicate()[0], process.returncode) for process in actors}
    assert (greetings, endings) == ({b"ready\n"}, {(b"", 0)})


def raws(folder="."):
    return sorted(Path(folder).glob("*.profraw"))


@dataclass
class Function:
    counters: list
    bitmap: list = field(default_factory=list)
    sites: list = field(default_factory=list)  # a dictionary from value to count for each


def parse_function(lines):
    words = iter(lines[2:])
    function = Function([int(next(words)) for _ in range(int(next(words)))])
    kinds = next(words, "0")
    if kinds.startswith("$"):
        function.bitmap = [int(next(words), 16) for _ in range(int(kinds[1:]))]
        kinds = next(words, "0")
    for _ in range(int(kinds)):
        next(words)
        for _ in range(int(next(words))):
            pairs = [next(words).rsplit(":", 1) for _ in range(int(next(words)))]
            function.sites.append({value: int(count) for value, count in pairs})
    return function


def read(*arguments, release=22):
    """The functions in the files, by default all here, as that release's llvm-profdata sees them.

    Release None reads with profmill, and so do 18 and 23, which have no llvm-profdata here.
    """
    command = ["merge", "--text", "-o", "-", *(arguments or raws())]
    if release in (None, 18, 23):
        result = profmill(*command)
    else:
        result = llvm_profdata(*command, "-j=1", release=release)
    assert "warning" not in result.stderr, result.stderr
    blocks = [[line for line in block.splitlines() if not line.startswith(("#", ":"))]
              for block in result.stdout.split("\n\n") if "# Func Hash" in block]
    return {lines[0]: parse_function(lines) for lines in blocks}


def calls(*arguments, name="work", release=22):
    function = read(*arguments, release=release).get(name)
    return function.counters[0] if function else 0


def calls_and_targets(*arguments, release=22):
    """How often the actor called work(), by its counter and by the value profile of its caller."""
    functions = read(*arguments, release=release)
    return functions["work"].counters[0], functions["call"].sites[0].get("work", 0)
