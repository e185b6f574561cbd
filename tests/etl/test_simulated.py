import pytest

import wardgraph
from tests.support import one, rows, snapshot, wipe

UNTIL = "2026-01-01T00:00Z"


def test_a_seed_gives_the_same_ward_and_another_seed_does_not(graph, small_hpo):
    def ward(seed):
        wipe(graph)
        wardgraph.load_hpo(graph, small_hpo)
        wardgraph.load_simulated(graph, "s", 10, seed, UNTIL)
        return snapshot(graph, without="Term|Migration|Run|Receipt")

    assert ward(1) == ward(1) != ward(2)


def test_the_ward_is_labelled_and_has_open_stays_dialysis_and_decline_before_death(graph):
    account = wardgraph.load_simulated(graph, "s", 200, 0, UNTIL)
    assert account.simulated and 10 < account.open_stays < 35 and 15 < account.deaths < 60
    assert account.patients < account.stays
    assert one(graph, "MATCH (s:Stay) RETURN collect(DISTINCT s.simulated)") == [True]
    assert one(graph, "MATCH (x:Series {feature: 'crrt'}) RETURN count(x)") > 5
    assert one(graph, "MATCH (x:Series) RETURN max(size(x.values))") == 64
    newest = "MATCH (x:Series) UNWIND coalesce(x.known, x.times) AS t RETURN max(t) <= datetime($u).epochMillis"
    assert one(graph, newest, u=UNTIL)
    change = dict(
        rows(
            graph,
            "MATCH (o)<-[:OUTCOME]-(s)-[:MEASURED]->(x {feature: 'lactate'}) "
            "RETURN o.id, avg(x.values[-1] - x.values[0])",
        )
    )
    assert change["death"] > 0.3 > 0 > change["discharge"]


def test_simulated_and_other_data_never_share_a_dataset(graph, tmp_path):
    wardgraph.load_simulated(graph, "s", 5)
    with pytest.raises(wardgraph.InputError, match="holds simulated"):
        wardgraph.load_physionet2012(graph, tmp_path, "s")
