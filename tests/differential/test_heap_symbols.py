"""Every instruction of optimized programs, symbolized by us and by llvm-symbolizer."""
import json
import re
from pathlib import Path

import pytest

from support.heap_profiles import Binary, raw_contexts, raw_dump
from support.tools import ROOT, clang, profmill, run, tool

# Our own text and file handling serves as the real C program.
C_SOURCES = sorted(ROOT.glob("src/base/*.c"))
C_FLAGS = ["-O2", "-g", "-D_GNU_SOURCE", "-I", ROOT / "src", "-shared", "-fPIC"]

JSON_PROGRAM = """
#include <nlohmann/json.hpp>
namespace outer::inner {
int size_of(const char *text) {
    auto value = nlohmann::json::parse(text);
    struct Local { __attribute__((noinline)) static int twice(int x) { return 2 * x; } };
    return [&] { return Local::twice(value.size()); }();
}
}
int main(int, char **argv) { return outer::inner::size_of(argv[1]); }
"""


def expected_frames(symbols):
    if symbols[0]["FunctionName"] == "":
        return None
    return [(re.sub(r"\.(llvm|part)\.\d+$", "", symbol["FunctionName"]),
             (symbol["Line"] - symbol["StartLine"]) % 2**32, symbol["Column"],
             int(symbol is not symbols[-1])) for symbol in symbols]


def assert_agreement(path, least):
    code = run("objdump", "-d", "--no-show-raw-insn", "-j", ".text", path).stdout
    addresses = [int(address, 16) for address in re.findall(r"^ +([0-9a-f]+):\t", code, re.M)]
    Path("raw").write_bytes(raw_dump(Binary(path), [([a], {"TotalSize": a}) for a in addresses]))
    listing = profmill("show", "--memory", "raw", "--profiled-binary", path).stdout
    ours = {fields["TotalSize"]: frames for frames, fields in raw_contexts(listing)}

    # Without a symbol table it names functions as the debug info does, like the heap profiler.
    run(tool("llvm-objcopy-22"), "--strip-all", "--keep-section=.debug_*", "-w", path, "unnamed")
    answers = run(tool("llvm-symbolizer-22"), "--output-style=JSON", "--no-demangle",
                  "--no-debuginfod", "-e", "unnamed",
                  input="\n".join(map(hex, addresses))).stdout.splitlines()
    theirs = {address: expected_frames(json.loads(answer)["Symbol"])
              for address, answer in zip(addresses, answers)}
    assert [hex(a) for a in addresses if ours.get(a) != theirs[a]] == []
    assert len(ours) > least and any(len(frames) > 2 for frames in ours.values())


@pytest.mark.parametrize("compiler, flags", [
    ("clang-22", ["-gdwarf-4", "-flto=thin", "-fuse-ld=lld", "-gz=zlib"]),
    ("gcc", ["-gsplit-dwarf"]), ("gcc", ["-gsplit-dwarf", "-fdebug-types-section"])])
def test_c_program(compiler, flags):
    run(tool(compiler), *C_FLAGS, *C_SOURCES, *flags, "-Wl,--build-id", "-o", "library.so")
    assert_agreement("library.so", 2000)


@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
def test_split_debug_info_gives_the_same_frames(version):
    def listing():
        library = Binary("library.so")
        addresses = range(library.start, library.start + library.size)
        Path("raw").write_bytes(raw_dump(library, [([a], {"TotalSize": a}) for a in addresses]))
        text = profmill("show", "--memory", "raw", "--profiled-binary", "library.so").stdout
        return text[text.index("Records:"):]

    sources = [ROOT / "src/base/map.c", ROOT / "src/base/buffer.c"]
    flags = [*C_FLAGS, version, "-ffunction-sections", *sources, "-o", "library.so"]
    clang(22, *flags)
    whole = listing()
    clang(22, *C_FLAGS, version, "-ffunction-sections", "-gsplit-dwarf=single", "-c", *sources)
    clang(22, "-shared", "map.o", "buffer.o", "-o", "library.so")
    assert listing() == whole
    clang(22, *flags, "-gsplit-dwarf", "-gz=zstd")
    assert "Inline: 1" in whole and listing() == whole
    run(tool("llvm-dwp-22"), "-e", "library.so", "-o", "library.so.dwp")
    for part in Path().glob("*.dwo"):
        part.unlink()
    assert listing() == whole


def test_cpp_program():
    if not Path("/usr/include/nlohmann").exists():
        pytest.skip("nlohmann-json is not installed")
    clang(22, "--driver-mode=g++", "-std=c++17", "-O2", "-g", "-xc++", "-", "-o", "app",
          input=JSON_PROGRAM)
    assert_agreement("app", 5000)


def test_discarded_code_does_not_shadow_live_code():
    """The linker moves it to address 0, from where a long function reaches over the live ones."""
    statements = "".join(f"    sink = {i};\n" for i in range(1500))
    source = (f"static volatile int sink;\nvoid discarded(void) {{\n{statements}}}\n"
              '__attribute__((visibility("default"))) void live(void) {\n    sink = 1;\n}\n')
    clang(22, "-g", "-xc", "-", "-shared", "-fPIC", "-fvisibility=hidden", "-ffunction-sections",
          "-Wl,--gc-sections,--build-id", "-o", "library.so", input=source)
    library = Binary("library.so")
    start = library.address_of("live")
    Path("raw").write_bytes(raw_dump(library, [([start + i], {"TotalSize": i}) for i in range(16)]))
    listing = profmill("show", "--memory", "raw", "--profiled-binary", "library.so").stdout
    assert {frames[0][:2] for frames, _ in raw_contexts(listing)} == {
        ("live", 0), ("live", 1), ("live", 2)}


@pytest.mark.parametrize("compiler, linker", [("clang-22", "lld"), ("gcc", "gold")])
def test_calls_inlined_into_discarded_code_do_not_shadow_live_code(compiler, linker):
    """Their ranges are offsets from address 0. llvm-symbolizer takes them at their word."""
    source = """
        static volatile int sink;
        static inline __attribute__((always_inline)) void put(int x) {
            sink = x;
            if (__builtin_expect(sink, 0)) sink = x + 1;
        }
        void discarded(void) { %s }
        __attribute__((visibility("default"))) void live(void) { %s }
    """ % ("".join(f"put({i});\n" for i in range(500)), "sink = 1;" * 30)
    run(tool(compiler), "-O2", "-g", "-xc", "-", "-shared", "-fPIC", "-fvisibility=hidden",
        "-ffunction-sections", f"-fuse-ld={linker}", "-Wl,--gc-sections,--build-id",
        "-o", "library.so", input=source)
    library = Binary("library.so")
    start = library.address_of("live")
    Path("raw").write_bytes(raw_dump(library, [([start + i], {"TotalSize": i}) for i in range(99)]))
    listing = profmill("show", "--memory", "raw", "--profiled-binary", "library.so").stdout
    assert {frame[0] for frames, _ in raw_contexts(listing) for frame in frames} == {"live"}
