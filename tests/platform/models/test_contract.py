"""What every kind of model must do."""

import importlib
import inspect
import pkgutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.special import logit
from sklearn.metrics import roc_auc_score

import wardgraph
from tests.support import T0, load_rows, stay_row, stays_of
from wardgraph import models
from wardgraph.knowledge import Knowledge
from wardgraph.models import KINDS, model_class
from wardgraph.models.base import Model
from wardgraph.models.tabular import TabularModel
from wardgraph.registry import read_model
from wardgraph.selection import select
from wardgraph.splits import complete
from wardgraph.study import Study, new_model
from wardgraph.windows import Windows
from wardgraph_cypher.times import HOUR

NOW = T0 + 12 * HOUR
FEATURES = {"lactate": 2, "heart_rate": 80, "platelets": 200, "respiratory_rate": 16}
TASK = wardgraph.Task(name="planted", horizons=(6, 24), first_hour=12, last_hour=12, lookback=12)
QUICK = {"members": 2, "epochs": 8, "rounds": 200, "trees": 20}
ROLES = pd.Series(["train"] * 500 + ["test"] * 100, [f"{n:03d}" for n in range(600)])


def windows_of(*stay_rows):
    return Windows(stays_of(*stay_rows), np.arange(len(stay_rows)), np.full(len(stay_rows), NOW), 12)


def history(random, dies):
    """Only lactate tells who dies."""
    return [
        (feature, at, at, typical * random.lognormal(0.7 * dies * (feature == "lactate"), 0.2))
        for feature, typical in FEATURES.items()
        for at in sorted(random.integers(T0, NOW, 4).tolist())
    ]


def quick(kind):
    return {key: value for key, value in QUICK.items() if key in model_class(kind).Settings.model_fields}


@pytest.fixture(scope="module")
def study(untrained):
    random = np.random.default_rng(0)
    dies = random.random(600) < 0.3
    values = [(stay, *value) for stay, d in zip(ROLES.index, dies, strict=True) for value in history(random, d)]
    ended = NOW + HOUR * random.choice([3, 20], 600)
    load_rows(
        untrained,
        "planted",
        stays={"stay": ROLES.index, "admitted_at": T0, "age": 60.0},
        outcomes={"stay": ROLES.index, "outcome": np.where(dies, "death", "discharge"), "ended_at": ended},
        measurements=pd.DataFrame(values, columns=["stay", "item", "measured_at", "known_at", "value"]),
    )
    return Study.of(TASK, select(untrained, "planted").read(), "planted")


@pytest.fixture(scope="module", params=KINDS)
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def model(untrained, study, kind):
    """As it comes back from the graph."""
    split = ROLES.rename_axis("patient").reset_index(name="split")
    wardgraph.train(untrained, kind, "planted", kind, TASK, split, settings=quick(kind))
    return read_model(untrained, kind).model


def test_no_model_is_left_out():
    modules = [importlib.import_module(f"{models.__name__}.{m.name}") for m in pkgutil.iter_modules(models.__path__)]
    classes = {c for m in modules for _, c in inspect.getmembers(m, inspect.isclass) if issubclass(c, Model)}
    assert {c for c in classes if not inspect.isabstract(c)} == set(map(model_class, KINDS))


def test_it_learns_a_planted_signal_unless_it_is_random(model, study, kind):
    test = study.samples[500:]
    risks = model.predict(test.windows)
    auroc = roc_auc_score(test.labels[:, 1], risks[:, 1])
    assert 0.3 < auroc < 0.7 if kind == "random" else auroc > 0.95
    assert risks.mean(0) == pytest.approx(test.labels.mean(0), abs=0.12)
    assert (risks > 0).all() and (risks < 1).all() and (risks[:, 0] <= risks[:, 1]).all()


def test_removing_the_top_reason_moves_the_score_more_than_removing_another(model, study, kind):
    windows = study.samples.windows[500:]
    cut, reasons = model.cut(windows), model.explain(windows, 1).to_numpy()
    whole = logit(model.risks(cut)[:, 1])

    def fall(chosen):
        return whole - logit(model.risks(cut.without(cut.feature == chosen[cut.window]))[:, 1])

    if isinstance(model, TabularModel):
        for quick_way, scored_again in zip(
            model._logits_and_falls(cut), Model._logits_and_falls(model, cut), strict=True
        ):
            assert quick_way == pytest.approx(scored_again, abs=1e-5)
    top, chance = np.abs(reasons).argmax(1), np.random.default_rng(0).integers(len(FEATURES), size=len(cut))
    assert np.abs(fall(top)).mean() > 1.3 * np.abs(fall(chance)).mean()
    assert (np.sign(fall(top)) == np.sign(reasons[np.arange(len(cut)), top])).mean() > 0.8


def test_a_seed_gives_the_same_model_and_the_graph_gives_it_back_unchanged(model, untrained, study, kind):
    folds = study.folds(complete(ROLES, study.died, TASK, 0))
    fresh = new_model(kind, TASK, quick(kind)).fit(folds, Knowledge(untrained))
    assert (fresh.predict(study.samples.windows) == model.predict(study.samples.windows)).all()
    assert type(model).load(fresh.save()).save() == model.save()


def test_a_window_scores_the_same_alone_and_in_a_batch(model, study):
    short = stay_row([("lactate", NOW, NOW, 3.0)], admitted_at=NOW - HOUR)
    windows = windows_of(short, stay_row(), *(stay_row(history(np.random.default_rng(n), n % 2)) for n in range(4)))
    alone = np.concatenate([model.predict(window) for window in windows.batches(1)])
    assert alone == pytest.approx(model.predict(windows), abs=1e-5)


@settings(max_examples=8)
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
    after = {"units": [[NOW + 1, None, "SICU"]], "comorbidities": [["metastatic_tumour", NOW + 1]]}
    hindsight = stay_row(past + future, outcome=outcome, ended_at=NOW + 1, **after)
    assert (model.predict(windows_of(hindsight)) == model.predict(windows_of(stay_row(past)))).all()


# For each side of a feature: its critical limit, and the furthest value that is tried.
CRITICAL = [
    ("lactate", 8, 30),
    ("heart_rate", 35, 0),
    ("heart_rate", 150, 300),
    ("platelets", 10, 0),
    ("respiratory_rate", 5, 0),
    ("respiratory_rate", 40, 90),
]
SHARES = st.floats(0, 1)


def critical_value(side, share):
    _, limit, furthest = side
    return limit + share * (furthest - limit)


@settings(max_examples=20)
@given(
    seed=st.integers(0, 999),
    hours_ago=st.sampled_from([0, 1, 30]),
    earlier=st.lists(st.tuples(st.sampled_from(CRITICAL), SHARES), max_size=6),
    side=st.sampled_from(CRITICAL),
    shares=st.lists(SHARES, min_size=3, max_size=3),
)
@example(seed=1, hours_ago=0, earlier=[(CRITICAL[0], 1)], side=CRITICAL[0], shares=[0, 0.5, 1])
@example(seed=1, hours_ago=30, earlier=[], side=CRITICAL[0], shares=[0, 0.5, 1])
def test_a_critical_latest_value_never_lowers_the_risk_and_nor_does_going_further_out(
    model, seed, hours_ago, earlier, side, shares
):
    """The patient may have other critical values already, and everything may be older than the look-back."""
    at = NOW - hours_ago * HOUR
    values = history(np.random.default_rng(seed), dies=seed % 2)
    values = [(feature, time - 40 * HOUR * bool(hours_ago), time, value) for feature, time, _, value in values]
    values = [value for value in values if value[1] < at - 10]
    values += [(own[0], at - 9 + n, NOW, critical_value(own, share)) for n, (own, share) in enumerate(earlier)]
    further_out = [[*values, (side[0], at, NOW, critical_value(side, share))] for share in sorted(shares)]
    log_odds = logit(model.predict(windows_of(*map(stay_row, [values, *further_out]))))
    assert (np.diff(log_odds, axis=0) > -1e-4).all()


def test_a_stopped_heart_raises_the_risk_and_is_its_reason(model):
    well = [history(np.random.default_rng(seed), dies=False) for seed in range(10)]
    stopped = [(feature, NOW, NOW, 0.0) for feature in ("heart_rate", "respiratory_rate")]
    before = windows_of(*map(stay_row, well))
    after = windows_of(*(stay_row(values + stopped) for values in well))
    rises = logit(model.predict(after)) - logit(model.predict(before))
    # A risk is kept above one in a million, which can hide part of a rise.
    assert rises.min() > 0 and np.median(rises) > 1
    assert (model.explain(after)[["heart_rate", "respiratory_rate"]] > 0.3).all(axis=None)
    assert model.risks_and_falls(model.cut(after))[0] == pytest.approx(model.predict(after), abs=1e-5)
