"""Installed programs give the same output under `heap run`, and the totals that valgrind finds."""
import socket
import subprocess
import time
from pathlib import Path

import pytest

from support.heap_runtime import dhat, memcheck, read_dump, supervised
from support.tools import PROFMILL, run, tool

STEADY = {"PYTHONHASHSEED": "0", "PERL_HASH_SEED": "0", "LC_ALL": "C"}


def git_command():
    for words in (["init", "-q"], ["add", "."],
                  ["-c", "user.name=a", "-c", "user.email=a@b", "commit", "-qm", "First"]):
        run(tool("git"), *words)
    return [tool("git"), "--no-pager", "show"]


def compiler_command():
    return [run(tool("gcc"), "-print-prog-name=cc1").stdout.strip(), "-quiet", "input.c", "-o", "-"]


COMMANDS = {
    "python3": lambda: ["/usr/bin/python3", "-BS", "-c",
                        "print(len([bytes(size) for size in range(3000)]))"],
    "perl": lambda: [tool("perl"), "-e", "$h{$_} = [1 .. 5] for 1 .. 3000; print scalar keys %h"],
    "git": git_command,
    "sqlite3": lambda: [tool("sqlite3"), ":memory:",
                        "create table t as select value from generate_series(1, 9000);"
                        "select sum(value) from t"],
    "compiler": compiler_command,
}


@pytest.mark.parametrize("name", COMMANDS)
def test_output_totals_and_lost_bytes(name):
    Path("input.c").write_text("int twice(int x) { return 2 * x; }\n")
    command = COMMANDS[name]()
    plain = run(*command, env=STEADY).stdout
    result, (dump,) = supervised(*command, env=STEADY)
    assert result.stdout == plain != ""
    # Each tool sets variables of its own, which some programs copy, and the compiler hashes
    # addresses.
    totals = dhat(*command, env=STEADY)
    assert dump.total("count") == pytest.approx(totals.blocks, rel=0.01, abs=5)
    assert dump.total("TotalSize") == pytest.approx(totals.bytes, rel=0.02)
    assert dump.peak == pytest.approx(totals.peak, rel=0.05)
    assert dump.total("lost_bytes") == pytest.approx(memcheck(*command, env=STEADY).lost_bytes,
                                                     rel=0.02)


def ask_redis(*questions):
    with socket.socket(socket.AF_UNIX) as connection:
        deadline = time.monotonic() + 60
        while connection.connect_ex("redis.socket") != 0:
            assert time.monotonic() < deadline
            time.sleep(0.02)
        connection.sendall("".join(f"{question}\r\n" for question in questions).encode())
        return connection.makefile().read()


def redis_memory(*prefix):
    """Fills a server, and returns the bytes that it believes it uses."""
    with subprocess.Popen([*prefix, tool("redis-server"), "--port", "0", "--save", "",
                           "--unixsocket", "redis.socket"], stdout=subprocess.DEVNULL) as server:
        try:
            answer = ask_redis(*(f"SETRANGE key{i} 20000 x" for i in range(500)), "INFO memory",
                               "QUIT")
        finally:
            ask_redis("SHUTDOWN NOSAVE")
    assert server.returncode == 0
    figures = dict(line.split(":") for line in answer.splitlines() if line.count(":") == 1)
    return int(figures["used_memory"])


def test_redis_keeps_jemalloc_and_its_own_figures():
    plain = redis_memory()
    profiled = redis_memory(PROFMILL, "heap", "run", "--keep=kept", "-o", "report", "--")
    assert profiled == pytest.approx(plain, rel=0.02) and plain > 10_000_000
    dump = read_dump(*Path("kept").iterdir())
    assert dump.peak == pytest.approx(plain, rel=0.1)
