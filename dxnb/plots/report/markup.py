"""The pieces of a page. Text goes in and HTML comes out, except where an argument says that it is HTML already."""

import base64
import html
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

from dxnb.core.text import printable
from dxnb.plots.drawing import figure_of
from dxnb.plots.input_views import audio, images
from dxnb.plots.input_views.renderer import CaptionedImage

Level: TypeAlias = Literal["serious", "unsure", "notable", "sound"]
_SIGNS = {"serious": "✗", "unsure": "?", "notable": "✓", "sound": "✓"}  # So that colour is not needed.


class Section(NamedTuple):
    """What a page shows of one result."""

    title: str
    html: str


class Tile(NamedTuple):
    """One input under its name, over lines that say what it is and what a model takes it for."""

    image: CaptionedImage
    lines: Sequence[str]
    is_wrong: Sequence[bool]  # For each line.


def text(value: object) -> str:
    return html.escape(printable(str(value)))


def paragraph(*sentences: str, kind: str = "") -> str:
    attribute = f' class="{kind}"' if kind else ""
    return f"<p{attribute}>{text(' '.join(filter(None, sentences)))}</p>\n" if any(sentences) else ""


def heading(words: str) -> str:
    return f"<h3>{text(words)}</h3>\n"


def advice(*sentences: str) -> str:
    return f'<p class="advice"><strong>What to do.</strong> {text(" ".join(sentences))}</p>\n'


def verdict(level: Level, headline: str, *sentences: str) -> str:
    sign = f'<span aria-hidden="true">{_SIGNS[level]}</span>'
    return (
        f'<div class="verdict {level}"><p class="headline">{sign} {text(headline)}</p>{paragraph(*sentences)}</div>\n'
    )


def folded(summary: str, *html_parts: str) -> str:
    return f"<details><summary>{text(summary)}</summary>{''.join(html_parts)}</details>\n"


def verbatim(lines: str) -> str:
    return f"<pre>{html.escape(lines.strip(chr(10)))}</pre>\n"


def table(header: Iterable[object], rows: Iterable[Iterable[str]]) -> str:
    """The rows hold cells that are HTML already."""
    head = "".join(f'<th scope="col">{text(name)}</th>' for name in header)
    body = "\n".join(f"<tr>{''.join(row)}</tr>" for row in rows)
    return f'<div class="wide"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>\n'


def cell(value: object, kind: str = "") -> str:
    return f'<td class="{kind}">{text(value)}</td>' if kind else f"<td>{text(value)}</td>"


def figure(result: object, beside: str) -> str:
    """A result's own, without the remarks that the text `beside` it makes too."""
    title = repr(result).partition("\n")[0]
    source = _inline("image/png", figure_of(result)._png_beside(beside))
    return f'<img class="figure" alt="{text(title)}" src="{source}">\n'


def gallery(caption: str, tiles: Sequence[Tile]) -> str:
    """Pictures side by side. Inputs that are told in words are listed."""
    kind = "told" if any(tile.image.picture is None for tile in tiles) else "pictures"
    drawn = f'<div class="{kind}">{"".join(map(_tile, tiles))}</div>\n'
    return paragraph(caption, kind="caption") + drawn if tiles else ""


def side_by_side(columns: Mapping[str, Sequence[Tile]]) -> str:
    """Inputs that are told in words, each beside the one that belongs with it."""
    rows = ([f'<td class="told">{_tile(tile)}</td>' for tile in pair] for pair in zip(*columns.values(), strict=False))
    return table(columns, rows)


def key_to_sounds(are_sounds: bool) -> str:
    return paragraph(audio.KEY * are_sounds, kind="small")


def _tile(tile: Tile) -> str:
    image = tile.image
    lines = [
        f'<span class="wrong">✗ {text(line)}</span>' if is_wrong else f"<span>{text(line)}</span>"
        for line, is_wrong in zip(tile.lines, tile.is_wrong, strict=True)
    ]
    if image.picture is None:
        shown = paragraph(image.caption, kind="input")
    else:
        kind = ' class="coarse"' if len(image.picture) <= images.SMALL else ""
        source = _inline("image/png", images.png(image.picture, images.LARGE))
        shown = f'<img{kind} alt="{text(image.name)}" src="{source}">'
    if image.sound:
        shown += f'<audio controls preload="none" src="{_inline("audio/wav", image.sound)}"></audio>'
    caption = f'<span class="small">{text(image.name)}</span>{"".join(lines)}'
    return f"<figure>{shown}<figcaption>{caption}</figcaption></figure>"


def _inline(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
