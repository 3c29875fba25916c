"""Drawing a query's rows as a bar or line chart."""

import io
import math
from datetime import date
from functools import lru_cache

from PIL import Image, ImageDraw, ImageFont

from .script import Chart

WIDTH, HEIGHT = 1600, 1000  # Drawn at twice the size and then halved, which smooths the edges.
LEFT, TOP, RIGHT, BOTTOM = 200, 270, WIDTH - 50, HEIGHT - 120
TEXT_SIZE, SMALLEST_TEXT, TITLE_SIZE = 46, 20, 60  # Large enough to read at the width of a phone.
COLOURS = ("#077a9d", "#d96c00", "#008a5c", "#c9304a", "#7b5cd6")
INK, FAINT, GRID = "#11171c", "#465561", "#e4e9ed"
MAX_POINTS = 24
Series = tuple[tuple[str, tuple[float, ...]], ...]


def draw(chart: Chart) -> bytes:
    rows = chart.query.rows[:MAX_POINTS]
    labels = tuple(f"{row[0]:%b}" if isinstance(row[0], date) else str(row[0])[:20] for row in rows)
    series = []
    for position, (name, _) in enumerate(chart.query.schema):
        numbers = [row[position] for row in rows]
        values = tuple(max(n, 0) for n in numbers if isinstance(n, int | float) and math.isfinite(n))
        if position and rows and len(values) == len(rows):
            series.append((name.replace("_", " "), values))
    return _png(chart.title, chart.kind, labels, tuple(series[: len(COLOURS)]))


@lru_cache(maxsize=64)
def _png(title: str, kind: str, labels: tuple[str, ...], series: Series) -> bytes:
    image = Image.new("RGB", (WIDTH, HEIGHT), "white")
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(TEXT_SIZE)
    pen.text((50, 44), " ".join(title.split()), INK, ImageFont.load_default(TITLE_SIZE))
    step = _tick(max((value for _, values in series for value in values), default=0))
    ticks = max((math.ceil(value / step) for _, values in series for value in values), default=0) or 1
    scale = (BOTTOM - TOP) / (ticks * step)
    for tick in range(ticks + 1):
        y = BOTTOM - tick * step * scale
        pen.line((LEFT, y, RIGHT, y), GRID, 2)
        pen.text((LEFT - 24, y), _short(tick * step), FAINT, font, anchor="rm")
    slot = (RIGHT - LEFT) / max(len(labels), 1)
    centres = [LEFT + slot * (position + 0.5) for position in range(len(labels))]
    widest = max((font.getlength(" ".join(label.split())) for label in labels), default=0) or 1
    label_font = ImageFont.load_default(max(SMALLEST_TEXT, TEXT_SIZE * min(1, 0.92 * slot / widest)))
    for x, label in zip(centres, labels, strict=True):
        pen.text((x, BOTTOM + 52), " ".join(label.split()), FAINT, label_font, anchor="mm")
    legend = 50.0
    for number, ((name, values), colour) in enumerate(zip(series, COLOURS, strict=False)):
        pen.rounded_rectangle((legend, 152, legend + 36, 188), 6, colour)
        pen.text((legend + 52, 170), name, FAINT, font, anchor="lm")
        legend += font.getlength(name) + 110
        points = [(x, BOTTOM - value * scale) for x, value in zip(centres, values, strict=True)]
        if kind == "line":
            pen.line(points, colour, 7, joint="curve")
            for point in points:
                pen.circle(point, 11, "white", colour, 6)
            continue
        width = min(slot * 0.8 / len(series), 200)
        for (x, y), value in zip(points, values, strict=True):
            left = x + width * (number - len(series) / 2)
            pen.rectangle((left + width * 0.03, y, left + width * 0.97, BOTTOM), colour)
            if width > 120:
                pen.text((left + width / 2, y - 32), _short(value), INK, font, anchor="mm")
    file = io.BytesIO()
    image.reduce(2).save(file, "PNG")
    return file.getvalue()


def _tick(highest: float) -> float:
    """Return a round step that covers `highest` in at most five ticks."""
    if highest <= 0:
        return 1
    unit = 10.0 ** math.floor(math.log10(highest / 5))
    return next(unit * factor for factor in (1, 2, 5, 10, 20) if unit * factor * 5 >= highest)


def _short(value: float) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "K")):
        if value >= size:
            return f"{value / size:.3g}{suffix}"
    return f"{value:.3g}"
