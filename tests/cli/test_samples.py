"""Sample profiles where LLVM is no guide: bad input, limits, and where we differ from it."""
import hashlib
import itertools
import json
import zlib
from pathlib import Path

import pytest

from support import samples
from support.mutation import assert_survives_damage, cap_memory
from support.samples import SHAPES, random_text, uleb, write
from support.tools import profmill

NEST = "--convert-sample-profile-layout=nest"
SIMPLE = "main:30:2\n 1: 10\n 2.1: 5 parse:4 fail:1\n 3: next:15\n  1: 15\n"
NAMES, METADATA, CONTEXTS, FUNCTIONS = 2, 5, 6, 32


def merged(*arguments):
    return profmill("merge", "--sample", "--text", *arguments).stdout


def shown(*arguments):
    return profmill("show", "--sample", *arguments).stdout


def converted(text, *flags, name="converted"):
    profmill("merge", "--sample", write("text", text), *flags, "-o", name)
    return name


def refusal(*arguments):
    return profmill(*arguments, status=1, timeout=10, **cap_memory(256)).stderr


def md5(name):
    return int.from_bytes(hashlib.md5(name.encode()).digest()[:8], "little")


def probed(checksum, total):
    return f"f:{total}:0\n 1: {total}\n !CFGChecksum: {checksum}\n"


@pytest.mark.parametrize("shape", SHAPES)
def test_output_depends_on_neither_order_nor_threads(shape):
    texts = [random_text(seed, shape) for seed in range(4)]
    texts[1] = texts[1].replace("!CFGChecksum: ", "!CFGChecksum: 1").replace("tes: 1", "tes: 4")
    files = [write("0", texts[0]), write("1", texts[1]), converted(texts[2], "--use-md5", name="2"),
             f"--weighted-input={2**50},{write('3', texts[3])}"]
    results = set()
    for threads, order in enumerate(list(itertools.permutations(files))[::4], 1):
        warnings = profmill("merge", "--sample", *order, "-j", threads, "-o", "out").stderr
        results.add((Path("out").read_bytes(), warnings))
    assert len(results) == 1


def test_the_checksum_with_the_most_samples_wins():
    files = [write("a", probed(1, 50)), write("b", probed(2, 30)), write("c", probed(2, 30))]
    result = profmill("merge", "--sample", "--text", *files)
    assert result.stdout == probed(2, 60)
    assert "f: function hash mismatch" in result.stderr and "dropped 50 samples" in result.stderr


def test_joined_files_merge_as_they_do_apart():
    texts = [probed(1, 50), probed(2, 30), probed(2, 30)]
    for order in itertools.permutations(texts):
        result = profmill("merge", "--sample", "--text", write("joined", "".join(order)))
        assert result.stdout == probed(2, 60) and "dropped 50 samples" in result.stderr
    assert merged(write("a", probed(1, 50)), "joined") == probed(1, 100)
    assert merged(write("twice", SIMPLE * 2)) == merged(write("once", SIMPLE), "once")


def test_a_callee_without_a_checksum_joins_the_winner():
    def caller(total, metadata):
        return f"f:0:0\n 1: g:{total}\n{metadata} !CFGChecksum: 1\n"

    result = profmill("merge", "--sample", "--text", write("a", caller(1, "  !CFGChecksum: 7\n")),
                      write("b", caller(20, "")), write("c", caller(2, "  !CFGChecksum: 8\n")))
    assert result.stdout == caller(22, "  !CFGChecksum: 8\n")
    assert "g has several CFG checksums" in result.stderr


def test_overflow_saturates_and_warns():
    result = profmill("merge", "--sample", "--text", f"--weighted-input={2**63},"
                      + write("a", "f:1:0\n 1: 2\n"))
    assert result.stdout == f"f:{2**63}:0\n 1: {2**64 - 1}\n"
    assert "f: counter overflow" in result.stderr


def test_md5_names_stay_md5_names():
    first = converted(SIMPLE + "f.__uniq.1:1:1\n", "--use-md5")
    profmill("merge", "--sample", first, "-o", "second")
    assert "{fixlenmd5,uniq}" in shown("--show-sec-info-only", "second")
    assert merged("second") == merged(first)
    assert f" 3: {md5('next')}:15\n" in merged(write("digits", merged(first)))


def test_md5_names_survive_a_trip_through_text():
    hashed = converted(SIMPLE, "--use-md5")
    result = profmill("merge", "--sample", "--text", hashed)
    assert "clang finds no function" in result.stderr
    digits = write("digits", result.stdout)
    profmill("merge", "--sample", digits, "--use-md5", "-o", "again")
    assert merged("again") == result.stdout
    assert merged(digits, write("plain", SIMPLE)) == merged("plain", "plain")


def test_binary_warns_of_lost_inlining_decisions():
    text = write("p", "f:1:1\n !Attributes: 2\n")
    assert "inlining decisions" in profmill("merge", "--sample", "--binary", text, "-o", "b").stderr


def test_md5_names_join_their_text():
    hashed, plain = converted(SIMPLE, "--use-md5"), write("plain", SIMPLE)
    assert merged(hashed, plain) == merged(plain, plain)
    assert "similarity: 100.000%" in profmill("overlap", "--sample", hashed, plain).stdout
    assert merged(hashed, "--function=main").startswith(f"{md5('main')}:30:2")
    assert merged(hashed, "--no-function=main") == ""
    assert merged(hashed, "-r", write("names", "main start\n")).startswith("start:30:2")


def test_md5_names_of_variable_length():
    profile = samples.extensible((NAMES, 1 << 32, uleb(1, 2**63)),
                                 (FUNCTIONS, 0, uleb(1, 0, 9, 0, 0)))
    assert merged(write("p", profile)) == f"{2**63}:9:1\n"


def test_remapping_keeps_contexts_and_checksums():
    text = "[a:1 @ b]:5:1\n 1: 5 a:5\n !CFGChecksum: 9\n"
    assert merged(write("p", text), "-r", write("names", "a z\n")) == text.replace("a", "z")


def test_symbol_lists_add_up_or_are_dropped():
    def symbols(*arguments):
        profmill("merge", "--sample", *arguments, "-o", "out")
        return shown("--show-prof-sym-list", "out").split("========\n")[1].split()

    first = converted(SIMPLE, f"--prof-sym-list={write('list', 'b')}", name="first")
    second = converted(SIMPLE, f"--prof-sym-list={write('list', 'a')}", name="second")
    assert symbols(first, second) == ["a", "b"]
    assert symbols(first, "--drop-profile-symbol-list", "--prof-sym-list=list") == ["a"]
    assert "symbol list is left out" in profmill("merge", "--sample", "--text", first).stderr


def test_vtable_counts_are_never_lost_silently():
    text = "f:9:1\n 1: 5\n 1: vtables v:3 \n 2: vtables w:1 \n 1: g:4\n"
    assert merged(converted(text)) == text
    assert "vtable counts" in profmill("merge", "--sample", "--binary", "text", "-o", "b").stderr


def test_size_limit_keeps_at_least_the_hottest_function():
    text = write("p", "hot:9:0\n" + "".join(f"cold{number}:1:0\n" for number in range(50)))
    result = profmill("merge", "--sample", "--text", text, "--output-size-limit=9")
    assert result.stdout == "hot:9:0\n" and "kept the hottest 1 of 51" in result.stderr
    assert "the least is 8 bytes" in refusal("merge", "--sample", "--text", text,
                                             "--output-size-limit=7")


def test_show_finds_a_context():
    text = write("p", "[a:1 @ b]:5:1\n[b]:7:0\n")
    for wanted, found in {"a:1 @ b": "a:1 @ b: 5", "[a:1 @ b]": "a:1 @ b: 5", "b": "b: 7"}.items():
        assert f"Function: {found}" in shown(text, "--function", wanted)
    assert "no context is named c" in profmill("show", "--sample", text, "--function=c").stderr


def test_show_warns_that_all_functions_overrides_one():
    result = profmill("show", "--sample", write("p", SIMPLE), "--all-functions", "--function=x")
    assert result.stdout == shown("p") and "--function has no effect" in result.stderr


def test_json_keeps_any_name_a_string():
    name = b'"\\\x01\t\n\xc3\xa9\xf0\x9f\x98\x80\xff\xed\xa0\x80\xc3'
    functions = json.loads(shown("--json", write("p", samples.binary([name], bytes(5)))))
    assert functions[0]["name"] == name.decode(errors="replace")


@pytest.mark.parametrize("name", [b"a\nb:1:1", b"", b" a", b"#a", b"[a]", b"a ", b"\xef\xbb\xbfa"])
def test_text_refuses_a_name_that_it_would_garble(name):
    profile = write("p", samples.binary([name], bytes(5)))
    assert "cannot be written as text" in refusal("merge", "--sample", "--text", profile)


AS_CALLEE, AS_TARGET = uleb(0, 0, 9, 0, 1, 1, 0, 1, 5, 0, 0), uleb(0, 0, 9, 1, 1, 0, 7, 1, 1, 5, 0)


@pytest.mark.parametrize("name, body", [(b"3d", AS_CALLEE), (b"5 a", AS_CALLEE),
                                        (b"a:1 b", AS_TARGET)])
def test_text_refuses_a_name_that_would_read_as_a_count(name, body):
    profile = write("p", samples.binary([b"f", name], body))
    assert "cannot be written as text" in refusal("merge", "--sample", "--text", profile)


def test_a_call_target_that_a_line_repeats_adds_up():
    assert merged(write("p", "f:1:1\n 1: 5 g:2 g:3\n")) == "f:1:1\n 1: 5 g:5\n"


def test_a_flattened_call_before_its_function_stays_readable():
    nested = converted("[f]:1:0\n[f:-2 @ g]:3:0\n 1: 3\n", NEST)
    profmill("merge", "--sample", nested, "--convert-sample-profile-layout=flat", "-o", "flat")
    assert merged("flat") == "f:4:3\n 65534: 3 g:3\ng:3:3\n 1: 3\n"


def test_unmangled_names():
    text = ("[ns::f(int, char):-2 @ ns::g<a b>]:9:1\n 1: 5 ns::h<a b>:3 operator new:2\n"
            " 2: ns::k(a, b):4\n")
    assert merged(write("p", text)) == text.replace("-2", str(2**32 - 2))


@pytest.mark.parametrize("saved", [
    "\ufeff" + SIMPLE.replace("\n", "\r\n"), SIMPLE.replace("\n", " \t\n\n"), SIMPLE.rstrip(),
    SIMPLE.replace(": ", ":   ").replace(" fail", "\tfail"), "# note\n" + SIMPLE + "  # note\n",
    SIMPLE.replace("\n", "\r"), SIMPLE.replace("\n ", "\n   "),
    SIMPLE + " !flat\n !attributes: 0\n",
])
def test_text_as_people_save_it(saved):
    assert merged(write("p", saved)) == SIMPLE


@pytest.mark.parametrize("contents, message", [
    ("# nothing\n", "empty"),
    (":ir\nmain\n1\n1\n1\n", "without --sample"),
    (b"\x81rforpl\xff" + bytes(200), "without --sample"),
    (" 1: 5\n", "line 1, ' 1: 5': expected 'NAME:TOTAL:HEAD' without indentation"),
    ("f:1:1\ng:1\n", "line 2, 'g:1': expected 'NAME:TOTAL:HEAD'"),
    ("f:1:1\n\t1: 5\n", "tabs"),
    ("f:9:1\n  2: g:3\n    1: 3\n  3: 4\n", "line 4, '  3: 4': expected indentation by one"),
    ("f:1:1\n x: 5\n", "expected 'LINE:'"),
    ("f:1:1\n 1: 5.5\n", "a whole number"),
    (f"f:1:1\n 1: {2**64}\n", "below 2^64"),
    ("f:1:1\n 65536: 5\n", "at most 65535"),
    ("f:1:1\n 1: 5 g\n", "'NAME:COUNT'"),
    ("f:1:1\n !Colour: 1\n", "'!CFGChecksum: NUMBER'"),
    ("f:1:1\n !Attributes: 1\n 1: 5\n", "after the metadata"),
    ("f:1:1\n[f:1 @ g:1:1\n", "']'"),
    ("f:1:1\rg:1:1\n", "mixes CR and LF"),
    (SIMPLE.encode("utf-16"), "UTF-16"),
    (samples.binary([], b"", version=104), "version 104"),
    (uleb(0x5350524f46343202, 103), "compact binary"),
    (samples.binary([b"f"], uleb(0, 1, 0, 0, 0)), "name 1 is past the end of a table of 1"),
    (samples.binary([b"f"], uleb(0, 0, 0, 2**40)), "truncated"),
    (samples.extensible((NAMES, 0, uleb(0, 0))), "goes on past its contents"),
    (samples.extensible((NAMES, 1, uleb(5, 3, 1, 2, 3))), "damaged"),
    (samples.extensible((CONTEXTS, 0, uleb(1, 0))), "no frames"),
    (samples.GCC_EXAMPLE.replace(b"*704", b"*22B"), "not of version 4.7"),
    (samples.GCC_EXAMPLE[:-1], "truncated"),
], ids=lambda value: ascii(value)[:30])
def test_bad_input_is_named_and_replaces_nothing(contents, message):
    write("out", "precious")
    error = refusal("merge", "--sample", write("good", SIMPLE), write("bad", contents), "-o", "out")
    assert "bad: " in error and message in error
    assert Path("out").read_text() == "precious"


def test_a_bad_input_adds_nothing():
    bad = write("bad", SIMPLE + "other:1:1\n nonsense\n")
    assert merged(write("good", SIMPLE), bad, "--failure-mode=all") == SIMPLE


@pytest.mark.parametrize("encoding", ["--binary", "--extbinary"])
def test_a_file_that_is_cut_anywhere_is_refused(encoding):
    whole = Path(converted(SIMPLE + "other:1:1\n", encoding)).read_bytes()
    cuts = [write(f"cut{size}", whole[:size]) for size in range(1, len(whole))]
    result = profmill("merge", "--sample", "--text", "--failure-mode=all", "converted", *cuts)
    assert result.stdout == merged("converted")


@pytest.mark.parametrize("other, kind", [("[f]:1:1\n", "context-sensitive"),
                                         (probed(1, 1), "probe-based")])
def test_kinds_do_not_mix(other, kind):
    files = [write("a", SIMPLE), write("b", other)]
    assert kind in refusal("merge", "--sample", "--failure-mode=all", *files, "-o", "out")
    assert kind in refusal("overlap", "--sample", *files)


@pytest.mark.parametrize("command, message", [
    ("merge --sample --gcc", "--gcc"),
    ("merge --sample --binary", "cannot hold calling contexts"),
    ("merge --sample --split-layout", "--split-layout has no section"),
    ("merge --sample --text --use-md5", "--use-md5 needs --extbinary"),
    ("merge --sample --generate-merged-base-profiles", "needs --convert-sample-profile-layout"),
    ("merge --sample --sample-merge-cold-context --sample-frame-depth-for-cold-context=0",
     "at least 1"),
    ("merge --sample --sparse", "--sparse does not apply to --sample"),
    ("merge --use-md5", "--use-md5 needs --sample"),
    ("merge --zero-counter-threshold=0.5", "needs --supplement-instr-with-sample"),
    ("show --sample --show-format=yaml", "only --show-format=text and json"),
    ("show --sample --json --function=f", "--function does not apply"),
    ("show --sample --show-sec-info-only", "extensible"),
    ("show --sample --show-sec-info-only --topn=1", "does not go with"),
    ("merge --sample --sample-trim-cold-context --profile-summary-cutoff-cold=5"
     " --profile-summary-cold-count=5", "without --profile-summary-cold-count"),
    ("show --sample --counts", "--counts does not apply to --sample"),
    ("show --show-prof-sym-list", "needs --sample"),
    ("overlap --sample --cs p", "--cs does not apply to --sample"),
    ("overlap --similarity-cutoff=5 p", "needs --sample"),
])
def test_an_option_that_cannot_work_is_refused(command, message):
    assert message in refusal(*command.split(), write("p", "[f]:1:1\n"), "-o", "out")


def nested_text(depth):
    return "f:1:0\n" + "".join(" " * level + "1: f:1\n" for level in range(1, depth + 1))


def nested_binary(depth):
    return samples.binary([b"f"], uleb(0, 0) + uleb(1, 0, 1, 1, 0, 0) * depth + uleb(1, 0, 0))


def nested_gcc(depth):
    level = samples.gcc_body(callees=[(1, 0, b"")])
    return samples.gcc(["f"], [(0, 0, level * depth + samples.gcc_body([(1, 0, 1, {})]))])


def nested_metadata(depth):
    return samples.extensible((NAMES, 0, b"\1f\0"), (FUNCTIONS, 0, uleb(0, 0, 1, 0, 0)),
                              (METADATA, 0, uleb(0) + uleb(1, 1, 0, 0) * depth + uleb(0)))


def long_context_text(depth):
    return f"[{'f:1 @ ' * (depth - 1)}f]:1:0\n"


def long_context_binary(depth):
    return samples.extensible((1, 1 << 33, bytes(6)), (NAMES, 0, b"\1f\0"),
                              (CONTEXTS, 0, uleb(1, depth) + uleb(0, 1, 0) * depth),
                              (FUNCTIONS, 0, uleb(0, 0, 1, 0, 0)))


@pytest.mark.parametrize("make", [nested_text, nested_binary, nested_gcc, nested_metadata,
                                  long_context_text, long_context_binary])
def test_depth_limit(make):
    deepest = write("deepest", make(1000))
    profmill("merge", "--sample", deepest, deepest, NEST, "-o", "out")
    assert shown("out").startswith("Function: f: 2, 0")
    for depth in (1001, 3000 if make is nested_text else 500_000):
        assert "limit of 1000" in refusal("show", "--sample", write("too-deep", make(depth)))


def test_nesting_stays_within_the_depth_limit():
    text = write("p", "[f]:1:0\n[f:1 @ f]" + nested_text(1000)[1:])
    assert "limit of 1000" in refusal("merge", "--sample", text, NEST, "-o", "out")


def test_inflated_size_limit():
    def claiming(size, stream):
        return (NAMES, 1, uleb(size, len(stream)) + stream)

    lying = samples.extensible(claiming(2**31, zlib.compress(bytes(100))))
    assert "cannot inflate to" in refusal("show", "--sample", write("p", lying))
    together = samples.extensible(*[claiming(2**31, bytes(2**21))] * 3)
    assert "limit of 4 GiB" in refusal("show", "--sample", write("p", together))


def test_many_small_additions_to_one_function_stay_fast():
    count = 100_000
    text = "".join(f"[g:{n} @ f]:1:0\n 1.{count - n}: 1\n !CFGChecksum: 1\n" for n in range(count))
    flat = profmill("merge", "--sample", "--text", "--convert-sample-profile-layout=flat",
                    write("p", text), timeout=30).stdout
    assert flat.startswith(f"f:{count}:0\n 1.1: 1\n 1.2: 1\n") and flat.count("\n") == count + 2


def test_an_empty_supplement_path_names_no_file():
    command = ["merge", "--text", write("counted", ":ir\nf\n1\n1\n7\n")]
    assert profmill(*command, "--supplement-instr-with-sample=").stdout == profmill(*command).stdout


def test_supplement_reads_md5_names_and_skips_ambiguous_ones():
    names = ["a.c;f", "b.c;f", "c.c:g"]
    write("counted", ":ir\n" + "".join(f"{name}\n1\n1\n0\n\n" for name in names))
    sampled = converted("f:9:0\n 1: 9\ng:9:0\n 1: 9\n", "--use-md5")
    result = profmill("merge", "--text", "counted", f"--supplement-instr-with-sample={sampled}",
                      "--suppl-min-size-threshold=0")
    assert result.stdout.count(str(2**64 - 1)) == 1 and result.stdout.split()[-1] == str(2**64 - 1)
    assert "several files have a static function" in result.stderr


@pytest.mark.parametrize("shape, flags", [
    ("contexts+probes", ["--text"]), ("plain", ["--binary"]), ("probes", []),
    ("contexts+probes", ["--use-md5"]), ("plain", ["--compress-all-sections", "--split-layout"]),
    ("gcc", None),
])
def test_damage(shape, flags):
    data = (samples.GCC_EXAMPLE if shape == "gcc"
            else Path(converted(random_text(1, shape, 6), *flags)).read_bytes())
    assert_survives_damage(data, "merge", "--sample", "damaged", "damaged", NEST, "-o", "out",
                           count=60)
