"""FLOC beside FastICA and hierarchical clustering, on real data with known answers."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning

from benches._timing import timed
from gingham import FLOC
from gingham.metrics._biclusters import jaccard
from gingham.preprocessing import Preprocessor

Masks = NDArray[np.bool_]
Floats = NDArray[np.float64]
#: From a matrix and its number of classes, sets of genes and sets of samples.
Method = Callable[[Floats, int], tuple[Masks, Masks]]

REGULONS = {
    "E. coli": "ecoli_precise",
    "S. aureus": "saureus_precise",
    "Yeast, Spellman": "yeast_spellman",
    "Yeast, Tavazoie": "yeast_tavazoie",
}
CLASSES = {"Cell lines": "sc_mixology", "Blood cells": "sc_pbmc68k", "Airway": "rnaseq_airway"}
TUMOURS = ("souto_", "tcga_", "bladder_")


def floc(X: Floats, classes: int) -> tuple[Masks, Masks]:
    model = FLOC(random_state=0).fit(X)
    return model.rows_, model.columns_


def ica(X: Floats, classes: int) -> tuple[Masks, Masks]:
    """Genes beyond 4 standard deviations of a source; samples beyond 1 of its activity."""
    model = FastICA(min(30 if classes else 100, X.shape[1] // 2), random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        sources = model.fit_transform(_centred(X)).T
    activities = _centred(model.mixing_.T)
    activities *= np.sign((activities**3).sum(axis=1, keepdims=True))
    return abs(sources) > 4, activities > activities.std(axis=1, keepdims=True)


def hierarchical(X: Floats, classes: int) -> tuple[Masks, Masks]:
    """Genes by average linkage, cut at a correlation of 0.6; samples by Ward, told the classes."""
    centred = _centred(X)
    if classes:
        labels = fcluster(linkage(centred.T, "ward"), classes, "maxclust")
    else:
        unit = centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-12)
        distances = squareform(1 - unit @ unit.T, checks=False).clip(0)
        labels = fcluster(linkage(distances, "average"), 0.4, "distance")
    sets = labels == np.flatnonzero(np.bincount(labels) >= (1 if classes else 4))[:, None]
    return sets, sets


METHODS: dict[str, Method] = {"`FLOC()`": floc, "FastICA": ica, "Hierarchical": hierarchical}


def compare(folder: Path) -> Iterator[dict[str, Any]]:
    for label, name in REGULONS.items():
        X = _read(folder / name)
        lines = (folder / name / "modules.gmt").read_text().splitlines()
        known = np.array([X.index.isin(line.split("\t")[2:]) for line in lines])
        runs = {key: timed(partial(fit, X.to_numpy(), 0), 1) for key, fit in METHODS.items()}
        scores = {key: _regulon_f1(known, rows) for key, (_, (rows, _)) in runs.items()}
        yield {"Data": f"{label}: regulons", **scores, "FLOC, seconds": runs["`FLOC()`"][0]}
    paths = sorted(path for path in folder.iterdir() if path.name.startswith(TUMOURS))
    tumours = pd.DataFrame([_class_scores(path, beyond_chance=True) for path in paths])
    yield {"Data": f"{len(paths)} tumour sets: classes, beyond chance", **tumours.mean()}
    first = pd.DataFrame([_class_scores(path, beyond_chance=True, most=10) for path in paths])
    yield {"Data": "The same, among the first ten", **first.mean()}
    for label, name in CLASSES.items():
        yield {"Data": f"{label}: classes", **_class_scores(folder / name, beyond_chance=False)}


def known_groups(folder: Path) -> Iterator[dict[str, Any]]:
    """Three wild-type libraries against three, scored on the genes that change in the mutant."""
    counts = pd.read_csv(folder / "rnaseq_fission/matrix.tsv.gz", sep="\t", index_col=0)

    def fit(first: str, second: str) -> FLOC:
        part = counts[[f"{name}_r{i}" for name in (first, second) for i in (1, 2, 3)]]
        X = Preprocessor.for_expression(part).fit_transform(part)
        return FLOC(random_state=0).fit(X, known_columns=[0, 0, 0, 1, 1, 1])

    for time, changed in pd.read_csv(folder / "rnaseq_fission/changed.csv").groupby("time"):
        genes = fit("wt_0", f"wt_{time}").get_names(0)[0]
        strains = fit(f"wt_{time}", f"mut_{time}")
        yield {
            "Minutes": time,
            "Genes found": len(genes),
            "Recall": changed["gene"].isin(genes).mean(),
            "Between strains: biclusters": strains.n_clusters_,
            "Their genes": int(strains.rows_.sum()),
        }


def _read(folder: Path) -> pd.DataFrame:
    """Genes by samples on a log scale; of counts, the most variable genes."""
    X = pd.read_csv(folder / "matrix.tsv.gz", sep="\t", index_col=0, converters={0: str})
    if all(dtype.kind == "i" for dtype in X.dtypes):
        X = (X / X.sum() * min(1e6, X.sum().median()) + 1).apply(np.log2)
        X = X[(X > 0).sum(axis=1) >= 3]
        X = X.loc[X.var(axis=1).nlargest(2000 if X.shape[1] > 100 else 5000).index]
    return X


def _centred(X: Floats) -> Floats:
    centred: Floats = np.nan_to_num(X - np.nanmean(X, axis=1, keepdims=True))
    return centred


def _matches(known: Masks, found: Masks) -> Floats:
    """The Jaccard index of each known set with each found one."""
    return jaccard((known, np.ones((len(known), 1))), (found, np.ones((len(found), 1))))


def _regulon_f1(known: Masks, found: Masks) -> float:
    """The harmonic mean of recovery and relevance, over the genes of regulons of five or more."""
    known = known[known.sum(axis=1) >= 5]
    known, found = known[:, known.any(axis=0)], found[:, known.any(axis=0)]
    matches = _matches(known, found[found.sum(axis=1) >= 3])
    if not matches.size:
        return 0.0
    return float(2 / (1 / matches.max(axis=1).mean() + 1 / matches.max(axis=0).mean()))


def _class_scores(
    folder: Path, *, beyond_chance: bool, most: int | None = None
) -> dict[str, float]:
    """The mean over classes of the best match: of the first 30 sets, or of `most`, less chance."""
    X, rng = _read(folder), np.random.default_rng(0)
    samples = pd.read_csv(folder / "samples.tsv", sep="\t", dtype=str, index_col="sample")
    known = pd.get_dummies(samples["class"].reindex(X.columns)).to_numpy().T
    labelled = known.any(axis=0)

    def score(found: Masks) -> float:
        return float(_matches(known[:, labelled], found).max(axis=1, initial=0).mean())

    runs = {key: timed(partial(fit, X.to_numpy(), len(known)), 1) for key, fit in METHODS.items()}
    scores = {}
    for key, (_, (_, columns)) in runs.items():
        found = columns[:most, labelled]
        chance = np.mean([score(rng.permuted(found, axis=1)) for _ in range(20)])
        scores[key] = score(found) - float(chance) if beyond_chance else score(found[:30])
    return scores | {"FLOC, seconds": runs["`FLOC()`"][0]}
