"""The order in which a table's columns get their roles, and the matrix that the roles give."""

from __future__ import annotations

from gingham._base.labelled import LabelledMatrix
from gingham._io.files import listed
from gingham._io.options import Options
from gingham._io.tables import answers, columns, exports, keys, odd, row_names
from gingham._io.tables.layout import Layout, Role
from gingham._io.tables.long import from_long
from gingham._io.tables.wide import from_wide


def complete(layout: Layout, options: Options) -> None:
    """Decides every column. Options outrank formats, formats headings, and headings values."""
    grid = layout.grid
    unheaded = (j for j in grid.columns if not grid.heading(j))
    layout.decide(filter(grid.is_empty, unheaded), Role.EMPTY, "it is empty")
    if len(layout.having(Role.EMPTY)) == len(grid.columns):
        raise grid.fault("the table is empty")
    for name in options.annotations:
        if not (found := grid.positions_of(name)):
            known = listed(grid.headings(grid.columns))
            raise grid.fault(f"there is no column {name!r} to set aside, only {known}")
        layout.overrule(found, Role.ANNOTATION)

    exports.follow_cluster_files(layout)
    if options.words is not None:
        layout.overrule([grid.locate(options.words)], Role.WORDS)
    elif keys.find_keys(layout, options):
        layout.decide(layout.undecided(), Role.ANNOTATION, "it is neither a key nor the value")
        return
    row_names.find_row_names(layout, options)
    if options.words is not None:
        layout.decide(layout.undecided(), Role.ANNOTATION, "the words are the data")
        return

    exports.leave_out_decoys(layout, options)
    if options.columns:
        columns.pick(layout, options.columns)
    elif grid.header is not None:
        exports.set_aside_annotations(layout)
        columns.set_aside_identifiers(layout)
        columns.set_aside_totals(layout)
    is_one_measurement = odd.remark_on_odd_columns(layout, options)
    answers.decide_text(layout, options, is_one_measurement)
    layout.decide(layout.undecided(), Role.DATA, "it holds numbers")


def to_matrix(layout: Layout, options: Options) -> LabelledMatrix:
    """Its values are a frame if it is a survey."""
    return from_long(layout, options) if layout.having(Role.ROWS) else from_wide(layout, options)
