"""PGD on the authors' LeNet-5, beside ART's."""

from collections.abc import Iterator

import numpy as np
from art.attacks.evasion import ProjectedGradientDescent

import dxnb
from benchmarks import art_peer, authors, timing
from benchmarks.generation import N_SEEDS, STEPS

_EPS, _STEP = 0.1, 0.01


def pgd() -> Iterator[str]:
    """With no grid, which ART does not have. A seed that the model gets wrong anyway counts for both."""
    model, (x, y) = authors.trained("lenet5"), authors.seeds(N_SEEDS)
    options = {"eps": _EPS, "eps_step": _STEP, "max_iter": STEPS, "num_random_init": 1, "batch_size": 256}
    theirs = ProjectedGradientDescent(art_peer.classifier(authors.logits_of(model)), verbose=False, **options)
    suites, attacked = [], []
    race = timing.race(
        lambda: suites.append(
            dxnb.attack(model, x, y, eps=_EPS, step_size=_STEP, steps=STEPS, domain=dxnb.Domain(0, 1), batch_size=256)
        ),
        lambda: attacked.append(theirs.generate(x, y)),
        rounds=1,
    )
    yield f"{timing.HEADER}\n{race.row(f'Speed-up over ART: PGD, {len(x):,} digits', at_least=1)}"
    ours = np.isin(suites[-1].outcomes, ["found", "already_fails"]).mean()
    yield f"\nSuccess: dxnb {ours:.2%}, ART {(model.predict(attacked[-1], verbose=0).argmax(1) != y).mean():.2%}.\n"


if __name__ == "__main__":
    timing.run_parts(pgd)
