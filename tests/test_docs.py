"""The manual's examples run, and its links lead somewhere."""

import doctest
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import gingham

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def examples(page):
    pattern = r"(?<!<!-- not run -->\n)```python\n(.*?)```"
    return re.findall(pattern, page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    namespace = {}
    for example in examples(page):
        exec(compile(example, page.name, "exec"), namespace)
    plt.close("all")


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", own).lower().replace(" ", "-") for own in headings
            ]


@each_page
def test_no_table_of_figures_is_empty(page):
    assert not re.findall(r"<!-- table: (.*) -->\n<!-- end -->", page.read_text("utf-8"))


@pytest.mark.parametrize(
    "name", ["FLOC", "ChengChurch", "LatentBlockModel", "MultipleLatentBlockModel"]
)
def test_docstring_examples_give_what_they_show(name):
    estimator = getattr(gingham, name)
    (example, *_) = doctest.DocTestFinder(recurse=False).find(estimator, globs={name: estimator})
    result = doctest.DocTestRunner().run(example)
    assert result.attempted
    assert not result.failed
