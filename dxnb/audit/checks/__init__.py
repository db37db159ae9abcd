"""The checks of a scan, one in each file."""

from dxnb.audit.checks import overconfident

# In the order in which they run: the quick ones first, so that the first problem shows early.
CHECKS = (overconfident.CHECK,)
