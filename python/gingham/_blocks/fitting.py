"""One fit from start to finish: search, revise the views around what is found, and go on."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import NamedTuple

from gingham._blocks import adjustments
from gingham._blocks.adjustments import dispersion
from gingham._blocks.checkpoint.file import Checkpoint, Revision, Snapshot
from gingham._blocks.fitted.conclusion import conclude
from gingham._blocks.fitted.solution import Solution
from gingham._blocks.search import phases, wide
from gingham._blocks.search.closer_look import is_faint, look_closer
from gingham._blocks.search.problem import Problem
from gingham._blocks.search.state import Phase, Progress, Visit
from gingham._blocks.settings import Settings
from gingham._blocks.table import Table
from gingham._blocks.table_model import Clustering, Labels

MOST_REVISIONS = 6
#: Views are revised again only once the ICL has changed by this share of its gain over one block.
WORTH_A_REVISION = 0.02

_CHANGES: dict[str, Callable[[Table, Clustering], Table]] = {
    "revised": adjustments.revised,
    "relaxed": dispersion.relaxed,
}


class Outcome(NamedTuple):
    solution: Solution
    #: Since the last revision, as ICLs in different views cannot be compared.
    path: list[Visit]
    objective_path: list[float]


class Fit:
    def __init__(
        self, problem: Problem, seed: int, progress: Progress, checkpoint: Checkpoint | None
    ) -> None:
        self.problem, self.checkpoint = problem, checkpoint
        self.search = problem.search(seed, progress)
        #: Which tables began in an adjusted view, and every change of view since.
        self.adjusted = list(map(adjustments.may_change, problem.tables))
        self.history: list[Revision] = []

    @classmethod
    def begun(
        cls,
        tables: list[Table],
        settings: Settings,
        seed: int,
        checkpoint: Checkpoint | None = None,
        labels: list[Labels] | None = None,
    ) -> Fit:
        """A new fit of plain tables, or one that carries on from earlier `labels`."""
        if not labels and wide.is_wide(tables, settings):
            return cls._after_a_sample_of_columns(tables, settings, seed, checkpoint)
        problem = Problem([adjustments.revised(table, None) for table in tables], settings)
        fit = cls(problem, seed, Progress(), checkpoint)
        if labels:
            phases.start_from_labels(fit.search, "earlier labels", labels)
            fit.search.progress.revisions = 1
        else:
            phases.start(problem, fit.search)
            if fit.search.progress.phase != Phase.QUICK:
                fit._revise()
        return fit

    @classmethod
    def _after_a_sample_of_columns(
        cls, tables: list[Table], settings: Settings, seed: int, checkpoint: Checkpoint | None
    ) -> Fit:
        chosen = [wide.chosen_columns(table, seed) for table in tables]
        sample = cls.begun(list(map(wide.sampled, tables, chosen)), settings, seed + 1)
        labels = sample.run().solution.labels
        # A view is costly to estimate, so a table gets one only if its sample has kept one.
        tables = [
            adjustments.revised(table, None) if adjustments.may_change(part) else table
            for table, part in zip(tables, sample.problem.tables, strict=True)
        ]
        fit = cls(Problem(tables, settings), seed, Progress(), checkpoint)
        fit.search.start_from("one block", fit.search.one_block)
        fit.search.offer("search of a sample", wide.extended(fit.search, chosen, labels))
        fit.search.progress.phase = fit.search.phase_to_confirm
        fit._revise()
        return fit

    @classmethod
    def resumed(
        cls, tables: list[Table], settings: Settings, saved: Snapshot, checkpoint: Checkpoint
    ) -> Fit:
        pairs = zip(tables, saved.adjusted, strict=True)
        tables = [adjustments.revised(table, None) if first else table for table, first in pairs]
        for change, (rows, *columns) in saved.history:
            tables = list(map(_CHANGES[change], tables, (Clustering(rows, c) for c in columns)))
        fit = cls(Problem(tables, settings), saved.seed, saved.progress, checkpoint)
        fit.adjusted, fit.history = saved.adjusted, saved.history
        fit.search.best = fit.search.engine.state(saved.rule, saved.columns)
        return fit

    def run(self) -> Outcome:
        while True:
            if self._search_until_revised() or self._relax() or self._revise():
                continue
            finish = phases.finish(self.problem, self.search)
            if not (self._revise() or self._look_closer()):
                solution = conclude(self.problem, self.search, finish.draws)
                return Outcome(solution, self.search.progress.path, finish.objective_path)

    def _search_until_revised(self) -> bool:
        search = self.search
        for _ in phases.rounds(self.problem, search, carried_on=search.progress.revisions > 0):
            if search.runtime.out_of_time():
                break
            stalled = search.progress.phase != Phase.QUICK and not search.is_over
            revised = stalled and self._revise()
            if self.checkpoint:
                self.checkpoint.save(self.search, self.adjusted, self.history)
            if revised:
                return True
        return False

    def _revise(self) -> bool:
        """Carry on in new views, if the best state's blocks call for them."""
        search, progress = self.search, self.search.progress
        change = abs(search.best.icl - (progress.revised_at or search.one_block.icl))
        due = change >= search.tolerance(search.best, WORTH_A_REVISION)
        if not (due and any(map(adjustments.may_change, self.problem.tables))):
            return False
        progress.revised_at = search.best.icl
        if is_faint(search) and self._look_closer():
            return True
        return self._change_views("revised", search.phase_to_confirm)

    def _relax(self) -> bool:
        possible = any(map(dispersion.can_relax, self.problem.tables))
        return possible and self._change_views("relaxed", Phase.DONE)

    def _look_closer(self) -> bool:
        found = look_closer(self.problem, self.search)
        return found is not None and self._change_views("revised", Phase.THOROUGH, found)

    def _change_views(
        self,
        change: str,
        phase: Phase,
        clusterings: list[Clustering] | None = None,
    ) -> bool:
        """Go on from `phase` if some view changes around these blocks, by default the best."""
        search, tables = self.search, self.problem.tables
        if search.progress.revisions >= MOST_REVISIONS or search.runtime.out_of_time():
            return False
        clusterings = clusterings or self.problem.clusterings(search.best)
        changed = list(map(_CHANGES[change], tables, clusterings))
        if all(map(operator.is_, changed, tables)):
            return False
        self.problem = Problem(changed, self.problem.settings)
        progress = Progress(phase=phase, revisions=search.progress.revisions + 1)
        search = self.search = self.problem.search(search.seed + 1, progress)
        labels = [clusterings[0].rows, *(clustering.columns for clustering in clusterings)]
        self.history.append((change, labels))
        search.start_from("new view", phases.given_state(search, labels))
        progress.revised_at = search.best.icl
        return True
