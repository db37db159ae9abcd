"""A Keras 2 file, read by tf_keras and given back as a Keras 3 model."""

import io
import json
import warnings
import zipfile
from pathlib import Path
from typing import Any

import h5py
import tf_keras

from dxnb.backends.tensorflow.keras2.custom import custom_objects
from dxnb.backends.tensorflow.keras2.rebuilding import rebuilt
from dxnb.backends.tensorflow.keras2.screening import Unreadable, described_objects, screen
from dxnb.backends.tensorflow.runtime import keras
from dxnb.core.errors import summarize_error
from dxnb.core.types import Model


def from_h5(path: Path) -> Model:
    with h5py.File(io.BytesIO(path.read_bytes()), "r+") as copy:
        description = json.loads(copy.attrs["model_config"], object_hook=_readable)
        copy.attrs["model_config"] = json.dumps(description)
        return _read(copy, description)


def _readable(part: dict[str, Any]) -> Any:
    """Without the two things that Keras 2 writes into `.h5` and cannot read."""
    if part.get("class_name") == "InputLayer" and not part["config"].get("optional"):
        part["config"].pop("optional", None)  # Later versions write it, and Colab's does not know it.
    # From 2.13 on, a custom activation is written as an object, and looked up only by name.
    is_custom = part.get("class_name") == "function" and keras.saving.get_registered_object(str(part.get("config")))
    return part["config"] if is_custom else part


def from_zip(path: Path) -> Model:
    """The file must be writable, and its name must end in `.keras`."""
    with zipfile.ZipFile(path) as zipped:
        zipped.getinfo("model.weights.h5")  # Without it, tf_keras would unpickle the weights.
        description = {**json.loads(zipped.read("config.json")), "compile_config": None}
    return _read(str(path), description)


def _read(source: Any, description: Any) -> Model:
    screen(description)
    custom = custom_objects(description)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are about arguments that Keras 2 wrote, not the user.
        try:
            old = tf_keras.models.load_model(source, custom, compile=False, safe_mode=True)
        except (TypeError, ValueError):
            _blame_a_layer(description, custom)
            raise
        return rebuilt(old)


def _blame_a_layer(description: Any, custom: dict[str, Any]) -> None:
    """tf_keras says which class it does not know, but not which layer is of that class."""
    for _, described in described_objects(description):
        config = described.get("config")
        for layer in config.get("layers", []) if isinstance(config, dict) else []:
            try:
                tf_keras.layers.deserialize(layer, custom, use_legacy_format="module" not in layer)
            except (TypeError, ValueError) as error:
                cause = summarize_error(error).partition(". Please ensure")[0]
                raise Unreadable(layer["config"]["name"], f"is not one that Keras 2 knows: {cause}") from None
