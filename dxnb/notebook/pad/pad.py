"""`dxnb.Pad`, and what the models make of a drawing."""

import threading
from typing import Any

import numpy as np
from PIL import Image

from dxnb import zoo
from dxnb.backends.base import adapt, is_tensor, xp
from dxnb.core import checks, shapes
from dxnb.core.display import Displayable
from dxnb.core.domain import Domain
from dxnb.core.errors import Error, warn
from dxnb.core.types import Array
from dxnb.data.space import Space
from dxnb.model import group, tasks
from dxnb.model.forward import choose_layout
from dxnb.model.runner import N_PROBED, make_runners
from dxnb.notebook.pad.levels import level_reader
from dxnb.plots.input_views import images
from dxnb.zoo.sets import PIXELS

SIDE = 224  # Of the browser's canvas.
_BOX = 20 / 28  # MNIST's digits are scaled into this share of the side, and moved to their centre of mass.
_INK = 32


class Pad(Displayable):
    """A pad for drawing in white on black, beside what the models say and their neurons. Display it to use it.

    Args:
        models: One or more models of images, in a list or dict. By default the three LeNets for digits.
        x: Images to draw over. By default test digits for the LeNets, and otherwise none.
        domain: What black and white are to the models. By default 0 and 1.
        center: Whether to scale and centre a drawing, as MNIST's digits are.
        class_names: For the bars.
    """

    def __init__(
        self,
        models: Any = None,
        x: Any = None,
        *,
        domain: Domain | None = None,
        center: bool = True,
        class_names: list[str] | None = None,
    ) -> None:
        if models is None:
            models, x = zoo.models("digits"), zoo.data("digits").x_test if x is None else x
        self._centre, self._class_names = checks.flag("center", center), tasks.class_names(class_names)
        self._runners, self._alive = make_runners(models, None, None)
        x = xp.to_numpy(x) if is_tensor(x) else x
        self._examples, self._lock = x, threading.RLock()
        self._space = Space.of(domain or PIXELS, self._shape(), np.dtype(np.float32))
        if x is not None and self._space.is_outside(first := np.asarray(x[:N_PROBED])).any():
            warn(
                f"x runs from {first.min():g} to {first.max():g}, outside the pad's {domain or PIXELS}. "
                "Pass domain=, with what black and white are to the models."
            )
        blank = self._as_input(np.zeros((SIDE, SIDE), np.uint8))[None]
        structures = [runner.structure(blank) for runner in self._runners]
        model_group = group.make_group(self._runners, blank, None, None, needs_gradient=False, needs_tolerance=False)
        model_group.task.check_names(self._class_names)
        self._task, self._say = model_group.task, model_group.backend.compile(lambda batch: model_group.run(batch)[0])
        self._layouts = [
            choose_layout(model, it, "channel", None) for model, it in zip(self._alive, structures, strict=True)
        ]
        self._readers = [level_reader(*about) for about in zip(self._alive, structures, self._layouts, strict=True)]
        self._input: Array | None = None
        self._outputs = np.zeros((len(structures), model_group.task.width))

    @property
    def input(self) -> Array | None:
        """The drawing as the models take it, without a batch axis. None while the pad is blank."""
        return self._input

    @property
    def predictions(self) -> dict[str, Any]:
        """What each model says of it, by name. Empty while the pad is blank."""
        said = [] if self._input is None else self._task.predictions(self._outputs[None])[0].tolist()
        return dict(zip((runner.name for runner in self._runners), said, strict=False))

    def __repr__(self) -> str:
        return f"<Pad: {self.predictions or 'blank'}. It needs a notebook.>"

    def _shape(self) -> tuple[int, ...]:
        slot = next(iter(self._runners[0].adapter.inputs() or []), None)
        shape = getattr(self._examples, "shape", ()) if self._examples is not None else getattr(slot, "shape", ())
        if not shape or shape[0] == 0 or None in shape[1:] or shapes.row_axis(tuple(shape[1:])) is None:
            raise Error(
                f"A pad draws images of one size, and model {self._runners[0].name!r} or x has the shape "
                f"{tuple(shape)}. Pass models of images, and some images as x."
            )
        return tuple(shape[1:])

    def _draw(self, grey: Array) -> None:
        drawn = self._as_input(_centred(grey) if self._centre else grey) if grey.max() > _INK else None
        self._outputs = 0 * self._outputs if drawn is None else np.asarray(self._say(drawn[None]))[0]
        self._input = drawn

    def _as_input(self, grey: Array) -> Array:
        space = self._space
        axis = shapes.row_axis(space.shape) or 0
        rows, columns = space.shape[axis : axis + 2]
        shares = np.asarray(Image.fromarray(grey).resize((columns, rows), Image.Resampling.BOX)) / 255
        shares = shares[..., None] if len(space.shape) == 3 and not axis else shares
        return space.admitted(np.broadcast_to(space.low + shares * space.span, space.shape))

    def _levels(self, model: int) -> Array:
        if self._input is None:
            return np.zeros(self._layouts[model].size)
        return self._readers[model](adapt(self._alive[model]).arranged(self._input[None]))

    def _picture(self, x: Array | None) -> Array:
        space = self._space
        return images.of_input(np.broadcast_to(space.low if x is None else x, space.shape), space.low, space.high)


def _centred(grey: Array) -> Array:
    rows, columns = np.nonzero(grey > _INK)
    ink = Image.fromarray(grey[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1])
    scale = _BOX * SIDE / max(ink.size)
    ink = ink.resize((max(1, round(ink.width * scale)), max(1, round(ink.height * scale))), Image.Resampling.BILINEAR)
    mass = np.asarray(ink, float)
    top, left = (np.average(places, weights=mass) for places in np.indices(mass.shape))
    page = Image.new("L", (SIDE, SIDE))
    page.paste(ink, (round(SIDE / 2 - left), round(SIDE / 2 - top)))
    return np.asarray(page)
