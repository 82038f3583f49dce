"""Lost and mapped memory, processes, time and budgets, on made-up profiles with known answers."""
import json
import os
import random
import re
from pathlib import Path

import pytest
from support.heap_processes import (AT_EXIT, EXEC, FORKED, INHERITED, NO_ACCESS_COUNTS,
                                    OWN_ALLOCATOR, SIGNAL, interval, site, write_process)
from support.heap_profiles import indexed_blocks, with_extension
from support.heap_reports import Program, blocks, report, report_json, site_names
from support.mutation import assert_survives_damage
from support.tools import profmill, run, tool

MIB = 1 << 20
SITES = [site("main a", 9 * MIB, peak=9 * MIB, live=9 * MIB),
         site("main b", 5000, count=5, peak=3000, live=3000, lost=2000),
         site("main c", 1000, count=1000, short=998, TotalLifetime=9000, MaxLifetime=4500)]
MAPPINGS = [site("main d", 20 * MIB, peak=20 * MIB)]
KILLED = {"flags": NO_ACCESS_COUNTS, "ending": (SIGNAL, 9)}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("heap") / "prog")


@pytest.fixture
def raw(program):
    return write_process("raw", program, SITES, MAPPINGS, rss=40 * MIB, timeline=[
        interval(50, {0: 9 * MIB, 1: 3000}, {0: 20 * MIB}, rss=40 * MIB)])


def amounts(document, key):
    return {each["function"]: each["amounts"].get(key) for each in document["sites"]}


def flat(text):
    return " ".join(text.split())


def test_lost_blocks_rank_apart_from_reachable_ones(raw):
    assert site_names(report_json(raw, "--by=leaks"))[0] == "a"
    document = report_json(raw, "--by=lost")
    assert site_names(document)[0] == "b"
    assert amounts(document, "lost_bytes") == {"a": 0, "b": 2000, "c": 0, "d": 0}
    assert document["amounts"]["lost_count"] == 1
    assert report(raw, "--by=lost", "--folded").stdout == "main;b 2000\n"
    report(raw, "--pprof=heap.gz")
    top = run(tool("go"), "tool", "pprof", "-top", "-unit=B", "-sample_index=lost_space", "heap.gz")
    assert "of 2000B total" in top.stdout


def test_without_a_scan_lost_is_absent(program):
    write_process("killed", program, SITES[:1], **KILLED)
    assert "lost_" not in report("killed", "--json").stdout
    assert "Whether any is lost is unknown" in report("killed").stdout
    assert "no scan for lost blocks" in report("killed", "--by=lost", status=1).stderr

    write_process("shell", program, [site("main e", 10, live=10)], pid=7)
    document = report_json("killed", "shell")
    assert amounts(document, "lost_bytes") == {"a": None, "e": 0}
    assert "lost_bytes" not in document["amounts"]
    assert "cannot be checked" in report("killed", "shell", "--budget=lost=0", status=1).stderr

    write_process("before", program, SITES[:1], flags=NO_ACCESS_COUNTS, ending=(EXEC, 0))
    assert report_json("before", "shell", "--budget=lost=0")["amounts"]["lost_bytes"] == 0


def test_the_headline_accounts_for_resident_memory(raw):
    assert ("Resident memory peaked at 40.0 MiB, the heap at 9.00 MiB, mappings at 20.0 MiB; "
            "11.0 MiB is unexplained") in report(raw).stdout
    assert "--by=mapped ranks them" in report(raw).stdout
    document = report_json(raw, "--by=mapped")
    assert (document["max_rss_bytes"], document["unexplained_bytes"]) == (40 * MIB, 11 * MIB - 3000)
    assert (site_names(document)[0], document["amounts"]["mapped_bytes"]) == ("d", 20 * MIB)
    assert document["amounts"]["bytes"] == 9 * MIB + 6000


def test_mappings_at_different_times_and_in_different_processes_do_not_add_up(program):
    mappings = [site("main a", 8 * MIB, peak=8 * MIB), site("main b", 500 * MIB, count=100)]
    files = [write_process(f"raw{pid}", program, [], mappings, pid=pid) for pid in (1, 2)]
    document = report_json(*files, "--by=mapped")
    assert amounts(document, "mapped_bytes") == {"a": 8 * MIB, "b": 5 * MIB}
    assert document["amounts"]["mapped_bytes"] == 8 * MIB


def test_short_lived_blocks_are_exact(raw):
    assert amounts(report_json(raw), "short_lived_count") == {"a": 0, "b": 0, "c": 998, "d": 0}


def test_inherited_blocks_bring_only_their_accesses(program):
    table = {"TotalLifetime": 300_000}
    write_process("parent", program, [site("main a", 800, **table)], flags=AT_EXIT)
    write_process("child", program, [
        site("main a", 800, flags=INHERITED, TotalLifetimeAccessDensity=900, **table)],
        flags=AT_EXIT, pid=101)
    assert report_json("parent")["sites"][0]["coldness"]["verdict"] == "cold"
    (both,) = report_json("parent", "child")["sites"]
    assert (both["coldness"]["verdict"], both["amounts"]["bytes"]) == ("not cold", 800)


def merged_density(*files):
    profmill("merge", *files, "-o", "merged")
    (block,) = indexed_blocks(profmill("show", "--memory", "merged").stdout).values()
    return block["TotalLifetimeAccessDensity"] / 100 / block["AllocCount"]


def test_children_that_hardly_touch_a_busy_table_do_not_make_it_cold(program):
    table = {"TotalLifetime": 300_000}
    write_process("parent", program, [site("main a", 800, TotalLifetimeAccessDensity=10, **table)],
                  flags=AT_EXIT)
    inherited = [site("main a", 800, flags=INHERITED, **table)]
    children = [write_process(f"child{pid}", program, inherited,
                              flags=AT_EXIT | FORKED, pid=pid) for pid in (1, 2, 3)]
    assert merged_density("parent", *children) == merged_density(*children, "parent") == 0.1
    assert report_json(*children)["amounts"]["bytes"] == 0


def test_nothing_is_cold_if_a_forked_child_took_its_accesses_with_it(program):
    write_process("parent", program, [site("main a", 800, TotalLifetime=300_000)], flags=AT_EXIT)
    write_process("child", program, [], flags=NO_ACCESS_COUNTS | FORKED, ending=(SIGNAL, 9), pid=1)
    assert merged_density("parent") < 0.05 <= merged_density("child", "parent")
    result = report("parent", "child", "--json")
    assert json.loads(result.stdout)["amounts"]["cold_bytes"] == 0
    assert "nothing counts as cold" in result.stderr


def test_no_verdict_and_no_cold_hint_without_access_counts(program):
    program.write("old", [("main a", blocks(8, lifetime=300_000, density=0))])
    Path("old").write_bytes(with_extension(Path("old").read_bytes(), program.path, [1], flags=3))
    assert not re.search("cold|lifetime|clang", report("old").stdout)
    assert "Accesses were not counted" in report("old", "--by=cold").stdout
    assert "no cold hint" in profmill("merge", "old", "-o", "merged").stderr
    (block,) = indexed_blocks(profmill("show", "--memory", "merged").stdout).values()
    assert block["TotalLifetimeAccessDensity"] / 100 / block["AllocCount"] >= 0.05


def test_a_file_of_the_first_release_has_no_new_figures(program):
    program.write("old", [("main a", blocks(8))])
    Path("old").write_bytes(with_extension(Path("old").read_bytes(), program.path, [1]))
    document = report_json("old")
    assert not {"timeline", "max_rss_bytes"} & set(document)
    assert not {"lost_bytes", "mapped_bytes"} & set(document["amounts"])
    assert "an earlier release" in report("old", "--by=mapped", status=1).stderr


def test_each_spike_has_its_time_and_its_own_sites(program):
    base = {0: 10 * MIB}
    write_process("raw", program, [site(f"main {name}", 1) for name in "abc"], timeline=[
        interval(100, base), interval(200, {**base, 1: 90 * MIB}, last=10 * MIB),
        interval(300, {**base, 1: 20 * MIB}, last=10 * MIB), interval(400, {0: 11 * MIB}),
        interval(500, base), interval(600, {**base, 2: 40 * MIB}), interval(1000, base)])
    document = report_json("raw")
    assert [(spike["ms"], spike["live_bytes"] // MIB,
             [(each["function"], each["bytes"] // MIB) for each in spike["sites"]])
            for spike in document["spikes"]] == [
        (195, 100, [("b", 90)]), (295, 30, [("b", 20)]), (595, 50, [("c", 40)])]
    times = [point["ms"] for point in document["timeline"]]
    assert times == sorted(times) and times[-1] == 1000
    top = max(document["timeline"], key=lambda point: point["live_bytes"])
    assert {site_names(document)[each["site"]]: each["bytes"] for each in top["sites"]} == {
        "a": 10 * MIB, "b": 90 * MIB}
    table = report("raw").stdout
    assert "50.0 MiB heap at 595 ms 40.0 MiB c prog.c:4" in flat(table)
    (top_row,) = re.findall(r"100 MiB heap +\|(.*)", table)
    assert top_row.strip() == "█" and top_row.index("█") == 195 * 57 // 1001


def test_other_large_processes_have_their_timelines_too(program):
    for pid, size in (1, 90), (2, 40), (3, 1):
        write_process(f"raw{pid}", program, [site("main a", size * MIB, peak=size * MIB)], pid=pid,
                      timeline=[interval(100, {0: size * MIB})])
    document = report_json("raw1", "raw2", "raw3")
    assert [each["timeline"][0]["live_bytes"] // MIB
            for each in (document, *document["processes"][1:])] == [90, 40, 1]
    table = report("raw1", "raw2", "raw3").stdout
    assert re.findall(r"Memory over time, in .*pid (\d)", table) == ["1", "2"]


def series_cases():
    noise = random.Random(1)
    ramp = [4096 * i for i in range(24)]
    return {
        "a steady leak": (ramp, 40960),
        "freed at shutdown": (ramp[:22] + [4096, 0], 40960),
        "starts late": ([0] * 12 + ramp[:12], 40960),
        "under a spike": (ramp[:8] + [MIB] + ramp[9:], 40960),
        "a cache that fills": ([min(each, 40960) for each in ramp], 0),
        "a cache that churns": ([min(each, 40960) + noise.randrange(900) for each in ramp], 0),
        "a buffer that comes and goes": ([4096 * (i % 6) for i in range(24)], 0),
        "two steps": ([0, 1, 2, 3] + [MIB] * 17 + [2 * MIB] * 3, 0),
    }


@pytest.mark.parametrize("case", series_cases())
def test_growth(program, case):
    series, rate = series_cases()[case]
    write_process("raw", program, [site("main a", MIB, series=series), site("main b", 9 * MIB)])
    (_, small) = report_json("raw")["sites"]
    assert (small["growing"], small["amounts"]["growth_bytes_per_s"]) == (rate > 0, rate)
    assert ("growing by 40.0 KiB/s" in report("raw").stdout) == (rate > 0)
    assert ("40.0 KiB/s a prog.c:2" in flat(report("raw", "-n1").stdout)) == (rate > 0)


def growth_of_sites(*options):
    document = report_json("raw", *options)
    return dict(zip(site_names(document),
                    (each["amounts"]["growth_bytes_per_s"] for each in document["sites"])))


def test_a_site_grows_although_each_of_its_contexts_allocates_once(program):
    callers = [f"main {x} {y}" for x in "bcde" for y in "bcde"]
    steps = [[0] * (i + 1) + [4096] * (16 - i) for i in range(16)]
    turns = [[4096 * (i + 1 == at) for at in range(17)] for i in range(16)]
    write_process("raw", program,
                  [site(f"{stack} {name}", 4096, series=series[i])
                   for name, series in (("a", steps), ("b", turns))
                   for i, stack in enumerate(callers)])
    assert growth_of_sites() == {"a": 40960, "b": 0}


def test_a_rise_that_has_stopped_is_growth_only_if_it_is_lost(program):
    series = [4096 * min(i, 10) for i in range(24)]
    write_process("raw", program, [site("main a", 40960, live=40960, lost=40960, series=series),
                                   site("main b", 40960, live=40960, lost=64, series=series)])
    assert growth_of_sites() == {"a": 40960, "b": 0}


@pytest.mark.parametrize("budget, blamed", [
    ("peak=10M", None), (" Peak = 9.5 MiB ", None), ("lost=2000", None), ("rss=1g", None),
    ("count=2k", None), ("growth=0", None), ("peak=9M", "a"), ("lost=0", "b"), ("rss=39MB", "d"),
    ("mapped=0.01G", "d"), ("count=1K", "c"), ("leaks=1k", "a")])
def test_budgets(raw, budget, blamed):
    result = report(raw, "--json", "--budget=bytes=1T", "--budget", budget, status=bool(blamed))
    document = json.loads(result.stdout)
    assert [each["outcome"] for each in document["budgets"]] == [
        "met", "exceeded" if blamed else "met"]
    assert re.findall(r"note: .*  (\w)  prog.c", result.stderr)[:1] == ([blamed] if blamed else [])


@pytest.mark.parametrize("budget, message", [
    ("peak", "METRIC=LIMIT"), ("heap=1", "unknown metric 'heap'"), ("peak=", "must be a number"),
    ("peak=1,5G", "must be a number"), ("peak=-1", "must be a number"),
    ("count=5KB", "such as 500"), ("peak=99999999999T", "must be a number"),
    ("cold=1G", "accesses were not counted")])
def test_budgets_that_cannot_hold(raw, budget, message):
    assert message in report(raw, "--budget", budget, status=1).stderr


def test_a_budget_does_not_pass_on_what_was_not_seen(program):
    write_process("raw", program, [], flags=AT_EXIT | OWN_ALLOCATOR, command="./server -v")
    result = report("raw", "--budget=peak=1G", status=1)
    assert "cannot be checked" in result.stderr and "Nothing was allocated" not in result.stdout
    assert "'./server -v' (pid 100) has its own malloc" in result.stdout


@pytest.fixture
def processes(program):
    os.mkdir("run")
    for pid in range(1, 13):
        write_process(f"run/{pid}", program, [site("main a", pid * 100, peak=pid * 100)], pid=pid,
                      command=f"/bin/worker --id={pid}", timeline=[interval(9, {0: pid * 100})])
    write_process("run/crash", program, [site("main b", 5, peak=5)], command="odd\033[2J x", pid=50,
                  flags=NO_ACCESS_COUNTS, ending=(SIGNAL, 11))
    return "run"


def test_processes_are_named_and_a_crash_is_told(processes):
    result = report(processes)
    assert "1.17 KiB 1.17 KiB - 12 /bin/worker --id=12" in flat(result.stdout)
    for text in result.stdout, result.stderr:
        assert "'odd?[2J x' (pid 50) crashed with SIGSEGV" in text and "\033" not in text
    document = report_json(processes)
    assert [each["pid"] for each in document["processes"]] == [*range(12, 0, -1), 50]
    assert (document["processes"][-1]["end"], document["processes"][-1]["signal"]) == ("signal", 11)
    assert document["timeline"][0]["live_bytes"] == document["amounts"]["peak_bytes"] == 1200


@pytest.mark.parametrize("patterns, total", [(["worker"], 7800), (["3", "50"], 305),
                                             (["*--id=1?"], 3300), (["prog"], 7805)])
def test_choosing_processes(processes, patterns, total):
    options = [f"--process={pattern}" for pattern in patterns]
    assert report_json(processes, *options)["amounts"]["bytes"] == total
    assert "no process matches" in report(processes, "--process=work", status=1).stderr


def test_processes_apart(processes):
    sites = report_json(processes, "--per-process")["sites"]
    assert len(sites) == 13
    assert (sites[0]["process"], sites[0]["amounts"]["bytes"]) == (
        "/bin/worker --id=12 (pid 12)", 1200)
    assert [each["amounts"]["peak_bytes"] for each in sites[:3]] == [1200, 1100, 1000]
    stacks = report(processes, "--per-process", "--folded").stdout
    assert "/bin/worker --id=3 (pid 3);main;a 300\n" in stacks and "\033" not in stacks


def test_a_wrapper_is_pointed_out_with_its_callers(program):
    write_process("raw", program, [site(f"main {name} a", size)
                                   for name, size in zip("bcde", (100, 400, 200, 300))])
    assert ("a wrapper with 4 callers, which --callers=1 ranks; the largest: 400 B c prog.c:4 "
            "300 B e prog.c:6") in flat(report("raw").stdout)
    assert report_json("raw")["sites"][0]["wrapper"] == {"callers": 4, "calls": 1}
    assert "wrapper" not in report("raw", "--callers=1").stdout


def test_damaged_extensions(program):
    write_process("raw", program, [*SITES, site("main e", 1, series=range(0, 80000, 10000))],
                  MAPPINGS, timeline=[interval(50, {0: 9 * MIB}, {0: MIB}, last=0)] * 2)
    assert_survives_damage(Path("raw").read_bytes(), "heap", "report", "damaged", "--html=h",
                           "--budget=rss=1", "--per-process", count=40)
