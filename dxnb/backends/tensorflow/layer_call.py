"""One call of one layer, as a watcher sees it."""

from typing import Any

from dxnb.backends.tensorflow import internals, layer_kinds, tree
from dxnb.backends.tensorflow.runtime import keras, tf
from dxnb.core.types import Layer, Tensor


class LayerCall:
    """Made before the layer runs, since attention removes its input's mask. `output` is set afterwards."""

    def __init__(self, layer: Layer, args: tuple[Any, ...], kwargs: dict[str, Any], outer: "LayerCall | None") -> None:
        self.layer = layer
        self._outer = outer
        self.inputs = first_argument(args, kwargs)
        self.output: Any = None  # The first, if there are several.
        # A recurrent layer may know where its padding is and still not hand the mask on.
        self._knows_mask = layer.supports_masking or layer_kinds.is_opaque(layer)
        self._incoming_mask: Any = kwargs.get("mask")
        if self._incoming_mask is None and self._knows_mask:
            self._incoming_mask = keras.tree.map_structure(internals.mask_of, self.inputs)

    @property
    def shape(self) -> tuple[int | None, ...]:
        return tuple(self.output.shape)

    @property
    def has_kernel(self) -> bool:
        return not tree.children(self.layer) and any("kernel" in weight.name for weight in self.layer.weights)

    def mask(self) -> Tensor | None:
        """False where the output is padding."""
        own = self._own_mask()
        if own is None:
            return self._mask_of_block()
        # Keras leaves the mask as it came in, though the output runs backwards.
        return tf.reverse(own, [1]) if layer_kinds.reverses_time(self.layer) else own

    def _mask_of_block(self) -> Tensor | None:
        """Keras loses a mask at `x + y`. Inside a block that hands its mask on, the padding is still padding."""
        block = self._outer
        while block and not (block.layer.supports_masking and tf.is_tensor(block._incoming_mask)):
            block = block._outer
        incoming = block._incoming_mask if block else None
        if incoming is None or incoming.shape.rank != 2 or (self.output.shape.rank or 0) < 3:
            return None
        if not incoming.shape.is_compatible_with(self.output.shape[:2]):
            return None
        # The lengths may be known only at run time. An output of another length has no padding.
        mask, wanted = tf.cast(incoming, tf.bool), tf.shape(self.output)[:2]
        resized = tf.pad(mask, [[0, tf.maximum(0, wanted[axis] - tf.shape(mask)[axis])] for axis in (0, 1)])
        return resized[: wanted[0], : wanted[1]] | tf.reduce_any(tf.shape(mask) != wanted)

    def _own_mask(self) -> Tensor | None:
        """Keras sets an output's mask after `call`, so ask the layer what it will be."""
        own = internals.mask_of(self.output)
        if own is not None or not self._knows_mask:
            return own
        try:
            return next(iter(keras.tree.flatten(self.layer.compute_mask(self.inputs, self._incoming_mask))), None)
        except Exception:
            return None  # Where it matters, Keras asks the same question next and reports the fault.


def first_argument(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return args[0] if args else next(iter(kwargs.values()), None)
