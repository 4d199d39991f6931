"""Counts from text: the words of documents, and the items of baskets."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator
from itertools import chain, dropwhile, islice
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gingham._base.labelled import LabelledMatrix
from gingham._io.files import FileError, reading
from gingham._io.names import lookalikes_note
from gingham._io.options import Options
from gingham._io.text import Texts


def count_words(source: object, documents: Texts, notes: list[str]) -> tuple[sp.csr_array, Any]:
    """Documents by words, and the words: runs of two or more letters or digits, in lower case."""
    from sklearn.feature_extraction.text import CountVectorizer

    texts = pd.Index(documents.distinct.astype(str)).str.normalize("NFC")
    vectoriser = CountVectorizer()
    try:
        counts = sp.csr_array(vectoriser.fit_transform(texts))[documents.codes]
    except ValueError:
        raise FileError.at(source, None, "its column of text holds no words") from None
    notes.append(f"counted {counts.sum():,} words, in lower case")
    return counts, vectoriser.get_feature_names_out()


def read_baskets(source: object, data: bytes, options: Options) -> LabelledMatrix:
    """Baskets by items: 1 where a line lists the item, however often."""
    delimiter = options.delimiter or max(" \t;,|", key=lambda mark: _use(data, mark))
    if len(delimiter) != 1:
        data, delimiter = data.replace(delimiter.encode(), b"\x1f"), "\x1f"
    text: Iterator[str] = islice(io.StringIO(data.decode(), newline=""), options.skip, None)
    # Comments may come first, and so may the line by which Excel is told the delimiter.
    text = dropwhile(lambda line: line.startswith(("# ", "sep=")), text)
    with reading(source):
        rows = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
        lines = [fields for row in rows if any(fields := [field.strip() for field in row])]
    lines = lines[options.header_rows or int(bool(options.header)) :]
    names = [line.pop(0) for line in lines] if options.row_names else None
    baskets = [list(filter(None, line)) for line in lines]
    if not any(baskets):
        raise FileError.at(source, None, "lists no items")
    items = Texts.of(np.array(list(chain.from_iterable(baskets)), object))
    starts = np.cumsum([0, *map(len, baskets)])
    values = sp.csr_array((np.ones(starts[-1]), items.codes, starts))
    values.sum_duplicates()
    notes = [f"{len(baskets):,} baskets", *lookalikes_note(items.distinct)]
    return LabelledMatrix(values.sign(), names, items.distinct, notes=notes)


def _use(data: bytes, mark: str) -> float:
    """Spaces part the items only where nothing else does, since names have spaces too."""
    return 0.5 if mark == " " else data.count(mark.encode())
