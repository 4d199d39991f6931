"""The reader of delimited text that the matrix and report readers share."""

import bz2
import gzip
import lzma
import zipfile

import pandas as pd
import pytest

from gingham._io.text import Delimited, read_text

CLEAN = 'report,drug\n007,NA\n007,"a, b"\n8,é\n'
EXPECTED = {"report": ["007", "007", "8"], "drug": ["NA", "a, b", "é"]}


def read_columns(source, *, header=True, encoding="utf-8", **dialect):
    """Every column as text, by line."""
    table = Delimited.parse(source, read_text(source, encoding), **dialect)
    table = table.with_header() if header else table
    body = table.read(names=range(table.width))
    return pd.DataFrame(
        dict(zip(table.header or range(table.width), body.names, strict=True)), body.lines
    )


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_columns(path, **options)

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,\n"),
        CLEAN.replace("\n", ",\n"),
        "Exported reports\n" + CLEAN,
        "Exported reports,\n,\n" + CLEAN,
        "# made by a script, today\n" + CLEAN,
        "sep=;\nreport;drug\n007;NA\n007;a, b\n8;é\n",
        "report\tdrug\n007\tNA\n007 \t a, b\n8\té\n",
        "report$drug\n007$NA$\n007$a, b$\n8$é$\n",
        gzip.compress(CLEAN.encode(), mtime=0),
        bz2.compress(CLEAN.encode(), 1),
        lzma.compress(CLEAN.encode()),
    ],
    ids=lambda content: repr(content[:24]),
)
def test_untidy_files_read_like_the_clean_one(read, content):
    assert read(content).to_dict("list") == EXPECTED


def test_required_columns_and_line_numbers(read):
    text = 'from,FDA\nId,x,Name\n\n1,a,5" gauze\n2,"b,\n'
    frame = read(text, required=["id"], quoted=False)[["Id", "Name"]]
    assert frame.to_dict("index") == {
        4: {"Id": "1", "Name": '5" gauze'},
        5: {"Id": "2", "Name": ""},
    }


def test_old_mac_lines_with_a_line_feed_in_a_cell(read):
    assert list(read('id,note\r1,"a\nb"\r2,c\r')["note"]) == ["a\nb", "c"]


def test_list_without_a_header(read):
    assert list(read(" \n10\n011\n", header=False)[0]) == ["10", "011"]


def test_member_of_a_zip_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("ascii/drug.txt", CLEAN)
    for source in tmp_path / "all.zip", zipfile.Path(tmp_path / "all.zip", "ascii/drug.txt"):
        assert read_columns(source).to_dict("list") == EXPECTED


@pytest.mark.parametrize("name", ["cp1252", "latin-1", "mac_roman", "utf-8-sig", "utf-16-le"])
def test_other_encodings_are_read_on_request(read, name):
    assert read(CLEAN.encode(name), encoding=name).to_dict("list") == EXPECTED


@pytest.mark.parametrize("name", ["klingon", "hex"])
def test_unknown_encoding(read, name):
    with pytest.raises(ValueError, match=f"unknown encoding '{name}'"):
        read(CLEAN, encoding=name)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "9\n", r"table.csv, line 5: expected 2 fields.*found 1"),
        (CLEAN + "\n9,a,b\n", r"table.csv, line 6: expected 2 fields.*found 3"),
        (CLEAN + '9,"a\n10,b\n', "table.csv, line 5: a quotation mark is never closed"),
        (CLEAN.encode("cp1252"), "table.csv, line 4: not utf-8 text"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "table.csv: Compressed file ended"),
        ("\n\n", "table.csv: the file is empty"),
    ],
    ids=range(6),
)
def test_faults_name_file_line_and_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_absent_column_is_named(read):
    with pytest.raises(ValueError, match="line 1: the header has no column 'effect'"):
        read(CLEAN, required=["report", "effect"])
