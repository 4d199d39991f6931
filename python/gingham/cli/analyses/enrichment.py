"""Gene sets against the clusters' rows."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gingham import enrichment
from gingham._base.labelled import LabelledMatrix
from gingham._io.files import FileError
from gingham._io.gene_sets import normalise, read_gmt
from gingham.cli.report.result import Input, Result, Table, count

FDR = 0.05
_MOST_TRIED = 20


class GeneSets(NamedTuple):
    path: Path
    #: What the sets call each row of the matrix.
    names: pd.Index[Any]
    given: Input


def match(path: Path, matrix: LabelledMatrix) -> GeneSets:
    """Pairs the sets with the row names or the annotation they know best, before any fit."""
    pairs = read_gmt(path)
    members = set(normalise(pairs["member"].unique()))
    annotations = list(matrix.row_info.items())[:_MOST_TRIED]
    candidates = {"the row names": matrix.row_names} | {
        repr(n): pd.Index(c) for n, c in annotations
    }
    best = max(candidates, key=lambda name: len(members.intersection(normalise(candidates[name]))))
    try:
        everything = enrichment(np.zeros(matrix.shape[0]), path, names=candidates[best]).attrs
    except ValueError as error:
        raise FileError.at(path, None, str(error).partition("; translate")[0]) from None
    note = (
        f"matched {everything['matched']:,} of {count(everything['universe'], 'gene')}, by {best}"
    )
    given = Input(path.name, count(pairs["term"].nunique(), "gene set"), [note])
    return GeneSets(path, candidates[best], given)


def add(result: Result, sets: GeneSets, model: Any, noun: str) -> None:
    """`noun` is what the other tables call a cluster."""
    found = enrichment(model, sets.path, names=sets.names).rename(columns={"cluster": noun})
    enriched = found[found["fdr"] <= FDR]
    caption = f"The sets that are over-represented at a false discovery rate of {FDR:.0%}."
    result.tables.insert(1, Table("enrichment", "Enrichment", found, caption, enriched))
    result.inputs.append(sets.given)
    result.findings["n_enriched"] = n_enriched = enriched[noun].nunique()
    result.remarks.append(
        f"{count(n_enriched, noun)} enriched for a gene set, at {FDR:.0%} false discoveries."
    )
    for _, best in enriched.drop_duplicates(noun).head(3).iterrows():
        term = f"{best['term']} {best['description']}".strip()[:80]
        result.remarks.append(f"  {noun} {best[noun]}: {term} (fdr {best['fdr']:.1g})")
