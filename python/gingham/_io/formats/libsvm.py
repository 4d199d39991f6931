"""libsvm and SVMlight files, which scikit-learn reads."""

from __future__ import annotations

import io
import re
from pathlib import Path

import scipy.sparse as sp

from gingham._base.labelled import LabelledMatrix
from gingham._io.files import reading
from gingham._io.options import Options, check_shape

# Any labels, any query's number, and pairs of a column and its value.
_LINE = re.compile(rb"([-+\d.eE,]*)(\s+qid:\d+)?((^|\s+)\d+:([-+\d.eE]+|nan))*\s*")
_SEVERAL_LABELS = re.compile(rb"^([^\s#]*,|[ \t]*\d+:)", re.MULTILINE)


def is_libsvm(data: bytes) -> bool:
    """Whether the first lines all have its form, and any of them a pair."""
    start = data[: 1 << 14]
    if len(start) < len(data):
        start = start[: max(start.rfind(b" "), start.rfind(b"\n"))]
    lines = [line.partition(b"#")[0] for line in start.splitlines()]
    return any(b":" in line for line in lines) and all(map(_LINE.fullmatch, lines))


def read_libsvm(path: Path, data: bytes, options: Options) -> LabelledMatrix:
    from sklearn.datasets import load_svmlight_file

    several = bool(_SEVERAL_LABELS.search(data))
    # A row with neither a label nor a value is a line with a space, which the library would skip.
    data = re.sub(rb"(?m)^ +\r?$", b" 1:0", data) if several else data
    with reading(path, "a readable libsvm file"):
        values, labels, queries = load_svmlight_file(
            io.BytesIO(data), multilabel=several, query_id=True
        )
    check_shape(path, values.shape)
    matrix = LabelledMatrix(sp.csr_array(values))
    if several:
        labels = [",".join(f"{label:g}" for label in each) for each in labels]
    matrix.row_info["label"] = labels
    if len(queries) == len(labels):
        matrix.row_info["qid"] = queries
    matrix.notes.append("kept as an annotation, not data: 'label'")
    return matrix
