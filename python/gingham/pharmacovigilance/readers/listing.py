"""Reports from a user's tables: one listing, or a file of drugs and a file of effects."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gingham._io.files import format_of
from gingham._io.formats import open_tables
from gingham.pharmacovigilance._reports import Reports
from gingham.pharmacovigilance.readers import openfda
from gingham.pharmacovigilance.readers.assemble import assemble
from gingham.pharmacovigilance.readers.batches import REPLACED, Source
from gingham.pharmacovigilance.readers.cells import WHOLE
from gingham.pharmacovigilance.readers.gather import gather
from gingham.pharmacovigilance.readers.ingredients import Roles, check_roles
from gingham.pharmacovigilance.readers.layout import Choices, Columns, Layout, assign_columns
from gingham.pharmacovigilance.readers.lines import read_lines
from gingham.pharmacovigilance.readers.notes import Notes
from gingham.pharmacovigilance.readers.published import CountsError, count_column
from gingham.pharmacovigilance.readers.sources import FilePath
from gingham.pharmacovigilance.readers.vocabulary import StopList, Synonyms, Vocabulary

Paths = FilePath | Sequence[FilePath]


def read_reports(
    drug_file: FilePath,
    effect_file: FilePath,
    *,
    info: Paths = (),
    report: Columns = None,
    drug: Columns = None,
    effect: Columns = None,
    separator: str | None = None,
    roles: Roles = None,
    synonyms: Synonyms = None,
    stop: StopList = None,
    encoding: str | None = None,
) -> Reports:
    """Read reports from two tables with the columns (report, drug) and (report, effect).

    Names are trimmed and matched without regard to case, and a repeated line counts once. A drug
    is its active moiety, and a combination counts towards each of its ingredients.
    Reports without a drug or an effect are left out and counted in ``dropped``.

    Parameters
    ----------
    drug_file, effect_file : paths
        Delimited text, compressed or not, or Excel.
    info : path or paths, optional
        Tables with a report column and any others, such as age, sex, date and outcome.
    report, drug, effect : heading, number from 1, or a list of them, optional
        The columns to read, where their headings are not among the usual ones.
    separator : str, optional
        What joins several names in a cell; "none" keeps cells whole. By default it is found.
    roles : str or list of str, optional
        As in `read_faers`, where a column gives the drugs' roles.
    synonyms : mapping or path of a two-column file, optional
        Names of drugs or effects, and what to call them instead.
    stop : names or path of a file with one a line, optional
        Drugs and effects to ignore. ``*`` stands for any text, as in ``"* normal"``, and a
        compiled regular expression matches anywhere in a name.
    encoding : str, optional
        Of every text file. By default UTF-8.
    """
    vocabulary, roles = Vocabulary(synonyms, stop, encoding), check_roles(roles)
    reader = TableReader(Choices(report, drug, effect, separator), encoding)
    if drug_file == effect_file:
        return assemble(reader.read_any([drug_file], _as_list(info)), vocabulary, roles)
    layouts = [reader.open(drug_file, "drug"), reader.open(effect_file, "effect")]
    return assemble(reader.read(layouts, _as_list(info)), vocabulary, roles)


def read_listing(
    path: Paths,
    *,
    report: Columns = None,
    drug: Columns = None,
    effect: Columns = None,
    separator: str | None = None,
    info: Paths = (),
    roles: Roles = None,
    synonyms: Synonyms = None,
    stop: StopList = None,
    encoding: str | None = None,
) -> Reports:
    """Read reports from one file that has both their drugs and their effects.

    It has a line for each pair, or for each report with its names joined in a cell or spread over
    numbered columns. The line listings of EudraVigilance and of the FAERS dashboard, and openFDA's
    JSON, are read as they come.

    Parameters
    ----------
    path : path or paths
        Delimited text, Excel or JSON. In several files, the same id is the same report.
    report, drug, effect, separator, info, roles, synonyms, stop, encoding : optional
        As in `read_reports`.

    Returns
    -------
    Reports
        ``info`` has the age, sex, date and outcomes, and the columns with one value a report.
    """
    vocabulary, roles = Vocabulary(synonyms, stop, encoding), check_roles(roles)
    reader = TableReader(Choices(report, drug, effect, separator), encoding)
    return assemble(reader.read_any(_as_list(path), _as_list(info)), vocabulary, roles)


def _as_list(paths: Paths | None) -> list[FilePath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths or ())


@dataclass
class TableReader:
    """Finds what each of a user's tables holds, and reads them together."""

    choices: Choices
    encoding: str | None

    def __post_init__(self) -> None:
        self.notes = Notes()
        if self.choices.separator == "":
            raise ValueError(f"the separator cannot be empty; {WHOLE!r} keeps cells whole")

    def layouts(self, path: FilePath) -> list[Layout]:
        """A file's tables. Of a workbook's, those without a report, drug or effect are left out."""
        found = [Layout.find(table, self.choices) for table in open_tables(path, self.encoding)]
        useful = [
            layout
            for layout in found
            if layout.offers("report", self.choices) or len(self.offered(layout)) == 2
        ]
        useful = useful or [max(found, key=lambda layout: len(layout.table.data))]
        for layout in found:
            if not any(layout is other for other in useful):
                self.notes.about(layout.table.source).add("not read, as it names no reports")
        return useful

    def offered(self, layout: Layout) -> list[str]:
        return [axis for axis in ("drug", "effect") if layout.offers(axis, self.choices)]

    def open(self, path: FilePath, axis: str) -> Layout:
        """The table of drugs, or of effects, in a file."""
        layout = max(self.layouts(path), key=lambda layout: axis in self.offered(layout))
        layout.axes = [axis]
        return layout

    def read_any(self, paths: Sequence[FilePath], info: Sequence[FilePath] = ()) -> Source:
        """Reports from tables whose headings, or else whose order, say what each one holds."""
        if not paths:
            raise ValueError("give at least one path")
        if events := [path for path in paths if format_of(Path(path)) in openfda.SUFFIXES]:
            return self._read_events(events, [*(p for p in paths if p not in events), *info])
        layouts = [layout for path in dict.fromkeys(paths) for layout in self.layouts(path)]
        for position, layout in enumerate(layouts):
            layout.axes = self.offered(layout)
            supplied = {axis for earlier in layouts[:position] for axis in earlier.axes}
            # A later file of patients may list their other medicines.
            if len(supplied) == 2 and len(layout.axes) == 1 and _describes_patients(layout):
                layout.axes = []
        offers = [layout.axes for layout in layouts]
        if not all(any(axis in axes for axes in offers) for axis in ("drug", "effect")):
            self._assign_by_order(layouts)
        elif ["effect"] in offers and ["drug"] not in offers:
            # Beside a file of effects, a drug file's column "reaction" is not the list of them.
            for layout in layouts:
                layout.axes = layout.axes[:1]
        layouts.sort(key=lambda layout: (not layout.axes, layout.axes == ["effect"]))
        return self.read(layouts, info)

    def _assign_by_order(self, layouts: list[Layout]) -> None:
        """Tables with the same headings are listings; otherwise drugs come first, then effects."""
        first, others = layouts[0], layouts[1:]
        alike = any(first.header) and all(layout.header == first.header for layout in others)
        if not others or (alike and len(first.filled()) > 2):
            for layout in layouts:
                layout.axes = ["drug", "effect"]
            if len(first.filled()) < 3 and self.choices.effect is None:
                cause = "has too few columns for reports, drugs and effects"
                raise first.error(f"{cause}; give a drug file and an effect file together")
            return
        for axis in ("drug", "effect"):
            if not any(axis in layout.axes for layout in layouts):
                free = [layout for layout in layouts if not layout.axes] or others
                min(free, key=_describes_patients).axes = [axis]

    def read(self, layouts: list[Layout], info: Sequence[FilePath]) -> Source:
        layouts = layouts + [layout for path in info for layout in self.layouts(path)]
        for layout in layouts:
            keyed = layout.offers("report", self.choices) or self.choices.report is not None
            if len(layout.axes) == 2 and not keyed and _holds_counts(layout):
                cause = "holds counts, not reports; read_contingency reads those"
                raise CountsError.at(layout.table.source, None, cause)
        assign_columns(layouts, self.choices)
        tables = [read_lines(layout, self.notes) for layout in layouts]
        return Source("tables", {"": gather(tables, self.choices.separator, self.notes)})

    def _read_events(self, paths: Sequence[FilePath], info: Sequence[FilePath]) -> Source:
        if self.choices != Choices():
            raise ValueError("openFDA's records have no columns to name or separate")
        tables, versions, n_replaced = openfda.read_events(paths, self.encoding, self.notes)
        if layouts := [layout for path in info for layout in self.layouts(path)]:
            if any(self.offered(layout) for layout in layouts):
                raise ValueError("these paths hold both JSON and listings; give one kind at a time")
            assign_columns(layouts, self.choices)
            tables += [read_lines(layout, self.notes) for layout in layouts]
        batch = gather(tables, WHOLE, self.notes)
        batch.info["_version"] = batch.info["id"].map(versions)
        batch.dropped[REPLACED] = n_replaced
        return Source("openFDA", {"": batch})


def _describes_patients(layout: Layout) -> bool:
    return bool(layout.kinds.keys() & {"age", "age_group", "sex", "year"})


def _holds_counts(layout: Layout) -> bool:
    """Whether a table has a column of counts beside its names, or nothing but counts."""
    columns = [layout.sample(at) for at in layout.filled()[1:]]
    wide = len(columns) > 1 and all(text.isdecimal() or not text for c in columns for text in c)
    return wide or count_column(layout) is not None
