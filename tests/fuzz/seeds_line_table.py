"""Seeds for fuzz_line_table: the .debug_line of a small program, in each version and width."""
from support.heap_profiles import build_functions
from support.tools import run


def seeds(folder):
    for flags in ["-gdwarf-2", "-gdwarf-4", "-gdwarf-5", "-gdwarf64"]:
        build_functions(folder / "program", flags)
        run("objcopy", f"--dump-section=.debug_line={folder / flags[1:]}", folder / "program")
    (folder / "program").unlink()
