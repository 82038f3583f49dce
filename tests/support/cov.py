"""Small projects for `profmill cov`, and readers of its reports."""
import collections
import json
from pathlib import Path

from .tools import clang, profmill, run, tool

COVERAGE = ["-fprofile-instr-generate", "-fcoverage-mapping", "-Wl,--build-id"]

SIGN = """\
int sign(int x)
{
    if (x < 0)
        return -1;
    if (x > 0)
        return 1;
    return 0;
}

int twice(int x)
{
    return 2 * x;
}
"""

MAIN = """\
#include <stdlib.h>
int sign(int x);
int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        sign(atoi(argv[i]));
    return 0;
}
"""


def write(files, folder="."):
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(errors="surrogateescape"))


def build(program, *arguments, release=22, cwd="."):
    Path(cwd, program).parent.mkdir(parents=True, exist_ok=True)
    clang(release, *COVERAGE, *arguments, "-o", program, cwd=cwd)


def record(raw, *command):
    run(*command, env={"LLVM_PROFILE_FILE": raw})


def sign_project(folder=".", sign=SIGN):
    """Builds build/app, which passes each of its arguments to sign()."""
    write({"src/lib/sign.c": sign, "src/main.c": MAIN}, folder)
    build("build/app", "src/lib/sign.c", "src/main.c", cwd=folder)


def git(*arguments, **options):
    return run(tool("git"), "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments,
               env={"GIT_CONFIG_GLOBAL": "/dev/null"}, **options)


def commit_all(folder="."):
    if not Path(folder, ".git").exists():
        git("init", "-b", "main", cwd=folder)
        write({".gitignore": "build*/\nraw*/\ntarget/\n*.info\n"}, folder)
    git("add", "-A", cwd=folder)
    git("commit", "-m", "Change", cwd=folder)


def cov(command, *arguments, **options):
    """The JSON report, with `files` keyed by path, and with what was printed as `stderr`."""
    result = profmill("cov", command, "--json", *arguments, **options)
    report = json.loads(result.stdout)
    return {**report, "files": {file["path"]: file for file in report["files"]},
            "stderr": result.stderr}


def lines(ranges):
    return [line for first, last in ranges for line in range(first, last + 1)]


def fraction(tally):
    return tally["covered"], tally["total"]


def line_fractions(report):
    return {path: fraction(file["lines"]) for path, file in report["files"].items()}


def lcov_lines(path, test=None):
    """The counts by file and line, of one test or added up over all records."""
    counts = collections.defaultdict(collections.Counter)
    name = source = ""
    for line in Path(path).read_text().splitlines():
        key, _, value = line.partition(":")
        if key == "TN":
            name = value
        elif key == "SF":
            source = value
        elif key == "DA" and test in (None, name):
            number, count = value.split(",")
            counts[source][int(number)] += int(count)
    return {source: dict(by_line) for source, by_line in counts.items()}
