"""Whatever a message or a note advises is an option and a flag, and gives what it promises."""

import gzip
import pickle
import re
import shlex
from pathlib import Path

import pytest

import gingham
from commands import run
from gingham import read_matrix
from gingham._base.advice import Advice, Option, joined, message_of, option, parts_of
from gingham.cli import main
from gingham.cli.flags import with_flags

GRID = [(i, j) for i in range(4) for j in range(4)]
SERIES = "".join(f"g{i},{i % 9 / 10},{i + 9},{i + 8},{i + 7},{i + 6}\n" for i in range(30))

# Each has a file, and for each piece of advice in its error or notes, the shape that results, or
# the next question.
CASES = {
    "header": ("Strain,7,3,12\nwild,1,2,3\nsick,4,5,6\n", [(2, 3), (3, 3)]),
    "row names": (
        "x,a,b\n" + "".join(f"{i * 7 % 11 + 100},{i}.5,2.5\n" for i in range(11)),
        [(11, 2)],
    ),
    "counted rows": ("x,a,b\n" + "".join(f"{i},{i % 3}.5,2\n" for i in range(9)), [(9, 2)]),
    "stray word": ("gene,Length,a,b,c\nx,9,1,2,3\ny,8,n.d.,5,6\n", [(2, 3), (2, 2)]),
    "stray word, no header": ("1.5,2,3\n4,n.d.,6\n7,8,9\n", [(3, 3), (3, 2)]),
    "word among names": ("x,a,b\n7,1,2\n12,3,4\n7SK,5,6\n", [(3, 3), (3, 2)]),
    "percentages": ("gene,GC,a,b\nx,12%,1,2\ny,7%,3,4\n", [(2, 2)]),
    "thousands": ("gene\ta\tb\nx\t1,234\t5\ny\t2,500\t6\n", [(2, 2)]),
    "decimal mark": ("gene\ta\tb\n" + "x\t1\t2\n" * 300 + "y\t1,5\t2\n", [(301, 2)]),
    "failed sum": ("gene,a,b\nx,1,2\ny,#DIV/0!,4\n", [(2, 2), (2, 1)]),
    "encoding": ("gène,a,b\nx,1,2\ny,3,4\n".encode("cp1252"), [(2, 2)]),
    "a table below another": (
        "k,a,b\n" + "".join(f"r{i},1,2\n" for i in range(5)) + "gene,c,d\nx,1,2\ny,3,4\n",
        [(2, 2)],
    ),
    "long or not": (
        "p,q,r\n" + "".join(f"{i},{j},{i * j}.5\n" for i in range(8) for j in range(8)),
        [(8, 8), (64, 3)],
    ),
    "which value": (
        'gene,sample,"count, raw",tpm\n'
        + "".join(f"g{i},s{j},{i * j},{i + j}.5\n" for i, j in GRID),
        [(4, 4), (4, 4), (4, 4), (16, 2)],
    ),
    "answers in a long table": ("user,item,answer\n1,a,yes\n1,b,no\n2,a,no\n", [(2, 2)]),
    "which keys": (
        "order_id,customer,item\n" + "".join(f"{i},c{i % 2},i{j}\n" for i, j in GRID),
        [(4, 4), (2, 4), "holds no columns of real numbers"],
    ),
    "a key before the others": (
        "who,day,what\n" + "".join(f"{i % 30},d{i % 23},w{i % 2}\n" for i in range(99)),
        [(30, 2), (30, 23), (99, 1)],
    ),
    "names that repeat": (
        "user,a,b,c,d\n" + "".join(f"u{i},{j + 5},{i * j},{i - j},{i ^ j}.5\n" for i, j in GRID),
        ["could be a long table of any of"],
    ),
    "documents": (
        "topic,text\n" + "".join(f"d{i},so it was as it is to be a{i} b{j}\n" for i, j in GRID),
        [(16, 15)],
    ),
    "baskets": ("tea,jam,oil\nsalt\ntea,salt\noil,jam\n", [(4, 4)]),
    "suppressed cells": ("area,a,b\nx1,**,**\nx2,3,4\nx3,5,6\n", [(3, 2), "'.*' in column 'b'"]),
    "repeats": ("gene,sample,n\na,x,1\na,y,2\na,x,3\nb,x,3\nb,y,1\n", [(2, 2)] * 3 + [(5, 1)]),
    "absent": ("user,item,rating\n1,10,5\n1,20,1\n2,20,3\n", [(2, 2)]),
    "statistics": ("gene,baseMean,logFC,padj\nx,9,1.5,.1\ny,7,-2,.2\n", [(2, 3)]),
    "set aside": (f"gene,Length,s1,s2,s3,s4\n{SERIES}", [(30, 5)]),
    "odd in kind": (f"gene,GC,s1,s2,s3,s4\n{SERIES}", [(30, 4)]),
    "kept": (f"gene,s0,s1,s2,s3,s4\n{SERIES.replace(',0.', ',0.00')}", [(30, 4)]),
}


def said(path):
    try:
        return joined(" ", read_matrix(path).notes)
    except ValueError as error:
        return message_of(error)


@pytest.mark.parametrize("case", CASES)
def test_following_advice(case):
    content, shapes = CASES[case]
    Path("a.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    message = said("a.csv")
    remedies = [part for part in parts_of(message) if isinstance(part, Option)]
    for remedy, shape in zip(remedies, shapes, strict=True):
        assert f"`{remedy.name}={remedy.value!r}`" in message
        if isinstance(shape, str):
            with pytest.raises(ValueError, match=shape):
                read_matrix("a.csv", **{remedy.name: remedy.value})
            continue
        assert read_matrix("a.csv", **{remedy.name: remedy.value}).shape == shape
        line = ["cocluster", "a.csv", "--json", "--text", "annotations", "--row-clusters", "1"]
        size = run([*line, *shlex.split(with_flags(Advice(remedy)))])["inputs"][0]["size"]
        assert tuple(map(int, re.findall(r"\d+", size)[:2])) == shape


def test_advice_to_read_words_and_numbers_as_answers():
    Path("a.csv.gz").write_bytes(gzip.compress(b"q1,q2\n" + b"1,2\nmany,1\n2,2\n1,1\n" * 3))
    assert "--text data" in run("cocluster a.csv.gz", status=1)
    assert (
        run("cocluster a.csv.gz --text data --json")["inputs"][0]["size"] == "12 rows x 2 columns"
    )


def test_every_option_that_a_reader_names_is_a_flag():
    flags = {flag for option in main.commands["cocluster"].params for flag in option.opts}
    files = (Path(gingham.__file__).parent / "_io").glob("**/*.py")
    names = {
        match[1] for file in files for match in re.finditer(r"option\((\w+)=", file.read_text())
    }
    assert "header" in names
    assert {f"--{name.replace('_', '-')}" for name in names} <= flags


@pytest.mark.parametrize("name", ["`header=False`", "`long=[x`", "it's $HOME"])
def test_a_users_text_is_not_taken_for_advice(name):
    Path("a.csv").write_text(f"gene,a,{name}\nx,1,2\ny,3,#DIV/0!\n")
    error = run("cocluster a.csv --text annotations", status=1)
    assert f"in column {name!r} is" in error
    flag = error[error.index("--annotations") : error.index(" if the column is not data")]
    assert shlex.split(flag) == ["--annotations", name]


def test_advice_is_a_string_that_survives_pickling():
    note = pickle.loads(pickle.dumps("give " + option(header=False)))
    assert note == "give `header=False`"
    assert with_flags(note) == "give --no-header"
