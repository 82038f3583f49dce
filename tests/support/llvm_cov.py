"""Runs the llvm-cov drop-in, reads its reports, and writes coverage mappings by hand."""
import collections
import hashlib
import json
import struct
from pathlib import Path

from .cov import COVERAGE, write
from .samples import uleb
from .tools import BUILD, clang, llvm_profdata, run, tool

LLVM_COV = BUILD / "libexec/profmill/llvm-cov"


def llvm_cov(*arguments, rules="profmill", release=22, env=None, **options):
    settings = {"PROFMILL_COV_RULES": rules, "PROFMILL_LLVM_VERSION": release, **(env or {})}
    return run(LLVM_COV, *arguments, env=settings, **options)


def real_llvm_cov(*arguments, release=22, **options):
    return run(tool(f"llvm-cov-{release}"), *arguments, **options)


def assert_same_as_llvm(*arguments, release=22):
    theirs = real_llvm_cov(*arguments, release=release).stdout
    ours = llvm_cov(*arguments, rules="llvm", release=release).stdout
    # Pytest would take minutes to compare megabytes that differ.
    if ours != theirs:
        at = next((i for i, pair in enumerate(zip(ours, theirs)) if len(set(pair)) > 1),
                  min(len(ours), len(theirs)))
        around = slice(max(at - 200, 0), at + 200)
        assert (arguments, ours[around]) == (arguments, theirs[around])
    return ours


def compile_program(program, *arguments, release=22, **options):
    is_cxx = any(str(word).endswith(".cc") for word in arguments)
    clang(release, *(["--driver-mode=g++", "-std=c++17"] if is_cxx else []), *COVERAGE, "-w",
          *arguments, "-o", program, **options)


def build_all(sources, programs, release=22):
    """`programs` maps each name to its compiler arguments."""
    write(sources)
    for program, arguments in programs.items():
        compile_program(program, *arguments.split(), release=release)


def run_and_merge(*commands, release=22, folder="."):
    """Leaves a raw file for each command in raw/, and their sum in `profile`."""
    for number, command in enumerate(commands):
        run(*f"./{command}".split(), env={"LLVM_PROFILE_FILE": f"raw/{number}.profraw"}, cwd=folder)
    llvm_profdata("merge", "-sparse", *sorted(Path(folder, "raw").iterdir()), "-o",
                  Path(folder, "profile"), release=release)


def objects(*paths):
    return [word for path in paths for word in ("-object", path)]


class Record:
    """One file of an lcov tracefile."""

    def __init__(self, text):
        self.lines, self.functions, self.totals = {}, {}, {}
        self.function_counts = []  # names may repeat
        self.branches = collections.defaultdict(list)
        for line in text.splitlines():
            key, _, value = line.partition(":")
            fields = value.split(",")
            if key == "DA":
                self.lines[int(fields[0])] = int(fields[1])
            elif key == "FNDA":
                self.functions[fields[1]] = int(fields[0])
                self.function_counts.append(int(fields[0]))
            elif key == "BRDA":
                self.branches[int(fields[0])].append(0 if fields[3] == "-" else int(fields[3]))
            elif key in ("LF", "LH", "BRF", "BRH", "FNF", "FNH"):
                self.totals[key] = int(value)

    def totals_of_detail(self):
        sides = [count for counts in self.branches.values() for count in counts]
        lists = {"L": self.lines.values(), "BR": sides, "FN": self.function_counts}
        return {key + end: total for key, counts in lists.items()
                for end, total in (("F", len(counts)), ("H", sum(map(bool, counts))))}


def parse_lcov(text):
    """From each file's name, without its folder, to its Record."""
    parts = text.split("end_of_record\n")[:-1]
    return {Path(part.split("\n")[0][3:]).name: Record(part) for part in parts}


def lcov(*arguments, profile="profile", warns=False, **options):
    result = llvm_cov("export", "-format=lcov", "-instr-profile", profile, *arguments, **options)
    assert warns is None or bool(result.stderr) == warns, result.stderr
    return parse_lcov(result.stdout)


def export(*arguments, profile="profile", **options):
    result = llvm_cov("export", "-instr-profile", profile, *arguments, **options)
    return json.loads(result.stdout)["data"][0]


def counter(index):
    return index << 2 | 1


def expansion(file_id):
    return file_id << 3 | 4


def mapping(*file_ids, expressions=()):
    """Each file id is a list of regions, and each region its numbers. All are in the first path."""
    return (uleb(len(file_ids), *[0] * len(file_ids), len(expressions))
            + b"".join(uleb(*operands) for operands in expressions)
            + b"".join(uleb(len(regions)) + b"".join(uleb(*region) for region in regions)
                       for regions in file_ids))


def padded(data):
    return data + bytes(-len(data) % 8)


def covmapping(path, functions):
    """A .covmapping file of version 5, from names to mappings. Every hash is 1."""
    def md5(data):
        return hashlib.md5(data).digest()[:8]

    text = b"\1".join(name.encode() for name in functions)
    names = uleb(len(text), 0) + text
    paths = uleb(len(path.encode())) + path.encode()
    table = uleb(1, len(paths), 0) + paths
    header = padded(struct.pack("<4I", 0, len(table), 0, 4) + table)
    records = [padded(md5(name.encode()) + struct.pack("<IQ", len(data), 1) + md5(table) + data)
               for name, data in functions.items()]
    start = b"llvmcovm" + struct.pack("<Q", 1) + uleb(len(names), 0) + names + uleb(len(header))
    return padded(start) + header + b"".join(records)
