"""One stepper in one cell: the live widget, and the still picture that stays in the saved notebook."""

from dxnb.generate.exploring import Search
from dxnb.notebook.outputs import ViewOutputs
from dxnb.notebook.stepper import narration, scene
from dxnb.notebook.stepper.moment import Moment
from dxnb.notebook.stepper.recipe import Recipe


class StepperPanel:
    def __init__(self, search: Search, recipe: Recipe) -> None:
        from dxnb.notebook.widgets.stepper import Stepper

        self._pictured: Moment | None = None
        self._view: Stepper | None = Stepper(search, recipe, self._keep_still)
        self._outputs = ViewOutputs(self._view.model_id)
        self._keep_still()

    @property
    def is_closed(self) -> bool:
        return self._view is None

    def catch_up(self) -> None:
        """Called after every cell, which may have moved the search on."""
        if self._view is not None:
            self._view.refresh()
            self._keep_still()

    def close(self) -> None:
        if self._view is not None:
            self._view.close()
        self._view = self._pictured = None

    def _keep_still(self) -> None:
        from dxnb.notebook.stepper.figure import stepper_figure

        if self._view is not None and (moment := self._view.moment) and moment is not self._pictured:
            self._pictured = moment
            text = f"{scene.title(moment)}: {narration.sentence(moment)} {scene.gallery_title(moment)}."
            self._outputs.keep_still(stepper_figure(moment), text)
