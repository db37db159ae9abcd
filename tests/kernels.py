"""Hold a graph against TensorFlow's registry of GPU kernels, which a CUDA build has even where there is no GPU."""

import functools

from dxnb.backends.tensorflow.runtime import tf

_OF_SHAPE_ONLY = ("Shape", "ShapeN", "Size", "Rank", "VariableShape")
_CALLS = ("PartitionedCall", "StatefulPartitionedCall", "If", "StatelessIf", "While", "StatelessWhile")


@functools.cache
def _registered(op_type):
    from tensorflow.python.framework import kernels

    found = kernels.get_registered_kernels_for_op(op_type).kernel
    return [kernel for device in ("GPU", "DEFAULT") for kernel in found if kernel.device_type == device]


def _kernel(op):
    def allows(constraint):
        value = op.node_def.attr[constraint.name]
        types = value.list.type if value.HasField("list") else [value.type]
        return set(types) <= set(constraint.allowed_values.list.type)

    return next((kernel for kernel in _registered(op.type) if all(map(allows, kernel.constraint))), None)


def _by_argument(op, arguments, tensors):
    tensors = iter(tensors)
    for argument in arguments:
        listed = argument.type_list_attr and len(op.get_attr(argument.type_list_attr))
        count = op.get_attr(argument.number_attr) if argument.number_attr else 1 if listed == "" else listed
        yield from ((argument.name, next(tensors)) for _ in range(count))


def _live(graph):
    """The ops that run: TensorFlow prunes the others."""
    waiting, live = [*(output.op for output in graph.outputs), *graph.control_outputs], set()
    while waiting:
        if (op := waiting.pop()) not in live:
            live.add(op)
            waiting += [*(part.op for part in op.inputs), *op.control_inputs]
    return [op for op in graph.get_operations() if op in live]


def faults(graph):
    """Ops with no GPU kernel, and ops whose kernel keeps in host memory an array that comes from the batch."""
    from tensorflow.python.framework.function_def_to_graph import function_def_to_graph

    found, from_batch = set(), set()
    for op in _live(graph):
        if op.type == "Placeholder" or (op.type not in _OF_SHAPE_ONLY and from_batch & {it.name for it in op.inputs}):
            from_batch |= {part.name for part in op.outputs}
        if op.type in _CALLS:
            for name in (value.func.name for value in op.node_def.attr.values() if value.HasField("func")):
                found |= faults(function_def_to_graph(graph._get_function(name).cached_definition))
        elif op.type != "Placeholder":
            named = f"{op.type}({', '.join(part.dtype.name for part in op.inputs)})"
            if (kernel := _kernel(op)) is None:
                found.add(f"{named} has no GPU kernel")
                continue
            tensors = [
                *_by_argument(op, op.op_def.input_arg, op.inputs),
                *_by_argument(op, op.op_def.output_arg, op.outputs),
            ]
            for name, part in tensors:
                is_array = part.dtype not in (tf.resource, tf.variant) and part.shape.rank != 0
                if name in kernel.host_memory_arg and part.name in from_batch and is_array:
                    found.add(f"{named} keeps its {name} on the host")
    return found
