"""Every reader of values gives the same one for a time, whether it is written in Python or in Cypher."""

import json
import math
import random

import numpy as np
import pytest
import safetensors.numpy

import wardgraph
from tests.support import T0, load_rows, rows, stay_row, stays_of, wipe
from wardgraph.critical import critical_measurements, read_limits
from wardgraph.models.base import as_array
from wardgraph.models.chance import Chance
from wardgraph.stays import read_stay
from wardgraph.web.patients import Patients
from wardgraph.windows import Windows
from wardgraph_cypher import times
from wardgraph_cypher.times import HOUR
from wardgraph_etl.catalogue import read_catalogue

RANDOM_STAYS = [f"random-{number}" for number in range(3)]


@pytest.fixture(scope="module")
def unit(connection, small_hpo, tmp_path_factory):
    """The stay `shock` has an arterial and a cuff pressure, and `amended` a dialysis and a test that were not so."""
    wipe(connection)
    wardgraph.load_hpo(connection, small_hpo)
    own_range = tmp_path_factory.mktemp("features") / "features.toml"
    own_range.write_text("[sodium]\nreference = [125, 141]\ncritical_high = false\n")
    values = [
        ("shock", "mean_bp", 1, 1, 34),
        ("shock", "mean_bp", 1, 1, 77),
        ("amended", "crrt", 1, 1, 1),
        ("amended", "crrt", 1, 2, 0),
        ("amended", "sars_cov_2", 1, 1, 1),
        ("amended", "sars_cov_2", 1, 2, 0),
    ]
    load_rows(
        connection,
        features=own_range,
        stays=[{"stay": stay, "admitted_at": T0, "age": 60} for stay in ["shock", "amended", *RANDOM_STAYS]],
        diagnoses=[{"stay": "amended", "system": "icd10", "code": "N179"}],
        measurements=[
            {"stay": stay, "item": item, "measured_at": at(measured), "known_at": at(known), "value": value}
            for stay, item, measured, known, value in values
        ],
    )
    return connection


def at(hour):
    return T0 + hour * HOUR


def window(stays, hour):
    return Windows(stays, np.array([0]), np.array([at(hour)]), lookback=48)


def test_no_reader_lets_a_cuff_pressure_hide_an_arterial_one(unit):
    [latest] = wardgraph.query(unit, "latest-values", stay="d/shock").to_dict("records")
    assert (latest["value"], latest["rivals"]) == (34, [77])

    page = Patients(unit).page("d/shock", None)
    [series] = page["series"]
    assert (series["values"].tolist(), series["rivals"]["values"].tolist()) == ([34], [77])
    assert page["phenotypes"]["feature"].tolist() == ["mean_bp"]

    now = window(read_stay(unit, "d/shock"), 2)
    assert now.latest(["mean_bp"]).tolist() == [[34]]
    assert now.cut(["mean_bp"]).value.tolist() == [77, 34]
    assert critical_measurements(now, read_limits(unit)) == [
        [{"feature": "mean_bp", "value": 34, "measured_at": at(1)}]
    ]


@pytest.mark.parametrize(
    ("preset", "step", "excluded"),
    [("aki-d", "no sign of dialysis", 1), ("covid-icu", "no COVID-19 code or positive test", 2 + len(RANDOM_STAYS))],
)
def test_a_cohort_does_not_count_a_value_that_was_corrected(unit, preset, step, excluded):
    flow = wardgraph.create_cohort(unit, preset, "d", preset).flow
    assert flow.set_index("step")["excluded"][step] == excluded


def random_chunks(feature, draw):
    """Two chunks in no order, with many rivals, corrections and retractions, and values at and about each limit."""
    limits = [*(feature.reference or (0, 1)), feature.critical_low, feature.critical_high]
    landmarks = [float(limit) for limit in limits if limit is not None]
    for number in range(2):
        measured = [at(draw.randrange(3)) for _ in range(draw.randrange(1, 12))]
        known = [time + draw.choice([0, 0, 1, 2]) * HOUR for time in measured]
        values = [draw.choice(landmarks) * draw.choice([1, 1, 0.5, 0.9, 1.1, 3, math.nan]) for _ in measured]
        known_if_late = None if known == measured else known
        yield {"feature": feature.id, "chunk": number, "times": measured, "known": known_if_late, "values": values}


@pytest.mark.parametrize("stay", RANDOM_STAYS)
def test_cypher_and_python_agree_on_every_feature_at_every_time(unit, stay):
    draw = random.Random(stay)
    chunks = [chunk for feature in read_catalogue(unit).values() for chunk in random_chunks(feature, draw)]
    create = "MATCH (s:Stay {id: $id}) UNWIND $chunks AS chunk CREATE (s)-[:MEASURED]->(x:Series) SET x = chunk"
    rows(unit, create, id=f"d/{stay}", chunks=chunks)
    stays = read_stay(unit, f"d/{stay}")

    for hour in range(5):
        cut = window(stays, hour).cut(stays.features)
        in_python = {}
        for number in np.unique(cut.feature):
            own = cut.feature == number
            hours_ago = cut.hours_ago[own].min()
            newest = cut.value[own & (cut.hours_ago == hours_ago)]
            in_python[stays.features[number]] = (at(hour - hours_ago), newest[::-1].tolist())

        latest = wardgraph.query(unit, "latest-values", stay=f"d/{stay}", at=times.to_datetime(at(hour)))
        in_cypher = {
            row.feature: (times.to_millis(row.measured_at), [row.value, *row.rivals]) for row in latest.itertuples()
        }
        assert in_cypher == in_python
        assert sum(len(values) > 1 for _, values in in_python.values()) > 20


def test_a_model_of_format_1_gets_rivals_in_the_order_that_it_learned_and_a_new_one_gets_them_ranked():
    header = {"settings": {}, "features": ["mean_bp"], "folds": 1, "state": {}}
    arrays = {"ranges": np.empty((0, 2)), "calibration": np.ones((1, 2)), "cutoffs": np.ones((1, 1))}
    old = Chance.load(safetensors.numpy.save(arrays | {"header": as_array(json.dumps(header).encode())}))
    new = Chance()
    for name in ("features", "cutoffs", "_folds", "_ranges", "_calibration", "_member_calibration"):
        setattr(new, name, getattr(old, name))

    now = window(stays_of(stay_row([("mean_bp", T0, T0, 34), ("mean_bp", T0, T0, 77)])), 1)
    for model, expected in ((old, [34, 77]), (Chance.load(new.save()), [77, 34])):
        assert model.cut(now).value.tolist() == expected
        assert model.inputs(now).value.tolist() == expected
