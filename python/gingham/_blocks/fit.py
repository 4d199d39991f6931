"""The whole fit of a latent block model.

1. Each plausible family offers its transforms of a table. A family with a transform is a candidate.
2. Every candidate is searched briefly, on a sample if the table is large.
3. The one with the highest ICL of the user's own cells wins.
4. The winner is searched in full. Whenever the search stalls, its transform is estimated again
   around the blocks that have been found.
5. Row clusters that only the transform supports are merged, and the algorithm runs to its end.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gingham._blocks.checkpoint.file import Checkpoint
from gingham._blocks.families import Family, plausible_families
from gingham._blocks.fitted.conclusion import Outcome, conclude
from gingham._blocks.rows.contents import Contents
from gingham._blocks.search import phases, samples
from gingham._blocks.search.state import Phase, Search
from gingham._blocks.settings import PROPORTION_PRIOR, Settings
from gingham._blocks.table import Table, TableSettings
from gingham._blocks.table_model import Labels

#: A gain in the ICL below this, in nats, is a tie, which goes to the earlier candidate.
TIE = 10
#: No family is exactly true, so two fit the same n cells differently by chance, by about sqrt(n)
#: nats (Vuong 1989). A challenger from another family must win by so many times that.
SIGNIFICANT = 1.5
#: Up to so many blocks, a quarter of the most that a trial may have, thorough rounds cost little.
FEW_BLOCKS = samples.TRIAL_CLUSTERS**2 // 4
#: Transforms are estimated again once the ICL has changed by this share of its gain over one block.
MATERIAL = 0.02
#: They settle in two or three refits; this stops the few that would go to and fro.
MOST_REFITS = 6


class Candidate(NamedTuple):
    family: type[Family]
    transform: str

    def table(self, contents: Contents, settings: TableSettings) -> Table:
        return self.family.plain_table(contents, settings).estimated(self.transform)


def fit(
    contents: list[Contents],
    settings: Settings,
    seed: int,
    checkpoint: Checkpoint | None = None,
    labels: list[Labels] | None = None,
) -> Outcome:
    """Fit the tables afresh, from a checkpoint, or from earlier `labels` of each axis."""
    search = checkpoint.resumed(contents, settings) if checkpoint else None
    if search is None:
        search = _begun(contents, winners(contents, settings, seed), settings, seed, labels)
    search = _converged(search, Phase.DONE, checkpoint.save if checkpoint else None)
    search = search.changed(lambda table, blocks: table.plain.family.for_last_sweeps(table, blocks))
    phases.merge_unsupported(search)
    return conclude(search, phases.finish(search))


def candidates(table: Contents, settings: TableSettings) -> list[Candidate]:
    families = plausible_families(table, settings.family)
    if len(families) > 1 and settings != TableSettings():
        # A setting for one family, such as a dispersion, must not hand the table to another.
        named = [family for family in families if family.is_implied_by(settings)]
        families = named or [likeliest_family(table)]
    return [
        Candidate(family, transform)
        for family in families
        for transform in family.plausible_transforms(table, settings)
    ]


def winners(contents: list[Contents], settings: Settings, seed: int) -> list[Candidate]:
    """Each table's best candidate. Several tables take turns to try theirs beside the others'."""
    offered = list(map(candidates, contents, settings.tables))
    best = [first for first, *_ in offered]
    if all(len(some) == 1 for some in offered):
        return best
    sample = samples.for_trials(contents)
    leaders, to_beat = list(map(Candidate.table, best, sample, settings.tables)), None
    for at, (_, *challengers) in enumerate(offered):
        for challenger in challengers:
            if sample[at].rows.runtime.out_of_time():
                break
            table, leader = challenger.table(sample[at], settings.tables[at]), leaders[at]
            same_family = table.model.family.name == leader.model.family.name
            if same_family and not (table.is_transformed or leader.is_transformed):
                continue
            exact = same_family and table.transform.is_exact and leader.transform.is_exact
            margin = TIE if exact else SIGNIFICANT * np.sqrt(sample[at].profile.informative)
            to_beat = to_beat or _trial(leaders, seed)
            tables = [*leaders[:at], table, *leaders[at + 1 :]]
            if (score := _trial(tables, seed)) > to_beat + margin:
                best[at], leaders, to_beat = challenger, tables, score
    return best


def likeliest_family(table: Contents) -> type[Family]:
    """The family that a default fit of the table would take."""
    if len(families := plausible_families(table, "auto")) == 1:
        return families[0]
    return winners([table], Settings([], [TableSettings()], PROPORTION_PRIOR), seed=0)[0].family


def _trial(tables: list[Table], seed: int) -> float:
    """The ICL of the user's cells after a brief search, with nothing taken as given."""
    search = _converged(Search(tables, samples.trial_settings(tables), seed), Phase.THOROUGH)
    # Quick rounds miss structure that needs the rows and the columns to be split together.
    if search.best.n_clusters[0] * max(search.best.n_clusters[1:]) <= FEW_BLOCKS:
        search = _converged(search, Phase.SMALL_STEPS)
    return search.icl_of_cells()


def _begun(
    contents: list[Contents],
    chosen: list[Candidate],
    settings: Settings,
    seed: int,
    labels: list[Labels] | None,
) -> Search:
    search = Search(list(map(Candidate.table, chosen, contents, settings.tables)), settings, seed)
    if labels:
        phases.start_from_earlier(search, labels)
    elif samples.is_wide(contents, settings):
        columns, parts = zip(*map(samples.first_columns, contents), strict=True)
        tables = list(map(Candidate.table, chosen, parts, settings.tables))
        first = _converged(Search(tables, settings, seed + 1), Phase.DONE)
        phases.start_from_columns(search, list(columns), first.labels())
    else:
        phases.start(search)
    return _refitted(search)


def _converged(search: Search, last: Phase, save: Callable[[Search], None] | None = None) -> Search:
    """Search until the `last` phase is next, and refit the transforms whenever it stalls."""
    while search.progress.phase < last and not search.runtime.out_of_time():
        phase = search.progress.phase
        phases.next_round(search)
        if search.progress.phase > phase:
            search = _refitted(search)
        # A round that the clock cut short is not one that an unbroken fit would have taken.
        if save and not search.runtime.out_of_time():
            save(search)
    return search


def _refitted(search: Search) -> Search:
    """The search under transforms that suit its blocks, if those have changed materially."""
    progress = search.progress
    change = abs(search.best.icl - (progress.refitted_at or search.one_block.icl))
    if change < search.tolerance(search.best, MATERIAL) or progress.refits >= MOST_REFITS:
        return search
    progress.refitted_at = search.best.icl
    return search.changed(lambda table, blocks: table.estimated(table.candidate, blocks))
