"""Say what to do with a `model` argument that is no Keras 3 model."""

from typing import Any

from dxnb.backends.tensorflow.runtime import keras
from dxnb.core import checks
from dxnb.core.arguments import argument, option
from dxnb.core.errors import Error

_OTHER_FRAMEWORKS = {
    "tf_keras": "a Keras 2 (tf_keras) model. Save it with model.save('model.h5') and pass that file's name",
    "flax": "a Flax model. Build the same layers in Keras 3 and copy its weights in with set_weights",
}


def check_model(model: Any) -> None:
    if isinstance(model, keras.Model):
        return
    packages = {cls.__module__.partition(".")[0] for cls in type(model).__mro__}
    for package, advice in _OTHER_FRAMEWORKS.items():
        if package in packages:
            raise Error(f"{argument('model')} is {advice}. dxnb measures Keras 3 and PyTorch models.")
    if isinstance(model, keras.layers.Layer):
        fix = "Wrap the layer: keras.Sequential([layer])."
    elif isinstance(model, dict | list | tuple):
        fix = "Pass one model at a time."
    else:
        fix = "Pass the model first, then its inputs."
    raise Error(f"{option('model', checks.brief(model))} is not a Keras model or a torch.nn.Module. {fix}")
