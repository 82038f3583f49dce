"""Online merging: exact under contention, and never the worse for a failure."""
import fcntl
import random
import re
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from support.profiled import (ACTOR, FRONT_END, IR, actor, built_once, calls, calls_and_targets,
                              native_only, play, play_together, raws, read, start)
from support.tools import run, tool

POOL = "%m.profraw"

# An actor whose counters fill many pages, and whose `spread N` counts in every Nth of them.
LARGE = ACTOR.replace("int main(", "".join(
    f"void part_{n}(int x) {{ {'if (x & 1) sink++;' * 90} call(); memcpy(to, from, x); }}\n"
    for n in range(60)) + f"""
    void (*parts[])(int) = {{{", ".join(f"part_{n}" for n in range(60))}}};
    void spread(int step) {{ for (int i = 0; i < 60; i += step) parts[i](step); }}
    int main(""").replace('ON("copy")', 'ON("spread") spread(NUMBER); ON("copy")')


def large():
    return built_once(LARGE, IR, "-ldl")


def huge():
    """One name makes this pool span several of the pieces by which large pools grow."""
    return built_once(f"{LARGE} void {'x' * 600_000}(void) {{}}", IR, "-ldl",
                      "-mllvm", "-enable-name-compression=false")


def front_end():
    return actor(FRONT_END)


def test_200_processes_at_once():
    play_together(actor(), "call 7", 200, POOL)
    assert calls_and_targets() == (1400, 1400)


@pytest.mark.parametrize("mode, count", [("r+b", 200), ("a+b", 20)])
def test_many_processes_through_a_file_object(mode, count):
    Path("shared").touch()
    play_together(actor(), f"object shared {mode} 1 call 7", count)
    assert calls_and_targets("shared") == (count * 7, count * 7)
    assert Path("shared").stat().st_size < 20_000


def test_forked_children_share_a_file_object():
    play(actor(), "object shared w+b 1 call 1" + " child 2" * 30 + " wait")
    assert calls_and_targets("shared") == (91, 91)


def test_a_pool_of_n_files():
    for _ in range(12):
        play(actor(), "call 1", "%3m.profraw")
    assert {path.stem[-2:] for path in raws()} <= {"_0", "_1", "_2"}
    assert calls() == 12


def test_a_pool_equals_the_sum_of_its_runs():
    draw = random.Random(1)
    for index in range(30):
        script = draw.choice(["", f"spread {draw.randrange(1, 60)}", "spread 59 spread 31"])
        play(large(), script, POOL)
        play(large(), script, f"single/{index}.profraw")
    assert read() == read(*raws("single")) == read(release=None)
    assert raws()[0].stat().st_size < 3 * raws("single")[0].stat().st_size


def system_calls(program, script):
    """Each call from the opening of the pool on, as its name and its number among its like."""
    run(tool("strace"), "-o", "trace", program, *script, env={"LLVM_PROFILE_FILE": POOL})
    seen, found = Counter(), []
    for line in Path("trace").read_text().splitlines()[:-1]:
        name = line.partition("(")[0]
        seen[name] += 1
        if found or ".profraw" in line:
            found.append((name, seen[name]))
    return found


def inject(program, script, fault, **options):
    return run(tool("strace"), "-o", "trace", "-e", f"inject={fault}", program, *script,
               env={"LLVM_PROFILE_FILE": POOL}, **options)


def restore(contents):
    raws()[0].write_bytes(contents) if contents else raws()[0].unlink()


@native_only
@pytest.mark.parametrize("build, earlier_runs", [(large, 0), (large, 1), (large, 2), (huge, 0),
                                                 (huge, 1), (front_end, 1)])
def test_a_kill_at_every_system_call(build, earlier_runs):
    program = build()
    script = ["call", 5, *["spread", 7] * (build != front_end)]
    for _ in range(earlier_runs):
        play(program, "call 100", POOL)
    contents, before = (raws()[0].read_bytes(), read()) if earlier_runs else (None, {})
    steps = system_calls(program, script)
    after = read()
    play(program, "call 1", POOL)
    followed, outcomes = read(release=None), set()
    for name, number in steps:
        if raws():
            restore(contents)
        inject(program, script, f"{name}:signal=KILL:when={number}", status=-signal.SIGKILL)
        seen = read() if raws() else {}
        assert seen in (before, after), (name, number)
        assert not raws() or not raws()[0].stat().st_size or read(release=None) == seen
        outcomes.add(seen == after)
        play(program, "call 1", POOL)
        if seen == after:
            assert read(release=None) == followed
        else:
            assert calls(release=None) == earlier_runs * 100 + 1
    assert outcomes == {False, True}


@native_only
@pytest.mark.parametrize("build", [large, huge])
@pytest.mark.parametrize("earlier_runs", [0, 1])
def test_a_full_disk_at_every_write(build, earlier_runs):
    program, script = build(), ["spread", 7]
    for _ in range(earlier_runs):
        play(program, "call 100", POOL)
    contents, before = (raws()[0].read_bytes(), read()) if earlier_runs else (None, {})
    steps = [step for step in system_calls(program, script) if step[0] in ("pwrite64", "ftruncate")]
    after, refusals = read(), 0
    for name, number in steps:
        restore(contents)
        message = inject(program, script, f"{name}:error=ENOSPC:when={number}+").stderr
        refused = bool(re.match("LLVM Profile Error: .*No space left", message))
        assert read() == (before if refused else after)
        refusals += refused
    assert refusals >= len(steps) - 1


@native_only
def test_a_kill_in_the_first_run_of_a_correlated_pool():
    program = actor(FRONT_END, "-mllvm", "-profile-correlate=binary")
    outcomes = set()
    for name, number in system_calls(program, ["call", 5]):
        if raws():
            restore(None)
        inject(program, ["call", 5], f"{name}:signal=KILL:when={number}", status=-signal.SIGKILL)
        outcomes.add(calls(f"--binary-file={program}", *raws()) if raws() else None)
    assert outcomes == {None, 5}


@native_only
def test_a_file_system_without_locks():
    for _ in range(2):
        result = inject(actor(), ["call", 5, "write", "call", 1], "fcntl:error=ENOLCK")
        assert result.stderr.count("cannot be locked") == 1
    assert calls_and_targets() == (12, 12)


@pytest.mark.parametrize("limit", [0, 200, 50_000])
def test_a_file_size_limit_changes_neither_the_pool_nor_the_exit_status(limit):
    play(large(), "call 100", POOL)
    result = play(large(), f"limit {limit} spread 3", POOL, quiet=False)
    assert re.match("LLVM Profile Error: .*File too large", result.stderr)
    assert calls_and_targets() == (100, 100)


def assert_whole_runs(functions):
    """Each run was `spread 1`, which enters every part once."""
    runs = functions["work"].counters[0] // 60
    assert functions["call"].sites == [{"work": runs * 60}]
    assert {max(functions[f"part_{n}"].counters) for n in range(60)} == {runs}
    assert all(functions[f"part_{n}"].sites == [{"1": runs}] for n in range(60))
    return runs


def test_random_kills_and_reads_during_merges():
    draw = random.Random(2)
    play(large(), "spread 1", POOL)
    runs = 1
    for _ in range(15):
        script = "spread 1 dump reset pid" + " spread 1 dump reset" * 3000
        writers = [start(large(), script, POOL) for _ in range(2)]
        assert all(writer.stdout.readline() for writer in writers)
        time.sleep(draw.uniform(0.002, 0.02))
        during = assert_whole_runs(read(release=None))
        for writer in writers:
            writer.kill()
            writer.communicate()
        earlier, runs = runs, assert_whole_runs(read())
        assert earlier + 2 <= during <= runs


def test_profmill_does_not_wait_for_a_writer_that_has_stopped():
    play(actor(), "call 3", POOL)
    with raws()[0].open("r+b") as pool:
        fcntl.lockf(pool, fcntl.LOCK_EX)
        assert calls(release=None) == 3


DAMAGE = {
    "cut in the header": lambda pool: pool[:50],
    "cut in the middle": lambda pool: pool[:len(pool) // 2],
    "cut at the end": lambda pool: pool[:-8],
    "garbage": lambda pool: b"not a profile\n" * 1000,
    "garbage at the end": lambda pool: pool + b"not a profile\n",
    "garbage among the records": lambda pool: pool[:200] + b"\xaa" * 200 + pool[400:],
    "garbage among the values": lambda pool: pool[:-200] + b"\xaa" * 200,
    "zeros": lambda pool: bytes(len(pool)),
    "another version": lambda pool: pool[:8] + b"\x07" + pool[9:],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_an_unusable_pool_is_set_aside(damage):
    play(actor(), "call 100", POOL)
    damaged = DAMAGE[damage](raws()[0].read_bytes())
    raws()[0].write_bytes(damaged)
    message = play(actor(), "call 5", POOL, quiet=False).stderr
    play(actor(), "call 6", POOL)
    [aside] = set(Path().iterdir()) - set(raws())
    assert aside.name in message and aside.read_bytes() == damaged
    assert calls_and_targets() == (11, 11)


def test_many_processes_set_a_pool_aside_once():
    play(actor(), "", POOL)
    raws()[0].write_bytes(b"garbage")
    with raws()[0].open("r+b") as pool:
        fcntl.lockf(pool, fcntl.LOCK_EX)
        actors = [start(actor(), "call 1", POOL, stderr=subprocess.PIPE) for _ in range(8)]
        time.sleep(0.2)
    assert sum(b"set aside" in process.communicate()[1] for process in actors) == 1
    assert calls() == 8


def test_no_damage_to_a_pool_crashes_the_program():
    draw = random.Random(3)
    for _ in range(2):
        play(actor(), "call 1 copy 1", POOL)
    [path] = raws()
    intact = path.read_bytes()
    for _ in range(150):
        pool = bytearray(intact)
        at = draw.choice([draw.randrange(160), draw.randrange(len(pool)),
                          len(pool) - 1 - draw.randrange(600)])
        pool[at] = draw.choice([0, 8, 0x80, 0xff, draw.randrange(256)])
        path.write_bytes(pool)
        play(actor(), "call 1 copy 2", POOL, quiet=False, status=0)


def test_a_file_object_with_another_profile_is_left_alone():
    play(actor(FRONT_END), "call 1", "other")
    contents = Path("other").read_bytes()
    result = play(actor(), "object other r+b 1 write _exit", quiet=False)
    assert (result.stdout, result.stderr[:18]) == ("-1 77\n", "LLVM Profile Error")
    assert Path("other").read_bytes() == contents


def test_a_file_object_adds_to_an_ordinary_profile():
    play(actor(), "call 1", "plain")
    for _ in range(2):
        play(actor(), "object plain r+b 1 call 2")
    assert calls_and_targets("plain") == (5, 5)
