"""What `explore` finds on the authors' LeNets, and how fast, beside the original's method."""

import time
from collections.abc import Iterable, Iterator

import numpy as np

import dxnb
from benchmarks import audit, authors, timing
from benchmarks.original import Original
from dxnb.core.types import Array, Model

N_SEEDS, STEPS = 2000, 50
PIXELS = dxnb.Domain(0, 1, levels=256)
CENTRE = dxnb.Occlusion(top=9, left=9, height=10, width=10)
_CENTRE_MASK = np.pad(np.ones((10, 10, 1), np.float32), [(9, 9), (9, 9), (0, 0)])


def _classes(models: Iterable[Model], x: Array) -> Array:
    return np.stack([model.predict(x, batch_size=250, verbose=0).argmax(1) for model in models], 1)


def _disagree(models: Iterable[Model], pixels: Array) -> Array:
    """On 8-bit images, by Keras alone."""
    return np.asarray(np.ptp(_classes(models, pixels.astype(np.float32) / 255), axis=1) > 0)


def _as_saved(images: list[Array]) -> Array:
    return np.asarray(np.round(np.stack(images) * 255).clip(0, 255), np.uint8)


def _surviving(models: Iterable[Model], suite: dxnb.Suite) -> int:
    return int(audit.disagree(models, audit.exported(suite)).sum())


def _swept(models: Iterable[Model], seeds: Array, most: int) -> int:
    """How many of the seeds some offset of up to `most` levels breaks."""
    offsets = np.arange(-most, most + 1)[:, None, None, None]
    blocks = np.array_split(np.round(seeds * 255), max(1, len(seeds) // 50))
    lit = ((block[:, None] + offsets).clip(0, 255).reshape(-1, 28, 28, 1) for block in blocks)
    return sum(int(_disagree(models, images).reshape(-1, len(offsets)).any(1).sum()) for images in lit)


def yields() -> Iterator[str]:
    models, (x, _) = authors.lenets(), authors.seeds(N_SEEDS)
    yield "| Constraint | Findings of agreeing seeds | Survive PNG | Median L2 | Time |\n|---|--:|--:|--:|--:|"
    for constraint in (None, CENTRE, dxnb.Blackout(6), dxnb.Lighting(0.5)):
        began = time.perf_counter()
        suite = dxnb.explore(models, x, constraint=constraint, domain=PIXELS, steps=STEPS)
        seconds, agreeing = time.perf_counter() - began, np.count_nonzero(suite.outcomes != "already_fails")
        yield (
            f"| `{constraint}` | {len(suite):,} of {agreeing:,} ({len(suite) / agreeing:.1%}) "
            f"| {_surviving(models.values(), suite):,} | {np.median(suite.distance()):.2f} | {seconds:.0f} s |"
        )
    left = x[np.isin(suite.outcomes, ["exhausted", "no_gradient"])]
    yield f"\nOf the {len(left):,} seeds that lighting left, a sweep breaks {_swept(models.values(), left, 127)}."
    bare = dxnb.explore(models, left, constraint=dxnb.Lighting(0.5), domain=PIXELS, steps=1, margin=0)
    yield f"With margin=0, explore breaks {len(bare)} of them.\n"


def speed() -> Iterator[str]:
    """The original targets each model on a third of the seeds. After each third, dxnb takes all of them."""
    models, (x, _) = authors.lenets(), authors.seeds(N_SEEDS)
    said = _classes(models.values(), x)

    def original(target: int, at: Array, *, clips: bool) -> tuple[int, int, float]:
        """How many it reports, how many of those survive, and the seconds that it takes once it is traced."""
        method = Original(list(models.values()), target, _CENTRE_MASK, clips=clips)
        method.reported(x[:1], said[:1, 0], 1)
        began = time.perf_counter()
        reported = method.reported(x[at], said[at, 0], STEPS)
        seconds = time.perf_counter() - began
        return len(reported), int(_disagree(models.values(), _as_saved(reported)).sum()) if reported else 0, seconds

    thirds, theirs, ours = np.array_split(np.flatnonzero(np.ptp(said, axis=1) == 0), 3), [], []
    for target, third in enumerate(thirds):
        theirs.append(original(target, third, clips=True))
        began = time.perf_counter()
        suite = dxnb.explore(models, x, constraint=CENTRE, domain=PIXELS, steps=STEPS)
        ours.append(time.perf_counter() - began)
    our_real = _surviving(models.values(), suite)
    yield f"dxnb: {our_real:,} survive, in {', '.join(f'{seconds:.1f}' for seconds in ours)} s. The first call traces."
    yield "\n| The original's target | Reported | Survive | Time | dxnb's findings per second |\n|---|--:|--:|--:|--:|"
    for name, (reported, real, seconds) in zip([*models, "All"], [*theirs, np.sum(theirs, 0)], strict=True):
        ratio = our_real / np.median(ours) / (real / seconds)
        yield f"| {name} | {reported:.0f} | {real:.0f} | {seconds:.0f} s | {ratio:,.0f}× |"
    reported, real, _ = np.sum([original(target, third[:100], clips=False) for target, third in enumerate(thirds)], 0)
    yield f"\nAs published, unclipped, on 300 seeds: {reported:.0f} reported and {real:.0f} survive.\n"


if __name__ == "__main__":
    timing.run_parts(yields, speed)
