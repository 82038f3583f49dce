"""Count profiles for tests: writes raw files of any version and text, and parses text back."""
import hashlib
import struct
import zlib
from dataclasses import dataclass, field
from pathlib import Path

from .tools import profmill

LOOP_ENTRIES, IR, CONTEXT_SENSITIVE, ENTRY_FIRST, CORRELATED, BYTE_COVERAGE, ENTRY_ONLY = (
    1 << bit for bit in range(55, 62))
TEMPORAL = 1 << 63
CALLS, SIZES, VTABLES = range(3)
UNKNOWN = "** External Symbol **"
COUNT_LIMIT = (1 << 64) - 3


@dataclass
class Function:
    name: str
    hash: int
    counters: list
    bitmap: bytes = b""
    sites: dict = field(default_factory=dict)  # kind -> for each site, a list of (value, count)


def md5(name):
    return int.from_bytes(hashlib.md5(name.encode()).digest()[:8], "little")


def pad(data):
    return data + bytes(-len(data) % 8)


def uleb128(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + uleb128(number >> 7)


def names_section(names, compress=True):
    text = "\1".join(names).encode()
    if not text:
        return b""
    packed = zlib.compress(text) if compress else b""
    return uleb128(len(text)) + uleb128(len(packed)) + (packed or text)


def value_block(sites, resolve=lambda kind, value: value, order="<"):
    body = b""
    for kind, of_kind in sorted(sites.items()):
        body += struct.pack(order + "II", kind, len(of_kind)) + pad(bytes(map(len, of_kind)))
        body += b"".join(struct.pack(order + "QQ", resolve(kind, value), count)
                         for site in of_kind for value, count in site)
    return struct.pack(order + "II", len(body) + 8, len(sites)) + body


def raw_record(version, pointer, order, function, counters, bitmap, address):
    sites = [len(function.sites.get(kind, [])) for kind in range(3)]
    fields = [("Q", md5(function.name), 4), ("Q", function.hash, 4), (pointer, counters, 4),
              (pointer, 0, 11), (pointer, bitmap, 9), (pointer, address, 4),
              (pointer, address * 3, 4), ("I", len(function.counters), 4), ("H", sites[0], 4),
              ("H", sites[1], 4), ("H", sites[2], 10), ("H", 0, 10),
              ("I", len(function.bitmap), 9)]
    return pad(b"".join(struct.pack(order + code, value % (1 << 8 * struct.calcsize(code)))
                        for code, value, since in fields if version >= since))


def raw(functions, version=10, variant=0, bits=64, order="<", compress=True, base=0x100000,
        ids=(), vtables=(), addresses=None, relative=None, uniform=0):
    """The bytes of a raw profile. Counters are written as they are, coverage bytes included."""
    pointer, size = "Q" if bits == 64 else "I", 1 if variant & BYTE_COVERAGE else 8
    relative = version >= 8 if relative is None else relative
    addresses = addresses or {f.name: base + 16 * i for i, f in enumerate(functions)}
    addresses = {**addresses, **{name: base + 0x8000 + 64 * i for i, name in enumerate(vtables)}}
    counters_delta, bitmap_delta = (-0x4000, -0x2000) if relative else (base + 0x4000, 0)
    records = counters = bitmap = values = b""
    for function in functions:
        here = len(records) if relative else 0
        records += raw_record(version, pointer, order, function,
                              counters_delta + len(counters) - here,
                              bitmap_delta + len(bitmap) - here, addresses[function.name])
        counters += b"".join(struct.pack(order + ("B" if size == 1 else "Q"), count)
                             for count in function.counters)
        bitmap += function.bitmap
        if function.sites:
            values += value_block(function.sites, lambda kind, value: (
                value if isinstance(value, int) else addresses[value] + 16 * (kind == VTABLES)),
                order)
    names = names_section(dict.fromkeys(f.name for f in functions), compress)
    vtable_names = names_section(vtables, compress)
    id_section = b"".join(struct.pack(order + "Q", len(one)) + pad(one) for one in ids)
    header = [(0xff6c70726f667281 if bits == 64 else 0xff6c70726f665281, 4),
              (version | variant, 4), (len(id_section), 7), (len(functions), 4), (0, 5),
              (len(counters) // size, 4), (-len(counters) % 8, 5), (len(bitmap), 9),
              (-len(bitmap) % 8, 9), (uniform, 11), (0, 11), (0, 11), (len(names), 4),
              (counters_delta % (1 << bits), 4), (bitmap_delta % (1 << bits), 9), (base, 4),
              (len(vtables), 10), (len(vtable_names), 10), (2 if version >= 10 else 1, 4)]
    words = [value for value, since in header if version >= since]
    words += [len(id_section)] if version == 6 else []
    return b"".join([
        struct.pack(f"{order}{len(words)}Q", *words), id_section, records, pad(counters),
        pad(bitmap), bytes(8 * uniform), pad(names),
        *(pad(struct.pack(f"{order}Q{pointer}I", md5(name), addresses[name], 64))
          for name in vtables), pad(vtable_names), values])


def indexed_14(functions, uniformity=b""):
    """A version 14 profile, which profmill reads but does not write, with a single bucket."""
    def words(*numbers):
        return struct.pack(f"<{len(numbers)}Q", *numbers)

    start = words(6, 1) + words(len(functions), 0, 1, 1, 1, 1) + words(999999, 1, 1)
    chain = struct.pack("<H", len(functions))
    for f in functions:
        data = (words(f.hash, len(f.counters), *f.counters, len(f.bitmap)) + pad(f.bitmap)
                + words(len(uniformity)) + pad(uniformity)
                + value_block(f.sites, lambda kind, value: value if kind == SIZES else md5(value)))
        chain += words(md5(f.name), len(f.name), len(data)) + f.name.encode() + data
    table = 72 + len(start) + len(pad(chain))
    return (words(0x8169666f72706cff, 14, 0, 0, table, 0, table + 24, 0, table + 32) + start
            + pad(chain) + words(1, len(functions), 72 + len(start), 0, 0))


def text(functions, *directives):
    lines = list(directives)
    for f in functions:
        lines += [f.name, f.hash, len(f.counters), *f.counters]
        lines += [f"${len(f.bitmap)}", *f.bitmap] if f.bitmap else []
        lines += [len(f.sites)] if f.sites else []
        for kind, sites in f.sites.items():
            lines += [kind, len(sites)]
            for site in sites:
                lines += [len(site), *(f"{value}:{count}" for value, count in site)]
    return "".join(f"{line}\n" for line in lines)


def parse_text(profile):
    """The functions of a text profile, with each site's values in a fixed order."""
    lines = [line for line in profile.splitlines() if line and line[0] != "#"][::-1]

    def numbers(count):
        return [int(lines.pop(), 0) for _ in range(count)]

    def site(kind):
        pairs = [lines.pop().rsplit(":", 1) for _ in range(*numbers(1))]
        return sorted((int(value) if kind == SIZES else value, int(n)) for value, n in pairs)

    while lines and lines[-1][0] == ":":
        if lines.pop() == ":temporal_prof_traces":
            del lines[len(lines) - 2 - 2 * int(lines[-1]):]
    functions = []
    while lines:
        function = Function(lines.pop(), *numbers(1), numbers(*numbers(1)))
        if lines and lines[-1][0] == "$" and lines[-1][1:].isdigit():
            function.bitmap = bytes(numbers(int(lines.pop()[1:])))
        for _ in range(*numbers(1)) if lines and lines[-1].isdigit() else []:
            kind, count = numbers(2)
            function.sites[kind] = [site(kind) for _ in range(count)]
        functions.append(function)
    return sorted(functions, key=lambda f: (f.name, f.hash))


def write(name, contents):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return path


def merged(*arguments, **options):
    """The functions that `profmill merge` makes of the arguments."""
    return parse_text(profmill("merge", "--text", *arguments, **options).stdout)


def indexed_version(path):
    return Path(path).read_bytes()[8]
