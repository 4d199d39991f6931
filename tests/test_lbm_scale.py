"""Large data: memory maps, merged rows, samples, checkpoints and Dask."""

import os
import pickle
import signal

import dask.array as da
import numpy as np
import pytest
import scipy.sparse as sp
from distributed import Client, LocalCluster
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

from gingham import LatentBlockModel, MultipleLatentBlockModel, _core
from gingham._blocks.checkpoint import file as checkpoint
from gingham._blocks.families import Bernoulli, Poisson
from gingham._blocks.rows import base as rows
from gingham._blocks.rows import dask_rows
from gingham._blocks.rows.chunk import Chunk, Piece
from gingham._blocks.table_model import TableModel
from gingham.datasets import make_blocks, make_shared_blocks


def fit(X, *counts, **parameters):
    estimator = MultipleLatentBlockModel if isinstance(X, list) else LatentBlockModel
    return estimator(*counts, random_state=0, **parameters).fit(X)


def assert_same(model, expected):
    np.testing.assert_array_equal(model.row_labels_, expected.row_labels_)
    np.testing.assert_equal(model.column_labels_, expected.column_labels_)
    assert model.icl_ == pytest.approx(expected.icl_, rel=1e-9)


def mapped(array, path):
    np.save(path, array)
    return np.load(path, mmap_mode="r")


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_dense_memory_map_gives_the_fit_in_memory(tmp_path, order):
    X = np.asarray(make_blocks((1500, 100), family="poisson", random_state=0).X, order=order)
    on_disk = mapped(X, tmp_path / "X.npy")
    assert Piece(on_disk).compacted(as_bytes=True).matrix is on_disk
    assert_same(fit(on_disk), fit(X))


def test_a_sparse_memory_map_with_wide_indices_gives_the_fit_in_memory(tmp_path):
    X = make_blocks((3000, 300), density=0.05, random_state=1).X
    parts = X.data, X.indices.astype(np.int64), X.indptr.astype(np.int64)
    parts = tuple(mapped(part, tmp_path / f"{at}.npy") for at, part in enumerate(parts))
    assert_same(fit(sp.csr_array(parts, shape=X.shape)), fit(X))


def test_misaligned_arrays_as_a_network_delivers_them_are_read():
    def shifted(array):
        return np.frombuffer(b"." + array.tobytes(), array.dtype, offset=1).reshape(array.shape)

    X = make_blocks(family="poisson", density=0.2, random_state=1).X
    moved = X.copy()
    moved.data, moved.indices, moved.indptr = map(shifted, (X.data, X.indices, X.indptr))
    assert_same(fit(moved), fit(X))
    table = TableModel(Poisson((1, 1), True), 200, False, False, shifted(np.full(200, 1 / 200)))
    request = dask_rows.Request(Chunk.sweep, [table], _core.Rule())
    answer = dask_rows.answer(request, [Piece(moved)], _core.Runtime(1))
    np.testing.assert_array_equal(answer[0][2][0][:, 1, 0], X.sum(axis=0))


def test_merging_identical_rows_changes_nothing(monkeypatch):
    tables = make_shared_blocks(20_000, (12, 10), density=0.1, contrast=2, random_state=2).X
    held = rows.LocalRows.of(tables, _core.Runtime(1)).without_repeats()
    distinct = np.unique(sp.hstack(tables).toarray(), axis=0)
    assert held.distinct.pieces[0].matrix.shape[0] == len(distinct)
    merged = fit(tables)
    monkeypatch.setattr(rows, "distinct_rows", lambda *_: None)
    assert_same(merged, fit(tables))


def test_a_long_table_is_searched_on_a_sample_first_even_if_sorted():
    X, truth, columns = make_blocks((460_000, 40), (3, 3), density=0.25, contrast=2, random_state=3)
    order = np.argsort(truth)
    model = fit(X[order])
    assert "search of a sample" in set(model.search_path_["move"])
    assert adjusted_rand_score(columns, model.column_labels_) == 1
    assert model.icl_ >= fit(X, 3, 3, init=(truth, columns)).icl_


@pytest.mark.parametrize("family", ["gaussian", "poisson", "bernoulli"])
@pytest.mark.parametrize("missing", [0, 0.1])
def test_a_wide_table_is_searched_on_a_sample_first_even_if_sorted(family, missing):
    X, rows, columns = make_blocks(
        (60, 31_000), (3, 3), family=family, contrast=1.5, missing=missing, random_state=3
    )
    order = np.argsort(columns)
    model, start = fit(X[:, order]), fit(X, 3, 3, init=(rows, columns))
    assert "search of a sample" in set(model.search_path_["move"])
    assert adjusted_rand_score(rows, model.row_labels_) == 1
    assert adjusted_rand_score(start.column_labels_[order], model.column_labels_) > 0.99


def test_a_wide_table_keeps_each_columns_own_scale():
    X, rows, _ = make_blocks((60, 31_000), (3, 3), family="gaussian", contrast=1.5, random_state=3)
    rng = np.random.default_rng(0)
    model = fit(X * rng.lognormal(0, 2, 31_000) + rng.normal(0, 100, 31_000))
    assert "own scale" in model.notes_[-1]
    assert adjusted_rand_score(rows, model.row_labels_) == 1


@pytest.mark.parametrize("search", ["auto", "bikm1", "greedy"])
@pytest.mark.parametrize("saves", [1, 3])
def test_a_resumed_fit_ends_like_an_unbroken_one(tmp_path, monkeypatch, search, saves):
    X = make_blocks((120, 60), family="poisson", random_state=4).X
    path, save, written = tmp_path / "fit.checkpoint", checkpoint.write_archive, []

    def save_then_stop(*arguments):
        written.append(save(*arguments))
        if len(written) == saves:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoint, "write_archive", save_then_stop)
    with pytest.raises(KeyboardInterrupt):
        fit(X, search=search, checkpoint=path)
    resumed, unbroken = fit(X, search=search, checkpoint=path), fit(X, search=search)
    assert_same(resumed, unbroken)
    assert resumed.search_path_.equals(unbroken.search_path_)


def test_a_checkpoint_knows_its_seed_and_labels_but_not_its_threads_or_memory_order(tmp_path):
    X, path = make_blocks(family="poisson", random_state=5).X, tmp_path / "fit.checkpoint"
    model = fit(X, checkpoint=path)
    assert_same(fit(np.asfortranarray(X), checkpoint=path, n_jobs=1, max_time=1e3), model)
    with pytest.raises(ValueError, match="not a checkpoint of this data with these settings"):
        LatentBlockModel(checkpoint=path, random_state=1).fit(X)
    with pytest.raises(ValueError, match="not a checkpoint of this data with these settings"):
        clone(model).fit(X, batch=np.arange(len(X)) % 2)


def test_a_checkpoint_of_an_unseeded_fit_resumes(tmp_path):
    X, model = make_blocks(random_state=5).X, LatentBlockModel(checkpoint=tmp_path / "fit")
    assert clone(model).fit(X).search_path_.equals(model.fit(X).search_path_)


@pytest.mark.parametrize("absent", ["zero", "missing"])
def test_sweeping_a_well_filled_sparse_table_densely_changes_nothing(monkeypatch, absent):
    X = sp.csr_array(make_blocks(family="poisson", contrast=0.5, random_state=6).X)
    densely = fit(X, absent=absent, family="poisson")
    monkeypatch.setattr(Piece, "filled", lambda piece, model: piece)
    assert_same(densely, fit(X, absent=absent, family="poisson"))


def test_a_checkpoint_of_something_else_is_refused_and_kept(tmp_path):
    X, path = make_blocks(random_state=5).X, tmp_path / "fit.checkpoint"
    fit(X, checkpoint=path)
    saved = path.read_bytes()
    for other, counts in [(X[1:], ()), (X[:, ::-1], ()), (X, (2, 2))]:
        with pytest.raises(ValueError, match="not a checkpoint of this data"):
            fit(other, *counts, checkpoint=path)
    assert path.read_bytes() == saved


LOCAL = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}


@pytest.fixture(scope="module")
def client():
    with LocalCluster(n_workers=2, **LOCAL) as cluster, Client(cluster) as client:
        yield client


def chunked(X, height):
    return da.from_array(X, chunks=(height, -1), asarray=False)


def test_dask_arrays_fit_without_a_cluster():
    X = make_blocks((1300, 60), family="gaussian", random_state=6).X
    assert_same(fit(da.from_array(X, chunks=(500, 25)), 4, 3), fit(X, 4, 3))


def test_dask_computes_each_chunk_once():
    X, loads = make_blocks(random_state=6).X, []
    fit(chunked(X, 100).map_blocks(lambda block: loads.append(1) or block, meta=X[:0]))
    assert len(loads) == 4


def test_a_cluster_gives_the_one_process_result_on_dense_tables(client):
    families = ["gaussian", "poisson", "categorical"]
    options = {"family": families, "missing": 0.1, "contrast": 0.5, "random_state": 7}
    tables = make_shared_blocks(1500, (30, 40, 10), (3, 2, 3, 2), **options).X
    remote = [chunked(X, height) for X, height in zip(tables, (401, 401, 700), strict=True)]
    model = fit(remote)
    assert_same(model, fit(tables))
    np.testing.assert_array_equal(model.predict(remote), model.predict(tables))


def test_a_cluster_gives_the_one_process_result_on_adjusted_tables(client):
    rng = np.random.default_rng(0)
    counts, sizes = make_shared_blocks(
        1300, (20, 12), (2, 2, 2), family=["poisson", "gaussian"], random_state=9
    ).X
    tables = [rng.poisson(20 * counts * rng.gamma(3, 1 / 3, counts.shape)), np.exp(sizes)]
    labels = {"batch": np.arange(1300) % 2, "known_rows": np.where(np.arange(1300) == 700, 0, -1)}
    model = MultipleLatentBlockModel(2, 2, random_state=0)
    local = clone(model).fit(tables, **labels)
    assert list(map(len, local.notes_)) == [3, 3]
    remote = model.fit([chunked(X, 500) for X in tables], **labels)
    np.testing.assert_array_equal(remote.row_labels_, local.row_labels_)
    assert remote.icl_ == pytest.approx(local.icl_, rel=1e-6)


@pytest.mark.parametrize("loss", ["killed before a call", "killed in a call", "a piece moved"])
def test_a_lost_worker_does_not_change_the_result(client, monkeypatch, loss):
    client.wait_for_workers(2)
    X = make_blocks((4000, 200), density=0.08, random_state=8).X
    call, answered = dask_rows.DaskRows._call_workers, []

    def lose_then_call(self, request):
        if len(answered) == 15:
            address = min(self._shares)
            victim = client.run(os.getpid)[address]
            if loss == "killed before a call":
                os.kill(victim, signal.SIGKILL)
            elif loss == "killed in a call":
                request = dask_rows.Request(lambda _: os.kill(victim, signal.SIGKILL))
            else:
                self._shares[address][0][0] = "a key that the worker no longer holds"
        answered.append(call(self, request))
        return answered[-1]

    monkeypatch.setattr(dask_rows.DaskRows, "_call_workers", lose_then_call)
    assert_same(fit(chunked(sp.csr_matrix(X), 700)), fit(X))
    assert [answered[at] is None for at in (14, 15, -1)] == [False, True, False]


def test_a_sweeps_traffic_does_not_grow_with_the_rows(client):
    client.wait_for_workers(2)

    def weigh_sweep(n_rows):
        X = da.random.default_rng(0).integers(2, size=(n_rows, 50), chunks=(500, -1))
        held = dask_rows.open_dask([X], _core.Runtime(1))
        model = TableModel(Bernoulli((1, 1)), 50, False, False)
        request = dask_rows.Request(Chunk.sweep, [model], _core.Rule(), add=rows.added)
        return max(len(pickle.dumps(answer)) for answer in held._call_workers(request))

    assert weigh_sweep(20_000) < 1.05 * weigh_sweep(2_000)


def test_a_table_three_times_the_clusters_memory():
    def block(block_info):
        rng, shape = np.random.default_rng(block_info[None]["chunk-location"][0]), (2000, 1000)
        return rng.standard_normal(shape) + np.arange(2000)[:, None] % 2 * (np.arange(1000) % 2)

    X = da.map_blocks(block, chunks=((2000,) * 100, (1000,)), dtype=float)
    with (
        LocalCluster(n_workers=1, memory_limit=X.nbytes // 3, **LOCAL) as cluster,
        Client(cluster) as client,
    ):
        before = client.run(os.getpid)
        # Each sweep reads the disk, so a rough start keeps them few.
        rough = (np.arange(len(X)) % 2) ^ (np.arange(len(X)) % 7 == 0), np.arange(1000) % 2
        model = LatentBlockModel(2, 2, family="gaussian", init=rough, random_state=0).fit(X)
        assert client.run(os.getpid) == before
    assert len(set(model.row_labels_[::2]) & set(model.row_labels_[1::2])) == 0


def test_only_workers_with_pieces_are_called_and_they_are_not_retired():
    with LocalCluster(n_workers=2, **LOCAL) as cluster, Client(cluster) as client:
        held = dask_rows.open_dask([da.ones((50, 4), chunks=-1)], _core.Runtime(1))
        held.profile()
        [holder], pids = held._shares, client.run(os.getpid)
        [bystander] = set(pids) - {holder}
        assert cluster.scheduler.workers_to_close(n=2) == [bystander]
        os.kill(pids[bystander], signal.SIGSTOP)
        try:
            assert held.profile().cells == 200
        finally:
            os.kill(pids[bystander], signal.SIGCONT)


def test_an_anndatas_dask_array_stays_on_the_cluster(client, monkeypatch):
    anndata, rng = pytest.importorskip("anndata"), np.random.default_rng(0)
    rates = 0.1 * rng.lognormal(0, 1, (3, 2100))[np.arange(600) % 3]
    counts = sp.csr_matrix(rng.poisson(rates).astype(np.float32))
    local = LatentBlockModel(3, 4, random_state=0).fit(anndata.AnnData(counts))
    monkeypatch.delattr(anndata.AnnData, "to_memory")
    remote = clone(local).fit(cells := anndata.AnnData(chunked(counts, 200)))
    assert_same(remote, local)
    assert remote.column_names_.equals(cells.var_names)
    np.testing.assert_array_equal(remote.predict(cells), local.row_labels_)
