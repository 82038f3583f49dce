"""Seeds for fuzz_symbolizer: small programs whose inlined calls have lists of ranges."""
import struct
import tempfile
from pathlib import Path

from support.tools import clang, run, tool

SOURCE = """
volatile int sink;
static void rare(int x) { if (__builtin_expect(x > 9, 0)) sink = x * sink; sink++; }
static void twice(int x) { rare(x); sink = 2; rare(sink); }
void other(int x) { while (sink) rare(x); }
int main(int argc, char **argv) { twice(argc); return sink; }
"""


def build(work, flags):
    clang(22, "-O2", "-ffunction-sections", *flags, "-c", "p.c", cwd=work)
    clang(22, *flags, "p.o", "-fuse-ld=lld", "-nostdlib", "-static", "-Wl,-e,main,--nmagic",
          "-o", "p", cwd=work)
    if "-gsplit-dwarf" not in flags:
        return (work / "p").read_bytes(), b""
    run(tool("llvm-dwp-22"), "p.dwo", "-o", "p.dwp", cwd=work)
    return (work / "p").read_bytes(), (work / "p.dwp").read_bytes()


def seeds(folder):
    with tempfile.TemporaryDirectory() as work:
        Path(work, "p.c").write_text(SOURCE)
        for version in "-gdwarf-4", "-gdwarf-5":
            for more in "", "-gsplit-dwarf", "-gsplit-dwarf --target=i386-linux-gnu":
                binary, package = build(Path(work), [version, *more.split()])
                (folder / f"{version[1:]}{more}").write_bytes(
                    struct.pack("<I", len(binary)) + binary + package)
