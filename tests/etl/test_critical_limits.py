"""Critical limits in the catalogue and on its links, and the loading of the extreme values that reach them."""

import pytest

from tests.support import T0, load_rows, one, rows
from wardgraph.critical import read_limits
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.times import HOUR
from wardgraph_etl.catalogue import read_catalogue
from wardgraph_etl.unit_doubts import Sample, find_unit_doubts

CATALOGUE = read_catalogue()
POTASSIUM = CATALOGUE["potassium"]


@pytest.fixture
def features_file(tmp_path):
    def write(text):
        path = tmp_path / "ours.toml"
        path.write_text(text)
        return path

    return write


def load_values(graph, *values, features=None):
    """Load one open stay. A value is a feature, its hour, its number and its unit."""
    measurements = [
        {"stay": "1", "item": feature, "measured_at": T0 + hour * HOUR, "value": float(number), "unit": unit}
        for feature, hour, number, unit in values
    ]
    stays = {"stay": ["1"], "admitted_at": T0, "age": 60.0}
    return load_rows(graph, features=features, stays=stays, measurements=measurements)


def stored_values(graph):
    return dict(rows(graph, "MATCH (x:Series) RETURN x.feature, x.values"))


def limits_on_links(graph, feature):
    links = "MATCH (:Feature {id: $feature})-[link:INDICATES]->() RETURN link.direction, link.critical"
    return dict(rows(graph, links, feature=feature))


def test_a_value_past_any_shipped_limit_is_possible_and_no_typical_value_is_critical():
    for feature in CATALOGUE.values():
        if feature.critical_low is not None:
            assert feature.possible[0] < feature.critical_low < feature.typical[0], feature.id
        if feature.critical_high is not None:
            assert feature.typical[1] < feature.critical_high < feature.possible[1], feature.id


def test_the_coma_scale_has_no_limit_since_sedation_gives_its_lowest_score():
    assert CATALOGUE["gcs"].critical_low is None


def test_the_limits_are_written_on_the_links(graph):
    load_values(graph, ("potassium", 0, 4, "mmol/L"))
    assert limits_on_links(graph, "potassium") == {"low": POTASSIUM.critical_low, "high": POTASSIUM.critical_high}
    assert limits_on_links(graph, "gcs") == {"low": None}


def test_a_limit_that_is_changed_or_switched_off_stays_so_in_later_loads(graph, features_file):
    load_values(graph, ("potassium", 0, 4, "mmol/L"))
    ours = features_file("[potassium]\ncritical_low = false\ncritical_high = 5.9")
    load_values(graph, ("potassium", 1, 4, "mmol/L"), features=ours)
    load_values(graph, ("potassium", 2, 4, "mmol/L"))
    assert limits_on_links(graph, "potassium") == {"low": None, "high": 5.9}
    limits = [(limit.direction, limit.critical) for limit in read_limits(graph) if limit.feature == "potassium"]
    assert limits == [("high", 5.9)]


@pytest.mark.parametrize("highest_normal", [POTASSIUM.critical_high, POTASSIUM.critical_high + 1])
def test_a_reference_range_that_reaches_a_shipped_limit_switches_it_off_and_says_so(
    features_file, caplog, highest_normal
):
    potassium = read_catalogue(extension=features_file(f"[potassium]\nreference = [3.5, {highest_normal}]"))[
        "potassium"
    ]
    assert (potassium.critical_low, potassium.critical_high) == (POTASSIUM.critical_low, None)
    assert "ours.toml: potassium: the reference range reaches critical_high" in caplog.text


def test_a_low_limit_is_switched_off_in_the_same_way(features_file):
    potassium = read_catalogue(extension=features_file("[potassium]\nreference = [1, 5]"))["potassium"]
    assert (potassium.critical_low, potassium.critical_high) == (None, POTASSIUM.critical_high)


def test_a_replaced_term_takes_the_limit_with_it(graph, features_file):
    load_values(graph, ("potassium", 0, 4, "mmol/L"))
    ours = features_file('[potassium]\nhigh = ["HP:0003111", "Abnormal blood ion concentration"]')
    load_values(graph, ("potassium", 1, 4, "mmol/L"), features=ours)
    high = "MATCH (:Feature {id: 'potassium'})-[link:INDICATES {direction: 'high'}]->(t) RETURN t.id, link.critical"
    assert rows(graph, high) == [("HP:0003111", POTASSIUM.critical_high)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[potassium]\ncritical_high = 5", "must lie above the reference range"),
        ("[potassium]\nreference = [2, 5]\ncritical_low = 2", "must lie below the reference range"),
        ("[potassium]\ncritical_high = true", "a number, or false"),
        ("[lactate]\ncritical_low = 0.1", "needs a low term"),
    ],
)
def test_a_limit_of_ones_own_that_does_not_fit_is_refused(features_file, text, message):
    with pytest.raises(InputError, match=message):
        read_catalogue(extension=features_file(text))


def test_lethal_values_are_kept_and_impossible_ones_are_counted(graph):
    lethal = {"systolic_bp": 0, "diastolic_bp": 0, "mean_bp": 0, "spo2": 0, "glucose": 3, "temperature": 18, "ph": 6.2}
    impossible = {"mean_bp": -5, "glucose": 0, "temperature": 0, "ph": 6}
    account = load_values(
        graph,
        *((feature, 0, number, CATALOGUE[feature].unit) for feature, number in lethal.items()),
        *((feature, 1, number, CATALOGUE[feature].unit) for feature, number in impossible.items()),
    )
    assert stored_values(graph) == {feature: [number] for feature, number in lethal.items()}
    assert account.dropped[["reason", "rows"]].to_numpy().tolist() == [["outside the possible range", 4]]


def test_a_pressure_of_zero_is_an_episode_of_hypotension_until_the_next_normal_one(graph):
    load_values(graph, *(("mean_bp", hour, number, "mmHg") for hour, number in enumerate([80, 0, 85])))
    episodes = "MATCH ()-[e:HAS_PHENOTYPE]->(t) RETURN t.name, e.onset.epochMillis, e.end.epochMillis"
    assert rows(graph, episodes) == [("Hypotension", T0 + HOUR, T0 + 2 * HOUR)]


@pytest.mark.parametrize(
    ("feature", "median", "units"),
    [
        ("spo2", 0.97, ["fraction"]),
        ("mean_bp", 9, ["kPa"]),
        ("glucose", 4.5, ["mmol/L"]),
        ("spo2", 0, []),
        ("mean_bp", 0, []),
        ("temperature", 18, []),
    ],
)
def test_a_lone_value_with_no_unit_is_doubted_only_if_another_unit_explains_it(feature, median, units):
    [doubt] = find_unit_doubts([Sample(CATALOGUE[feature], median, values=1, stays=1)], settled=[feature])
    assert (doubt.units if doubt else []) == units


def test_a_feed_that_turns_to_fractions_is_not_stored_as_a_lethal_saturation(graph):
    load_values(graph, ("spo2", 0, 97, None))
    load_values(graph, ("spo2", 1, 0.96, None))
    load_values(graph, ("spo2", 2, 0, None))
    assert one(graph, "MATCH (x:Series) RETURN x.values") == [97, 0]
