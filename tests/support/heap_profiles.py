"""Makes raw heap profiles, by running programs or byte by byte, and parses their listings."""
import hashlib
import re
import struct
from pathlib import Path

from .tools import clang, run

MAGIC = 0xff6d70726f667281
LOAD_BIAS = 0x555500000000

# In stored order, with the raw version that brought them.
FIELDS = [(name, code, version) for version, names in [
    (1, "AllocCount:I TotalAccessCount:Q MinAccessCount:Q MaxAccessCount:Q TotalSize:Q MinSize:I "
        "MaxSize:I AllocTimestamp:I DeallocTimestamp:I TotalLifetime:Q MinLifetime:I "
        "MaxLifetime:I AllocCpuId:I DeallocCpuId:I NumMigratedCpu:I NumLifetimeOverlaps:I "
        "NumSameAllocCpu:I NumSameDeallocCpu:I DataTypeId:Q"),
    (2, "TotalAccessDensity:Q MinAccessDensity:I MaxAccessDensity:I TotalLifetimeAccessDensity:Q "
        "MinLifetimeAccessDensity:I MaxLifetimeAccessDensity:I"),
    (4, "AccessHistogramSize:I AccessHistogram:Q"),
] for name, code in (word.split(":") for word in names.split())]


def guid(name):
    return int.from_bytes(hashlib.md5(name.encode()).digest()[:8], "little")


def build_profiled(release, source, binary, *flags):
    language = ["--driver-mode=g++"] if str(source).endswith(".cpp") else []
    clang(release, *language, "-g", "-O1", "-fno-omit-frame-pointer", "-fmemory-profile", source,
          "-fno-optimize-sibling-calls", "-o", binary, *flags)
    return Path(binary).resolve()


def record(binary, raw, *arguments):
    """Runs a program, and gives the raw profile that it writes the name `raw`."""
    raw = Path(raw).resolve()
    run(Path(binary).resolve(), *arguments, env={"MEMPROF_OPTIONS": f"log_path={raw}"})
    (written,) = raw.parent.glob(f"{raw.name}.[0-9]*")
    return written.rename(raw)


class Binary:
    """What a made-up profile needs to know of a real ELF file."""

    def __init__(self, path):
        self.path = path
        headers = run("readelf", "-lnW", path).stdout
        found = re.search(r"Build ID: (\w+)", headers)
        self.build_id = bytes.fromhex(found[1]) if found else b""
        code = re.search(r"LOAD +(\w+) (\w+) \w+ \w+ (\w+) R E", headers)
        self.symbols = {line.split(maxsplit=2)[-1]: line.split()[0]
                        for line in run("nm", path).stdout.splitlines()}
        self.offset, self.start, self.size = (int(number, 16) for number in code.groups())
        self.bias = LOAD_BIAS if "type is DYN" in headers else 0

    def address_of(self, symbol):
        return int(self.symbols[symbol], 16)

    def segment(self, version, bias):
        start, end = bias + self.start, bias + self.start + self.size
        if version < 3:
            return struct.pack("<QQQ32x", start & -4096, end + 4095 & -4096, self.offset & -4096)
        return struct.pack("<QQQQ32s", start, end, bias, len(self.build_id), self.build_id)


def pack_block(version, fields):
    histogram = fields.get("histogram", [])
    values = {"AllocCount": 1, "AccessHistogramSize": len(histogram), **fields}
    packed = b"".join(struct.pack("<" + code, values.get(name, 0))
                      for name, code, first in FIELDS if first <= version)
    return packed + struct.pack(f"<{len(histogram)}{'H' if version == 5 else 'Q'}", *histogram)


def raw_dump(binary, contexts, version=5, bias=None, stack_order=iter):
    """Each context is a pair: addresses in the ELF file, and a dict of the block's fields."""
    def section(items):
        data = struct.pack("<Q", len(items)) + b"".join(items)
        return data + bytes(-len(data) % 8)

    bias = binary.bias if bias is None else bias
    segments = section([binary.segment(version, bias)])
    blocks = section([struct.pack("<Q", i) + pack_block(version, fields)
                      for i, (_, fields) in enumerate(contexts, 1)])
    stacks = section(list(stack_order([
        struct.pack(f"<{len(stack) + 2}Q", i, len(stack), *(bias + address for address in stack))
        for i, (stack, _) in enumerate(contexts, 1)])))
    ends = [48 + len(part) for part in (segments, segments + blocks, segments + blocks + stacks)]
    return struct.pack("<6Q", MAGIC, version, ends[2], 48, *ends[:2]) + segments + blocks + stacks


def with_extension(dump, path, alloc_counts, run_id=1, sequence=1, flags=2, cut=False):
    """Makes a dump of one segment look as if profmill's runtime had written it."""
    extension = struct.pack("<8sII6Q", b"profmill", 64, 56, flags, run_id, sequence, 1, 1, 64)
    extension += b"".join(struct.pack("<7Q", count, 1, 1, 0, 0, 0, cut) for count in alloc_counts)
    extension += str(path).encode() + b"\0"
    extension += bytes(-len(extension) % 8)
    offsets = [offset + len(extension) for offset in struct.unpack_from("<4Q", dump, 16)]
    return dump[:16] + struct.pack("<4Q", *offsets) + extension + dump[48:]


def raw_contexts(listing):
    """The distinct contexts in the listing of a raw profile, as (frames, fields) pairs."""
    sites = re.findall(r"Callstack:\n(.*?)      MemInfoBlock:\n((?:        \w[^\n]*\n)+)", listing,
                       re.S)
    frame = r"SymbolName: (.*)\n +LineOffset: (\d+)\n +Column: (\d+)\n +Inline: (\d)"
    return [([(name, *map(int, numbers)) for name, *numbers in re.findall(frame, frames)],
             {name: int(value) for name, value in re.findall(r"(\w+): (\d+)\n", block)})
            for frames, block in dict.fromkeys(sites)]


def stack_names(listing):
    """The functions of each context in the listing of a raw profile, sorted."""
    return sorted([frame[0] for frame in frames] for frames, _ in raw_contexts(listing))


def indexed_blocks(listing):
    """From the listing of an indexed profile: the fields of each site, by record and frames."""
    blocks = {}
    for text in listing.split("  - GUID:")[1:]:
        for frames, block in re.findall(r"Callstack:\n(.*?) +MemInfoBlock:\n((?: {10}[^\n]*\n)+)",
                                        text, re.S):
            key = (int(text.split()[0], 16), frames)
            assert key not in blocks
            blocks[key] = {name: int(value) for name, value in re.findall(r"(\w+): +(\d+)", block)}
    return blocks


# Two allocations that nothing touches, which are cold once the lifetime does not matter, and two
# that are in use. The site in make() serves one of each.
HINTED_PROGRAM = """
char *volatile kept;
static inline __attribute__((always_inline)) char *fresh(int size) { return new char[size]; }
__attribute__((noinline)) char *make(int size) { return fresh(size); }
__attribute__((noinline)) void use(char *block) { for (int i = 0; i < 99; i++) kept[i] = 1; }
__attribute__((noinline)) void busy_caller() { use(kept = make(100)); delete[] kept; }
__attribute__((noinline)) void idle_caller() { kept = make(200); delete[] kept; }
__attribute__((noinline)) void busy() { use(kept = new char[300]); delete[] kept; }
__attribute__((noinline)) void idle() { kept = new char[400]; delete[] kept; }
int main() { busy_caller(); idle_caller(); busy(); idle(); }
"""

# With everything that the format can hold.
YAML_EXAMPLE = """---
HeapProfileRecords:
  - GUID: outer
    AllocSites:
      - Callstack:
          - { Function: inner.llvm.7, LineOffset: 1, Column: 10, IsInlineFrame: true }
          - { Function: outer, LineOffset: 2, Column: 20, IsInlineFrame: false }
          - { Function: 0X300, LineOffset: 3, Column: 30, IsInlineFrame: false }
        MemInfoBlock:
          AllocCount: 2
          TotalSize: 222
          MaxSize: 200
          TotalLifetime: 400000
          TotalLifetimeAccessDensity: 9
      - Callstack: []
        MemInfoBlock: {}
    CallSites:
      - Frames:
          - { Function: outer, LineOffset: 4294967295, Column: 65535, IsInlineFrame: false }
        CalleeGuids: [0x100, a, b, c, größe, 0x1]
      - Frames: []
  - GUID: 0x5
DataAccessProfiles:
  SampledRecords:
    - Symbol: table.llvm.123
      AccessCount: 100
      Locations:
        - { FileName: table.h, Line: 123 }
        - { FileName: "/it's here/table.cpp", Line: 4 }
    - { Hash: 101010, AccessCount: 200 }
    - { Symbol: "12", AccessCount: 1 }
  KnownColdSymbols: [unused, "a: b", é, "true", local.__uniq.1.llvm.2]
  KnownColdStrHashes: [1001, 999]
"""

# What made-up profiles refer to: any address in a function gives one frame of that name.
FUNCTIONS = "".join(f"int {name}(int x) {{ return x; }}\n" for name in ("a", "b", "c", "main"))


def build_functions(path, *flags, source=FUNCTIONS):
    clang(22, "-g", "-xc", "-", "-o", path, "-Wl,--build-id", "-Wno-main", "-ffreestanding", *flags,
          input=source)
    return Binary(Path(path).resolve())
