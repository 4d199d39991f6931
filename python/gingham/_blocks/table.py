"""One table during a fit: its rows, its plain model, and the view that the search works on."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from gingham import _core
from gingham._blocks.data.contents import Contents
from gingham._blocks.data.rows import Rows
from gingham._blocks.margins import row_effects
from gingham._blocks.table_model import Floats, Labels, TableModel


@dataclass(frozen=True)
class TableSettings:
    """The estimator's parameters that concern one table."""

    family: str = "auto"
    prior: Any = "auto"
    margins: bool = True
    dispersion: float | str = "auto"
    scaling: str = "auto"
    most_column_clusters: int = 1
    knows_rows: bool = False


class Adjustment(ABC):
    """A change to the cells, under which the search sees them."""

    @abstractmethod
    def steps(self, rows: slice) -> list[_core.Step]:
        """The core's steps for these rows."""

    @abstractmethod
    def for_new_rows(
        self, table: Table, model: TableModel, columns: Labels, statistics: Floats
    ) -> Table:
        """A table of other rows, in the view that had this adjustment, `model` and these blocks."""

    @abstractmethod
    def note(self) -> str:
        """What was done, as a sentence."""

    def log_jacobian(self, table: Table) -> float | None:
        """What turns the view's likelihood into that of the table, if anything does."""
        return None


class Cleaning(ABC):
    """A change to the cells that comes before any model, and so holds for all results."""

    @abstractmethod
    def steps(self, rows: slice) -> list[_core.Step]:
        """The core's steps for these rows."""

    def applied(self, contents: Contents) -> Contents:
        return contents.changed(self)

    def for_new_rows(self, contents: Contents) -> Cleaning:
        return self

    def undone(self, values: Floats, columns: Any, rows: Any = None) -> Floats:
        """Cleaned values of these cells, or of these columns at large, in the input's terms."""
        return values

    def note(self) -> str | None:
        """What was done, if the user needs telling."""
        return None


class View(NamedTuple):
    model: TableModel
    adjustment: Adjustment | None = None


@dataclass(frozen=True)
class Table:
    #: After any cleaning.
    contents: Contents
    cleaning: Cleaning | None
    settings: TableSettings
    #: The model of the cells as they are, in whose terms results are given.
    plain: TableModel
    view: View
    #: As the view has them.
    rows: Rows

    @classmethod
    def unadjusted(
        cls,
        contents: Contents,
        cleaning: Cleaning | None,
        settings: TableSettings,
        plain: TableModel,
    ) -> Table:
        return cls(contents, cleaning, settings, plain, View(plain), contents.rows)

    def seen_plainly(self, plain: TableModel | None = None) -> Table:
        plain = plain or self.plain
        return replace(self, plain=plain, view=View(plain), rows=self.contents.rows)

    def seen(self, view: View, rows: Rows | None = None) -> Table:
        """The table in another view, whose `rows` may already be at hand."""
        if rows is None:
            rows = self.contents.rows
            rows = rows.changed(view.adjustment) if view.adjustment else rows
        return replace(self, view=view, rows=rows)

    @cached_property
    def row_effects(self) -> Floats | None:
        """The plain model's, if it has margins."""
        has_margins = self.plain.column_effects is not None
        return row_effects(self.contents.rows, self.plain) if has_margins else None

    @property
    def margins(self) -> tuple[Floats, Floats]:
        """The effects of the rows and the columns, for a table that is known to have them."""
        assert self.row_effects is not None
        assert self.plain.column_effects is not None
        return self.row_effects, self.plain.column_effects

    def log_jacobian(self) -> float | None:
        return self.view.adjustment.log_jacobian(self) if self.view.adjustment else 0.0
