"""What the zoo holds, by name."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from dxnb.backends.tensorflow import training
from dxnb.core import checks
from dxnb.core.errors import Error
from dxnb.core.types import Model
from dxnb.zoo import imagenet, recipes, sets, sources, upstream
from dxnb.zoo.nets import colour, daves, mlps, resnets, voices
from dxnb.zoo.nets.lenets import LENETS, lenet
from dxnb.zoo.recipes import Recipe, compiled
from dxnb.zoo.sets import Data


class Entry(NamedTuple):
    """One domain of the zoo: its data, and its models' recipes."""

    data: Callable[[], Data]
    keys: Collection[str]
    recipe: Recipe | None = None  # None for models that come trained.


ENTRIES = {
    "digits": Entry(sets.digits, LENETS),
    "mnist": Entry(sets.mnist, LENETS, Recipe(lambda key, _: lenet(key), 2, 64, 4e-3)),
    "cifar10": Entry(
        sets.cifar10,
        colour.BODIES,
        Recipe(lambda key, _: colour.net(key), 5, 64, 5e-3, recipes.mirrored_and_shifted, "mirrored_and_shifted"),
    ),
    "driving": Entry(
        sets.driving,
        daves.KINDS,
        Recipe(lambda key, _: daves.dave(key), 15, 32, 1e-3, recipes.other_drives, "other_drives"),
    ),
    "pdf": Entry(sets.pdf, mlps.PDF, Recipe(lambda key, data: mlps.pdf(key, data.x_train), 5, 128, 2e-3)),
    "drebin": Entry(sets.drebin, mlps.DREBIN, Recipe(lambda key, _: mlps.drebin(key), 12, 128, 3e-3)),
    "speakers": Entry(sets.speakers, voices.BODIES, Recipe(lambda key, _: voices.net(key), 6, 32, 5e-3)),
    "imagenet": Entry(imagenet.data, sources.IMAGENET_WEIGHTS),
}
WITH_AUTHORS_WEIGHTS = ("mnist", "pdf")


def data(name: str = "digits") -> Data:
    """A data set, from the folder in DXNB_DATA or the cache, or else downloaded.

    Args:
        name: "digits", "mnist", "cifar10", "driving", "pdf", "drebin", "speakers" or "imagenet". The first is 5,000
            MNIST digits (LeCun, Cortes and Burges) that come with dxnb.
    """
    return ENTRIES[checks.choice("name", name, list(ENTRIES))].data()


def models(
    name: str = "digits", *, only: str | Sequence[str] | None = None, weights: str = "zoo", seed: int = 0
) -> dict[str, Model]:
    """Fresh copies of a data set's models, compiled. They are trained or downloaded at first use, and then cached.

    Args:
        only: The keys of those that are wanted. By default all three, and for "imagenet" timm's two ResNets.
        weights: "zoo", or for "mnist" and "pdf" also "deepxplore": those of that paper's authors.
        seed: For the training.
    """
    entry = ENTRIES[checks.choice("name", name, list(ENTRIES))]
    keys = resnets.KINDS if name == "imagenet" else entry.keys
    if only is not None:
        asked = [only] if isinstance(only, str) else checks.names("only", only, "model")
        keys = [checks.choice("only", key, list(entry.keys)) for key in asked or [""]]
    is_authors = checks.choice("weights", weights, ("zoo", "deepxplore")) == "deepxplore"
    if is_authors and name not in WITH_AUTHORS_WEIGHTS:
        raise Error(f"weights='deepxplore' exist for 'mnist' and 'pdf', not for {name!r}. Leave it out.")
    if checks.count("seed", seed, least=0) and (is_authors or not entry.recipe):
        raise Error(f"seed={seed} is for training, and these models come trained. Leave it out.")
    if entry.recipe and not is_authors:
        dataset = entry.data()
        return {key: entry.recipe.model(key, dataset, seed) for key in keys}
    load = _authors if is_authors else _embedded if name == "digits" else imagenet.pretrained
    with training.seeded(0):
        return {key: compiled(load(key)) for key in keys}


def _embedded(key: str) -> Model:
    model = lenet(key)
    recipes.load_weights(model, sets.EMBEDDED / f"{key}.npz", "Install dxnb again.")
    return model


def _authors(key: str) -> Model:
    """Their scaler for PDF features is not published, so it is made from all the rows."""
    model = lenet(key) if key in LENETS else mlps.pdf(key, upstream.arrays("pdf_mimicus.npz")["x"], compressed=False)
    model.load_weights(sources.AUTHORS_WEIGHTS[key].path())
    return model
