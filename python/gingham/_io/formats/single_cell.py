"""AnnData files and stores, and the HDF5 files of 10x Genomics' Cell Ranger."""

from __future__ import annotations

import math
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import scipy.sparse as sp

from gingham._base.advice import option
from gingham._base.labelled import LabelledMatrix
from gingham._io.files import (
    FileError,
    check_size,
    choose_part,
    format_of,
    import_extra,
    listed,
    reading,
)
from gingham._io.formats.arrays import labelled, unpacked
from gingham._io.options import Options, check_shape

_GENES = "Gene Expression"


def is_anndata(path: Path) -> bool:
    return format_of(path) in (".h5ad", ".zarr")


def open_anndata(path: Path) -> Any:
    anndata = import_extra(path, "anndata", "h5ad")
    with warnings.catch_warnings():
        # They are about old layouts and repeated names, both of which are read well.
        warnings.simplefilter("ignore")
        if path.is_dir():
            return anndata.read_zarr(path)
        return anndata.read_h5ad(unpacked(path))


@contextmanager
def annotated_copy(source: Path, path: Path) -> Iterator[Any]:
    """An AnnData to annotate, which is then saved at `path` with all else that `source` holds.

    Where the layout allows, the file is copied as it is, and only the annotations are written.
    """
    anndata, h5py = (import_extra(source, name, "h5ad") for name in ("anndata", "h5py"))
    if source.suffix.lower() == ".h5ad":
        shutil.copyfile(source, path)
        with h5py.File(path, "r+") as store:
            if "encoding-type" in store.attrs:
                axes = {axis: anndata.io.read_elem(store[axis]) for axis in ("obs", "var")}
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    adata = anndata.AnnData(**axes)
                yield adata
                for axis in axes:
                    anndata.io.write_elem(store, axis, getattr(adata, axis))
                for name in "obsm", "varm", "uns":
                    if name not in store:
                        anndata.io.write_elem(store, name, {})
                    for key, value in getattr(adata, name).items():
                        anndata.io.write_elem(store[name], key, value)
                return
    adata = open_anndata(source)
    yield adata
    adata.write_h5ad(path)


def read_anndata(path: Path, options: Options) -> LabelledMatrix:
    """Cells by genes, as stored. Only the part asked for is loaded, where the layout allows."""
    anndata = import_extra(path, "anndata", "h5ad")
    if path.is_dir():
        store = import_extra(path, "zarr", "h5ad").open_group(path, mode="r")
        return _from_store(path, store, anndata, options)
    with import_extra(path, "h5py", "h5ad").File(unpacked(path), "r") as store:
        return _from_store(path, store, anndata, options)


def _from_store(path: Path, store: Any, anndata: Any, options: Options) -> LabelledMatrix:
    places = {"X": "X", "raw": "raw.X" if "raw.X" in store else "raw/X"}
    places |= {name: f"layers/{name}" for name in store.get("layers", ())}
    parts = [name for name, place in places.items() if place in store]
    part = choose_part(path, "layer", parts, options.part or ("X" if "X" in parts else None))
    if path.is_file():
        size = sum(_stored_bytes(store[place]) for place in (places[part], "obs", "var"))
        check_size(path, size, path.stat().st_size)
    if "encoding-type" in store.attrs:
        wanted = places[part], "obs", "raw/var" if part == "raw" else "var"
        values, obs, var = (anndata.io.read_elem(store[place]) for place in wanted)
    else:
        whole = open_anndata(path)
        holder = whole.raw if part == "raw" else whole
        values = holder.X if part in ("X", "raw") else whole.layers[part]
        obs, var = whole.obs, holder.var
    matrix = replace(labelled(path, values, obs.index, var.index, obs, var), genes="columns")
    if others := [name for name in parts if name != part]:
        matrix.notes.append(_other_parts(part, others))
    types = var.get("feature_types")
    if options.part or types is None or _GENES not in set(types) or types.nunique() == 1:
        return matrix
    kept = (types == _GENES).to_numpy()
    values = matrix.values[:, kept]
    notes = [*matrix.notes, _left_out(types[~kept], part)]
    return replace(
        matrix, values=values, column_names=var.index[kept], column_info=var[kept], notes=notes
    )


@contextmanager
def cells_on_disk(path: Path, options: Options, fewest: int) -> Iterator[LabelledMatrix | None]:
    """The sparse counts of an .h5ad file, whose rows are read only when they are indexed.

    Gives None if the file should be read whole: it has another format or layout, has fewer cells
    than `fewest`, mixes genes with other features, or an option changes its reading.
    """
    if path.suffix.lower() != ".h5ad" or options != Options(encoding=options.encoding):
        yield None
        return
    anndata, h5py = (import_extra(path, name, "h5ad") for name in ("anndata", "h5py"))
    with reading(path, "a readable .h5ad file"), h5py.File(path, "r") as store:
        stored = store["X"].attrs if "X" in store else {}
        if stored.get("encoding-type") != "csr_matrix" or stored["shape"][0] < fewest:
            yield None
            return
        size = sum(_stored_bytes(store[place]) for place in ("X", "obs", "var"))
        check_size(path, size, path.stat().st_size)
        obs, var = (anndata.io.read_elem(store[place]) for place in ("obs", "var"))
        rows = _RowsOnDisk(anndata.io.sparse_dataset(store["X"]), store["X/data"].size)
        matrix = LabelledMatrix(rows, obs.index, var.index, obs, var, genes="columns")
        if others := [*(["raw"] if "raw" in store else []), *store.get("layers", ())]:
            matrix.notes.append(_other_parts("X", others))
        yield matrix if var.get("feature_types", pd.Series()).nunique() < 2 else None


class _RowsOnDisk:
    def __init__(self, dataset: Any, nnz: int) -> None:
        self.dataset, self.shape, self.nnz = dataset, dataset.shape, nnz

    def __getitem__(self, rows: Any) -> sp.csr_array:
        band = sp.csr_array(self.dataset[rows])
        band.check_format(full_check=True)
        return band


def _other_parts(part: str, others: list[str]) -> str:
    return f"read {part!r}, not {listed(others)} (" + option(part=others[0]) + " reads another)"


def _stored_bytes(node: Any) -> int:
    if hasattr(node, "values"):
        return sum(map(_stored_bytes, node.values()))
    return math.prod(node.shape or ()) * node.dtype.itemsize


def read_10x_h5(path: Path, options: Options) -> LabelledMatrix:
    """Genes by cells. Version 2 has a group for each genome, and later ones a single group."""
    with import_extra(path, "h5py", "h5ad").File(unpacked(path), "r") as file:
        if "obs" in file and "var" in file:
            raise FileError.at(path, None, "is an AnnData file: give it the suffix .h5ad")
        groups = [name for name in file if hasattr(file[name], "keys") and "barcodes" in file[name]]
        if not groups:
            cause = "is HDF5, but not as 10x Genomics' Cell Ranger writes it: it has no barcodes"
            raise FileError.at(path, None, cause)
        is_old = "matrix" not in groups
        group = file[choose_part(path, "genome", groups, options.part) if is_old else "matrix"]
        check_size(path, _stored_bytes(group), path.stat().st_size)
        check_shape(path, shape := tuple(group["shape"][()].tolist()))
        values = sp.csc_array(
            tuple(group[name][()] for name in ("data", "indices", "indptr")), shape
        )
        places = {"id": "features/id", "symbol": "features/name"}
        places["feature_type"] = "features/feature_type"
        places = {"id": "genes", "symbol": "gene_names"} if is_old else places
        genes = pd.DataFrame({name: group[place].asstr()[()] for name, place in places.items()})
        genes = genes.set_index("id").rename_axis(None)
        matrix = labelled(path, values, genes.index, group["barcodes"].asstr()[()], genes)
    return of_one_feature_type(path, replace(matrix, genes="rows"), options)


def of_one_feature_type(path: Path, matrix: LabelledMatrix, options: Options) -> LabelledMatrix:
    """The rows of gene expression, without antibodies, guides or peaks; or the part asked for."""
    types = matrix.row_info.get("feature_type")
    if types is None or options.part == "all":
        return matrix
    present = list(types.unique())
    if options.part is None and _GENES not in present:
        return matrix
    kept = (types == choose_part(path, "feature type", present, options.part or _GENES)).to_numpy()
    if kept.all():
        return matrix
    return replace(
        matrix,
        values=matrix.values[kept],
        row_names=matrix.row_names[kept],
        row_info=matrix.row_info[kept],
        notes=[*matrix.notes, _left_out(types[~kept], "all")],
    )


def _left_out(types: pd.Series[Any], everything: str) -> str:
    kinds = listed(list(types.unique()))
    advice = option(part=everything) + " keeps them"
    return f"left out {len(types):,} features of {kinds} (" + advice + ")"
