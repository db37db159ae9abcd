"""A walkthrough for each of the three methods, on the embedded digits."""

from typing import Any

from dxnb import zoo
from dxnb.notebook.pad.pad import Pad
from dxnb.notebook.walkthroughs.step import Step


def _deepgauge(models: dict[str, Any], x: Any) -> list[Step]:
    return [
        Step(
            "A network at work",
            "A network turns an image into numbers, one layer after another. Each square is a **neuron**, and it "
            "fills up as its number nears the highest in its layer.",
            view=Pad({"lenet5": models["lenet5"]}, x),
            task="Draw a digit on the black pad, or press **Example**.",
            until="draw",
        ),
        Step(
            "One input uses few neurons",
            "Most squares stay under half full. Other digits fill other squares, so one input tries only a part of the "
            "network. **Coverage** asks how much of it a whole test set tries.\n\n"
            "In the top four rows a neuron is the mean of a whole filtered image, so it is far below that "
            "picture's brightest spot.",
        ),
        Step(
            "Neuron coverage",
            "These are the same neurons after a whole set of test digits. Under **NC**, a square is blue if any one "
            "of them filled it more than half way. None did in the top four rows.",
            view="%dnn_cover model data.x_test --train data.x_train",
            task="Click a square in the row **fc2**.",
            until="neuron",
        ),
        Step(
            "On or off is coarse",
            "The panel shows the range that this neuron had in training. DeepGauge cuts that range into sections, and "
            "counts those that the tests land in.",
            task="Click **KMNC**, at the top.",
            until="kmnc",
        ),
        Step(
            "Beyond the training range",
            "Each square now fills by the share of its sections that were hit. A value outside the range lands in no "
            "section, but in a **corner**: the model is then doing something that it never did in training.",
            task="Click **NBC**.",
            until="nbc",
        ),
        Step(
            "A map, not a score",
            "Few corners were hit, since the test digits are much like the training digits. Coverage shows what you "
            "have not tried. It does not say whether the model's answers were right.",
        ),
    ]


def _deepxplore(models: dict[str, Any], x: Any) -> list[Step]:
    return [
        Step(
            "Three opinions",
            "Three models have learnt to read digits, each in its own way.",
            view=Pad(models, x),
            task="Draw a digit on the black pad, or press **Example**.",
            until="draw",
        ),
        Step(
            "Make them quarrel",
            "Where the models disagree, at least one is wrong. You know that with no label for the image.",
            task="Add strokes, or clear the pad and draw badly, until they disagree.",
            until="disagree",
        ),
        Step(
            "A disagreement is a fault",
            "Looking for one is **differential testing**. By hand it takes luck. DeepXplore asks the models "
            "themselves which pixels would pull them apart, by following a **gradient**.",
        ),
        Step(
            "One small step",
            "The search starts from a **seed**, on which all three agree. Only the pixels inside the yellow rectangle "
            "may change, as if a smudge lay there.",
            view="%dnn_explore models sixes --constraint Occlusion(0, 0, 10, 10) --domain data.domain",
            task="Drag the rectangle over the loop of the 6, then press **Play**.",
            until=["rectangle", "finding"],
        ),
        Step(
            "A finding",
            "One model gave way. Its bars are orange. Would you still read a 6? If so, that model is wrong. If not, "
            "the finding is worthless, and no program checks that for you.",
            task="Press **Next seed**, and then **Play**.",
            until=["next_seed", "finding"],
        ),
        Step(
            "Tests for free",
            "Each finding in the gallery is a test that some model fails. The rectangle is a **constraint**, which "
            "keeps a change to what could really happen. Try the others in the list.",
        ),
    ]


def _deepsensor(models: dict[str, Any], x: Any) -> list[Step]:
    return [
        Step(
            "A faint change misleads it",
            "The perturbed image is the clean one with each pixel moved by at most **ε**, in the direction that "
            "harms the model most. You still read the same digit, and the model does not.",
            view="%dnn_excite model x y --eps 0.1",
            task="Drag **ε** down until the model is right, and then back up until it is wrong.",
            until=["right", "wrong"],
        ),
        Step(
            "Who is to blame?",
            "Every neuron gets a share of the damage, its **Shapley value**. DeepSensor calls those with the largest "
            "shares **excitable**. If the blame is fair, undoing the change in those should fix the answer. "
            "The larger ε is, the more of them it takes.",
            task="Bring the right answer back: switch on **Reset the … chosen neurons**.",
            until="restored",
        ),
        Step(
            "Not just the loudest",
            "The row **reset** shows what the model says with only those neurons put back. Would the most "
            "**active** neurons have done as well?",
            task="Switch on **Beside the merely active**.",
            until="compare",
        ),
        Step(
            "Loud is not guilty",
            "Under each list is what resetting its neurons does. The most active can fix the answer too, if ε is "
            "barely enough or many are reset: move ε and the threshold to see which choice fails first.\n\n"
            "A neuron can be very active and do no harm. So DeepSensor searches for inputs that make many neurons "
            "excitable, and not for ones that make them active.",
        ),
        Step(
            "The search",
            "Here each step moves the pixels, within ε, so that more neurons become excitable. The strip shows which "
            "are. The search stops when the model is wrong.",
            view="%dnn_sense model x y --eps 0.15 --domain data.domain",
            task="Press **Play**. If a seed holds out, go on to the **Next seed**.",
            until="finding",
        ),
        Step(
            "A finding, and its cause",
            "You now have an input that fails, and a way to see where in the model it goes wrong. A plain attack finds "
            "such inputs about as well; what the neurons add is the explanation.",
        ),
    ]


_METHODS = {
    "deepgauge": ("Coverage, after DeepGauge", _deepgauge),
    "deepxplore": ("Differential testing, after DeepXplore", _deepxplore),
    "deepsensor": ("Excitable neurons, after DeepSensor", _deepsensor),
}
NAMES = tuple(_METHODS)


def walkthrough(name: str) -> tuple[str, list[Step], dict[str, Any]]:
    """Its title, its steps, and the variables that they name."""
    data, models = zoo.data("digits"), zoo.models("digits")
    namespace = {
        "data": data,
        "models": models,
        "model": models["lenet5"],
        "x": data.x_test[:20],
        "y": data.y_test[:20],
        # The first of these gives way wherever the rectangle lies on its loop. Many sixes do not.
        "sixes": data.x_test[data.y_test == 6][18:38],
    }
    title, steps = _METHODS[name]
    return title, steps(models, data.x_test), namespace
