"""Run `cover` on the newest versions and on Colab's, and fail if a figure differs by more than rounding.

python run.py exec python -m scripts.compare_versions
"""

import json
import os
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


def figures_of(options: list[str], onednn: bool) -> tuple[str, dict[str, float]]:
    command = [sys.executable, "run.py", *options, "exec", "python", "-m", "scripts.compare_versions", "--here"]
    environment = {**os.environ, "TF_ENABLE_ONEDNN_OPTS": str(int(onednn))}
    printed = subprocess.run(command, cwd=ROOT, env=environment, check=True, text=True, stdout=subprocess.PIPE).stdout
    versions, found = json.loads(printed.splitlines()[-1])
    return versions, found


def main() -> int:
    """Each version of oneDNN rounds in its own way, which can move a value across the edge of a section of KMNC."""
    has_failed = False
    for onednn, tolerance in ((False, 0.0), (True, 1e-4)):
        (newest, ours), (colab, theirs) = figures_of([], onednn), figures_of(["--colab"], onednn)
        differing = [name for name in ours if ours[name] != theirs[name]]
        print(f"{newest} against {colab}, with oneDNN {'on' if onednn else 'off'}:")
        print(f"  {len(ours) - len(differing)} of {len(ours)} figures are exactly the same")
        for name in differing:
            print(f"  {name}: {ours[name]:.7f} and {theirs[name]:.7f}")
            has_failed |= abs(ours[name] - theirs[name]) > tolerance
    return int(has_failed)


if __name__ == "__main__":
    if sys.argv[1:] != ["--here"]:
        sys.exit(main())
    print(json.dumps([f"TensorFlow {version('tensorflow')}, Keras {version('keras')}", figures()]))
