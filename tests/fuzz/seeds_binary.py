"""Small linked programs, without libc or a runtime, for fuzz_binary.c."""
import subprocess
from pathlib import Path

SOURCE = """
static int pick(int a, int b) { return a && b; }
int main(int argc, char **argv) { return pick(argc, argc > 2) ? 1 : 0; }
"""
BUILDS = {
    "ordinary": "",
    "sections": "-mllvm -profile-correlate=binary",
    "sections-big-endian": "-mllvm -profile-correlate=binary --target=powerpc-linux-gnu",
    "dwarf-4": "-mllvm -profile-correlate=debug-info -gdwarf-4",
    "dwarf-5": "-mllvm -profile-correlate=debug-info -gdwarf-5",
    "zlib": "-mllvm -profile-correlate=debug-info -g -gz=zlib",
    "zstd": "-mllvm -profile-correlate=debug-info -g -gz=zstd",
}


def seeds(folder):
    for name, flags in BUILDS.items():
        subprocess.run(
            ["clang-22", "-xc", "-", "-fprofile-instr-generate", "-fcoverage-mapping",
             "-fcoverage-mcdc", *flags.split(), "-fuse-ld=lld", "-nostdlib", "-noprofilelib",
             "-static", "-Wl,-e,main,--build-id,--nmagic", "-o", Path(folder) / name],
            input=SOURCE, text=True, check=True)
