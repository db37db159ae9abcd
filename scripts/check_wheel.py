"""Measure and draw with the copy of dxnb that is installed in the given folder."""

import sys
from pathlib import Path


def main(site: Path) -> None:
    sys.path.insert(0, str(site))
    import dxnb
    from dxnb.notebook.widgets.coverage import AtHand, CoverageView
    from dxnb.notebook.widgets.inspector import Inspector
    from dxnb.notebook.widgets.stepper import Stepper

    if not Path(dxnb.__file__).is_relative_to(site):
        sys.exit(f"dxnb came from {dxnb.__file__}, not from {site}.")
    coverage = dxnb.cover(dxnb.zoo.models("digits")["lenet1"], dxnb.zoo.data("digits").x_test)
    view = CoverageView(coverage, "", lambda: AtHand(None, None))
    if not (Stepper._esm and Inspector._esm):
        sys.exit("A view's bundle is empty.")
    print(f"The wheel works: {view.progress['scope']}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
