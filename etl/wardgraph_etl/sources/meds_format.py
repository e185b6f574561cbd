"""What a MEDS export adds to the standard, so that it loads again as it was. The writer and the reader share this."""

from typing import Any

import pyarrow as pa
from pydantic import BaseModel, Field

# An export of format 1 has no table of stays. It dates an undated outcome a year late, and marks that row `undated`.
FORMAT = 2
STAYS_FILE = "metadata/stays.parquet"

# The word that ends the code of a discharge event.
FATES = {"death": "DIED", "discharge": "ALIVE", None: "UNKNOWN_OUTCOME"}

EVENTS = pa.schema(
    {
        # The standard's columns.
        "subject_id": pa.int64(),
        "time": pa.timestamp("us"),
        "code": pa.string(),
        "numeric_value": pa.float32(),
        # The stay that the event belongs to.
        "hadm_id": pa.string(),
        # A measurement: when it was reported, and its value before rounding to 32 bits.
        "known_time": pa.timestamp("us"),
        "exact_value": pa.float64(),
        # An admission.
        "race": pa.string(),
        "icu_recorded": pa.bool_(),
        # Both ends of an ICU visit, which its unit, number and start tell from any other.
        "visit_number": pa.int64(),
        "visit_start": pa.timestamp("us"),
        "bed": pa.string(),
    }
)

# A row a stay. An outcome or a code that has no time is only here: MEDS would take an event with no time for a fact
# that is known from the start.
STAYS = pa.schema(
    {
        "subject_id": pa.int64(),
        "hadm_id": pa.string(),
        "patient": pa.string(),
        "split": pa.string(),
        "is_open": pa.bool_(),
        "outcome": pa.string(),
        "age": pa.float64(),
        "sex": pa.string(),
        "height": pa.float64(),
        "weight": pa.float64(),
        "undated_codes": pa.list_(pa.struct({"system": pa.string(), "code": pa.string()})),
    }
)


class Exported(BaseModel):
    """The key `wardgraph` of `dataset.json`. `features` has the catalogue entries of the features that a user added."""

    format: int = 1
    population: str | None = None
    relative: bool = False
    simulated: bool = False
    icu_recorded: bool | None = None
    features: dict[str, dict[str, Any]] = Field(default_factory=dict)
