"""The file of JSON and arrays under saved models and checkpoints."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gingham._io.archive import VERSION, read_archive, write_archive

FRAME = pd.DataFrame(
    {
        "count": [1, 2],
        "name": ["NA", None],
        "kind": pd.Categorical(["b", "a"], ["b", "a"], ordered=True),
        "age": pd.array([3, None], "Int64"),
        "label": pd.array(["x", None], "string"),
        "day": pd.to_datetime(["2020-01-01", None]),
    },
    index=pd.Index(["r", "r"], name="row"),
)
VALUES = [
    [None, True, 2**70, -0.1, float("inf"), "é\ud800", (1, [2]), {0: "a", (1, 2): {"tuple": 3}}],
    [np.float32(1.5), np.int64(3), np.bool_(True), Path("a/b")],
    np.asfortranarray(np.arange(6.0).reshape(2, 3)),
    np.zeros((0, 5), bool),
    np.array([["a", 1], [None, (2, 3)]], object),
    pd.RangeIndex(2, 9, 3, name="n"),
    pd.Index(["007", "NA"]),
    pd.Index([]),
    pd.MultiIndex.from_tuples([("a", 1), ("b", 2)], names=["x", "y"]),
    pd.to_datetime(["2020-01-01", "2020-03-09"], utc=True),
    pd.Index(pd.cut([1, 7], [0, 5, 9])),
    pd.period_range("2020-01", periods=2, freq="M"),
    FRAME,
    FRAME.iloc[:0],
    FRAME[[]],
    FRAME["kind"],
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state.gingham"


@pytest.mark.parametrize("value", VALUES, ids=lambda value: type(value).__name__)
def test_round_trip(path, value):
    write_archive(path, {"value": value})
    loaded = read_archive(path).state["value"]
    assert type(loaded) is type(value)
    assert repr(loaded) == repr(value)
    if isinstance(value, pd.DataFrame):
        pd.testing.assert_frame_equal(loaded, value)


@pytest.mark.parametrize("make", [np.random.RandomState, np.random.default_rng])
def test_random_states_carry_on(path, make):
    write_archive(path, {"rng": make(3)})
    assert read_archive(path).state["rng"].random() == make(3).random()


def test_failed_write_leaves_the_earlier_file(path, monkeypatch):
    write_archive(path, {"step": 1})
    monkeypatch.setattr(np.lib.format, "write_array", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        write_archive(path, {"step": np.ones(2)})
    assert read_archive(path).state == {"step": 1}
    assert list(path.parent.iterdir()) == [path]


def test_any_damaged_byte_is_noticed_or_harmless(path):
    write_archive(path, {"x": np.arange(3), "y": "name"})
    whole, expected = path.read_bytes(), repr(read_archive(path))
    messages = []
    for at in range(len(whole)):
        for content in whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]:
            path.write_bytes(content)
            try:
                assert repr(read_archive(path)) == expected
            except ValueError as error:
                messages.append(str(error))
    assert len(messages) > len(whole)
    assert all(message.startswith(str(path)) for message in messages)


def write_manifest(path, version=1, **state):
    with zipfile.ZipFile(path, "w") as archive:
        manifest = {"format": "gingham", "version": version, "state": state}
        archive.writestr("manifest.json", json.dumps(manifest))
        with archive.open("0.npy", "w") as member:
            np.save(member, np.array([print], object))
        with archive.open("1.npy", "w") as member:
            np.save(member, np.arange(2))


def test_newer_format_is_refused(path):
    write_manifest(path, version=VERSION + 1)
    with pytest.raises(ValueError, match=r"state\.gingham: saved by a newer gingham"):
        read_archive(path)


@pytest.mark.parametrize(
    "value",
    [
        {"array": 0},
        [{"array": 1}, {"array": 1}],
        {"module": "os"},
        {"levels": [{"range": [0, 10**12, 1, None]}]},
        {"series": [{"range": [0, 10**12, 1, None]}, {"range": [0, 10**12, 1, None]}, None]},
    ],
    ids=["pickle", "array used twice", "unknown type", "endless level", "endless column"],
)
def test_only_plain_data_is_built(path, value):
    write_manifest(path, value=value)
    with pytest.raises(ValueError, match=r"state\.gingham: not a whole gingham file"):
        read_archive(path)
