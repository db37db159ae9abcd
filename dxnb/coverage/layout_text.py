"""What is counted, in words. Results of every kind that has neurons share these sentences."""

import collections

from dxnb.core.text import plural, some
from dxnb.model.layout import CONVENTIONS, Layout


def scope(layout: Layout, n_inputs: int) -> str:
    neurons = plural(layout.size, f"{layout.neurons} neuron")
    return f"{plural(n_inputs, 'input')}, {neurons} in {plural(len(layout.groups), 'layer')}"


def left_out(layout: Layout) -> list[str]:
    by_reason = collections.defaultdict(list)
    for key, reason in layout.left_out:
        by_reason[reason].append(key)
    return [f"Not counted: {some(keys)} ({reason})." for reason, keys in by_reason.items()]


def footnotes(layout: Layout) -> list[str]:
    return [CONVENTIONS[layout.neurons], *left_out(layout)]
