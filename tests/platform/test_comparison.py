import json
import re

import numpy as np
import pandas as pd
import pytest

import wardgraph
from tests.support import command_json, rows
from wardgraph.comparison.trials import Design
from wardgraph.selection import select
from wardgraph.study import Study
from wardgraph.tasks import read_task

QUICK = {"members": 1, "epochs": 1}


def test_the_command_writes_a_self_contained_report_and_its_json(untrained, tmp_path):
    rows(untrained, "MATCH (u:Unit {id: 'Medical ICU'}) SET u.id = '<script>alert(1)</script>'")
    options = ["--folds", 2, "--set", "members=1", "--set", "mlp.epochs=2", "--set", "rounds=50"]
    models = "lightgbm,mlp,random"
    result = command_json("compare", "--dataset", "ward", "--models", models, *options, "--report", tmp_path / "r.html")
    assert json.loads((tmp_path / "r.json").read_text()) == result
    page = (tmp_path / "r.html").read_text()
    assert "SIMULATED" in page and "&lt;script&gt;" in page and "<script" not in page
    assert {source[:5] for source in re.findall(r'(?:src|href)="(.*?)"', page)} == {"data:"}
    assert page.count("<b>Protocol:</b> 2 folds by patient") == page.count("<table") - 1

    auroc = pd.DataFrame(result["metrics"]).set_index(["model", "horizon"])["auroc"]
    gap = pd.DataFrame(result["differences"]).set_index(["model", "less", "horizon"]).loc["lightgbm", "random", 24]
    assert gap["auroc"] == pytest.approx(auroc["lightgbm", 24] - auroc["random", 24]) and gap["auroc_low"] > 0
    points = pd.DataFrame(result["subgroups"]).query("model == 'mlp' and horizon == 24").groupby("by")["n"].sum()
    assert points.to_dict() == dict.fromkeys(
        ["age", "hour of stay", "race", "sex", "unit"], result["protocols"][0]["points"]
    )
    assert sum(step["excluded"] for step in result["flow"]) + result["flow"][-1]["stays"] == 200
    alerts = result["alerts"][0]
    assert 0 < alerts["deaths_caught"] <= alerts["deaths"] and 0 < alerts["median_lead_hours"] <= 72
    for kind, text in (("roc", "Sensitivity"), ("decision", "Net benefit"), ("epochs", "Accuracy")):
        drawn = wardgraph.plot(untrained, kind, tmp_path / "f.svg", comparison=tmp_path / "r.json").path.read_text()
        assert text in drawn and "SIMULATED" in drawn
    assert [row["epoch"] for row in result["epochs"]] == [1, 2]


def test_folds_test_each_patient_once_and_a_time_split_learns_nothing_from_after_it(untrained):
    study = Study.of(read_task("rolling"), select(untrained, "ward").read(), "ward")
    _, splits = Design(3, None, None, None, 0).splits(study)
    assert sum(split.roles.eq("test") for split in splits).eq(1).all()
    for split in splits:
        learned = set(study.stays.columns["patient"][study.folds(split).samples.windows.stay])
        assert learned and learned.isdisjoint(split.roles.index[split.roles == "test"])
    cut = int(np.quantile(study.stays.admitted_at, 0.7))
    _, [split] = Design(None, None, None, pd.Timestamp(cut, unit="ms").isoformat(), 0).splits(study)
    assert study.stays.ended_at[study.folds(split).samples.windows.stay].max() < cut
    assert study.stays.admitted_at[study.stays.table["patient"].map(split.roles) == "test"].min() >= cut


def test_both_papers_run_on_their_cohorts_and_a_retrospective_model_cannot_score(untrained):
    wardgraph.load_simulated(untrained, "papers", stays=700, seed=4)
    for name in ("aki-d", "covid-icu"):
        wardgraph.create_cohort(untrained, name, "papers", name)
    first = wardgraph.compare(untrained, "papers", "kgdal,logistic", "kgdal-paper", cohort="aki-d", settings=QUICK)
    assert first.protocols["points"][0] <= 30 * first.flow["stays"].iloc[-1]
    assert json.loads(first.models["settings"][0])["units"] == 8 and "no sign of dialysis" in set(first.flow["step"])
    second = wardgraph.compare(untrained, "papers", "hgm,mlp", "hgm-paper", cohort="covid-icu", settings=QUICK)
    assert second.retrospective and second.protocols["task"].tolist() == [f"hgm-paper:{h}" for h in (6, 12, 24, 48)]
    wardgraph.train(untrained, "hgm", "papers", "hindsight", "hgm-paper:12", settings=QUICK)
    assert "retrospective" in wardgraph.evaluate(untrained, "hindsight").label
    with pytest.raises(wardgraph.InputError, match="cannot score a ward"):
        wardgraph.score(untrained, "papers", "hindsight")


def test_tongjis_empty_windows_are_counted_and_left_out(untrained, real_data, pytestconfig):
    workbook = list((real_data / "tongji-covid").glob("*.xlsx"))
    wardgraph.load_table(untrained, workbook, "tongji", pytestconfig.rootpath / "docs/examples/tongji.toml")
    result = wardgraph.compare(untrained, "tongji", "logistic", "hgm-paper", settings={"members": 1})
    assert result.flow.query("step == 'no data in any window'")["stays"].tolist() == [57, 83, 137, 241]


def test_rolling_trains_on_the_mimic3_demo_and_names_what_another_dataset_lacks(untrained, real_data):
    wardgraph.load_mimic3(untrained, real_data / "mimic3-demo", "mimic")
    wardgraph.train(untrained, "logistic", "mimic", "real", settings={"members": 1})
    elsewhere = wardgraph.evaluate(untrained, "real", "ward")
    assert elsewhere.protocol == "unseen" and "gcs_motor" in elsewhere.missing_inputs
    assert "lactate" not in elsewhere.missing_inputs


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "lstm,lgbm"}, "Unknown kind of model 'lgbm'"),
        ({"settings": {"epoch": 1}}, "Did you mean 'epochs'"),
        ({"folds": 3, "test": 0.2}, "at most one"),
        ({"folds": 1}, "2 to 100"),
        ({"report": "no/such/r.html"}, "no folder"),
        ({"test_from": "1990-01-01"}, "time split"),
        ({"test": 0.95}, "at least 10 deaths"),
        ({"split": pd.DataFrame({"patient": ["1", "1"], "fold": [0, 1]})}, "two folds"),
        ({"models": "lstm", "settings": {"device": "abacus"}}, "cannot use the device"),
    ],
)
def test_a_mistake_is_named(untrained, options, message):
    with pytest.raises(wardgraph.InputError, match=message):
        wardgraph.compare(untrained, "ward", **options)
