from support.counts import BYTE_COVERAGE, CALLS, IR, SIZES, TEMPORAL, VTABLES, Function, raw

SIMPLE = [Function("f", 7, [1, 3], sites={SIZES: [[(8, 2), (64, 1)]]}),
          Function("main", 9, [2, 20, 0], sites={CALLS: [[], [("f", 3)]]})]
RICH = [Function("g", 1, [1] * 10, b"\5\6", {VTABLES: [[("_ZTV1A", 3)]]})]


def seeds(folder):
    for version in range(4, 12):
        (folder / f"v{version}").write_bytes(raw(SIMPLE, version, compress=False))
    (folder / "two").write_bytes(raw(SIMPLE, bits=32, order=">") + raw(SIMPLE, ids=[b"abc"]))
    for variant in (IR | TEMPORAL, IR | TEMPORAL | BYTE_COVERAGE):
        (folder / f"{variant:x}").write_bytes(raw(RICH, variant=variant, vtables=["_ZTV1A"]))
