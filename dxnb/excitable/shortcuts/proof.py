"""Test a candidate on hosts that had no say in choosing it, beside a control."""

import numpy as np

from dxnb.core.types import Array
from dxnb.data.seeds import Seeds
from dxnb.excitable.shortcuts.shortcut import Evidence, Shortcut
from dxnb.excitable.shortcuts.transplant import Candidate, Transplanter

N_HOSTS, LEAST_HOSTS = 200, 20
_LEVEL, _N_SHOWN = 0.01, 6


def proven(transplanter: Transplanter, candidate: Candidate, seeds: Seeds, labels: Array) -> Shortcut | None:
    """The control pastes the same box from other hosts, which shows what any change there would do."""
    from scipy.stats import binomtest

    label, box = candidate.label, candidate.box
    hosts = transplanter.hosts(label, N_HOSTS, for_proof=True)
    donors = np.resize(candidate.donors, len(hosts))
    is_flipped = transplanter.flips(label, box, donors, hosts)
    if len(hosts) < LEAST_HOSTS or is_flipped.mean() <= candidate.least_rise:
        return None
    control = float(transplanter.flips(label, box, np.roll(hosts, 1), hosts).mean())
    usual = max(control, _flips_without_mark(transplanter, candidate, hosts)) if candidate.is_mark else control
    bar = usual + (1 - usual) * candidate.least_rise
    if binomtest(int(is_flipped.sum()), len(hosts), bar, alternative="greater").pvalue > _LEVEL:
        return None
    carries = np.concatenate([candidate.carries(transplanter.space.admitted(chunk)) for _, chunk in seeds.chunks()])
    train_index, shown = np.flatnonzero(carries & (labels == label)), np.flatnonzero(is_flipped)[:_N_SHOWN]
    if not len(train_index):
        return None
    evidence = Evidence(
        n_hosts=len(hosts),
        n_in_other_classes=int(carries.sum()) - len(train_index),
        is_mark=candidate.is_mark,
        carriers=transplanter.space.admitted(seeds.at(train_index[:_N_SHOWN])),
        hosts=transplanter.x[hosts[shown]],
        host_labels=transplanter.labels[hosts[shown]],
        pasted=transplanter.pasted(box, donors[shown], hosts[shown]),
    )
    column = transplanter.space.column_names[box.left] if transplanter.space.is_table else None
    return Shortcut(label, box, column, float(is_flipped.mean()), control, train_index, evidence)


def _flips_without_mark(transplanter: Transplanter, candidate: Candidate, hosts: Array) -> float:
    """By the same box of the class's other inputs. The stroke of a 1 recurs too, but any other 1's does as much."""
    own = np.flatnonzero(transplanter.labels == candidate.label)
    unmarked = own[~candidate.carries(transplanter.x[own])]
    if 2 * len(unmarked) < len(own):  # Those few may well have the mark, only less exactly.
        return 0.0
    return float(transplanter.flips(candidate.label, candidate.box, np.resize(unmarked, len(hosts)), hosts).mean())
