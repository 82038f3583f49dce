"""Builds and runs small programs with and without correlation."""
from pathlib import Path

from .tools import profmill, run, tool

KINDS = ["binary", "debug-info"]
OPTION = {"binary": "--binary-file", "debug-info": "--debug-info"}
IR = ["-fprofile-generate", "-mllvm", "-disable-vp"]
FRONT_END = ["-fprofile-instr-generate", "-fcoverage-mapping"]

# It includes no header, so that it compiles quickly and for any target.
PROGRAM = """
static int pick(int a, int b, int c) { return (a && b) || c; }
int never(int x) { return x && x > 3 ? 3 : 4; }
int work(int n)
{
    int sum = 0;
    for (int i = 0; i < n; i++)
        if (pick(i & 1, i & 2, i > 7))
            sum++;
    return sum;
}
int main(int argc, char **argv) { return work(9 + argc) > 100; }
"""


def correlate_flags(kind, release=22):
    if not kind:
        return []
    return ["-mllvm", "-debug-info-correlate" if release < 18 else f"-profile-correlate={kind}"]


def build(name, kind, *flags, source=PROGRAM, mode=IR, release=22):
    """Compiles `source`, as p.c, into `name`. `kind` None gives an ordinary instrumented build."""
    Path("p.c").write_text(source)
    run(tool(f"clang-{release}"), "-g", "-Wl,--build-id", "-Qunused-arguments", *mode,
        *correlate_flags(kind, release), "p.c", *flags, "-o", name)
    return name


def train(program, raw=None, *arguments):
    raw = raw or f"{program}.profraw"
    run(Path(program).resolve(), *arguments, env={"LLVM_PROFILE_FILE": raw})
    return raw


def merged(*arguments, **options):
    text = profmill("merge", "--text", *arguments, **options).stdout
    assert "# Counter Values:" in text
    return text


def ordinary_profile(*flags, **options):
    """What the same program gives without correlation."""
    return merged(train(build("ordinary", None, *flags, **options)))


def refusal(*arguments, **options):
    """The messages of a merge that must fail, and write nothing."""
    messages = profmill("merge", "-o", "refused.profdata", *arguments, status=1, **options).stderr
    assert not Path("refused.profdata").exists()
    return messages


def build_id(path):
    return run("readelf", "-n", path).stdout.split("Build ID: ")[1].split()[0]


def strip(path, output):
    run(tool("llvm-strip-22"), path, "-o", output)
    return output
