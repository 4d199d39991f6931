import gzip

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control, hypergeom

import gingham
from gingham import enrichment

NAMES = [f"g{i}" for i in range(20)]
LABELS = pd.Series([0] * 5 + [1] * 15, index=NAMES)
SETS = {"head": NAMES[:5], "even": NAMES[::2], "absent": ["x"]}
GMT = "".join(f"{term}\t\t" + "\t".join(members) + "\n" for term, members in SETS.items())


@pytest.mark.parametrize("seed", range(4))
def test_agrees_with_scipy(seed):
    rng = np.random.default_rng(seed)
    n = [8, 40, 300, 3000][seed]
    masks, sets = rng.random((6, n)) < rng.random((6, 1)), rng.random((20, n)) < rng.random((20, 1))
    sets[0], sets[1], masks[1] = masks[0], True, True
    sets = sets[sets.any(axis=1)]
    table = enrichment(masks, {t: np.flatnonzero(members) for t, members in enumerate(sets)})
    shared = masks.astype(int) @ sets.T
    p = hypergeom.sf(shared - 1, n, sets.sum(axis=1), masks.sum(axis=1)[:, None]).clip(0, 1)
    at = table.cluster.to_numpy(int), table.term.to_numpy(int)
    assert len(table) == np.count_nonzero(shared)
    assert table.p_value.is_monotonic_increasing
    np.testing.assert_allclose(table.p_value, p[at], rtol=1e-8, atol=1e-300)
    fdr = false_discovery_control(p.ravel()).reshape(p.shape)
    np.testing.assert_allclose(table.fdr, fdr[at], rtol=1e-8, atol=1e-300)


def test_the_universe_is_the_rows_of_the_matrix():
    table = enrichment(LABELS, {"head": NAMES[:5] + [f"other{i}" for i in range(50)]})
    assert table.loc[0, ["overlap", "cluster_size", "term_size", "fold"]].tolist() == [5, 5, 5, 4]
    assert table.p_value[0] == pytest.approx(1 / 15504)
    assert table.attrs == {"matched": 5, "universe": 20}


@pytest.mark.parametrize(
    "content",
    [
        GMT.encode(),
        GMT.replace("\n", "\t\t\r\n").encode("utf-8-sig"),
        GMT.replace("\n", "\r").encode(),
        GMT.encode("utf-16"),
        (
            "# sets\n\n"
            + GMT.replace("g1", '" G1"')
            .replace('"0', '0"')
            .replace('"2', '2"')
            .replace('"4', '4"')
            .replace('"6', '6"')
            .replace('"8', '8"')
        ).encode(),
        gzip.compress(GMT.encode(), mtime=0),
    ],
    ids=["plain", "spreadsheet", "old mac", "utf-16", "quoted", "gzip"],
)
def test_gmt_files_read_like_mappings(tmp_path, content):
    (tmp_path / "sets.gmt").write_bytes(content)
    expected = enrichment(LABELS, SETS)
    pd.testing.assert_frame_equal(enrichment(LABELS, tmp_path / "sets.gmt"), expected)


@pytest.mark.parametrize(("content", "cause"), [("a,b,c\n", "line 1"), ("", "no gene set")])
def test_other_files_are_refused(tmp_path, content, cause):
    (tmp_path / "sets.gmt").write_text(content)
    with pytest.raises(ValueError, match=cause):
        enrichment(LABELS, tmp_path / "sets.gmt")


def test_other_identifiers_are_refused_until_mapped():
    probes = LABELS.set_axis(range(100, 120))
    with pytest.raises(ValueError, match=r"only 0 of 20 names.*id_map"):
        enrichment(probes, SETS)
    mapped = enrichment(probes, SETS, id_map=dict(zip(probes.index, NAMES, strict=True)))
    pd.testing.assert_frame_equal(mapped, enrichment(LABELS, SETS))


def test_probes_of_one_gene_count_once_and_unnamed_rows_each():
    table = enrichment(LABELS, SETS, id_map={"g1": "g0", "g2": ["g0"], "g3": None})
    assert table.loc[0, ["term", "overlap", "cluster_size"]].tolist() == ["head", 3, 3]
    assert enrichment(LABELS, SETS, names=[*NAMES[:17], None, "", np.nan]).attrs["universe"] == 20


def test_annotations_are_sets():
    kinds = pd.Series(["a"] * 5 + ["b"] * 14 + [None], index=NAMES, dtype="category")
    assert enrichment(LABELS, kinds, max_fdr=0.05).term.tolist() == ["a", "b"]
    assert enrichment(LABELS, kinds.to_frame("kind")).term[0] == "kind: a"


def test_fitted_models_bring_their_names():
    X, rows, columns = gingham.datasets.make_biclusters((100, 30), 1, size=(30, 10), random_state=0)
    X = pd.DataFrame(X + 3 * np.outer(rows, columns)).add_prefix("c").rename(index="g{}".format)
    sets = {"planted": [*X.index[rows[0]], *X.columns[columns[0]]]}
    for model in gingham.FLOC(random_state=0), gingham.LatentBlockModel(2, 2, random_state=0):
        with pytest.raises(ValueError, match="fit it first"):
            enrichment(model, sets)
        assert enrichment(model.fit(X), sets).fdr[0] < 1e-10
        assert enrichment(model, sets, axis="columns").overlap[0] == 10


def test_no_clusters_give_an_empty_table():
    table = enrichment(np.zeros((0, 20), bool), SETS, names=NAMES)
    assert table.empty
    assert "fdr" in table


@pytest.mark.parametrize(
    ("spelling", "member"),
    [
        ("ENSG{i:011}.{version}", "ENSG{i:011}"),
        ("ENSMUSG{i:011}", "ENSMUSG{i:011}.{version}"),
        ("NM_{i:06}.{version}", "NM_{i:06}"),
        ("ENSG{i:011}.{version}_G{i}", "g{i}"),
        ("G{i}_ENSG{i:011}.{version}", "ENSG{i:011}"),
        ("G{i}|70{i}", "g{i}"),
        ("G{i}|70{i}", "70{i}"),
        ("G{i} (70{i})", "g{i}"),
        ("LOC{i} /// G{i}", "g{i}"),
        ("sp|P{i}|G{i}_HUMAN;Q{i}", "P{i}"),
    ],
)
def test_versioned_and_compound_names_match(spelling, member):
    def spell(form, names):
        return [form.format(i=int(name[1:]), version=int(name[1:]) % 3 + 1) for name in names]

    sets = {term: spell(member, SETS[term]) for term in ("head", "even")}
    found = enrichment(LABELS, sets, names=spell(spelling, NAMES))
    pd.testing.assert_frame_equal(found, enrichment(LABELS, SETS))


def test_a_suffix_that_tells_genes_apart_is_no_version():
    names = [f"AC0123.{i}" for i in range(10)] + [f"HLA-{i}" for i in range(10)]
    found = enrichment(LABELS, {"first": ["AC0123.1", "AC0123", "HLA"]}, names=names)
    assert found.attrs == {"matched": 1, "universe": 20}


@pytest.mark.parametrize("first", ["\tA,1.0\tB,1.0\tC,0.5\t", '"An open quote\tA\tB\tC'])
def test_weights_and_stray_quotes_in_gmt_files(tmp_path, first):
    (path := tmp_path / "sets.gmt").write_text(f"première\t{first}\nsecond\t\tD\tE\n", "latin-1")
    found = enrichment([0, 0, 0, 1, 1, 1], path, names=list("ABCDEF"), encoding="latin-1")
    assert found.term.tolist() == ["première", "second"]
    assert found.p_value.tolist() == pytest.approx([0.05, 0.2])


def test_the_universe_can_be_the_annotated_rows():
    labels = pd.Series([0] * 6 + [1] * 14, [f"g{i}" for i in range(20)])
    sets = {"a": ["g0", "g1", "g2", "g10"], "b": ["g3", "g11", "g12", "g13"]}
    table = enrichment(labels, sets, universe="annotated")
    assert table.attrs == {"matched": 8, "universe": 8}
    first = table.query("cluster == 0 and term == 'a'").iloc[0]
    assert (first["cluster_size"], first["p_value"]) == (4, pytest.approx(17 / 70))
    with pytest.raises(ValueError, match="universe must be"):
        enrichment(labels, sets, universe="some")
