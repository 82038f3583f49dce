"""`overlap` on count profiles: LLVM's text, except where that misleads."""
import random
import re
from pathlib import Path

import pytest

from support.correlation import PROGRAM, build, train
from support.tools import llvm_profdata, profmill

CONTEXT_SENSITIVE = 1 << 60


def write(path, *records, header=":ir"):
    """Each record is a name, a hash, the counters, and any further lines."""
    lines = [header]
    for name, structure, counters, *rest in records:
        lines += ["", name, structure, len(counters), *counters, *rest]
    Path(path).write_text("".join(f"{line}\n" for line in lines))
    return path


def random_profile(path, seed):
    """Two of these share most functions, and differ in the structure of some."""
    draw = random.Random(seed)

    def count():
        return draw.choice([0, 0, 1, draw.randrange(1000), draw.randrange(10 ** 9)])

    def values(number):
        lines = [3]
        for kind, prefix in enumerate(["f", "", "vtable"]):
            lines += [kind, 1 + (number % 2) + (draw.random() < 0.05)]
            for _ in range(lines[-1]):
                targets = draw.sample(range(5), draw.randrange(4))
                lines += [len(targets), *(f"{prefix}{target}:{count() + 1}" for target in targets)]
        return lines

    return write(path, *(
        (f"f{n}", 1 + (draw.random() < 0.1),
         [count() for _ in range(1 + n % 4 + (draw.random() < 0.1))], *(values(n) if n % 3 else []))
        for n in draw.sample(range(60), 50)))


def assert_same_as_llvm(*arguments):
    ours = profmill("overlap", *arguments).stdout
    assert ours == llvm_profdata("overlap", *arguments).stdout and "Program level" in ours


def edge_overlap(*arguments):
    return re.findall(r"Edge profile overlap: (.*)%", profmill("overlap", *arguments).stdout)[-1]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("options", [[], ["--value-cutoff=0"], ["--value-cutoff=1000"],
                                     ["--instr", "--function=f1"]])
def test_random_profiles(seed, options):
    assert_same_as_llvm(*options, random_profile("base", seed), random_profile("test", seed + 10))


def test_indexed_profiles():
    for seed, name in enumerate(["base", "test"]):
        llvm_profdata("merge", random_profile("text", seed), "-o", name)
    assert_same_as_llvm("--value-cutoff=0", "base", "test")


@pytest.mark.parametrize("mode", ["-fprofile-generate", "-fprofile-instr-generate"])
def test_raw_profiles(mode):
    source = PROGRAM.replace("return work(", "int (*volatile f)(int) = work; return f(")
    build("p", None, mode=[mode], source=source)
    assert_same_as_llvm("--value-cutoff=1", train("p", "base"), train("p", "test", *"abcdefg"))


def test_output_file():
    inputs = [random_profile("base", 1), random_profile("test", 2)]
    assert profmill("overlap", *inputs, "-o", "out").stdout == ""
    assert Path("out").read_text() == profmill("overlap", *inputs).stdout


def test_context_sensitive_records_alone():
    base = write("base", ("f", CONTEXT_SENSITIVE, [7, 9]), header=":csir")
    test = write("test", ("f", CONTEXT_SENSITIVE, [70, 9]), header=":csir")
    assert_same_as_llvm("--cs", "--function=f", base, test)


def test_the_two_sets_of_records_are_kept_apart():
    """LLVM scores both sets against the total of one, and so reports over 100%."""
    base = write("base", ("f", 1, [30, 10]), ("f", CONTEXT_SENSITIVE, [1, 1]), header=":csir")
    test = write("test", ("f", 1, [10, 30]), ("f", CONTEXT_SENSITIVE, [9, 1]), header=":csir")
    assert (edge_overlap(base, test), edge_overlap("--cs", base, test)) == ("50.000", "60.000")


def test_repeated_records_are_added_first():
    repeated = write("repeated", ("f", 1, [3, 0]), ("g", 1, [4]), ("f", 1, [3, 2]))
    added = write("added", ("f", 1, [6, 2]), ("g", 1, [4]))
    other = write("other", ("f", 1, [1, 7]), ("g", 1, [4]))
    assert edge_overlap(repeated, added) == edge_overlap(added, repeated) == "100.000"
    assert edge_overlap(other, repeated) == edge_overlap(other, added) == "58.333"


def test_a_weak_function_in_two_objects_counts_once():
    weak = "__attribute__((weak)) int twin(int x) { return x + 1; }\n"
    Path("other.c").write_text(weak)
    raw = train(build("p", None, "other.c", source=weak + "int main() { return twin(twin(-2)); }"))
    profmill("merge", raw, "-o", "merged")
    assert edge_overlap(raw, "merged") == edge_overlap("merged", raw) == "100.000"
    assert profmill("overlap", raw, raw).stdout.count("count sum: 3\n") == 2


def test_a_damaged_name_is_refused():
    profmill("merge", write("text", ("parse", 1, [3])), "-o", "whole")
    Path("damaged").write_bytes(Path("whole").read_bytes().replace(b"parse", b"parsf"))
    for pair in ["whole", "damaged"], ["damaged", "whole"]:
        assert "does not match its MD5" in profmill("overlap", *pair, status=1).stderr


def test_pseudo_counts_are_not_counts():
    marked = write("marked", ("f", 1, [3, 1]), ("hot", 1, [(1 << 64) - 1, 0]))
    assert edge_overlap(marked, write("plain", ("f", 1, [3, 1]), ("hot", 1, [0, 0]))) == "100.000"


def test_totals_beyond_64_bits():
    huge = write("huge", ("f", 1, [1 << 63] * 3))
    assert edge_overlap(huge, huge) == "100.000"


def test_a_profile_without_counts():
    idle, busy = write("idle", ("f", 1, [0])), write("busy", ("f", 1, [1]))
    for pair in ([idle, busy], [busy, idle]):
        assert profmill("overlap", *pair).stdout == "Sum of edge counts for profile idle is 0.\n"


@pytest.mark.parametrize("arguments, message", [
    (["a"], "two profiles"), (["a", "missing"], "missing: No such file"),
    (["a", "a", "--similarity-cutoff=1"], "--similarity-cutoff"),
    (["a", "fe", "--cs"], "fe: --cs needs an IR profile"),
    (["fe", "a", "-o", "./a"], "would replace the profile")])
def test_refusals(arguments, message):
    write("a", ("f", 1, [1]))
    write("fe", ("f", 1, [1]), header=":fe")
    assert message in profmill("overlap", *arguments, status=1).stderr
