"""How the user wrote the arguments of a call, so that the code that a problem offers runs where they are."""

import ast
import functools
import inspect
import linecache
from collections.abc import Callable
from types import FrameType
from typing import Any

# Running any other expression again might train a model anew, or use up a dataset.
_HARMLESS = (ast.Name, ast.Attribute, ast.Subscript, ast.Slice, ast.Constant, ast.Tuple, ast.List, ast.Dict, ast.Load)
_ARITHMETIC = (ast.BinOp, ast.UnaryOp, ast.Compare, ast.operator, ast.unaryop, ast.cmpop)
_SETTINGS = ("conditions", "domain", "preprocess")  # Cheap to make again.
_DATA = ("x_test", "y_test", "train", "x_train", "y_train")
_TABLE_METHODS = ("astype", "drop", "reshape", "to_numpy", "tolist", "numpy")


def expressions(function: Callable[..., Any]) -> dict[str, str]:
    """For `function` to call: the source of its arguments, by name. Empty where the source cannot be had."""
    frame = inspect.currentframe()
    frame = frame and frame.f_back and frame.f_back.f_back
    call = frame and _call_in(frame)
    if not frame or not call or _resolved(call.func, frame) is not function:
        return {}
    if any(isinstance(it, ast.Starred) for it in call.args):
        return {}
    given = dict(zip(inspect.signature(function).parameters, call.args, strict=False))
    given |= {it.arg: it.value for it in call.keywords if it.arg}
    if isinstance(train := given.get("train"), ast.Tuple) and len(train.elts) == 2:
        del given["train"]
        given["x_train"], given["y_train"] = train.elts
    return {name: _source(node) for name, node in given.items() if _can_run_again(name, node)}


def _call_in(frame: FrameType) -> ast.Call | None:
    """The one that is running."""
    at = inspect.getframeinfo(frame, 0).positions
    if at is None or at.lineno is None or at.col_offset is None:
        return None
    lines = [line.encode() for line in linecache.getlines(frame.f_code.co_filename)[at.lineno - 1 : at.end_lineno]]
    if not lines:
        return None
    lines[-1] = lines[-1][: at.end_col_offset]
    try:
        node = ast.parse(b"(" + b"".join(lines)[at.col_offset :] + b")", mode="eval").body
    except (SyntaxError, ValueError):  # The file has changed since.
        return None
    return node if isinstance(node, ast.Call) else None


def _resolved(node: ast.expr, frame: FrameType) -> Any:
    first, *rest = ast.unparse(node).split(".")
    start = frame.f_locals.get(first, frame.f_globals.get(first))
    return functools.reduce(lambda owner, name: getattr(owner, name, None), rest, start)


def _can_run_again(name: str, node: ast.expr) -> bool:
    def is_harmless(part: ast.AST) -> bool:
        if isinstance(part, ast.Call):
            return name in _DATA and isinstance(part.func, ast.Attribute) and part.func.attr in _TABLE_METHODS
        return isinstance(part, (*_HARMLESS, *_ARITHMETIC, ast.keyword))

    return name in _SETTINGS or all(map(is_harmless, ast.walk(node)))


def _source(node: ast.expr) -> str:
    """It may be indexed or called as it stands."""
    text = ast.unparse(node)
    return f"({text})" if isinstance(node, ast.BinOp | ast.UnaryOp | ast.Compare | ast.Lambda | ast.IfExp) else text
