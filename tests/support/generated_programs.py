"""Random programs with branches, loops, forks and endings, whose statements log that they ran.

A program is a list of lines, with one statement on each. The log is a mapped file with a byte for
each line, so it survives what the counters must. A parent waits for its child, which makes every
run the same. With WRITE_FIRST in the environment, a process writes its profile just before it ends
abnormally: that is how LLVM's runtime shows what should be counted.
"""
import random
from dataclasses import dataclass, field

EXIT, UNDERSCORE_EXIT, KILL, TERM, ABORT, OVERFLOW, EXIT_IN_DESTRUCTOR, EXEC = range(8)
ENDINGS = list(range(8))
KINDS = ["if", "else", "loop", "fork", "call"]

# It is compiled without instrumentation, but linked into the program.
SUPPORT = r"""
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
int __llvm_profile_write_file(void);
static char *log;
static unsigned state, *children;
static int leaves_in_destructor;
__attribute__((constructor)) static void start(void)
{
    log = mmap(0, 4096, PROT_WRITE, MAP_SHARED, open("log", O_RDWR), 0);
    children = mmap(0, 4, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    state = atoi(getenv("SEED"));
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}
__attribute__((destructor)) static void last(void) { if (leaves_in_destructor) _exit(0); }
void ran(int line) { log[line] = 1; }
int draw(int limit) { return ((state = state * 1664525 + 1013904223) >> 16) % limit; }
void reap(void) { wait(0); if (++*children > 40) exit(0); }
int raw_fork(void) { return syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0); }
static void *overflow(void *up) { char pad[999]; return (char *)overflow(pad) + 1; }
void end(int how)
{
    pthread_t thread;
    if (how == 0 || (leaves_in_destructor = how == 6)) exit(0);
    if (getenv("WRITE_FIRST")) __llvm_profile_write_file();
    if (how == 1) _exit(0);
    if (how == 2) raise(SIGKILL);
    if (how == 3) raise(SIGTERM);
    if (how == 4) abort();
    if (how == 5) pthread_create(&thread, 0, overflow, 0), pthread_join(thread, 0);
    execl("/bin/true", "true", (char *)0);
}
"""


@dataclass
class Language:
    prelude: str
    function: str
    main: str
    branch: str
    loop: str
    forks: list


C = Language("void ran(int), reap(void), end(int); int draw(int), fork(void), raw_fork(void);",
             "__attribute__((noinline)) static void f{}(void) {{", "int main(void) {",
             "if ({}) {{", "for (int i = draw(3); i > 0; i--) {", ["fork()"] * 3 + ["raw_fork()"])
RUST = Language('#![allow(warnings)] unsafe extern "C" { safe fn ran(line: i32); safe fn reap(); '
                "safe fn end(how: i32); safe fn draw(limit: i32) -> i32; safe fn fork() -> i32; }",
                "fn f{}() {{", "fn main() {", "if {} {{", "for _ in 0..draw(3) {", ["fork()"])


@dataclass
class Program:
    language: Language
    draw: random.Random
    endings: list
    lines: list = field(default_factory=list)
    logging: set = field(default_factory=set)  # the numbers of the lines that log

    def log(self):
        self.logging.add(len(self.lines) + 1)
        self.lines.append(f"ran({len(self.lines) + 1});")

    def end(self):
        self.lines.append(f"end({self.draw.choice(self.endings)});")

    def fork(self, function, depth):
        """Either process may be in the branch with the counter, and a child may go on after it."""
        call = self.draw.choice(self.language.forks if EXEC not in self.endings else ["fork()"])
        child_first = self.draw.random() < 0.5
        self.lines.append(self.language.branch.format(f"{call} {'==' if child_first else '!='} 0"))
        for is_child in (child_first, not child_first):
            if not is_child:
                self.lines.append("reap();")
            self.block(function, depth + 1)
            if is_child and (EXEC in self.endings or self.draw.random() < 0.8):
                self.end()
            self.lines.append("} else {")
        self.lines[-1] = "}"

    def block(self, function, depth):
        self.log()
        for _ in range(self.draw.randrange(1, 4) if depth < 2 else self.draw.randrange(2)):
            kind = self.draw.choice(KINDS) if depth < 2 else "call"
            if kind == "call" and function > 0:
                self.lines.append(f"f{self.draw.randrange(function)}();")
            elif kind == "fork":
                self.fork(function, depth)
            elif kind != "call":
                self.lines.append(self.language.loop if kind == "loop"
                                  else self.language.branch.format("draw(2) == 0"))
                self.block(function, depth + 1)
                if kind == "else":
                    self.lines.append("} else {")
                    self.block(function, depth + 1)
                self.lines.append("}")
            self.log()

    def text(self):
        return "\n".join(self.lines) + "\n"


def generate(seed, language, endings, functions=4):
    program = Program(language, random.Random(seed), endings, [language.prelude])
    for function in range(functions):
        program.lines.append(language.function.format(function))
        program.block(function, 0)
        program.lines.append("}")
    program.lines += [language.main, *(f"f{function}();" for function in range(functions))]
    program.end()
    program.lines.append("}")
    return program
