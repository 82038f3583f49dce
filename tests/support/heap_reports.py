"""Heap profiles with known answers, for the tests of reports."""
import json
import struct
from pathlib import Path

from .heap_profiles import build_functions, raw_dump
from .tools import profmill

# Short names for the tests to use, and the symbols behind them.
SYMBOLS = {
    **{name: name for name in ("main", "a", "b", "c", "d", "e", "f")},
    "less": "_ZN2nsltERKNS_1AES2_",
    "long": "_ZN2ns5TableISt3mapISsSt6vectorISsSaISsEESt4lessISsESaISt4pairIKSsS4_EEEE6insertEv",
    "markup": "</script><script>window.broken=1</script><b>x",
    "odd": "two;parts\033[31m \\ größe",
}


class Program:
    """A binary with a function for each of SYMBOLS, on a line of its own."""

    def __init__(self, path, *flags, preamble=""):
        source = preamble + "".join(
            f'int f_{name}(int x) __asm__("{escaped(symbol)}"); '
            f'int f_{name}(int x) {{ return x; }}\n'
            for name, symbol in SYMBOLS.items())
        table = ", ".join(f"(void *)f_{name}" for name in SYMBOLS)
        source = f'#line 1 "prog.c"\n{source}void *const table[] = {{{table}}};\n'
        self.binary = build_functions(path, "-no-pie", "-fno-pic", *flags, source=source)
        self.path = self.binary.path
        self.addresses = dict(zip(SYMBOLS, self.read_table()))

    def read_table(self):
        """nm cannot be asked for the odd symbols. A program that cannot move is one image."""
        offset = self.binary.address_of("table") - (self.binary.start - self.binary.offset)
        return struct.unpack_from(f"<{len(SYMBOLS)}Q", self.path.read_bytes(), offset)

    def write(self, path, contexts):
        """Each context is a stack, as in "main a b" where b allocates, and a dict of fields."""
        Path(path).write_bytes(raw_dump(self.binary, [
            ([self.addresses[name] for name in reversed(stack.split())], fields)
            for stack, fields in contexts]))
        return path


def escaped(symbol):
    return "".join(f"\\{byte:03o}" for byte in symbol.encode())


def blocks(size, count=1, lifetime=5, density=1.0):
    """`size` is of all blocks together, and each lives `lifetime` milliseconds."""
    return {"AllocCount": count, "TotalSize": size, "TotalLifetime": lifetime * count,
            "MaxLifetime": lifetime, "TotalLifetimeAccessDensity": round(density * 100 * count)}


def report(*arguments, **options):
    return profmill("heap", "report", *arguments, **options)


def report_json(*arguments):
    return json.loads(report("--json", *arguments).stdout)


def site_names(document):
    return [site["function"] for site in document["sites"]]


def function_names(document, frames):
    return [document["frames"][index]["function"] for index in frames]
