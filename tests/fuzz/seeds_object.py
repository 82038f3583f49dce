"""Objects, linked files, archives and a universal file, for fuzz_object.c."""
from pathlib import Path

from support.correlation import PROGRAM, correlate_flags
from support.foreign import TARGETS, archive, compile_for, link_for, universal


def seeds(folder):
    Path("p.c").write_text(PROGRAM)
    for kind in TARGETS:
        flags = [] if kind == "wasm" else correlate_flags("binary")
        link_for(kind, folder / kind, compile_for(kind, "p.c", folder / f"{kind}.o", *flags))
    archive(folder / "gnu.a", folder / "elf-big-32.o", folder / "coff.o")
    archive(folder / "bsd.a", folder / "mach-o-chained.o", kind="darwin")
    universal(folder / "universal", folder / "mach-o.o", folder / "bsd.a")
