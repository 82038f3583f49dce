"""Seeds for fuzz_heap_indexed: one profile in each layout that we write."""
from support.heap_profiles import YAML_EXAMPLE
from support.tools import profmill


def seeds(folder):
    for flag in ["llvm-version=16", "memprof-version=2", "memprof-version=3", "memprof-version=4"]:
        profmill("merge", "-", f"--{flag}", "-o", folder / flag, input=YAML_EXAMPLE)
