"""Results as plain JSON values, or as CSV."""

import json
import math
import re
from dataclasses import fields, is_dataclass
from datetime import date, time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
FORMULA = r"^([=+\-@\t\r])"


def to_json_value(value: Any) -> Any:
    """A frame becomes a list of row objects, a time becomes ISO 8601, and what is missing becomes null."""
    if value is None or type(value) in (str, int, bool) or (type(value) is float and math.isfinite(value)):
        return value
    if isinstance(value, pd.DataFrame):
        return to_json_value(value.to_dict("records"))
    if is_dataclass(value):
        return {field.name: to_json_value(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {str(key): to_json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json_value(item) for item in value]
    if isinstance(value, np.generic | np.ndarray):
        return to_json_value(value.tolist())
    if value is pd.NaT or value is pd.NA or (isinstance(value, float) and not math.isfinite(value)):
        return None
    if isinstance(value, date | time):
        return value.isoformat()
    return str(value) if isinstance(value, Path) else value


def csv_text(rows: pd.DataFrame) -> str:
    """Lists and maps are written as JSON, and times as ISO 8601."""
    cells = [[json.dumps(v) if isinstance(v, list | dict) else v for v in row.values()] for row in to_json_value(rows)]
    lines = [
        [re.sub(FORMULA, r"'\1", v) if isinstance(v, str) else v for v in line] for line in [list(rows.columns), *cells]
    ]
    return pd.DataFrame(lines, dtype=object).to_csv(header=False, index=False)
