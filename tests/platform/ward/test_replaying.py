import numpy as np
import pandas as pd
import pytest

import wardgraph
from tests.support import one, rows
from wardgraph.registry import read_model
from wardgraph.selection import select

TASK = wardgraph.Task(name="daily", horizons=(24, 48), on_the_clock=True, step=24)


def risks(graph, dataset):
    found = rows(
        graph,
        "MATCH (s:Stay {dataset: $d})-[:HAS_RISK]->(r) RETURN s.source_id, "
        "r.as_of.epochMillis - s.admitted_at.epochMillis, r.horizon, r.probability, r.trained_on",
        d=dataset,
    )
    return (
        pd.DataFrame(found, columns=["stay", "since", "horizon", "risk", "trained_on"])
        .set_index(["stay", "since", "horizon"])
        .sort_index()
    )


@pytest.mark.parametrize("relative", [False, True])
def test_a_replay_holds_back_the_future_and_gives_the_scores_of_a_backfill(graph, relative):
    name = f"past-{relative}"
    wardgraph.load_simulated(graph, name, stays=110, seed=2, until="2020-01-01")
    rows(graph, "MATCH (d:Dataset {id: $d}) SET d.relative = $relative", d=name, relative=relative)
    wardgraph.train(graph, "mlp", name, name, TASK, test=0.02, settings={"members": 1, "epochs": 1})
    rows(graph, "MATCH (s:Open {dataset: $d}) WITH s ORDER BY s.id SKIP 1 DETACH DELETE s", d=name)
    wardgraph.score(graph, name, name, backfill=True)
    options = {"model": name, "beds": 2 if relative else None}
    if not relative:
        start = "2019-12-01"
        part = wardgraph.replay(graph, name, f"{name}-ward", until=start, **options)
        late = "MATCH (:Stay {dataset: $d})-[:MEASURED]->(x) UNWIND coalesce(x.known, x.times) AS t RETURN max(t)"
        assert one(graph, late, d=part.dataset) <= pd.Timestamp(start, tz="UTC").timestamp() * 1000
    result = wardgraph.replay(graph, name, f"{name}-ward", **options)

    assert wardgraph.list_models(graph).set_index("model")["promoted_for"][name] == [result.dataset]
    replayed, backfilled = risks(graph, result.dataset), risks(graph, name).query("not trained_on")
    pd.testing.assert_frame_equal(replayed, backfilled, atol=1e-6)
    trained, stays = read_model(graph, name), select(graph, result.dataset).read()
    windows = trained.task.windows(stays)
    closed = windows[~stays.is_open[windows.stay]]
    stored = replayed.loc[[key.partition("/")[2] for key in dict.fromkeys(closed.stay_ids)], "risk"].to_numpy(float)
    predicted = trained.model.predict(closed).ravel()
    assert stored[np.isfinite(stored)] == pytest.approx(predicted[np.isfinite(stored)], abs=1e-6) and len(stored) > 10
    if relative:
        assert one(graph, "MATCH (r:Run {dataset: $d, kind: 'replay'}) RETURN max(r.stays)", d=result.dataset) == 2
    with pytest.raises(wardgraph.InputError, match="not this replay"):
        wardgraph.replay(graph, name, "ward", name)
