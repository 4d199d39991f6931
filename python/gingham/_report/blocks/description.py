"""A fitted block model as a result."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham._base.advice import option
from gingham._base.words import amount, count, share, some
from gingham._report import associations, charts, gene_sets
from gingham._report.annotations import Associations, batch_shares
from gingham._report.blocks.groups import Groups
from gingham._report.blocks.standing import in_words
from gingham._report.blocks.tables import by_table
from gingham._report.common import annotated, first_of_each, settings_of
from gingham._report.maps import Positions
from gingham._report.names import legible
from gingham._report.result import Card, Fact, Input, Picture, Result, Section, Table

_MOST_PRINTED, _MOST_MEASURES, _NAMES_IN_VIEW = 8, 4, 8
# With more columns than this, a list of markers says more than a few with their values.
_FEW_COLUMNS = 100
_MOSTLY = 0.5

#: Of each group, if it was measured.
Stability = NDArray[np.float64] | None


def describe(
    groups: Groups,
    inputs: list[Input],
    sets: gene_sets.GeneSets | None = None,
    stability: Stability = None,
) -> Result:
    model, coarse = groups.model, groups.coarse
    tables = _tables(groups)
    findings = {n: getattr(model, f"{n}_") for n in ("n_row_clusters", "n_column_clusters")}
    findings |= {"family": model.family_, "icl": model.icl_, "n_overview_groups": len(groups)}
    headline = f"Found {count(len(groups), 'group')} of rows"
    column_groups = sum(by_table(coarse, "n_column_clusters_"))
    if column_groups < sum(map(len, groups.column_names)):
        headline += f", and {column_groups} of columns"
    result = Result(
        command="cocluster",
        headline=headline,
        inputs=inputs,
        settings=settings_of(model),
        findings=findings,
        overview=tables[1].frame,
        tables=tables,
        pictures=search_pictures(model),
        models={"model": model, "overview": coarse},
        remarks=[*in_words(groups), *_finer_detail(groups)],
        warnings=list(_batch_warnings(groups)),
    )
    inputs[0].notes += _model_notes(groups)
    result.findings["separations"] = coarse.separations_.tolist()
    if stability is not None:
        result.findings["stabilities"] = stability.tolist()
    enriched = {}
    if sets:
        sets.add_table(result, sets.test(model), "cluster")
        enriched = gene_sets.in_words(sets.test(coarse))
    _add_findings(result, groups, stability, enriched)
    return result


def search_pictures(model: Any) -> list[Picture]:
    return [
        Picture("The search", partial(charts.search_path, model), folded=True),
        Picture("Merging the clusters", partial(charts.hierarchy, model), folded=True),
    ]


def _model_notes(groups: Groups) -> list[str]:
    """What the fit chose. Tables that it treated alike share a note, which names their columns."""
    notes = by_table(groups.model, "notes_")
    if all(each == notes[0] for each in notes):
        return list(notes[0])
    columns: dict[str, list[str]] = {}
    for sentences, names in zip(notes, groups.column_names, strict=True):
        columns.setdefault(" ".join(sentences), []).extend(names)
    return [f"{some(names, 3)}: {text}" for text, names in columns.items() if text]


def _finer_detail(groups: Groups) -> Iterator[str]:
    if groups.has_finer_clusters:
        rows = count(groups.model.n_row_clusters_, "row cluster")
        columns = count(sum(by_table(groups.model, "n_column_clusters_")), "column cluster")
        yield f"In finer detail there are {rows} and {columns}."


def _batch_warnings(groups: Groups) -> Iterator[str]:
    axes = [("rows", groups.labels, groups.associations)]
    columns = zip(
        by_table(groups.coarse, "column_labels_"), groups.column_associations, strict=True
    )
    axes += [("columns", *pair) for pair in columns]
    for axis, labels, found in axes:
        members = np.arange(labels.max() + 1)[:, None] == labels
        for name, shares in batch_shares(members * 1.0, found.annotations).items():
            if shares @ members.mean(axis=1) > _MOSTLY:
                turned = "" if axis == "rows" else " and " + option(transpose=True)
                yield (
                    f"the groups of {axis} mostly follow {name!r}; if that is a batch, "
                    "leave its effects out with " + option(batch=name) + turned
                )


def _add_findings(
    result: Result, groups: Groups, stability: Stability, enriched: dict[int, Fact]
) -> None:
    cards = list(_group_cards(groups, stability))
    for group, card in enumerate(cards):
        card.facts += filter(None, [enriched.get(group)])
    columns = list(_column_cards(groups))
    result.digest = cards[:_MOST_PRINTED]
    if more := len(cards) - len(result.digest):
        result.digest.append(Card("", f"And {count(more, 'smaller group')}"))
        result.digest += _best_matches(groups.associations, "group")
    for found in groups.column_associations:
        result.digest += _best_matches(found, "column group")
    about_map = "Each line is a column that sets a group apart. The rows run across, by group."
    about_groups = "Each with the columns that set it apart; open one for more."
    if stability is not None:
        about_groups += " Stability, from 0 to 1, is how well it recurs in resamples of the rows."
    about_scatter = (
        "Each dot is a row, placed near the rows that are most like it. Distinct groups lie apart, "
        "and the parts of a continuum touch. The lengths of gaps mean little."
    )
    result.sections = [
        Section("groups", "Groups of rows", about_groups, cards, tiled=True),
        Section("neighbours", "Rows and their neighbours", about_scatter, chart=groups.scatter),
        Section("map", "Map", about_map, map=groups.overview),
    ]
    if columns:
        result.sections.append(
            Section("column-groups", "Groups of columns", "", columns, tiled=True)
        )
    if groups.has_finer_clusters:
        caption = (
            "Each line is a column, or a cluster of columns named by its first few. The rows run "
            "across in their numbered clusters. Like clusters lie side by side."
        )
        result.sections.append(Section("finer", "Finer clusters", caption, map=groups.whole))


def _best_matches(found: Associations, noun: str) -> list[Card]:
    return [card for card, _ in associations.best_matches(found, lambda at: f"{noun} {at}")]


def _group_cards(groups: Groups, stability: Stability) -> Iterator[Card]:
    sizes = np.bincount(groups.labels)
    finer, known_as = _finer_clusters(groups), groups.known_as(groups.coarse)
    few = sum(map(len, groups.column_names)) <= _FEW_COLUMNS
    for group, typical in enumerate(groups.typical_rows()):
        name = f"Group {group}, {known_as[group]}" if known_as[group] else f"Group {group}"
        title = f"{name}: {count(sizes[group], 'row')} ({share(sizes[group] / sizes.sum())})"
        if len(groups) > 1:
            title += ", distinct" if groups.coarse.separations_[group] else ", part of a continuum"
        if stability is not None:
            title += f", stability {stability[group]:.2f}"
        markers = groups.markers[groups.markers["cluster"] == group]
        facts = list(_measures(markers) if few else _listed(markers))
        facts += groups.associations.in_words(group)
        facts.append(("typical rows", some(legible(groups.row_info.iloc[typical[:5]]))))
        means = markers[["label", "inside", "outside"]]
        frames = {"What sets it apart": means.set_axis(["column", "here", "elsewhere"], axis=1)}
        if (groups.parents == group).sum() > 1:
            frames["Finer clusters"] = finer[groups.parents == group]
        yield Card(f"group-{group}", title, facts, frames=frames)


def _measures(markers: pd.DataFrame) -> Iterator[Fact]:
    for marker in (
        markers.drop_duplicates(["table", "column"]).head(_MOST_MEASURES).to_dict("records")
    ):
        yield str(marker["label"]), _contrast(marker)


def _listed(markers: pd.DataFrame) -> Iterator[Fact]:
    higher = markers["inside"] > markers["outside"]
    for side, lines in ("higher", markers[higher]), ("lower", markers[~higher]):
        if len(lines):
            yield side, some(lines["label"].tolist(), 10)
    yield from _measures(markers.head(1))


def _contrast(marker: dict[Any, Any]) -> str:
    if not marker["is_share"]:
        return f"mean {amount(marker['inside'])} (others {amount(marker['outside'])})"
    return f"{share(marker['inside'])} (others {share(marker['outside'])})"


def _finer_clusters(groups: Groups) -> pd.DataFrame:
    sizes = np.bincount(groups.model.row_labels_)
    frame = pd.DataFrame({"cluster": np.arange(len(sizes)), "rows": sizes})
    if len(sizes) == len(groups):
        return frame
    markers = groups.markers_of(groups.model, 6)
    signs = np.where(markers["inside"] > markers["outside"], "", "low ")
    named = (signs + markers["label"]).groupby(markers["cluster"]).agg(", ".join)
    return frame.assign(set_apart_by=named)


def _column_cards(groups: Groups) -> Iterator[Card]:
    """A column on its own is no group."""
    several = len(groups.column_names) > 1
    for table, names in enumerate(groups.column_names):
        for group, columns in enumerate(groups.leading_columns(groups.coarse, table)):
            if len(columns) == 1:
                continue
            title = f"Column group {group}{f' of table {table}' * several}"
            facts = [("columns", some(names[columns], _NAMES_IN_VIEW))]
            facts += groups.column_associations[table].in_words(group)
            yield Card(
                f"columns-{table}-{group}", f"{title}: {count(len(columns), 'column')}", facts
            )


def _tables(groups: Groups) -> list[Table]:
    model = groups.model
    rows = pd.DataFrame({"row": model.row_names_, "cluster": model.row_labels_})
    rows["probability"] = groups.probabilities(model)
    rows["overview_group"] = groups.labels
    rows["overview_probability"] = groups.probabilities(groups.coarse)
    if model.known_groups_:
        rows["known_as"] = groups.known_as(model)[model.row_labels_]
    rows = annotated(rows, groups.row_info, slice(None))
    columns = pd.concat(_columns(groups), ignore_index=True)
    clusters = pd.DataFrame(_clusters(groups))
    markers = groups.markers.drop(columns=["column", "label", "is_share"])
    markers = markers.rename(columns={"cluster": "overview_group"})
    keys, search = ["table", "cluster"], model.search_path_
    if isinstance(model.column_labels_, list):
        counts = search["n_column_clusters"].map(lambda each: " + ".join(map(str, each)))
        search = search.assign(n_column_clusters=counts)
    else:
        keys = ["cluster"]
        columns, clusters, markers = (t.drop(columns="table") for t in (columns, clusters, markers))
    ranked = columns.sort_values("share", ascending=False) if "share" in columns else columns
    about_markers = (
        "Inside and outside are the means in the group and elsewhere, or a level's share."
    )
    tables = [
        Table("markers", "Markers", markers, about_markers),
        Table("clusters", "Clusters", clusters.convert_dtypes()),
        Table("rows", "Rows", rows, excerpt=first_of_each(rows, "cluster")),
        Table("columns", "Columns", columns, excerpt=first_of_each(ranked, keys)),
        *_associations(groups),
        Table("blocks", "Blocks", model.summary()),
        Table("search", "Search", search, "The models visited; a higher ICL is better."),
    ]
    for table in tables:
        table.folded = True
    return tables


def _associations(groups: Groups) -> Iterator[Table]:
    tested = [("row", groups.associations), *(("column", a) for a in groups.column_associations)]
    parts = [found.found.assign(axis=axis) for axis, found in tested if found.annotations.size]
    if parts:
        frame = pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)
        frame.insert(0, "axis", frame.pop("axis"))
        yield associations.table(frame.rename(columns={"cluster": "overview_group"}))


def _columns(groups: Groups) -> Iterator[pd.DataFrame]:
    """For each table, a line per column; with its share of all counts, or its effect on ratings."""
    for table, info in enumerate(groups.column_infos):
        labels, shares, effects = (
            by_table(groups.model, name)[table]
            for name in ("column_labels_", "column_probabilities_", "column_effects_")
        )
        frame = pd.DataFrame({"table": table, "column": info.index, "cluster": labels})
        if effects is not None:
            is_added = by_table(groups.model, "block_quantity_")[table] == "mean"
            frame["effect" if is_added else "share"] = effects
        frame["probability"] = shares[np.arange(len(labels)), labels]
        frame["overview_group"] = by_table(groups.coarse, "column_labels_")[table]
        yield annotated(frame, info, slice(None))


def _clusters(groups: Groups) -> Iterator[dict[str, Any]]:
    def line(axis: str, table: int | None, cluster: int, members: Positions, names: Any) -> Any:
        first = some(names[members[: _NAMES_IN_VIEW + 1]], _NAMES_IN_VIEW)
        place = {"axis": axis, "table": table, "cluster": cluster}
        return place | {"size": len(members), "first_members": first}

    model = groups.model
    for cluster, parent in enumerate(groups.parents):
        members = np.flatnonzero(model.row_labels_ == cluster)
        yield line("row", None, cluster, members, model.row_names_) | {"overview_group": parent}
    for table, info in enumerate(groups.column_infos):
        coarse = by_table(groups.coarse, "column_labels_")[table]
        for cluster, members in enumerate(groups.leading_columns(model, table)):
            parent = np.bincount(coarse[members]).argmax()
            yield line("column", table, cluster, members, info.index) | {"overview_group": parent}
