"""A versioned zip file of JSON and arrays, laid out in docs/saved-models.md.

Reading one builds only the types named here, so no code in a file can run.
"""

from __future__ import annotations

import datetime
import json
import math
import os
import zipfile
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham._io.files import FileError, check_size, reading, replacing

FORMAT, VERSION = "gingham", 3
_MANIFEST = "manifest.json"
_GENERATORS = {
    name: getattr(np.random, name) for name in ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
}


class Archive(NamedTuple):
    version: int
    state: dict[str, Any]


def write_archive(path: str | os.PathLike[str], state: dict[str, Any]) -> None:
    """Write `state` in one step: a kill part way leaves an earlier file at `path` whole."""
    encoder = _Encoder()
    content = {name: encoder.encode(value) for name, value in state.items()}
    manifest = {"format": FORMAT, "version": VERSION, "state": content}
    with replacing(path) as scratch, scratch.open("wb") as file:
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(manifest, allow_nan=False))
            for number, array in enumerate(encoder.arrays):
                with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)
        file.flush()
        os.fsync(file.fileno())


def read_archive(path: str | os.PathLike[str]) -> Archive:
    """What `write_archive` was given. Any fault is a ValueError that names the file."""
    with reading(path):
        stored = Path(path).stat().st_size
    with reading(path, "a whole gingham file"), zipfile.ZipFile(path) as archive:
        check_size(path, sum(member.file_size for member in archive.infolist()), stored)
        with archive.open(_MANIFEST) as member:
            manifest = json.loads(member.read(archive.getinfo(_MANIFEST).file_size))
        if manifest["format"] != FORMAT or manifest["version"] < 1:
            raise ValueError("its manifest is another program's")
        if manifest["version"] > VERSION:
            cause = f"saved by a newer gingham, in format {manifest['version']}; upgrade to read it"
            raise FileError.at(path, None, cause)
        decoder = _Decoder(archive)
        state = {name: decoder.decode(value) for name, value in manifest["state"].items()}
        return Archive(manifest["version"], state)


class _Encoder:
    """Turns values into JSON, where an object ``{type: content}`` stands for what JSON lacks."""

    def __init__(self) -> None:
        self.arrays: list[NDArray[Any]] = []

    def encode(self, value: Any) -> Any:
        match value:
            case str() | int() | None:
                return value
            case float():
                return value if math.isfinite(value) else {"float": str(value)}
            case list():
                return self._each(value)
            case tuple():
                return {"tuple": self._each(value)}
            case dict():
                return {"dict": [self._each(item) for item in value.items()]}
            case np.generic():
                return {"scalar": self.encode(np.asarray(value))}
            case np.ndarray() if value.dtype == object:
                return {"objects": self._each([list(value.shape), value.ravel().tolist()])}
            case np.ndarray():
                self.arrays.append(value)
                return {"array": len(self.arrays) - 1}
            case np.random.RandomState():
                return {"random_state": self.encode(value.get_state(legacy=False))}
            case np.random.Generator():
                return {"generator": self.encode(value.bit_generator.state)}
            case PurePath():
                return {"path": str(value)}
        return self._pandas(value)

    def _pandas(self, value: Any) -> Any:
        match value:
            case pd.RangeIndex():
                return {"range": self._each([value.start, value.stop, value.step, value.name])}
            case pd.MultiIndex():
                return {"levels": self._each(map(value.get_level_values, range(value.nlevels)))}
            case pd.Index():
                return {"index": [self._column(value), self.encode(value.name)]}
            case pd.Series():
                return {"series": [self._column(value), *self._each([value.index, value.name])]}
            case pd.DataFrame():
                columns = [self._column(column) for _, column in value.items()]
                return {"frame": [columns, *self._each([value.index, value.columns])]}
            case pd.Interval():
                return {"interval": self._each([value.left, value.right, value.closed])}
            case _ if value is pd.NA or value is pd.NaT:
                return None
            case datetime.date() | datetime.timedelta() | pd.Period():
                return str(value)
        raise ValueError(f"a value of type {type(value).__name__} cannot be saved")

    def _column(self, column: Any) -> Any:
        dtype = column.dtype
        if isinstance(dtype, np.dtype):
            return self.encode(column.to_numpy())
        if isinstance(dtype, pd.CategoricalDtype):
            return {
                "categorical": self._each([column.array.codes, dtype.categories, dtype.ordered])
            }
        return {"typed": self._each([column.to_numpy(object).tolist(), str(dtype)])}

    def _each(self, values: Any) -> list[Any]:
        return [value if type(value) is str else self.encode(value) for value in values]


class _Decoder:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self.unread = set(archive.namelist())

    def decode(self, value: Any) -> Any:
        if isinstance(value, list):
            return [item if type(item) is str else self.decode(item) for item in value]
        if not isinstance(value, dict):
            return value
        [(kind, content)] = value.items()
        return self._build(kind, self.decode(content))

    def _build(self, kind: str, content: Any) -> Any:
        match kind, content:
            case "float", str():
                return float(content)
            case "tuple", list():
                return tuple(content)
            case "dict", list():
                return dict(content)
            case "scalar", np.ndarray(ndim=0):
                return content[()]
            case "objects", [list() as shape, list() as items]:
                return np.fromiter(items, object).reshape(shape)
            case "array", int():
                return self._array(f"{content}.npy")
            case "random_state", dict():
                return np.random.RandomState(_bit_generator(content))
            case "generator", dict():
                return np.random.Generator(_bit_generator(content))
            case "path", str():
                return Path(content)
        return _build_pandas(kind, content)

    def _array(self, name: str) -> NDArray[Any]:
        # Each is read once, so a small file cannot ask for much memory.
        self.unread.remove(name)
        with self.archive.open(name) as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
            # Reading to the end also checks the CRC.
            if member.read(1) or max(array.shape, default=0) > max(array.nbytes, 1 << 24):
                raise ValueError(f"{name} does not match its header")
        return array


def _build_pandas(kind: str, content: Any) -> Any:
    match kind, content:
        case "range", [int() as start, int() as stop, int() as step, name]:
            return pd.RangeIndex(start, stop, step, name=name)
        case "levels", list():
            return pd.MultiIndex.from_arrays([_spelt_out(level) for level in content])
        case "index", [values, name]:
            return pd.Index(_spelt_out(values), values.dtype, name=name, tupleize_cols=False)
        case "series", [values, pd.Index() as index, name]:
            return pd.Series(_spelt_out(values), index, values.dtype, name)
        case "frame", [list() as columns, pd.Index() as index, pd.Index() as labels]:
            series = [pd.Series(_spelt_out(values), dtype=values.dtype) for values in columns]
            if not series:
                return pd.DataFrame(index=index).set_axis(labels, axis=1)
            return pd.concat(series, axis=1).set_axis(index).set_axis(labels, axis=1)
        case "categorical", [np.ndarray() as codes, pd.Index() as categories, bool() as ordered]:
            return pd.Categorical.from_codes(codes, categories, ordered)
        case "typed", [list() as values, str() as dtype]:
            return pd.Index(pd.Series(values, dtype=dtype))
        case "interval", [left, right, closed]:
            return pd.Interval(left, right, closed)
    raise ValueError(f"its manifest has a malformed {kind!r}")


def _spelt_out(values: Any) -> Any:
    """`values`, unless it is a range, which can be longer than any memory."""
    if isinstance(values, pd.RangeIndex) or values.ndim != 1:
        raise ValueError("its manifest has a malformed column")
    return values


def _bit_generator(state: dict[str, Any]) -> Any:
    generator = _GENERATORS[state["bit_generator"]]()
    # numpy reads its buffers at these positions unchecked.
    in_range = 0 <= state["state"].get("pos", 0) <= 624 and 0 <= state.get("buffer_pos", 0) <= 4
    if not in_range:
        raise ValueError("its random state is malformed")
    generator.state = state
    return generator
