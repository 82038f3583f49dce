"""Made-up dumps with all that profmill's runtime records: src/format/heap_extension.h."""
import struct
from pathlib import Path

from .heap_profiles import raw_dump

NO_ACCESS_COUNTS, AT_EXIT, SCANNED, FORKED, OWN_ALLOCATOR = 1, 2, 4, 8, 1 << 8
EXIT, EXEC, SIGNAL = 1, 2, 3
INHERITED = 2
EXTENSION = "<8sII6Q4I8Q12Q"


def words(*numbers):
    return struct.pack(f"<{len(numbers)}Q", *numbers)


def padded(data):
    return data + bytes(-len(data) % 8)


def site(stack, size, count=1, peak=0, live=0, lost=0, short=0, flags=0, series=(), **fields):
    """`stack` is as in "main a", where a allocates. `series` is what it held every 100 ms."""
    return dict(stack=stack, size=size, count=count, peak=peak, live=live, lost=lost, short=short,
                flags=flags, series=series, fields=fields)


def interval(end_ms, blocks=None, mappings=None, last=None, rss=0):
    """`blocks` and `mappings` have the bytes at the maximum, by the index of their site."""
    levels = [blocks or {}, mappings or {}]
    most = [sum(level.values()) for level in levels]
    lasts = [most[0] if last is None else last, most[1]]
    return (words(end_ms, rss, *(number for kind in (0, 1) for number in
                                 (most[kind], end_ms - 5, lasts[kind], len(levels[kind])))),
            b"".join(words(*pair) for level in levels for pair in level.items()), most[1])


def write_process(path, program, sites, mappings=(), timeline=(), command="prog", pid=100,
                  flags=NO_ACCESS_COUNTS | AT_EXIT | SCANNED, ending=(EXIT, 0), rss=0):
    """`program` is a heap_reports.Program."""
    def addresses(context):
        return [program.addresses[name] for name in reversed(context["stack"].split())]

    series = [context["series"] for context in (*sites, *mappings) if context["series"]]
    numbers = iter(range(1, len(series) + 1))
    records = b"".join(
        words(each["count"], 1, 1, each["peak"], each["live"] > 0, each["live"], each["flags"],
              each["short"], each["lost"] > 0, each["lost"], next(numbers) if each["series"] else 0)
        for each in sites)
    body = records + padded(str(program.path).encode() + b"\0")
    tables = [
        (b"".join(word.encode() + b"\0" for word in command.split()), 1),
        (b"".join(words(each["count"], each["size"], each["peak"], each["live"], 0,
                        next(numbers) if each["series"] else 0, len(addresses(each)),
                        each["size"] // each["count"])
                  for each in mappings), 64),
        (b"".join(words(*addresses(each)) for each in mappings), 8),
        (b"".join(point[0] for point in timeline), 80),
        (b"".join(point[1] for point in timeline), 16),
        (b"".join(words(*samples) for samples in series), 8)]
    places = []
    for data, item_size in tables:
        places += [48 + struct.calcsize(EXTENSION) + len(body), len(data) // item_size]
        body += padded(data)
    duration = struct.unpack_from("<Q", timeline[-1][0])[0] if timeline else 1
    extension = struct.pack(
        EXTENSION, b"profmill", struct.calcsize(EXTENSION), 88, flags, pid, 1, duration,
        sum(each["peak"] for each in sites), 64, pid, 1, *ending, pid * 10**6, 0, 0,
        sum(each["peak"] for each in mappings), rss, 0, 100, len(series[0]) if series else 0,
        *places) + body
    dump = raw_dump(program.binary, [
        (addresses(each), dict(each["fields"], AllocCount=each["count"], TotalSize=each["size"]))
        for each in sites], version=4)
    offsets = [offset + len(extension) for offset in struct.unpack_from("<4Q", dump, 16)]
    Path(path).write_bytes(dump[:16] + words(*offsets) + extension + dump[48:])
    return path
