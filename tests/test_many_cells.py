"""Very many cells: files read a band at a time, and biclusters found in a sample of columns."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from commands import run
from gingham import FLOC, _core, load
from gingham._bicluster import sampling
from gingham.cli.inputs import cells

anndata = pytest.importorskip("anndata")
TYPES = np.arange(1200) % 3


@pytest.fixture
def counts(monkeypatch):
    """A file that counts as large, of which the sample is every cell."""
    rng = np.random.default_rng(0)
    rates = rng.lognormal(-2.5, 1.2, 2300) * np.where(rng.random((3, 2300)) < 0.03, 12, 1)
    X = sp.csr_matrix(rng.poisson(rates[TYPES]).astype(np.float32))
    adata = anndata.AnnData(X, pd.DataFrame({"depth": X.sum(axis=1).A1}).rename(index=str))
    adata.obsm["place"], adata.layers["copy"] = rng.random((1200, 2)), X
    with anndata.settings.override(allow_write_nullable_strings=True):
        adata.write_h5ad("cells.h5ad")
    monkeypatch.setattr(cells, "CELLS", 600)
    monkeypatch.setattr(cells, "spread", lambda size, _: np.arange(size))
    monkeypatch.setattr(cells, "row_ranges", lambda n, _: (slice(0, 500), slice(500, n)))
    return adata


@pytest.mark.parametrize("command", ["cocluster", "bicluster"])
def test_a_file_read_in_bands_gives_what_it_gives_whole(counts, monkeypatch, command):
    pool, pooled = cells._pooled, []
    monkeypatch.setattr(cells, "_pooled", lambda *given: pooled.append(1) or pool(*given))
    banded = run(f"{command} cells.h5ad -o banded --json")
    monkeypatch.setattr(cells, "CELLS", 10_000)
    whole = run(f"{command} cells.h5ad -o whole --json")
    assert (len(pooled), banded["headline"]) == (1, whole["headline"])
    assert banded["inputs"][0]["size"] == whole["inputs"][0]["size"]
    for table in "rows", "columns":
        found, expected = (pd.read_csv(f"{folder}/{table}.csv") for folder in ("banded", "whole"))
        pd.testing.assert_frame_equal(found, expected, rtol=1e-3, atol=1e-4)
    copy = anndata.read_h5ad("banded/annotated.h5ad")
    assert (copy.layers["copy"] != counts.X).nnz == (copy.X != counts.X).nnz == 0
    assert {"depth", "gingham"} <= {*copy.obs}
    assert_array_equal(copy.obsm["place"], counts.obsm["place"])
    if command == "cocluster":
        model = load("banded/model.gingham")
        assert_array_equal(model.predict(counts), model.row_labels_)


@pytest.mark.parametrize("form", [sp.csr_array, np.asarray])
def test_biclusters_of_a_sample_extend_to_every_column(monkeypatch, form):
    monkeypatch.setattr(sampling, "SAMPLED_COLUMNS", 300)
    monkeypatch.setattr(sampling, "_FEWEST_ROWS", 0)
    X = np.random.default_rng(0).normal(size=(400, 1200))
    blocks = [(slice(0, 40), TYPES == 0), (slice(40, 70), np.arange(1200) % 10 == 1)]
    for rows, columns in blocks:
        X[rows, columns] += 3
    X[np.abs(X) < 0.5] = 0
    model = FLOC(random_state=0).fit(form(X))
    assert model.n_clusters_ == 2
    assert_array_equal(model.columns_, [columns for _, columns in blocks])
    for at in range(2):
        block = X[np.ix_(*model.get_indices(at))]
        centred = block - block.mean(axis=1, keepdims=True)
        direct = block.size, np.mean((centred - centred.mean(axis=0)) ** 2), np.mean(centred**2)
        assert_allclose([model.volumes_[at], model.residues_[at], model.row_variances_[at]], direct)


def test_sparse_measures_are_the_cores_with_inverted_rows():
    rng = np.random.default_rng(0)
    X = sp.random_array((30, 50), density=0.3, format="csr", random_state=0)
    signs, columns = rng.integers(-1, 2, (1, 30), np.int8), rng.random((1, 50)) < 0.5
    [expected] = _core.measure_biclusters(_core.Runtime(1), X, signs, columns)
    assert_allclose(sampling.sparse_measures(X, signs[0], columns[0]), expected)
