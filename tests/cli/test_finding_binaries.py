"""Which binary a lightweight profile is read with, and what happens when there is none."""
import os
import re
import shutil
import socket
import struct
from pathlib import Path

import pytest

from support.correlation import (KINDS, OPTION, PROGRAM, build, build_id, merged,
                                 ordinary_profile, refusal, strip, train)
from support.debuginfod import client_environment, debuginfod_serving
from support.heap_profiles import build_functions, raw_dump
from support.mutation import assert_survives_damage, cap_memory
from support.tools import PROFMILL, profmill, run, tool

# As many counters as PROGRAM, so that only a build id tells the two apart.
TWIN = PROGRAM.replace("work", "toil")
MORE = "int more(int x) { return x ? 1 : 2; }"
NO_ID = "-Wl,--build-id=none"


@pytest.fixture(scope="module")
def prebuilt(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prebuilt")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for kind in KINDS:
            train(build(kind, kind))
        return folder, ordinary_profile()


@pytest.fixture(autouse=True)
def expected(prebuilt, in_empty_folder):
    """The profile of PROGRAM. The programs "binary" and "debug-info" and their raws are at hand."""
    shutil.copytree(prebuilt[0], ".", dirs_exist_ok=True)
    return prebuilt[1]


def test_a_suite_with_libraries_and_ordinary_inputs():
    def suite(folder, kinds):
        os.makedirs(f"{folder}/lib")
        library = build(f"{folder}/lib/more.so", kinds[0], "-shared", "-fPIC", source=MORE)
        user = "int more(int);" + PROGRAM.replace("work(9", "work(more(1)")
        build(f"{folder}/user", kinds[1], library, source=user)
        build(f"{folder}/twin", kinds[2], source=TWIN)
        build(f"{folder}/plain", None)
        Path(f"{folder}/notes.txt").write_text("not a binary")
        # The program and its library append to one file.
        return [train(f"{folder}/{name}") for name in ("user", "twin", "plain")]

    expected = merged(*suite("heavy", [None] * 3))
    raws = suite("light", ["binary", "binary", "debug-info"])
    result = profmill("merge", "--text", "--binary-file=light", "--debug-info=light", *raws)
    assert (result.stdout, result.stderr) == (expected, "")
    assert merged("--binary-file=light/user", "--binary-file=light/lib/more.so",
                  "--debug-info=light/twin", *raws) == expected


def test_weights_and_threads():
    raws = ["--weighted-input=3,binary.profraw", *["binary.profraw", "debug-info.profraw"] * 8]
    assert (merged("-j=4", "--binary-file=binary", "--debug-info=debug-info", *raws)
            == merged("--weighted-input=19,ordinary.profraw"))


def test_each_binary_is_read_once():
    """Even if, between its profiles, more binaries come by than the merge keeps decoded."""
    ordinary = Path("ordinary.profraw").read_bytes()
    identity = bytes.fromhex(build_id("ordinary"))
    os.mkdir("others")
    for number in range(100):
        Path(f"others/{number}").write_bytes(ordinary.replace(identity, bytes([number] * 20)))

    def opens(count):
        run(tool("strace"), "-fe", "openat", "-o", "calls", PROFMILL, "merge", "-o", "out", "-j=4",
            "--debug-info=debug-info", *["debug-info.profraw", "others"] * count,
            env={"ASAN_OPTIONS": "detect_leaks=0"})
        return Path("calls").read_text().count('"debug-info"')

    assert opens(3) == opens(1) > 0


@pytest.mark.parametrize("kind", KINDS)
def test_the_wrong_binary_is_refused(kind):
    messages = refusal(OPTION[kind], build("twin", kind, source=TWIN), f"{kind}.profraw")
    assert build_id(kind) in messages and build_id("twin") in messages


def test_failure_mode_keeps_the_matched_inputs(expected):
    stray = train(build("twin", "binary", source=TWIN))
    assert merged("--failure-mode=all", "--binary-file=binary", "binary.profraw", stray) == expected


@pytest.mark.parametrize("kind", KINDS)
def test_without_a_binary(kind):
    assert OPTION[kind] in refusal(f"{kind}.profraw")


def test_a_reused_build_id_does_not_pass_the_size_check():
    build("larger", "binary", f"-Wl,--build-id=0x{build_id('binary')}", source=TWIN + MORE)
    assert "bytes of counters" in refusal("--binary-file=larger", "binary.profraw")


@pytest.mark.parametrize("kind", KINDS)
def test_without_build_ids(kind, expected):
    raw = train(build("p", kind, NO_ID))
    build("larger", kind, NO_ID, source=TWIN + MORE)
    build("twin", kind, NO_ID, source=TWIN)
    shutil.copy("p", "copy")
    option = OPTION[kind]
    assert merged(option, "larger", option, "p", option, "copy", raw) == expected
    assert "bytes of counters" in refusal(option, "larger", raw)
    messages = refusal(option, "p", option, "twin", raw)
    assert "fits both p and twin" in messages and "--build-id" in messages


def test_a_build_id_on_one_side_only_warns(expected):
    run("objcopy", "-R", ".note.gnu.build-id", "binary", "anonymous")
    result = profmill("merge", "--text", "--binary-file=anonymous", "binary.profraw")
    assert result.stdout == expected and "by the size of its counters alone" in result.stderr


@pytest.mark.parametrize("kind", KINDS)
def test_separate_debug_file(kind, expected):
    run("objcopy", "--only-keep-debug", kind, "p.debug")
    assert merged(OPTION[kind], "p.debug", f"{kind}.profraw") == expected
    strip(kind, "p")
    assert merged(OPTION[kind], "p", OPTION[kind], "p.debug", f"{kind}.profraw") == expected


@pytest.mark.parametrize("place", ["bin", "bin/.debug", "store", "store/HERE/bin"])
def test_debuglink(place, expected):
    place = place.replace("/HERE", os.getcwd())
    for folder in ("bin", place):
        os.makedirs(folder, exist_ok=True)
    run("objcopy", "--only-keep-debug", "debug-info", f"{place}/p.debug")
    run("objcopy", f"--add-gnu-debuglink={place}/p.debug", strip("debug-info", "bin/p"))
    search = ["--debug-file-directory=store"] if place.startswith("store") else []
    assert merged("--debug-info=bin/p", *search, "debug-info.profraw") == expected


@pytest.mark.parametrize("flags", [[], [NO_ID]])
def test_debuglink_to_another_build_is_not_followed(flags, expected):
    raw = train(build("p", "debug-info", *flags))
    run("objcopy", "--only-keep-debug", "p", "p.debug")
    run("objcopy", "--strip-debug", "--add-gnu-debuglink=p.debug", "p")
    assert merged("--debug-info=p", raw) == expected
    build("p.debug", "debug-info", *flags, source=TWIN)
    assert "stripped" in refusal("--debug-info=p", raw)


@pytest.mark.parametrize("kind", KINDS)
def test_build_id_folder(kind, expected):
    identity = build_id(strip(kind, "stripped"))
    os.renames(kind, f"store/.build-id/{identity[:2]}/{identity[2:]}.debug")
    search = ["--debug-file-directory=empty", "--debug-file-directory=store", f"{kind}.profraw"]
    assert merged(f"--correlate={kind}", *search) == expected
    assert merged(OPTION[kind], "stripped", *search) == expected
    assert identity in refusal(f"--correlate={kind}", search[0], search[2])


def test_correlate_needs_a_place_to_look():
    assert "--debug-file-directory" in refusal("--correlate=binary", "binary.profraw")


def test_debuginfod(expected):
    os.mkdir("served")
    with debuginfod_serving("served", [build_id(shutil.copy(k, "served")) for k in KINDS]) as env:
        for kind in KINDS:
            raw = f"{kind}.profraw"
            assert merged("--debuginfod", f"--correlate={kind}", raw, env=env) == expected
            assert merged("--debuginfod", OPTION[kind], strip(kind, "p"), raw, env=env) == expected
        stray = train(build("twin", "binary", source=TWIN))
        assert build_id("twin") in refusal("--debuginfod", "--correlate=binary", stray, env=env)


def test_debuginfod_is_contacted_only_when_asked():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        env = client_environment(f"http://127.0.0.1:{listener.getsockname()[1]}")
        refusal("--debug-info", strip("debug-info", "p"), "debug-info.profraw", env=env)
        refusal("--correlate=binary", "--debug-file-directory=.", "binary.profraw", env=env)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert "libdebuginfod" not in run("ldd", PROFMILL).stdout


def test_debuginfod_without_a_server():
    assert "set DEBUGINFOD_URLS" in refusal("--debuginfod", "--correlate=binary", "binary.profraw",
                                            env=client_environment(""))


@pytest.mark.parametrize("kind", KINDS)
def test_stripped_and_truncated_binaries(kind):
    messages = refusal(OPTION[kind], strip(kind, "p"), f"{kind}.profraw")
    assert "stripped" in messages and "pass the unstripped binary" in messages
    whole = Path(kind).read_bytes()
    for size in (20, 100, len(whole) // 2, len(whole) - 1):
        Path("p").write_bytes(whole[:size])
        messages = refusal(OPTION[kind], "p", f"{kind}.profraw")
        assert "p: truncated" in messages and "pass a complete copy" in messages


@pytest.mark.parametrize("kind, section", [
    ("binary", "__llvm_covdata"), ("binary", "__llvm_covnames"), ("debug-info", ".debug_info"),
    ("debug-info", ".debug_abbrev")])
def test_damaged_section(kind, section):
    run("objcopy", f"--dump-section={section}=contents", kind, "p")
    Path("contents").write_bytes(b"\xee" * Path("contents").stat().st_size)
    run("objcopy", f"--update-section={section}=contents", "p")
    messages = refusal(OPTION[kind], "p", f"{kind}.profraw")
    assert "damaged" in messages and "pass an intact copy" in messages


@pytest.mark.parametrize("kind", KINDS)
def test_random_damage(kind):
    run("objcopy", "--only-keep-debug", "--strip-symbol=*", "-w", kind, "p")
    assert_survives_damage(Path("p").read_bytes(), "merge", "-o", "out", OPTION[kind], "damaged",
                           f"{kind}.profraw")


@pytest.mark.parametrize("compression, number", [("zlib", 1), ("zstd", 2)])
def test_a_false_inflated_size_is_refused_without_allocating_it(compression, number):
    run(tool("llvm-objcopy-22"), f"--compress-debug-sections={compression}", "debug-info", "p")
    run("objcopy", "--dump-section=.debug_info=contents", "debug-info", "unchanged")
    true, false = (struct.pack("<IIQ", number, 0, size)
                   for size in (os.path.getsize("contents"), 3 << 30))
    Path("p").write_bytes(Path("p").read_bytes().replace(true, false))
    messages = refusal("--debug-info=p", "debug-info.profraw", **cap_memory())
    assert "p: section .debug_info" in messages and "out of memory" not in messages


def test_a_false_unit_length():
    run("objcopy", "--dump-section=.debug_info=contents", "debug-info", "p")
    Path("contents").write_bytes(struct.pack("<I", 1) + Path("contents").read_bytes()[4:])
    run("objcopy", "--update-section=.debug_info=contents", "p")
    assert "damaged debug info" in refusal("--debug-info=p", "debug-info.profraw")


def test_the_option_of_the_other_kind():
    assert "--binary-file" in refusal("--debug-info=binary", "binary.profraw")
    assert "--debug-info" in refusal("--binary-file=debug-info", "debug-info.profraw")


@pytest.mark.parametrize("target", ["x86_64-apple-macos", "x86_64-windows-msvc", "wasm32",
                                    "x86_64-linux-gnu"])
def test_unlinked_files_are_refused(target):
    name = "not a linked file"
    build("object", None, "-c", f"--target={target}")
    assert name in refusal("--binary-file=object", "binary.profraw")
    assert name in profmill("show", "--debug-info=object", status=1).stderr


def test_a_damaged_file_in_a_folder_only_warns(expected):
    Path("cut").write_bytes(Path("binary").read_bytes()[:999])
    result = profmill("merge", "--text", "--binary-file=.", "binary.profraw")
    assert result.stdout == expected and "cut: truncated" in result.stderr


@pytest.mark.parametrize("command", ["merge -o out {} p.profraw", "check {} p.profraw",
                                     "run -o out {} -- ./p"], ids=["merge", "check", "run"])
def test_options_that_no_input_needs_get_a_warning(command):
    options = ["--debug-info=p", "--binary-file=p", "--correlate=binary",
               "--max-debug-info-correlation-warnings=1", "--debug-file-directory=.",
               "--debuginfod"]
    for kind, idle in (None, options), ("binary", []):
        train(build("p", kind))
        messages = profmill(*command.format(" ".join(options)).split()).stderr
        assert re.findall(r"warning: (\S+) has no effect", messages) == [
            option.split("=")[0] for option in idle]


@pytest.mark.parametrize("command", ["merge -o out", "heap report"])
def test_only_raw_heap_profiles_need_debug_files(command):
    program = build_functions("app")
    Path("raw").write_bytes(raw_dump(program, [([program.address_of("a")], {"TotalSize": 1})]))
    options = ["--profiled-binary=app", "--debug-file-directory=."]
    profmill("merge", "raw", *options, "-o", "indexed")
    assert profmill(*command.split(), *options, "raw").stderr == ""
    messages = profmill(*command.split(), *options, "indexed").stderr
    assert all(f"{option.split('=')[0]} has no effect" in messages for option in options)


def test_a_dwz_file_is_found_by_name_or_by_build_id():
    raw = train(build("p", "debug-info", "-gdwarf-4"))
    whole = merged("--debug-info=p", raw)
    Path("sibling").write_bytes(Path("p").read_bytes())
    run(tool("dwz"), "-m", "common", "-M", "common", "p", "sibling")
    assert merged("--debug-info=p", raw) == whole
    identity = build_id("common")
    place = Path(f"debug/.build-id/{identity[:2]}/{identity[2:]}.debug")
    place.parent.mkdir(parents=True)
    Path("common").rename(place)
    assert "is in common, which is missing" in refusal("--debug-info=p", raw)
    assert merged("--debug-info=p", "--debug-file-directory=debug", raw) == whole


def test_a_match_without_any_build_id_is_not_silent():
    raw = train(build("p", "binary", "-Wl,--build-id=none"))
    assert "by the size of its counters alone" in profmill("merge", "--text", "--binary-file=p",
                                                           raw).stderr
