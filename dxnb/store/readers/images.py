"""Read images as a viewer shows them, at one size and on one scale."""

import collections
import contextlib
import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from dxnb.core import shapes
from dxnb.core.arguments import option
from dxnb.core.domain import Domain
from dxnb.core.errors import Error
from dxnb.store.readers.damage import naming
from dxnb.store.readers.inputs import TEXT_OPTIONS, Inputs, ReadOptions, scaled
from dxnb.store.readers.lazy import FileArray

EXTENSIONS = (".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif", ".pgm", ".ppm")
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "AVIF", "PPM")  # Others may call on outside programs.
_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
_ON_ITS_SIDE = (5, 6, 7, 8)  # EXIF orientations.
_PNG_ORIENTATION_MARKS = (b"eXIf", b"Raw profile type exif", b"XML:com.adobe.xmp")
_WHITE_IS_ZERO = 0  # A TIFF's photometric interpretation.


class _About(NamedTuple):
    """What an image's header says, before its pixels are read."""

    size: tuple[int, int]  # Rows and columns, once upright.
    is_grey: bool
    is_deep: bool  # 16 bits.
    has_alpha: bool
    is_turned: bool
    has_frames: bool


@contextlib.contextmanager
def _opened(file: str) -> Iterator[Image.Image]:
    """Given a name, Pillow would map the file into memory, and scramble a TIFF that lies on its side."""
    with naming(file, "an image"), Path(file).open("rb") as stream, Image.open(stream, formats=_FORMATS) as image:
        yield image


def _is_deep(image: Image.Image) -> bool:
    return image.mode.startswith("I;16") or (image.mode, image.format) == ("I", "PPM")


def _about(file: str) -> _About:
    with _opened(file) as image:
        if image.mode in ("I", "F") and not _is_deep(image):
            raise Error(
                f"{file!r} has 32-bit or signed pixels, whose black and white are not known. Save it with 8 or 16 "
                "bits, or as a .npy file."
            )
        turn = _orientation(image, file)
        is_sideways = turn in _ON_ITS_SIDE and image.format != "TIFF"  # Pillow gives a TIFF's size upright.
        return _About(
            size=image.size if is_sideways else (image.height, image.width),
            is_grey=Image.getmodebase(image.mode) == "L",
            is_deep=_is_deep(image),
            has_alpha=image.has_transparency_data,
            is_turned=turn in range(2, 9),
            has_frames=image.format != "MPO" and getattr(image, "is_animated", False),
        )


def _orientation(image: Image.Image, file: str) -> int:
    """A PNG may give it after its pixels. Pillow decodes them all to look there, which most files can be spared."""
    if image.format == "PNG" and not any(map(Path(file).read_bytes().__contains__, _PNG_ORIENTATION_MARKS)):
        return 1
    turn: int = image.getexif().get(ExifTags.Base.Orientation, 1)
    return turn


def _is_drawn_in_alpha(file: str) -> bool:
    """Has most of what shows the colour of the transparent ground? Then only the transparency tells them apart."""
    with _opened(file) as image:
        grey, alpha = np.moveaxis(np.asarray(image.convert("RGBA").convert("LA")), 2, 0)
    is_ground = alpha == 0
    if is_ground.all() or not is_ground.any():
        return False
    return bool(np.mean(np.abs(grey[~is_ground] - np.median(grey[is_ground])) <= 8) > 0.5)


def _deep_codes(image: Image.Image) -> NDArray[np.int32]:
    """Upright, from 0 for black to 65,535. Pillow leaves a TIFF of 12 or 16 bits as it is stored."""
    tags = getattr(image, "tag_v2", {})
    top = 2 ** tags.get(ExifTags.Base.BitsPerSample, (16,))[0] - 1
    is_negative = tags.get(ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO
    codes = np.asarray(ImageOps.exif_transpose(image)).astype(np.int32)
    codes = top - codes if is_negative else codes
    return codes if top == 2**16 - 1 else np.rint(codes * ((2**16 - 1) / top)).astype(np.int32)


@dataclasses.dataclass(frozen=True)
class _Decoder:
    """Decodes image files to arrays of one shape and scale."""

    size: tuple[int, int]
    n_channels: int
    shape: tuple[int, ...]
    scale: tuple[float, float]

    def __call__(self, file: str) -> NDArray[Any]:
        with _opened(file) as opened:
            top = 2**16 - 1 if _is_deep(opened) else 255
            if top > 255:
                image = Image.fromarray(_deep_codes(opened))
            else:
                image = ImageOps.exif_transpose(opened)
                image = image.convert("RGBA") if image.has_transparency_data else image
                image = image.convert(_MODES[self.n_channels])
            codes = np.atleast_3d(np.asarray(image.resize(self.size[::-1], Image.Resampling.BILINEAR)))
        if codes.shape[2] < self.n_channels:
            codes = np.repeat(codes, self.n_channels, 2)
            codes[..., -1] = top if self.n_channels in (2, 4) else codes[..., 0]
        pixels = scaled(codes, top, self.scale)
        is_channels_first = len(self.shape) == 3 and self.shape != pixels.shape
        return np.moveaxis(pixels, 2, 0) if is_channels_first else pixels.reshape(self.shape)


def read_images(files: list[str], options: ReadOptions) -> Inputs:
    options.refuse_unused("images", "select", "sample_rate", *TEXT_OPTIONS)
    abouts = [_about(file) for file in files]
    size, n_channels, shape = _form(files, abouts, options)
    if options.scale is None:
        raise options.error_for(
            f"holds images, and {option('scale', None)}. Say what black and white are to the model: pass "
            f"{option('scale', (0, 1))}, {option('scale', (0, 255))} or {option('scale', (-1, 1))}, as in its "
            "training."
        )
    changes = {
        f"resized to {size[0]} by {size[1]}": [it.size != size for it in abouts],
        "turned upright by their EXIF data": [it.is_turned for it in abouts],
        "made grey": [n_channels < 3 and not it.is_grey for it in abouts],
        "grey, and repeated in three channels": [n_channels > 2 and it.is_grey for it in abouts],
        "read without their transparency": [n_channels in (1, 3) and it.has_alpha for it in abouts],
        "read by their first frame only": [it.has_frames for it in abouts],
    }
    notes = [f"Black is {options.scale[0]:g} and white {options.scale[1]:g}."]
    notes += [f"Images {change}: {sum(flags):,}." for change, flags in changes.items() if any(flags)]
    if n_channels in (1, 3):
        notes += _lost_drawings([file for file, it in zip(files, abouts, strict=True) if it.has_alpha])
    domain = Domain(*options.scale, levels=2**16 if any(it.is_deep for it in abouts) else 256)
    return Inputs(
        x=FileArray(files, _Decoder(size, n_channels, shape, options.scale), shape), domain=domain, notes=notes
    )


def _lost_drawings(files: list[str]) -> list[str]:
    if not (lost := list(filter(_is_drawn_in_alpha, files))):
        return []
    return [
        f"Images that are blank without their transparency, as black strokes turn out all black: {len(lost):,}, "
        f"such as {lost[0]!r}. Save them on a ground of the colour that the model knows."
    ]


def _form(files: list[str], abouts: list[_About], options: ReadOptions) -> tuple[tuple[int, int], int, tuple[int, ...]]:
    """The size and channels to convert to, and one input's shape."""
    wanted = options.shape or (None, None, None)
    is_first = len(wanted) == 3 and shapes.row_axis(tuple(size or 2**16 for size in wanted)) == 1
    rows, columns, n_channels = (*wanted[1:], wanted[0]) if is_first else (*wanted, 1, 1)[:3]
    n_channels = n_channels or (1 if all(it.is_grey for it in abouts) else 3)
    if len(wanted) == 1:  # A row of pixels, for a model of Dense layers.
        rows = columns = None
    elif len(wanted) > 3 or n_channels not in _MODES:
        raise options.error_for(
            f"holds images, and {option('shape', wanted)} is not one. Pass (rows, columns, channels)."
        )
    sizes = [(rows or it.size[0], columns or it.size[1]) for it in abouts]
    size = collections.Counter(sizes).most_common(1)[0][0]
    if odd := [(file, own) for file, own in zip(files, sizes, strict=True) if own != size]:
        raise options.error_for(
            f"holds images of several sizes: most are {size}, and {odd[0][0]!r} is {odd[0][1]}. "
            f"Pass {option('shape', (*size, n_channels))} to resize them."
        )
    if len(wanted) == 1:
        n_channels, n_over = divmod(wanted[0] or 0, size[0] * size[1])
        if n_over or n_channels not in _MODES:
            raise options.error_for(
                f"holds images of {size} pixels, which do not make {option('shape', wanted)}. Resize them."
            )
        return size, n_channels, (size[0] * size[1] * n_channels,)
    return size, n_channels, (n_channels, *size) if is_first else (*size, n_channels)[: len(wanted)]
