"""The drop-in's own rules, against what really ran."""
import collections
import itertools
import random
import re
from pathlib import Path

import pytest

from support.cov import write
from support.llvm_cov import (build_all, compile_program, export, lcov, llvm_cov, objects,
                              run_and_merge)
from support.tools import llvm_profdata, run, tool

LIBRARY = """\
inline int grade(int x) {
    if (x > 90)
        return 1;
    if (x > 50)
        return 2;
    return 3;
}
inline int mode(int x) {
#ifdef FAST
    if (x > 1)
        return 10;
#endif
    return x;
}
inline int plain(int x) {
#ifdef FAST
    x++;
#endif

    return x;
}
"""


def in_every_order(*programs, **options):
    """The library's record, which must not depend on the order of the objects."""
    reports = [llvm_cov("export", "-instr-profile=profile", *objects(*order)).stdout
               for order in itertools.permutations(programs)]
    assert len(set(reports)) == 1
    record = lcov(*objects(*programs), **options)["lib.h"]
    assert record.totals == record.totals_of_detail()
    return record


@pytest.mark.parametrize("release", [19, 22])
def test_an_unused_copy_hides_nothing(release):
    build_all({"lib.h": LIBRARY, "includes.cc": '#include "lib.h"\nint main() {}\n',
               "runs.cc": '#include "lib.h"\nint main() { return grade(70) - 2; }\n'},
              {"includes": "includes.cc", "runs": "runs.cc"}, release)
    run_and_merge("includes", "runs", release=release)
    record = in_every_order("includes", "runs")
    assert (record.functions["_Z5gradei"], record.lines[3], record.lines[5]) == (1, 0, 1)
    Path("raw/1.profraw").unlink()
    run_and_merge("includes", release=release)
    record = in_every_order("includes", "runs")
    assert (record.totals["BRF"], record.totals["BRH"], record.totals["FNF"]) == (4, 0, 3)


@pytest.mark.parametrize("profile", ["profile", "raw"])
def test_all_variants_count_and_each_run_once(profile):
    build_all({"lib.h": LIBRARY,
               "main.cc": '#include "lib.h"\nint main() { return mode(2) + plain(1) < 0; }\n'},
              {"fast": "main.cc -DFAST", "slow": "main.cc"})
    run_and_merge("fast", "slow")
    record = in_every_order("fast", "slow", profile=profile)
    assert (record.functions["_Z4modei"], record.lines[11], record.lines[13]) == (2, 1, 1)
    # Both builds of plain() have one hash, so a merged profile cannot say which of them ran.
    assert (record.functions["_Z5plaini"], record.lines[20]) == (2, 2)
    assert record.lines[17] == (1 if profile == "raw" else 2) and 19 not in record.lines


def test_programs_that_look_alike_keep_their_own_counts():
    source = "int main(int argc, char **argv) {\n if (argc > 1)\n  return 0;\n return 0;\n}\n"
    build_all({"a.c": source, "b.c": source, "c.c": "int main(void) { while (0); }\n"},
              {name: f"{name}.c" for name in "abc"})
    run_and_merge("a")
    files = lcov(*objects(*"abc"))
    assert [files[f"{name}.c"].totals["LH"] for name in "abc"] == [4, 0, 0]
    run_and_merge("a", "b 1")
    files = lcov(*objects(*"abc"), profile="raw")
    assert [[files[name].lines[n] for n in (1, 3, 4)] for name in ("a.c", "b.c")] == \
           [[1, 0, 1], [1, 1, 0]]


def test_a_stale_function_is_named_and_counts_as_not_run():
    source = "int edited(int x) { return x; }\nint main(void) { return edited(0); }\n"
    build_all({"a.c": source}, {"a": "a.c"})
    run_and_merge("a")
    build_all({"a.c": source.replace("return x", "return x ? 1 : 0")}, {"a": "a.c"})
    assert lcov("a", warns=True)["a.c"].functions == {"edited": 0, "main": 1}
    messages = llvm_cov("report", "a", "-instr-profile=profile", "-dump").stderr
    assert "a.c:1: edited counts as not run" in messages and "found for 'edited'" in messages
    assert "main" not in messages.replace(str(Path.cwd()), "")


def test_instantiations_cover_a_template_between_them():
    build_all({"t.cc": """\
#define BOTH(a, b) ((a) && (b))
template <class T> int sign(T x, bool y) {
    if (x < 0 && y)
        return -1;
    if constexpr (sizeof(T) == 4) {
        x = 0;
    }
    return BOTH(x, y);
}
int main() { return sign(-1, 1) + sign(1.0, 1) + sign(-1L, 0) + sign(1, 1); }
"""}, {"t": "t.cc -fcoverage-mcdc"})
    run_and_merge("t")
    record = lcov("t")["t.cc"]
    assert [record.lines[n] for n in (2, 3, 4, 6, 8)] == [4, 4, 1, 1, 3]
    assert record.branches == {3: [2, 2, 1, 1], 8: [2, 1, 1, 1]}
    assert record.totals == record.totals_of_detail() and record.totals["FNF"] == 2
    split = lcov("t", "-unify-instantiations=false")["t.cc"]
    assert split.totals == split.totals_of_detail() and split.totals["FNF"] == 4

    totals = export("t")["totals"]
    assert {key: (value["covered"], value["count"]) for key, value in totals.items()
            if key in ("mcdc", "branches", "functions", "instantiations")} == \
           {"mcdc": (4, 4), "branches": (8, 8), "functions": (2, 2), "instantiations": (4, 4)}
    assert totals["regions"]["percent"] == totals["lines"]["percent"] == 100


def test_a_region_of_one_instantiation_does_not_hide_the_other():
    build_all({"k.cc": "int total;\ntemplate <bool Skip> void add() {\n if constexpr (Skip) {\n"
                       "  return;\n }\n total += 5;\n}\n"
                       "int main() { add<true>(); add<false>(); }\n"},
              {"k": "k.cc"})
    run_and_merge("k")
    assert [lcov("k")["k.cc"].lines[n] for n in (2, 4, 6)] == [2, 1, 1]
    assert export("k")["totals"]["regions"]["notcovered"] == 0


def test_rusts_unit_and_integration_tests_add_up():
    write({"sign.rs": "pub fn sign(x: i32) -> i32 {\n if x < 0 {\n  -1\n } else {\n  1\n }\n}\n"
                      "#[test]\nfn negative() { sign(-1); }\n",
           "outside.rs": "#[test]\nfn positive() { sign::sign(1); }\n"})
    rustc = [tool("rustc"), "--edition=2021", "-Cinstrument-coverage"]
    run(*rustc, "--crate-type=rlib", "-Cmetadata=library", "sign.rs")
    run(*rustc, "--test", "sign.rs", "-o", "unit")
    run(*rustc, "--test", "outside.rs", "--extern=sign=libsign.rlib")
    for test in "unit", "outside":
        run(f"./{test}", env={"LLVM_PROFILE_FILE": f"raw/{test}"})
    totals = lcov(*objects("unit", "outside"), profile="raw")["sign.rs"].totals
    assert (totals["LH"], totals["FNH"], totals["FNF"]) == (totals["LF"], 2, 2)


def test_a_negative_difference_is_what_the_counters_prove():
    build_all({"j.c": """\
#include <setjmp.h>
static jmp_buf again;
static volatile int tries, done;
static void unknown(void) {
    setjmp(again);
    if (++tries < 3)
        longjmp(again, 1);
    done = 1;
}
static void proven(void) {
    setjmp(again);
    if (++tries < 7)
        longjmp(again, 1);
    done = 2;
    if (done)
        done = 3;
}
int main(void) { unknown(); proven(); return 0; }
"""}, {"j": "j.c"})
    run_and_merge("j")
    record = lcov("j", warns=True)["j.c"]
    assert [record.lines[n] for n in (7, 8, 13, 14, 15, 16)] == [2, 0, 3, 1, 1, 1]
    assert record.branches == {6: [2, 0], 12: [3, 1], 15: [1, 0]}
    warnings = llvm_cov("show", "j", "-instr-profile=profile").stderr.splitlines()
    assert [re.search(r"j.c:\d+: (\w+).*negative", line)[1] for line in warnings] == \
           ["unknown", "proven"]


def test_conditions_of_a_macro_stay_apart_and_counts_whole():
    build_all({"m.h": "#define OUTSIDE(x) (x < 0 || x > 100)\n",
               "m.c": '#include "m.h"\nint f(int x) {\n if (OUTSIDE(x))\n  return 1;\n'
                      " return 0;\n}\nint main(void) { return f(5) + f(500) - 1; }\n"},
              {"m": "m.c"})
    run_and_merge("m")
    llvm_profdata("merge", f"--weighted-input={2**32},profile", "-o", "large")
    files = lcov("m", profile="large")
    assert files["m.c"].branches == {3: [0, 2**33, 2**32, 2**32]} and not files["m.h"].branches
    listing = llvm_cov("show", "m", "m.c", "-instr-profile=profile", "-show-branches=count").stdout
    assert re.findall(r"Branch .*", listing) == ["Branch (3:6): [True: 0, False: 2]",
                                                 "Branch (3:6): [True: 1, False: 1]"]


def test_a_system_macro_does_not_hide_its_line():
    build_all({"d.c": "#include <dlfcn.h>\nint f(void *p) { return !p; }\nint main(void) {\n"
                      ' return !f(dlopen("x", RTLD_NOW));\n}\n'}, {"d": "d.c"})
    run_and_merge("d")
    assert lcov("d")["d.c"].lines[4] == 1


@pytest.mark.parametrize("flags", ["", "-DNDEBUG"])
def test_the_parts_of_a_system_macro_do_not_add_up(flags):
    build_all({"c.cc": "#include <cassert>\n#define CHECK(x) assert(x)\n"
                       "template <class T> T f(T a, T b) {\n CHECK(a || b);\n return a;\n}\n"
                       "int main() { return f(0, 1) + f(0, 1) + f(1L, 0L) - 1; }\n"},
              {"c": f"c.cc {flags}"})
    run_and_merge("c")
    assert lcov("c")["c.cc"].lines[4] == 3
    listing = llvm_cov("show", "c", "-instr-profile=profile").stdout
    assert re.findall(r"(\d+)\| CHECK", listing) == ["3", "2", "1"]


def test_builds_of_a_constructor_are_one_function_wherever_they_start():
    write({"box.h": "template <class T> struct Box {\n T v;\n Box(T x)\n  : v(x)\n {\n }\n};\n",
           "a.cc": '#include "box.h"\nstruct S { S() {} S(const S &) {} };\n'
                   "int main() { Box<int> a(1), b(2); Box<S> c{S()}; }\n"})
    for release in 14, 22:
        compile_program(f"p{release}", "a.cc", release=release)
        run(f"./p{release}", env={"LLVM_PROFILE_FILE": f"raw/{release}"})
    record = lcov("p22", profile="raw/22")["box.h"]
    assert (list(record.functions.values()), record.lines) == ([3], {4: 3, 5: 3, 6: 3})
    record = lcov(*objects("p14", "p22"), profile="raw")["box.h"]
    assert (record.totals["FNF"], list(record.functions.values()), record.lines[5]) == (1, [6], 6)


def test_an_unused_constructor_is_the_same_function():
    build_all({"lib.h": "namespace {\nstruct S {\n int v;\n S(int x)\n  : v(x)\n"
                        " {\n  v++;\n }\n};\n}\n",
               "a.cc": '#include "lib.h"\nint main() { return S(-1).v; }\n',
               "b.cc": '#include "lib.h"\n'}, {"a": "a.cc b.cc"})
    run_and_merge("a")
    totals = lcov("a")["lib.h"].totals
    assert (totals["FNF"], totals["FNH"], totals["LH"]) == (1, 1, totals["LF"])


def test_objects_of_all_releases_add_up_in_one_run():
    releases = [14, 16, 18, 19, 22, 23]
    write({"lib.h": LIBRARY + "inline int both(int a, int b) { return a && b; }\n",
           "main.cc": '#include "lib.h"\n'
                      'int main() { return grade(70) + both(N > 18, N > 19) < 0; }'})
    for release in releases:
        compile_program(f"p{release}", "main.cc", f"-DN={release}",
                        *(["-fcoverage-mcdc"] if release >= 18 else []), release=release)
        run(f"./p{release}", env={"LLVM_PROFILE_FILE": f"raw/{release}"})
    programs = objects(*(f"p{release}" for release in releases))
    record = lcov(*programs, profile="raw", warns=None)["lib.h"]
    assert (record.functions["_Z5gradei"], record.lines[5], record.branches[4]) == (6, 6, [6, 0])
    assert export(*programs, profile="raw")["totals"]["mcdc"]["covered"] == 2


PRELUDE = """\
#include <stdio.h>
#include <stdlib.h>
__attribute__((no_profile_instrument_function)) void note(int line) { printf("%d\\n", line); }
__attribute__((no_profile_instrument_function)) bool flip(int line, int odds)
{
    const bool heads = rand() % 8 < odds;
    printf("%d %d\\n", line, heads);
    return heads;
}
"""


class Generator:
    """Writes functions with one statement or condition on each line, which logs that it ran."""

    def __init__(self, seed, has_variants):
        self.random = random.Random(seed)
        self.has_variants = has_variants
        self.lines = ["void note(int); bool flip(int, int);",
                      "#define WHEN(line) if (flip(line, 4))", "#define NOTE(line) note(line)"]
        self.statements, self.conditions = set(), set()

    def add(self, text, kind=None):
        self.lines.append(text.replace("@", str(len(self.lines) + 1)))
        if kind is not None:
            kind.add(len(self.lines))

    def condition(self, text):
        self.add(text.replace("?", f"flip(@, {self.random.choice([0, 2, 4, 4, 6])})"),
                 self.conditions)

    def block(self, depth, jumps, is_template, closing="}"):
        for _ in range(self.random.randint(1, 3)):
            self.statement(depth + 1, jumps, is_template)
        if closing == "}" and jumps and self.random.random() < 0.3:
            self.add(f"note(@); {self.random.choice(jumps)};", self.statements)
        self.add(closing)

    def statement(self, depth, jumps, is_template):
        kinds = ["if", "else", "and", "while", "macro", "lambda", "switch", "blank"]
        kinds += ["constexpr"] * 2 * is_template + ["ifdef"] * 2 * self.has_variants
        kind = self.random.choice(kinds) if depth < 4 and self.random.random() < 0.6 else "note"
        inner = depth, jumps, is_template
        if kind in ("if", "else"):
            self.condition("if (?) {")
            self.block(*inner)
            if kind == "else":
                self.add("else {")
                self.block(*inner)
        elif kind == "and":
            self.condition(f"if (? {self.random.choice(['&&', '||'])}")
            self.condition("    ?) {")
            self.block(*inner)
        elif kind == "while":
            self.condition("while (?) {")
            self.block(depth, jumps and [*jumps, "break", "continue"], is_template)
        elif kind == "macro":
            self.add("WHEN(@) {", self.conditions)
            self.block(*inner)
        elif kind == "lambda":
            self.add("{ auto inner = [] {")
            self.block(depth, ["return"], is_template, "};")
            self.condition("if (?)")
            self.add("inner(); }")
        elif kind == "switch":
            self.add("switch (rand() % 3) {")
            for label in "case 0:", "default:":
                self.add(label)
                self.block(*inner, self.random.choice(["break;" if jumps else "", ""]))
            self.add("}")
        elif kind == "constexpr":
            self.add(f"if constexpr (N % {self.random.randint(2, 3)}) {{")
            self.block(depth, [], is_template)  # clang maps any jump within it wrongly
        elif kind == "ifdef":
            self.add(f"#if VARIANT == {self.random.randrange(3)}")
            self.block(*inner, "#else")
            self.block(*inner, "#endif")
        else:
            self.add(self.random.choice(["", "// nothing"]) if kind == "blank" else "")
            self.add(self.random.choice(["note(@);", "NOTE(@);"]), self.statements)

    def function(self, name):
        head = self.random.choice(["template <int N>"] * 2 + ["inline", "static inline"])
        self.add(f"{head} void {name}() {{")
        self.block(0, ["return"], head.startswith("template"))
        return [f"{name}<{n}>();" for n in range(4)] if "<" in head else [f"{name}();"]


@pytest.mark.parametrize("seed", range(6))
def test_generated_programs_get_the_counts_that_they_log(seed):
    # Variants can have one hash, and then only the raw files tell them apart.
    has_variants = seed % 2 == 1
    generator = Generator(seed, has_variants)
    calls = [call for number in range(40) for call in generator.function(f"f{number}")]
    write({"lib.h": "\n".join(generator.lines) + "\n", "log.cc": PRELUDE})
    ran, sides = collections.Counter(), collections.defaultdict(lambda: [0, 0])
    for variant in range(3):
        chosen = [f"for (int i = 0; i < {generator.random.choice([0, 1, 9])}; i++) {call}"
                  for call in generator.random.sample(calls, len(calls) // 2)]
        write({f"p{variant}.cc": '#include "log.cc"\n#include "lib.h"\n'
                                 f"int main() {{ srand({variant}); {' '.join(chosen)} }}\n"})
        compile_program(f"p{variant}", f"p{variant}.cc", f"-DVARIANT={variant}",
                        release=[22, 19, 22][seed % 3])
        log = run(f"./p{variant}", env={"LLVM_PROFILE_FILE": f"raw/{variant}"}).stdout
        for line, *value in (map(int, entry.split()) for entry in log.splitlines()):
            ran[line] += 1
            if value:
                sides[line][1 - value[0]] += 1
    llvm_profdata("merge", "-sparse", *Path("raw").iterdir(), "-o", "profile",
                  release=[22, 19, 22][seed % 3])

    record = lcov(*objects("p0", "p1", "p2"), profile="raw" if has_variants else "profile")["lib.h"]
    assert record.totals == record.totals_of_detail()
    assert len(ran) > 50 and len(generator.statements - set(ran)) > 20
    assert {line: (record.lines.get(line), ran[line]) for line in generator.statements
            if record.lines.get(line, 0) != ran[line]} == {}
    assert {line: (record.branches.get(line), sides[line]) for line in generator.conditions
            if any(record.branches[line] + sides[line])
            and record.branches[line] != sides[line]} == {}
