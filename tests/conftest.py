import os
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import dxnb
from benchmarks import authors
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.zoo import upstream

_SLOWEST = ("test_course.py", "test_domains.py", "test_package.py", "test_real_models.py")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the further cases, which CI leaves out")
    parser.addoption(
        "--torch", metavar="DEVICE", dest="torch_device", help="test PyTorch alone, on cpu or cuda, without TensorFlow"
    )


def pytest_configure(config):
    # A shell starts a background job with Ctrl-C ignored, and some tests send it.
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if config.getoption("torch_device"):
        return
    if version("ipython").startswith("7."):  # Colab's packages call much that Python and the others have deprecated.
        config.addinivalue_line("filterwarnings", "ignore::DeprecationWarning")
    if not hasattr(config, "workerinput") and not Path("~/.art/config.json").expanduser().exists():
        # ART writes that at its first import, and a second process that sees it half written fails.
        subprocess.run([sys.executable, "-c", "import art.config"], capture_output=True)


def pytest_collection_modifyitems(config, items):
    """The slowest files first, or one worker would be left alone with them at the end."""
    items.sort(key=lambda item: (item.path.name not in _SLOWEST, item.path.parent.name != "browser"))
    for item in items:
        if item.get_closest_marker("slow") and not config.getoption("--slow"):
            item.add_marker(pytest.mark.skip(reason="needs --slow"))


def pytest_collectstart(collector):
    """Two CPUs for MirroredStrategy. They must be asked for before the first op, which a test file's import may run."""
    if isinstance(collector, pytest.Session) and not collector.config.getoption("torch_device"):
        halves = [tf.config.LogicalDeviceConfiguration()] * 2
        tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], halves)


@pytest.fixture(autouse=True)
def _seeded(request):
    if not request.config.getoption("torch_device"):
        keras.utils.set_random_seed(0)


@pytest.fixture
def device(request):
    """PyTorch's. With `--torch cuda`, its arithmetic is held to float32, as the expected values are."""
    torch = pytest.importorskip("torch", reason="needs PyTorch: python run.py --torch test")
    torch.manual_seed(0)
    torch.backends.cudnn.allow_tf32, torch.backends.cudnn.deterministic = False, True
    return torch.device(request.config.getoption("torch_device") or "cpu")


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
def real_data():
    """The folder in DXNB_DATA. Tests download no data set."""
    folder, files = Path(os.environ.get("DXNB_DATA", "")), [*upstream.FILES, "deepxplore_weights"]
    if "DXNB_DATA" not in os.environ or not all((folder / name).exists() for name in files):
        pytest.skip(f"needs DXNB_DATA: a folder with {', '.join(files)} (see docs/development.md)")
    return folder


@pytest.fixture(scope="session")
def mnist(real_data):
    return authors.mnist()


@pytest.fixture(scope="session")
def pretrained():
    try:
        return dxnb.zoo.data("imagenet"), dxnb.zoo.models("imagenet")
    except dxnb.Error as error:
        if "could not be downloaded" not in str(error):
            raise
        pytest.skip(f"needs huggingface.co once: {error}")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty one, and no DXNB_DATA."""
    monkeypatch.delenv("DXNB_DATA", raising=False)
    monkeypatch.setenv("DXNB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def x():
    return np.random.default_rng(0).normal(size=(40, 4)).astype(np.float32)


@pytest.fixture
def y():
    return np.random.default_rng(1).integers(3, size=40)
