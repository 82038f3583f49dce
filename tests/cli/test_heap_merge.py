"""Adding heap profiles up, the options of merge and show, and bad input."""
import itertools
import random
import struct
from collections import Counter
from pathlib import Path

import pytest

from support.heap_profiles import (FIELDS, LOAD_BIAS, YAML_EXAMPLE, build_functions, guid,
                                   indexed_blocks, raw_contexts, raw_dump, with_extension)
from support.mutation import assert_survives_damage, cap_memory
from support.tools import profmill

COUNTS = "main\n1\n1\n7\n"


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    binary = build_functions(tmp_path_factory.mktemp("heap") / "app", "-pie", "-fPIE")
    binary.a, binary.b, binary.main = map(binary.address_of, ("a", "b", "main"))
    binary.option = f"--profiled-binary={binary.path}"
    return binary


def write(name, contents):
    Path(name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return name


def merged_bytes(*arguments):
    profmill("merge", *arguments, "-o", "merged")
    return Path("merged").read_bytes()


def merged_listing(*arguments):
    merged_bytes(*arguments)
    return profmill("show", "--memory", "merged").stdout


def refusal(*arguments):
    write("merged", "old")
    message = profmill("merge", *arguments, "-o", "merged", status=1, **cap_memory()).stderr
    assert Path("merged").read_text() == "old"
    return message


def versions_of(data):
    """That of the indexed file, and the first number of its heap section."""
    return data[8], struct.unpack_from("<Q", data, struct.unpack_from("<Q", data, 40)[0])[0]


def test_runs_add_up_whatever_their_addresses(app):
    first = {"AllocCount": 2, "TotalSize": 30, "MinSize": 10, "MaxSize": 20, "DeallocTimestamp": 9}
    second = {"AllocCount": 1, "TotalSize": 5, "MinSize": 5, "MaxSize": 5, "DeallocTimestamp": 4}
    one = raw_dump(app, [([app.a, app.main], first)])
    two = raw_dump(app, [([app.b], second), ([app.a, app.main], second)], 4, LOAD_BIAS + 0x7000)
    inputs = [app.option, "--memprof-full-schema"]
    blocks = indexed_blocks(merged_listing(write("one", one), write("two", two), *inputs))
    summed, = (fields for (function, _), fields in blocks.items() if function == guid("a"))
    assert len(blocks) == 2
    assert {name: summed[name] for name in first} == {
        "AllocCount": 3, "TotalSize": 35, "MinSize": 5, "MaxSize": 20, "DeallocTimestamp": 9}
    assert merged_bytes(write("both", one + two), *inputs) == merged_bytes("one", "two", *inputs)
    listing = profmill("show", "--memory", "both", app.option).stdout
    assert sorted(fields["TotalSize"] for _, fields in raw_contexts(listing)) == [5, 35]


@pytest.mark.parametrize("version", [2, 4])
def test_neither_order_nor_sharding_changes_the_bytes(app, version):
    generator = random.Random(version)
    for name in "xyz":
        contexts = [([generator.choice([app.a, app.a + 1, app.b, app.main]) for _ in range(depth)],
                     {field: generator.randrange(1, 5) for field, _, since in FIELDS if since < 4})
                    for depth in generator.choices(range(1, 5), k=30)]
        write(name, raw_dump(app, contexts, bias=LOAD_BIAS + ord(name) * 4096))
    flags = [app.option, "--memprof-full-schema", f"--memprof-version={version}"]
    flat = merged_bytes("x", "y", "z", *flags)
    for order in itertools.permutations("xyz"):
        assert merged_bytes(*order, *flags, "-j=1") == flat
    write("xy.indexed", merged_bytes("x", "y", *flags))
    write("z.yaml", merged_listing("z", *flags))
    assert merged_bytes("z.yaml", "xy.indexed", *flags) == flat
    assert merged_bytes("--weighted-input=5,x", *flags) == merged_bytes(*"xxxxx", *flags)


def test_a_context_counts_once_however_often_it_is_listed():
    """f is inlined into itself and then into g, and two contexts are alike in everything."""
    frames = ", ".join(f"{{Function: {name}, LineOffset: {line}, Column: 0, IsInlineFrame: {flag}}}"
                       for name, line, flag in [("f", 1, True), ("f", 2, True), ("g", 3, False)])
    site = f"      - Callstack: [{frames}]\n        MemInfoBlock: {{AllocCount: 1}}\n"
    write("in.yaml", f"---\nHeapProfileRecords:\n  - GUID: f\n    AllocSites:\n{site * 4}"
                     f"  - GUID: g\n    AllocSites:\n{site * 2}")
    write("in.indexed", merged_bytes("in.yaml"))
    blocks = indexed_blocks(merged_listing("in.yaml", "in.indexed"))
    assert [fields["AllocCount"] for fields in blocks.values()] == [4, 4]


def test_dumps_of_one_process_add_up_with_their_histograms(app):
    dumps = [raw_dump(app, [([app.b], {}), ([app.a], {"histogram": histogram})],
                      stack_order=reversed) for histogram in ([1, 0x1002], [1, 1, 7])]
    listing = profmill("show", "--memory", write("raw", b"".join(dumps)), app.option).stdout
    assert "AccessHistogramValues: 2 5 7\n" in listing and "NumSegments: 1\n" in listing
    assert [(frames[0][0], fields["AllocCount"]) for frames, fields in raw_contexts(listing)] == [
        ("b", 2), ("a", 2)]


def test_many_stacks_that_recur_among_dumps_keep_their_own_counts(app):
    """They are added in batches, which end neither with a dump nor at a dropped stack."""
    generator = random.Random(1)
    stacks = [stack for depth in range(1, 6)
              for stack in itertools.product(["a", "b", "main"], repeat=depth)]
    dumps, totals = [], Counter()
    for count in (5, 70, 31, 200):
        sizes = {stack: generator.randrange(1, 999) for stack in generator.sample(stacks, count)}
        totals.update(sizes)
        contexts = [([getattr(app, name) for name in stack], {"TotalSize": size})
                    for stack, size in sizes.items()]
        contexts.insert(3, ([1 << 40], {}))
        dumps.append(raw_dump(app, contexts))
    listing = profmill("show", "--memory", write("raw", b"".join(dumps)), app.option).stdout
    assert sorted((tuple(frame[0] for frame in frames), fields["TotalSize"])
                  for frames, fields in raw_contexts(listing)) == sorted(totals.items())
    write("reversed", b"".join(reversed(dumps)))
    for version in (2, 3, 4):
        flags = [app.option, f"--memprof-version={version}"]
        assert merged_bytes("raw", "raw", *flags) == merged_bytes("reversed", "reversed", *flags)


def test_dumps_of_our_runtime_name_their_binary_and_replace_earlier_ones(app):
    dump = raw_dump(app, [([app.a, app.main], {})], 4)
    write("raw", b"".join(with_extension(dump, app.path, [count], run_id, sequence) for
                          count, run_id, sequence in [(20, 1, 2), (1, 1, 1), (300, 2, 1)]))
    assert "AllocCount:      320\n" in merged_listing("raw")
    assert versions_of(merged_bytes("raw")) == (12, 3)
    write("moved", with_extension(dump, "/gone/app", [1]))
    assert "/gone/app" in refusal("moved")
    write("preloaded", with_extension(dump, app.path, [1], flags=1, cut=True))
    warnings = profmill("merge", "preloaded", "-o", "merged").stderr
    assert "counted no accesses" in warnings and "1 of 1 stacks were cut at 64" in warnings


def test_callees_and_data_accesses_add_up():
    write("one.yaml", YAML_EXAMPLE)
    write("two.yaml", YAML_EXAMPLE.replace("0x100,", "0x2,").replace('Symbol: "12"', "Symbol: é"))
    listing = merged_listing("one.yaml", "two.yaml")
    assert "CalleeGuids:     [ 0x1, 0x2, 0x100, " in listing
    assert "Hash:            101010\n      AccessCount:     400\n" in listing
    assert listing.count("table.h") == listing.count("é") == 1
    assert merged_bytes("one.yaml", "two.yaml") == merged_bytes("two.yaml", "one.yaml")


def test_a_count_beyond_the_format_is_capped_with_a_warning(app):
    write("raw", raw_dump(app, [([app.a], {"AllocCount": 2**32 - 2})]))
    result = profmill("merge", "raw", "raw", app.option, "-o", "merged")
    assert "count of 1 context is capped" in result.stderr
    assert f"AllocCount:      {2**32 - 1}\n" in profmill("show", "--memory", "merged").stdout


def test_the_first_raw_version_does_not_make_everything_cold(app):
    fields = {"TotalSize": 10, "TotalAccessCount": 900, "TotalLifetime": 300_000}
    write("raw", raw_dump(app, [([app.a], fields)], version=1))
    assert "estimated" in profmill("merge", "raw", app.option, "-o", "merged").stderr
    assert "TotalLifetimeAccessDensity: 30\n" in profmill("show", "--memory", "merged").stdout


def test_versions(app):
    for version, container in [(2, 9), (3, 10)]:
        written = versions_of(merged_bytes(write("old", raw_dump(app, [([app.a], {})], version)),
                                           app.option))
        assert written[0] == container and written[1] > 4
    raw = [write("raw", raw_dump(app, [([app.a], {})])), app.option]
    assert versions_of(merged_bytes(*raw)) == (12, 3)
    assert versions_of(merged_bytes(*raw, "--llvm-version=22")) == (13, 3)
    assert versions_of(merged_bytes(*raw, "--llvm-version=18"))[0] == 11
    assert versions_of(merged_bytes("old", app.option, "--memprof-version=2")) == (12, 2)
    assert versions_of(merged_bytes(write("in.yaml", YAML_EXAMPLE))) == (12, 4)
    assert "LLVM 14 cannot use heap" in refusal(*raw, "--llvm-version=14")
    assert "LLVM 19 cannot use heap" in refusal(*raw, "--llvm-version=19", "--memprof-version=4")
    assert "takes 2, 3 or 4" in refusal(*raw, "--memprof-version=1")
    lossy = profmill("merge", "in.yaml", "--memprof-version=3", "-o", "merged").stderr
    assert "callees" in lossy and "data access" in lossy


def test_heap_data_does_not_change_the_version_that_counts_need():
    write("heap", merged_bytes(write("in.yaml", YAML_EXAMPLE), "--llvm-version=22"))
    write("counts", merged_bytes(write("counts.txt", COUNTS), "--llvm-version=19"))
    assert versions_of(merged_bytes("heap", "counts"))[0] == 12


def test_no_option_is_silently_ignored(app):
    write("in.yaml", YAML_EXAMPLE)
    for inputs, option in [(write("counts", COUNTS), "--memprof-full-schema"),
                           ("in.yaml", app.option), ("in.yaml", "--function=f"),
                           ("in.yaml", "--memprof-random-hotness-seed=1")]:
        assert option.split("=")[0] in profmill("merge", inputs, option, "-o", "merged").stderr
    assert "--memprof-version" in refusal("--sample", "in.yaml", "--memprof-version=3")
    for arguments, cause in [(["--memory", "--counts"], "--counts does not apply"),
                             (["--memory", "--json"], "not JSON"),
                             ([app.option], "needs --memory")]:
        assert cause in profmill("show", "merged", *arguments, status=1).stderr
    for option in (app.option, "--debug-file-directory=."):
        merged_bytes("in.yaml")
        assert option.split("=")[0] in profmill("show", "--memory", "merged", option).stderr


def test_salvage_says_that_heap_data_is_left_out():
    whole = merged_bytes(write("in.yaml", YAML_EXAMPLE), write("counts", COUNTS))
    result = profmill("merge", "--salvage", write("cut", whole[:-40]), "-o", "merged")
    assert "took 1 function with 7 counts; its heap data is left out" in result.stderr


def test_names_of_data_survive_the_listing():
    names = ["on", "1_000", "a\\Nb", "a\\L b", "a\\x9Fb", "a\\nb", "# a", "it's"]
    quoted = ", ".join(f'"{name}"' for name in names)
    write("in.yaml", f"DataAccessProfiles:\n  KnownColdSymbols: [{quoted}]")
    listing = merged_listing("in.yaml")
    assert "- 'on'\n" in listing and "- '1_000'\n" in listing and listing.isascii()
    write("out.yaml", listing)
    assert merged_bytes("out.yaml", "out.yaml") == merged_bytes("in.yaml", "in.yaml")


def test_show_writes_a_file_or_says_why_not():
    listing = merged_listing(write("in.yaml", YAML_EXAMPLE))
    profmill("show", "--memory", "merged", "--show-format=yaml", "-o", "listing")
    assert Path("listing").read_text() == listing
    assert "No space left" in profmill("show", "--memory", "merged", "-o", "/dev/full",
                                       status=1).stderr
    merged_bytes(write("counts", COUNTS))
    assert "holds no heap data" in profmill("show", "--memory", "merged", status=1).stderr
    assert "but text" in profmill("show", "--memory", "counts", status=1).stderr


@pytest.mark.parametrize("change", [
    lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    lambda text: "\n# a comment\n" + text.replace("\n", "  \n\n"),
    lambda text: text[4:].rstrip(),
    lambda text: "%YAML 1.1\n" + text,
    lambda text: text.replace("Callstack", "CALLSTACK").replace("false", "False")])
def test_yaml_as_people_save_it(change):
    assert merged_bytes(write("changed", change(YAML_EXAMPLE))) == merged_bytes(
        write("clean", YAML_EXAMPLE))


@pytest.mark.parametrize("old, new, message", [
    ("MaxSize: 200", "Maxsise: 200", "line 12: an info block has no key 'Maxsise'"),
    ("MaxSize: 200", "MaxSize: 4294967296", "line 12: '4294967296' is not a whole number"),
    ("MaxSize: 200", "TotalSize: 1", "line 12: an info block has TotalSize twice"),
    ("Column: 10, ", "", "line 6: a frame lacks Column"),
    ("0X300", "768", "line 8: '768' is neither a function's name nor a GUID in hex"),
    ("GUID: 0x5", "GUID: outer", "line 22: a second record"),
    ("Frames: []", "Frames: [", "not valid YAML"),
    ("  - GUID: 0x5", "\t- GUID: 0x5", "indent with spaces"),
    ("Frames: []", "Frames: *other", "line 21: aliases"),
    ("DataAccess", "---\nDataAccess", "line 24: a second document"),
    ("HeapProfileRecords", "MemprofProfile", "cannot be read back")])
def test_bad_yaml(old, new, message):
    assert message in refusal(write("bad.yaml", YAML_EXAMPLE.replace(old, new)))


def test_bad_raw_files_are_named_and_add_nothing(app):
    good = raw_dump(app, [([app.a], {"TotalSize": 1})])
    foreign = good.replace(app.build_id, bytes(len(app.build_id)))
    bad = {"cut": (good[:-9], f"truncated: the file has {len(good) - 9} bytes, but needs"),
           "later": (good[:8] + b"\x06" + good[9:], "version 6 is not supported"),
           "stackless": (good[:-24] + b"\x09" + good[-23:], "stack 1, which is not there"),
           "half-foreign": (good + foreign, "not from the given binary")}
    names = [write(name, contents) for name, (contents, _) in bad.items()]
    lines = refusal(write("good", good), *names, app.option).splitlines()
    for name, (_, cause) in bad.items():
        assert any(f"{name}: " in line and cause in line for line in lines), lines
    assert merged_bytes("good", *names, app.option, "--failure-mode=all") == merged_bytes(
        "good", app.option)


def test_a_stack_past_the_limit_is_refused(app):
    write("deep", raw_dump(app, [([app.a] * 65537, {})]))
    assert "more than 65536 frames" in refusal("deep", app.option)


def test_damaged_raw_profiles(app):
    contexts = [([app.a, app.main], {"histogram": [1, 2]}), ([app.b, app.a, app.main], {})]
    assert_survives_damage(raw_dump(app, contexts) * 2, "show", "--memory", "damaged", app.option)


@pytest.mark.parametrize("flag", ["--llvm-version=16", "--memprof-version=2",
                                  "--memprof-version=4"])
def test_damaged_indexed_profiles(flag):
    data = merged_bytes(write("in.yaml", YAML_EXAMPLE), flag)
    assert_survives_damage(data, "merge", "damaged", "in.yaml", "-o", "merged", count=60)


def test_damaged_yaml():
    assert_survives_damage(YAML_EXAMPLE.encode(), "merge", "damaged", "-o", "merged", count=60)
