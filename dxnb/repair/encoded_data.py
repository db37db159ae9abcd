"""Put a suite of sentences, mixed rows or several inputs, and the data of `retrain`, into one encoding."""

from collections.abc import Mapping
from typing import Any

from dxnb.core.arguments import naming
from dxnb.core.errors import Error
from dxnb.data import collecting, order
from dxnb.data.encoding import Encoding
from dxnb.data.labelled import Examples
from dxnb.generate.suite import Suite
from dxnb.repair.training_set import Given


def in_one_encoding(suite: Suite, *sets: Given) -> tuple[Suite, list[Examples]]:
    """The data may hold categories and lengths that the suite's seeds do not."""
    assert suite._data.encoding is not None
    encoding, collected = suite._data.encoding, []
    for given in sets:
        with naming(x=given.names[0], y=given.names[1]):
            x, y, weights = collecting.collected(given.x, given.y, None)
            x = _in_order(x, encoding)
            theirs = Encoding.of(x, as_table=not encoding.is_text)
        if (joined := theirs and encoding.joined(theirs)) is None:
            names = [field.name for field in encoding.fields]
            held = "sentences" if encoding.is_text else f"the columns or inputs {names}"
            raise Error(f"{given.names[0]} is not like the suite's seeds, which are {held}. Pass it as those were.")
        encoding = joined
        collected.append(given._replace(x=x, y=y, weights=weights if given.weights is None else given.weights))
    examples = [
        it._replace(x=encoding.encoded(it.x)).read()._replace(notes=order.notes_on(given.x, it.names[0]))
        for it, given in zip(collected, sets, strict=True)
    ]
    return suite._with(suite._data.recoded(encoding)), examples


def _in_order(x: Any, encoding: Encoding) -> Any:
    """What goes by name may come in any order."""
    names = [field.name for field in encoding.fields]
    if (isinstance(x, Mapping) or hasattr(x, "columns")) and set(x) == set(names):
        return {name: x[name] for name in names}
    return x
