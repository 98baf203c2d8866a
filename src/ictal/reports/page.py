"""Self-contained HTML pages, built from blocks. Text in a block is always shown as text."""

import base64
import io
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2

from ictal import __version__
from ictal.files import replacing

if TYPE_CHECKING:
    from matplotlib.backends.backend_agg import RendererAgg
    from matplotlib.figure import Figure


@dataclass(frozen=True, slots=True)
class Heading:
    """A section's title. A `Link` reaches it as ``#anchor``."""

    text: str
    anchor: str = ""


@dataclass(frozen=True, slots=True)
class Paragraph:
    """Running text, boxed if the reader must not miss it."""

    text: str
    is_notice: bool = False


@dataclass(frozen=True, slots=True)
class Link:
    """A table cell that leads to `target`: a quoted relative address, or ``#anchor``."""

    text: str
    target: str


@dataclass(frozen=True, slots=True)
class Table:
    """Rows of cells. A cell is a `Link`, or is shown as `str` gives it."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True, slots=True)
class Picture:
    """A Matplotlib figure, embedded at its own size and resolution.

    A `palette` of at most 16 colours, written as ``#rrggbb``, about halves the bytes of a line drawing.
    """

    figure: Figure
    caption: str = ""
    palette: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Drawing:
    """The text of an SVG file, embedded as an image."""

    svg: str
    caption: str = ""


@dataclass(frozen=True, slots=True)
class Notices:
    """A boxed list of what the reader must not miss. Without `lines` it is left out."""

    title: str
    lines: Sequence[str]


Block = Heading | Paragraph | Table | Picture | Drawing | Notices


def render_page(title: str, blocks: Sequence[Block]) -> str:
    """Return a page that opens offline, and whose own policy forbids scripts and outside content."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("ictal.reports"),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    # Figures of one size share a renderer, for which Matplotlib remembers the size of each label. It goes
    # with the page, where a canvas would keep megabytes alive for every figure.
    templates.filters["png"] = partial(_encode_png, renderer_for=lru_cache(maxsize=1)(_make_renderer))
    templates.filters["base64"] = lambda text: base64.b64encode(text.encode(errors="replace")).decode()
    templates.filters["kind"] = lambda block: type(block).__name__
    return templates.get_template("page.html").render(title=title, blocks=blocks, version=__version__)


def drawable(name: str) -> str:
    """Return a name for a figure, with ? for the letters that its font lacks. The page gives it in full."""
    from matplotlib.font_manager import findfont, get_font

    has_glyph = get_font(findfont("DejaVu Sans")).get_char_index
    return "".join(letter if letter.isprintable() and has_glyph(ord(letter)) else "?" for letter in name)


def save_figure(figure: Figure, path: Path) -> None:
    """Write a figure in the format that the suffix of `path` names."""
    with replacing(path) as scratch:
        figure.savefig(scratch, format=path.suffix.removeprefix("."))


def _make_renderer(width: int, height: int, dpi: float) -> RendererAgg:
    from matplotlib.backends.backend_agg import RendererAgg

    return RendererAgg(width, height, dpi)  # type: ignore[no-untyped-call]


def _encode_png(picture: Picture, renderer_for: Callable[[int, int, float], RendererAgg]) -> str:
    from PIL import Image

    figure = picture.figure
    width, height = (round(side) for side in figure.bbox.size)
    renderer = renderer_for(width, height, figure.dpi)
    renderer.clear()  # type: ignore[no-untyped-call]
    figure.draw(renderer)
    pixels = Image.frombuffer("RGBA", (width, height), renderer.buffer_rgba())  # type: ignore[no-untyped-call]
    if picture.palette:
        colours = Image.new("P", (1, 1))
        colours.putpalette(bytes.fromhex("".join(picture.palette).replace("#", "")))
        indexed = pixels.convert("RGB").quantize(palette=colours, dither=Image.Dither.NONE)
    else:
        indexed = pixels.convert("RGB").quantize(method=Image.Quantize.FASTOCTREE)
    png = io.BytesIO()
    # Traces never repeat, so a search for anything but runs of one colour only takes time.
    indexed.save(png, "png", compress_type=zlib.Z_RLE if picture.palette else zlib.Z_DEFAULT_STRATEGY)
    return base64.b64encode(png.getvalue()).decode()
