"""Making the Data Docs stand alone.

Great Expectations' pages load scripts and styles from other sites, and a logo whose address tells its makers of
the visit. A policy in each page forbids all that, so the style and the list of drops are written here.
"""

import shutil
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import NamedTuple

from bq_assets.wording import printable

_POLICY = (
    '<meta charset="UTF-8">'
    """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
)
_STYLE = """<style>
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 1rem auto; padding: 0 1rem; }
.navbar-brand, .col-lg-2, .collapse:not(:target), footer { display: none; }
.navbar { height: auto !important; }
ol.breadcrumb { display: flex; gap: 1rem; padding: 0; list-style: none; }
h5 { font-size: 1.2rem; margin: 1.5rem 0 0.5rem; }
h6 { font-size: 1rem; margin: 1rem 0 0; }
table { border-collapse: collapse; }
table.table:not(.table-sm) { width: 100%; }
th, td { padding: 0.3rem 0.6rem; border-bottom: 1px solid #ddd; text-align: left; vertical-align: top; }
.badge { padding: 0 0.3rem; border-radius: 3px; background: #eee; overflow-wrap: anywhere; }
.text-danger { color: #b00020; }
.text-success { color: #1b6e2d; }
.fas { font-style: normal; }
.fa-check-circle::before { content: "✓"; }
.fa-times::before { content: "✗"; }
.fa-exclamation-triangle::before { content: "!"; }
</style>"""


class Verdict(NamedTuple):
    """What one suite made of one drop, and the page that shows it."""

    drop: str
    suite: str
    page: str
    n_met: int
    n_expectations: int
    rejects: bool


def finish_site(site: Path, titles: Mapping[str, str], verdicts: Sequence[Verdict]) -> None:
    """Write the first page, and give every page the policy and the style. `titles` has each suite's, by name."""
    shutil.rmtree(site / "static")
    (site / "index.html").write_text(_index(titles, verdicts), "utf-8")
    for page in site.rglob("*.html"):
        text = page.read_text("utf-8").replace("<head>", f"<head>{_POLICY}", 1)
        page.write_text(text.replace("</head>", f"{_STYLE}</head>", 1), "utf-8")


def _index(titles: Mapping[str, str], verdicts: Sequence[Verdict]) -> str:
    def row(each: Verdict) -> str:
        word = "rejects it" if each.rejects else "warns" if each.n_met < each.n_expectations else "passes it"
        return (
            f"<tr><td>{_link(each.page, each.drop)}</td><td>{escape(printable(titles[each.suite]))}</td>"
            f'<td class="{"text-danger" if each.rejects else ""}">{word}</td>'
            f"<td>{each.n_met} of {each.n_expectations}</td></tr>"
        )

    worst_first = sorted(verdicts, key=lambda v: (not v.rejects, v.n_met == v.n_expectations, v.drop))
    suites = "".join(
        f"<li>{_link(f'expectations/{name}.html', title)}</li>" for name, title in titles.items()
    )
    return (
        '<!DOCTYPE html><html lang="en"><head><title>Data Docs</title></head><body><h1>Data Docs</h1>'
        f"<h2>Suites</h2><ul>{suites}</ul><h2>Drops</h2>"
        '<table class="table"><tr><th>drop</th><th>suite</th><th>verdict</th><th>expectations met</th></tr>'
        f"{''.join(map(row, worst_first))}</table></body></html>"
    )


def _link(page: str, text: str) -> str:
    return f'<a href="{escape(page)}">{escape(printable(text))}</a>'
