"""Where the time goes: TensorFlow's profile by kind of op, bare and under `cover`. Pass `lenet` or `resnet`."""

import collections
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from tensorflow.tsl.profiler.protobuf.xplane_pb2 import XSpace

import dxnb
from benchmarks import speed, timing
from dxnb.backends.tensorflow.runtime import tf

SHOWN = 6
SETUPS = {"lenet": (speed.lenet5, speed.LENET_BATCH), "resnet": (speed.resnet50, speed.RESNET_BATCH)}


def seconds_by_op(work: Callable[[], object]) -> dict[str, float]:
    """Ops that run side by side are each counted in full."""
    work()
    with tempfile.TemporaryDirectory() as folder:
        with tf.profiler.experimental.Profile(folder):
            work()
        trace = XSpace.FromString(next(Path(folder).rglob("*.xplane.pb")).read_bytes())
    spent: dict[str, float] = collections.defaultdict(float)
    for plane in trace.planes:
        for event in (event for line in plane.lines for event in line.events):
            node, _, op = plane.event_metadata[event.metadata_id].name.partition(":")
            if op.isidentifier() and node != op:
                spent[op] += event.duration_ps / 1e12
    return spent


def main(name: str = "lenet") -> None:
    set_up, batch_size = SETUPS[name]
    model, test, profile = set_up()
    bare = seconds_by_op(speed.bare_pass(model, test, batch_size))
    cover = seconds_by_op(lambda: dxnb.cover(model, test, profile=profile, batch_size=batch_size))
    ops = sorted(bare | cover, key=lambda op: -cover[op])
    rows = {f"`{op}`": [op] for op in ops[:SHOWN]} | {"The rest": ops[SHOWN:], "All": ops}
    print(f"{timing.machine()}\n\n| Op | Bare pass | `cover` |\n|---|--:|--:|")
    for label, runners in rows.items():
        print(f"| {label} | {sum(bare[op] for op in runners):.2f} s | {sum(cover[op] for op in runners):.2f} s |")


if __name__ == "__main__":
    main(*sys.argv[1:])
