"""What is generated from the terms: the reference page, and the names that type checkers see."""

import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def test_the_generated_files_are_up_to_date():
    script = runpy.run_path(str(ROOT / "docs/scripts/reference.py"))
    files = script["generated"]()
    if stale := [path.name for path, text in files.items() if path.read_text(encoding="utf-8") != text]:
        pytest.fail(f"Run `{script['COMMAND']}` to update {' and '.join(stale)}.", pytrace=False)


def test_type_checkers_are_told_to_read_the_package():
    assert (ROOT / "rlsspec/py.typed").exists()
