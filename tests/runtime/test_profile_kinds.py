"""Every kind of instrumentation and link gives the profile that LLVM's runtime gives."""
import re
from pathlib import Path

import pytest

from support.profiled import (FRONT_END, IR, actor, build, calls, calls_and_targets, library,
                              native_only, play, raws, read)
from support.tools import clang, llvm_profdata, profmill, run, tool

NOTHING = "int main(void) { return 0; }"


@native_only
@pytest.mark.parametrize("kind", [IR, FRONT_END])
@pytest.mark.parametrize("release", [14, 16, 18, 19, 22, 23])
def test_same_profile_as_llvm(release, kind):
    script = "call 100 copy 3 copy 40 copy 64 copy 599 dump"
    play(actor(kind, release=release, stock=True), script, "theirs", quiet=False)
    play(actor(kind, release=release), script, "ours")
    padding = Path("ours").stat().st_size - Path("theirs").stat().st_size
    assert 0 <= padding < 4096  # the counters end on a page
    assert read("ours", release=release) == read("theirs", release=release)


@pytest.mark.parametrize("release", [14, 16, 18, 19, 22, 23])
def test_each_release_reads_its_pool_in_every_state(release):
    for runs in range(1, 5):
        play(actor(IR, release=release), f"call 100 copy {runs}", "%m.profraw")
        assert calls_and_targets(release=release) == (runs * 100, runs * 100)
    assert read(release=None) == read(release=release)


def test_indirect_calls_are_credited_across_address_spaces():
    for _ in range(30):
        play(actor(), "call 100", "%m.profraw")
    assert len(raws()) == 1
    assert calls_and_targets() == (3000, 3000)


def test_indirect_calls_in_a_library_are_credited_too():
    for _ in range(3):
        play(actor(), f"open {library('alpha')} enter 10", "%m.profraw")
    assert read()["enter"].sites == [{"alpha": 30}]


def test_calls_that_leave_the_program_add_up_as_one_unknown_target():
    program = build("p", """#include <stdlib.h>
        int (*volatile target)(void) = rand;
        int main(void) { target(); return 0; }""", IR)
    for _ in range(3):
        play(program, file="%m.profraw")
    assert read()["main"].sites == [{"** External Symbol **": 3}]


@pytest.mark.parametrize("shared", [False, True])
def test_vtables_are_credited_across_address_spaces(shared):
    source = """struct Base { virtual int get() = 0; };
        struct One : Base { int get() override { return 1; } };
        struct Two : Base { int get() override { return 2; } };
        extern "C" int ask(Base *base) { return base->get(); }
        extern "C" void enter(int) { One one; Two two; ask(&one); ask(&two); ask(&two); }
        int main() { enter(0); }"""
    flags = [IR, "-mllvm", "-enable-vtable-value-profiling", "-fno-rtti"]
    program = build("p", source, *flags, *["-shared", "-fPIC"] * shared, language="c++")
    for _ in range(3):
        play(*([actor(), f"open {program} enter 0"] if shared else [program]), file="%m.profraw")
    assert read("--keep-vtable-symbols", *raws())["ask"].sites == [
        {"_ZN3One3getEv": 3, "_ZN3Two3getEv": 6}, {"_ZTV3One": 3, "_ZTV3Two": 6}]


def many_targets(sites, targets):
    return "\n".join([
        "#include <stdlib.h>",
        *(f"void target_{n}(void) {{}}" for n in range(targets)),
        f"void (*targets[])(void) = {{{', '.join(f'target_{n}' for n in range(targets))}}};",
        f"void site(int n) {{ {'targets[n]();' * sites} }}",
        "int main(int c, char **v) { for (int n = atoi(v[1]); n < atoi(v[2]); n++) site(n); }"])


@pytest.mark.parametrize("flags", [[], ["-mllvm", "-vp-static-alloc=false"]])
def test_more_values_than_the_compiler_reserved(flags):
    program = build("p", many_targets(1000, 20), IR, *flags)
    for file in ("plain", "%m.profraw", "%m.profraw"):
        play(program, "0 20", file)
    for files, count in ((["plain"], 1), ([], 2)):
        assert read(*files)["site"].sites == [{f"target_{n}": count for n in range(20)}] * 1000


def test_sites_that_share_a_shortcut_keep_their_own_counts():
    sites = 3000  # more than there are shortcuts
    source = many_targets(sites, 3).replace("int main", "int unused") + """
        int main(void) { for (int i = 0; i < 12; i++) site(i % 3); }"""
    play(build("p", source, IR))
    assert read()["site"].sites == [{f"target_{n}": 4 for n in range(3)}] * sites


def test_limits_on_the_values_of_one_site():
    program = build("p", many_targets(1, 300), IR)
    play(program, "0 300", "default")
    play(program, "0 300", "raised", env={"LLVM_VP_MAX_NUM_VALS_PER_SITE": 100})
    assert [len(read(file)["site"].sites[0]) for file in ("default", "raised")] == [24, 100]
    for first in [0, *range(0, 300, 20)]:
        play(program, [first, first + 20], "%m.profraw")
    kept = read()["site"].sites[0]
    assert (len(kept), kept["target_0"], kept["target_19"]) == (255, 2, 2)


@native_only
def test_a_full_site_keeps_the_values_that_llvm_keeps():
    source = many_targets(1, 200).replace("int main", "int unused") + """
        void __llvm_profile_reset_counters(void);
        int main(void) {
            for (int i = 0; i < 50000; i++) {
                if (i == 20000) __llvm_profile_reset_counters();
                for (int n = rand() % (1 + rand() % 200), again = rand() % 4; again--;) site(n);
            }
        }"""
    for name in ("ours", "theirs"):
        play(build("p", source, IR, stock=name == "theirs"), file=name)
    assert read("ours")["site"] == read("theirs")["site"]


def test_threads_that_meet_new_values_together_keep_them_all():
    source = many_targets(200, 16).replace("int main", "int unused") + """
        #include <pthread.h>
        void *thread(void *n) { site((long)n); return 0; }
        int main(void) {
            pthread_t threads[16];
            for (long n = 0; n < 16; n++) pthread_create(&threads[n], 0, thread, (void *)n);
            for (long n = 0; n < 16; n++) pthread_join(threads[n], 0);
        }"""
    play(build("p", source, IR, "-pthread"))
    assert read()["site"].sites == [{f"target_{n}": 1 for n in range(16)}] * 200


@pytest.mark.parametrize("release", [19, 22])
def test_mcdc_bitmaps_are_united(release):
    program = build("p", "int main(int c, char **v) { return c > 1 && c > 2 ? 0 : 0; }", FRONT_END,
                    "-fcoverage-mapping", "-fcoverage-mcdc", release=release)
    for index, script in enumerate(["", "a", "a b"]):
        play(program, script, "%m.profraw")
        play(program, script, f"{index}.single")
    assert read(release=release) == read("0.single", "1.single", "2.single", release=release)
    assert read(release=release)["main"].bitmap == [7]


def test_coverage_bytes_are_united_and_reset():
    program = actor(IR, "-mllvm", "-pgo-function-entry-coverage")
    for script in ("call 1", "copy 1 reset", "call 1 write"):
        play(program, script, "%m.profraw")
    assert (calls(), calls(name="copy"), calls(name="leave")) == (1, 0, 0)


def test_a_temporal_profile_keeps_every_run():
    program = actor(IR, "-mllvm", "-pgo-temporal-instrumentation")
    for script in ("call 1 copy 1", "copy 1 write call 1", "call 1"):
        play(program, script, "%m.profraw")
    for merge in (llvm_profdata, profmill):
        text = merge("merge", "--text", "-o", "-", *raws()).stdout
        assert sorted(re.findall(r"^main,(.*),$", text, re.M)) == [
            "copy,repeat,call,work", "repeat,call,work", "repeat,call,work,copy"]
    assert calls() == 3


CORRELATED = {"debug-info": ("-g", "-mllvm", "-profile-correlate=debug-info", "-mllvm",
                             "-disable-vp"),
              "binary": ("-mllvm", "-profile-correlate=binary")}


@pytest.mark.parametrize("mode, bytes_", [("debug-info", False), ("debug-info", True),
                                          ("binary", False)])
def test_correlated_pools(mode, bytes_):
    program = actor(IR if mode == "debug-info" else FRONT_END, *CORRELATED[mode],
                    *["-mllvm", "-pgo-function-entry-coverage"] * bytes_)
    for script in ("call 5", "copy 1", "call 6"):
        play(program, script, "%m.profraw")
    option = f"--debug-info={program}" if mode == "debug-info" else f"--binary-file={program}"
    functions = read(option, *raws())
    assert [functions[name].counters[0] for name in ("work", "copy", "leave")] == [
        1 if bytes_ else 11, 1, 0]


@pytest.mark.parametrize("flags", [
    [FRONT_END], [IR, *CORRELATED["debug-info"]],
    [IR, *CORRELATED["debug-info"], "-Wl,--build-id=none"]])
def test_programs_of_one_shape_get_pools_of_their_own(flags):
    for number in (1, 2):
        play(build("p", f"volatile int x; int main(void) {{ x = {number}; }}", *flags),
             file="%m.profraw")
    assert len(raws()) == 2


def test_without_a_build_id_the_records_tell_programs_apart():
    for name in ("one", "two", "one"):
        play(build("p", f"void {name}(void) {{}} int main(void) {{ {name}(); }}", FRONT_END,
                   "-Wl,--build-id=none"), file="%m.profraw")
    assert (len(raws()), calls(name="one"), calls(name="two")) == (2, 2, 1)


@native_only
@pytest.mark.parametrize("under_run", [False, True], ids=["pool", "run"])
def test_programs_that_were_given_one_build_id_keep_their_counts_apart(under_run):
    for name in ("aa", "bb"):
        build(name, f"void {name}(void) {{}} int main(void) {{ {name}(); }}", FRONT_END,
              "-Wl,--build-id=0x1234abcd")
    script = ["sh", "-c", "./aa; ./bb; ./aa"]
    if under_run:
        profmill("run", "-o", "out", "--", *script)
    else:
        run(*script, env={"LLVM_PROFILE_FILE": "raw/%m.profraw"})
        profmill("merge", "-o", "out", "raw")
    assert [read("out")[name].counters for name in ("aa", "bb")] == [[2], [1]]


@pytest.mark.parametrize("release", [14, 22])
@pytest.mark.parametrize("file", ["%m.profraw", "p.profraw"])
def test_nothing_instrumented(release, file):
    program = build("p", "__attribute__((no_profile_instrument_function)) " + NOTHING, FRONT_END,
                    release=release)
    assert [play(program, file=file).stderr for _ in range(2)] == ["", ""]
    assert (len(raws()), read(release=release)) == (1, {})


@pytest.mark.parametrize("flags", [["-static"], ["-static-pie", "-fPIE"], ["-no-pie"],
                                   ["-O2", "-flto=thin", "-fuse-ld=lld", "-Wl,--gc-sections"],
                                   ["-ffunction-sections", "-Wl,--gc-sections"]])
def test_kinds_of_link(flags):
    program = actor(IR, "-DSTATIC", *flags)
    for _ in range(2):
        play(program, "call 10 destructor 1", "%m.profraw")
    assert calls_and_targets() == (22, 22)


NOTES = r"""
__asm__(".section .note.eight, \"a\", @note\n .balign 8\n .long 4, 4, 99\n .asciz \"ABC\"\n"
        ".long 1, 0\n"
        ".section .note.odd, \"a\", @note\n .balign 4\n .long 6, 1, 3\n .asciz \"Other\"\n"
        ".balign 4\n .byte 9\n .balign 4\n .text");
"""


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
@pytest.mark.parametrize("style", ["sha1", "0x010203", pytest.param("0x" + "ab" * 61, id="long"),
                                   "none"])
def test_binary_ids(linker, style):
    program = build("p", NOTES + NOTHING, IR, f"-fuse-ld={linker}", f"-Wl,--build-id={style}")
    notes = run("readelf", "-n", program, status=None).stdout
    expected = [style[2:]] if style.startswith("0x") else re.findall(r"Build ID: (\w+)", notes)
    play(program)
    shown = llvm_profdata("show", "--binary-ids", "p.profraw").stdout.partition("Binary IDs:")[2]
    assert shown.split() == expected
    assert len(expected) == (style != "none")


@native_only
@pytest.mark.parametrize("kind", [IR, FRONT_END])
@pytest.mark.parametrize("other, own", [(16, 22), (22, 16), (23, 22)])
def test_objects_of_two_raw_versions_get_a_message_and_no_profile(other, own, kind):
    units = "".join(f"void f{n}(void (*f)(void)) {{ if (f) f(); }}" for n in range(4))
    clang(other, kind, "-c", "-x", "c", "-", "-o", "other.o", input=units)
    program = build("p", "void f1(void *); void g(void) {} int main(void) { f1(g); }", kind,
                    "other.o", release=own)
    for file in ("p.profraw", "%m.profraw"):
        assert re.match("LLVM Profile Error: .*different raw profile versions",
                        play(program, file=file, quiet=False).stderr)
    assert [path.stat().st_size for path in raws()] == [0, 0]


def test_a_library_of_another_raw_version_is_written_apart():
    result = play(actor(), f"call 3 write open {library('old', release=16)} enter 4", quiet=False)
    assert re.match("LLVM Profile Error: .*another raw version", result.stderr)
    assert calls() == 3
    assert calls(*Path().glob("p.profraw.*.v8"), name="old", release=16) == 4


@native_only
def test_llvm_cov_reports_from_a_pool():
    Path("m.c").write_text("int main(int c, char **v) {\n if (c > 1)\n  return 0;\n return 0;\n}\n")
    profmill("wrap", tool("clang-22"), FRONT_END, "-fcoverage-mapping", "m.c", "-o", "m")
    for script in ("", "a", "a"):
        play("./m", script, "%m.profraw")
    llvm_profdata("merge", *raws(), "-o", "m.profdata")
    shown = run(tool("llvm-cov-22"), "show", "m", "-instr-profile=m.profdata").stdout
    assert re.findall(r"\| +(\d+)\|", shown)[:4] == ["3", "3", "2", "1"]
