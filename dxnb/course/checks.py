"""The exercises' checks.

Each is a function that returns a hint, or None if the answer is right. Its first argument is the answer, and the
others are the notebook's variables of those names. It works the right answer out anew, so it holds on any machine.
"""

import inspect
import math
import textwrap
from collections.abc import Callable
from typing import Any

import numpy as np

import dxnb

Check = Callable[..., str | None]
CHECKS: dict[str, tuple[Check, str]] = {}


def check(number: str, answer: Any) -> None:
    """Say whether the answer is right, and if not, give a hint."""
    function, first_hint = CHECKS[number]
    variables = inspect.stack(0)[1].frame.f_globals
    names = list(inspect.signature(function).parameters)[1:]
    if missing := [name for name in names if name not in variables]:
        hint: str | None = f"Run the cells above first: {missing[0]} is not there."
    elif answer is ...:
        hint = f"Put your answer in place of the three dots. {first_hint}"
    else:
        try:
            hint = function(answer, *(variables[name] for name in names))
        except (TypeError, ValueError, AttributeError, LookupError, dxnb.Error):
            hint = f"That is not the kind of answer that is asked for. {first_hint}"
    print(f"✓ {number} is right." if hint is None else textwrap.fill(f"✗ {number}: not yet. {hint}", 90))


def exercise(number: str, first_hint: str) -> Callable[[Check], Check]:
    return lambda function: CHECKS.setdefault(number, (function, first_hint))[0]


def _near(answer: Any, right: float, within: float = 0.005) -> bool:
    return abs(float(answer) - right) <= within


def _share(answer: Any, right: float, hint: str) -> str | None:
    if _near(answer, right):
        return None
    return "Give a share from 0 to 1, not a percentage or a count." if abs(answer) > 1 else hint


def _top(answer: Any, scores: dict[Any, Any], hint: str) -> str | None:
    """Any of those that tie for the highest score will do."""
    if answer not in scores:
        return f"{answer!r} is none of them. They are such as {next(iter(scores))!r}."
    return None if scores[answer] == max(scores.values()) else hint


@exercise("1.1", 'Each layer\'s figure is cov.layers[name]["kmnc"].')
def weakest_layer(answer: Any, cov: Any) -> str | None:
    scores = {name: -layer["kmnc"] for name, layer in cov.layers.items()}
    return _top(answer, scores, "Another layer is lower. Click KMNC in the view, and read the figure of each row.")


@exercise("1.2", "data.y_test == 1 picks those rows of data.x_test.")
def only_ones(answer: Any, model: Any, data: Any, profile: Any) -> str | None:
    right = dxnb.cover(model, data.x_test[data.y_test == 1], profile=profile)
    if answer.n_inputs != right.n_inputs:
        return f"That measured {answer.n_inputs} digits, and {right.n_inputs} of the test digits are a 1."
    if "kmnc" not in answer:
        return "KMNC needs the training ranges. Pass profile=profile."
    return None if _near(answer["kmnc"], right["kmnc"], 1e-4) else "The number is right, but those are other digits."


@exercise("2.1", "First work out A, B and C for (2, 3).")
def sections(answer: Any) -> str | None:
    hints = {
        9: "A section counts once, and B's was hit before.",
        7: "A value on an edge is in the section that starts there.",
    }
    return (
        None if int(answer) == answer == 8 else hints.get(answer, "Six were hit before. Add only those that are new.")
    )


@exercise("2.2", "Which neuron has never been the highest? Give a pair of numbers.")
def last_winner(answer: Any) -> str | None:
    a, b = map(float, answer)
    values = max(a, 0), max(b, 0), max(a + b - 4, 0)
    return None if values[2] > max(values[:2]) else f"That makes A, B and C {values}, and C must be the highest alone."


@exercise("2.3", "Can a neuron here go below its range?")
def corners(answer: Any) -> str | None:
    return None if answer == 3 else "No ReLU goes below 0." if answer > 3 else "Try the input (9, 9)."


@exercise("3.1", 'Keep the points whose kind is "epoch", and read point["tknp"].')
def patterns_by_epoch(answer: Any, monitor: Any) -> str | None:
    right = [point["tknp"] for point in monitor.history if point.kind == "epoch"]
    if len(answer) != len(right):
        return f"There were {len(right)} epochs. The history has points for calls and cells too."
    return None if list(answer) == right else "Those are other figures. TKNP is a count of patterns."


@exercise("3.2", 'Pass that criterion and layers="hidden" to dxnb.cover, and count what is uncovered.')
def dead_neurons(answer: Any, hasty: Any, data: Any) -> str | None:
    right = int((dxnb.profile(hasty, data.x_train).high["hidden"] <= 0).sum())
    if answer > right:
        return 'Too many. Use the training set, and scaling="none": a weak neuron is not a dead one.'
    return None if answer == right else "Too few. Measure hasty, and count the neurons that are not covered."


@exercise("4.1", "A suite's odd_one_out holds a name for each finding.")
def most_often_odd(answer: Any, suites: Any, models: Any) -> str | None:
    counts = {name: (suites["occlusion"].odd_one_out == name).sum() for name in models}
    return _top(answer, counts, 'Another is so more often. Count the names in suites["occlusion"].odd_one_out.')


@exercise("4.2", "Call dxnb.explore with constraint=dxnb.Occlusion(top, left, height, width).")
def small_patch(answer: Any) -> str | None:
    constraint = answer.settings["constraint"] or {}
    if constraint.get("name") != "Occlusion":
        return "That search had no Occlusion as its constraint."
    if (area := constraint["height"] * constraint["width"]) > 36:
        return f"That rectangle has {area} pixels."
    return None if len(answer) else "Nothing was found there. Move it to where the ink usually is."


@exercise("4.3", "Call dxnb.explore with constraint=dxnb.Conditions(rotate=...).")
def only_turned(answer: Any) -> str | None:
    if answer.causes is None:
        return "That search had no Conditions as its constraint."
    if any(np.any(value) for cause in answer.causes for name, value in cause.items() if name != "rotate"):
        return "Some of those findings have another cause too. Name only rotate."
    if (widest := max((abs(cause["rotate"]) for cause in answer.causes), default=0)) > 30:
        return f"One of them is turned by {widest:.0f}°."
    return None if len(answer) else "Nothing was found. Allow the whole 30°."


@exercise("5.1", 'An outcome is "found", "already_fails", "exhausted" or "no_gradient". Which mean right to the end?')
def robust_accuracy(answer: Any, suites: Any) -> str | None:
    right = 1 - np.isin(suites["fgsm"].outcomes, ["found", "already_fails"]).mean()
    return _share(
        answer, right, "Count the seeds that held out, over all of them. One that failed from the start did not."
    )


@exercise("5.2", "A corner is a value that no training digit caused. What looks least like those?")
def worthless_tests(answer: Any, model: Any, profile: Any, suites: Any) -> str | None:
    if len(answer) > 20 or np.min(answer) < 0 or np.max(answer) > 1:
        return "Keep to 20 pictures, and to values from 0 to 1."
    ours, theirs = (dxnb.cover(model, x, profile=profile)["nbc"] for x in (answer, suites["fgsm"].inputs))
    return None if ours > theirs else f"They reach {ours:.1%}, and FGSM {theirs:.1%}. Make them less like digits."


@exercise("6.1", "There are two orders. Charge each neuron with what it adds, and take the means. Give a pair.")
def two_players(answer: Any) -> str | None:
    a, b = map(float, answer)
    if not math.isclose(a + b, 6):
        return "The values must add up to the worth of both, 6."
    return None if math.isclose(a, 4) else "A adds 2 when it comes first. What does it add when it comes after B?"


@exercise("6.2", 'ex.values["fc1"][first] has a value for each neuron. np.argsort orders them.')
def enough_culprits(answer: Any, lenet: Any, x: Any, y: Any, ex: Any, first: Any) -> str | None:
    if len(answer) > 12:
        return f"Those are {len(answer)} neurons."
    row = slice(first, first + 1)
    said = np.argmax(dxnb.reset_neurons(lenet, x[row], ex.perturbed[row], {"fc1": list(answer)}))
    return (
        None if said == y[first] else f"It still says {said}. Take the highest values for this digit, or more of them."
    )


@exercise("7.1", "np.isin says for each of those places whether it is polluted.")
def precision_at_50(answer: Any, ranked: Any, flipped: Any) -> str | None:
    right = len(set(ranked.index[:50]) & set(flipped.polluted)) / 50
    return _share(answer, right, "Divide by the 50 that you looked at, and not by the number of wrong labels.")


@exercise("7.2", 'ex.frequency["fc1"] has a share for each neuron.')
def trigger_neuron(answer: Any, ex: Any) -> str | None:
    return _top(
        answer, dict(enumerate(ex.frequency["fc1"])), "Another is excitable more often. argmax gives its place."
    )


@exercise("7.3", "data.y_test != 3 picks them, and specked and read_as_3 do the rest.")
def fooled_by_the_speck(answer: Any, cheat: Any, specked: Any, data: Any) -> str | None:
    right = np.mean(np.argmax(cheat(specked(data.x_test[data.y_test != 3])), 1) == 3)
    return _share(answer, right, "Leave the 3s out, give the speck to all the others, and ask cheat.")


@exercise("8.1", "suite.replay(better) has True for each finding that still fails.")
def still_failing(answer: Any, suite: Any, better: Any) -> str | None:
    return _share(answer, suite.replay(better).mean(), "Replay on better, not on model, and take the mean.")


@exercise("8.2", "report.before, .control and .after each have .broken.")
def fair_gain(answer: Any, report: Any) -> str | None:
    hint = "Take after from control. Against before, more training alone would count as a gain."
    return _share(answer, report.control.broken - report.after.broken, hint)


@exercise("9a.1", "np.ptp gives the gap along an axis, and np.degrees converts it.")
def widest_gap(answer: Any, suite: Any) -> str | None:
    radians = np.abs(suite.predictions[:, 0] - suite.predictions[:, 1]).max()
    if _near(answer, math.degrees(radians), 0.5):
        return None
    return "That is in radians." if _near(answer, radians) else "Take the gap within each row, and then the largest."


@exercise("9a.2", "Call dxnb.explore with constraint=, domain= and tolerance=.")
def twice_the_tolerance(answer: Any, data: Any, suite: Any) -> str | None:
    is_alike = all(answer.settings[name] == suite.settings[name] for name in ("constraint", "steps"))
    if not is_alike or len(answer.outcomes) != len(suite.outcomes):
        return "Keep the seeds, the smudge and the steps, so that only one thing differs."
    return None if _near(answer.settings["task"]["tolerance"], 2 * data.tolerance) else "Pass 2 * data.tolerance."


@exercise("9b.1", "suite.distance(0) counts the changed values of each finding.")
def features_added(answer: Any, suite: Any) -> str | None:
    right = np.median((suite.inputs != suite.seeds).sum(1))
    return None if _near(answer, right) else "Take the median, of distance(0). The default distance is a length."


@exercise("9b.2", "suite.inputs - suite.seeds has a 1 wherever a feature was added.")
def favourite_feature(answer: Any, suite: Any, data: Any) -> str | None:
    counts = dict(zip(data.domain.names, (suite.inputs > suite.seeds).sum(0), strict=True))
    return _top(answer, counts, "Another was added more often. Sum the changes, and not the findings, over the rows.")


@exercise("9c.1", "The change is changed[0] - clean[0].")
def signal_to_noise(answer: Any, clean: Any, changed: Any) -> str | None:
    right = 20 * math.log10(np.linalg.norm(clean[0]) / np.linalg.norm(changed[0] - clean[0]))
    return None if _near(answer, right, 0.5) else "Put the seed's sum of squares on top, and use np.log10."


@exercise("9c.2", "A random generator's choice([-1, 1], clean.shape) gives the signs.")
def random_control(answer: Any, clean: Any, quiet: Any) -> str | None:
    change = answer - clean
    if np.mean(np.isclose(np.abs(change), quiet.eps, rtol=0.05)) < 0.99:
        return "Each sample must move by quiet.eps, no more and no less."
    return None if 0.45 < np.mean(change > 0) < 0.55 else "About half should go up, and half down."


@exercise("9d.1", "How many neurons of one layer can one photo make the highest?")
def ceiling(answer: Any, cov: Any) -> str | None:
    right = sum(min(cov.n_inputs, layer.n_neurons) for layer in cov.layers.values())
    return None if answer == right else "Each photo has one winner in each layer. Give a count for the whole model."


@exercise("9d.2", 'suite.distance("inf") is the largest change, on the scale of 0 to 1.')
def largest_change(answer: Any, suite: Any) -> str | None:
    right = np.abs(suite.inputs - suite.seeds).max() * 255
    return None if _near(answer, right, 0.1) else "One level is 1/255. Use the largest change, not the length of all."


@exercise("10.1", "Measure tests.x[tests.y < 5], and choose a number between its KMNC and today's.")
def useful_bar(answer: Any, model: Any, tests: Any, profile: Any) -> str | None:
    whole, half = (100 * dxnb.cover(model, x, profile=profile)["kmnc"] for x in (tests.x, tests.x[tests.y < 5]))
    if answer > whole:
        return f"Today's tests reach only {whole:.2f}%, so that gate would fail at once."
    return None if answer > half else "Half of the tests would pass that too. It is in percent: raise it."


@exercise("10.2", "labels= names the column that holds them.")
def read_table(answer: Any) -> str | None:
    if answer.y is None:
        return 'It has no labels yet. Pass labels="kind".'
    return None if np.asarray(answer.x).tolist() == [[7.5, 150], [6.25, 170]] else "The inputs are width and weight."


@exercise("10.3", "slices= takes a dict, from a group's name to True or False for each test.")
def faint_slice(answer: Any) -> str | None:
    if "weak_slice" not in answer.checked:
        return "Pass the labels too, so that the scan can count mistakes."
    names = [problem.name for problem in answer.problems]
    return None if "weak_slice:faint" in names else 'It has no problem with a group "faint". Scan mixed, with slices=.'


@exercise("11.1", "Pass mystery to dxnb.find_gaps, and look at the row of digits.")
def missing_digit(answer: Any, data: Any, mystery: Any) -> str | None:
    kept = {digit.tobytes() for digit in mystery}
    present = {label for digit, label in zip(data.x_test, data.y_test, strict=True) if digit.tobytes() in kept}
    if answer not in range(10):
        return "Give a digit from 0 to 9."
    return None if answer not in present else f"mystery has {answer}s. Look at the row of its first gap."


@exercise("11.2", "order holds places in pool, the most needed first.")
def filled_gap(answer: Any, model: Any, tests: Any, x_train: Any) -> str | None:
    if len(answer) > 50:
        return f"Those are {len(answer)} digits."
    left = dxnb.find_gaps(model, np.concatenate([tests, answer]), x_train).regions
    return f"A gap is left. {left[0].summary}" if left else None


@exercise("12.1", "Keep the places in diff.worse where y is 8, and count what new.predict says there.")
def commonest_mistake(answer: Any, new: Any, x: Any, y: Any, diff: Any) -> str | None:
    said = np.argmax(new(x[diff.worse[y[diff.worse] == 8]]), 1)
    return _top(answer, dict(enumerate(np.bincount(said, minlength=10))), "It says another more often. Count them.")


@exercise("12.2", "Eight coins can fall in 256 ways. How many of those have at most one head, or at most one tail?")
def eight_coins(answer: Any) -> str | None:
    if _near(answer, 9 / 256, 0.001):
        return "That is one way only. Seven better and one worse would be as uneven."
    return None if _near(answer, 18 / 256, 0.001) else "Count 7 to 1 and also 8 to 0, each in both directions."


@exercise("12.3", "trained(width, epochs, rows) makes one. What was wrong with the new version?")
def no_regression(answer: Any, old: Any, x: Any, y: Any) -> str | None:
    diff = dxnb.compare(old, answer, x, y)
    if diff.regressed:
        return repr(diff).partition("\n")[0]
    return None if len(diff.better) > len(diff.worse) else "It has not regressed, but it is no more accurate."


@exercise("13.1", "x was made as (pixels / 255 - mean) / std. Undo that, step by step.")
def finding_in_pixels(answer: Any, finding: Any, mean: Any, std: Any) -> str | None:
    shares = finding * std + mean
    if abs(answer - shares).max() < 0.01:
        return "Those run from 0 to 1. One more step."
    return None if abs(answer - 255 * shares).max() < 0.51 else "Multiply by std first, and then add the mean."


@exercise("13.2", "x * std + mean holds the photos from 0 to 1. Compare the model's answers on those with y.")
def without_normalising(answer: Any, model: Any, x: Any, y: Any, mean: Any, std: Any) -> str | None:
    n_changed = (model(x * std + mean).argmax(1) != y).sum()
    return None if int(answer) == int(n_changed) else "Count the photos whose answer differs from y."
