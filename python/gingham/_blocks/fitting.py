"""One fit from start to finish: search, revise the tables' views around what is found, and go on."""

from __future__ import annotations

from typing import NamedTuple

from gingham._blocks import adjustments
from gingham._blocks.fitted.conclusion import conclude
from gingham._blocks.fitted.solution import Solution
from gingham._blocks.search import phases
from gingham._blocks.search.checkpoint import Checkpoint, Snapshot
from gingham._blocks.search.closer_look import look_closer
from gingham._blocks.search.problem import Problem
from gingham._blocks.search.state import Phase, Progress, Visit
from gingham._blocks.settings import Settings
from gingham._blocks.table import Table
from gingham._blocks.table_model import Clustering, Labels

MOST_REVISIONS = 6
#: Views are revised again only once the ICL has changed by this share of its gain over one block.
WORTH_A_REVISION = 0.02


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
        problem = Problem([adjustments.revised(table, None) for table in tables], settings)
        fit = cls(problem, seed, Progress(), checkpoint)
        if labels:
            phases.start_from_labels(fit.search, "checkpoint", labels)
            fit.search.progress.revisions = 1
        else:
            phases.start(problem, fit.search)
        return fit

    @classmethod
    def resumed(
        cls, tables: list[Table], settings: Settings, saved: Snapshot, checkpoint: Checkpoint
    ) -> Fit:
        parts = zip(tables, saved.plain_models, saved.views, strict=True)
        tables = [table.seen_plainly(plain).seen(view) for table, plain, view in parts]
        fit = cls(Problem(tables, settings), saved.seed, saved.progress, checkpoint)
        fit.search.best = fit.search.engine.state(saved.rule, saved.columns)
        return fit

    def run(self) -> Outcome:
        while True:
            if self._search_until_revised():
                continue
            finish = phases.finish(self.problem, self.search)
            if not (self._revise() or self._look_closer()):
                solution = conclude(self.problem, self.search, finish.draws)
                return Outcome(solution, self.search.progress.path, finish.objective_path)

    def _search_until_revised(self) -> bool:
        carried_on = self.search.progress.revisions > 0
        for _ in phases.rounds(self.problem, self.search, carried_on):
            if self.search.runtime.out_of_time():
                break
            revised = self.search.progress.phase != Phase.QUICK and self._revise()
            if self.checkpoint:
                self.checkpoint.save(self.problem, self.search)
            if revised:
                return True
        return False

    def _may_revise(self) -> bool:
        exhausted = self.search.progress.revisions >= MOST_REVISIONS
        return not exhausted and not self.search.runtime.out_of_time()

    def _revise(self) -> bool:
        """Carry on in new views, if the best state's blocks call for them."""
        search, progress, tables = self.search, self.search.progress, self.problem.tables
        change = abs(search.best.icl - (progress.revised_at or search.one_block.icl))
        if change < search.tolerance(search.best, WORTH_A_REVISION) or not self._may_revise():
            return False
        progress.revised_at = search.best.icl
        if not any(map(adjustments.may_change, tables)):
            return False
        clusterings = self.problem.clusterings(search.best)
        revised = list(map(adjustments.revised, tables, clusterings))
        if all(new is old for new, old in zip(revised, tables, strict=True)):
            return False
        self._carry_on(revised, clusterings)
        return True

    def _look_closer(self) -> bool:
        search = self.search
        blocks_found = min(search.best.counts[0], max(search.best.counts[1:])) > 1
        if blocks_found or search.counts_given or search.progress.revisions:
            return False
        clusterings = look_closer(self.problem, search.seed) if self._may_revise() else None
        if clusterings:
            tables = list(map(adjustments.revised, self.problem.tables, clusterings))
            self._carry_on(tables, clusterings)
        return clusterings is not None

    def _carry_on(self, tables: list[Table], clusterings: list[Clustering]) -> None:
        before = self.search.progress
        phase = before.phase if self.search.counts_given else Phase.THOROUGH
        progress = Progress(phase=phase, revisions=before.revisions + 1)
        self.problem = Problem(tables, self.problem.settings)
        search = self.search = self.problem.search(self.search.seed + 1, progress)
        labels = [clusterings[0].rows, *(clustering.columns for clustering in clusterings)]
        state = phases.given_state(search, labels)
        progress.revised_at = state.icl
        state = search.refine(search.engine.contract(state, search.bounds), (2, 1))[0]
        search.start_from("new view", state)
