from fuzz import seeds_raw
from support.tools import profmill


def seeds(folder):
    seeds_raw.seeds(folder)
    for path in sorted(folder.iterdir()):
        profmill("merge", "--text", "--keep-vtable-symbols", path, "-o", path)
