"""Which binaries a raw heap profile is matched to, and which of its frames are kept."""
import os
import shutil
from pathlib import Path

import pytest

from support.debuginfod import debuginfod_serving
from support.heap_profiles import (FUNCTIONS, Binary, build_functions, build_profiled, raw_dump,
                                   record, stack_names)
from support.mutation import assert_survives_damage
from support.tools import clang, profmill, run


def shown(*arguments, **options):
    return stack_names(profmill("show", "--memory", "raw", *arguments, **options).stdout)


def refusal(*arguments):
    result = profmill("show", "--memory", "raw", *arguments, status=1)
    assert result.stdout == ""
    return result.stderr


def write_raw(binary, *stacks, version=5):
    contexts = [([binary.address_of(name) for name in stack.split()], {}) for stack in stacks]
    Path("raw").write_bytes(raw_dump(binary, contexts, version))


@pytest.fixture
def app():
    binary = build_functions("app")
    write_raw(binary, "a main")
    return binary


@pytest.mark.parametrize("flags", [["-pie", "-fPIE"], ["-no-pie"], ["-fuse-ld=lld"],
                                   ["-Wl,--build-id=none"]])
def test_every_raw_version_finds_its_binary(flags):
    binary = build_functions("app", *flags)
    for version in range(1, 6):
        write_raw(binary, "a main", "b c main", version=version)
        assert shown("--profiled-binary", "app") == [["a", "main"], ["b", "c", "main"]]


def test_shared_libraries():
    Path("library.c").write_text("#include <stdlib.h>\nvoid *volatile kept;\n"
                                 "void take(void) { kept = malloc(1); }")
    Path("app.c").write_text("void take(void);\nint main(void) { take(); }")
    os.mkdir("bin")
    clang(22, "-g", "-shared", "-fPIC", "library.c", "-o", "bin/library.so")
    record(build_profiled(22, "app.c", "bin/app", Path("bin/library.so").resolve()), "raw")
    assert shown("--profiled-binary=bin/app") == [["main"]]
    assert shown("--profiled-binary=bin/library.so") == [["take"]]
    assert shown("--profiled-binary=bin/app", "--profiled-binary=bin/library.so") == [
        ["take", "main"]]
    assert shown("--profiled-binary=bin") == [["take", "main"]]

    assert profmill("merge", "raw", "--profiled-binary=bin", "-o", "merged").stderr == ""
    build_functions("bin/app")
    warning = profmill("merge", "raw", "--profiled-binary=bin", "-o", "merged").stderr
    assert "the program of 1 run was not given, or has been rebuilt" in warning


def test_a_mismatch_shows_the_ids_on_both_sides(app):
    other = build_functions("other", "-O2")
    message = refusal("--profiled-binary", "other")
    assert app.build_id.hex() in message and f"other has build id {other.build_id.hex()}" in message
    result = profmill("merge", "raw", "--profiled-binary=app", "--profiled-binary=other", "-o", "x")
    assert f"other (build id {other.build_id.hex()}) is in none" in result.stderr


READERS = [("merge", "-o", "merged"), ("show", "--memory"), ("heap", "report")]


@pytest.mark.parametrize("command", READERS)
def test_every_command_finds_the_same_binaries(app, command):
    os.makedirs("target/release")
    os.rename("app", "target/release/app")
    assert profmill(*command, "raw").stderr == ""
    os.remove("target/release/app")
    message = profmill(*command, "raw", status=1).stderr
    assert "raw: cannot find the program that wrote it" in message
    assert app.build_id.hex() in message and "--profiled-binary" in message


def test_files_that_hold_nothing(app):
    Path("empty").touch()
    Path("bare.yaml").write_text("---\nHeapProfileRecords:\n...\n")
    for command in ("merge", "-o", "merged"), ("heap", "report"):
        assert "empty: empty file" in profmill(*command, "empty", "raw").stderr
        assert "bare.yaml: the heap profile has no" in profmill(*command, "bare.yaml", "raw").stderr
    for command in ("show", "--memory"), ("heap", "report"):
        assert "empty: the file is empty" in profmill(*command, "empty", status=1).stderr


def test_without_build_ids_a_doubtful_match_is_refused():
    write_raw(build_functions("app", "-Wl,--build-id=none"), "a main")
    build_functions("twin", "-Wl,--build-id=none", source=FUNCTIONS.replace("a(", "d("))
    build_functions("larger", "-Wl,--build-id=none", source=FUNCTIONS + "void more(void) {}")
    assert "both app and twin fit" in refusal("--profiled-binary=app", "--profiled-binary=twin")
    assert "larger has no build id" in refusal("--profiled-binary=larger")


def test_stripped_binary(app):
    run("objcopy", "--only-keep-debug", "app", "app.debug")
    run("strip", "app", "-o", "stripped")
    message = refusal("--profiled-binary=stripped")
    assert "stripped: no debug info" in message and "--debug-file-directory" in message

    run("objcopy", "--add-gnu-debuglink=app.debug", "stripped", "linked")
    assert shown("--profiled-binary=linked") == shown("--profiled-binary=app.debug") == [
        ["a", "main"]]

    place = Path("debug/.build-id", app.build_id[:1].hex(), app.build_id[1:].hex() + ".debug")
    place.parent.mkdir(parents=True)
    os.rename("app.debug", place)
    assert shown("--profiled-binary=stripped", "--debug-file-directory=debug") == [["a", "main"]]
    assert shown("--debug-file-directory=debug") == [["a", "main"]]


def test_debuginfod(app):
    os.mkdir("served")
    run("strip", shutil.move("app", "served"), "-o", "stripped")
    with debuginfod_serving("served", [app.build_id.hex()]) as env:
        assert shown("--profiled-binary=stripped", "--debuginfod", env=env) == [["a", "main"]]
        profmill("merge", "raw", "--debuginfod", "-o", "merged", env=env)
        profmill("merge", "raw", "--profiled-binary=stripped", "-o", "x", env=env, status=1)


def test_missing_split_debug_info():
    Path("app.c").write_text(FUNCTIONS)
    clang(22, "-g", "-gsplit-dwarf", "-ffreestanding", "-c", "app.c")
    clang(22, "app.o", "-o", "app")
    write_raw(Binary("app"), "a main")
    assert shown("--profiled-binary=app") == [["a", "main"]]
    os.remove("app.dwo")
    assert "app.dwo, which is missing" in refusal("--profiled-binary=app")


def test_unknown_addresses_are_dropped_and_the_summary_agrees(app):
    a, main, nowhere = app.address_of("a"), app.address_of("main"), app.address_of("_start")
    Path("raw").write_bytes(raw_dump(app, [
        ([nowhere, a, 1 << 40, main], {"TotalSize": 5}), ([nowhere, 1 << 40], {"TotalSize": 99}),
        ([], {"TotalSize": 99})]))
    listing = profmill("show", "--memory", "raw", "--profiled-binary=app").stdout
    assert stack_names(listing) == [["a", "main"]]
    for line in ("Total contexts: 1", "warm context total size: 5", "NumMibInfo: 1",
                 "NumAllocFunctions: 1", "NumStackOffsets: 1"):
        assert f"{line}\n" in listing


def test_nothing_left(app):
    write_raw(app, "_start")
    message = refusal("--profiled-binary=app")
    assert "no context of the heap profile is left" in message and "-g " in message
    write_raw(app)
    assert "holds no allocation" in refusal("--profiled-binary=app")


def test_a_run_without_contexts_does_not_spoil_the_others(app):
    Path("idle").write_bytes(raw_dump(app, []))
    assert profmill("merge", "idle", "raw", "--profiled-binary=app", "-o", "merged").stderr == ""


@pytest.mark.parametrize("file, function, is_runtime", [
    ("/src/compiler-rt/lib/memprof/memprof_malloc_linux.cpp", "helper", True),
    ("../memprof/memprof_interceptors.cpp", "helper", True),
    ("memprof_new_delete.cpp", "helper", True),
    ("/anywhere/memprof_new_delete.cpp", "_Znwm", True),
    ("sanitizer_common_interceptors.inc", "___interceptor_strdup", True),
    ("memprof_thread.cpp", "_ZN9__memprof13MemprofThread11ThreadStartEy", True),
    ("/src/memprof/memprof_report.cpp", "helper", False),
    ("/src/memprof/my_memprof_new_delete.cpp", "_Znwm", False),
    ("/src/not_memprof/memprof_interceptors.cpp", "helper", False),
    ("memprof_malloc_linux.cpp.c", "helper", False)])
def test_frames_of_the_runtime(file, function, is_runtime):
    source = f'{FUNCTIONS}#line 1 "{file}"\nvoid {function}(void) {{}}\n'
    for compiler in ("clang-22", "gcc"):
        run(compiler, "-g", "-ffreestanding", "-xc", "-", "-o", "app", input=source)
        write_raw(Binary("app"), f"{function} a {function} main")
        assert shown("--profiled-binary=app") == [
            ["a", "main"] if is_runtime else [function, "a", function, "main"]]


def test_names_lose_their_thinlto_suffix():
    source = 'void f(void) __asm__("f.__uniq.1.llvm.23");\nvoid f(void) {}\n' + FUNCTIONS
    write_raw(build_functions("app", source=source), "f.__uniq.1.llvm.23 main")
    assert shown("--profiled-binary=app") == [["f.__uniq.1", "main"]]


def test_names_stay_text_in_the_listing():
    spellings = {"a: b": "'a: b'", "a #b": "'a #b'", "a:": "'a:'", "*a": "'*a'", "[a]": "'[a]'",
                 "null": "'null'", "off": "'off'", "a::b<c>": "a::b<c>", "_ZN$LT$a": "_ZN$LT$a",
                 ".omp_outlined.": ".omp_outlined.", "größe": "größe"}
    source = "".join(f'void f{i}(void) __asm__("{name}");\nvoid f{i}(void) {{}}\n'
                     for i, name in enumerate(spellings))
    binary = build_functions("app", source=source + FUNCTIONS)
    stack = [binary.address_of(name) for name in spellings]
    Path("raw").write_bytes(raw_dump(binary, [(stack, {})]))
    assert shown("--profiled-binary=app") == [list(spellings.values())]


def test_damaged_line_table(app):
    run("objcopy", "--dump-section=.debug_line=lines", "app")
    whole = Path("app").read_bytes()
    start = whole.index(Path("lines").read_bytes())
    Path("app").write_bytes(whole[:start + 4] + b"\x63" + whole[start + 5:])
    assert "app: damaged debug info: .debug_line" in refusal("--profiled-binary=app")
    assert_survives_damage(whole, "show", "--memory", "raw", "--profiled-binary=damaged", count=40)


def show_one_frame(program, path, **options):
    Path("raw").write_bytes(raw_dump(program, [([program.address_of("a")], {})]))
    return profmill("show", "--memory", "raw", "--profiled-binary", path, **options)


def test_a_folder_is_no_debug_file():
    program = build_functions("app")
    for folder in "symbols", ".debug":
        Path(folder).mkdir()
    run("objcopy", "--only-keep-debug", "app", ".debug/symbols")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=.debug/symbols", "app", "stripped")
    assert stack_names(show_one_frame(program, "stripped").stdout) == [["a"]]


@pytest.mark.parametrize("section", [".debug_line", ".debug_str"])
def test_debug_info_without_a_section_is_damaged(section):
    program = build_functions("app")
    run("objcopy", f"--remove-section={section}", "app")
    assert "app: damaged debug info" in show_one_frame(program, "app", status=1).stderr


def test_zdebug_sections():
    program = build_functions("app")
    run("objcopy", "--compress-debug-sections=zlib-gnu", "app", "packed")
    assert b".zdebug_info" in Path("packed").read_bytes()
    assert show_one_frame(program, "packed").stdout == show_one_frame(program, "app").stdout


def test_a_missing_dwz_file_is_named():
    program = build_functions("app")
    Path("link").write_bytes(b"shared.debug\0" + bytes(range(20)))
    run("objcopy", "--add-section=.gnu_debugaltlink=link", "app")
    assert "is in shared.debug, which is missing" in show_one_frame(program, "app").stderr
