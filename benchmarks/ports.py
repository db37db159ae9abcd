"""The authors' LeNets in PyTorch against the same weights in Keras."""

import collections
import functools
from collections.abc import Iterator

import numpy as np
import torch
from torch import nn

import dxnb
from benchmarks import authors, timing
from dxnb.core.types import Array, Model

CRITERIA = "nc", "kmnc", "nbc", "snac", "tknc", "tknp"
N_EXCITED, N_SEEDS = 200, 1000


def ported(lenet: Model) -> Model:
    """As one would write it in PyTorch: the channels come first, and each ReLU is a module that works in place."""
    modules: dict[str, nn.Module] = collections.OrderedDict()
    for layer in lenet.layers[1:]:
        name, weights = layer.name, [torch.from_numpy(weight) for weight in layer.get_weights()]
        if not weights:
            modules[name] = {"flatten": nn.Flatten(), "softmax": nn.Softmax(1)}.get(name, nn.MaxPool2d(2))
            continue
        kernel, bias = weights
        if kernel.ndim == 4:
            module, kernel = nn.Conv2d(*kernel.shape[2:], 5, padding=2), kernel.permute(3, 2, 0, 1)
        else:
            if list(modules)[-1] == "flatten":  # Keras flattens by row, column and channel.
                kernel = kernel.reshape(7, 7, -1, len(bias)).permute(2, 0, 1, 3).flatten(0, 2)
            module, kernel = nn.Linear(*kernel.shape), kernel.T
        module.load_state_dict({"weight": kernel, "bias": bias})
        # The ReLU has the Keras layer's name, since it gives the same values.
        modules |= {name: module} if name == "logits" else {f"{name}_sum": module, name: nn.ReLU(inplace=True)}
    return nn.Sequential(modules)


def channels_first(x: Array) -> Array:
    return x.transpose(0, 3, 1, 2)


def coverages(lenet: Model, port: Model, train: Array, test: Array) -> tuple[dxnb.Coverage, dxnb.Coverage]:
    ours = dxnb.cover(lenet, test, profile=dxnb.profile(lenet, train), criteria=CRITERIA)
    profile = dxnb.profile(port, channels_first(train), layers=list(ours.layers))
    return ours, dxnb.cover(port, channels_first(test), profile=profile, criteria=CRITERIA)


def excitation_gap(lenet: Model, port: Model, x: Array, y: Array, method: str) -> float:
    """The relative L1 distance between the two models' values, each under the perturbation that dxnb finds for it."""
    ours = dxnb.excite(lenet, x, y, eps=0.1, method=method).values
    theirs = dxnb.excite(port, channels_first(x), y, eps=0.1, method=method, layers=list(ours)).values
    gap = sum(np.abs(ours[layer] - theirs[layer]).sum() for layer in ours)
    return float(gap / sum(np.abs(values).sum() for values in ours.values()))


@functools.cache
def _lenets() -> tuple[dict[str, Model], dict[str, Model]]:
    lenets = authors.lenets()
    return lenets, {name: ported(lenet) for name, lenet in lenets.items()}


def criteria() -> Iterator[str]:
    yield f"| Model | Framework | {' | '.join(map(str.upper, CRITERIA))} |\n|---|---|{'--:|' * len(CRITERIA)}"
    lenets, ports = _lenets()
    for name, lenet in lenets.items():
        both = coverages(lenet, ports[name], *authors.mnist())
        for framework, coverage in zip(("Keras", "PyTorch"), both, strict=True):
            shares = " | ".join(f"{coverage[criterion]:.3%}" for criterion in CRITERIA[:-1])
            yield f"| {name} | {framework} | {shares} | {coverage['tknp']:,} |"


def excite() -> Iterator[str]:
    (lenets, ports), (x, y) = _lenets(), authors.seeds(N_EXCITED)
    for name, lenet in lenets.items():
        for method in ("path", "sweep"):
            yield f"{name}, {method}: {excitation_gap(lenet, ports[name], x, y, method):.1e} in relative L1"


def explore() -> Iterator[str]:
    yield "| Constraint | Keras | PyTorch | LeNet-1 in Keras, the others in PyTorch |\n|---|--:|--:|--:|"
    (lenets, ports), (x, _) = _lenets(), authors.seeds(N_SEEDS)
    groups = (lenets, x), (ports, channels_first(x)), ({**ports, "lenet1": lenets["lenet1"]}, x)
    for name in ("lighting", "occlusion", "blackout"):
        constraint, domain = authors.data().constraints[name], authors.data().domain
        search = functools.partial(dxnb.explore, constraint=constraint, domain=domain, shrink=False)
        yields = (len(search(models, seeds)) / N_SEEDS for models, seeds in groups)
        yield f"| {name} | {' | '.join(f'{share:.1%}' for share in yields)} |"


if __name__ == "__main__":
    timing.run_parts(criteria, excite, explore)
