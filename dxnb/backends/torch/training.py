"""Train a model batch by batch, with nothing random but what the caller chooses."""

import copy
import math
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch.nn import functional

from dxnb.backends.records import Head, Judged
from dxnb.backends.torch import hooks, logits, losses, optimizers, signature, state, tensors
from dxnb.core import checks, nests, progress
from dxnb.core.errors import Error
from dxnb.core.types import Model, Nest, Tensor

Loss = Callable[[Tensor, Tensor], Tensor]


class Training:
    """What a module lacks that a compiled Keras model has: an optimizer and a loss. It does not hold the model."""

    def __init__(self, model: Model, original: Model, name: str, optimizer: Any, loss: Any, judged: Judged) -> None:
        if not any(weight.requires_grad for weight in model.parameters()):
            raise Error(f"model {name!r} has no trainable weights. Call requires_grad_() on some of its layers.")
        if loss is None and judged.head.n_heads > 1:
            raise Error(f"model {name!r} has several outputs. Pass loss=, for all of them or in a dict or list.")
        self._losses = nests.map_structure(lambda one: _chosen(one, judged), loss)
        self.optimizer = optimizers.fresh(optimizer, model, original)
        self.seed = judged.seed  # Of dropout, in the next round.

    def run(self, model: Model, batches: Iterable[tuple[Nest, ...]], n_batches: int, label: str) -> float:
        """Gives the mean loss. The rate falls to 0 by a cosine, and is then put back, as are the modules' modes."""
        rates = [(group, float(group["lr"])) for group in self.optimizer.param_groups]
        modes, device, step_losses = [(it, it.training) for it in model.modules()], state.device_of(model), []
        try:
            with state.seeded(self.seed, device), progress.bar(label, n_batches, "batches") as bar:
                model.train()
                for step, batch in zip(range(n_batches), batches, strict=False):
                    for group, first in rates:
                        group["lr"] = first * (1 + math.cos(math.pi * step / n_batches)) / 2
                    step_losses.append(self._step(model, device, *batch))
                    bar.update()
        finally:
            model.zero_grad()
            for group, first in rates:
                group["lr"] = first
            for module, mode in modes:
                module.training = mode
        self.seed += 1
        return float(torch.stack(step_losses).mean())

    def _step(self, model: Model, device: torch.device, x: Nest, y: Nest, weights: Nest = None) -> Tensor:
        with torch.inference_mode(False), torch.enable_grad(), state.casts_uncached():
            with hooks.unobserved(), hooks.watching([hooks.Pass(model, hooks.Findings(), None, None)]):
                call = signature.arguments(model, x, device)
                heads = logits.heads(logits.handed_out(model(*call.args, **call.kwargs)))
            total: Any = 0
            for position, (name, output) in enumerate(heads.items()):
                head = Head(str(name), position, len(heads))
                loss = self._loss_of(head)(tensors.converted(head.labels(y), device), output)
                by_input = loss.reshape(len(loss) if loss.ndim else 1, -1)
                if weights is not None:
                    own = tensors.converted(head.labels(weights, "sample_weight"), device)
                    by_input = by_input * own.reshape(len(own), -1)
                total = total + by_input.float().mean()
            self.optimizer.zero_grad()
            total.backward()
            self.optimizer.step()
        return total.detach()

    def _loss_of(self, head: Head) -> Loss:
        own = self._losses
        loss: Loss = own if callable(own) else own[head.name if isinstance(own, dict) else head.position]
        return loss


def _chosen(loss: Any, judged: Judged) -> Loss:
    if loss is None:
        return lambda labels, output: _usual(judged, labels, output)
    if (function := losses.by_input(loss)) is None:
        raise Error(
            f"loss={checks.brief(loss)} is no PyTorch loss. Pass one such as torch.nn.CrossEntropyLoss(), or a "
            "function of (y_true, y_pred)."
        )
    return function


def _usual(judged: Judged, labels: Tensor, output: Tensor) -> Tensor:
    """The task's own loss, for each input."""
    values = tensors.plain(logits.logits_behind(output, judged.ending)).float().reshape(len(output), -1)
    labels = labels.reshape(len(labels), -1)
    if judged.task == "regress":
        return functional.mse_loss(values, labels.float(), reduction="none")
    if judged.task == "multilabel" or values.shape[1] == 1:
        return functional.binary_cross_entropy_with_logits(
            values, labels[:, -values.shape[1] :].float(), reduction="none"
        )
    return functional.cross_entropy(
        values, labels[:, 0].long() if labels.shape[1] == 1 else labels.float(), reduction="none"
    )


class Snapshot:
    """A model's weights and its training's state, at one time."""

    def __init__(self, model: Model, training: Training | None) -> None:
        self._weights = copy.deepcopy(model.state_dict())
        self._training = training and (copy.deepcopy(training.optimizer.state_dict()), training.seed)

    def restore(self, model: Model, training: Training | None, *, only_trainable: bool) -> None:
        if only_trainable:
            learnt = {name: self._weights[name] for name, weight in model.named_parameters() if weight.requires_grad}
            model.load_state_dict(learnt, strict=False)
            return
        model.load_state_dict(self._weights)
        if training and self._training:
            training.optimizer.load_state_dict(copy.deepcopy(self._training[0]))
            training.seed = self._training[1]
