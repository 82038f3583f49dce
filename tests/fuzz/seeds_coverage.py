"""Small objects and a .covmapping file, for fuzz_coverage.c."""
import subprocess

from support.llvm_cov import counter, covmapping, mapping

SOURCE = """
#define BOTH(a, b) (a && b)
template <class T> int pick(T a, T b) { if (a || b) return BOTH(a, b); return 2; }
inline int unused() { return 1; }
int main(int argc, char **) { return pick(argc, 2) + pick(1.0, 2.0); }
"""


def seeds(folder):
    for target in "x86_64-linux-gnu", "powerpc-linux-gnu", "arm64-apple-macos", "i686-windows-msvc":
        subprocess.run(["clang-22", "-xc++", "-", "-c", f"--target={target}", "-fcoverage-mapping",
                        "-fprofile-instr-generate", "-fcoverage-mcdc", "-mllvm",
                        "-enable-name-compression=false", "-o", folder / target],
                       input=SOURCE, text=True, check=True)
    (folder / "by-hand").write_bytes(covmapping("a.c", {"f": mapping([(counter(0), 1, 1, 2, 2)])}))
