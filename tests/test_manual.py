"""The pages that no other test runs, and the links and generated parts of all of them."""

import re
import runpy

import pytest
from pages import ROOT, run_page

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GUIDES = ["writing-a-spec", "coming-from", "solvers", "choosing-lambda", "kernels-and-graphs"]


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in GUIDES)])
def test_a_page_runs(page, tmp_path):
    assert "rs" in run_page(page, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_is_up_to_date():
    script = runpy.run_path(str(ROOT / "docs/scripts/reference.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "run python docs/scripts/reference.py"
