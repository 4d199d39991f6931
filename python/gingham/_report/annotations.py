"""What a set of samples has in common, going by their annotations."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.special import ndtr

from gingham._base.discoveries import false_discovery_rates
from gingham._base.words import amount
from gingham._enrichment.hypergeometric import upper_tail

FDR = 0.05
# Among thousands of samples, associations too faint to mention are significant.
_LEAST_CORRELATION = 0.3
_MOST_ANNOTATIONS, _MOST_LEVELS, _MOST_CODES = 30, 200, 12
_MOSTLY_NUMBERS = 0.8
_MOST_STRIPS = 4
_BATCH = re.compile(
    r"batch|(?<![a-z])(plate|lane|run|project|study|dataset|cent(er|re)|lab|chip|flow.?cell|pool"
    r"|platform|chemistry|instrument|date)(?![a-z])",
    re.IGNORECASE,
)
_COLUMNS = ["cluster", "annotation", "level", "overlap", "size", "total"]
_COLUMNS += ["median", "others_median", "correlation", "p_value"]


def usable(info: pd.DataFrame) -> pd.DataFrame:
    """The annotations that can describe a set: levels that recur, as categories, and quantities."""
    kept: dict[str, pd.Series[Any]] = {}
    for name, column in info.reset_index(drop=True).items():
        typed = _typed(column, str(name))
        if typed is not None and len(kept) < _MOST_ANNOTATIONS:
            kept[str(name)] = typed
    return pd.DataFrame(kept, index=pd.RangeIndex(len(info))).set_axis(info.index)


def _typed(column: pd.Series[Any], name: str) -> pd.Series[Any] | None:
    codes, levels = pd.factorize(column.astype(object).where(column.astype(object) != ""))
    if len(levels) < 2:
        return None
    numbers = pd.to_numeric(pd.Series(levels, dtype=object), errors="coerce").to_numpy(float)
    parsed, recur = np.isfinite(numbers), 2 * len(levels) <= max(4, (codes >= 0).sum())
    are_codes = recur and (len(levels) <= _MOST_CODES or _BATCH.search(name))
    # A few words among measurements, such as "unknown", are gaps.
    if not are_codes and parsed.mean() >= _MOSTLY_NUMBERS:
        numbers = np.where(parsed, numbers, np.nan)
        return pd.Series(np.append(numbers, np.nan)[codes]) if np.ptp(numbers[parsed]) else None
    numeric = parsed.all()
    if not recur or len(levels) > _MOST_LEVELS:
        return None
    texts = [f"{n:.12g}" for n in numbers] if numeric else list(map(str, levels))
    in_order = np.array(texts)[np.argsort(numbers)] if numeric else sorted(texts)
    labelled = np.array([*texts, None], object)[codes]
    return pd.Series(pd.Categorical(labelled, list(dict.fromkeys(map(str, in_order)))))


class Associations:
    """Tests of each set of samples against each annotation.

    Levels get Fisher's one-sided test, and quantities Wilcoxon's rank-sum test. Samples whose
    annotation is unknown take no part. The false discovery rate is over all the tests.
    """

    def __init__(self, members: NDArray[np.bool_], annotations: pd.DataFrame) -> None:
        """`members` has a line for each set, and `annotations` comes from `usable`."""
        self.annotations, sets = annotations, sp.csr_array(members).astype(np.int64)
        parts = []
        for name, column in annotations.items():
            test = _test_levels if _has_levels(column) else _test_quantity
            parts.append(test(sets, column).assign(annotation=str(name)))
        tests = (pd.concat(parts) if parts else pd.DataFrame()).reindex(columns=_COLUMNS)
        tests["fdr"] = false_discovery_rates(tests["p_value"].to_numpy(float), len(tests))
        # With a handful of samples even a perfect match is not significant, but is worth saying.
        perfect = (tests["correlation"] > 1 - 1e-9) & (tests["size"] > 2)
        clear = (tests["fdr"] <= FDR) & (tests["correlation"] >= _LEAST_CORRELATION)
        #: Those worth reporting, closest first.
        self.found = tests[clear | perfect].sort_values(
            "correlation", ascending=False, kind="stable", ignore_index=True
        )
        self._by_cluster: dict[int, dict[str, list[Any]]] = {}
        for line in self.found.itertuples():
            by_name = self._by_cluster.setdefault(line.cluster, {})  # type: ignore[arg-type]
            by_name.setdefault(str(line.annotation), []).append(line)

    def strength(self, cluster: int) -> float:
        """The set's highest correlation with any annotation, or 0."""
        by_name = self._by_cluster.get(cluster, {})
        return max((lines[0].correlation for lines in by_name.values()), default=0.0)

    def in_words(self, cluster: int, most: int = 3) -> list[tuple[str, str]]:
        """The closest annotations, each with words such as "31 of 33 are Basal"."""
        by_name = list(self._by_cluster.get(cluster, {}).items())
        return [(name, in_words(lines)) for name, lines in by_name[:most]]

    def best_matches(self) -> Iterator[tuple[str, pd.DataFrame]]:
        """For each annotation with levels, the closest set to each level."""
        matches = self.found.dropna(subset="overlap").drop_duplicates(["annotation", "level"])
        for name, lines in matches.groupby("annotation", sort=False):
            yield str(name), lines

    def strips(self, cluster: int | None = None) -> pd.DataFrame:
        """The few annotations to draw: those closest to one set, or else to any."""
        closest = self.found["annotation"].unique()
        if cluster is not None:
            closest = [*self._by_cluster.get(cluster, {}), *closest]
        others = [name for name, column in self.annotations.items() if _has_levels(column)]
        return self.annotations[list(dict.fromkeys([*closest, *others]))[:_MOST_STRIPS]]


def _has_levels(column: pd.Series[Any]) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def _indicators(column: pd.Series[Any]) -> sp.csr_array:
    """Samples by levels."""
    codes = column.cat.codes.to_numpy()
    known = np.flatnonzero(codes >= 0)
    shape = len(codes), len(column.cat.categories)
    return sp.csr_array((np.ones(len(known), np.int64), (known, codes[known])), shape)


def _test_levels(sets: sp.csr_array, column: pd.Series[Any]) -> pd.DataFrame:
    levels = _indicators(column)
    table, n = (sets @ levels).toarray(), int(levels.sum())
    cluster, level = np.indices(table.shape).reshape(2, -1)
    overlap, size, total = table.ravel(), table.sum(axis=1)[cluster], levels.sum(axis=0)[level]
    spread = np.sqrt(1.0 * size * (n - size) * total * (n - total))
    tests = {"cluster": cluster, "level": column.cat.categories[level]}
    tests |= {"overlap": overlap, "size": size, "total": total}
    tests["correlation"] = (n * overlap - size * total) / np.maximum(spread, 1)
    return pd.DataFrame(tests | {"p_value": upper_tail(overlap, size, total, n)})


def _test_quantity(sets: sp.csr_array, column: pd.Series[Any]) -> pd.DataFrame:
    """The rank sum's normal score is sqrt(n - 1) times the correlation of ranks and membership."""
    known = column.notna().to_numpy()
    values, ranks = column.to_numpy()[known], column.rank().to_numpy()[known]
    members, n = sets[:, known], len(values)
    size = members.sum(axis=1)
    spread = np.sqrt(1.0 * size * (n - size)) * ranks.std()
    correlation = members @ (ranks - ranks.mean()) / np.where(spread > 0, spread, np.inf)
    medians = np.full((2, len(size)), np.nan)
    for cluster in np.flatnonzero(np.abs(correlation) >= _LEAST_CORRELATION):
        inside = members[[cluster]].indices
        medians[:, cluster] = np.median(values[inside]), np.median(np.delete(values, inside))
    return pd.DataFrame(
        {
            "cluster": np.arange(len(size)),
            "level": np.where(correlation > 0, "higher", "lower"),
            "size": size,
            "median": medians[0],
            "others_median": medians[1],
            "correlation": np.abs(correlation),
            "p_value": 2 * ndtr(-np.abs(correlation) * np.sqrt(n - 1)),
        }
    )


def in_words(lines: list[Any]) -> str:
    """Lines of `Associations.found` about one set and one annotation."""
    if pd.isna(lines[0].overlap):
        medians = f"median {amount(lines[0].median)}, others {amount(lines[0].others_median)}"
        return f"{lines[0].level} ({medians})"
    first, *others = sorted(lines[:3], key=lambda line: -line.overlap)
    parts = [f"{first.overlap:,.0f} of {first.size:,.0f} are {first.level}"]
    parts += [f"{line.overlap:,.0f} {line.level}" for line in others]
    return ", ".join(parts) if others else f"{parts[0]} ({first.total:,.0f} in all)"


def batch_shares(lines: NDArray[Any], annotations: pd.DataFrame) -> pd.DataFrame:
    """The share of each line's variance that each annotation named like a batch explains.

    It is the adjusted R squared of a one-way analysis of variance, so 0 by chance.
    """
    shares = {}
    for name, column in annotations.items():
        if _BATCH.search(str(name)) and _has_levels(column):
            known = column.notna().to_numpy()
            levels, values = _indicators(column)[known], np.nan_to_num(lines[:, known])
            centred, (n, k) = values - values.mean(axis=1, keepdims=True), levels.shape
            between = ((centred @ levels) ** 2 / levels.sum(axis=0)).sum(axis=1)
            explained = between / np.maximum((centred**2).sum(axis=1), np.finfo(float).tiny)
            shares[name] = 1 - (1 - explained) * (n - 1) / max(n - k, 1)
    return pd.DataFrame(shares, index=range(len(lines)))
