"""Whatever a message or a note advises is an option and a flag, and gives what it promises."""

import ast
import gzip
import re
import shlex
from pathlib import Path

import pytest

import gingham
from commands import run
from gingham import read_matrix
from gingham.cli import main
from gingham.cli.advice import in_flags

ADVICE = re.compile(r"`(\w+)=([^`]*)`")
GRID = [(i, j) for i in range(4) for j in range(4)]
SERIES = "".join(f"g{i},{i % 9 / 10},{i + 9},{i + 8},{i + 7},{i + 6}\n" for i in range(30))

# Each has a file, and for each piece of advice in its error or notes, the shape that results.
CASES = {
    "header": ("Strain,7,3,12\nwild,1,2,3\nsick,4,5,6\n", [(2, 3), (3, 3)]),
    "row names": (
        "x,a,b\n" + "".join(f"{i * 7 % 11 + 100},{i}.5,2.5\n" for i in range(11)),
        [(11, 2), (11, 3)],
    ),
    "counted rows": ("x,a,b\n" + "".join(f"{i},{i % 3}.5,2\n" for i in range(9)), [(9, 3)]),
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
        "p,q,r\n" + "".join(f"{i},{j + 10},{i * j}.5\n" for i, j in GRID),
        [(4, 4), (16, 3)],
    ),
    "which value": (
        'gene,sample,"count, raw",tpm\n'
        + "".join(f"g{i},s{j},{i * j},{i + j}.5\n" for i, j in GRID),
        [(4, 4), (16, 2)],
    ),
    "answers in a long table": ("user,item,answer\n1,a,yes\n1,b,no\n2,a,no\n", [(2, 2)]),
    "names that repeat": (
        "user,item,a,b,c,d\n"
        + "".join(f"u{i},i{j},{i * j},{i + j},{i - j},{i ^ j}\n" for i, j in GRID),
        [(4, 4)],
    ),
    "repeats": ("gene,sample,n\na,x,1\na,y,2\na,x,3\nb,x,3\nb,y,1\n", [(2, 2)] * 3 + [(5, 1)]),
    "absent": ("user,item,rating\n1,10,5\n1,20,1\n2,20,3\n", [(2, 2)]),
    "statistics": ("gene,baseMean,logFC,padj\nx,9,1.5,.1\ny,7,-2,.2\n", [(2, 3)]),
    "set aside": (f"gene,GC,s1,s2,s3,s4\n{SERIES}", [(30, 5)]),
    "kept": (f"gene,s0,s1,s2,s3,s4\n{SERIES.replace(',0.', ',0.00')}", [(30, 4)]),
}


def said(path):
    try:
        return " ".join(read_matrix(path).notes)
    except ValueError as error:
        return str(error)


@pytest.mark.parametrize("case", CASES)
def test_following_advice(case):
    content, shapes = CASES[case]
    Path("a.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    advice = list(ADVICE.finditer(said("a.csv")))
    for match, shape in zip(advice, shapes, strict=True):
        assert read_matrix("a.csv", **{match[1]: ast.literal_eval(match[2])}).shape == shape
        line = ["cocluster", "a.csv", "--json", "--text", "annotations", "--row-clusters", "1"]
        size = run([*line, *shlex.split(in_flags(match[0]))])["inputs"][0]["size"]
        assert tuple(map(int, re.findall(r"\d+", size)[:2])) == shape


def test_advice_to_read_words_and_numbers_as_answers():
    Path("a.csv.gz").write_bytes(gzip.compress(b"q1,q2\n" + b"1,2\nmany,1\n2,2\n1,1\n" * 3))
    assert "--text data" in run("cocluster a.csv.gz", status=1)
    assert (
        run("cocluster a.csv.gz --text data --json")["inputs"][0]["size"] == "12 rows x 2 columns"
    )


def test_every_option_that_a_reader_names_is_a_flag():
    flags = {flag for option in main.commands["cocluster"].params for flag in option.opts}
    files = (Path(gingham.__file__).parent / "_io/matrices").glob("*.py")
    names = {match[1] for file in files for match in ADVICE.finditer(file.read_text())}
    assert {f"--{name.replace('_', '-')}" for name in names} <= flags
