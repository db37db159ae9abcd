"""The built-in conditions for each kind of input, their order, and their default limits."""

from collections.abc import Iterable

from dxnb.conditions import audio
from dxnb.conditions.base import Condition, Stage
from dxnb.conditions.blur import BLUR, MOTION
from dxnb.conditions.geometry import WARP
from dxnb.conditions.jpeg import JPEG
from dxnb.conditions.light import BRIGHTNESS, CONTRAST, FOG
from dxnb.conditions.noise import IMAGE_NOISE
from dxnb.core.arguments import either, option
from dxnb.core.errors import Error
from dxnb.data.space import Space

_ANY_RATE = 2**29
_SMALLEST_PHOTO = 96  # Pixels on the shorter side.


def by_name(stages: Iterable[Stage]) -> dict[str, Condition]:
    return {condition.name: condition for stage in stages for condition in stage.conditions}


# In the order of applying, which is that of a camera: the scene, the lens, the sensor, then the file.
IMAGE_STAGES = (WARP, FOG, MOTION, BLUR, CONTRAST, BRIGHTNESS, IMAGE_NOISE, JPEG)
FOR_IMAGES = by_name(IMAGE_STAGES)
FOR_AUDIO = by_name(audio.stages(_ANY_RATE))
FOR_TEXT = ("typo", "case", "punctuation", "drop", "swap")
NAMES = tuple(dict.fromkeys([*FOR_IMAGES, *FOR_AUDIO, *FOR_TEXT]))
MOVING = ("rotate", "shear", "zoom", "shift", "speed")  # These move the content, and so any label that has a place.


def stages_for(space: Space) -> tuple[Stage, ...]:
    if space.is_sound:
        return audio.stages(space.sample_rate or _ANY_RATE)
    return IMAGE_STAGES if space.image_size else ()


def default_limits(space: Space, *, in_place: bool) -> dict[str, float]:
    """Limits under which a person would still give the same label. `in_place` leaves out all that moves the content."""
    limits: dict[str, float]
    if space.is_sound:
        limits = {"speed": 0.1, "noise": 0.05, "gain": 6}
        if rate := space.sample_rate:
            limits |= {"shift": min(0.1, float(f"{space.shape[0] / rate / 20:.1g}")), "muffle": rate / 4}
    elif space.image_size:
        side = min(space.image_size)
        limits = {"rotate": 10, "zoom": 0.1, "shift": round(side / 16) or 0.5, "blur": 0.8 if side >= 16 else 0.5}
        limits |= {"contrast": 0.2, "brightness": 0.1, "noise": 0.02}
        if side >= _SMALLEST_PHOTO:
            limits |= {"blur": 1.5, "fog": 0.2, "jpeg": 50}
    else:
        raise Error(f"Conditions() has defaults for images, audio and text. {_neither(space)}")
    # A car's view that is turned or shifted calls for another steering angle.
    left_out = MOVING if in_place or space.steering else ()
    return {name: limit for name, limit in limits.items() if name not in left_out}


def check_suits(name: str, space: Space) -> None:
    """Raise an error unless this built-in condition can change such inputs."""
    suited = by_name(stages_for(space))
    if name not in suited:
        kinds = [kind for kind, names in _KINDS.items() if name in names]
        kind = "audio clips" if space.is_sound else "images"
        fix = f"Inputs of shape {space.shape} are {kind}: choose from {', '.join(suited)}."
        raise Error(f"{name}= is a condition for {' and '.join(kinds)}. {fix if suited else _neither(space)}")
    if space.is_sound and name in audio.NEEDING_A_RATE and not space.sample_rate:
        raise Error(f"{name}= is given as {suited[name].unit}, so it needs the clips' sample rate. Pass {_rate()}.")
    if space.has_missing:
        raise Error(f"{name}= cannot change inputs that hold NaN. Fill those values first.")


_KINDS = {"images": FOR_IMAGES, "audio": FOR_AUDIO, "text": FOR_TEXT}


def _rate() -> str:
    return either("domain=dxnb.Domain(low, high, sample_rate=16000), say", option("sample_rate", 16000))


def _neither(space: Space) -> str:
    return (
        f"Inputs of shape {space.shape} are none of these. For a table, search with dxnb.Features or give a function "
        f"of your own, as in Conditions(name=(function, limit)). For short audio clips, pass {_rate()}."
    )
