"""Run `cover` on the newest versions and on Colab's, and fail if a figure differs.

python run.py exec python -m scripts.compare_versions
"""

import json
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import dxnb

ROOT = Path(__file__).resolve().parents[1]


def figures() -> dict[str, float]:
    """Every criterion, for each of the digits' models and each kind of neuron."""
    data = dxnb.zoo.data("digits")
    found: dict[str, float] = {}
    for name, model in dxnb.zoo.models("digits").items():
        for neurons in ("channel", "element"):
            coverage = dxnb.cover(model, data.x_test, profile=dxnb.profile(model, data.x_train, neurons=neurons))
            found |= {f"{name}, {neurons}, {criterion!r}": float(coverage[criterion]) for criterion in coverage}
    return found


def main() -> int:
    results = []
    for options in ([], ["--colab"]):
        command = [sys.executable, "run.py", *options, "exec", "python", "-m", "scripts.compare_versions", "--here"]
        printed = subprocess.run(command, cwd=ROOT, check=True, text=True, stdout=subprocess.PIPE).stdout
        results.append(json.loads(printed.splitlines()[-1]))
    (newest, ours), (colab, theirs) = results
    print(f"| Figure | {newest} | {colab} |\n|---|--:|--:|")
    for name in ours:
        print(f"| {name} | {ours[name]:.6g} | {theirs[name]:.6g} |")
    n_same = sum(ours[name] == theirs[name] for name in ours)
    print(f"\n{n_same} of {len(ours)} figures are exactly the same.")
    return int(n_same < len(ours))


if __name__ == "__main__":
    if sys.argv[1:] != ["--here"]:
        sys.exit(main())
    print(json.dumps([f"TensorFlow {version('tensorflow')}, Keras {version('keras')}", figures()]))
