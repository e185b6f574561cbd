from itertools import count

import pytest

import wardgraph
from tests.support import load_rows, rows
from wardgraph_cypher import times
from wardgraph_etl.catalogue import read_catalogue

NAMES = (f"unit{number}" for number in count())
NORMAL = {
    "heart_rate": 80,
    "systolic_bp": 124,
    "diastolic_bp": 66,
    "respiratory_rate": 16,
    "temperature": 36.8,
    "creatinine": 0.9,
    "bun": 15,
    "bicarbonate": 25,
    "potassium": 4.0,
    "sodium": 139,
    "lactate": 1.2,
    "platelets": 230,
}


@pytest.fixture
def graph(ward):
    """The module's ward, never yet scored."""
    rows(ward, "MATCH (n:Risk|Alert|Schedule|Lease|Scheduler|Run) WHERE coalesce(n.kind, '') <> 'load' DETACH DELETE n")
    rows(ward, "MATCH (d:Dataset) REMOVE d.model, d.shadow, d.promotions, d.alert_rates, d.scored_by")
    return ward


class Unit:
    """A new dataset of a few open stays. Its times are given in hours before the present hour."""

    def __init__(self, graph):
        self.graph = graph
        self.dataset = next(NAMES)
        self._now = times.now() // times.HOUR * times.HOUR
        self._stays = []
        self._values = []

    def time(self, hours_ago):
        return times.to_datetime(self._now - hours_ago * times.HOUR)

    def admit(self, stay, hours_ago=30, age=70, values=NORMAL):
        """The stay's first values, which are normal, are measured an hour after it begins."""
        self._stays.append({"stay": stay, "admitted_at": times.to_millis(self.time(hours_ago)), "age": age})
        self.measure(stay, hours_ago - 1, **values)

    def measure(self, stay, hours_ago, **values):
        at = times.to_millis(self.time(hours_ago))
        for item, value in values.items():
            unit = read_catalogue()[item].unit
            self._values.append({"stay": stay, "item": item, "measured_at": at, "value": float(value), "unit": unit})

    def correct(self, stay, **facts):
        """Load a stay again, with some of its facts changed."""
        [row] = [row for row in self._stays if row["stay"] == stay]
        row.update(facts)
        self.load()

    def load(self):
        load_rows(self.graph, self.dataset, stays=self._stays, measurements=self._values)

    def open(self, model="m", alert_rate=1e-6):
        """Load the stays as simulated ones, and promote a model. At the default rate no probability raises an alert."""
        self.load()
        rows(self.graph, "MATCH (d:Dataset {id: $id}) SET d.simulated = true", id=self.dataset)
        return wardgraph.promote_model(self.graph, model, self.dataset, alert_rate)

    def score(self, hours_ago=None, model=None):
        at = None if hours_ago is None else self.time(hours_ago)
        return wardgraph.score(self.graph, self.dataset, model, at)

    def query(self, name, **parameters):
        """A query's rows, in their order, by the source's ids."""
        found = wardgraph.query(self.graph, name, dataset=self.dataset, **parameters)
        return found.set_index(found["stay"].map(lambda stay: stay.partition("/")[2]))


@pytest.fixture
def unit(graph):
    return Unit(graph)
