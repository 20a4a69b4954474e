"""A path as a short table for reading."""

from rlsspec.results.path import Path
from rlsspec.results.summary import overview_rows, path_facts
from rlsspec.results.text import facts, paragraphs, table


def path_text(path: Path) -> str:
    rows, note = overview_rows(path)
    text = table(rows, ">>>><<") + (note and f"\n{note} --out and --json give them all.")
    return paragraphs(text, facts(path_facts(path)))
