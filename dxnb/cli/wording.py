"""The library's messages, with its arguments named as the command's options."""

import re
import sys

from dxnb.core.text import printable

_OPTIONS = (
    "batch_size|checkpoint|class_names|constraint|criteria|decimal|domain|labels|lambda2|layers|margin|neurons|objective|header"
    "|encoding|preprocess|profile|sample_rate|scale|shape|step_size|steps|target|task|tolerance"
)
_PHRASES = {
    "profile=dxnb.profile(model, x_train), or --train x_train to the magic": "--train or --profile",
    "with dxnb.profile(model, x_train)": "with `dxnb profile`",
    "load it yourself with keras.saving.load_model and pass the model": (
        "write a function that builds or loads it, and pass that as module:function"
    ),
    "domain=dxnb.Domain(low, high)": "--domain LOW HIGH",
    "domain=Domain": "the Domain",
    "Pass their labels after the seeds": "Pass --labels",
    "y=None": "There are no labels",
    "output=": "--head=",
    "with select=": "by naming the others, as in FILE:a,b",
    "header=True or header=False": "--header or --no-header",
    "header=False": "--no-header",
    "header=True": "--header",
    "A single input needs a batch axis (x[None]), and a dataset needs .batch(n).": (
        "--labels leaves a column of labels out, and --shape resizes pictures."
    ),
    "class_names= has": "the classes, which are those of the inputs or of --class-names, have",
    "which select= names": "which is named after the colon",
    "models= ": "the models ",
    "folder=": "--export ",
    "path=": "",
    "dxnb.": "",
}
_QUOTED = r"(?<!\w)'[^']*'"  # The user's own names, which stay as they are.
_ARGUMENT = re.compile(rf"{_QUOTED}|(?<![\w(-])(?P<name>{_OPTIONS})=(?P<value>None|\([^()]*\))?")
_PHRASE = re.compile("|".join([_QUOTED, *map(re.escape, _PHRASES)]))


def say(message: str) -> None:
    """On standard error, in one line."""
    message = _PHRASE.sub(lambda match: _PHRASES.get(match[0], match[0]), message)
    message = re.sub(r"select='([^']*)'", r"FILE:\1", _ARGUMENT.sub(_as_option, message))
    message = re.sub(r"(--[\w-]+)=(?=[\s.,]|$)", r"\1", message)
    print(f"dxnb: {printable(message)}", file=sys.stderr)


def _as_option(match: re.Match[str]) -> str:
    if not match["name"]:
        return match[0]
    option = f"--{match['name'].replace('_', '-')}"
    if match["value"] == "None":
        return f"no {option} is given"
    return f"{option} {match['value'].strip('(,)').replace(',', '')}" if match["value"] else f"{option}="
