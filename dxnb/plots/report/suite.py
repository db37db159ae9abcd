"""A page's section on a search: how often small changes broke the models, and which changes."""

from collections.abc import Iterator

import numpy as np

from dxnb.core.text import number, percent, plural, some
from dxnb.core.types import Array
from dxnb.generate import summary
from dxnb.generate.suite import Suite
from dxnb.plots.input_views import findings, sentences, tables
from dxnb.plots.input_views.arrows import Angles
from dxnb.plots.input_views.renderer import CaptionedImage, InputRenderer
from dxnb.plots.report import allowed_changes, markup

_N_SHOWN, _MOST_MODELS, _MOST_LISTED = 6, 5, 500
_MANY = 50  # Of fewer inputs, a percentage would look surer than it is.
_WORST_CASE = "The search hunts for a change that breaks each input, so changes by chance would break fewer."


def section(suite: Suite) -> markup.Section:
    names, rest = some(suite.model_names), repr(suite).partition("\n")[2]
    if suite._settings["method"] == "reach":
        drawn = markup.figure(suite, rest) + markup.verbatim(rest) + _every_finding(suite)
        return markup.Section(f"Inputs that reach a neuron of {names}: {summary.title(suite)}", drawn)
    question = f"make {names} disagree" if _by_disagreement(suite) else f"break {names}"
    details = markup.paragraph(f"{summary.title(suite)}: a seed is an input that a search began from.")
    details = markup.folded("For engineers", details, markup.verbatim(rest), markup.figure(suite, rest))
    return markup.Section(f"Can changed inputs {question}?", "".join([*_parts(suite), details, _every_finding(suite)]))


def _by_disagreement(suite: Suite) -> bool:
    return bool(suite._settings.get("oracle") == "disagree" and len(suite.model_names) > 1)


def _parts(suite: Suite) -> Iterator[str]:
    space, settings = suite._data.space, suite._settings
    yield _verdict(suite)
    searches = [it for each in (settings, *settings.get("joined", ())) for it in (each, *each["changes"])]
    yield markup.paragraph(
        *dict.fromkeys(allowed_changes.sentence(it["constraint"], space.is_sound) for it in searches)
    )
    yield markup.key_to_sounds(space.is_sound)
    if len(suite):
        yield markup.heading("What broke")
        yield from _findings(suite)
        yield markup.advice(
            "Look at the changed inputs. If such inputs can occur in real use, and a person would still give them the "
            "first answer, train on them and test again."
        )
    if (failing := suite._data.already_failing) is not None:
        places = np.flatnonzero(suite.outcomes == "already_fails")
        pairs = zip(places, failing, strict=False)
        tiles = [markup.Tile(_image(suite, f"Input {place:,}", x), (), ()) for place, x in pairs]
        yield markup.heading("What failed with no change at all")
        yield markup.gallery(f"The first {len(tiles)} of {len(places):,}" * (len(tiles) < len(places)), tiles)


def _verdict(suite: Suite) -> str:
    counts = summary.outcome_counts(suite)
    n_found, n_failing, n_blocked = (counts.get(name, 0) for name in ("found", "already_fails", "no_gradient"))
    n_tried, n_left = n_found + counts.get("exhausted", 0) + n_blocked, counts.get("unfinished", 0)
    fails = "made the models disagree" if _by_disagreement(suite) else "led to another answer"
    grounds = [
        f"Of all {len(suite.outcomes):,} inputs, {n_failing:,} failed with no change at all." * bool(n_failing),
        f"On {n_blocked:,} the search found no direction to move in, which does not make them safe." * bool(n_blocked),
        f"The search was stopped with {plural(n_left, 'input')} unfinished." * bool(n_left),
        f"{len(suite):,} of the changed inputs were chosen for this page." * (len(suite) != n_found),
    ]
    if n_found:
        which = f"{n_found:,} of {plural(n_tried, 'input')}{' that had passed' * bool(n_failing)}"
        headline = f"Yes: a change {fails} on {which}" + f" ({percent(n_found, n_tried)})" * (n_tried >= _MANY)
        return markup.verdict("serious", headline, *grounds, _WORST_CASE)
    if not n_tried:
        return markup.verdict("unsure", "No input could be searched", *grounds)
    level: markup.Level = "unsure" if n_left or n_blocked or n_failing else "sound"
    headline = f"No change that was tried {fails}, on {plural(n_tried, 'input')}"
    return markup.verdict(level, headline, "That is no proof that none could.", *grounds)


def _image(suite: Suite, name: str, x: Array, angles: Angles | None = None) -> CaptionedImage:
    space = suite._data.space
    if space.is_text:
        return CaptionedImage(name, sentences.text_of(x), None)
    if space.is_table:
        return CaptionedImage(name, tables.traits(space, x, None), None)
    return InputRenderer(space).captioned(name, "", x, angles or Angles())


def _findings(suite: Suite) -> Iterator[str]:
    """The most surely wrong, where that is known."""
    found, space, class_names = suite._data.findings, suite._data.space, suite._data.class_names
    order = np.arange(len(suite)) if suite.confidence is None else np.argsort(-suite.confidence, kind="stable")
    is_told, before, after = space.is_text or space.is_table, [], []
    for at in order[:_N_SHOWN].tolist():
        name, label = f"Input {suite.seed_index[at]:,}", summary.prediction(suite.labels[at], class_names)
        names = suite.model_names[:_MOST_MODELS] if len(suite.model_names) > 1 else ["model"]
        sayings = [summary.prediction(it, class_names) for it in suite.predictions[at][: len(names)]]
        lines = [f"{model} says: {said}" for model, said in zip(names, sayings, strict=True)]
        is_wrong = [said != label for said in sayings]
        if suite.predictions.dtype.kind == "f":  # No two numbers are the same, so the farthest is marked.
            is_wrong = [place == found.odd_one_out[at] for place in range(len(names))]
        if is_told:
            pair = found.seeds[at], found.inputs[at]
            change = sentences.marked(*pair, sentences.LONG) if space.is_text else findings.change(suite, at)
            image, first = CaptionedImage(name, change, None), f"before the change: {label}"
        else:
            before.append(markup.Tile(_image(suite, name, found.seeds[at]), [f"answer: {label}"], [False]))
            angles = Angles(suite.predictions[at], suite.labels[at])
            image, first = _image(suite, name, found.inputs[at], angles), summary.cause(suite, at)
        lead = [first] if first else []
        after.append(markup.Tile(image, [*lines, *lead], [*is_wrong, *[False] * len(lead)]))
    which = "The worst" if suite.confidence is not None else "The first"
    caption = f"{which} {len(after)} of {len(suite):,}" if len(after) < len(suite) else "Each input that broke"
    if is_told:
        yield markup.gallery(f"{caption}. {sentences.KEY}" if space.is_text else caption, after)
    else:
        yield markup.gallery(f"{caption}, before the change", before) + markup.gallery("The same, changed", after)


def _every_finding(suite: Suite) -> str:
    if not len(suite):
        return ""
    distances, tells_change = suite.distance(2), suite.causes is not None or suite._data.space.is_table
    rows = (
        [
            markup.cell(f"{suite.seed_index[at]:,}"),
            *(
                markup.cell(summary.prediction(said, suite._data.class_names))
                for said in (suite.labels[at], *suite.predictions[at])
            ),
            markup.cell(suite.steps[at]),
            markup.cell(number(distances[at])),
            *([markup.cell(findings.change(suite, at), "prose")] if tells_change else []),
        ]
        for at in range(min(len(suite), _MOST_LISTED))
    )
    header = ["Seed", "Label", *(f"{name} says" for name in suite.model_names), "Steps", "L2"]
    header += ["Change"] if tells_change else []
    title = f"The first {_MOST_LISTED} findings" if len(suite) > _MOST_LISTED else "Every finding"
    return markup.folded(title, markup.table(header, rows))
