import numpy as np
import pytest

import wardgraph
from tests.support import command_json, one, rows
from wardgraph.trajectories import warped_distances


@pytest.fixture(scope="module")
def stay(ward):
    wardgraph.load_simulated(ward, "few", stays=8, seed=5)
    wardgraph.score(ward, "few", "m", backfill=True)
    return wardgraph.query(ward, "highest-risk", dataset="few")["stay"][0]


def test_an_explanation_is_of_the_stored_score_and_adds_up_by_group_and_term(ward, stay):
    found = wardgraph.explain(ward, stay, horizon=48)
    stored = one(ward, "MATCH ({id: $stay})-[:LATEST_RISK]->(r {horizon: 48}) RETURN r.probability", stay=stay)
    assert found.simulated and found.probability == pytest.approx(stored, abs=1e-6)
    assert found.groups["contribution"].sum() == pytest.approx(found.features["contribution"].sum())
    assert found.attention["attention"].sum() == pytest.approx(1)
    abnormal = found.features.dropna(subset="term")
    assert found.terms["contribution"].sum() == pytest.approx(abnormal["contribution"].sum()) and len(abnormal)
    for row in abnormal.itertuples():
        link = "MATCH (:Feature {id: $f})-[r:INDICATES]->({id: $t}) RETURN r.direction, r.threshold"
        [(direction, threshold)] = rows(ward, link, f=row.feature, t=row.term)
        assert (row.value > threshold) == (direction == "high")
    assert command_json("explain", stay, "--horizon", 48)["probability"] == pytest.approx(stored, abs=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"stay": "few/0"}, "no stay"), ({"at": "2001-01-01"}, "not in hospital"), ({"horizon": 5}, "Unknown horizon")],
)
def test_a_score_that_does_not_exist_is_not_explained(ward, stay, options, message):
    with pytest.raises(wardgraph.InputError, match=message):
        wardgraph.explain(ward, **{"stay": stay} | options)


def test_warping_ignores_pace_and_the_distance_does_not_grow_with_length():
    rising, slow, high = np.array([0.1, 0.5, 0.9]), np.repeat([0.1, 0.5, 0.9], 3), np.full(3, 0.9)
    assert warped_distances([rising, slow, high])[:2] == pytest.approx([0, (0.8 / 6) ** 0.5])
    assert warped_distances([np.repeat(rising, 5), np.repeat(high, 5)]) == pytest.approx([(0.8 / 6) ** 0.5])


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("subtree", "Hyperkalemia"),
        ("tsne", "Acute kidney injury"),
        *((kind, "SIMULATED") for kind in ("clusters", "trajectory", "attention")),
    ],
)
def test_each_figure_is_drawn(ward, stay, tmp_path, kind, text):
    assert text in wardgraph.plot(ward, kind, tmp_path / "f.svg", "few", stay).path.read_text()
