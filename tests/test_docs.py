"""The links that `mkdocs build` does not check."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def local_links(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    return {page.parent / target for target in targets}


def test_the_readme_links_to_files_that_exist():
    assert [path for path in local_links(ROOT / "README.md") if not path.exists()] == []


def test_every_image_is_shown_on_a_page():
    shown = {path for page in (ROOT / "docs").glob("*.md") for path in local_links(page)}
    assert set((ROOT / "docs/images").iterdir()) - shown == set()
