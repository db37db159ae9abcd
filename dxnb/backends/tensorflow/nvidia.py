"""Tell the user of an NVIDIA GPU that TensorFlow does not see."""

import os
import subprocess

from dxnb.core.errors import warn

_PATIENCE = 5  # Seconds.


def warn_of_unused_gpu() -> None:
    """For when TensorFlow has found none. Its own note on that is among those that dxnb keeps quiet."""
    if os.environ.get("CUDA_VISIBLE_DEVICES", "0").strip() in ("", "-1"):
        return
    try:
        listed = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, timeout=_PATIENCE, check=True)
    except (OSError, subprocess.SubprocessError):
        return
    if listed.stdout.startswith("GPU"):
        gpu = listed.stdout.splitlines()[0].partition(": ")[2].partition(" (UUID")[0]
        warn(
            f"dxnb runs on the CPU: this machine has a GPU ({gpu}), but TensorFlow cannot use it. On Linux or WSL, "
            "install 'tensorflow[and-cuda]'; TF_CPP_MIN_LOG_LEVEL=0 shows what it misses. To stay on the CPU, set "
            "CUDA_VISIBLE_DEVICES=-1."
        )
