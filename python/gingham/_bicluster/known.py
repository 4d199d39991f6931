"""Biclusters whose columns are given: the rows that set each known group apart."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham._bicluster.activities import Floats, Masks, Values
from gingham._bicluster.contrasts import compare
from gingham._bicluster.detection import switched_rows

#: The false discovery rate of a known group's rows.
MAX_Q_VALUE = 0.05


@dataclass(frozen=True)
class KnownGroups:
    """Each array has a line for each group that some row sets apart."""

    labels: pd.Index
    #: The group's columns, and those that it was compared with.
    columns: Masks
    others: Masks
    #: The members' changes, with 0 for the other rows, and the q-values of all rows.
    changes: Floats
    q_values: Floats

    @classmethod
    def none(cls, shape: tuple[int, int]) -> KnownGroups:
        columns, rows = np.zeros((0, shape[1]), bool), np.zeros((0, shape[0]))
        return cls(pd.Index([]), columns, columns, rows, rows)


def number_groups(labels: pd.Series) -> tuple[NDArray[np.intp], pd.Index]:
    """Each column's group, or -1, and the groups' labels.

    Numbers and categories keep their order, and text that of its first appearance.
    """
    labels = labels.mask(labels.isin([-1, "-1"])).infer_objects()
    is_ordered = isinstance(labels.dtype, pd.CategoricalDtype) or labels.dtype.kind in "biuf"
    groups, names = pd.factorize(labels, sort=is_ordered)
    if len(names) == 1 and groups.min() == 0:
        raise ValueError("known_columns puts every column in one group, so leaves no comparison")
    return groups, pd.Index(list(pd.Series(names).convert_dtypes()))


def find_known(
    values: Values, groups: NDArray[np.intp], labels: pd.Index, batches: NDArray[np.intp] | None
) -> KnownGroups:
    """Compare each group with the other groups or, if it is the only one, with all other columns.

    Of two groups, the first is the second's mirror image, and serves as its reference.
    """
    wanted = np.arange(len(labels))[1 if len(labels) == 2 else 0 :]
    if len(labels) == 1:
        groups = np.where(groups < 0, 1, groups)
    used = groups >= 0
    batches = np.zeros(len(groups), np.intp) if batches is None else batches
    part = values if used.all() else values[:, used]
    changes, q_values = compare(part, groups[used], batches[used], wanted)
    changes = np.where(q_values <= MAX_Q_VALUE, changes, 0)
    columns = groups == wanted[:, None]
    others = used & ~columns
    changes += switched_rows(values, columns, others)
    found = changes.any(axis=1)
    return KnownGroups(
        labels[wanted[found]], columns[found], others[found], changes[found], q_values[found]
    )
