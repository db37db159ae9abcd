"""Lists, tuples and dicts of arrays, nested to any depth. None is a leaf, and a dict's leaves go by its sorted keys."""

from collections.abc import Callable, Iterable
from typing import Any

import optree

from dxnb.core.types import Nest


def flatten(nest: Nest) -> list[Any]:
    return optree.tree_leaves(nest, none_is_leaf=True)


def map_structure(function: Callable[..., Any], nest: Nest, *others: Nest) -> Nest:
    return optree.tree_map(function, nest, *others, none_is_leaf=True)


def pack_as(nest: Nest, leaves: Iterable[Any]) -> Nest:
    return optree.tree_structure(nest, none_is_leaf=True).unflatten(leaves)


def is_nested(nest: Nest) -> bool:
    return not optree.tree_is_leaf(nest, none_is_leaf=True)
