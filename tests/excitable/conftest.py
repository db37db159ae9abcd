import pytest

from tests.networks import mlp


@pytest.fixture(scope="module")
def model():
    return mlp()
