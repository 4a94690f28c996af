"""The paper's Figure 3: phrases across, tokens down, one panel an iteration. The other kinds look alike."""

from dataclasses import dataclass

import numpy

from phraseattn.inference.attention.canvas import Canvas, text_width
from phraseattn.inference.attention.labels import token_labels
from phraseattn.inference.attention.maps import AlignmentMap, AttentionMaps, PhraseMap
from phraseattn.model.errors import InputError

_CELL, _WIDE_CELL, _GAP, _MARGIN = 20, 30, 6, 20
_LONGEST_LABEL = 40
_COLUMN_HEIGHT = 6000
"""Sentences below this go into a new column, as viewers refuse very tall pictures."""


@dataclass(frozen=True)
class _Figure:
    """One sentence: panels [rows, columns] by title, which share their labels."""

    rows: list[str]
    columns: list[str]
    panels: dict[str, numpy.ndarray]


def draw(maps: AttentionMaps, format: str, layer: int | None = None, iteration: int | None = None) -> bytes:
    """An SVG or PNG file. The kind `phrase` shows one layer, by default the middle one; others show all."""
    if format not in ("svg", "png"):
        raise InputError(f"A picture's format must be svg or png, not {format!r}.")
    if maps.kind == "phrase" and layer is None:
        layer = maps.layers[(len(maps.layers) - 1) // 2]
    maps = maps.select(layer, iteration)
    canvas = Canvas(_title(maps))
    top = _draw_heading(canvas)
    x, y = float(_MARGIN), top
    for sentence in maps.sentences:
        if y > _COLUMN_HEIGHT:
            x, y = canvas.width + _MARGIN, top
        y = _draw_figure(canvas, _figure(maps, sentence), x, y)
    return canvas.svg() if format == "svg" else canvas.png()


def _title(maps: AttentionMaps) -> str:
    subject = {
        "phrase": "Slot attention" if maps.weights_from == "dsa" else "Attention to PPC's phrases",
        "alignment": "Alignment: source across, translation down",
        "ppc": "PPC's weight of each token in its phrase",
        "gate": "The share of each token that the phrase block replaces",
    }[maps.kind]
    layer = f", encoder layer {maps.layers[0]}" if maps.kind == "phrase" else ""
    return f"{subject}{layer} ({_shortened(maps.model)})"


def _figure(maps: AttentionMaps, sentence: PhraseMap | AlignmentMap) -> _Figure:
    tokens = [_shortened(label) for label in token_labels(sentence.tokens)]
    if isinstance(sentence, AlignmentMap):
        rows = [_shortened(label) for label in token_labels(sentence.target_tokens)]
        return _Figure(rows, tokens, {"": sentence.weights})
    phrases = [_shortened(phrase.text) for phrase in sentence.phrases]
    layers = [f"Layer {number}" for number in maps.layers]
    if sentence.weights is not None:
        titles = [f"Iteration {number}" if maps.weights_from == "dsa" else "" for number in maps.iterations]
        return _Figure(tokens, phrases, dict(zip(titles, sentence.weights[0], strict=True)))
    if sentence.ppc is not None:
        members = [[p.start <= token < p.end for p in sentence.phrases] for token in range(len(tokens))]
        return _Figure(tokens, phrases, dict(zip(layers, sentence.ppc[..., None] * members, strict=True)))
    assert sentence.gate is not None
    return _Figure(tokens, layers, {"": sentence.gate.T})


def _shortened(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else label[: _LONGEST_LABEL - 1] + "…"


def _draw_heading(canvas: Canvas) -> float:
    """Draws the title and the colour scale, and returns where they end."""
    canvas.label(canvas.title, _MARGIN, _MARGIN)
    x = _MARGIN + text_width(canvas.title) + 2 * _MARGIN
    canvas.label("0", x - _GAP, _MARGIN, "left")
    canvas.grid(numpy.linspace(0, 1, 50)[None], x, _MARGIN - 6, 2, 12)
    canvas.label("1", x + 100 + _GAP, _MARGIN)
    canvas.width, canvas.height = x + 100 + 2 * _MARGIN, 2.5 * _MARGIN
    return canvas.height


def _draw_figure(canvas: Canvas, figure: _Figure, x: float, y: float) -> float:
    """Draws from the top left corner, and returns where the figure ends."""
    cell = _WIDE_CELL if len(figure.columns) <= 8 else _CELL
    x += max(map(text_width, figure.rows)) + _GAP
    top = y + (_CELL if any(figure.panels) else 0)
    bottom = top + _CELL * len(figure.rows)
    for row, label in enumerate(figure.rows):
        canvas.label(label, x - _GAP, top + (row + 0.5) * _CELL, "left")
    widths = [text_width(label) for label in figure.columns]
    for title, values in figure.panels.items():
        if title:
            canvas.label(title, x, y + _GAP)
        canvas.grid(values, x, top, cell, _CELL)
        for column, (label, width) in enumerate(zip(figure.columns, widths, strict=True)):
            canvas.label(label, x + (column + 0.5) * cell, bottom + _GAP + width, "up")
        x += max(cell * len(figure.columns), text_width(title)) + _MARGIN
    canvas.width = max(canvas.width, x)
    end = bottom + _GAP + max(widths) + _MARGIN
    canvas.height = max(canvas.height, end)
    return end
