"""Matrix Market files and the folders that 10x Genomics' Cell Ranger writes."""

from __future__ import annotations

import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse as sp
from threadpoolctl import threadpool_limits

from gingham._base.labelled import LabelledMatrix
from gingham._base.runtime import count_threads
from gingham._io.files import FileError, reading
from gingham._io.formats.single_cell import of_one_feature_type
from gingham._io.options import Options, check_shape
from gingham._io.text import Delimited, read_text

_BANNER = b"%%MatrixMarket"
_PREAMBLE = re.compile(rb"(\s*%.*){0,10000}")
_SIZES = re.compile(
    rb"\s*(\d{1,18}) +(\d{1,18}) +(\d{1,18})\s*\n((\d{1,18} +\d{1,18}( .*|\r)?\n){1,200})"
)
_LISTS = "rows?|cols?|columns?|terms|vocab|words|docs|documents|genes|features|barcodes|cells"
_WHOLE = b"0123456789 \t\r\n"
_ODD_WORD = re.compile(rb"(?<!\S)[\d.eE+-]*[^\d\s.eE+-]\S*")
# SciPy 1.18 warns without this option, which came with 1.15.
_AS_ARRAY = {"spmatrix": False} if np.lib.NumpyVersion(scipy.__version__) >= "1.15.0" else {}


def find_10x_matrix(folder: Path) -> Path:
    found = sorted(folder.glob("*matrix.mtx*"))
    if len({path.name.partition("matrix.mtx")[0] for path in found}) != 1:
        cause = f"is a folder with {len(found)} matrix.mtx files, not a 10x folder; name one file"
        raise FileError.at(folder, None, cause)
    if not (_beside(found[0], "features", "genes") and _beside(found[0], "barcodes")):
        raise FileError.at(folder, None, "features.tsv (or genes.tsv) or barcodes.tsv is absent")
    return found[0]


def with_banner(data: bytes) -> bytes | None:
    """`data` as Matrix Market, if it has the banner or a line of sizes that the rest bear out."""
    if data.startswith(_BANNER):
        return data
    sizes = _SIZES.match(data, _PREAMBLE.match(data).end())  # type: ignore[union-attr]
    if not sizes:
        return None
    cells = [line.split() for line in sizes[4].splitlines()]
    fit = all(0 < int(cell[axis]) <= int(sizes[1 + axis]) for cell in cells for axis in (0, 1))
    if not fit or data[sizes.start(4) :].strip().count(b"\n") + 1 != int(sizes[3]):
        return None
    kind = b"real" if cells[0][2:] else b"pattern"
    return b"%s matrix coordinate %s general\n%s" % (_BANNER, kind, data)


def read_market(path: Path, data: bytes, options: Options) -> LabelledMatrix:
    """The matrix, with any lists of names that lie beside it."""
    marked = with_banner(data) or data
    matrix = _read_marked(path, marked, options)
    matrix.notes += [] if marked is data else ["read as Matrix Market without its banner"]
    return matrix


def _read_marked(path: Path, data: bytes, options: Options) -> LabelledMatrix:
    with reading(path):
        *shape, entries, layout, _, symmetry = scipy.io.mminfo(io.BytesIO(data))
        check_shape(path, shape)
        # The reader trusts these sizes when it allocates.
        halved = layout == "array" and symmetry != "general"
        if entries > len(data) * (2 if halved else 1) or (halved and shape[0] != shape[1]):
            raise ValueError(f"cut short: its header promises {entries:,} entries")
        with threadpool_limits(count_threads(None), "scipy"):
            values = scipy.io.mmread(io.BytesIO(_strict(path, data)), **_AS_ARRAY)
        values = sp.csr_array(values.tocsr()) if sp.issparse(values) else values
    features, barcodes = _beside(path, "features", "genes"), _beside(path, "barcodes")
    if not (features and barcodes):
        return _with_listed_names(path, LabelledMatrix(values), options)
    genes, cells = _names(features, shape[0], options), _names(barcodes, shape[1], options)
    genes = genes.iloc[:, :2].rename(columns={1: "symbol", 2: "feature_type"})
    return of_one_feature_type(
        path, LabelledMatrix(values, genes.index, cells.index, genes, genes="rows"), options
    )


def _with_listed_names(path: Path, matrix: LabelledMatrix, options: Options) -> LabelledMatrix:
    """Names an axis by a list of its length, such as ``news_terms.txt`` beside ``news.mtx``."""
    stem = path.name.partition(".mtx")[0]
    siblings = sorted(file.name for file in path.parent.iterdir())
    is_alone = sum(name.endswith((".mtx", ".mtx.gz")) for name in siblings) == 1
    prefix = rf"({re.escape(stem)}(\.mtx)?[._-]){'?' if is_alone else ''}"
    pattern = re.compile(rf"{prefix}(?P<kind>{_LISTS})(_?names)?(\.txt|\.tsv)?(\.gz)?")
    names: dict[int, list[str]] = {}
    for match in filter(None, map(pattern.fullmatch, siblings)):
        if not (file := path.with_name(match[0])).is_file():
            continue
        text = read_text(file, options.encoding).decode().rstrip("\r\n")
        lines = [line.partition("\t")[0].strip() for line in text.split("\n")]
        told = [axis for axis, word in enumerate(("row", "col")) if match["kind"].startswith(word)]
        axes = [axis for axis in told or (0, 1) if matrix.shape[axis] == len(lines)]
        if len(axes) == 1 and axes[0] not in names:
            names[axes[0]] = lines
            matrix.notes.append(f"named the {('rows', 'columns')[axes[0]]} by {file.name}")
    return LabelledMatrix(matrix.values, names.get(0), names.get(1), notes=matrix.notes)


def _strict(path: Path, data: bytes) -> bytes:
    """scipy stops silently at a number's first odd character: ``1e+05`` as an integer is 1."""
    body = _PREAMBLE.match(data).end()  # type: ignore[union-attr]
    marks = data.translate(None, _WHOLE)[len(data[:body].translate(None, _WHOLE)) :]
    if marks.translate(None, b".eE+-"):
        for word in _ODD_WORD.finditer(data, body):
            if word[0].lower() != b"nan":
                line = data.count(b"\n", 0, word.start()) + 1
                raise FileError.at(
                    path, line, f"{word[0][:40].decode(errors='ignore')!r} is not a number"
                )
    if marks.strip(b"-"):
        data = re.sub(rb"(?i)\A(.*?)(unsigned-)?integer", rb"\1real", data, count=1)
    return data if data.endswith(b"\n") else data + b"\n"


def _beside(matrix: Path, *stems: str) -> Path | None:
    prefix, found, _ = matrix.name.partition("matrix.mtx")
    paths = (matrix.with_name(f"{prefix}{stem}.tsv{end}") for stem in stems for end in (".gz", ""))
    return next((path for path in paths if found and path.exists()), None)


def _names(path: Path, count: int, options: Options) -> pd.DataFrame:
    table = Delimited.parse(path, read_text(path, options.encoding), "\t")
    body = table.read(names=range(table.width))
    if len(body.lines) != count:
        cause = f"has {len(body.lines):,} lines where the matrix has {count:,}"
        raise FileError.at(path, None, cause)
    names, *others = (column.spelt_out() for column in body.texts)
    return pd.DataFrame(dict(enumerate(others, 1)), names)
