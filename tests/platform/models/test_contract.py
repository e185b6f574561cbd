"""What every kind of model must do."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from tests.support import T0, stay_row, stays_of
from wardgraph.knowledge import Knowledge
from wardgraph.models import KINDS, model_class
from wardgraph.models.base import Samples
from wardgraph.windows import Windows
from wardgraph_cypher.times import HOUR

NOW = T0 + 12 * HOUR
FEATURES = {"lactate": 2, "heart_rate": 80, "platelets": 200, "respiratory_rate": 16}


def windows_of(*stay_rows):
    return Windows(stays_of(*stay_rows), np.arange(len(stay_rows)), np.full(len(stay_rows), NOW), 12)


def history(random, dies):
    """Only lactate tells who dies."""
    return [
        (feature, at, at, typical * random.lognormal(0.7 * dies * (feature == "lactate"), 0.2))
        for feature, typical in FEATURES.items()
        for at in sorted(random.integers(T0, NOW, 4).tolist())
    ]


@pytest.fixture(scope="module")
def samples():
    random = np.random.default_rng(0)
    dies = random.random(600) < 0.3
    labels = np.column_stack([dies & (random.random(600) < 0.6), dies]).astype(float)
    return Samples(windows_of(*(stay_row(history(random, d), age=60) for d in dies)), labels)


@pytest.fixture(scope="module", params=KINDS)
def fit(request, ward, samples):
    return lambda: model_class(request.param)(epochs=8, members=2).fit(
        samples[:400], samples[400:500], Knowledge(ward, [])
    )


@pytest.fixture(scope="module")
def model(fit):
    return fit()


def test_it_learns_a_planted_signal_and_explains_by_it(model, samples):
    test = samples[500:]
    risks = model.predict(test.windows)
    assert roc_auc_score(test.labels[:, 1], risks[:, 1]) > 0.95
    assert risks.mean(0) == pytest.approx(test.labels.mean(0), abs=0.08)
    assert (risks > 0).all() and (risks < 1).all() and (risks[:, 0] <= risks[:, 1]).all()
    assert model.explain(test.windows[test.labels[:, 1] == 1]).mean().idxmax() == "lactate"


def test_a_seed_gives_the_same_model(model, fit):
    assert fit().save() == model.save()


def test_it_is_the_same_after_saving_and_loading(model, samples):
    assert (type(model).load(model.save()).predict(samples.windows) == model.predict(samples.windows)).all()


def test_a_window_scores_the_same_alone_and_in_a_batch(model, samples):
    alone = np.concatenate([model.predict(window) for window in samples.windows[:5].batches(1)])
    assert alone == pytest.approx(model.predict(samples.windows)[:5], abs=1e-6)


@settings(max_examples=15)
@given(
    later=st.lists(
        st.tuples(
            st.sampled_from([*FEATURES, "sodium"]), st.integers(-HOUR, HOUR), st.integers(1, HOUR), st.floats(1, 99)
        )
    ),
    outcome=st.sampled_from(["death", "discharge"]),
)
def test_nothing_known_later_changes_the_score(model, later, outcome):
    past = history(np.random.default_rng(1), dies=False)
    future = [(feature, NOW + measured, NOW + max(measured, known), value) for feature, measured, known, value in later]
    future.append((*past[0][:2], NOW + 1, 20.0))
    hindsight = stay_row(past + future, outcome=outcome, ended_at=NOW + 1, units=[[NOW + 1, None, "SICU"]])
    assert (model.predict(windows_of(hindsight)) == model.predict(windows_of(stay_row(past)))).all()
