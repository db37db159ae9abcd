"""The arguments that `cover` and `monitor` share, checked and held against the model."""

from collections.abc import Sequence

from dxnb.backends.base import adapt
from dxnb.backends.records import Structure
from dxnb.core import checks
from dxnb.core.arguments import either, option
from dxnb.core.errors import Error, warn
from dxnb.core.types import Model
from dxnb.coverage import criteria as criteria_module
from dxnb.coverage.profile_result import Profile
from dxnb.model import fingerprints, selection
from dxnb.model.forward import choose_layout
from dxnb.model.layout import CONVENTIONS, Layout


class Request:
    """What to measure: the criteria, the neurons, the layers and the profile."""

    def __init__(
        self,
        profile: Profile | None,
        criteria: criteria_module.Choice,
        neurons: str | None,
        layers: selection.Selection,
    ) -> None:
        if profile is not None and not isinstance(profile, Profile):
            raise Error(
                f"{option('profile', checks.brief(profile))} is not a Profile. Pass dxnb.profile(model, x_train), "
                "or dxnb.load of a saved one."
            )
        self.profile = profile
        self.criteria = criteria_module.chosen(criteria, has_profile=profile is not None)
        self.layers = selection.settled(layers)
        default = profile.neurons if profile else "channel"
        self.neurons = default if neurons is None else checks.choice("neurons", neurons, list(CONVENTIONS))
        if profile and self.neurons != profile.neurons:
            raise Error(
                f"{option('neurons', repr(neurons))}, but the profile has {profile.neurons!r} neurons. "
                f"Leave {option('neurons')} out, or make the profile with {option('neurons', repr(neurons))}."
            )

    def check_architecture(self, model: Model, known: str | None = None) -> None:
        """`known` is the fingerprint, where that is at hand."""
        if not (self.profile and adapt(model).is_built()):
            return
        if self.profile._layout.architecture != (known or fingerprints.architecture(model)):
            raise Error(
                f"{option('profile')} was made on model {self.profile._layout.model_name!r}, whose architecture "
                f"differs from that of model {adapt(model).name!r}. Make one with {_profiling()}."
            )

    def resolve(self, model: Model, structure: Structure) -> tuple[Layout, Profile | None]:
        """The neurons to count, and the profile cut down to them."""
        self.check_architecture(model, structure.architecture)
        layout = choose_layout(
            model, structure, self.neurons, self.layers, self.profile._layout if self.profile else None
        )
        return layout, self.profile and self.profile._for(layout)._guarded_for(adapt(model).backend)

    def settled(self, layout: Layout) -> "Request":
        """With the layers by name, in place of a function that another process may not be able to run."""
        profile = self.profile and self.profile._without_surprise()
        return Request(profile, self.criteria, self.neurons, [group.key for group in layout.groups])

    # Each of these gives the warnings that it has issued, for a result to keep.

    def warn_of_other_weights(self, weights: str) -> list[str]:
        if not self.profile or self.profile._weights == weights:
            return []
        return _warned(
            f"{option('profile')} was made with other weights than the model has now, so its ranges may not hold. "
            f"Make it again with {_profiling()}."
        )

    def warn_of_other_columns(self, columns: list[str] | None) -> list[str]:
        profiled = self.profile._columns if self.profile else None
        if not (columns and profiled and columns != profiled and set(columns) & set(profiled)):
            return []
        return _warned(
            f"x has the columns {checks.brief(columns)}, and the profile was made on {checks.brief(profiled)}. "
            "The model takes them by their places, so put them in that order."
        )

    def warn_of_far_inputs(self, ranges: Sequence[tuple[float, float] | None]) -> list[str]:
        if self.profile is None or len(ranges) != len(self.profile._input_ranges):
            return []
        for seen, profiled in zip(ranges, self.profile._input_ranges, strict=True):
            if seen and profiled and (_far_outside(seen, profiled) or _scaled_down(seen, profiled)):
                return _warned(
                    f"The inputs run from {seen[0]:.4g} to {seen[1]:.4g}, far from the {profiled[0]:.4g} to "
                    f"{profiled[1]:.4g} that the model was profiled on. Scale them as the training set was scaled."
                )
        return []


def _warned(message: str) -> list[str]:
    warn(message)
    return [message]


def _far_outside(seen: tuple[float, float], profiled: tuple[float, float]) -> bool:
    """By the profiled range's own width or more, as -1 to 1 is from 0 to 1."""
    excess = max(profiled[0] - seen[0], seen[1] - profiled[1])
    return excess > 0 and excess >= profiled[1] - profiled[0]


def _scaled_down(seen: tuple[float, float], profiled: tuple[float, float]) -> bool:
    """Pixels from 0 to 1 for a model profiled on 0 to 255."""
    return profiled[0] >= 0 and 200 < profiled[1] <= 255 and 0 <= seen[0] < seen[1] <= 1


def _profiling() -> str:
    return either("dxnb.profile(model, x_train)", "`dxnb profile`")
