from fuzz import seeds_raw
from support.counts import indexed_14
from support.tools import profmill


def seeds(folder):
    seeds_raw.seeds(folder)
    for number, path in enumerate(sorted(folder.iterdir())):
        profmill("merge", "--keep-vtable-symbols", f"--llvm-version={max(22 - number, 14)}", path,
                 "-o", path)
    (folder / "v14").write_bytes(indexed_14(seeds_raw.SIMPLE, b"\1"))
