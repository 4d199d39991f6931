"""Damaged and oversized files get a ValueError that names them: no crash, hang or lost memory.

Set GINGHAM_FUZZ_ROUNDS to fuzz for longer, and GINGHAM_FUZZ_SEED to fuzz differently.
"""

import gzip
import io
import json
import lzma
import os
import random
import re
import subprocess
import sys
import zipfile
from contextlib import suppress

import numpy as np
import pytest

import gingham
from gingham._io.matrices import read_file
from gingham._io.options import Options
from test_read_matrix import UNTIDY
from test_text import read_columns

ROUNDS = int(os.environ.get("GINGHAM_FUZZ_ROUNDS", 600))
SEED = int(os.environ.get("GINGHAM_FUZZ_SEED", 0))
MARKET = b"%%MatrixMarket matrix coordinate real general\n"

TEXTS = [
    *(text.encode() if isinstance(text, str) else text for text in UNTIDY.values()),
    MARKET + b"2 3 2\n1 1 0.5\n2 3 7\n",
    b"%%MatrixMarket matrix array integer symmetric\n2 2\n1\n2\n3\n",
    b"#1.3\n2\t2\t1\t1\nid\trank\ta\tb\ndose\tna\t5\t9\nx\t1\t1\t2\ny\t2\t3\t4\n",
    b",WT,,KO,\ngene,a,b,c,d\nLabel,x,x,y,y\n" + b"g,1,2.5,3,4\n" * 3 + b"\nA note on the table\n",
    b"user,item,rating,group,timestamp\n1,a,5,x,900000000\n1,b,3,y,900000001\n2,a,1,x,900000002\n",
    b"% edges\n1 2 {'weight': 2}\n1 3 {}\n2 3 {}\n",
    b"gene,padj,GC,s1_count,s2_count,s1_tpm,s2_tpm,Total\n"
    + b"g,.1,.5,1,2,.3,.4,3\nh,,0,7,9,2,3,16\n" * 9,
    b"q1,q2,age\n" + b"yes,no,3\nno,,4\n" * 3,
    b"".join(b"%d %d %d\n" % (i, i % 3, i % 2) for i in range(14)),
]
PIECES = [
    *(bytes([byte]) for byte in b'\n\r\t,;" #!$|.-0e\0\xff'),
    *(b"NA", b"1e999", b"9" * 30, b"Total", b"EWEIGHT", b"Length", b"id", b"\n\n", "²".encode()),
]
OPTIONS = [
    *[{}] * 8,
    *({name: value} for name in ("header", "row_names", "long") for value in (True, False)),
    *({"transpose": True}, {"missing": 0}, {"absent": "missing"}, {"name_by": "Description"}),
    *({"skip": 1}, {"header_rows": 2}, {"columns": "*"}, {"repeats": "last"}, {"delimiter": ",1"}),
    *({"delimiter": " "}, {"decimal": ","}, {"annotations": "s1"}, {"long": ["gene", "s1"]}),
]


def mutated(rng, data):
    for _ in range(rng.choice([1, 1, 2, 3, 8])):
        start = rng.randint(0, len(data))
        stop = start + rng.choice([0, 0, 1, 1, 3, 10, 40, len(data)])
        copied = data[rng.randint(0, len(data)) :][: rng.randint(0, 30)]
        data = data[:start] + rng.choice([b"", copied, rng.choice(PIECES)]) + data[stop:]
    return data


def attempt(read, path, **options):
    """Whether the file was read. It may only be refused by name."""
    message = None
    try:
        read(path, **options)
    except ValueError as error:
        message = str(error)
    assert message is None or message.startswith(str(path)), (message, path.read_bytes(), options)
    return message is None


def read_survey(path):
    read_file(path, Options())


def test_fuzzed_text(tmp_path):
    rng, path, n_read = random.Random(SEED), tmp_path / "fuzzed.txt", 0
    for _ in range(ROUNDS):
        path.write_bytes(mutated(rng, rng.choice(TEXTS)))
        n_read += attempt(gingham.read_matrix, path, **rng.choice(OPTIONS))
        attempt(read_columns, path, header=rng.random() < 0.8, quoted=rng.random() < 0.5)
        attempt(read_survey, path)
    assert ROUNDS / 10 < n_read < ROUNDS


def mutated_tree(rng, node, donors):
    """JSON with one node replaced, removed or wrapped."""
    if not isinstance(node, list | dict) or not node or rng.random() < 0.15:
        kind = rng.choice(["tuple", "dict", "array", "objects", "index", "frame", "range", "typed"])
        return rng.choice([None, -1, 10**13, "x", [], {}, [node], {kind: node}, rng.choice(donors)])
    node = node.copy()
    key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
    donors.append(node[key])
    node[key] = mutated_tree(rng, node[key], donors)
    if rng.random() < 0.05:
        del node[key]
    return node


def test_fuzzed_models(tmp_path):
    rng, path = random.Random(SEED), tmp_path / "fuzzed.gingham"
    X = gingham.datasets.make_blocks((20, 10), (2, 2), random_state=0).X
    gingham.save(gingham.LatentBlockModel(random_state=np.random.RandomState(0)).fit(X), path)
    with zipfile.ZipFile(path) as archive:
        whole = {name: archive.read(name) for name in archive.namelist()}
    manifest, donors, n_loaded = json.loads(whole["manifest.json"]), [0], 0
    for _ in range(ROUNDS // 3):
        name = rng.choice(list(whole))
        change = {"manifest.json": json.dumps(mutated_tree(rng, manifest, donors))}
        if rng.random() < 0.3:
            change = {name: mutated(rng, whole[name][:128]) + whole[name][128:]}
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in (whole | change).items():
                archive.writestr(name, content)
        n_loaded += attempt(gingham.load, path)
    assert 0 < n_loaded < ROUNDS // 3


def zipped(name, content):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return file.getvalue()


def npy_header(shape):
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    return file.getvalue()


def write_oversized(folder):
    """Small files that claim or unpack to a great deal, and the message for each."""
    spaces, unpacked = b" " * (80 << 20), "too large once unpacked"
    packed = zipped("manifest.json", spaces)
    files = {
        "a.csv.gz": (gzip.compress(spaces[: 1 << 20]) * 300, unpacked),
        "a.csv.xz": (lzma.compress(spaces[: 1 << 22], preset=0) * 200, unpacked),
        "a.zip": (packed, unpacked),
        "a.npz": (packed, unpacked),
        "a.gingham": (packed, unpacked),
        "deep.gingham": (zipped("manifest.json", "[" * 10**6), "not a whole"),
        "wide.csv": (b"a," * 3_000_000, "more than 2000000 fields"),
        "rows.mtx": (MARKET + b"2000000000 5 0\n", "past the limit"),
        "entries.mtx": (MARKET + b"5 5 9000000000\n", "cut short"),
        "dense.mtx": (MARKET.replace(b"coordinate", b"array") + b"90000 90000\n", "cut short"),
        "gaps.mtx": (MARKET + b"900000 900000 0\n", "past the limit"),
        "a.npy": (npy_header((10**6, 10**6)), "not a readable"),
    }
    for name, (content, _) in files.items():
        (folder / name).write_bytes(content)
    messages = {name: message for name, (_, message) in files.items()}
    with suppress(ImportError):
        import openpyxl
        import python_calamine  # noqa: F401

        book = openpyxl.Workbook()
        book.active["A1"] = book.active["XFD1048576"] = 1
        book.save(folder / "far.xlsx")
        messages["far.xlsx"] = "reaches cell XFD1048576"
    with suppress(ImportError):
        import anndata
        import h5py

        anndata.AnnData(np.ones((2, 2))).write_h5ad(folder / "hollow.h5ad")
        with h5py.File(folder / "hollow.h5ad", "a") as file:
            del file["X"]
            file.create_dataset("X", (10**6, 10**5), float, chunks=True)
        messages["hollow.h5ad"] = unpacked
    return messages


CAPPED = """
import pathlib, resource, sys
import gingham
gingham.load, gingham.read_matrix
used = int(pathlib.Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (used + 2**30,) * 2)
for path in pathlib.Path(sys.argv[1]).iterdir():
    try:
        if path.suffix == ".gingham":
            gingham.load(path)
        gingham.read_matrix(path, absent="missing")
    except ValueError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_oversized_files_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    messages = write_oversized(tmp_path)
    output = subprocess.check_output(
        [sys.executable, "-c", CAPPED, tmp_path], text=True, timeout=60
    )
    for name, message in messages.items():
        assert re.search(rf"/{re.escape(name)}\b.*{message}", output), output
