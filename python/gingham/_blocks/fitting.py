"""One fit from start to finish: describe the tables, search, and settle the final state."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from gingham import _core
from gingham._blocks import BoundWarning, describe, dispersion, published, sampling, split_merge
from gingham._blocks.checkpoint import Checkpoint
from gingham._blocks.families import TableModel
from gingham._blocks.rows import Rows
from gingham._blocks.search import Progress, Search
from gingham._blocks.settings import Settings
from gingham._blocks.solution import Solution, bic_penalty

MOST_REVISIONS = 4
INTERVAL = (0.025, 0.975)


class Fit:
    """The work of one call to `fit`."""

    def __init__(self, rows: Rows, settings: Settings, seed: int, checkpoint: Any) -> None:
        self.rows, self.settings, self.runtime = rows, settings, rows.runtime
        self.sizes = [rows.n_rows, *rows.widths]
        self.surveys = describe.survey(rows, settings.absent)
        rows.compact([found.fits_bytes for found in self.surveys])
        if self._ignores_row_numbers():
            rows.merge_identical()
        self.tables: list[TableModel] = describe.describe(
            rows, self.surveys, settings.families, settings.block_priors, settings.margins
        )
        self.revisions = 0
        self.objective_path: list[float] = []
        self.checkpoint = None
        if checkpoint is not None:
            self.checkpoint = Checkpoint(Path(checkpoint), self._fingerprint())
        saved = self.checkpoint and self.checkpoint.load()
        if saved:
            self.revisions = saved["revisions"]
            progress = Progress(**saved["progress"])
            self._begin(saved["dispersions"], saved["seed"], progress)
            self.search.best = self.search.engine.state(saved["rule"], saved["columns"])
        else:
            self._begin(self._dispersions(None), seed, Progress())
            self.search.start_from("one block", self.search.best)

    def _ignores_row_numbers(self) -> bool:
        own = self.settings
        plain = own.search == "auto" and own.algorithm in ("vbayes", "vem")
        return plain and own.init == "auto" and self.rows.n_rows > 10_000

    def _fingerprint(self) -> str:
        totals = self.rows.run("sweep", self.tables, [])[2]
        # Three digits, so that the rounding of another processor does not matter.
        columns = [np.frexp(own)[0].astype(np.float16) for own in totals]
        return str(joblib.hash([self.sizes, repr(self.surveys), columns, self.settings]))

    def _begin(self, dispersions: list[float], seed: int, progress: Progress) -> None:
        """Set up a search under these dispersions, with one block as its best state."""
        self.tables = [
            table.with_dispersion(own) if table.family == "poisson" else table
            for table, own in zip(self.tables, dispersions, strict=True)
        ]
        self.model = _core.Model(self.tables, self.settings.proportion_prior)
        self.search = self._new_search(seed, progress)
        self.one_block = self.search.best

    def _new_search(self, seed: int, progress: Progress, stride: int = 1) -> Search:
        engine = _core.Engine(self.model, self.rows.source(self.tables, stride), self.runtime)
        one_block = engine.state([], [np.zeros(width, np.uint32) for width in self.rows.widths])
        return Search(
            engine,
            self.runtime,
            one_block,
            self.sizes,
            self.settings.bounds,
            seed,
            bayesian=self.settings.algorithm != "vem",
            criterion=self._bic if self.settings.criterion == "bic" and stride == 1 else None,
            baseline=one_block.icl,
            progress=progress,
            frugal=self._stride() > stride,
        )

    def _stride(self) -> int:
        """The factor by which the rows are more than a first search needs."""
        cells = sum(
            found.profile.non_zero if sparse else found.profile.observed
            for found, sparse in zip(self.surveys, self.rows.sparse, strict=True)
        )
        n_rows = self.rows.n_rows
        stride = max(n_rows // 150_000, min(n_rows // 20_000, cells // 10_000_000))
        return stride if stride >= 3 else 1

    def _start_on_a_sample(self) -> None:
        sample = self._new_search(self.search.seed + 1, Progress(), self._stride())
        for _ in split_merge.split_and_merge(sample):
            if self.runtime.out_of_time():
                break
        state = self.search.engine.state(sample.best.rule, sample.best.columns)
        self.search.offer("search of a sample", self.search.refine(state, (3, 3))[0])

    def _bic(self, state: _core.State) -> float:
        return self.search.engine.bound(state) - bic_penalty(self.tables, self.sizes, state.counts)

    def _audit(self, state: _core.State | None) -> list[describe.Audit]:
        """Exact sums over the blocks of `state`, or over a single block."""
        rule, columns = (state.rule, state.columns) if state else ([], None)
        return describe.audit(self.rows, self.tables, rule, columns)

    def _dispersions(self, state: _core.State | None) -> list[float]:
        given = self.settings.dispersion
        if given != "auto" or all(table.family != "poisson" for table in self.tables):
            return [float(given) if table.family == "poisson" else 1.0 for table in self.tables]
        return self._estimate_dispersions(self._audit(state))

    def _estimate_dispersions(self, audits: list[describe.Audit]) -> list[float]:
        return [
            dispersion.estimate(table, exact, found.profile, self.rows.n_rows)
            if table.family == "poisson"
            else 1.0
            for table, exact, found in zip(self.tables, audits, self.surveys, strict=True)
        ]

    def run(self) -> Solution:
        while True:
            for _ in self._rounds():
                if self.runtime.out_of_time():
                    break
                if self.checkpoint:
                    dispersions = [table.dispersion for table in self.tables]
                    self.checkpoint.save(self.search, dispersions, self.revisions)
            split_merge.fill(self.search)
            intervals = self._finish()
            audits = self._audit(self.search.best)
            if not self._revise_dispersions(audits):
                break
        free = self.settings.dispersion == "auto" and not self.search.shortfall(self.one_block)
        if free and dispersion.is_chance(self.search, self.tables, audits, self._audit):
            self.search.start_from("chance", self.one_block)
            intervals, audits = self._finish(), self._audit(None)
        return self._solution(audits, intervals)

    def _rounds(self) -> Iterator[None]:
        """The search that the settings ask for, from wherever it stands."""
        settings, search, init = self.settings, self.search, self.settings.init
        if self.revisions and search.counts_given:
            return
        fresh = not search.progress.rounds and not self.revisions
        if fresh and not isinstance(init, str):
            ceilings = [(highest, highest) for _, highest in settings.bounds]
            search.start_from("given start", search.engine.contract(self.given_state(), ceilings))
        if settings.search == "greedy":
            from_labels = self.revisions or not isinstance(init, str)
            yield from published.greedy(search, search.best if from_labels else None)
            return
        if fresh and settings.search == init == "auto" and self._stride() > 1:
            self._start_on_a_sample()
        if settings.search == "bikm1" and init == "auto":
            init = "gibbs"
        if init in ("random", "gibbs") and not self.revisions:
            yield from published.restarts(search, init)
        if search.counts_given and init != "auto":
            return
        strategy = published.bikm1 if settings.search == "bikm1" else split_merge.split_and_merge
        yield from strategy(search)
        if init != "auto" and not search.shortfall(self.one_block):
            search.offer("one block", self.one_block, criterion=True)

    def given_state(self) -> _core.State:
        labels: Any = self.settings.init
        return self.search.engine.state([("given", None, labels[0], None)], labels[1:])

    def icl_of_start(self) -> float:
        """The exact ICL of the labels in `init`, with the dispersion around their blocks."""
        given = self.given_state()
        self._begin(self._dispersions(given), 0, Progress())
        audits = self._audit(given)
        blocks = given.blocks[0], [exact.statistics for exact in audits]
        return self.model.icl(blocks) + sum(exact.constant for exact in audits)

    def _revise_dispersions(self, audits: list[describe.Audit]) -> bool:
        """Search on if the dispersion around the blocks is not what they were found with."""
        old = [table.dispersion for table in self.tables]
        settled = self.settings.dispersion != "auto" or all(own == 1 for own in old)
        if settled or self.revisions == MOST_REVISIONS or self.runtime.out_of_time():
            return False
        best, seed = self.search.best, self.search.seed
        new = self._estimate_dispersions(audits)
        if all(a == b or (b != 1 and 0.8 < b / a < 1.25) for a, b in zip(old, new, strict=True)):
            return False
        self.revisions += 1
        # ICLs under different dispersions cannot be compared, so the path starts anew.
        self._begin(new, seed + 1, Progress())
        self.search.start_from("new dispersion", self.search.engine.state(best.rule, best.columns))
        return True

    def _finish(self) -> list[NDArray[np.float64]] | None:
        """Run the chosen algorithm to its end. Returns the Gibbs sampler's intervals."""
        search, algorithm = self.search, self.settings.algorithm
        if algorithm in ("gibbs", "sem-gibbs"):
            draws = sampling.sample(search, self.model, algorithm == "gibbs")
            intervals = [np.moveaxis(np.quantile(own, INTERVAL, axis=0), 0, -1) for own in draws]
            return intervals if algorithm == "gibbs" else None
        if self.settings.search == "greedy":
            return None
        by_default = search.counts_given and self.settings.search == self.settings.init == "auto"
        path = split_merge.settle_doubts(search) if by_default else None
        if path is None:
            least = search.best.counts if search.criterion else None
            state, path = search.refine(search.best, (100, 30), 1e-4, least)
            search.start_from("final sweeps", state)
        self.objective_path = path
        return None

    def _solution(
        self, audits: list[describe.Audit], intervals: list[NDArray[np.float64]] | None
    ) -> Solution:
        engine, best = self.search.engine, self.search.best
        self._warn_of_counts(best.counts)
        return Solution(
            self.tables,
            self.settings.proportion_prior,
            [self.rows.run("labels", self.tables, best.rule), *best.columns],
            [exact.statistics for exact in audits],
            engine.column_probabilities(best),
            sum(exact.constant for exact in audits),
            engine.bound(best),
            intervals,
        )

    def _warn_of_counts(self, counts: list[int]) -> None:
        for axis, (count, (lowest, highest)) in enumerate(
            zip(counts, self.settings.bounds, strict=True)
        ):
            clusters = "column clusters" if axis else "row clusters"
            if axis and len(counts) > 2:
                clusters += f" in table {axis - 1}"
            if count < lowest:
                message = f"the data can fill only {count} of the {lowest} {clusters} asked for"
            elif lowest < count == highest < self.sizes[axis]:
                message = (
                    f"the search stopped at its bound of {highest} {clusters}, and more may fit "
                    "better: give the count as (lowest, highest) to move the bound"
                )
            else:
                continue
            warnings.warn(
                message, ConvergenceWarning if count < lowest else BoundWarning, stacklevel=6
            )
