"""Builds and runs programs with the heap runtime, and reads the raw profiles that they write.

The tests give each allocation site a size of its own, and find its context by that.
"""
import itertools
import re
import shutil
import struct
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import pytest

from .heap_profiles import FIELDS, MAGIC
from .tools import BUILD, profmill, run, tool

PRELOAD = BUILD / "lib/profmill/libprofmill_heap_preload.so"
LINKED, PRELOADED, STOCK = "linked", "preloaded", "stock"
both_builds = pytest.mark.parametrize("kind", [LINKED, PRELOADED])

NO_ACCESS_COUNTS, DUMPED_AT_EXIT, SCANNED, FORKED = 1, 2, 4, 8
OWN_ALLOCATOR, SANITIZER = 1 << 8, 1 << 9
BLOCK = struct.Struct("<Q" + "".join(code for _, code, _ in FIELDS))

PRELUDE = r"""
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <sanitizer/allocator_interface.h>
#if __has_include(<sanitizer/memprof_interface.h>)
#include <sanitizer/memprof_interface.h>
#endif
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#define NOINLINE __attribute__((noinline))
#define REPEAT(i, count) for (long i = 0; i < (count); i++)
#define TOUCH(block, at) (((volatile char *)(block))[at] = 1)
/* Keeps the optimizer from removing an allocation. */
static inline void *keep(void *p) { __asm__ volatile("" : "+r"(p)::"memory"); return p; }
static inline void in_threads(long count, void *(*work)(void *)) {
    pthread_t threads[256];
    REPEAT(i, count) assert(pthread_create(&threads[i], NULL, work, (void *)i) == 0);
    REPEAT(i, count) pthread_join(threads[i], NULL);
}
static inline long megabytes_resident(const char *which) {
    char text[4096] = "";
    int fd = open("/proc/self/status", O_RDONLY);
    assert(read(fd, text, sizeof text - 1) > 0 && close(fd) == 0);
    return atol(strstr(text, which) + strlen(which) + 1) / 1024;
}
"""


@dataclass
class Segment:
    start: int
    end: int
    load_bias: int
    build_id: str
    path: str = ""


@dataclass
class Level:
    most: int
    last: int
    sites: list


class Dump:
    """The contexts are dicts of LLVM's field names and, in lower case, our extension's."""

    def __init__(self, data):
        magic, self.version, self.size, segments, blocks, stacks = struct.unpack_from("<6Q", data)
        assert magic == MAGIC and self.size <= len(data)
        self.data = data
        self.segments = [
            Segment(start, end, bias, build_id[:size].hex()) for start, end, bias, size, build_id
            in struct.iter_unpack("<4Q32s", data[segments + 8:blocks])]
        self.contexts = list(self.read_blocks(blocks))
        self.read_stacks(stacks)
        if data[48:56] == b"profmill":
            self.read_extension(segments)

    def word(self, offset):
        return struct.unpack_from("<Q", self.data, offset)[0]

    def read_blocks(self, start):
        offset = start + 8
        for _ in range(self.word(start)):
            names = ["id", *(name for name, _, _ in FIELDS)]
            context = dict(zip(names, BLOCK.unpack_from(self.data, offset)))
            counts = f"<{context['AccessHistogramSize']}{'Q' if self.version == 4 else 'H'}"
            context["histogram"] = list(struct.unpack_from(counts, self.data, offset + BLOCK.size))
            offset += BLOCK.size + struct.calcsize(counts)
            yield context

    def read_stacks(self, start):
        by_id = {context["id"]: context for context in self.contexts}
        offset = start + 8
        for _ in range(self.word(start)):
            depth = self.word(offset + 8)
            by_id[self.word(offset)]["stack"] = struct.unpack_from(f"<{depth}Q", self.data,
                                                                   offset + 16)
            offset += 16 + 8 * depth
        assert offset == self.size

    def table(self, index, layout):
        """The rows of the extension's table with that place among its tables."""
        offset, count = struct.unpack_from("<2Q", self.data, 192 + 16 * index)
        return list(struct.iter_unpack(layout,
                                       self.data[offset:offset + count * struct.calcsize(layout)]))

    def read_mappings(self):
        names = ["count", "total", "peak", "live_bytes", "flags", "series", "depth", "most"]
        self.mappings = [dict(zip(names, row)) for row in self.table(1, "<8Q")]
        frames = iter(self.table(2, "<Q"))
        for mapping in self.mappings:
            mapping["stack"] = [next(frames)[0] for _ in range(mapping["depth"])]

    def read_timeline(self, sample_count):
        sites = iter(self.table(4, "<2Q"))
        self.timeline = []
        for end_ms, rss, *levels in self.table(3, "<10Q"):
            point = {"end_ms": end_ms, "rss": rss}
            for kind, records, (most, _, last, count) in [("blocks", self.contexts, levels[:4]),
                                                          ("mapped", self.mappings, levels[4:])]:
                point[kind] = Level(most, last, [(records[index], size) for index, size
                                                 in itertools.islice(sites, count)])
            self.timeline.append(point)
        samples = [value for value, in self.table(5, "<Q")]
        for each in self.contexts + self.mappings:
            each["samples"] = samples[:each["series"] * sample_count][-sample_count:]

    def read_extension(self, end):
        (size, stride, self.flags, self.run_id, self.sequence, self.duration, self.peak,
         self.stack_limit, self.pid, _, self.ending, self.ending_code, _, _, self.peak_ms,
         self.peak_mapped, self.max_rss, _, _,
         sample_count) = struct.unpack_from("<2I6Q4I8Q", self.data, 56)
        names = ["count", "min_size", "max_size", "peak", "live_blocks", "live_bytes", "flags",
                 "short_lived", "lost_blocks", "lost_bytes", "series"]
        for i, context in enumerate(self.contexts):
            row = struct.unpack_from("<11Q", self.data, 48 + size + i * stride)
            context.update(zip(names, row))
            for bit, name in enumerate(["cut", "inherited", "by_new"]):
                context[name] = bool(context["flags"] >> bit & 1)
        self.command = b"".join(byte for byte, in self.table(0, "c")).decode().split("\0")[:-1]
        self.read_mappings()
        self.read_timeline(sample_count)
        paths = self.data[48 + size + len(self.contexts) * stride:end].split(b"\0")
        for segment, path in zip(self.segments, paths):
            segment.path = path.decode()

    def total(self, name):
        return sum(each[name] for each in self.contexts)

    def sites(self, size):
        return [each for each in self.contexts if each.get("max_size", each["MaxSize"]) == size]

    def site(self, size):
        (context,) = self.sites(size)
        return context

    def counts(self):
        """The number of blocks for each largest size."""
        sizes = {context["max_size"] for context in self.contexts if not context["inherited"]}
        return {size: sum(site["count"] for site in self.sites(size)) for size in sizes}

    def segment_of(self, address):
        (segment,) = [each for each in self.segments if each.start <= address < each.end]
        return segment

    def functions(self, context):
        """The stack's functions outside libc and the start-up code."""
        places = [(self.segment_of(address), address) for address in context["stack"]]
        questions = [f"{segment.path} {address - segment.load_bias}" for segment, address in places
                     if "/libc.so" not in segment.path]
        answers = run(tool("llvm-symbolizer-22"), "--no-inlines", *questions).stdout
        return [name for name in answers.splitlines()[::3] if name != "_start"]


def pick(context, *names):
    return tuple(context[name] for name in names)


def raw_files():
    return sorted(Path().glob("memprof.profraw.*"))


def read_dump(path):
    dump = Dump(Path(path).read_bytes())
    assert dump.size == len(dump.data)
    return dump


def supervised(*command, **more):
    """Runs a command under `heap run`, and returns its result and the dumps of its processes."""
    shutil.rmtree("kept", ignore_errors=True)
    result = profmill("heap", "run", "--keep=kept", "-o", "report", "--", *command, **more)
    return result, [read_dump(path) for path in sorted(Path("kept").iterdir())]


def valgrind(options, command, patterns, **more):
    """The numbers in valgrind's report. libc's memory stays allocated, as in a normal run."""
    report = run(tool("valgrind"), "--run-libc-freeres=no", "--run-cxx-freeres=no",
                 "--read-inline-info=no", *options, *command, **more).stderr
    report = report.replace(",", "")
    assert "Command:" in report
    return SimpleNamespace(**{name: sum(map(int, re.findall(pattern, report)))
                              for name, pattern in patterns.items()})


def memcheck(*command, **more):
    return valgrind(["--undef-value-errors=no", "--fair-sched=yes"], command,
                    {"lost_bytes": r"(?:definitely|indirectly) lost: (\d+)"}, **more)


def dhat(*command, **more):
    return valgrind(["--tool=dhat", "--dhat-out-file=/dev/null"], command,
                    {"bytes": r"Total: +(\d+)", "blocks": r"Total: .* in (\d+)",
                     "peak": r"t-gmax: (\d+)"}, **more)


@dataclass
class Program:
    path: Path
    kind: str

    def environment(self, options="", shared=""):
        preload = {"LD_PRELOAD": str(PRELOAD)} if self.kind == PRELOADED else {}
        return {"MEMPROF_OPTIONS": options, "PROFMILL_OPTIONS": shared, **preload}

    def run(self, *arguments, options="", shared="", timeout=60, **more):
        for path in raw_files():
            path.unlink()
        return run(self.path, *arguments, env=self.environment(options, shared), timeout=timeout,
                   **more)

    def profile(self, *arguments, **more):
        self.run(*arguments, **more)
        (path,) = raw_files()
        return read_dump(path)


def build(source, *flags, kind=LINKED, release=22, name="program.c"):
    """The preloaded kind is built as distributions do, without frame pointers."""
    Path(name).write_text(PRELUDE + source)
    output = Path(name).resolve().with_suffix(".so" if "-shared" in flags else "")
    mode = ["-fomit-frame-pointer"] if kind == PRELOADED else ["-fmemory-profile",
                                                               "-fno-omit-frame-pointer"]
    language = ["--driver-mode=g++", "-std=c++17"] if name.endswith(".cpp") else []
    command = [tool(f"clang-{release}"), *language, "-gdwarf-4", "-O1", "-w", "-fno-builtin",
               "-fno-optimize-sibling-calls", *mode, name, *flags, "-o", output]
    profmill("wrap", *command) if kind == LINKED else run(*command)
    return Program(output, kind)


def build_main(body, *flags, **more):
    return build(f"int main(int argc, char **argv) {{ {body}\nreturn 0; }}", *flags, **more)
