"""Make the manual's figures by running the example that stands above each one.

python run.py exec python -m scripts.figures
"""

import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from playwright.sync_api import sync_playwright

import dxnb
from tests.browser.lab import find_chromium

_DOCS = Path(__file__).parents[1] / "docs"


def _examples(page: str, language: str) -> list[str]:
    return re.findall(rf"```{language}\n(.*?)```", (_DOCS / f"{page}.md").read_text("utf-8"), re.DOTALL)


def plot(page: str, *more: str) -> None:
    """The page's first example leaves its plot in `figure`. `more` names the images of the examples that follow."""
    names: dict[str, Any] = {}
    for image, example in zip((page, *more), _examples(page, "python"), strict=False):
        exec(example, names)
        names["figure"].savefig(_DOCS / f"images/{image}.png", dpi=100)


def report(folder: Path) -> None:
    data = dxnb.zoo.data("digits")
    dxnb.zoo.models("digits")["lenet5"].save(folder / "model.keras")
    np.savez(folder / "data.npz", x_train=data.x_train, x_test=data.x_test, y_test=data.y_test)
    for line in _examples("command", "sh")[0].splitlines()[1:]:  # The first writes no file.
        subprocess.run([sys.executable, "-m", *shlex.split(line)], cwd=folder, check=True)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium())
        page = browser.new_page(viewport={"width": 1000, "height": 620})
        page.goto((folder / "report.html").as_uri())
        page.screenshot(path=_DOCS / "images/report.png")


if __name__ == "__main__":
    plot("attacks")
    plot("explain", "shortcuts")
    plot("repair")
    plot("compare", "stress")
    plot("gaps")
    plot("surprise")
    plot("tables-and-text")
    with tempfile.TemporaryDirectory() as temporary:
        report(Path(temporary))
