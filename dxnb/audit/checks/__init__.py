"""The checks of a scan, one in each file."""

from dxnb.audit.checks import (
    dead_neurons,
    drift,
    fragile,
    gap,
    leak,
    overconfident,
    regression,
    shortcut,
    weak_slice,
    wrong_labels,
)

# In the order in which they run: the quick ones first, so that the first problem shows early.
CHECKS = (
    overconfident.CHECK,
    fragile.CHECK,
    weak_slice.CHECK,
    leak.CHECK,
    wrong_labels.CHECK,
    regression.CHECK,
    gap.CHECK,
    dead_neurons.CHECK,
    drift.CHECK,
    shortcut.CHECK,
)
