"""`order`: as good as LLVM's by LLVM's own measure, and usable by lld."""
import random
import re
from pathlib import Path

import pytest

from support.correlation import IR, build, train
from support.tools import llvm_profdata, profmill, run


def write(traces, names=None):
    names = names or sorted({name for trace in traces for name in trace})
    Path("traces").write_text(
        f":ir\n:temporal_prof_traces\n{len(traces)}\n{len(traces)}\n"
        + "".join(f"1\n{','.join(trace)}\n" for trace in traces)
        + "".join(f"\n{name}\n1\n1\n1\n" for name in names))
    return "traces"


def symbols(output):
    return [line for line in output.splitlines() if not line.startswith("#")]


def area(output):
    return float(re.search(r"page fault curve: (.*)", output)[1])


def features(draw):
    """Groups of functions that run together, each in some of the runs."""
    functions = draw.sample(range(3000), 3000)
    groups = [(draw.random() ** 2, draw.random(), functions[i:i + 30]) for i in range(0, 3000, 30)]
    return [[f for _, group in sorted((when + draw.gauss(0, 0.1), group)
                                      for chance, when, group in groups if draw.random() < chance)
             for f in group if draw.random() < 0.9] for _ in range(40)]


def modes(draw):
    """A few ways to start the program, which share some functions."""
    ways = [draw.sample(range(3000), 1000) for _ in range(5)]
    return [[f for f in draw.choice(ways) if draw.random() < 0.95] for _ in range(40)]


def jitter(draw):
    """One way to start, with its timing disturbed and with rare functions in between."""
    chances = [draw.choice([1, 1, 0.8, 0.3, 0.05]) for _ in range(3000)]
    return [[f for _, f in sorted((f + draw.gauss(0, 100), f) for f in range(3000)
                                  if draw.random() < chances[f])] for _ in range(40)]


@pytest.mark.parametrize("workload", [features, modes, jitter])
@pytest.mark.parametrize("seed", [1, 2])
def test_no_worse_than_llvm(workload, seed):
    traces = [[f"f{n}" for n in trace] for trace in workload(random.Random(seed))]
    command = ["order", write(traces), "--num-test-traces=10"]
    ours, theirs = profmill(*command).stdout, llvm_profdata(*command).stdout
    assert sorted(symbols(ours)) == sorted(symbols(theirs))
    assert area(ours) <= area(theirs)

    page_of = {name: place // 32 for place, name in enumerate(symbols(ours))}
    expected = 0
    for trace in traces[-10:]:
        touched = set()
        for name in filter(page_of.__contains__, trace):
            touched.add(page_of[name])
            expected += len(touched)
    assert area(ours) == expected
    assert profmill(*command).stdout == ours


def test_the_text_is_llvms():
    traces = [["a", "dir/x.c;b", "-[View draw:]"], ["a", "dir/x.c;b"], ["a", "new", "dir/x.c;b"]]
    ours, theirs = (re.sub("# Warning: Mach-O.*", "",
                           runner("order", write(traces), "--num-test-traces=1").stdout)
                    for runner in (profmill, llvm_profdata))
    assert ours == theirs and "# dir/x.c\nb\n" in ours


@pytest.mark.parametrize("name, lines", [
    ("x.c:b", "# x.c\nb"), ("[id]/x.c:b", "# [id]/x.c\nb"), ("x.m:+[A b:]", "# x.m\n+[A b:]"),
    ("ns::f", "ns::f")])
def test_static_functions_of_clang_17(name, lines):
    assert profmill("order", write([[name]])).stdout.endswith(f"-order_file.\n{lines}\n")


def test_repeats_and_unknown_functions_are_left_out():
    result = profmill("order", write([["a", "gone", "b", "a"]], names=["a", "b"]))
    assert symbols(result.stdout) == ["a", "b"] and "1 traced function" in result.stderr


def test_too_many_test_traces():
    messages = profmill("order", write([["a"], ["a"]]), "--num-test-traces=2", status=1).stderr
    assert "--num-test-traces must be smaller than" in messages


def test_the_order_does_not_replace_its_profile():
    assert "would replace" in profmill("order", write([["a"]]), "-o", "traces", status=1).stderr


def test_a_profile_without_traces():
    Path("plain").write_text(":ir\nf\n1\n1\n1\n")
    result = profmill("order", "plain")
    assert result.stdout.startswith("# Ordered 0 functions\n") and not symbols(result.stdout)
    assert "-pgo-temporal-instrumentation" in result.stderr


def test_lld_lays_the_functions_out_in_that_order():
    source = ("int third(void) { return 0; }\nstatic int second(void) { return third(); }\n"
              "int first(void) { return second(); }\nint main(void) { return first(); }")
    raw = train(build("p", None, "-mllvm", "-pgo-temporal-instrumentation", mode=IR, source=source))
    profmill("merge", raw, "-o", "merged")
    profmill("order", "merged", "--output=order")
    expected = ["main", "first", "second", "third"]
    assert symbols(Path("order").read_text()) == symbols(profmill("order", raw).stdout) == expected
    build("q", None, "-ffunction-sections", "-fuse-ld=lld", "-Wl,--symbol-ordering-file=order",
          "-Wl,--fatal-warnings", mode=[], source=source)
    assert [name for name in run("nm", "-nj", "q").stdout.split() if name in expected] == expected
