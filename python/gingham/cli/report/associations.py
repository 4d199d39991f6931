"""How a result's clusters follow the samples' annotations, as a table."""

from __future__ import annotations

import pandas as pd

from gingham._findings.annotations import FDR
from gingham.cli.report.result import Table


def table(found: pd.DataFrame) -> Table:
    caption = (
        f"Annotations that set a cluster apart, at a false discovery rate of {FDR:.0%}, and "
        "perfect matches. Overlap of its size samples have the level, which total have in all."
    )
    found = found.astype({"overlap": "Int64", "size": "Int64", "total": "Int64"})
    return Table("associations", "Annotations", found, caption, folded=True)
