"""The names that `import rlsspec` gives, at run time and to type checkers."""

import runpy
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_stub_lists_every_export():
    script = runpy.run_path(str(ROOT / "docs/scripts/stub.py"))
    assert script["STUB"].read_text(encoding="utf-8") == script["stub"](), "run python docs/scripts/stub.py"
    assert script["STUB"].with_name("py.typed").exists()
