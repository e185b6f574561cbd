"""A simulated ICU, for the demo, the tests and the benchmarks. It says nothing about real patients.

Each stay has a hidden severity that wanders, rises over the days before a death and falls before a discharge.
Measurements are noisy readings of it, taken at irregular times and more often when the patient is sicker.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wardgraph_cypher.errors import InputError
from wardgraph_cypher.times import DAY, HOUR, MINUTE
from wardgraph_etl.staging import Source, Staging

Floats = NDArray[np.float64]

_BLOCK = 2_000
_CHRONIC = {"I10": 0.4, "E119": 0.25, "I509": 0.15, "I4891": 0.15, "J449": 0.1, "C3490": 0.05, "N186": 0.03}
_UNITS = ["Medical ICU", "Surgical ICU", "Coronary care unit"]


@dataclass(frozen=True)
class _Signal:
    """A reading is `typical * exp(response * severity + noise)`, taken about every `hours` hours."""

    typical: float
    response: float
    spread: float
    hours: float
    decimals: int = 0
    is_lab: bool = False
    renal: float = 0.0


_SIGNALS = {
    "heart_rate": _Signal(80, 0.10, 0.10, 1.5),
    "systolic_bp": _Signal(124, -0.09, 0.09, 1.5),
    "diastolic_bp": _Signal(66, -0.08, 0.10, 1.5),
    "respiratory_rate": _Signal(16, 0.14, 0.14, 2),
    "temperature": _Signal(36.8, 0.008, 0.010, 4, 1),
    "creatinine": _Signal(0.9, 0.22, 0.15, 14, 2, True, renal=1.1),
    "bun": _Signal(15, 0.28, 0.22, 14, 0, True, renal=0.9),
    "bicarbonate": _Signal(25, -0.09, 0.08, 14, 0, True, renal=-0.1),
    "potassium": _Signal(4.0, 0.04, 0.08, 12, 1, True, renal=0.12),
    "sodium": _Signal(139, 0.0, 0.02, 14, 0, True),
    "lactate": _Signal(1.2, 0.42, 0.25, 16, 1, True),
    "bilirubin": _Signal(0.6, 0.35, 0.35, 30, 1, True),
    "haematocrit": _Signal(36, -0.05, 0.09, 18, 1, True),
    "white_cells": _Signal(8.5, 0.18, 0.22, 20, 1, True),
    "platelets": _Signal(230, -0.2, 0.25, 20, 0, True),
}


def simulated(stays: int, seed: int, now: int, open_share: float = 0.1) -> Source:
    """`stays` admissions in the year before `now`, of which about that share are still open."""
    if stays < 1 or seed < 0:
        raise InputError("A simulation needs at least one stay, and a seed of 0 or more.")
    population = f"simulated/{stays}/{seed}/{now}"
    return Source("simulated", population, partial(_stage, stays, seed, now, open_share), simulated=True)


def simulated_until(population: str) -> int:
    """The `now` that a simulated dataset was made with."""
    return int(population.rpartition("/")[2])


def _stage(count: int, seed: int, now: int, open_share: float, staging: Staging) -> None:
    staging.inputs["simulator"] = hashlib.sha256(f"{count} {seed} {now}".encode()).hexdigest()
    for first in range(0, count, _BLOCK):
        random = np.random.default_rng([seed, first])
        stays = _admit(random, np.arange(first, min(first + _BLOCK, count)), now, open_share)
        closed = stays[stays["ended_at"] <= now]
        staging.add("stays", stays[["stay", "patient", "admitted_at", "age", "sex", "height", "weight"]])
        staging.add("outcomes", closed[["stay", "outcome", "ended_at"]])
        staging.add(
            "units",
            stays[["stay", "unit"]].assign(entered_at=stays["admitted_at"], left_at=closed["ended_at"].astype("Int64")),
        )
        staging.add("diagnoses", _diagnose(random, closed))
        values = pd.concat([*_measure(random, stays), *_dialyse(random, stays)], ignore_index=True)
        staging.add("measurements", values[values["known_at"] <= now])


def _admit(random: np.random.Generator, numbers: NDArray[np.int64], now: int, open_share: float) -> pd.DataFrame:
    n = len(numbers)
    age = random.normal(64, 15, n).clip(18, 90).round()
    illness = random.normal(0, 1, n)
    renal = random.random(n) < 0.2
    dies = random.random(n) < 1 / (1 + np.exp(2.0 - 0.9 * illness - (age - 64) / 30 - 0.8 * renal))
    hours = random.lognormal(4.3 + 0.15 * illness + 0.6 * renal, 0.5, n).clip(8, 600)
    # Every twentieth stay readmits the patient who came nineteen stays earlier, if that one went home.
    returns = np.flatnonzero((numbers % 20 == 19) & ~np.roll(dies, 19))
    is_open = random.random(n) < open_share
    is_open[returns - 19] = False
    ago = np.where(is_open, hours * random.uniform(0.1, 0.98, n), hours + random.uniform(0, 300 * 24, n))
    ago[returns - 19] = ago[returns] + hours[returns - 19] + random.uniform(24, 30 * 24, len(returns))
    person = np.arange(n)
    person[returns] -= 19
    admitted = now - (ago * 60).astype(np.int64) * MINUTE
    return pd.DataFrame(
        {
            "stay": [f"SIM-{number + 1:06d}" for number in numbers],
            "patient": [f"SIM-P{number + 1:06d}" for number in numbers[person]],
            "admitted_at": admitted,
            "ended_at": admitted + (hours * 60).astype(np.int64) * MINUTE,
            "outcome": np.where(dies, "death", "discharge"),
            "age": age[person],
            "sex": random.choice(["female", "male"], n)[person],
            "height": random.normal(170, 9, n).round()[person],
            "weight": random.lognormal(4.35, 0.2, n).round(1)[person],
            "unit": random.choice(_UNITS, n),
            "hours": hours,
            "illness": illness,
            "renal": renal,
            # Some deaths come with little warning, and some survivors pass through a crisis.
            "decline": np.where(dies, random.gamma(3, 0.7, n), -random.uniform(0.2, 1, n)),
            "crisis": random.gamma(1, 0.6, n),
            "crisis_hour": hours * random.uniform(0, 0.8, n),
            "phase": random.uniform(0, 2 * np.pi, n),
        }
    )


def _severity(stays: pd.DataFrame, hour: Floats) -> Floats:
    """One severity for each row of `stays`, at that row's hour."""
    severity = (
        0.5
        + 0.35 * stays["illness"]
        + 0.25 * np.sin(hour / 5 + stays["phase"])
        + stays["crisis"] * np.exp(-(((hour - stays["crisis_hour"]) / 14) ** 2))
        + stays["decline"] * np.exp((hour - stays["hours"]) / 36)
    )
    return np.clip(np.asarray(severity), -1, 4.5)


def _measure(random: np.random.Generator, stays: pd.DataFrame) -> Iterator[pd.DataFrame]:
    course = stays.drop(columns=["patient", "outcome", "sex", "unit"])
    for feature, signal in _SIGNALS.items():
        # Draw twice the usual number of times, then keep more of them when the patient is sicker.
        rows = np.repeat(np.arange(len(stays)), 1 + random.poisson(2 * stays["hours"] / signal.hours))
        each = course.iloc[rows]
        on_admission = np.diff(rows, prepend=-1) > 0
        hour = random.random(len(rows)) * np.where(on_admission, 1, each["hours"])
        severity = _severity(each, hour)
        noise = 0.7 * (random.normal(size=len(stays))[rows] + random.normal(size=len(rows)))
        level = signal.response * severity + signal.spread * noise + signal.renal * each["renal"]
        measured = each["admitted_at"] + (hour * 60).astype(np.int64) * MINUTE
        delay = random.integers(20, 120, len(rows)) * MINUTE if signal.is_lab else 0
        values = (signal.typical * np.exp(level)).round(signal.decimals)
        kept = on_admission | (random.random(len(rows)) < 0.42 + 0.1 * severity)
        yield _rows(each["stay"], feature, measured, measured + delay, values)[kept]


def _dialyse(random: np.random.Generator, stays: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Kidney injury is dialysed: continuously in the sicker half, else for four hours every other day."""
    renal = stays[stays["renal"]]
    first = renal["admitted_at"] + random.integers(6, 30, len(renal)) * HOUR
    continuous = renal["illness"] > 0
    sessions = [("crrt", first[continuous], renal["ended_at"][continuous] - HOUR)]
    for day in range(0, 25, 2):
        start = first[~continuous] + day * DAY
        sessions.append(("haemodialysis", start, start + 4 * HOUR))
    for feature, start, stop in sessions:
        each = renal.loc[start.index]
        held = (start < stop) & (stop < each["ended_at"])
        for moment, state in ((start, 1.0), (stop, 0.0)):
            yield _rows(each["stay"], feature, moment, moment, state)[held]


def _diagnose(random: np.random.Generator, stays: pd.DataFrame) -> pd.DataFrame:
    """Discharge codes. Chronic disease is commoner with age."""
    shares = {code: share * stays["age"] / 64 for code, share in _CHRONIC.items()}
    shares |= {"N179": stays["renal"] * 0.95, "U071": 0.25 + 0.05 * stays["illness"]}
    coded = [stays.loc[random.random(len(stays)) < share, ["stay"]].assign(code=code) for code, share in shares.items()]
    return pd.concat(coded).assign(system="icd10")


def _rows(stay: object, feature: str, measured: object, known: object, value: object) -> pd.DataFrame:
    return pd.DataFrame({"stay": stay, "item": feature, "measured_at": measured, "known_at": known, "value": value})
