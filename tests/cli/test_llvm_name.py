"""What scripts read from llvm-profdata, when profmill runs under that name."""
import re
from pathlib import Path

import pytest

from support.counts import Function, raw, write
from support.tools import BUILD, PROFMILL, llvm_profdata, profmill, run

FUNCTIONS = [Function("a", 1, [1, 2]), Function("b", 2, [3])]
RAW = raw(FUNCTIONS)
SAMPLES = "f:7:1\n 1.4097: 7\n"


def as_llvm(*arguments, **options):
    return run(BUILD / "libexec/profmill/llvm-profdata", *arguments, **options)


@pytest.mark.parametrize("command", [[], ["merge"]])
@pytest.mark.parametrize("setting, release", [("", "22"), ("19", "19"), ("20.1.7", "20")])
def test_the_first_number_is_the_release(command, setting, release):
    text = as_llvm(*command, "--version", env={"PROFMILL_LLVM_VERSION": setting}).stdout
    assert re.search(r"\d+", text)[0] == re.search(r"LLVM version (\d+)\.\d+\.\d+", text)[1]
    assert f"LLVM version {release}." in text and "profmill" in text


def test_only_llvm_names_have_llvm_style():
    Path("llvm-profdata-22").symlink_to(PROFMILL)
    assert run("./llvm-profdata-22", "--version").stdout.startswith("LLVM version 22")
    assert profmill("--version").stdout.startswith("profmill ")
    refusal = as_llvm("--version", env={"PROFMILL_LLVM_VERSION": "new"}, status=1)
    assert "PROFMILL_LLVM_VERSION" in refusal.stderr and not refusal.stdout


def indexed():
    profmill("merge", "-o", "indexed", write("good", RAW))
    return Path("indexed").read_bytes()


BAD_INPUTS = {
    "cut in the magic": lambda: RAW[:4],
    "cut in the header": lambda: RAW[:20],
    "cut in the records": lambda: RAW[:200],
    "raw version": lambda: RAW[:8] + b"\x63" + RAW[9:],
    "junk": lambda: b"\0\1\2 junk junk junk",
    "zeros": lambda: bytes(300),
    "cut indexed": lambda: indexed()[:20],
    "indexed version": lambda: indexed()[:8] + b"\x63" + indexed()[9:],
    "malformed text": lambda: b"f\nhash\n",
    "cut text": lambda: b"f\n1\n3\n1\n",
}


@pytest.mark.parametrize("make", BAD_INPUTS.values(), ids=BAD_INPUTS)
@pytest.mark.parametrize("command", [["merge", "-o", "out", "good"], ["show"]], ids=lambda c: c[0])
def test_llvm_prefix_and_phrase_come_first(make, command):
    write("bad", make())
    write("good", RAW)
    theirs = llvm_profdata(*command, "bad", status=1).stderr
    ours = as_llvm(*command, "bad", status=1).stderr
    start = re.match(r"\w+: bad: [^:\n]+", theirs)[0]
    cause = profmill(*command, "bad", status=1).stderr.splitlines()[0].removeprefix("error: bad")
    assert ours.splitlines()[0] == start + cause
    assert ("\nerror: no profile can be merged" in ours) == (command[0] == "merge")


@pytest.mark.parametrize("command, ignored, contents", [
    ("show --sample", "--counts", SAMPLES),
    ("show", "--show-prof-sym-list", RAW),
    ("show", "--profile-isfs", RAW),
    ("show", "--correlate=binary", RAW),
    ("show", "--debug-file-directory /nowhere", RAW),
    ("merge --text", "--use-md5", RAW),
    ("merge --text", "--enable-name-compression=false", RAW),
    ("merge --text", "--zero-counter-threshold=0.5", RAW),
    ("merge --sample --text", "--sparse", SAMPLES),
    ("merge --sample --text", "--use-md5", SAMPLES),
    ("merge --sample --text", "--sample-frame-depth-for-cold-context=2", SAMPLES),
    ("merge --sample --text", "--binary", SAMPLES),
    ("overlap profile", "--similarity-cutoff=5", RAW),
], ids=lambda value: value if isinstance(value, str) and "\n" not in value else "")
def test_an_option_that_llvm_ignores_gets_a_warning(command, ignored, contents):
    name, *rest = command.split()
    call = [name, *ignored.split(), *rest, write("profile", contents)]
    result = as_llvm(*call)
    assert result.stdout == llvm_profdata(*call).stdout
    option = re.match(r"[\w-]+", ignored)[0]
    assert result.stderr.startswith(f"warning: {option} ")
    assert option in profmill(*call, status=1).stderr


def test_show_takes_profile_isfs():
    call = ["show", "--sample", "--profile-isfs", write("samples", SAMPLES)]
    result = profmill(*call)
    assert (result.stdout, result.stderr) == (llvm_profdata(*call).stdout, "")


@pytest.mark.parametrize("command", ["merge -o out", "merge --sample -o out", "show",
                                     "show --sample", "top", "check"])
def test_perf_data_is_refused_by_name(command):
    result = profmill(*command.split(), write("recording", b"PERFILE2" + bytes(200)), status=1)
    assert "a perf.data recording" in result.stdout + result.stderr
    assert "llvm-profgen" in result.stdout + result.stderr


def test_messages_cannot_control_the_terminal():
    name = "f\033]0;title\a\u009b2J"
    inputs = [write("one\033[2J", raw([Function(name, 1, [1])])),
              write("two\r", raw([Function(name, 1, [1, 2])])), write("cut\033[2J\n", RAW[:20])]
    messages = profmill("merge", "--failure-mode=all", "-o", "out", *inputs).stderr
    assert "f?]0;title??2J" in messages and "warning: cut?[2J?: " in messages
    assert not re.search("[\033\a\r\u009b]", messages)
