"""A `Sheet` as a matrix: wide, with a column of data each, or long, with a cell a line."""

from __future__ import annotations

import numpy as np

from gingham._base.advice import option
from gingham._base.labelled import LabelledMatrix
from gingham._io.files import listed
from gingham._io.matrices.long import from_long
from gingham._io.matrices.options import Options
from gingham._io.matrices.roles import find_roles
from gingham._io.matrices.sheet import Sheet
from gingham._io.matrices.wide import from_wide


def to_matrix(sheet: Sheet, options: Options) -> LabelledMatrix:
    """Its values are a frame if it is a survey."""
    headed = zip(sheet.columns, sheet.headings(sheet.columns), strict=True)
    columns = [j for j, heading in headed if heading or not _is_empty(sheet, j)]
    if not columns:
        raise sheet.fault("the table is empty")
    if options.annotations and (unknown := {*options.annotations} - {*sheet.headings(columns)}):
        known = listed(sheet.headings(columns))
        raise sheet.fault(f"there is no column {min(unknown)!r} to set aside, only {known}")
    if 2 <= len(columns) <= 3 and options.long is not False:
        for j in sheet.without(columns[:2], options.annotations):
            if _is_empty(sheet, j):
                cause = f"{sheet.heading(j)!r} is empty, where a long table has names"
                raise sheet.fault(f"{cause}; give " + option(long=False) + " if this is a matrix")
    if roles := find_roles(sheet, columns, options):
        others = [j for j in columns if j not in roles and sheet.heading(j)]
        return from_long(sheet, roles, others, options)
    return from_wide(sheet, columns, options)


def _is_empty(sheet: Sheet, position: int) -> bool:
    if position in sheet.text:
        return list(sheet.text[position].distinct) == [""]
    return bool(np.isnan(sheet.values(position)).all())
