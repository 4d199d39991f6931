"""`gingham signals`, from files to a folder of results."""

from pathlib import Path

import pandas as pd
import pytest

import gingham
from commands import run
from gingham import datasets

pytestmark = pytest.mark.usefixtures("workplace")


def test_signals_lead_to_their_cases():
    reports = datasets.make_reports(3000, 15, 30, 8, random_state=0).reports
    for kind in "drug", "effect":
        rows, columns = getattr(reports, f"{kind}s").nonzero()
        names = getattr(reports, f"{kind}_names")[columns]
        pd.DataFrame({"report": rows, kind: names}).to_csv(f"{kind}.csv", index=False)
    assert "not proof" in run("signals drug.csv effect.csv -o out")
    signals, cases = pd.read_csv("out/signals.csv"), pd.read_csv("out/cases.csv")
    assert len(signals) >= 5
    assert pd.read_csv("out/profiles.csv")["n_reports"].sum() == 3000
    assert len(gingham.load("out/report_model.gingham").row_labels_) == 3000
    signals[:3].to_csv("known.csv")
    scored = run("signals . --no-profiles --positives known.csv --json")["reference"]
    assert (scored["positives"], scored["auc"]) == (3, 1)
    for line in signals.itertuples():
        own = cases.query("drug == @line.drug and effect == @line.effect")
        assert sorted(own["id"]) == list(reports.cases(line.drug, line.effect).index)


def test_signals_from_a_published_table():
    Path("t.csv").write_text("effect,A,B,Other\nrash,90,2,100\nfever,5,50,9000\n")
    top = run("signals t.csv --table --json -o out")["overview"][0]
    assert (top["drug"], top["effect"]) == ("A", "rash")
