"""Seeds for fuzz_pattern.c."""
from pathlib import Path

PATTERNS = ["default.profraw", "%t/%h/%p-%b.profraw", "%c/a/%4m.profraw", "%m%m", "100%z%",
            "%4294967296m", "%b" * 200]


def seeds(folder):
    for index, pattern in enumerate(PATTERNS):
        Path(folder, f"pattern-{index}").write_text(pattern)
