"""Read a model from a file, by what the file holds and whatever it is called."""

import importlib
import json
import shutil
import tempfile
import warnings
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dxnb.backends.tensorflow.keras2.screening import Unreadable
from dxnb.backends.tensorflow.runtime import keras
from dxnb.core import file_signatures
from dxnb.core.arguments import either, option
from dxnb.core.errors import Error, summarize_error
from dxnb.core.types import Model

_FROM_KERAS_2 = (
    "Build the model in Keras 3, with your own code for that layer, call model.load_weights on this file, "
    "check its outputs against Keras 2's, and pass the model"
)


def read(path: Path) -> Model:
    try:
        return _from_folder(path) if path.is_dir() else _from_file(path)
    except Error:
        raise
    except Unreadable as error:
        raise _error_for(path, f"cannot be loaded: {error}. {_FROM_KERAS_2}") from None
    except (FileNotFoundError, PermissionError) as error:
        raise _error_for(path, f"cannot be opened: {error.strerror}. {_how_to_pass()}") from None
    except (OSError, zipfile.BadZipFile) as error:
        raise _error_for(
            path, f"is damaged or cut short ({summarize_error(error)}). Copy it again, as a binary file"
        ) from None
    except Exception as error:
        advice = f"If it has custom or Lambda layers, {_own_loading()}"
        raise _error_for(path, f"cannot be loaded: {summarize_error(error)}. {advice}") from None


def _error_for(path: Path, reason: str) -> Error:
    return Error(f"{option('model', repr(str(path)))} {reason}.")


def _from_folder(path: Path) -> Model:
    if (path / "config.json").is_file() and (path / "model.weights.h5").is_file():
        if (path / "metadata.json").is_file() and _is_keras_2(json.loads((path / "metadata.json").read_bytes())):
            return _load_keras_2_zip(path)
        return _load_renamed(path, "model") if path.suffix == ".keras" else _load(path)
    if (path / "saved_model.pb").exists():
        reason = "is a SavedModel, whose layers Keras 3 cannot restore. Save the model as a .keras or .h5 file"
        raise _error_for(path, reason)
    raise _error_for(path, f"is a folder that holds no model. {_how_to_pass()}")


def _from_file(path: Path) -> Model:
    import h5py

    with path.open("rb") as file:
        start = file.read(file_signatures.START_LENGTH)
    if not start.startswith(b"PK"):
        if h5py.is_hdf5(path):
            return _from_h5(path)
        unknown = f"is neither a .keras nor an .h5 file, or it is damaged. {_how_to_pass()}"
        raise _error_for(path, file_signatures.diagnosis(start) or unknown)
    with zipfile.ZipFile(path) as zipped:
        if "config.json" not in zipped.namelist():
            raise _error_for(path, "is a zip file, but not a Keras model. If the model is inside, unpack it first")
        if "metadata.json" in zipped.namelist() and _is_keras_2(json.loads(zipped.read("metadata.json"))):
            return _load_keras_2_zip(path)
    return _load(path) if path.suffix == ".keras" else _load_renamed(path, "model.keras")


def _from_h5(path: Path) -> Model:
    import h5py

    with h5py.File(path, "r") as file:
        has_architecture, is_keras_2 = "model_config" in file.attrs, _is_keras_2(file.attrs)
    if not has_architecture:
        fix = "Build the model, call model.load_weights on this file, and pass the model"
        raise _error_for(path, f"holds weights but no architecture. {fix}")
    if is_keras_2:
        return _keras_2_reader().from_h5(path)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Do not pass an `input_shape`")  # Keras wrote it, not the user.
        return _load(path) if path.suffix == ".h5" else _load_renamed(path, "model.h5")


def _is_keras_2(metadata: Mapping[str, Any]) -> bool:
    return str(metadata.get("keras_version", "")).removeprefix("b'").startswith("2")


def _load_keras_2_zip(path: Path) -> Model:
    with tempfile.TemporaryDirectory() as folder:
        zipped = shutil.make_archive(f"{folder}/model", "zip", path) if path.is_dir() else path
        return _keras_2_reader().from_zip(shutil.copyfile(zipped, Path(folder) / "model.keras"))


def _keras_2_reader() -> Any:
    """Imported late, as it brings in tf_keras, and after dxnb has started TensorFlow in its own way."""
    _register_layers()
    return importlib.import_module("dxnb.backends.tensorflow.keras2.reading")


def _register_layers() -> None:
    """A Keras 2 model that was retrained and saved again may hold them."""
    importlib.import_module("dxnb.backends.tensorflow.keras2.layers")


def _load_renamed(path: Path, name: str) -> Model:
    """Keras goes by the name."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / name
        shutil.copytree(path, copy) if path.is_dir() else shutil.copyfile(path, copy)
        return _load(copy)


def _load(path: Path) -> Model:
    _register_layers()
    return keras.saving.load_model(path, compile=False, safe_mode=True)


def _own_loading() -> str:
    return either(
        "load it yourself with keras.saving.load_model and pass the model",
        "write a function that builds or loads it, and pass that as module:function",
    )


def _how_to_pass() -> str:
    usual = either("Pass a keras.Model, or a .keras or .h5 file", "Pass a .keras or .h5 file, or module:function")
    return f"{usual}. Where no gradient is needed, a .tflite file will do too"
