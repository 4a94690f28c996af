"""Labels and grids of coloured cells, written as SVG or PNG.

A plotting library takes seconds over the thousands of labels of a long text, and keeps global state.
"""

import io
import math
import re
import threading
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Literal
from xml.sax.saxutils import escape

import numpy

from phraseattn.inference.attention.display import COLOURS
from phraseattn.model.errors import PhraseAttnError

if TYPE_CHECKING:
    from PIL.ImageFont import FreeTypeFont

FONT_SIZE = 13
MOST_PIXELS = 40_000_000
"""A PNG is drawn at twice its nominal size, or less to stay within this. Each pixel takes a byte."""

_PAPER = numpy.array([244, 242, 241])
_RGBA = numpy.array(COLOURS)
_COLOURS = numpy.array(
    [*(_PAPER + (_RGBA[:, :3] - _PAPER) * _RGBA[:, 3:] / 255).round(), (255, 255, 255)], numpy.uint8
)
"""The map's colours as the light page shows them, and then white."""
BLANK = len(COLOURS)
_WHITE = 255 - len(_COLOURS)
"""In a PNG's palette greys come first, from black, so that the edges of letters blend. The colours follow."""
_BAR_GREY = 221

_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_fonts = threading.local()  # a FreeType face must stay with one thread


@dataclass(frozen=True)
class _Label:
    text: str
    x: float
    y: float
    direction: Literal["right", "left", "up"]


@dataclass(frozen=True)
class _Grid:
    shades: numpy.ndarray
    x: float
    y: float
    cell_width: float
    cell_height: float


@dataclass
class Canvas:
    title: str
    width: float = 0
    height: float = 0
    _labels: list[_Label] = field(default_factory=list)
    _grids: list[_Grid] = field(default_factory=list)
    _bars: list[tuple[int, int, int, int]] = field(default_factory=list)

    def label(
        self, text: str, x: float, y: float, direction: Literal["right", "left", "up"] = "right"
    ) -> None:
        """The text lies in that direction from the point, which is halfway up its letters."""
        self._labels.append(_Label(_printable(text), x, y, direction))

    def grid(self, shades: numpy.ndarray, x: float, y: float, cell_width: float, cell_height: float) -> None:
        """`shades` [rows, columns] are indices into `COLOURS`, or `BLANK`."""
        self._grids.append(_Grid(shades.astype(numpy.uint8), x, y, cell_width, cell_height))

    def bar(self, x: float, y: float, width: float, height: float) -> None:
        self._bars.append((round(x), round(y), round(x + width), round(y + height)))

    def svg(self) -> bytes:
        width, height = math.ceil(self.width), math.ceil(self.height)
        parts = [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" role="img" '
            f'viewBox="0 0 {width} {height}" font-family="DejaVu Sans, sans-serif" font-size="{FONT_SIZE}">',
            f"<title>{escape(_printable(self.title))}</title>",
            f'<rect width="{width}" height="{height}" fill="#fff"/>',
            *map(_svg_grid, self._grids),
            *(
                f'<path fill="#{bytes([_BAR_GREY] * 3).hex()}" d="M{left} {top}H{right}V{bottom}H{left}z"/>'
                for left, top, right, bottom in self._bars
            ),
            *map(_svg_label, self._labels),
            "</svg>\n",
        ]
        return "\n".join(parts).encode()

    def png(self) -> bytes:
        from PIL import Image, ImageDraw

        scale = min(2.0, math.sqrt(MOST_PIXELS / (self.width * self.height)))
        image = Image.new("L", (int(self.width * scale), int(self.height * scale)), _WHITE)
        for grid in self._grids:
            rows, columns = grid.shades.shape
            size = math.ceil(columns * grid.cell_width * scale), math.ceil(rows * grid.cell_height * scale)
            cells = Image.fromarray(grid.shades + (_WHITE + 1)).resize(size, Image.Resampling.NEAREST)
            image.paste(cells, (round(grid.x * scale), round(grid.y * scale)))
        for left, top, right, bottom in numpy.multiply(self._bars, scale).round().astype(int).tolist():
            image.paste(_BAR_GREY * _WHITE // 255, (left, top, right, bottom))
        font, pen = _font().font_variant(size=FONT_SIZE * scale), ImageDraw.Draw(image)
        for label in self._labels:
            x, y = round(label.x * scale), round(label.y * scale)
            if label.direction != "up":
                pen.text((x, y), label.text, 0, font, "lm" if label.direction == "right" else "rm")
                continue
            strip = Image.new("L", (math.ceil(font.getlength(label.text)) + 1, math.ceil(1.6 * font.size)))
            ImageDraw.Draw(strip).text((0, strip.height / 2), label.text, 255, font, "lm")
            image.paste(0, (x - strip.height // 2, y - strip.width), strip.rotate(90, expand=True))
        greys = numpy.linspace(0, 255, _WHITE + 1).astype(numpy.uint8).repeat(3)
        image.putpalette(greys.tobytes() + _COLOURS.tobytes())
        stored = io.BytesIO()
        image.save(stored, "png")
        return stored.getvalue()


def text_width(text: str) -> float:
    return _font().getlength(_printable(text))


def _font() -> "FreeTypeFont":
    if not hasattr(_fonts, "font"):
        # DejaVu Sans has every Vietnamese letter, and comes with matplotlib, which need not be imported.
        package = find_spec("matplotlib")
        if package is None or package.origin is None:
            raise PhraseAttnError("Pictures need matplotlib's font; run `pip install matplotlib`.")
        from PIL import ImageFont

        path = Path(package.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf"
        _fonts.font = ImageFont.truetype(path, FONT_SIZE, layout_engine=ImageFont.Layout.BASIC)
    return _fonts.font


def _printable(text: str) -> str:
    """XML cannot hold most control characters, and those of direction would reorder a label."""
    return _UNPRINTABLE.sub("\ufffd", text)


def _svg_grid(grid: _Grid) -> str:
    """One path for each shade, over a background of the lowest, keeps a large grid small."""
    rows, columns = grid.shades.shape
    paths = [f'<path fill="#{_COLOURS[0].tobytes().hex()}" d="M0 0h{columns}v{rows}H0z"/>']
    for shade in numpy.unique(grid.shades[grid.shades > 0]):
        cells = "".join(f"M{x} {y}h1v1h-1z" for y, x in numpy.argwhere(grid.shades == shade).tolist())
        paths.append(f'<path fill="#{_COLOURS[shade].tobytes().hex()}" d="{cells}"/>')
    place = f"translate({grid.x:.0f} {grid.y:.0f}) scale({grid.cell_width} {grid.cell_height})"
    return f'<g transform="{place}" shape-rendering="crispEdges">{"".join(paths)}</g>'


def _svg_label(label: _Label) -> str:
    x, y = round(label.x), round(label.y)
    turn = {"right": "", "left": ' text-anchor="end"', "up": f' transform="rotate(-90 {x} {y})"'}
    return f'<text x="{x}" y="{y}" dy="0.35em"{turn[label.direction]}>{escape(label.text)}</text>'
