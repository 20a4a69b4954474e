"""Every page of the manual: its examples, its links and its generated parts."""

import re

import pytest
import typer
from pages import PAGES, ROOT, run_page, run_text

from rlsspec.cli.app import app


@pytest.mark.parametrize("page", PAGES)
def test_a_page_runs(page, tmp_path):
    run_page(page, tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "```bash\nrlsspec schema\n```",
        "```\nrlsspec schema\n```",
        "- a list\n  ```python\n  1\n  ```",
        "```python skip\n1\n```",
        "```sh\nrlsspec fit absent.yaml\n```",
        "```python\nprint(1)\n```\n```text\n2\n```",
    ],
)
def test_a_block_that_fails_or_would_not_be_run_is_noticed(text):
    with pytest.raises(AssertionError):
        run_text(text)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", (ROOT / page).read_text(encoding="utf-8"))
    assert [target for target in targets if not ((ROOT / page).parent / target).exists()] == []


def test_shared_options_are_listed_with_their_commands():
    commands = typer.main.get_command(app).commands
    page = (ROOT / "docs/command-line.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(--[\w-]+)[^|]*\| ((?:`\w+`(?:, )?)+) \|", page, re.M)
    assert len(rows) > 5
    for option, listed in rows:
        taking = {name for name, command in commands.items() if any(option in p.opts for p in command.params)}
        assert set(re.findall(r"\w+", listed)) == taking, option
