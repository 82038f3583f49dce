"""Binary correlation with Mach-O and COFF files. A native run supplies the counters."""
import re
import struct
import uuid
from pathlib import Path

import pytest
from support.correlation import (FRONT_END, build, correlate_flags, merged, ordinary_profile,
                                 refusal, train)
from support.counts import pad
from support.foreign import compile_for, link_for
from support.tools import llvm_profdata, profmill, run, tool


def build_id(kind, path):
    if kind.startswith("coff"):
        listing = run(tool("llvm-readobj-22"), "--coff-debug-directory", path).stdout
        return uuid.UUID(re.search(r"PDBGUID: \{(.*)\}", listing)[1]).bytes_le
    listing = run(tool("llvm-objdump-22"), "--macho", "--private-headers", path).stdout
    return uuid.UUID(re.search(r"uuid (\S+)", listing)[1]).bytes


def foreign_run(kind, identity=None):
    native = Path(train(build("native", "binary", mode=FRONT_END))).read_bytes()
    link_for(kind, "p", compile_for(kind, "p.c", "p.o", *correlate_flags("binary")))
    header = list(struct.unpack_from("<16Q", native))
    counters = native[-8 * header[5]:]
    if kind.startswith("coff"):
        counters = pad(bytes(7) + counters)  # it starts right after the marker byte
    if kind == "coff-32":
        header[0] = 0xff6c70726f665281
    header[2], header[5] = 24, len(counters) // 8
    Path("raw").write_bytes(struct.pack("<17Q", *header, 16) + (identity or build_id(kind, "p"))
                            + counters)
    return "raw"


@pytest.mark.parametrize("kind", ["coff", "coff-32", "mach-o", "mach-o-chained"])
def test_the_profile_is_that_of_an_ordinary_build(kind):
    result = profmill("merge", "--text", "--binary-file=p", foreign_run(kind))
    assert (result.stdout, result.stderr) == (ordinary_profile(mode=FRONT_END), "")
    assert merged("--binary-file=.", "raw", "raw") == merged("--weighted-input=2,ordinary.profraw")


def test_llvm_reads_the_same_from_coff():
    theirs = llvm_profdata("merge", "--text", "--binary-file=p", foreign_run("coff"), "-o", "-")
    assert merged("--binary-file=p", "raw") == theirs.stdout


@pytest.mark.parametrize("kind", ["coff", "mach-o"])
def test_another_build_and_debug_info_are_refused(kind):
    assert "but p has build id" in refusal("--binary-file=p", foreign_run(kind, b"x" * 16))
    assert "debug info of a" in refusal("--debug-info=p", foreign_run(kind))
