"""The drawing pad. labextension/src/pad/scene.ts is the other end."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import traitlets

from dxnb.notebook import verdicts
from dxnb.notebook.pad.pad import SIDE, Pad
from dxnb.notebook.scene import as_levels
from dxnb.notebook.widgets.commanded import Commanded, bundle
from dxnb.plots import cells
from dxnb.plots.input_views import images

if TYPE_CHECKING:
    from dxnb.plots.drawing import ResultFigure


class PadView(Commanded):
    """The widget on which a student draws an input."""

    _esm, _css = bundle("pad.js"), bundle("pad.css")

    example = traitlets.Dict(default_value=None, allow_none=True).tag(sync=True)  # For the browser to put on the pad.

    def __init__(self, pad: Pad, on_rest: Callable[[], None]) -> None:
        super().__init__(pad._lock, on_rest)
        self.pad, self._model, self._n_examples = pad, len(pad._runners) - 1, 0
        self.is_mid_stroke = False
        self._drawn: tuple[Any, int] = None, -1
        self.refresh()

    def still(self) -> tuple["ResultFigure", str]:
        from dxnb.plots.drawing import page
        from dxnb.plots.input_views.plotting import draw_picture

        text = " ".join(self._story())
        figure = page("Drawing pad", [text], 1.8)
        draw_picture(figure.add_subplot(1, 6, 1), self.pad._picture(self.pad.input))
        return figure, text

    def _carry_out(self, message: dict[str, Any]) -> None:
        pad = self.pad
        if message["command"] == "draw":
            pad._draw(np.frombuffer(message["buffers"][0], np.uint8).reshape(SIDE, SIDE))
            self.is_mid_stroke = not message["isWhole"]
        elif message["command"] == "model":
            self._model = message["value"] % len(pad._runners)
        else:
            picture = pad._picture(np.asarray(pad._examples[self._n_examples % len(pad._examples)]))
            self._n_examples += 1
            self.example = {"png": images.png(picture, SIDE), "number": self._n_examples}

    def _story(self) -> tuple[str, str]:
        pad = self.pad
        if pad.input is None:
            return "The pad is blank.", "Draw on it, large and in the middle."
        sayings = [verdicts.saying(pad._task, output, pad._class_names) for output in pad._outputs]
        said = ", ".join(f"{name} says {saying}" for name, saying in zip(pad.predictions, sayings, strict=True))
        if len(sayings) == 1 or pad._task.name == "regress":
            return "", f"{said}."
        return "They disagree!" if self.disagrees else "They agree.", f"{said}."

    @property
    def disagrees(self) -> bool:
        return self.pad._task.name != "regress" and len(set(map(str, self.pad.predictions.values()))) > 1

    def _draw(self) -> None:
        pad = self.pad
        if self._drawn[0] is pad.input and self._drawn[1] == self._model:
            return
        names, said = [runner.name for runner in pad._runners], list(map(str, pad.predictions.values()))
        roles = ["odd one out" if self.disagrees and 2 * said.count(it) <= len(said) else "" for it in said]
        roles = roles or [""] * len(names)
        label = np.array(-1) if pad._task.name == "classify" else np.zeros(pad._task.width)
        reach = np.abs(pad._outputs).max() or 1
        outputs = verdicts.bars(
            pad._task, pad._outputs, label, list(zip(names, roles, strict=True)), pad._class_names, reach
        )
        for model in outputs["models"] if pad.input is None else ():
            model |= {"says": "–", "heights": bytes(len(model["heights"])), "texts": []}
        layout, levels = pad._layouts[self._model], pad._levels(self._model)
        self.scene = {
            **dict(zip(("headline", "sentence"), self._story(), strict=True)),
            "side": SIDE,
            "seen": images.png(pad._picture(pad.input), images.LARGE),
            "hasExamples": pad._examples is not None,
            "outputs": {"title": "What the models say", **outputs},
            "model": self._model,
            "layers": cells.described_layers(layout),
            "levels": b"".join(
                as_levels(cells.pooled(levels[span], cells.per_cell(it))) for it, span in layout.spans()
            ),
        }
        self._drawn = pad.input, self._model
