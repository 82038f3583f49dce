"""Profiles from public projects, which live beside the checkout and may be absent."""
import csv

import pytest

from .tools import PUBLIC_PROFILES


def public_profiles(*kinds):
    """Parameters for a test: each path whose kind in the manifest starts with one of `kinds`."""
    manifest = PUBLIC_PROFILES / "MANIFEST.tsv"
    if not manifest.exists():
        return [pytest.param(None, marks=pytest.mark.skip(f"{PUBLIC_PROFILES} is absent"))]
    with manifest.open() as rows:
        return [pytest.param(PUBLIC_PROFILES / row["path"], id=row["path"])
                for row in csv.DictReader(rows, delimiter="\t") if row["kind"].startswith(kinds)]
