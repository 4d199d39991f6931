"""Drug-safety signals: their quality, their speed, and the readers' speed."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from benches._timing import timed
from gingham import pharmacovigilance as pv
from gingham.datasets import make_reports

SIZES = [(20_000, 200, 400, 300), (219_340, 2142, 4216, 3000), (3_700_000, 2142, 4216, 3000)]
REAL = ["caers_2012", "vaers_1999_2000", "faers_2022q3", "vaers_1990_2015"]
SEEDS = 5


def run(data: Path | None) -> Iterator[tuple[str, pd.DataFrame]]:
    yield "Signals against known causes", quality()
    yield "Signals by number of reports", pd.DataFrame(map(scale, SIZES))
    yield "The two-step analysis", pd.DataFrame(map(two_steps, SIZES[:2]))
    yield "Reading a FAERS quarter", reading()
    yield "Planted interactions", planted_interactions()
    if data:
        yield "Causes planted on real reports", planted_causes(data / "reports/vaers_1990_2006")
        yield "OMOP's controls among reports of several drugs", controls(data)
        yield (
            "Signals in real reports",
            pd.DataFrame(real(data / "reports" / name) for name in REAL),
        )


def from_frame(frame: pd.DataFrame, causes: pd.DataFrame, score: str, flag: str) -> np.ndarray:
    """Scores and flags for every pair; those never reported come last."""
    cells = causes.index.get_indexer(frame["drug"]), causes.columns.get_indexer(frame["effect"])
    found = np.zeros((2, *causes.shape))
    found[:, cells[0], cells[1]] = frame[score].rank(), frame.eval(flag)
    return found


def lasso(reports: pv.Reports) -> np.ndarray:
    """The usual way to adjust: an L1 logistic regression of each effect on all drugs."""
    X, Y = reports.drugs.astype(float), reports.effects.tocsc()
    l1 = {"penalty": "l1"} if LogisticRegression().penalty == "l2" else {"l1_ratio": 1}
    model = LogisticRegression(solver="liblinear", C=0.3, random_state=0, **l1)
    outcomes = (Y[:, [effect]].toarray().ravel() for effect in range(Y.shape[1]))
    slopes = np.array(
        [model.fit(X, y).coef_[0] if y.any() else np.zeros(X.shape[1]) for y in outcomes]
    )
    return np.array([slopes.T, slopes.T > 0])


def quality() -> pd.DataFrame:
    lines = []
    for seed in range(SEEDS):
        reports, causes = make_reports(strata=True, random_state=seed)
        adjusting, adjusted = timed(partial(pv.detect_signals, reports))
        counting, plain = timed(partial(pv.disproportionality, reports))
        methods = {
            "`detect_signals`": (adjusting, from_frame(adjusted, causes, "score", "signal")),
            "IC025 > 0": (counting, from_frame(plain, causes, "ic025", "ic025 > 0")),
            "EB05 >= 2": (counting, from_frame(plain, causes, "eb05", "eb05 >= 2")),
        }
        if not seed:
            methods["scikit-learn's lasso"] = timed(partial(lasso, reports), 1)
        for method, (seconds, found) in methods.items():
            truth, (scores, flags) = causes.to_numpy().ravel(), found.reshape(2, -1)
            lines.append(
                {
                    "Method": method,
                    "Seconds": seconds,
                    "Average precision": average_precision_score(truth, scores),
                    "Causes flagged, %": 100 * flags[truth].mean(),
                    "False flags, %": 100 * flags[~truth].sum() / flags.sum(),
                }
            )
    return pd.DataFrame(lines).groupby("Method", sort=False).mean().reset_index()


def scale(size: tuple[int, ...]) -> dict[str, object]:
    reports, causes = make_reports(*size, strata=True, random_state=0)
    seconds, found = timed(partial(pv.detect_signals, reports), 1)
    scores = pv.score_ranking(found, causes.stack().loc[lambda cause: cause].index)
    return {
        "Reports": size[0],
        "Drugs x effects": f"{size[1]:,} x {size[2]:,}",
        "Pairs": len(found),
        "`detect_signals`, s": seconds,
        "Causes flagged, %": 100 * scores["sensitivity"],
        "False flags, %": 100 * (1 - scores["precision"]),
    }


def two_steps(size: tuple[int, ...]) -> dict[str, object]:
    reports, causes = make_reports(*size, random_state=0)
    seconds, result = timed(partial(pv.two_step, reports, random_state=0), 1)
    first, second = result.contingency_model, result.report_model

    def shares(labels: list[np.ndarray], blocks: pd.DataFrame) -> str:
        cells = (np.ix_(labels[0] == k, labels[1] == h) for k, h in blocks.head(10).to_numpy())
        found = [100 * causes.to_numpy()[block].mean() for block in cells]
        return f"{np.mean(found):.0f} ({min(found):.0f} to {max(found):.0f})"

    intense = first.summary().sort_values("ratio", ascending=False)[
        ["row_cluster", "column_cluster"]
    ]
    striking = result.profiles()[["drug_cluster", "effect_cluster"]]
    return {
        "Reports": size[0],
        "Seconds": seconds,
        "Causes in step 1, %": shares([first.row_labels_, first.column_labels_], intense),
        "Causes in step 2, %": shares(second.column_labels_, striking),
        "At random, %": 100 * causes.to_numpy().mean(),
    }


def planted_causes(folder: Path) -> pd.DataFrame:
    """Common real effects, redrawn at their rates by stratum. One vaccine multiplies each."""
    reports, lines = pv.read_paths(folder), []
    drugs, info = reports.drugs.tocsc(), reports.info
    cell = info.groupby(
        [np.floor(info["age"]), "sex", "year"], dropna=False, observed=True
    ).ngroup()
    totals = reports.effects.sum(0)
    for ratio, seed in product((3, 2), range(2)):
        rng, causes, effects = np.random.default_rng(seed), [], []
        for like in rng.choice(np.flatnonzero((totals > 500) & (totals < 2000)), 60):
            rate = (
                pd.Series(reports.effects[:, [like]].toarray().ravel())
                .groupby(cell)
                .transform("mean")
            )
            causes.append(rng.choice(np.flatnonzero(rate.to_numpy() @ drugs >= 30)))
            effects.append(
                rng.random(len(rate)) < rate * ratio ** drugs[:, [causes[-1]]].toarray().ravel()
            )
        found = pv.detect_signals(pv.Reports(reports.drugs, np.transpose(effects), info=info))
        true = found["drug"] == np.take(causes, found["effect"])
        lines.append(
            {
                "Ratio": ratio,
                "Causes flagged, %": 100 * found["signal"][true].mean(),
                "False flags, %": 100 * (~true)[found["signal"]].mean(),
                "Intervals that hold the ratio, %": 100
                * found[true].eval(f"adjusted_lower < {ratio} < adjusted_upper").mean(),
            }
        )
    return pd.DataFrame(lines).groupby("Ratio", sort=False).mean().reset_index()


def planted_interactions() -> pd.DataFrame:
    """New effects that are five times as common with two drugs, in about 30 of their reports."""
    reports, rng = make_reports(100_000, random_state=0).reports, np.random.default_rng(0)
    drugs, lines = reports.drugs.tocsc(), []
    joint, totals = sp.triu(drugs.T @ drugs, 1).tocoo(), drugs.sum(0)
    apart = 1 - joint.data / np.minimum(totals[joint.row], totals[joint.col])
    for kind, eligible in ("half or more", apart >= 0.5), ("less than half", apart < 0.5):
        chosen = rng.choice(np.flatnonzero(eligible & (joint.data >= 200)), 40, replace=False)
        first, second = joint.row[chosen], joint.col[chosen]
        both = (drugs[:, first] * drugs[:, second]).toarray()
        effects = rng.random(both.shape) < 6 / joint.data[chosen] * 5**both
        extended = pv.Reports(reports.drugs, sp.hstack([effects, reports.effects]))
        found = pv.interactions(extended)
        flagged = found.loc[found["signal"], ["drug", "other_drug", "effect"]].to_numpy()
        planted = np.column_stack([first, second, np.arange(len(chosen))])
        flagged = np.column_stack([np.sort(flagged[:, :2]), flagged[:, 2]])
        flags, truths = set(map(tuple, flagged)), set(map(tuple, planted))
        lines.append(
            {
                "The rarer drug is alone in": kind,
                "Flagged, %": 100 * len(flags & truths) / len(truths),
                "False flags": len(flags - truths),
            }
        )
    return pd.DataFrame(lines)


def controls(data: Path) -> pd.DataFrame:
    """How many of OMOP's true and false pairs each rule raises."""
    reports = pv.read_paths(data / "reports/faers_2014_2024_multidrug")
    folder = data / "references/omop"
    found = pv.detect_signals(reports, groups=folder / "groups.csv.gz")
    known = [pd.read_csv(folder / f"{kind}.csv.gz") for kind in ("positives", "negatives")]
    rules = {
        "`signal`": found["signal"],
        "`signal` or `possible`": found["signal"] | (found["verdict"] == "possible"),
        "IC025 > 0": found["ic025"] > 0,
    }
    lines = []
    for rule, flags in rules.items():
        scores = pv.score_ranking(found.assign(signal=flags), *known)
        true = round(scores["sensitivity"] * scores["positives"])
        false = round((1 - scores["specificity"]) * scores["negatives"])
        lines.append({"Rule": rule, "True pairs": true, "False pairs": false})
    return pd.DataFrame(lines)


def write_quarter(reports: pv.Reports, folder: Path) -> None:
    """In the FDA's layout, padded to about its width."""
    cases = pd.DataFrame({"caseid": 20_000_000 + np.arange(len(reports))})
    cases.insert(0, "primaryid", 10 * cases["caseid"] + 1)
    drugs, effects = reports.drugs.tocoo(), reports.effects.tocoo()
    names, patients = reports.drug_names[drugs.col], reports.info[["age", "sex"]]
    padding = {f"field{position}": "text" for position in range(15)}
    tables = {
        "DEMO": cases.assign(caseversion=1, fda_dt=20240201, **patients, age_cod="YR", **padding),
        "DRUG": cases.iloc[drugs.row].assign(
            role_cod="PS", drugname=names, prod_ai=names, **padding
        ),
        "REAC": cases.iloc[effects.row].assign(pt=reports.effect_names[effects.col]),
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}24Q1.txt", sep="$", index=False)


def reading() -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as name:
        write_quarter(
            make_reports(400_000, 5000, 10_000, strata=True, random_state=0).reports, Path(name)
        )
        files = list(Path(name).iterdir())
        line = {
            "Megabytes": sum(file.stat().st_size for file in files) / 1e6,
            "`read_faers`, s": timed(partial(pv.read_faers, name))[0],
            "pandas' `read_csv` alone, s": timed(lambda: [pd.read_csv(f, sep="$") for f in files])[
                0
            ],
        }
    return pd.DataFrame([line])


def real(folder: Path) -> dict[str, object]:
    reading, reports = timed(partial(pv.read_paths, folder), 1)
    detecting, found = timed(partial(pv.detect_signals, reports), 1)
    return {
        "Set": f"`{folder.name}`",
        "Reports": len(reports),
        "Reading, s": reading,
        "`detect_signals`, s": detecting,
        "`two_step`, s": timed(partial(pv.two_step, reports, random_state=0), 1)[0],
        "IC025 > 0": int((found["ic025"] > 0).sum()),
        "Signals": int(found["signal"].sum()),
        "Episodes": found["episode"].nunique(),
    }
