"""Which files a merge reads in a folder, and which it can write to."""
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from support.counts import Function, merged, raw, write
from support.tools import PROFMILL, profmill, run


def one_run(count=1):
    return raw([Function("f", 1, [count])])


def total(*arguments):
    return merged(*arguments)[0].counters[0]


def test_an_earlier_output_in_the_folder_is_not_added():
    write("raw/a", one_run(5))
    assert profmill("merge", "-o", "raw/sum", "raw").stderr == ""
    assert "passed over ./raw/sum" in profmill("merge", "-o", "./raw/sum", "raw").stderr
    assert total("raw/sum") == 5


@pytest.mark.parametrize("inputs", [["raw", "raw/sum"], ["raw/sum", "raw"]])
def test_naming_the_output_adds_it(inputs):
    write("raw/a", one_run(5))
    write("raw/sum", one_run(100))
    assert profmill("merge", "-o", "raw/sum", *inputs).stderr == ""
    assert total("raw/sum") == 105


def test_leftovers_are_passed_over():
    write("raw/a.unusable-name", one_run(5))
    write("raw/.profmill-0123456789abcdef", one_run(100))
    write("raw/pool.profraw.unusable-4711", one_run()[:50])
    assert total("raw") == 5
    assert "pool.profraw.unusable-4711" in profmill("merge", "--text", "raw").stderr
    assert total("raw/.profmill-0123456789abcdef") == 100


@pytest.mark.parametrize("inputs, expected", [
    ("raw", 11), ("raw raw", 22), ("raw/sub raw/again", 1), ("raw/sub raw", 11),
    ("raw raw/sub/a", 11), ("raw/link raw", 11),
    ("raw/b raw/b", 20), ("raw raw/b raw/b", 21), ("raw/link raw/hard", 2),
    ("raw --weighted-input=3,raw/b", 31), ("--weighted-input=3,raw/sub raw", 13)])
def test_a_file_that_is_found_counts_once(inputs, expected):
    write("raw/sub/a", one_run(1))
    write("raw/b", one_run(10))
    os.link("raw/sub/a", "raw/hard")
    Path("raw/link").symlink_to("sub/a")
    Path("raw/again").symlink_to("sub")
    assert total(*inputs.split()) == expected


@pytest.fixture(name="merge_as_user")
def fixture_merge_as_user(monkeypatch):
    """Root may write anywhere, so it merges as nobody, in a folder that nobody can reach."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        monkeypatch.chdir(folder)
        write("in", one_run(7)).chmod(0o644)
        user = {"user": 65534, "group": 65534} if os.geteuid() == 0 else {}
        program = shutil.copy(PROFMILL, folder)
        yield lambda output, **options: run(program, "merge", "-o", output, "in", **user, **options)


@pytest.mark.parametrize("folder_mode", [0o555, 0o1777], ids=["read-only", "sticky"])
def test_a_writable_file_that_cannot_be_replaced_is_written(merge_as_user, folder_mode):
    output = write("folder/out", "old" * 10_000)
    output.chmod(0o666)
    output.parent.chmod(folder_mode)
    merge_as_user(output)
    merge_as_user("usual")
    assert output.read_bytes() == Path("usual").read_bytes()
    assert os.listdir("folder") == ["out"]


def test_a_write_protected_file_stays(merge_as_user):
    write("out", "keep").chmod(0o444)
    assert "cannot write out: Permission denied" in merge_as_user("out", status=1).stderr
    assert Path("out").read_text() == "keep"
