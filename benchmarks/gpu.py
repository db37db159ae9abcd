"""Record dxnb's figures on a GPU. It needs no data set: `python run.py exec python -m benchmarks.gpu > gpu.md`.

`--cpu` tries the same steps, on fewer inputs, where there is none.
"""

import sys
from collections.abc import Iterator

import numpy as np

import dxnb
from benchmarks import audit, speed, timing
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.core.types import Array, Model


def _lenets(jit_compile: bool) -> dict[str, Model]:
    models = dxnb.zoo.models("digits")
    for model in models.values():
        model.jit_compile = jit_compile
    return dict(models)


def _measured(model: Model, x: Array, batch_size: int, name: str, rounds: int) -> Iterator[str]:
    profile = dxnb.profile(model, x[: 4 * batch_size], batch_size=batch_size)
    yield speed.against_bare(model, x, profile, batch_size, rounds).row(f"`cover`, {name}", at_most=1.25)
    twin = keras.models.clone_model(model)
    twin.jit_compile = model.jit_compile
    with dxnb.monitor(model, profile=profile):
        ours, theirs = (lambda it=it: it.predict(x, batch_size, verbose=0) for it in (model, twin))
        yield timing.race(ours, theirs, rounds).row(f"Monitored `predict`, {name}", at_most=1.3)


def _checks(jit_compile: bool, n_seeds: int) -> str:
    data, models = dxnb.zoo.data("digits"), _lenets(jit_compile)
    with tf.device("CPU"):
        model = _lenets(False)["lenet5"]
        on_cpu = dxnb.cover(model, data.x_test, profile=dxnb.profile(model, data.x_train))
    profile = dxnb.profile(models["lenet5"], data.x_train)
    here = dxnb.cover(models["lenet5"], data.x_test, profile=profile)
    corners = dxnb.cover(models["lenet5"], data.x_train, profile=profile, batch_size=100)["nbc"]
    suites: list[dxnb.Suite] = []
    times = [
        timing.seconds(lambda: suites.append(dxnb.explore(models, data.x_test[:n_seeds], constraint="occlusion")))
        for _ in range(2)
    ]
    with tf.device("CPU"):
        n_holding = audit.disagree(_lenets(False).values(), suites[-1].inputs, None).sum()
    gaps = ", ".join(f"{it.name.upper()} {here[it] - on_cpu[it]:+.2g}" for it in here)
    return (
        f"| {'on' if jit_compile else 'off'} | {gaps} | {corners:.2%} | {n_holding} of {len(suites[-1])} "
        f"| {times[1]:.1f} s ({times[0]:.1f} s at first) |"
    )


def main(is_trial: bool) -> None:
    if not is_trial and not tf.config.list_physical_devices("GPU"):
        raise SystemExit("TensorFlow sees no GPU. Install dxnb's extra 'gpu', or pass --cpu to try the steps.")
    copies, n_images, n_seeds, rounds = (1, 2, 8, 1) if is_trial else (50, 512, 1000, 7)
    digits = np.concatenate([dxnb.zoo.data("digits").x_test] * copies)
    images = np.random.default_rng(0).random((n_images, *[32 if is_trial else 224] * 2, 3), np.float32)
    print(f"{timing.machine()}\n\n{timing.HEADER}")
    for jit_compile in (False, True):
        resnet, xla = keras.applications.ResNet50(weights=None, input_shape=images.shape[1:]), ", XLA" * jit_compile
        resnet.jit_compile = jit_compile
        print(*_measured(_lenets(jit_compile)["lenet5"], digits, 1000, f"LeNet-5{xla}", rounds), sep="\n", flush=True)
        print(*_measured(resnet, images, min(64, n_images), f"ResNet50{xla}", rounds), sep="\n", flush=True)
    print(
        "\n| XLA | Coverage, less the CPU's | The training set's own corners | Findings that hold on the CPU | Search |"
    )
    print("|---|---|--:|--:|--:|", *(_checks(jit_compile, n_seeds) for jit_compile in (False, True)), sep="\n")
    if not is_trial:
        print(f"\nPeak GPU memory: {tf.config.experimental.get_memory_info('GPU:0')['peak'] / 1e9:.1f} GB")


if __name__ == "__main__":
    main("--cpu" in sys.argv[1:])
