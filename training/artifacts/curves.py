"""The plot of a run's log. It is plain SVG, so that a training box needs no plotting library."""

import math
from collections.abc import Sequence

from phraseattn.training.artifacts.checkpoint import Entry

Series = dict[str, list[tuple[float, float]]]

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
WIDTH, HEIGHT, LEFT, TOP = 360, 240, 56, 36
PANEL = LEFT + WIDTH + 32


def draw_curves(log: Sequence[Entry]) -> str:
    losses: Series = {
        label: [(entry["step"], entry[key]) for entry in log if key in entry]
        for label, key in (("training", "loss"), ("validation", "valid_loss"))
    }
    scores: Series = {}
    for entry in log:
        for direction, score in entry.get("bleu_by_direction", {}).items():
            scores.setdefault(direction, []).append((entry["step"], score))
    steps = _ticks(max(5, log[-1]["step"]))
    height = TOP + HEIGHT + 52 + 18 * math.ceil(max(len(losses), len(scores)) / 4)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{2 * PANEL}" height="{height}" '
        'font-family="sans-serif" font-size="12">\n<rect width="100%" height="100%" fill="white"/>\n'
        f"{_panel('Loss for each target token', losses, steps, 0)}\n"
        f"{_panel('Validation BLEU, greedy', scores, steps, PANEL)}\n</svg>\n"
    )


def _panel(title: str, series: Series, steps: list[float], offset: int) -> str:
    values = _ticks(max([0.1, *(value for points in series.values() for _, value in points)]))

    def place(step: float, value: float) -> tuple[float, float]:
        return round(WIDTH * step / steps[-1], 1), round(HEIGHT * (1 - value / values[-1]), 1)

    parts = [f'<text y="-14" font-size="14" font-weight="bold">{title}</text>']
    for value in values:
        _, y = place(0, value)
        parts.append(f'<path d="M0 {y}H{WIDTH}" stroke="#ddd"/>')
        parts.append(f'<text x="-8" y="{y + 4}" text-anchor="end">{value:g}</text>')
    for step in steps:
        x, _ = place(step, 0)
        parts.append(f'<text x="{x}" y="{HEIGHT + 18}" text-anchor="middle">{step:,.0f}</text>')
    parts.append(f'<text x="{WIDTH / 2}" y="{HEIGHT + 36}" text-anchor="middle">step</text>')
    for index, (label, points) in enumerate(series.items()):
        colour, places = COLOURS[index % len(COLOURS)], [place(*point) for point in points]
        line = " ".join(f"{x},{y}" for x, y in places)
        parts.append(f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="1.5"/>')
        if len(places) <= 30:
            parts += [f'<circle cx="{x}" cy="{y}" r="2.5" fill="{colour}"/>' for x, y in places]
        x, y = 90 * (index % 4), HEIGHT + 56 + 18 * (index // 4)
        parts.append(f'<text x="{x}" y="{y}" fill="{colour}">● {label}</text>')
    return "\n".join([f'<g transform="translate({offset + LEFT} {TOP})">', *parts, "</g>"])


def _ticks(highest: float) -> list[float]:
    """Round values from 0 to `highest` or just above it."""
    unit = 10 ** math.floor(math.log10(highest / 5))
    gap = next(unit * factor for factor in (1, 2, 5, 10) if highest <= 6 * unit * factor)
    return [gap * index for index in range(math.ceil(highest / gap - 1e-6) + 1)]
