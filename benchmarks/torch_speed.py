"""dxnb on PyTorch against the bare pass and against Captum. It runs on a GPU where there is one, without TensorFlow.

python -m benchmarks.torch_speed [cover] [monitor] [sweep] [agreement] [--device cpu] [--weights FILE] [--every N]
"""

import argparse
import copy
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import timm
import torch
from PIL import Image
from safetensors.torch import load_file
from sklearn.datasets import load_sample_image

import dxnb
from benchmarks import timing
from dxnb.core.types import Array, Model, Tensor

_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
_EPS = 2 / 255


def _finished(work: Callable[[], object]) -> Callable[[], None]:
    """A GPU's calls return before their work is done."""

    def run() -> None:
        work()
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()

    return run


def _bare(model: Model, x: Any, batch_size: int, device: str) -> None:
    with torch.no_grad():
        for start in range(0, len(x), batch_size):
            model(torch.as_tensor(x[start : start + batch_size]).to(device))


def _cases(asked: Any) -> Iterator[tuple[str, Model, Tensor, int, dxnb.Profile]]:
    """Untrained models and random pictures, which cost what trained ones and photos do."""
    n_inputs, batch_size = (32, 16) if asked.device == "cpu" else (8192, 256)
    x = torch.randn(asked.inputs or n_inputs, 3, 224, 224, device=asked.device)
    for name in ("resnet50", "vit_small_patch16_224" if asked.device == "cpu" else "vit_base_patch16_224"):
        model = timm.create_model(name).to(asked.device).eval()
        yield name, model, x, batch_size, dxnb.profile(model, x[:batch_size], batch_size=batch_size)


def cover(asked: Any) -> Iterator[str]:
    """All six criteria, with the whole call: its checks, its fingerprint of the weights and its result."""
    for name, model, x, batch_size, profile in _cases(asked):
        forms = [("", x, batch_size)]
        if asked.device != "cpu":
            forms += [(", from NumPy", x[:2048].cpu().numpy(), batch_size), ("", x[:2048], 32)]
        for form, inputs, size in forms:
            ours = functools.partial(dxnb.cover, model, inputs, profile=profile, batch_size=size)
            theirs = functools.partial(_bare, model, inputs, size, asked.device)
            race = timing.race(_finished(ours), _finished(theirs), asked.rounds)
            yield race.row(f"`cover`, {name}, {len(inputs):,} inputs in batches of {size}{form}", at_most=1.3)


def monitor(asked: Any) -> Iterator[str]:
    for name, model, x, batch_size, profile in _cases(asked):
        both = (model, copy.deepcopy(model))
        with dxnb.monitor(model, profile=profile):
            ours, theirs = (_finished(functools.partial(_bare, it, x[:2048], batch_size, asked.device)) for it in both)
            yield timing.race(ours, theirs, asked.rounds).row(f"`monitor`, {name}, batches of {batch_size}")


class _Sweeps:
    """A pretrained ResNet50, a photo, and that photo moved by the sign of the loss's gradient."""

    def __init__(self, asked: Any) -> None:
        self.model = timm.create_model("resnet50.a1_in1k", pretrained=not asked.weights).to(asked.device).eval()
        if asked.weights:
            self.model.load_state_dict(load_file(asked.weights))
        picture = Image.fromarray(load_sample_image("flower.jpg")).resize((asked.side, asked.side))
        photo = np.asarray(picture, np.float32) / 255
        self.x = torch.tensor(((photo - _MEAN) / _DEVIATION).transpose(2, 0, 1)[None].copy(), device=asked.device)
        self.y = self.model(self.x).argmax(1)
        (gradient,) = torch.autograd.grad(self._loss(moving := self.x.clone().requires_grad_(), self.y).sum(), moving)
        self.moved = self.x + _EPS / float(_DEVIATION.mean()) * gradient.sign()

    def _loss(self, x: Tensor, y: Tensor) -> Tensor:
        return torch.nn.functional.cross_entropy(self.model(x), y, reduction="none")

    def ours(self, steps: int) -> dxnb.Excitation:
        return dxnb.excite(self.model, self.x, self.y, perturbed=self.moved, method="sweep", steps=steps)

    def theirs(self, keys: list[str], steps: int) -> dict[str, Array]:
        """At the same evenly spaced points, and summed over each channel's map."""
        from captum.attr import LayerConductance

        values = {}
        for key in keys:
            conductance = LayerConductance(self._loss, self.model.get_submodule(key.replace("/", ".")))
            found = conductance.attribute(self.moved, self.x, None, self.y, steps, "riemann_trapezoid", 65)
            values[key] = found.detach().reshape(1, found.shape[1], -1).sum(2).cpu().numpy()
        return values


def sweep(asked: Any) -> Iterator[str]:
    case = _Sweeps(asked)
    keys = list(case.ours(1).values)
    timed = keys[:: asked.every]
    case.theirs(keys[:1], 2)
    for steps in (16,) if asked.device == "cpu" else (16, 256):
        ours = [timing.seconds(_finished(functools.partial(case.ours, steps))) for _ in range(3)]
        theirs = timing.seconds(_finished(functools.partial(case.theirs, timed, steps))) * len(keys) / len(timed)
        scaled = "" if timed == keys else f", scaled from {len(timed)} of them"
        race = timing.Race((ours[0], theirs), ours[1:], [theirs] * 2)
        yield race.row(f"`sweep`, {steps} steps, against Captum on {len(keys)} layers{scaled}", at_least=30)


def agreement(asked: Any) -> Iterator[str]:
    case = _Sweeps(asked)
    ours = case.ours(256).values
    theirs = case.theirs(list(ours)[:: asked.every], 256)
    gaps, sizes = np.array([(np.abs(ours[key] - it).sum(), np.abs(it).sum()) for key, it in theirs.items()]).T
    shares = gaps / sizes
    yield (
        f"\nAt 256 steps, over {len(theirs)} layers, `sweep` and Captum differ by {gaps.sum() / sizes.sum():.1%} in "
        f"relative L1 (target: 5%). The median layer: {np.median(shares):.1%}. The worst, "
        f"{list(theirs)[shares.argmax()]}: {shares.max():.1%}. {np.sum(shares > 0.05)} are over 5%."
    )


def main() -> None:
    parts = {part.__name__: part for part in (cover, monitor, sweep, agreement)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--weights", help="resnet50.a1_in1k as a safetensors file, where there is no network")
    parser.add_argument("--every", type=int, default=1, help="give Captum only every Nth layer")
    parser.add_argument("--side", type=int, default=224, help="of the photo that is swept, in pixels")
    parser.add_argument("--inputs", type=int)
    parser.add_argument("--rounds", type=int, default=3)
    asked = parser.parse_args()
    hardware = f"{torch.get_num_threads()} threads" if asked.device == "cpu" else torch.cuda.get_device_name()
    print(f"{hardware}; torch {torch.__version__}, timm {timm.__version__}\n\n{timing.HEADER}")
    for name in asked.parts:
        for line in parts[name](asked):
            print(line, flush=True)


if __name__ == "__main__":
    main()
