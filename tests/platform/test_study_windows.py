"""Training, evaluation, comparison and scoring agree on which windows a model can use."""

import logging

import pytest

import wardgraph
from tests.support import rows, simulated_ward

# Bilirubin is measured about every 30 hours, so it is often too old when other values are not.
TASK = wardgraph.Task(name="strict", horizons=(48,), step=12, max_data_age=8)
BILIRUBIN = {"members": 1, "features": ["bilirubin"]}


@pytest.fixture(scope="module")
def graph(connection, small_hpo):
    simulated_ward(connection, small_hpo)
    rows(connection, "MATCH (s:Open) DETACH DELETE s")
    return connection


def test_a_model_learns_from_just_the_windows_that_it_scores(graph, caplog):
    with caplog.at_level(logging.INFO, "wardgraph.training"):
        wardgraph.train(graph, "logistic", "ward", "m", TASK, settings=BILIRUBIN)
    scoring = wardgraph.score(graph, "ward", "m", backfill=True)
    assert scoring.not_scored["measurements too old"] > scoring.scored
    assert f"Training logistic; {scoring.scored} windows are available" in caplog.messages


def test_compare_gives_what_train_gives_and_judges_every_model_on_the_same_points(graph):
    alone = wardgraph.train(graph, "logistic", "ward", "tested", TASK, test=0.3, settings=BILIRUBIN).evaluation.metrics
    compared = wardgraph.compare(graph, "ward", "logistic", TASK, test=0.3, settings=BILIRUBIN)
    columns = ["n", "positives", "deaths", "auroc"]
    assert compared.metrics[columns].to_dict() == alone[columns].to_dict()
    unscored = ["unscored", "unscored_positives", "unscored_deaths"]
    assert compared.protocols[unscored].to_dict() == alone[unscored].to_dict()

    settings = {"members": 1, "logistic.features": ["bilirubin"]}
    mixed = wardgraph.compare(graph, "ward", "logistic,random", TASK, test=0.3, settings=settings)
    assert mixed.metrics["n"].tolist() == [mixed.protocols["points"][0]] * 2
    assert mixed.protocols["unscored"][0] > mixed.protocols["points"][0]


def test_compare_gives_results_by_race_and_counts_each_death_once(graph):
    rows(graph, "MATCH (s:Stay) SET s.race = ['white', 'black', null][toInteger(right(s.patient, 3)) % 3]")
    task = wardgraph.Task(name="twice-daily", horizons=(48,), first_hour=2, step=12)
    result = wardgraph.compare(graph, "ward", "logistic", task, folds=2, settings={"members": 1})
    by_race = result.subgroups.query("by == 'race'").set_index("group")
    deaths = rows(graph, "MATCH (s:Stay)-[:OUTCOME]->({id: 'death'}) RETURN coalesce(s.race, 'unknown'), count(s)")
    assert by_race["deaths"].to_dict() == dict(deaths)
    assert by_race["positives"].sum() == result.metrics["positives"][0] > 2 * result.metrics["deaths"][0]
