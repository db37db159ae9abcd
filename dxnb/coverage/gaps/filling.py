"""Order a pool of inputs by how well each would fill the tests' gaps."""

from typing import Any

import numpy as np

from dxnb.backends.base import adapt
from dxnb.core.arguments import option
from dxnb.core.errors import Error
from dxnb.core.types import Array, Model
from dxnb.coverage.gaps.clusters import ranks_within
from dxnb.coverage.gaps.ranges import cells_of
from dxnb.coverage.gaps.reader import FeatureReader
from dxnb.coverage.gaps.result import Gaps
from dxnb.coverage.gaps.shortfall import Members, owners
from dxnb.data.pairs import Pair
from dxnb.model import fingerprints
from dxnb.model.loading import as_model
from dxnb.model.predictor import PredictOptions


def filling_order(
    model: Model, x: Any, gaps: Gaps, preprocess: Any, batch_size: int | None, max_batches: int | None
) -> Array:
    """Those in a gap first. Each next one goes to the cluster that has the least of its share of tests so far."""
    locator, settings, model = gaps._locator, gaps._settings, as_model(model)
    if settings["has_preprocess"] and preprocess is None:
        raise Error(f"The gaps in by= were found behind a {option('preprocess')}. Pass the same one here.")
    _check_model(model, gaps)
    options = PredictOptions(preprocess, settings["task"], None, settings["output"], batch_size)
    reader = FeatureReader(model, x, options, max_batches, locator.layout)
    parts: list[tuple[Array, ...]] = []

    def take(pair: Pair, features: Array, said: Array) -> None:
        nearest = locator.clusters.nearest(locator.clusters.embedded(np.nan_to_num(features, posinf=0, neginf=0)))
        cells = cells_of(pair.x) if any(gap.column_range for gap in locator.found) else features[:, :0]
        own = owners(locator.found, Members(nearest.first, said, cells))
        parts.append((nearest.first, np.where(np.isfinite(features).all(1), nearest.distance, np.inf), own))

    reader.read(reader.first, take)
    clusters, distances, owner = map(np.concatenate, zip(*parts, strict=True))
    # Within a cluster, those nearest its middle: they are surest to be of its kind.
    ranks = ranks_within(owner * len(locator.clusters.centres) + clusters, distances)
    filled = (locator.n_test[owner, clusters] + ranks + 1) / (locator.n_train[owner, clusters] + 0.5)
    return np.lexsort((filled, owner < 0, np.isinf(distances)))


def _check_model(model: Model, gaps: Gaps) -> None:
    if not adapt(model).is_built() or fingerprints.architecture(model) != gaps._locator.layout.architecture:
        cause = f"on model {gaps._settings['model']!r}, whose architecture differs from this one's"
    elif fingerprints.weights(model) != gaps._locator.weights:
        cause = "with other weights than the model has now"
    else:
        return
    raise Error(f"The gaps in by= were found {cause}. Find them again with dxnb.find_gaps(model, x_test, x_train).")
