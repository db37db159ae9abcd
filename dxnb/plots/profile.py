"""The figure of a profile."""

from matplotlib.ticker import MaxNLocator

from dxnb.core.text import INCOMPLETE
from dxnb.coverage import layout_text
from dxnb.coverage.profile_result import Profile
from dxnb.model.layout import CONVENTIONS
from dxnb.plots.drawing import BLUE, SMALL, ResultFigure, page, short, spread, tidy

_MOST_CELLS = 256


def profile_figure(profile: Profile) -> ResultFigure:
    layout = profile._layout
    keys = [list(profile.low)[index] for index in spread(len(layout.groups), 12)]
    some = "" if len(keys) == len(layout.groups) else f" {len(keys)} of the layers are shown."
    remark = f"Each neuron's range on the training set, and its mean.{some}"
    n_columns = min(4, len(keys))
    n_rows = -(-len(keys) // n_columns)
    title = f"Profile of {short(layout.model_name, 40)}: {layout_text.scope(layout, profile.n_inputs)}"
    figure = page(
        title,
        [remark, CONVENTIONS[layout.neurons], *([] if profile.complete else [INCOMPLETE])],
        1.5 * n_rows + 0.4,
    )
    for number, key in enumerate(keys, 1):
        axes = figure.add_subplot(n_rows, n_columns, number)
        shown = spread(len(profile.low[key]), _MOST_CELLS)
        width = min(6, 100 / len(shown))
        axes.vlines(shown, profile.low[key][shown], profile.high[key][shown], color="#9ecae1", linewidth=width)
        axes.plot(shown, profile.mean[key][shown], ".", color=BLUE, markersize=max(2, width))
        axes.set_title(short(key), loc="left", **SMALL)
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
        tidy(axes, "left", "bottom")
    return figure
