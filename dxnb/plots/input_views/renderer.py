"""Choose how inputs are shown, by their space."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from dxnb.core.domain import Domain
from dxnb.core.types import Array
from dxnb.data import normalised
from dxnb.data.space import Space
from dxnb.plots.input_views import arrows, audio, images, sentences, tables
from dxnb.plots.input_views.arrows import Angles

_NO_ANGLES = Angles()


class CaptionedImage(NamedTuple):
    """One input as an image, with its caption, and its audio if it has any."""

    name: str
    caption: str
    picture: Array | None  # None for text, which is in the caption.
    sound: bytes | None = None

    def sent(self) -> dict[str, Any]:
        png = None if self.picture is None else images.png(self.picture, images.LARGE)
        return {"name": self.name, "caption": self.caption, "png": png, "sound": self.sound}


class InputView(NamedTuple):
    """Images side by side, or a table or a sentence in their place."""

    images: list[CaptionedImage]
    table: tables.Table | None = None
    sentence: list[sentences.Run] | None = None

    def sent(self) -> dict[str, Any]:
        pictures, table = [it.sent() for it in self.images], self.table and self.table.sent()
        return {"pictures": pictures, "table": table, "passage": self.sentence and list(map(list, self.sentence))}


@dataclasses.dataclass(frozen=True)
class InputRenderer:
    """Draws the inputs of one space: as images, waveforms, tables or sentences."""

    space: Space

    @classmethod
    def of(cls, domain: Domain | None, x: Array, names: list[str] | None = None) -> Self:
        """Without a domain, the range of the inputs `x` stands in."""
        if (domain := domain or normalised.domain_of(x)) is not None:
            return cls(Space.of(domain, x.shape[1:], np.dtype(float), names))
        low, high = (0.0, 1.0) if x.min() >= 0 and x.max() <= 1 else (x.min(), x.max())
        space = Space(x.shape[1:], np.dtype(float), np.array(low, float), np.array(high, float), np.zeros(()), names)
        by_column = dataclasses.replace(space, low=x.min(0).astype(float), high=x.max(0).astype(float))
        return cls(by_column if space.is_table and len(x) > 2 else space)

    def key(self, model_names: Sequence[str], colours: str) -> str:
        """How to read the images. `colours` names those of them that are changes."""
        if self.space.is_sound or self.space.is_table or self.space.is_text:
            return audio.KEY * self.space.is_sound
        key = f"{colours}: orange is more and blue is less, each at its own scale."
        return f"{key} {arrows.key(model_names)}" if self.space.steering else key

    def picture(self, x: Array, angles: Angles = _NO_ANGLES) -> Array:
        if self.space.is_sound:
            return audio.picture(x - (self.space.low + self.space.high) / 2 * (self.space.low.min() >= 0))
        if self._has_parts:
            ends = (np.broadcast_to(end, x.shape) for end in (self.space.low, self.space.high))
            return images.side_by_side(list(map(images.of_input, *map(self._parts, (x, *ends)))))
        picture = images.of_input(x, self.space.low, self.space.high)
        return arrows.drawn_on(picture, angles) if self.space.steering else picture

    def change(self, change: Array, *, is_raw: bool = True) -> Array:
        if self._has_parts:
            spans = np.broadcast_to(self.space.span if is_raw else 1, change.shape)
            return images.side_by_side(list(map(images.of_change, self._parts(change), self._parts(spans))))
        return (
            audio.picture(change) if self.space.is_sound else images.of_change(change, self.space.span if is_raw else 1)
        )

    @property
    def _has_parts(self) -> bool:
        """Does a row hold several inputs that are no table's cells?"""
        return bool(self.space.encoding) and not (self.space.is_table or self.space.is_text)

    def _parts(self, row: Array) -> list[Array]:
        assert self.space.encoding is not None
        pairs = zip(self.space.encoding.fields, self.space.encoding.spans, strict=True)
        return [np.nan_to_num(row[span]).reshape(field.shape or 1) for field, span in pairs]

    def captioned(self, name: str, caption: str, x: Array, angles: Angles = _NO_ANGLES) -> CaptionedImage:
        return CaptionedImage(name, caption, self.picture(x, angles), audio.wav(x, self.space))

    def pair(
        self,
        names: tuple[str, str],
        captions: tuple[str, str, str],
        x: tuple[Array, Array],
        angles: tuple[Angles, Angles] = (_NO_ANGLES, _NO_ANGLES),
    ) -> InputView:
        """An input, a change to it, and the outcome."""
        if self.space.is_table:
            return InputView([], tables.comparison(self.space, names, *x))
        if self.space.is_text:
            return InputView([], sentence=sentences.compared(*x))
        before, after = map(self.captioned, names, captions[::2], x, angles)
        return InputView([before, CaptionedImage("Change", captions[1], self.change(x[1] - x[0])), after])

    def thumbnail(
        self,
        x: Array,
        angles: Angles = _NO_ANGLES,
        *,
        seed: Array | None = None,
        usual: Array | None = None,
        plays: bool = False,
    ) -> dict[str, Any]:
        """A row or a sentence is told by its changes from `seed`. Without one, a row by what sets it apart."""
        if self.space.is_table:
            text = tables.traits(self.space, x, usual) if seed is None else tables.changes(self.space, seed, x)
            return {"png": None, "text": text, "sound": None}
        if self.space.is_text:
            return {"png": None, "text": sentences.marked(x if seed is None else seed, x), "sound": None}
        png = images.png(self.picture(x, angles), images.SMALL)
        return {"png": png, "text": "", "sound": audio.wav(x, self.space) if plays else None}
