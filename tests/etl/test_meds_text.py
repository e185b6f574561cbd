"""The text of a MEDS event is read as MIMIC's own is."""

import pandas as pd

import wardgraph
from tests.support import rows


def test_a_bound_is_its_number_and_an_intubated_patient_has_no_verbal_score(graph, tmp_path):
    events = [
        ("HOSPITAL_ADMISSION", None, None),
        ("LAB//50813//mmol/L", None, ">16"),
        ("LAB//220739//UNK", 4, "Spontaneously"),
        ("LAB//223900//UNK", 1, "No Response-ETT"),
        ("LAB//223901//UNK", 6, "Obeys Commands"),
    ]
    table = pd.DataFrame(events, columns=["code", "numeric_value", "text_value"])
    (tmp_path / "data").mkdir()
    table.assign(subject_id=1, time=pd.Timestamp("2020-01-01 08:00")).to_parquet(tmp_path / "data" / "0.parquet")
    wardgraph.load_meds(graph, tmp_path, "m")
    stored = dict(rows(graph, "MATCH (x:Series) RETURN x.feature, x.values"))
    assert stored == {"lactate": [16], "gcs": [15], "gcs_eye": [4], "gcs_motor": [6]}
