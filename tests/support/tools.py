"""Runs profmill and the tools that it is compared with."""
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PROFMILL_BUILD", ROOT / "build/release")).resolve()
PROFMILL = BUILD / "bin/profmill"
SANITIZED = bool(os.environ.get("PROFMILL_SANITIZE"))
PUBLIC_PROFILES = ROOT.parent / "shared/public-profiles"

# Where scripts/install-packages puts the compilers that Debian lacks.
TOOLCHAINS = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "profmill"

# A sanitizer's report must not pass for the exit status 1 of a refusal.
SANITIZER_OPTIONS = {"ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99",
                     "TSAN_OPTIONS": "exitcode=99"}


def run(*command, status=0, env=None, timeout=120, **options):
    """Runs a command and checks its exit status, unless that is None. `env` is added to ours."""
    result = subprocess.run(
        [str(word) for word in command], capture_output=True, encoding="utf-8",
        errors="surrogateescape", timeout=timeout,
        env={**os.environ, **SANITIZER_OPTIONS, **{k: str(v) for k, v in (env or {}).items()}},
        **options)
    assert status is None or result.returncode == status, (command, result.stderr[-3000:])
    return result


def profmill(*arguments, **options):
    return run(PROFMILL, *arguments, **options)


def tool(name):
    """The path of a program such as clang-19. Skips the test where it is not installed."""
    found = shutil.which(name) or next(TOOLCHAINS.glob(f"*/bin/{name}"), None)
    if not found:
        pytest.skip(f"{name} is not installed")
    return str(found)


def clang(release, *arguments, **options):
    return run(tool(f"clang-{release}"), *arguments, **options)


def llvm_profdata(*arguments, release=22, **options):
    return run(tool(f"llvm-profdata-{release}"), *arguments, **options)
