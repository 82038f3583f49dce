"""Builds of one function that differ, for fuzz_mapping.c."""
from support.llvm_cov import counter, expansion, mapping

BODY = (counter(0), 1, 1, 9, 2)
DECISION = [(5 << 3, 3, 2, 1, 5, 0, 20), (6 << 3, counter(1), 2, 1, 2, 0, 0, 5, 0, 9),
            (6 << 3, counter(2), counter(3), 2, 0, 0, 0, 12, 0, 20)]
DIFFERENCE = [(counter(0), counter(1))]


def seeds(folder):
    builds = [
        mapping([BODY, *DECISION, (2, 2, 1, 3, 1)], expressions=DIFFERENCE),
        mapping([BODY, *DECISION, (2 << 3, 1, 1, 2, 7)], expressions=DIFFERENCE),
        mapping([BODY, (expansion(1), 2, 3, 0, 8)], [(counter(1), 20, 1, 1, 30), *DECISION],
                expressions=DIFFERENCE),
        mapping([(0, 1, 1, 9, 2)]),
    ]
    for first in range(len(builds)):
        (folder / str(first)).write_bytes(b"\xfe\xfe".join(builds[first:] + builds[:first]))
