import os

import pytest

pytest.register_assert_rewrite("support")

# The caller's settings must not change what the tests see.
for name in ("LLVM_PROFILE_FILE", "PROFMILL_LLVM_VERSION", "PROFMILL_OPTIONS", "MEMPROF_OPTIONS",
             "DEBUGINFOD_URLS", "PROFMILL_COV_RULES"):
    os.environ.pop(name, None)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    """Each test starts in a folder of its own, and so can use bare file names."""
    monkeypatch.chdir(tmp_path)


def note_skip(report):
    """Adds a line to the file that scripts/check-skips reads."""
    if report.skipped and "PROFMILL_SKIPS" in os.environ:
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else "expected to fail"
        with open(os.environ["PROFMILL_SKIPS"], "a") as skips:
            print(f"{report.fspath}: {reason.removeprefix('Skipped: ')}", file=skips)


def pytest_runtest_logreport(report):
    note_skip(report)


def pytest_collectreport(report):
    note_skip(report)
