import pandas as pd
import pytest

from tests.support import T0
from wardgraph_etl.catalogue import read_catalogue
from wardgraph_etl.cleaning import clean
from wardgraph_etl.staging import staging_area

ARTERIAL, CUFF = "220052", "220181"


@pytest.mark.parametrize(
    ("charted", "reports"),
    [
        pytest.param([(ARTERIAL, 1, 34), (CUFF, 2, 77)], [[34], [34, 77]], id="another item is a rival"),
        pytest.param([(ARTERIAL, 1, 34), (ARTERIAL, 2, 84)], [[34], [84]], id="the same item is a correction"),
        pytest.param([(ARTERIAL, 1, 77), (CUFF, 2, 77)], [[77], [77]], id="an equal value is not doubled"),
        pytest.param([(ARTERIAL, 1, -34), (CUFF, 2, 77)], [[77]], id="a dropped value does not return"),
        pytest.param(
            [(ARTERIAL, 1, 34), (CUFF, 2, 77), (ARTERIAL, 3, 84), (CUFF, 4, 79)],
            [[34], [34, 77], [77, 84], [79, 84]],
            id="a correction leaves the rival",
        ),
    ],
)
def test_only_an_items_own_later_row_replaces_its_value(connection, charted, reports):
    values = pd.DataFrame(charted, columns=["item", "known_at", "value"])
    values = values.assign(stay="1", unit="mmHg", measured_at=T0, known_at=T0 + values["known_at"])
    with staging_area(read_catalogue()) as staging:
        staging.add("stays", pd.DataFrame([{"stay": "1", "admitted_at": T0}]))
        staging.add("measurements", values)
        clean(connection, staging, "rivals", "mimic4")
        kept = "SELECT list(converted ORDER BY converted) AS report FROM judged WHERE verdict IS NULL"
        found = staging.rows(f"{kept} GROUP BY known_at ORDER BY known_at")
    assert [row["report"] for row in found] == reports
