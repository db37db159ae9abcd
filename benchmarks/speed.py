"""dxnb against the bare model and against dnn-tip. Name some of the parts to run only those."""

import functools
import json
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from jupyter_client.manager import run_kernel

import dxnb
from benchmarks import authors, peer, timing
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.core.types import Array, Model

LENET_BATCH, RESNET_BATCH = 250, 8


def bare_pass(model: Model, x: Array, batch_size: int) -> Callable[[], object]:
    forward = tf.function(
        lambda batch: model(batch, training=False), autograph=False, jit_compile=bool(model.jit_compile)
    )
    # Only the last output is fetched, which on a GPU waits for the rest.
    return lambda: [forward(x[start : start + batch_size]) for start in range(0, len(x), batch_size)][-1].numpy()


def against_bare(model: Model, x: Array, profile: dxnb.Profile, batch_size: int, rounds: int) -> timing.Race:
    def cover() -> object:
        return dxnb.cover(model, x, profile=profile, batch_size=batch_size)

    return timing.race(cover, bare_pass(model, x, batch_size), rounds)


def with_surprise(model: Model, x: Array, profile: dxnb.Profile, batch_size: int, rounds: int) -> timing.Race:
    """The bare pass's own loop under a monitor, which measures the six criteria and surprise in one pass."""
    watched = keras.models.clone_model(model)
    watched.set_weights(model.get_weights())
    run = bare_pass(watched, x, batch_size)
    with dxnb.monitor(watched, profile=profile) as monitor:

        def measure() -> None:
            monitor.reset()
            run()
            if monitor.coverage.n_inputs != len(x) or monitor.surprise is None:
                raise SystemExit("The monitor did not measure these inputs.")

        return timing.race(measure, bare_pass(model, x, batch_size), rounds)


@functools.cache
def lenet5() -> tuple[Model, Array, dxnb.Profile]:
    """The authors' weights, MNIST's test digits, and a profile from its training digits."""
    train, test = authors.mnist()
    model = authors.trained("lenet5")
    return model, test, dxnb.profile(model, train)


def lenet() -> Iterator[str]:
    for batch_size, target in [(LENET_BATCH, 1.25), (32, None)]:
        result = against_bare(*lenet5(), batch_size, rounds=15)
        yield result.row(f"`cover` against the bare pass: LeNet-5, 10,000 digits, batch {batch_size}", at_most=target)


@functools.cache
def resnet50() -> tuple[Model, Array, dxnb.Profile]:
    """With random weights, 64 random images, and a profile from 64 others."""
    keras.utils.set_random_seed(0)
    model = keras.applications.ResNet50(weights=None)
    train, test = np.random.default_rng(0).random((2, 64, 224, 224, 3), np.float32)
    return model, test, dxnb.profile(model, train)


def resnet() -> Iterator[str]:
    result = against_bare(*resnet50(), RESNET_BATCH, rounds=5)
    yield result.row(f"`cover` against the bare pass: ResNet50, 64 images, batch {RESNET_BATCH}", at_most=1.25)


def surprise() -> Iterator[str]:
    result = with_surprise(*lenet5(), LENET_BATCH, rounds=15)
    yield result.row(f"A monitor with surprise: LeNet-5, 10,000 digits, batch {LENET_BATCH}", at_most=1.35)
    result = with_surprise(*resnet50(), RESNET_BATCH, rounds=5)
    yield result.row(f"A monitor with surprise: ResNet50, 64 images, batch {RESNET_BATCH}", at_most=1.35)


_ATTACH = """
%load_ext dxnb
import dataclasses, json
from benchmarks import authors, timing
train, test = authors.mnist()
watched, plain = authors.trained("lenet5"), authors.trained("lenet5")
%dnn_cover watched --train train
"""
_PREDICT = """
result = timing.race(*(lambda m=m: m.predict(test, verbose=0) for m in (watched, plain)), rounds=21)
print(json.dumps(dataclasses.asdict(result)))
"""


def monitor() -> Iterator[str]:
    """In a real kernel, whose view sends its updates to this process. No browser draws them."""
    messages: list[dict[str, dict[str, str]]] = []
    client: Any
    with run_kernel() as client:
        for cell in (_ATTACH, _PREDICT):
            messages.clear()
            reply = client.execute_interactive(cell, output_hook=messages.append)["content"]
            if reply["status"] != "ok":
                raise SystemExit(reply["evalue"])
    if sum(message["header"]["msg_type"] == "comm_msg" for message in messages) < 21:
        raise SystemExit("The view did not update, so this would not be the figure for an open view.")
    printed = "".join(m["content"]["text"] for m in messages if m["content"].get("name") == "stdout")
    work = "Monitored against plain `predict`, view open: LeNet-5, 10,000 digits, batch 32"
    yield timing.Race(**json.loads(printed)).row(work, at_most=1.3)


def dnn_tip() -> Iterator[str]:
    train, test = authors.mnist()
    # dnn-tip holds a bool for every input, neuron and section, so element neurons get fewer and smaller batches.
    yield _against_dnn_tip(train, test, "channel", their_batch=250)
    yield _against_dnn_tip(train, test[:250], "element", their_batch=10)


def _against_dnn_tip(train: Array, x: Array, neurons: str, their_batch: int) -> str:
    model = authors.trained("lenet5")
    profile = dxnb.profile(model, train, neurons=neurons)
    theirs = peer.DnnTip(model, profile, k=1000)
    result = timing.race(
        lambda: dxnb.cover(model, x, profile=profile, criteria=peer.shared_criteria(k=1000)),
        lambda: theirs.hits(x, their_batch),
        rounds=3,
    )
    return result.row(f"Speed-up over dnn-tip: LeNet-5, {neurons} neurons, {len(x):,} digits", at_least=50)


if __name__ == "__main__":
    timing.run_parts(lenet, resnet, surprise, monitor, dnn_tip, header=timing.HEADER)
