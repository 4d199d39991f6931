"""report.html, as a browser shows it."""

import base64
import hashlib
import html
import json
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from click.testing import CliRunner

from gingham import datasets
from gingham.cli import main

MARKUP = "</td><b id=injected>$x^$ &amp;</b>"

# Clicks and types as a reader would, and leaves what it saw in the page.
READER = """
addEventListener("load", () => {
  const section = document.getElementById("rows");
  for (const fold of document.querySelectorAll("details")) fold.open = true;
  const names = () => [...section.querySelectorAll("tbody tr")].filter((row) => row.offsetHeight);
  const column = (j) => names().map((row) => row.cells[j].textContent);
  const click = (j) => section.querySelectorAll("th button")[j].click();
  const seen = { injected: !!document.getElementById("injected"), text: document.body.innerText };
  seen.widths = [...document.images].map((image) => image.naturalWidth);
  seen.fetched = performance.getEntriesByType("resource").length;
  click(3);
  seen.rising = column(3);
  click(3);
  seen.falling = column(3);
  section.querySelector("input").value = "INJECTED";
  section.querySelector("input").dispatchEvent(new Event("input"));
  seen.found = column(1);
  document.body.replaceChildren(JSON.stringify(seen));
});
"""


def report(command, file, *options):
    output = file.with_name("out")
    outcome = CliRunner().invoke(main, [command, str(file), "-o", str(output), *options])
    assert outcome.exit_code == 0, outcome.output
    return (output / "report.html").read_text("utf-8")


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    X, rows, _ = datasets.make_biclusters((150, 16), 1, size=(30, 9), noise=0.1, random_state=0)
    frame = pd.DataFrame(X).add_prefix("g", axis=0).add_prefix("名\x01<s>")
    frame = frame.rename(index={frame.index[rows[0].argmax()]: MARKUP})
    frame.insert(0, "Length", 7 * np.arange(150))
    frame.to_csv(file := tmp_path_factory.mktemp("page") / "x.csv")
    return report("bicluster", file, "--seed", "41")


@pytest.fixture(scope="module")
def seen(page, tmp_path_factory):
    browser = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if browser is None:
        pytest.skip("chromium is not installed")
    folder = tmp_path_factory.mktemp("browser")
    digest = base64.b64encode(hashlib.sha256(READER.encode()).digest()).decode()
    driven = page.replace("script-src ", f"script-src 'sha256-{digest}' ")
    (folder / "page.html").write_text(f"{driven}<script>{READER}</script>", "utf-8")
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    options = ["--headless", "--no-sandbox", "--no-proxy-server", f"--user-data-dir={folder}"]
    command = [browser, *options, *offline, "--dump-dom", (folder / "page.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, timeout=120, check=True).stdout.decode()
    return json.loads(html.unescape(re.search("<body.*?>(.*)</body>", dom, re.DOTALL)[1]))


def test_page_refers_to_nothing_outside(page):
    assert all(
        target.startswith(("#", "data:")) for target in re.findall('(?:src|href)="(.*?)"', page)
    )


def test_pictures_load_offline(seen):
    assert len(seen["widths"]) == 3
    assert min(seen["widths"]) > 0
    assert seen["fetched"] == 0


def test_page_says_what_was_read_and_with_which_seed(seen):
    assert "x.csv: 150 rows x 16 columns" in seen["text"]
    assert "kept as annotations, not data: 'Length'" in seen["text"]
    assert re.search(r"seed\s+41", seen["text"])


def test_numbers_sort_as_numbers(seen):
    assert len(seen["rising"]) == 30
    assert seen["rising"] == sorted(seen["rising"], key=int) == seen["falling"][::-1]


def test_names_stay_text_and_can_be_searched(seen):
    assert not seen["injected"]
    assert seen["found"] == [MARKUP]


def test_page_stays_small_for_a_large_input(tmp_path):
    X = datasets.make_blocks((100_000, 500), (3, 2), density=0.02, random_state=0).X
    sp.save_npz(tmp_path / "x.npz", sp.csr_array(X), compressed=False)
    page = report("cocluster", tmp_path / "x.npz", "--row-clusters", "3", "--column-clusters", "2")
    assert len(page) < 2_000_000
    assert "of the 100,000 lines of rows.csv" in page
