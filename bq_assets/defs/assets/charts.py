"""Charts for the assets' metadata. Each is an SVG image, so that no name in it can become markup."""

import base64
from collections.abc import Sequence
from html import escape
from itertools import groupby, pairwise

import dagster as dg

from bq_assets.features.quality.tables import Quality
from bq_assets.warehouse.database import Row
from bq_assets.wording import printable

WIDTH, HEIGHT, MARGIN = 560, 300, 44
# How far along the history's axis its last change stands.
LAST_CHANGE = 0.85
BLUE, RED, GREY = "#1f5fa8", "#b3261e", "#666"


def quality_chart(quality: Sequence[Quality]) -> dict[str, dg.MarkdownMetadataValue]:
    """A dot for each benchmark whose DS and CAD are both known, or no chart if there is none."""
    dots = [(row, row.ds, row.cad) for row in quality if row.ds is not None and row.cad is not None]
    if not (rows := [row for row, _, _ in dots]):
        return {}
    widest = max(0.3, *(max(ds, row.min_ds) for row, ds, _ in dots)) * 1.25
    marks = [
        *(
            _line([(ds / widest, 0), (ds / widest, 1)], GREY, dashed=True)
            for ds in {row.min_ds for row in rows}
        ),
        *(_line([(0, cad), (1, cad)], GREY, dashed=True) for cad in {row.min_cad for row in rows}),
        *(_text(step / 4, -0.06, f"{widest * step / 4:.2f}") for step in range(5)),
        _text(0.5, -0.14, "DS (across) against CAD (up), with thresholds. Named if below either."),
    ]
    for row, ds, cad in dots:
        is_degraded = row.status == "degraded"
        x, y = _place(ds / widest, cad)
        marks.append(f'<circle cx="{x:.0f}" cy="{y:.0f}" r="4" fill="{RED if is_degraded else BLUE}"/>')
        if is_degraded:
            marks.append(_text(ds / widest + 0.015, cad, row.benchmark[:30], "start"))
    return {"chart": _image("DS against CAD", marks, 1)}


def history_chart(changes: Sequence[Row]) -> dict[str, dg.MarkdownMetadataValue]:
    """DS and CAD over time, from the days on which they changed. A value holds until the next of those days."""
    first, last = changes[0]["as_of"], changes[-1]["as_of"]
    top = max(1, *(row["ds"] or 0 for row in changes))
    # The last values get a stretch of their own, so the chart stays true until they change.
    starts = [LAST_CHANGE * (row["as_of"] - first).days / max((last - first).days, 1) for row in changes]
    marks = [_text(0, -0.06, str(first), "start"), _text(1, -0.06, "now", "end")]
    if last != first:
        marks += [_line([(LAST_CHANGE, 0), (LAST_CHANGE, -0.02)], GREY), _text(LAST_CHANGE, -0.06, str(last))]
    marks.append(_text(0.5, -0.14, "DS and CAD, with their thresholds dashed. A gap is an unknown value."))
    for metric, colour in (("ds", BLUE), ("cad", RED)):
        spans = zip(pairwise([*starts, 1]), (row[metric] for row in changes), strict=True)
        for is_known, stretch in groupby(spans, key=lambda span: span[1] is not None):
            if is_known:
                marks.append(_line([(x, value / top) for ends, value in stretch for x in ends], colour))
        value, threshold = changes[-1][metric], changes[-1][f"min_{metric}"]
        marks.append(_line([(0, threshold / top), (1, threshold / top)], colour, dashed=True))
        marks.append(_text(1.01, (threshold if value is None else value) / top, metric.upper(), "start"))
    return {"history": _image("DS and CAD over time, with their thresholds", marks, top)}


def _place(x: float, y: float) -> tuple[float, float]:
    """The pixel of a point whose coordinates run from 0 to 1 along the axes."""
    return MARGIN + x * (WIDTH - 2 * MARGIN), HEIGHT - MARGIN - y * (HEIGHT - 1.4 * MARGIN)


def _line(points: Sequence[tuple[float, float]], colour: str, *, dashed: bool = False) -> str:
    path = " ".join("{:.0f},{:.0f}".format(*_place(*point)) for point in points)
    style = 'stroke-dasharray="4"' if dashed else 'stroke-width="2"'
    return f'<polyline points="{path}" fill="none" stroke="{colour}" {style}/>'


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    across, down = _place(x, y)
    return (
        f'<text x="{across:.0f}" y="{down + 4:.0f}" text-anchor="{anchor}">{escape(printable(text))}</text>'
    )


def _image(title: str, marks: Sequence[str], top: float) -> dg.MarkdownMetadataValue:
    axes = [
        _line([(0, 1), (0, 0), (1, 0)], GREY),
        *(_text(-0.015, y, f"{y * top:.1f}", "end") for y in (0, 0.5, 1)),
    ]
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" font-family="sans-serif" '
        f'font-size="12"><rect width="100%" height="100%" fill="white"/>{"".join([*axes, *marks])}</svg>'
    )
    return dg.MetadataValue.md(
        f"![{title}](data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()})"
    )
