"""From whatever a biologist brings to genes by samples on a log scale."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import scipy.sparse as sp

from gingham._base.labelled import LabelledMatrix
from gingham._expression import Scale, has_genes_in_columns, scale_of
from gingham._io.samples import SampleSheet
from gingham._report.maps import observed_mean
from gingham.preprocessing import Preprocessor

_SAMPLE_HEADING = re.compile(r"(sample|cell|barcode|patient|subject|library)s?.?(id|name)?", re.I)


def with_genes_in_rows(matrix: LabelledMatrix, sheet: SampleSheet | None) -> LabelledMatrix:
    reason = _why_turned(matrix, sheet)
    if reason is None:
        return matrix
    matrix = matrix.transposed()
    matrix.notes.append(f"transposed, as {reason} (--no-transpose prevents it)")
    return matrix


def _why_turned(matrix: LabelledMatrix, sheet: SampleSheet | None) -> str | None:
    if sheet:
        rows, columns = map(sheet.count_matches, (matrix.row_names, matrix.column_names))
        if rows != columns:
            return f"{sheet.path.name} names the rows" if rows > columns else None
    values = matrix.values
    if scale_of(values) is not Scale.EVEN:
        totals = (values.sum(a) if sp.issparse(values) else np.nansum(values, a) for a in (1, 0))
        turned = has_genes_in_columns(*totals)
        return "the columns' totals vary as genes' do" if turned else None
    # Some tables of genes by samples have such a corner too, so the levels must agree.
    heading = str(matrix.row_names.name)
    if _SAMPLE_HEADING.fullmatch(heading) and not sp.issparse(values):
        turned = observed_mean(values.T).std() > 2 * observed_mean(values).std()
        return f"the rows are headed {heading!r}" if turned else None
    return None


def usual_steps(matrix: LabelledMatrix) -> dict[str, Any]:
    """The parameters of a `Preprocessor`, if the matrix calls for one. Adds a note on why."""
    scale = scale_of(matrix.values)
    if scale is Scale.EVEN:
        return {}
    matrix.notes.append(why_normalised(scale))
    return Preprocessor.for_expression(matrix).get_params()


def why_normalised(scale: Scale) -> str:
    return f"these look like {scale.value}, so are normalised (--as-is prevents it)"
