"""Writes small projects for the commands that run a project's own build."""
import textwrap
from pathlib import Path

from support.tools import profmill

LIBRARY = """
    static __attribute__((noinline)) int step(int x) { return x % 3 ? x : x / 3; }
    int walk(int count) { int sum = 0; while (count--) sum += step(count); return sum; }
"""
MAIN = """
    int walk(int);
    int main(int argc, char **argv) { return walk(1000 * argc) == 0; }
"""
MAKEFILE = """
    CC = clang-22
    CFLAGS = -O2 -Werror
    app: main.o walk.o ; $(CC) $(CFLAGS) $^ -o $@
    %.o: %.c ; $(CC) $(CFLAGS) -c $(CURDIR)/$< -o $@
"""


def write_files(files, folder="."):
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))


def write_c_project(folder=".", **more):
    write_files({"walk.c": LIBRARY, "main.c": MAIN, "Makefile": MAKEFILE, **more}, folder)


def pgo(build, train, *more, **options):
    """With RUSTFLAGS set, profmill need not ask cargo for its configuration, which takes time."""
    return profmill("pgo", f"--build={build}", f"--train={train}", *more, timeout=500,
                    env={} if "cargo" in build else {"RUSTFLAGS": ""}, **options)
