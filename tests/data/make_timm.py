"""Write timm.json: what timm itself says of a test pattern. Run it where torch and timm are installed."""

import json
from pathlib import Path

import numpy as np


def pattern():
    """Uneven in rows, columns and channels, so that a mistake in padding or order shows."""
    rows, columns, channels = np.indices((224, 224, 3))
    return ((rows * (3 + channels) + columns**2 // 37 + 50 * (rows // 28 % 2)) % 256 / 255).astype(np.float32)[None]


if __name__ == "__main__":
    import timm
    import torch

    logits = {}
    for name in ("resnet18", "resnet50"):
        model = timm.create_model(f"{name}.a1_in1k", pretrained=True).eval()
        x = (pattern() - model.pretrained_cfg["mean"]) / model.pretrained_cfg["std"]
        said = model(torch.tensor(x, dtype=torch.float32).permute(0, 3, 1, 2))[0, ::50]
        logits[f"timm_{name}"] = [round(value, 4) for value in said.tolist()]
    Path(__file__).with_name("timm.json").write_text(json.dumps(logits) + "\n")
