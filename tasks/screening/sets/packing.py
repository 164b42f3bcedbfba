"""Picks as many disjoint groups of mutually compatible items as it can, and of those the best."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, LinearConstraint, linprog, milp
from scipy.sparse import csc_array

Group = tuple[int, ...]
# A limit on nodes rather than on time keeps the outcome the same on every machine.
_SOLVER_OPTIONS = {"node_limit": 200, "mip_rel_gap": 0.002}
# While there are fewer groups than this, every way to grow them is tried.
_MAX_GROUPS = 3000
_SHORTLIST, _RUNNERS_UP = 60, 10


def groups_among(
    compatible: NDArray[np.bool_], affinity: NDArray[np.float64], size: int
) -> dict[Group, float]:
    """The compatible groups of this size, each with its mean affinity.

    Where there are too many to list, each smaller group grows only by its best addition.
    """
    members = np.argwhere(np.triu(compatible, 1))
    for grown in range(3, size + 1):
        fitting = np.asarray(compatible[members].all(axis=1))
        # Each larger group is reached from as many smaller ones as it has members.
        if fitting.sum() <= _MAX_GROUPS * grown:
            rows, additions = np.nonzero(fitting)
        else:
            rows = np.flatnonzero(fitting.any(axis=1))
            additions = np.where(fitting, affinity[members].sum(axis=1), -np.inf).argmax(axis=1)[rows]
        members = np.unique(np.sort(np.column_stack([members[rows], additions])), axis=0)
    ones, others = np.triu_indices(size, 1)
    means = np.ascontiguousarray(affinity[members[:, ones], members[:, others]]).mean(axis=1)
    return dict(zip(map(tuple, members.tolist()), means.tolist(), strict=True))


def pack(scores: Mapping[Group, float]) -> list[Group]:
    """The most disjoint groups, and among those the highest in score (0 to 1). The best come first."""
    groups = sorted(scores, key=lambda group: (-scores[group], group))
    if len(groups) <= 1:
        return groups
    members = np.array(groups)
    items = np.unique(members)
    membership = (members == items[:, None, None]).any(axis=2)
    gains = 1 + np.array([scores[group] for group in groups]) * members.shape[1] / len(items)
    listed = _shortlist(membership, gains) if len(groups) > _SHORTLIST else np.arange(len(groups))
    result = milp(
        -gains[listed],
        constraints=LinearConstraint(membership[:, listed].astype(float), ub=1),
        integrality=np.ones(len(listed)),
        bounds=Bounds(0, 1),
        options=dict(_SOLVER_OPTIONS),
    )
    return groups[:1] if result.x is None else [groups[index] for index in listed[result.x > 0.5]]


def _shortlist(membership: NDArray[np.bool_], gains: NDArray[np.float64]) -> NDArray[np.int_]:
    """The groups that do best in the linear relaxation. Over thousands, the solver takes many seconds.

    The group with the largest fraction is then taken and the rest is looked at again, until none is left.
    So the list also holds groups that go with one another.
    """
    left, listed = np.arange(len(gains)), set[int]()
    while len(left):
        part = membership[:, left]
        most = part.any(axis=1).sum() // part[:, 0].sum()
        relaxed = linprog(
            -gains[left],
            A_ub=csc_array(np.vstack([part, np.ones(len(left))])),
            b_ub=[*np.ones(len(part)), most],
            options={"presolve": False},
        )
        reduced_costs = relaxed.lower.marginals.round(6)
        listed.update(left[np.argsort(reduced_costs, kind="stable")[: _RUNNERS_UP if listed else _SHORTLIST]])
        taken = np.argmax(relaxed.x.round(6))
        listed.add(left[taken])
        left = left[~part[part[:, taken]].any(axis=0)]
    return np.array(sorted(listed))
