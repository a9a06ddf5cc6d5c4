"""Draws the comparisons with the peers as one SVG picture."""

from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path

from .bench import Comparison
from .proxies import GATEHOUSE

COLUMNS = 2
PANEL_WIDTH = 440
NAME_WIDTH = 90
BAR_WIDTH = 270
ROW = 18
MARGIN = 16
STYLE = (
    "text{font:12px sans-serif;fill:#1f2328}.title{font-weight:bold}.note{fill:#59636e}"
    ".name{text-anchor:end}.own{fill:#0969da}.peer{fill:#afb8c1}"
)


def draw(file: Path, comparisons: Sequence[Comparison], setting: str) -> None:
    panel_height = ROW * (3 + max(len(each.figures) for each in comparisons))
    width = 2 * MARGIN + COLUMNS * PANEL_WIDTH
    height = 2 * MARGIN + ROW + panel_height * -(-len(comparisons) // COLUMNS)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        f' viewBox="0 0 {width} {height}" role="img">',
        "<title>gatehouse beside other proxies</title>",
        f"<style>{STYLE}</style>",
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
    ]
    for number, comparison in enumerate(comparisons):
        row, column = divmod(number, COLUMNS)
        corner = f"{MARGIN + column * PANEL_WIDTH} {MARGIN + row * panel_height}"
        parts += [f'<g transform="translate({corner})">', *_panel(comparison), "</g>"]
    note = f"Medians; shorter is better. {setting}"
    parts += [_text(MARGIN, height - MARGIN, note, "note"), "</svg>\n"]
    file.write_text("\n".join(parts), encoding="utf-8")


def _panel(comparison: Comparison) -> Iterator[str]:
    figures = comparison.figures
    scale = BAR_WIDTH / max(figures.values())
    best = min(figure for proxy, figure in figures.items() if proxy != GATEHOUSE)
    yield _text(0, 12, comparison.title, "title")
    ratio = figures[GATEHOUSE] / best
    yield _text(0, 28, f"{comparison.unit}; gatehouse has {ratio:.2f} of the best peer's", "note")
    for row, proxy in enumerate(sorted(figures, key=figures.__getitem__), start=2):
        top, end = row * ROW, figures[proxy] * scale
        kind = "own" if proxy == GATEHOUSE else "peer"
        yield _text(NAME_WIDTH - 6, top + 11, proxy.name, "name")
        yield f'<rect class="{kind}" x="{NAME_WIDTH}" y="{top}" width="{end:.1f}" height="{ROW - 4}"/>'
        yield _text(NAME_WIDTH + end + 5, top + 11, f"{figures[proxy]:,.1f}", "figure")


def _text(x: float, y: float, text: str, kind: str) -> str:
    return f'<text class="{kind}" x="{x:.0f}" y="{y:.0f}">{escape(text)}</text>'
