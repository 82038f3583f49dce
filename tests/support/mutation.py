"""Seeded damage, for showing that a reader refuses bad input cleanly."""
import random
import resource
from pathlib import Path

from .tools import SANITIZED, profmill

EXTREMES = [0, 1, 0xff, 0x7fffffff, 0xffffffff, 1 << 32, 1 << 56, (1 << 63) - 1, (1 << 64) - 1]


def mutations(data, count, seed=1):
    generator = random.Random(seed)
    for _ in range(count):
        damaged = bytearray(data)
        place = generator.randrange(len(data))
        kind = generator.randrange(4)
        if kind == 0:
            del damaged[place:]
        elif kind == 1:
            damaged[place] ^= 1 << generator.randrange(8)
        elif kind == 2:
            place -= place % 8
            damaged[place:place + 8] = generator.choice(EXTREMES).to_bytes(8, "little")
        else:
            damaged[place:place + generator.randrange(9)] = generator.randbytes(4)
        yield bytes(damaged)


def cap_memory(megabytes=512):
    """Options for run() that cap the address space, which sanitizers cannot live with."""
    if SANITIZED:
        return {}
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20,) * 2)}


def assert_survives_damage(data, *arguments, count=100, seed=1):
    """Runs profmill on damaged copies of `data`, which `arguments` refer to as "damaged"."""
    refused = 0
    for damaged in mutations(data, count, seed):
        Path("damaged").write_bytes(damaged)
        result = profmill(*arguments, status=None, timeout=20, **cap_memory())
        assert result.returncode in (0, 1), result.stderr
        assert "out of memory" not in result.stderr
        assert result.returncode == 0 or "error: " in result.stderr
        refused += result.returncode
    assert refused > 0
