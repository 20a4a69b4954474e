"""Public data sets with published answers. Their licences keep them out of the repository."""

import json
import os
from pathlib import Path

import pytest

FOLDER = Path(os.environ.get("RLSSPEC_PUBLISHED_DATA", Path(__file__).parents[2] / "shared" / "data"))


def data_file(name):
    if not (FOLDER / name).exists():
        pytest.skip(f"{name} is not distributed with rlsspec; set RLSSPEC_PUBLISHED_DATA to the folder that holds it")
    return FOLDER / name


def case(identifier):
    """The published values, and the path of their data."""
    entry = next(entry for entry in json.loads(data_file("published.json").read_text()) if entry["id"] == identifier)
    return entry["published"], data_file(entry["data"])
