"""The models and results that a notebook's variables hold."""

import itertools
import keyword
from collections.abc import Iterator
from typing import Any, NamedTuple, get_args

from dxnb import registry
from dxnb.backends.base import adapt, is_model
from dxnb.core.errors import Error
from dxnb.core.text import number, plural
from dxnb.coverage import layout_text
from dxnb.coverage.profile_result import Profile
from dxnb.coverage.result import Coverage
from dxnb.excitable.result import Excitation
from dxnb.excitable.sense import SenseSearch
from dxnb.generate import summary as suite_report
from dxnb.generate.explore import Search
from dxnb.generate.suite import Suite
from dxnb.zoo.defects import Defect

_MOST_ITEMS = 50  # Looked at in one list or dict.
_RESULTS = Search, *(kind for kind in get_args(registry.Result) if kind is not Profile)


class Named(NamedTuple):
    """A value, with the expression that gives it in the notebook."""

    expression: str
    value: Any


def variables(shell: Any) -> Iterator[Named]:
    """With what lists and dicts hold. Nothing of the user's is called: no property, and no `__getitem__`."""
    held = []
    for name, value in list(shell.user_ns.items()):
        is_own = name not in shell.user_ns_hidden and not keyword.iskeyword(name)
        if isinstance(name, str) and name.isidentifier() and not name.startswith("_") and is_own:
            yield Named(name, value)
            held += _inside(name, value)
    yield from held
    yield from (Named(f"Out[{number}]", value) for number, value in list(shell.user_ns.get("_oh", {}).items()))


def _inside(name: str, value: Any) -> list[Named]:
    if type(value) is Defect:
        return [Named(f"{name}.model", value.model)]
    if issubclass(type(value), dict):
        items = list(itertools.islice(dict.items(value), _MOST_ITEMS))
    else:
        items = list(enumerate(value[:_MOST_ITEMS])) if type(value) in (list, tuple) else []
    return [Named(f"{name}[{key!r}]", item) for key, item in items if type(key) in (str, int)]


def _is_network(value: Any) -> bool:
    """In PyTorch, a loss and a transform are modules too. They have no parameters."""
    if not is_model(value) or (hasattr(type(value), "parameters") and next(value.parameters(), None) is None):
        return False
    try:
        adapt(value)
    except Error:
        return False
    return True


class Inventory(NamedTuple):
    """All that the sidebar lists."""

    models: list[Named]
    results: list[Named]
    profiles: list[Named]

    @classmethod
    def of(cls, shell: Any) -> "Inventory":
        """Each object once, under its first name."""
        found: dict[int, Named] = {}
        for named in variables(shell):
            if _is_network(named.value) or issubclass(type(named.value), (*_RESULTS, Profile)):
                found.setdefault(id(named.value), named)
        models = [it for it in found.values() if is_model(it.value)]
        return cls(models, *([it for it in found.values() if isinstance(it.value, of)] for of in (_RESULTS, Profile)))


def described(result: Any) -> dict[str, str]:
    if isinstance(result, Excitation):
        n_excitable = sum(int(flags.sum()) for flags in result.excitable.values()) / len(result)
        counts = f"{plural(len(result), 'input')}, {number(n_excitable)} excitable neurons each"
    elif isinstance(result, Coverage):
        counts = layout_text.scope(result._data.layout, result.n_inputs)
    elif isinstance(result, Search):
        counts = _progress(result)
    elif isinstance(result, Suite):
        counts = suite_report.title(result)
    else:
        counts = repr(result).partition("\n")[0]
    if isinstance(result, Search):
        return {"kind": "SenseSearch" if isinstance(result, SenseSearch) else "Search", "counts": counts}
    return {"kind": result._kind.capitalize(), "counts": counts}


def _progress(search: Search) -> str:
    """Only the seeds that have ended can be said to have given so many findings."""
    state, n_seeds = search._run.timeline.state, search._setting.seeds.count
    if search.done:
        return search._progress()
    if not search.n_steps:
        return f"not begun, {plural(n_seeds, 'seed')}"
    found = plural(sum(len(finished.index) for finished in state.findings), "finding")
    return f"{state.n_ended:,} of {plural(n_seeds, 'seed')} finished, {found} so far"
