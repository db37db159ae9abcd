from dxnb.backends.tensorflow.runtime import keras
from dxnb.backends.tensorflow.weights import architecture
from dxnb.model import fingerprints
from tests.networks import layers


def test_the_numbers_in_automatic_names_play_no_part():
    def holding(*names):
        layer = layers.Layer()
        for value, name in enumerate(names):
            layer.add_weight((1,), keras.initializers.Constant(value), name=name)
        return keras.Sequential([layer])

    early, late = holding("variable", "variable_1"), holding("variable_9", "variable_10")
    assert fingerprints.weights(early) == fingerprints.weights(late) != fingerprints.weights(holding("b", "a"))


def test_another_activation_is_another_architecture():
    models = [keras.Sequential([keras.Input((2,)), layers.Dense(2, name)]) for name in ("relu", "relu", "tanh")]
    relu, again, tanh = map(architecture, models)
    assert relu == again != tanh
