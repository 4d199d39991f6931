"""report.html, as a browser shows it."""

import base64
import hashlib
import html
import json
import re
import shutil
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from click.testing import CliRunner

import gingham
from commands import module_counts
from gingham import datasets
from gingham import pharmacovigilance as pv
from gingham._report.network.nodes import Nodes
from gingham.cli import main

MARKUP = "</td></script><b id=injected>$x^$ &amp;</b>"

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
  click(4);
  seen.rising = column(4);
  click(4);
  seen.falling = column(4);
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


def browse(page, script, folder):
    """What `script` leaves in the page, as JSON."""
    browser = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if browser is None:
        pytest.skip("chromium is not installed")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    driven = page.replace("script-src ", f"script-src 'sha256-{digest}' ")
    (folder / "page.html").write_text(f"{driven}<script>{script}</script>", "utf-8")
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    options = ["--headless", "--no-sandbox", "--no-proxy-server", f"--user-data-dir={folder}"]
    options += ["--window-size=500,900"]
    command = [browser, *options, *offline, "--dump-dom", (folder / "page.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, timeout=120, check=True).stdout.decode()
    return json.loads(html.unescape(re.search("<body.*?>(.*)</body>", dom, re.DOTALL)[1]))


@pytest.fixture(scope="module")
def seen(page, tmp_path_factory):
    return browse(page, READER, tmp_path_factory.mktemp("browser"))


@pytest.fixture(scope="module")
def signals():
    reports = datasets.make_reports(5000, 20, 40, 10, random_state=0).reports
    pairs = pv.detect_signals(reports)
    pairs["drug"] = MARKUP + pairs["drug"].astype(str)
    return pairs, gingham.report(pairs).to_html()


def test_signals_fit_a_phone(signals, tmp_path):
    script = """
    document.body.style.width = "340px";
    for (const fold of document.querySelectorAll("details")) fold.open = true;
    const parts = [document.body, ...document.querySelectorAll(".scroll, figure")];
    const seen = parts.map((part) => part.scrollWidth - part.clientWidth);
    document.body.replaceChildren(JSON.stringify([seen, !!document.getElementById("injected")]));
    """
    overflows, is_injected = browse(signals[1], script, tmp_path)
    assert len(overflows) > 4
    assert not any(overflows)
    assert not is_injected


def test_a_charts_dots_lie_where_its_ticks_say(signals):
    pairs, page = signals
    ticks = np.array(re.findall(r'left:([\d.]+)%">([\d.]+)<', page), float)
    dots = np.array(re.findall(r'cx="([\d.]+)%"[^>]*fill="#0072b2"', page), float)
    shown = 10 ** np.polyval(np.polyfit(ticks[:, 0], np.log10(ticks[:, 1]), 1), dots)
    assert shown == pytest.approx(pairs.query("signal")["adjusted_ratio"][:12].tolist(), rel=0.01)


def test_a_networks_map_averages_its_links():
    groups = np.arange(400) % 2
    links = np.random.default_rng(0).random((400, 400)) < np.where(
        groups[:, None] == groups, 0.2, 0.02
    )
    nodes = Nodes(gingham.StochasticBlockModel(2, random_state=0).fit(links), links)
    shown = nodes.link_map()
    order = np.concatenate([nodes.members()[int(group)] for group, _ in shown.runs])
    np.fill_diagonal(links, False)
    assert shown.values == pytest.approx(
        links[order][:, order].reshape(200, 2, 200, 2).mean((1, 3))
    )


def test_a_page_needs_no_matplotlib(tmp_path):
    np.save(tmp_path / "x.npy", datasets.make_blocks((60, 30), (2, 2), random_state=0).X)
    command = [sys.executable, "-X", "importtime", "-m", "gingham", "cocluster", "x.npy", "-o", "o"]
    imports = subprocess.run(command, capture_output=True, check=True, cwd=tmp_path).stderr
    assert b"jinja2" in imports
    assert b"matplotlib" not in imports


def test_page_refers_to_nothing_outside(page):
    assert all(
        target.startswith(("#", "data:")) for target in re.findall('(?:src|href)="(.*?)"', page)
    )


def test_pictures_load_offline(seen):
    assert len(seen["widths"]) == 2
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
    X = datasets.make_blocks((100_000, 100), (3, 2), density=0.05, random_state=0).X
    sp.save_npz(tmp_path / "x.npz", sp.csr_array(X), compressed=False)
    options = "--row-clusters 3 --column-clusters 2 --no-stability"
    page = report("cocluster", tmp_path / "x.npz", *options.split())
    assert len(page) < 2_000_000
    assert "of the 100,000 lines of rows.csv" in page


def test_page_stays_under_5_mb_for_hundreds_of_biclusters_with_long_names():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600, 400)))
    X = X.add_prefix("gene " * 12, axis=0).add_prefix("sample " * 9)
    seeds = rng.random((320, 600)) < 0.1, rng.random((320, 400)) < 0.1
    model = gingham.ChengChurch(1, 9.0).fit(X)
    for name, value in vars(model).items():
        if isinstance(value, np.ndarray) and len(value) == 1:
            setattr(model, name, value.repeat(320, axis=0))
    model.n_clusters_, (model.rows_, model.columns_) = 320, seeds
    model.row_weights_ = model.rows_ * rng.normal(size=(320, 600))
    model.column_activities_ = rng.normal(size=(320, 400))
    samples = pd.DataFrame(rng.integers(12, size=(400, 6)), X.columns)
    assert len(gingham.report(model, X, samples=samples).to_html().encode()) < 5_000_000


@pytest.mark.parametrize(
    "layout", [np.array, sp.csc_matrix, pd.DataFrame, np.ma.array, gingham.LabelledMatrix]
)
def test_python_describes_any_estimator_on_any_input(layout):
    X = layout(datasets.make_blocks((60, 30), (2, 2), family="poisson", random_state=0).X)
    samples = pd.Series(["a", "b"] * 30, name="kind")
    blocks = gingham.report(gingham.LatentBlockModel(random_state=0).fit(X), X, samples=samples)
    assert "Found 2 groups of rows" in str(blocks)
    assert list(blocks.tables["rows"]["kind"]) == list(samples)
    several = gingham.MultipleLatentBlockModel(2, 2, random_state=0).fit([X, X])
    assert len(gingham.report(several, [X, X], stability=False).tables["columns"]) == 60
    assert "Bicluster 1" in str(gingham.report(gingham.ChengChurch(2, random_state=0).fit(X), X))


def test_python_gives_the_commands_page(tmp_path):
    reports = datasets.make_reports(3000, 15, 30, 8, random_state=0).reports
    pairs = pv.detect_signals(reports)
    found = gingham.report(pairs, reports)
    found.save(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert f"Found {pairs['signal'].sum()} signals" in page
    assert ".csv" not in page
    assert html.unescape(re.search('srcdoc="(.*?)"', found._repr_html_(), re.DOTALL)[1]) == page
    assert f"Found {pairs['signal'].sum()} signals" in str(gingham.report(pairs))


@pytest.mark.parametrize("estimator", [gingham.FLOC, gingham.LatentBlockModel])
def test_a_report_never_goes_by_position_if_names_fail_to_match(estimator):
    X = np.log2(module_counts() + 1)
    model = estimator(random_state=0).fit(X)
    shown = partial(gingham.report, model, stability=False)
    assert shown(X.iloc[::-1]).to_html() == shown(X).to_html()
    with pytest.raises(ValueError, match="X lacks 1 of the 400 fitted rows: 'g7'; it has 'G7'"):
        shown(X.rename(index={"g7": "G7"}))
    names = X.columns if estimator is gingham.FLOC else X.index
    sheet = pd.DataFrame({"sample": "other " + names, "sex": np.resize(["F", "M"], len(names))})
    with pytest.raises(ValueError, match="name no sample: they have 'other "):
        shown(X, samples=sheet)
    assert "associations" in shown(X, samples=sheet[["sex"]]).tables
