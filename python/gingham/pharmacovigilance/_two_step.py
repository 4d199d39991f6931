"""Keribin, Celeux and Robert's two steps: first the table of counts, then the reports."""

from __future__ import annotations

import time
import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.special import rel_entr
from sklearn.cluster import KMeans

from gingham._base.labelled import LabelledMatrix
from gingham._base.parameters import checked, integer
from gingham._base.runtime import COMMON_CONSTRAINTS, draw_seed
from gingham._blocks import BoundWarning
from gingham._blocks.multiple import MultipleLatentBlockModel
from gingham._blocks.settings import MOST_CLUSTERS
from gingham._blocks.single import LatentBlockModel
from gingham.pharmacovigilance._reports import Reports, check_reports, count_pairs

_KMEANS_SAMPLE = 20_000
_NAMED_SHARE = 1 / 3
# Two groups are alike if they share this much of their first few drugs, and of their effects.
_ALIKE, _COMPARED_NAMES = 0.6, 3


@dataclass(eq=False)
class TwoStep:
    """What `two_step` found.

    Attributes
    ----------
    contingency_model : LatentBlockModel
        Of the drugs-by-effects counts. Its block parameters are ratios of observed to expected.
    report_model : MultipleLatentBlockModel
        Of the reports: its rows are reports, its first table drugs and its second effects.
    counts : list of two arrays of shape (n_groups, n_drugs) and (n_groups, n_effects)
        How many reports of each group name each drug and effect.
    """

    contingency_model: LatentBlockModel
    report_model: MultipleLatentBlockModel
    counts: list[NDArray[Any]] = field(repr=False)

    def profiles(self, top: int = 10) -> pd.DataFrame:
        """A line per group of reports, most striking first.

        A group is striking if both some drugs and some effects are far commoner in it than
        overall. It is a pattern in the reports, not proof of cause.

        Parameters
        ----------
        top : int, default=10
            The most names to list.

        Returns
        -------
        pandas.DataFrame
            The ``group`` (a row label of `report_model`) and its ``n_reports``. Then the
            ``drugs`` of its distinctive clusters, commonest first, and the most distinctive
            ``drug_cluster`` with its ``drug_intensity`` (the chance that a report names each of
            its drugs) and ``drug_lift`` over all reports. The same for effects, and the ``score``
            that orders the lines. Its ``name`` is made of its first drugs and effects, and
            ``same_as`` is the first group that has much the same ones, which may be itself.
        """
        if top < 1:
            raise ValueError(f"top must be at least 1, got {top!r}")
        sizes = np.bincount(self.report_model.row_labels_)
        columns: dict[str, Any] = {"group": np.arange(len(sizes)), "n_reports": sizes}
        drugs, drug_contrast = self._describe(0, "drug", top)
        effects, effect_contrast = self._describe(1, "effect", top)
        score = np.sqrt(drug_contrast * effect_contrast)
        frame = pd.DataFrame({**columns, **drugs, **effects, "score": score})
        frame = frame.sort_values("score", ascending=False, kind="stable", ignore_index=True)
        frame.insert(1, "name", list(map(_name, frame["drugs"], frame["effects"])))
        return frame.assign(same_as=frame["group"].to_numpy()[_first_alike(frame)])

    def _describe(self, table: int, kind: str, top: int) -> tuple[dict[str, Any], NDArray[Any]]:
        """Each group's block with the largest ``p log(p / overall)``, and that value."""
        model = self.report_model
        intensity, labels = model.block_parameters_[table], model.column_labels_[table]
        overall = model.row_proportions_ @ intensity
        contrast = rel_entr(intensity, overall)
        best = np.arange(len(contrast)), contrast.argmax(1)
        # Naming only the best block could show a bystander and leave out its culprit.
        distinctive = contrast >= _NAMED_SHARE * contrast[best][:, None]
        distinctive[best] = True
        names = []
        for counts, clusters in zip(self.counts[table], distinctive, strict=True):
            members = np.flatnonzero(clusters[labels] & (counts > 0))
            commonest = members[np.argsort(-counts[members], kind="stable")[:top]]
            names.append(model.column_names_[table][commonest].tolist())
        columns = {
            f"{kind}s": names,
            f"{kind}_cluster": best[1],
            f"{kind}_intensity": intensity[best],
            f"{kind}_lift": (intensity / overall)[best],
        }
        return columns, contrast[best].clip(0)


def _name(drugs: list[Any], effects: list[Any]) -> str:
    return f"{' + '.join(map(str, drugs[:2]))}: {', '.join(map(str, effects[:2]))}"


def _first_alike(profiles: pd.DataFrame) -> list[int]:
    """For each line, the first that has the same name or much the same drugs and effects."""
    lines = profiles.to_dict("records")

    def are_alike(line: dict[Any, Any], other: dict[Any, Any]) -> bool:
        def overlap(kind: str) -> float:
            first, second = (set(of[kind][:_COMPARED_NAMES]) for of in (line, other))
            return len(first & second) / max(min(len(first), len(second)), 1)

        return line["name"] == other["name"] or min(overlap("drugs"), overlap("effects")) >= _ALIKE

    firsts: list[int] = []
    for position, line in enumerate(lines):
        alike = (first for first in sorted(set(firsts)) if are_alike(line, lines[first]))
        firsts.append(next(alike, position))
    return firsts


@checked({"max_clusters": [integer(at_least=2, at_most=MOST_CLUSTERS)], **COMMON_CONSTRAINTS})
def two_step(
    reports: Reports,
    *,
    max_clusters: int = 100,
    random_state: Any = None,
    n_jobs: int | None = None,
    max_time: float | None = None,
    verbose: int = 0,
) -> TwoStep:
    """Group reports, drugs and effects, to see which go together.

    A Poisson block model of the contingency table finds H clusters of drugs and L of effects.
    A Bernoulli model of the reports themselves then searches from (2, H, L), with the reports
    first halved by k-means. It departs from the paper thus:

    - The search is the block models' default, which is far quicker than Bi-KM1.
    - The prior follows each table's density. Beta(2, 100) suits 2%, and real tables are sparser.
    - k-means sees the reports' counts in each cluster, since most reports share no name.
    - The counts are bounded, since with enough reports each name would get its own cluster.
    - `TwoStep.profiles` picks the striking blocks. A block has no error rate, so signals are left
      to `detect_signals`.

    Parameters
    ----------
    reports : Reports
    max_clusters : int, default=100
        The most clusters of reports, of drugs and of effects.
    random_state, n_jobs, max_time, verbose
        As for every estimator. `max_time` covers both steps.

    Returns
    -------
    TwoStep
    """
    check_reports(reports)
    started, rng = time.monotonic(), np.random.default_rng(draw_seed(random_state))
    names, tables = (reports.drug_names, reports.effect_names), (reports.drugs, reports.effects)

    def settings(share_of_time: float) -> dict[str, Any]:
        left = max_time and max(0, share_of_time * max_time - (time.monotonic() - started))
        seed = int(rng.integers(2**31))
        return {"random_state": seed, "n_jobs": n_jobs, "max_time": left, "verbose": verbose}

    counts, ids = count_pairs(*tables), pd.Index(reports.info["id"])
    if not counts.nnz:
        raise ValueError("no report has both a drug and an effect")
    with warnings.catch_warnings():
        # Enough reports give every name a cluster of its own, so the bound is expected to hold.
        warnings.simplefilter("ignore", BoundWarning)
        bounds = (1, max_clusters)
        first = LatentBlockModel(bounds, bounds, family="poisson", dispersion=1, **settings(1 / 3))
        first.fit(LabelledMatrix(counts, *names))

        columns = [first.row_labels_, first.column_labels_]
        rows = _halves(tables, columns, rng)
        by_axis = [(int(labels.max()) + 1, max_clusters) for labels in (rows, *columns)]
        second = MultipleLatentBlockModel(
            by_axis[0], by_axis[1:], family="bernoulli", init=(rows, columns), **settings(1)
        )
        second.fit([LabelledMatrix(tables[side], ids, names[side]) for side in (0, 1)])
    groups = _indicator(second.row_labels_)
    return TwoStep(first, second, [count_pairs(groups, table).toarray() for table in tables])


def _halves(
    tables: tuple[sp.csr_array, ...], labels: list[NDArray[Any]], rng: np.random.Generator
) -> NDArray[Any]:
    """Two groups of reports, by k-means on their numbers of names in each cluster."""
    sums = [table @ _indicator(clusters) for table, clusters in zip(tables, labels, strict=True)]
    points = sp.hstack(sums, format="csr", dtype=float)
    points.indices, points.indptr = points.indices.astype(np.int32), points.indptr.astype(np.int32)
    sample = points[rng.permutation(points.shape[0])[:_KMEANS_SAMPLE]]
    if not (sample.max(0) != sample.min(0)).nnz:
        return np.zeros(points.shape[0], int)
    return KMeans(2, random_state=int(rng.integers(2**31))).fit(sample).predict(points)


def _indicator(labels: NDArray[Any]) -> sp.csr_array:
    rows = np.arange(len(labels) + 1)
    return sp.csr_array((np.ones(len(labels), np.int32), labels, rows))
