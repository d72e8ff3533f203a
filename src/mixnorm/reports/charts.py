"""Line charts as inline SVG, so that a report needs no plotting library and no script."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import cycle

WIDTH, HEIGHT = 460, 280
LEFT, RIGHT, TOP, BOTTOM = 72, 446, 14, 232
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")  # Okabe and Ito's
_MARKED_POINTS = 60

Points = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Axis:
    low: float  # these two are logarithms on a logarithmic axis
    high: float
    logarithmic: bool
    ticks: list[float]

    @classmethod
    def around(cls, values: Sequence[float], from_zero: bool = False) -> Axis:
        low, high = min(values), max(values)
        if low > 0 and high > 50 * low:
            first, last = math.floor(math.log10(low)), math.ceil(math.log10(high))
            powers = range(first, last + 1, math.ceil((last - first) / 6))
            return cls(first, last, True, [10.0**power for power in powers])
        low = min(low, 0.0) if from_zero else low
        span = high - low or abs(high) or 1.0
        unit = 10.0 ** math.floor(math.log10(span / 5))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= span / 6)
        if all(float(value).is_integer() for value in values):
            step = max(step, 1.0)
        low, high = low - (0 if from_zero else 0.05 * span), high + 0.05 * span
        steps = range(math.ceil(low / step), math.floor(high / step) + 1)
        return cls(low, high, False, [step * count for count in steps])

    def pixel(self, value: float, start: int, end: int) -> float:
        position = math.log10(value) if self.logarithmic else value
        return round(start + (end - start) * (position - self.low) / (self.high - self.low), 1)


def line_chart(
    series: Mapping[str, Points],
    x_label: str,
    y_label: str,
    level: tuple[str, float] | None = None,
    y_axis: Axis | None = None,
    x_axis: Axis | None = None,
) -> str:
    """A figure with a line for each series and, dashed, a named `level` to compare them with."""
    xs, ys = zip(*(point for points in series.values() for point in points), strict=True)
    across, up = (
        x_axis or Axis.around(xs),
        y_axis or Axis.around([*ys, *(level or ())[1:]], from_zero=True),
    )
    parts, legend = [], []
    for tick in up.ticks:
        y = up.pixel(tick, BOTTOM, TOP)
        parts.append(f'<path d="M{LEFT} {y}H{RIGHT}" stroke="#e4e4e4"/>')
        parts.append(f'<text x="{LEFT - 7}" y="{y + 4}" text-anchor="end">{tick:g}</text>')
    for tick in across.ticks:
        x = across.pixel(tick, LEFT, RIGHT)
        parts.append(f'<path d="M{x} {BOTTOM}v5" stroke="#555"/>')
        parts.append(f'<text x="{x}" y="{BOTTOM + 19}" text-anchor="middle">{tick:g}</text>')
    parts += [
        f'<path d="M{LEFT} {TOP}V{BOTTOM}H{RIGHT}" fill="none" stroke="#555"/>',
        f'<text x="{(LEFT + RIGHT) / 2}" y="{HEIGHT - 8}" text-anchor="middle">'
        f"{escape(x_label)}</text>",
        f'<text transform="translate(13 {(TOP + BOTTOM) / 2}) rotate(-90)" text-anchor="middle">'
        f"{escape(y_label)}</text>",
    ]
    for (name, points), colour in zip(series.items(), cycle(COLOURS), strict=False):
        pixels = [
            (across.pixel(x, LEFT, RIGHT), up.pixel(y, BOTTOM, TOP)) for x, y in sorted(points)
        ]
        path = " ".join(f"{x},{y}" for x, y in pixels)
        few = len(pixels) <= _MARKED_POINTS
        style = f'fill="none" stroke="{colour}" stroke-width="{1 + few}"'
        parts.append(f'<polyline points="{path}" {style}/>')
        parts += [f'<circle cx="{x}" cy="{y}" r="3.5" fill="{colour}"/>' for x, y in pixels * few]
        legend.append(f'<span><b style="color:{colour}">●</b> {escape(name)}</span>')
    if level is not None:
        y = up.pixel(level[1], BOTTOM, TOP)
        parts.append(f'<path d="M{LEFT} {y}H{RIGHT}" stroke="#222" stroke-dasharray="6 4"/>')
        legend.append(f"<span><b>- -</b> {escape(level[0])}</span>")
    return (
        f'<figure><svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" '
        f'aria-label="{escape(y_label)} against {escape(x_label)}">{"".join(parts)}</svg>'
        f"<figcaption>{' '.join(legend)}</figcaption></figure>"
    )
