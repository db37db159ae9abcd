"""Group a deep model's layers into blocks, which its view folds."""

import itertools
import re

from dxnb.model.layout import Layout

_MOST_UNFOLDED, _FEWEST_BLOCKS, _MOST_BLOCKS, _LONGEST = 24, 3, 32, 16
_PART = re.compile(r"[/_.]?[^/_.]+")


def block_names(layout: Layout) -> list[str] | None:
    """For each layer. None for a model that is short enough to show whole."""
    keys = [group.key for group in layout.groups]
    if len(keys) <= _MOST_UNFOLDED:
        return None
    parts = [_PART.findall(key) for key in keys]
    for depth in range(max(map(len, parts)), 0, -1):
        names = ["".join(own[: max(1, min(depth, len(own) - 1))]) for own in parts]
        runs = [name for name, _ in itertools.groupby(names)]
        if len(runs) == len(set(runs)) and _FEWEST_BLOCKS <= len(runs) <= min(_MOST_BLOCKS, len(keys) // 3):
            return names
    return _by_kind(layout)


def _by_kind(layout: Layout) -> list[str]:
    """Where names such as "conv2d_7" say nothing: a block ends with a sum or a pooling layer."""
    blocks: list[list[str]] = [[]]
    least = max(3, len(layout.groups) // _MOST_BLOCKS)
    for group in layout.groups:
        blocks[-1].append(group.key)
        is_end = group.kind == "Add" or "Pool" in group.kind
        if len(blocks[-1]) >= (least if is_end else max(least, _LONGEST)):
            blocks.append([])
    return [f"{keys[0]} to {keys[-1]}" if len(keys) > 1 else keys[0] for keys in blocks for _ in keys]
