import numpy as np
import pytest
from hypothesis import settings

import dxnb
from benchmarks import authors
from dxnb.model.runtime import keras

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The slowest files first, or one worker would be left alone with them at the end."""
    items.sort(key=lambda item: (item.path.name != "test_course.py", item.path.parent.name != "browser"))


@pytest.fixture(autouse=True)
def _seeded():
    keras.utils.set_random_seed(0)


@pytest.fixture(scope="session")
def digits():
    return dxnb.zoo.data("digits")


@pytest.fixture(scope="session")
def lenets():
    """Shared: a test that trains a model takes its own."""
    return dxnb.zoo.models("digits")


@pytest.fixture(scope="session")
def lenet(lenets):
    return lenets["lenet5"]


@pytest.fixture(scope="session")
def lenet_profile(lenet, digits):
    return dxnb.profile(lenet, digits.x_train)


@pytest.fixture(scope="session")
def lenet_coverage(lenet, digits, lenet_profile):
    return dxnb.cover(lenet, digits.x_test, profile=lenet_profile)


@pytest.fixture(scope="session")
def mnist():
    if not authors.available():
        pytest.skip(authors.MISSING)
    return authors.mnist()


@pytest.fixture
def x():
    return np.random.default_rng(0).normal(size=(40, 4)).astype(np.float32)


@pytest.fixture
def y():
    return np.random.default_rng(1).integers(3, size=40)
