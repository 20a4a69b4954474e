"""Fits and paths as HTML. Every piece of text enters through `element`, which escapes it."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import TYPE_CHECKING

from rlsspec.results import summary
from rlsspec.results.text import shown

if TYPE_CHECKING:
    from rlsspec.results.fit import Fit
    from rlsspec.results.path import Path

_MOST_ROWS, _LONGEST_CELL = 20, 400
_SIDES = {"<": ' style="text-align:left"', ">": ' style="text-align:right"'}


def element(tag: str, text: str, attributes: str = "") -> str:
    return f"<{tag}{attributes}>{escape(text)}</{tag}>" if text or tag in ("td", "th") else ""


def _row(values: Sequence[object], tags: Iterable[str], align: str) -> str:
    texts = (text if len(text) <= _LONGEST_CELL else text[:_LONGEST_CELL] + "…" for text in map(shown, values))
    sides = (_SIDES[side] for side in align.ljust(len(values), ">"))
    return f"<tr>{''.join(map(element, tags, texts, sides, strict=False))}</tr>"


def html_table(rows: Sequence[Sequence[object]], align: str = "") -> str:
    """The first row is the header. `align` is as for a table of text."""
    width = len(rows[0])
    body = "\n".join(_row(row, ["td"] * width, align) for row in rows[1:])
    return f"<table><thead>{_row(rows[0], ['th'] * width, align)}</thead>\n<tbody>{body}</tbody></table>"


def html_facts(pairs: summary.Facts) -> str:
    body = "\n".join(_row(pair, ("th", "td"), "<<") for pair in pairs)
    return f'<table class="facts"><tbody>{body}</tbody></table>'


def _for_notebook(title: str | None, pairs: summary.Facts, table: str, note: str) -> str:
    # The classes keep MathJax from typesetting what lies between two dollar signs.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore">{element("strong", shown(title or ""))}'
        '<div style="display:flex;flex-wrap:wrap;gap:0 2em;align-items:flex-start">'
        f"<div>{html_facts(pairs)}</div><div>{table}{element('p', note)}</div></div></div>"
    )


def fit_html(fit: Fit) -> str:
    rows, note = summary.coefficient_rows(fit, _MOST_ROWS)
    pairs = summary.model_facts(fit) + summary.selection_facts(fit) + summary.certificate_facts(fit)
    return _for_notebook(fit.spec.name, pairs, html_table(rows, "<"), note and f"{note} to_frame() has them all.")


def path_html(path: Path) -> str:
    rows, note = summary.overview_rows(path)
    note = note and f"{note} to_frame() has them all."
    return _for_notebook(path.spec.name, summary.path_facts(path), html_table(rows, ">>>><<"), note)
