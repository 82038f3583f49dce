"""Every public count profile reads as it does in LLVM."""
import gzip
from pathlib import Path

import pytest

from support.counts import merged, parse_text
from support.public import public_profiles
from support.tools import llvm_profdata, profmill

EVERYTHING = ("--all-functions --counts --ic-targets --show-vtables --memop-sizes --topn=5 "
              "--detailed-summary --profile-version --binary-ids --temporal-profile-traces").split()


@pytest.mark.parametrize("path", public_profiles("raw", "indexed", "instr-text"))
def test_public_profile(path):
    expected = gzip.decompress(Path(f"{path}.expected.gz").read_bytes())
    functions = parse_text(expected.decode(errors="surrogateescape"))
    profmill("merge", path, "-o", "ours")
    assert merged(path) == merged("ours") == functions
    # LLVM also sees the copies of a short hash, which differ from it in the top four bits.
    hashes = {function.hash for function in functions}
    assert [function for function in parse_text(llvm_profdata("merge", "--text", "ours").stdout)
            if function.hash in hashes or function.hash % 2**60 not in hashes] == functions

    theirs = llvm_profdata("show", *EVERYTHING, path, status=None)
    if theirs.returncode == 0:
        assert profmill("show", *EVERYTHING, path).stdout == theirs.stdout
