"""Shortcuts in words."""

from typing import TYPE_CHECKING

from dxnb.core.text import number, percent_of, plural, printable
from dxnb.excitable.shortcuts.shortcut import Shortcut

if TYPE_CHECKING:
    from dxnb.excitable.shortcuts.result import Shortcuts

_PATCH = (
    "A patch's values do not recur as a mark's do, so it may be a true trait of its class. Look before you erase it."
)


def text(found: "Shortcuts") -> str:
    listed = [f"  {sentence(found, shortcut)} {carriers(shortcut)}" for shortcut in found.shortcuts]
    return "\n".join(map(printable, [title(found), "", *listed, *([""] if listed else []), *remarks(found)]))


def title(found: "Shortcuts") -> str:
    model = found._settings["model"]
    if not found.shortcuts:
        return f"No shortcut was found in {model}{'' if found.complete else ' so far'}."
    worst, count = found.shortcuts[0], len(found.shortcuts)
    taken = "a shortcut:" if count == 1 else f"{count:,} shortcuts. The worst:"
    return f"{model} has learnt {taken} {part(found, worst)} decides class {class_name(found, worst.label)}."


def class_name(found: "Shortcuts", label: int) -> str:
    return found._class_names[label] if found._class_names else str(label)


def part(found: "Shortcuts", shortcut: Shortcut) -> str:
    (top, left, height, width), rate = shortcut.box, found._space.sample_rate
    if shortcut.column is not None:
        return f"the column {shortcut.column!r}"
    if not found._space.is_sound:
        return f"a {height} × {width} {'mark' if shortcut._evidence.is_mark else 'patch'} at row {top}, column {left}"
    if rate is None:
        return f"a signal from sample {left:,} to {left + width:,}"
    return f"a signal from {number(left / rate, 2)} s to {number((left + width) / rate, 2)} s"


def sentence(found: "Shortcuts", shortcut: Shortcut) -> str:
    return (
        f"Pasted into {plural(shortcut._evidence.n_hosts, 'input')} of other classes, {part(found, shortcut)} turns "
        f"{percent_of(shortcut.flip_rate)} into class {class_name(found, shortcut.label)} "
        f"(the control: {percent_of(shortcut.control_rate)})."
    )


def carriers(shortcut: Shortcut) -> str:
    own, others = len(shortcut.train_index), shortcut._evidence.n_in_other_classes
    return f"It is in {plural(own, 'training input')} of that class, and {others:,} of the others."


def advice(found: "Shortcuts") -> str:
    if found._space.is_table:
        return "Check that the column is known before the label is. If it is not, drop it and train again."
    return "Look at the inputs in .shortcuts[0].train_index. Erase the part, or drop or relabel them, and train again."


def remarks(found: "Shortcuts") -> list[str]:
    settings = found._settings
    looked = f"{plural(settings['n_tried'], 'part')} of {plural(settings['n_sampled'], 'training input')}"
    tried = f"Tested by transplanting: {looked}. The control pastes the same part of another class's input."
    has_patch = not found._space.is_table and any(not it._evidence.is_mark for it in found.shortcuts)
    return [*([advice(found)] if found.shortcuts else []), *([_PATCH] if has_patch else []), tried, *found.notes]
