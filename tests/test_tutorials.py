"""The tutorials as written, shortened: a small HPO, fewer stays, one epoch of one member, and one day of replay."""

import os

import pandas as pd
import pytest

from tests import tutorials

SHORTENED = """
wardgraph() {
    case "$1 $2" in
        "load hpo") set -- "$@" "$SMALL_HPO" ;;
        train* | compare*) set -- "$@" --set epochs=1 --set members=1 ;;
        replay*) set -- "$@" --until 2000-01-02T00:00 ;;
    esac
    command wardgraph "$@"
}
"""
RESULTS = [("Hyperkalemia", []), ("auroc", ["paper.html", "roc.png", "rolling.html"]), ("ward/", ["trajectory.png"])]


@pytest.fixture(scope="module")
def less_data(real_data, tmp_path_factory):
    """The real data, with only the deaths and one in six of the other stays in hourly eICU."""
    folder = tmp_path_factory.mktemp("data")
    hourly = folder / "eicu-demo-hourly"
    hourly.mkdir()
    for source in real_data.resolve().iterdir():
        if source.name != hourly.name:
            (folder / source.name).symlink_to(source)

    stays = pd.read_csv(real_data / "eicu-demo" / "patient.csv.gz")
    kept = stays["patientunitstayid"][(stays["unitdischargestatus"] == "Expired") | (stays.index % 6 == 0)]
    for source in (real_data / hourly.name).glob("*.parquet"):
        table = pd.read_parquet(source)
        table[table["stay_id"].isin(kept)].to_parquet(hourly / source.name, index=False)
    return folder


@pytest.mark.parametrize("number", range(len(tutorials.scripts())))
def test_a_tutorial_runs_to_its_result(number, empty, small_hpo, less_data, tmp_path):
    script, environment = SHORTENED + tutorials.scripts()[number], os.environ | {"SMALL_HPO": str(small_hpo)}
    result = tutorials.run(script, less_data, tmp_path, environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    printed, files = RESULTS[number]
    assert printed in result.stdout and all((tmp_path / name).stat().st_size > 5_000 for name in files)
