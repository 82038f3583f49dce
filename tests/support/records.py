"""Count profiles as Python values."""
import json
from pathlib import Path

from .tools import profmill


def record(name, counters, targets=(), hash=1):
    """A function in the text format. Each of `targets` is one site, as a dict of calls by name."""
    lines = [name, hash, len(counters), *counters]
    if targets:
        lines += [1, 0, len(targets)]
        for site in targets:
            lines += [len(site), *(f"{callee}:{count}" for callee, count in site.items())]
    return "".join(f"{line}\n" for line in lines) + "\n"


def write_text(path, *records, header=":ir\n"):
    Path(path).write_text(header + "".join(records), errors="surrogateescape")
    return path


def shown(path, *options):
    return json.loads(profmill("show", "--show-format=json", *options, path).stdout)


def functions(path):
    return {function["name"]: function for function in shown(path)["functions"]}
