"""Gene sets against the clusters' rows."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from gingham import enrichment
from gingham._base.words import count, cut
from gingham._io.files import FileError
from gingham._io.gene_sets import as_pairs, count_known, read_gmt
from gingham._report.annotations import FDR
from gingham._report.result import Fact, Input, Result, Table

_MOST_TRIED = 20


@dataclass
class GeneSets:
    #: Whatever `enrichment` takes.
    source: Any
    encoding: str
    #: What the sets call each row of the matrix.
    names: pd.Index[Any]
    given: Input
    universe: Literal["all", "annotated"]

    @classmethod
    def match(
        cls,
        source: Any,
        row_info: pd.DataFrame,
        encoding: str = "utf-8",
        universe: Literal["all", "annotated"] = "all",
    ) -> GeneSets:
        """Pairs the sets with the row names or the annotation they know best, before any fit."""
        is_file = isinstance(source, str | os.PathLike)
        pairs = read_gmt(source, encoding) if is_file else as_pairs(source)
        candidates = {"the row names": row_info.index}
        for heading, column in list(row_info.items())[:_MOST_TRIED]:
            candidates[repr(heading)] = pd.Index(column)
        best = max(candidates, key=lambda name: count_known(candidates[name], pairs))
        names = candidates[best]
        try:
            known = enrichment(np.zeros(len(names)), source, names=names, encoding=encoding).attrs
        except ValueError as error:
            origin = source if is_file else "gene_sets"
            raise FileError.at(origin, None, str(error).partition("; translate")[0]) from None
        note = f"matched {known['matched']:,} of {count(known['universe'], 'gene')}, by {best}"
        title = Path(source).name if is_file else "Gene sets"
        given = Input(title, count(pairs["term"].nunique(), "gene set"), [note])
        return cls(source, encoding, names, given, universe)

    def test(self, model: Any) -> pd.DataFrame:
        return enrichment(
            model, self.source, names=self.names, universe=self.universe, encoding=self.encoding
        )

    def add_table(self, result: Result, tests: pd.DataFrame, noun: str) -> None:
        """`noun` is what the other tables call a cluster."""
        tests = tests.rename(columns={"cluster": noun})
        enriched = tests[tests["fdr"] <= FDR]
        size = tests.attrs["universe"]
        among = f"all {size:,} genes" if self.universe == "all" else f"the {size:,} annotated genes"
        caption = (
            f"The sets that are over-represented among {among}, at {FDR:.0%} false discoveries."
        )
        table = Table("enrichment", "Enrichment", tests, caption, enriched, folded=True)
        result.tables.insert(1, table)
        result.inputs.append(self.given)
        result.findings["universe"] = self.universe
        result.findings["n_enriched"] = n_enriched = enriched[noun].nunique()
        result.remarks.append(
            f"{count(n_enriched, noun)} enriched for a gene set, at {FDR:.0%} false discoveries, "
            f"among {among}."
        )


def in_words(tests: pd.DataFrame) -> dict[Any, Fact]:
    """The three best sets of each cluster that has any."""
    best: dict[Any, list[str]] = {}
    for line in tests[tests["fdr"] <= FDR].groupby("cluster").head(3).to_dict("records"):
        described = str(line["description"]).lower() not in ("", "na", str(line["term"]).lower())
        described = described and not str(line["description"]).startswith("http")
        term = cut(f"{line['term']} {line['description']}" if described else str(line["term"]), 60)
        share = f"{line['overlap']} of {line['term_size']}"
        best.setdefault(line["cluster"], []).append(f"{term} ({share})")
    return {cluster: ("gene sets", "; ".join(terms)) for cluster, terms in best.items()}
