"""A fitted biclustering as a result."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from gingham._base.advice import option
from gingham._base.words import count, fitting, readable, some
from gingham._report import associations, gene_sets
from gingham._report.annotations import batch_shares
from gingham._report.biclusters.modules import MOST_MAPPED, SHORT_LIST, Modules, leaders_first
from gingham._report.common import annotated, first_of_each, settings_of
from gingham._report.result import Card, Fact, Input, Result, Section, Table

# These keep the page under 5 MB; the tables list every bicluster.
_MOST_CARDS, _MOST_HEATMAPS = 300, 100
_MOST_PRINTED, _NAMES_IN_VIEW, _NAMES_UNFOLDED = 6, 10, 40
_LINE_LENGTH, _SAMPLES_NAMED = 80, 6
# A batch that explains more of a module's activity than this is most of what the module shows.
_MOSTLY = 0.5


def describe(
    modules: Modules, inputs: list[Input], sets: gene_sets.GeneSets | None = None
) -> Result:
    model, summary = modules.model, _summary(modules)
    covered = f"{model.rows_.any(axis=0).sum():,} of {count(model.rows_.shape[1], 'gene')}"
    result = Result(
        command="bicluster",
        headline=f"Found {count(len(modules), 'bicluster')}, with {covered}",
        inputs=inputs,
        settings=settings_of(model),
        findings={"n_biclusters": len(modules)},
        overview=summary,
        tables=list(_tables(modules, summary)),
        models={"model": model},
        files={"biclusters.gmt": partial(_write_gene_sets, modules)},
    )
    enriched = {}
    if sets:
        tests = sets.test(model)
        sets.add_table(result, tests, "bicluster")
        enriched = gene_sets.in_words(tests)
    if len(modules):
        _add_findings(result, modules, enriched)
    else:
        result.headline = "Found no biclusters"
        result.remarks += filter(None, [getattr(model, "why_none_", None)])
    return result


def _add_findings(result: Result, modules: Modules, enriched: dict[int, Fact]) -> None:
    shares = batch_shares(modules.activities, modules.associations.annotations)
    result.warnings += _batch_warnings(shares)
    matches, matched = [], []
    for card, sets in associations.best_matches(
        modules.associations, partial(_name_of_set, modules)
    ):
        card.links = [f"bicluster-{position % len(modules)}" for position in sets]
        matches.append(card)
        matched += [position % len(modules) for position in sets]
    wanted = [*modules.short_list, *leaders_first(modules.families, MOST_MAPPED), *matched]
    ranked = list(dict.fromkeys([*wanted, *range(len(modules))]))
    cards = {}
    for place, index in enumerate(ranked[:_MOST_CARDS]):
        card = cards[index] = _card(modules, index)
        card.facts += filter(None, [enriched.get(index)])
        for name, share in shares.iloc[index].items():
            if share > _MOSTLY:
                card.facts.append(("caution", f"{name} explains {share:.0%} of its activity"))
        if place < _MOST_HEATMAPS:
            card.map = partial(modules.heatmap, index)
    leads = []
    for lead, family in modules.short_list.items():
        if lead in cards:
            cards[lead].related = [cards[index] for index in family if index in cards]
            leads.append(cards[lead])

    result.digest = [cards[i] for i in sorted(leaders_first(modules.families, _MOST_PRINTED))]
    if more := len(modules) - len(result.digest):
        result.digest.append(Card("", f"And {more:,} more, which add less to these"))
    result.digest += matches
    about_map = (
        "A bicluster is a set of genes that move together in some of the samples. Each line is "
        "one of the first, named by its leading genes; each column is a sample."
    )
    about_cards = (
        "Each adds most to those before it. Open one for its heatmap, and for the later biclusters "
        "that are most like it. Stability, from 0 to 1, is how well half of the samples give the "
        "same genes; a list above 0.5 usually recurs in new samples."
    )
    result.sections = [Section("map", "Map", about_map, map=modules.overview)]
    if matches:
        result.sections.append(
            Section("matches", "Known groups of samples", cards=matches, tiled=True)
        )
    result.sections.append(Section("modules", "Biclusters", about_cards, leads))


def _card(modules: Modules, index: int) -> Card:
    model, (inside, outside) = modules.model, modules.samples(index)
    up, down = (modules.gene_names[rows] for rows in modules.genes(index))
    genes, samples = count(len(up) + len(down), "gene"), count(len(inside), "sample")
    if modules.is_coherent(index):
        title, sides = f"{genes} that vary together in {samples}", ("together", "opposite")
    else:
        sides, moves = ("up", "down"), "up" if len(up) else "down"
        title = f"{genes} {moves} in {samples}"
        if len(up) and len(down):
            title = f"{count(len(up), 'gene')} up and {len(down):,} down in {samples}"
    if index < len(modules.known_groups):
        title += f" of {readable(str(modules.known_groups[index]))}, at 5% false discoveries"
    elif np.isfinite(model.stabilities_[index]):
        title += f", stability {model.stabilities_[index]:.2f}"
    card = Card(f"bicluster-{index}", f"Bicluster {index}: {title}")
    for side, names in zip(sides, (up, down), strict=True):
        in_view = fitting(names[:_NAMES_IN_VIEW], _LINE_LENGTH)
        if len(names):
            card.facts.append((side, some(names, in_view)))
        if rest := list(names[in_view:]):
            unfolded = fitting(rest[:_NAMES_UNFOLDED], 4 * _LINE_LENGTH)
            card.details.append((f"more {side}", some(rest, unfolded)))
    card.facts += _shared_by_samples(modules, index)
    order = inside if modules.is_coherent(index) else np.r_[inside, outside]
    names, half = modules.matrix.column_names[order], min(_SAMPLES_NAMED, len(order) // 2)
    card.details.append(("strongest in", some(names[:half], half)))
    card.details.append(("weakest in", some(names[::-1][:half], half)))
    return card


def _shared_by_samples(modules: Modules, index: int) -> list[Fact]:
    """About the module's samples, or about the others if they have more in common."""
    found, others = modules.associations, index + len(modules)
    if found.strength(others) <= found.strength(index) + 1e-9:
        return found.in_words(index)
    return [(name, f"of the other samples, {text}") for name, text in found.in_words(others)]


def _name_of_set(modules: Modules, position: int) -> str:
    others, index = divmod(position, len(modules))
    return f"outside bicluster {index}" if others else f"bicluster {index}"


def _batch_warnings(shares: pd.DataFrame) -> Iterator[str]:
    strongest = shares.head(SHORT_LIST)
    for name, column in strongest.items():
        following = int((column > _MOSTLY).sum())
        if 2 * following >= len(strongest):
            yield (
                f"{following} of the first {len(strongest)} biclusters mostly follow {name!r}; "
                "if that is a batch, leave its effects out with " + option(batch=name)
            )


def _summary(modules: Modules) -> pd.DataFrame:
    summary = modules.model.summary().reset_index()
    leads = {i: lead for lead, relatives in modules.families.items() for i in relatives}
    summary["related_to"] = pd.array([leads.get(i) for i in range(len(modules))], "Int64")
    if modules.known_groups:
        summary["group"] = pd.Series(modules.known_groups, dtype=object)
    first = [some(modules.model.get_names(index)[0]) for index in range(len(modules))]
    return summary.assign(first_rows=pd.Series(first, dtype=object))


def _tables(modules: Modules, summary: pd.DataFrame) -> Iterator[Table]:
    model, matrix = modules.model, modules.matrix
    caption = "The residue is the mean squared departure from a shared pattern; lower is tighter."
    yield Table("biclusters", "Biclusters", summary, caption, folded=True)

    at = _members_by(model.rows_, np.abs(model.row_weights_))
    rows = pd.DataFrame({"bicluster": at[0], "row": matrix.row_names[at[1]]})
    rows = rows.assign(inverted=model.inverted_[at], weight=model.row_weights_[at])
    if modules.known_groups:
        rows["q_value"] = model.row_q_values_[at]
    rows = annotated(rows, matrix.row_info, at[1])
    caption = "A gene's weight is its change in the bicluster's samples: negative if it is lower."
    yield Table("rows", "Their genes", rows, caption, first_of_each(rows, "bicluster"), True)

    at = _members_by(model.columns_, modules.activities)
    columns = pd.DataFrame({"bicluster": at[0], "column": matrix.column_names[at[1]]})
    columns = annotated(columns.assign(activity=modules.activities[at]), matrix.column_info, at[1])
    yield Table("columns", "Their samples", columns, "", first_of_each(columns, "bicluster"), True)

    yield activities_table(model.column_activities_, matrix.column_names)
    if modules.associations.annotations.shape[1] and len(modules):
        found = modules.associations.found.rename(columns={"cluster": "bicluster"})
        others, found["bicluster"] = divmod(found["bicluster"], len(modules))
        found.insert(1, "samples", np.where(others, "others", "members"))
        yield associations.table(found)


def activities_table(activities: np.ndarray, names: pd.Index) -> Table:
    frame = pd.DataFrame(activities.T, dtype=float).add_prefix("bicluster_")
    frame.insert(0, "column", names)
    caption = "How strongly each sample shows each bicluster."
    return Table("activities", "Activities", frame, caption, folded=True, most_bytes=200_000)


def _members_by(masks: np.ndarray, strengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a bicluster and a member, with each bicluster's strongest first."""
    bicluster, member = np.nonzero(masks)
    order = np.lexsort((-strengths[bicluster, member], bicluster))
    return bicluster[order], member[order]


def _write_gene_sets(modules: Modules, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for index in range(len(modules)):
            genes, samples = modules.model.get_names(index)
            about = f"{modules.model.kinds_[index]} in {count(len(samples), 'sample')}"
            names = (readable(str(gene)) for gene in genes)
            print(f"bicluster_{index}", about, *names, sep="\t", file=file)
