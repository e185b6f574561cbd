"""Figures of one stored model, of stays with any outcome, and the errors for options that are missing."""

import numpy as np
import pandas as pd
import pytest

import wardgraph
from tests.support import command, one, rows
from wardgraph.comparison.curves import draw_curves
from wardgraph.curve_figures import draw_model_curves, draw_model_epochs
from wardgraph.models import KINDS


@pytest.fixture(scope="module")
def logistic(ward):
    """The name of a model that has no epochs and no test patients."""
    return wardgraph.train(ward, "logistic", "ward", "plain", settings={"members": 1}).model


def test_clusters_show_a_stay_whose_outcome_is_unknown(ward, tmp_path):
    wardgraph.load_simulated(ward, "few", stays=8, seed=5)
    wardgraph.score(ward, "few", "m", backfill=True)
    stay = one(
        ward, "MATCH (s:Stay {dataset: 'few'})-[:OUTCOME]->() WHERE COUNT { (s)-[:HAS_RISK]->() } > 30 RETURN min(s.id)"
    )
    rows(ward, "MATCH (:Stay {id: $stay})-[link:OUTCOME]->() DELETE link", stay=stay)
    drawn = wardgraph.plot(ward, "clusters", tmp_path / "f.svg", dataset="few", model="m").path.read_text()
    assert "<!-- unknown -->" in drawn


@pytest.mark.parametrize("dataset", [None, "other"])
def test_a_models_curves_are_of_the_points_that_evaluate_measures(ward, dataset):
    if dataset:
        wardgraph.load_simulated(ward, dataset, stays=60, seed=7)
    metrics = wardgraph.evaluate(ward, "m", dataset).metrics.to_dict("records")
    roc_panels = draw_model_curves(ward, "roc", "m", dataset).axes
    calibration_panels = draw_model_curves(ward, "calibration", "m", dataset).axes
    for expected, roc, calibration in zip(metrics, roc_panels, calibration_panels, strict=True):
        x, y = roc.lines[0].get_data()
        assert np.trapezoid(y, x) == pytest.approx(expected["auroc"], abs=0.01)
        predicted, observed = calibration.lines[0].get_data()
        assert np.mean(predicted) == pytest.approx(expected["mean_risk"], rel=0.02)
        assert np.mean(observed) == pytest.approx(expected["positives"] / expected["n"], rel=0.02)


@pytest.mark.parametrize(
    ("kind", "axis"), [("roc", "Sensitivity"), ("precision-recall", "Recall"), ("decision", "Net benefit")]
)
def test_a_curve_of_validation_patients_says_so(ward, logistic, tmp_path, kind, axis):
    drawn = wardgraph.plot(ward, kind, tmp_path / "f.svg", model=logistic).path.read_text()
    assert axis in drawn
    assert "SIMULATED data. Validation patients, so optimistic" in drawn


def test_the_command_draws_a_models_calibration_with_no_comparison_file(ward, tmp_path):
    result = command("plot", "calibration", tmp_path / "f.svg", "--model", "m")
    assert result.returncode == 0, result.stderr
    assert "m, on the test patients of ward" in (tmp_path / "f.svg").read_text()


def test_the_epochs_of_a_stored_network_are_those_of_its_training(ward, tmp_path):
    epochs = wardgraph.train(ward, "mlp", "ward", "net", settings={"members": 1, "epochs": 3}).details["epochs"]
    [line] = draw_model_epochs(ward, "net").axes[0].lines
    assert line.get_xydata().tolist() == [[epoch["epoch"], epoch["f1"]] for epoch in epochs]
    assert "SIMULATED" in wardgraph.plot(ward, "epochs", tmp_path / "f.svg", model="net").path.read_text()


def test_a_model_with_no_epochs_says_so(ward, logistic, tmp_path):
    with pytest.raises(wardgraph.InputError, match="Only networks have epochs"):
        wardgraph.plot(ward, "epochs", tmp_path / "f.svg", model=logistic)


@pytest.mark.parametrize(
    ("kind", "option"),
    [
        ("clusters", "--dataset"),
        ("trajectory", "--stay"),
        ("attention", "--stay"),
        ("roc", "--model or --comparison"),
        ("epochs", "--model or --comparison"),
    ],
)
def test_a_missing_option_is_named(ward, tmp_path, kind, option):
    with pytest.raises(wardgraph.InputError, match=f"needs {option}"):
        wardgraph.plot(ward, kind, tmp_path / "f.svg")


def test_the_command_with_no_model_and_no_comparison_file_names_both_options(ward, tmp_path):
    result = command("plot", "calibration", tmp_path / "f.png", "--comparison", tmp_path / "absent.json")
    assert result.returncode != 0
    assert "--model" in result.stderr
    assert "--comparison" in result.stderr


def test_a_comparison_of_every_kind_of_model_gives_each_a_line_of_its_own():
    panel = {"task": "rolling", "horizon": 24, "model": list(KINDS)}
    metrics = pd.DataFrame(panel | {"n": 100, "positives": 10})
    curves = pd.DataFrame(panel | {"curve": "roc", "x": [[0, 1]] * len(KINDS), "y": [[0, 1]] * len(KINDS)})
    lines = [line for line in draw_curves(curves, metrics, None).axes[0].lines if line.get_label() in KINDS]
    assert len({(line.get_color(), line.get_linestyle()) for line in lines}) == len(KINDS)
