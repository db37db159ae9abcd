"""One test for each use of private API, to fail clearly when Keras or TensorFlow changes it."""

import numpy as np

import dxnb
from dxnb.backends.tensorflow import internals
from dxnb.backends.tensorflow.runtime import keras, tf
from tests.networks import layers, may_run_eagerly


def asking(question):
    """A model that puts `question` each time it is called, and the list of answers."""
    answers = []

    class Asker(layers.Layer):
        def call(self, x):
            answers.append(question())
            return x

    return keras.Sequential([keras.Input((1,)), Asker()]), answers


def test_sublayers_and_own_weights():
    inner = layers.Dense(2)
    outer = layers.TimeDistributed(inner)
    outer.build((None, 3, 4))
    assert internals.sublayers(outer) == [inner]
    assert [len(internals.own_weights(layer)) for layer in (outer, inner)] == [0, 2]


def test_mask_of():
    assert internals.mask_of(layers.Embedding(3, 2, mask_zero=True)(np.array([[1, 0]]))).numpy().tolist() == [
        [True, False]
    ]


def test_in_shape_inference():
    model, answers = asking(internals.in_shape_inference)
    model(np.ones((1, 1)))
    assert (answers[0], answers[-1]) == (True, False)


def test_in_export(tmp_path):
    model, answers = asking(internals.in_export)
    model(np.ones((1, 1)))
    assert not any(answers)
    model.export(tmp_path, verbose=False)
    assert answers[-1]


def test_training_flag_and_separate_call_context():
    def question():
        with internals.separate_call_context():
            inside = internals.training_flag(model)
        return inside, internals.training_flag(model)

    model = keras.Sequential()  # Asked about while the next is being built.
    model, answers = asking(question)
    model(np.ones((1, 1)), training=True)
    assert answers[-1] == (None, True)


def test_is_distributed_and_plain_variable():
    with tf.distribute.MirroredStrategy(["CPU:0"]).scope():
        spread, variable = keras.Sequential(), internals.plain_variable(tf.zeros(2))
    assert [internals.is_distributed(model) for model in (spread, keras.Sequential())] == [True, False]
    assert not isinstance(variable, tf.distribute.DistributedValues)


def test_in_xla():
    def ask():
        return internals.in_xla(tf.compat.v1.get_default_graph())

    assert [bool(tf.function(ask, jit_compile=jit, autograph=False)()) for jit in (False, True)] == [False, True]


def test_inlined():
    @tf.function
    def sign(x):
        return 1 if x > 0 else -1

    graph = tf.function(internals.inlined(sign), autograph=False).get_concrete_function(tf.TensorSpec(()))
    assert int(graph(tf.constant(-2.0))) == -1
    assert "PartitionedCall" not in {op.type for op in graph.graph.get_operations()}


def test_moving_state():
    both = layers.Bidirectional(layers.SimpleRNN(2, stateful=True))
    model = keras.Sequential([keras.Input((2, 1), batch_size=1), both, layers.Dropout(0.5)])
    expected = [both.forward_layer.states[0], both.backward_layer.states[0], model.layers[1].seed_generator.state]
    assert set(map(id, expected)) <= set(map(id, internals.moving_state(model)))


def test_a_softmax_and_a_sigmoid_keep_their_logits():
    logits = tf.constant([[1.0, 2.0]])
    for activation in ("softmax", "sigmoid"):
        assert (internals.logits_of(keras.layers.Activation(activation)(logits)) == logits).numpy().all()
    assert internals.logits_of(logits) is None


@may_run_eagerly
def test_a_name_that_no_graph_takes_does_not_leak_into_later_weights(x):
    dxnb.cover(keras.Sequential([keras.Input((4,)), layers.Dense(2, name="<my layer>")]), x)
    (later := layers.Dense(1, name="later")).build((None, 2))
    assert later.kernel.path == "later/kernel"


def test_reduce_together():
    def sum_and_greatest(x):
        return internals.reduce_together([x, x], [0.0, -np.inf], 1, lambda a, b, c, d: (a + c, tf.maximum(b, d)))

    found = tf.function(sum_and_greatest, jit_compile=True, autograph=False)(tf.constant([[1.0, 2.0], [-3.0, -4.0]]))
    np.testing.assert_array_equal(found, [[3, -7], [2, -3]])
