"""The thresholds of the severity scores carry units, which the catalogue checks and converts."""

from types import SimpleNamespace

import numpy as np
import pytest

from tests.support import T0, stay_row, stays_of
from wardgraph.models.composites import read_composites
from wardgraph.models.scales import Statics
from wardgraph.models.summaries import Summariser
from wardgraph.windows import Windows
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.times import HOUR


def score_file(folder, part):
    path = folder / "composites.toml"
    path.write_text(f"[scores.mine]\n{part}\n")
    return path


def test_a_d_dimer_earns_points_by_its_size_in_the_stored_unit():
    features = ["d_dimer", "ldh"]
    # In ng/mL: normal, half-way from 1 to 5 mg/L, and past 20 mg/L. An LDH of 200 earns nothing.
    patients = [stay_row([("d_dimer", T0, T0, value), ("ldh", T0, T0, 200)]) for value in (400, 3_000, 25_000)]
    cut = Windows(stays_of(*patients), np.arange(3), np.full(3, T0 + HOUR), 24).cut(features)
    no_terms = SimpleNamespace(indications={})
    summariser = Summariser.fit(cut, features, no_terms, Statics.fit(cut, "default"), plain=False)
    assert len(summariser.scores) == 1
    assert summariser(cut)[:, -1].tolist() == [0, 1, 3]


def test_thresholds_are_converted_with_a_scale_and_an_offset(tmp_path):
    path = score_file(tmp_path, 'temperature = { unit = "degF", thresholds = [98.6, 104], points = [0, 3] }')
    part = read_composites(path).scores["mine"]["temperature"]
    assert part.thresholds == pytest.approx([37, 40])
    assert part.unit == "Cel"


@pytest.mark.parametrize(
    ("part", "message"),
    [
        ('d_dimer = { unit = "ng/mL", thresholds = [1, 5, 20], points = [0, 2, 3] }', "Are they in ng/mL"),
        ('creatinine = { unit = "mg/dL", thresholds = [110, 440], points = [0, 4] }', "Are they in mg/dL"),
        ('d_dimer = { unit = "mmHg", thresholds = [1, 5], points = [0, 2] }', "no conversion from mmHg"),
        ("d_dimer = { thresholds = [1, 5], points = [0, 2] }", "d_dimer.unit"),
        ('ddimer = { unit = "mg/L", thresholds = [1, 5], points = [0, 2] }', "Unknown feature 'ddimer'"),
        ('d_dimer = { unit = "mg/L", thresholds = [5, 1], points = [0, 2] }', "must rise"),
        ('d_dimer = { unit = "mg/L", thresholds = [1, 5], points = [0] }', "needs its points"),
    ],
)
def test_thresholds_that_do_not_fit_the_catalogue_are_refused(tmp_path, part, message):
    with pytest.raises(InputError, match=message):
        read_composites(score_file(tmp_path, part))
