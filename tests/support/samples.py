"""Makes up sample profiles: as text, and byte by byte for what no tool would write."""
import random
import struct
import zlib
from pathlib import Path

SHAPES = ["plain", "probes", "contexts", "contexts+probes"]


def random_text(seed, shape="plain", functions=30):
    """Profiles of one shape agree on checksums and attributes, as those of one binary do."""
    generator = random.Random(seed)
    names = [f"_Z{number % 7}fn{number}" for number in range(functions)]
    in_context = "contexts" in shape

    def count():
        return generator.randrange(10 ** generator.randrange(1, 7))

    def location():
        return f"{generator.randrange(6)}" + generator.choice(["", "", ".1", ".4000000000"])

    def body(name, depth):
        lines = []
        for _ in range(generator.randrange(7)):
            targets = generator.sample(names, generator.choice([0, 0, 1, 3]))
            lines.append(f"{location()}: {count()}" + "".join(f" {t}:{count()}" for t in targets))
        for _ in range(0 if in_context or depth > 3 else generator.choice([0, 0, 1, 3])):
            callee = generator.choice(names[:8])
            lines += [f"{location()}: {callee}:{count()}",
                      *(" " + line for line in body(callee, depth + 1))]
        if "probes" in shape:
            lines.append(f"!CFGChecksum: {zlib.crc32(name.encode()) << 20}")
        if shape != "plain" and zlib.crc32(name.encode()) % 3:
            lines.append(f"!Attributes: {zlib.crc32(name.encode()) % 3}")
        return lines

    text = []
    for _ in range(functions * (4 if in_context else 1)):
        header = name = generator.choice(names[:4] if in_context else names)
        if in_context:
            callers = [f"{generator.choice(names[:2])}:{generator.choice(['1', '2', '2.1'])} @ "
                       for _ in range(generator.randrange(4))]
            header = f"[{''.join(callers)}{name}]"
        text += [f"{header}:{count()}:{count()}", *(" " + line for line in body(name, 1))]
    return "\n".join(text) + "\n"


def write(name, contents):
    Path(name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return name


def uleb(*numbers):
    encoded = bytearray()
    for number in numbers:
        while number >= 0x80:
            encoded.append(number & 0x7f | 0x80)
            number >>= 7
        encoded.append(number)
    return bytes(encoded)


def binary(names, functions, version=103):
    """A file in the binary encoding, with an empty summary."""
    return (uleb(0x5350524f463432ff, version, 0, 0, 0, 0, 0, 0, len(names))
            + b"".join(name + b"\0" for name in names) + functions)


def extensible(*sections):
    """A file in the extensible encoding, from each section's type, flags and contents."""
    header = uleb(0x5350524f46343204, 103) + struct.pack("<Q", len(sections))
    offset = len(header) + 32 * len(sections)
    for kind, flags, contents in sections:
        header += struct.pack("<4Q", kind, flags, offset, len(contents))
        offset += len(contents)
    return header + b"".join(contents for _, _, contents in sections)


def gcc_body(lines=(), callees=()):
    """Lines are (line, discriminator, samples, {name: samples}); callees (line, name, body)."""
    data = struct.pack("<II", len(lines), len(callees))
    for line, discriminator, samples, targets in lines:
        data += struct.pack("<IIQ", line << 16 | discriminator, len(targets), samples)
        data += b"".join(struct.pack("<IQQ", 7, *target) for target in targets.items())
    return data + b"".join(struct.pack("<II", line << 16, name) + body
                           for line, name, body in callees)


def gcc(names, functions):
    """A file in GCC's encoding. Functions are (head, name index, body)."""
    data = b"adcg*704" + struct.pack("<4I", 0, 0xaa000000, 0, len(names))
    for name in names:
        words = len(name) // 4 + 1
        data += struct.pack("<I", words) + name.encode().ljust(4 * words, b"\0")
    return data + struct.pack("<3I", 0xac000000, 0, len(functions)) + b"".join(
        struct.pack("<QI", head, name) + body for head, name, body in functions)


GCC_EXAMPLE = gcc(["main", "parse", "next"], [
    (3, 0, gcc_body([(1, 0, 10, {}), (2, 3, 20, {1: 15, 2: 5})],
                    [(4, 2, gcc_body([(1, 0, 7, {})]))])),
    (2, 1, gcc_body([(0, 0, 15, {})])),
    (4, 1, gcc_body([(0, 0, 15, {})])),
])

VTABLE_EXAMPLE = "main:9:1\n 1: 5 a:3\n 1: vtables v:3 w:2 \n 2: f:4\n  1: 4\n 2: vtables v:1 \n"
